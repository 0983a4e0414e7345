"""`plan`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from scaleplan.api.sources import as_fit
from scaleplan.checks.doubts import doubts_about
from scaleplan.fitting.points import resolve_points
from scaleplan.planning.optimiser import solve
from scaleplan.planning.plan import Plan, Question
from scaleplan.quantities import Quantity, positive_quantity


def plan(
    source: Any = None, *, compute: Quantity, coefficients: Mapping[str, Quantity] | None = None, **fitting: Any
) -> Plan:
    """The size and token count that give the lowest loss for `compute` training FLOPs.

    Args:
        source: A `Fit`, the path of a saved one, `preset:NAME`, or runs in any form that `fit` takes.
        compute: The training budget in FLOPs.
        coefficients: A law's coefficients, in place of a source.
        fitting: Keywords of `fit`.
    """
    question = Question(positive_quantity(compute, "compute"))
    fit = as_fit(source, coefficients, fitting)
    answer = solve(fit, question, fit.level)
    chosen = resolve_points(fit.law, fit.flops_rule, {"params": answer.params.value, "tokens": answer.tokens.value})[0]
    return replace(answer, findings=(*answer.findings, *doubts_about(fit, chosen, splitting=True)))
