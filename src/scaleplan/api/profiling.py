"""`isoflop`."""

from dataclasses import replace
from typing import Any

from scaleplan.api.planning import plan
from scaleplan.api.sources import audited_fit, read_runs, runs_and_recipe
from scaleplan.checks.doubts import too_far
from scaleplan.checks.isoflop import IsoFlop, three_approaches
from scaleplan.checks.trend import Trend
from scaleplan.costs.options import amount
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import TooFewRunsError, flops_rule_of, sample_of
from scaleplan.laws import LAWS
from scaleplan.quantities import Quantity


def isoflop(runs: Any, *, compute: Quantity | None = None, **fitting: Any) -> IsoFlop:
    """How the best size grows with compute: from IsoFLOP valleys, from training curves, and from the fitted surface.

    With `compute`, each approach also gives its best size there. Other keywords are those of `fit`.
    """
    target = None if compute is None else amount(compute, "compute")
    table, recipe = runs_and_recipe(runs, fitting)
    if "params" not in table or "tokens" not in table:
        raise InputError(f"IsoFLOP profiles need two of params, tokens and flops, but {table.source} has only one.")
    rule, scales = flops_rule_of(table, recipe), LAWS["chinchilla"].over("params", "tokens", "flops")
    with_checkpoints = (
        table if fitting.get("checkpoints") or fitting.get("all_rows") else read_runs(table, checkpoints="keep")
    )
    try:
        fit = audited_fit(table, recipe)
    except TooFewRunsError:
        fit = None
    finished, curves = (sample_of(each, scales, rule) for each in (table, with_checkpoints))
    found = three_approaches(finished, curves, fit, _surface(fit, target) if fit else None, rule, recipe, target)
    far = too_far(target / finished.points["flops"].max()) if target else []
    return replace(found, findings=(*(fit or table).findings, *found.findings, *far))


def _surface(fit: Fit, compute: float | None) -> Trend | None:
    if (size := fit.allocation_exponent) is None:
        return None
    data = Estimate(1 - size.value)
    if size.low is not None and size.high is not None:
        data = Estimate(1 - size.value, 1 - size.high, 1 - size.low)
    if compute is None:
        return Trend(size, data)
    best = plan(fit, compute=compute)
    return Trend(size, data, best.params, best.tokens)
