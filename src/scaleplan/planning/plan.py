"""`Plan`: the answer to a stated question."""

from dataclasses import dataclass, field
from typing import Any

from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.result import Result


@dataclass(frozen=True)
class Question:
    """The lowest loss that `compute` training FLOPs can buy."""

    compute: float


@dataclass(frozen=True, eq=False)
class Plan(Result):
    """`params.value` and `tokens.value` are one feasible pair, and their intervals span the draws' own optima.

    `loss` is what one run of that very pair will reach.
    """

    view = "plan"

    question: Question
    params: Estimate[float]
    tokens: Estimate[float]
    tokens_per_param: Estimate[float]
    loss: Estimate[float]
    binding: tuple[str, ...]
    """The limits that stand in the way of a better answer."""
    near_best_params: tuple[float, float]
    """The sizes that waste under 5% of the compute."""
    flops_per_param_token: float
    beyond_runs: dict[str, float] | None
    """The plan's flops, params and tokens as multiples of the most that any run had."""
    level: float
    findings: tuple[Finding, ...]
    fit: Fit = field(repr=False)

    def public(self) -> dict[str, Any]:
        fit = self.fit.public()
        return {**super().public(), **{name: fit[name] for name in ("allocation_exponent", "param_count")}, "fit": fit}
