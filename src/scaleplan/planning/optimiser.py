"""The one optimiser. It only evaluates surfaces, so it serves every law."""

import math

import numpy as np

from scaleplan.arrays import Floats, Points
from scaleplan.errors import InputError
from scaleplan.estimate import summarise
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.points import resolve_points
from scaleplan.fitting.reach import beyond_runs
from scaleplan.fitting.surfaces import Surfaces
from scaleplan.planning.plan import Plan, Question
from scaleplan.planning.search import Lowest, lowest
from scaleplan.quantities import format_quantity

TOLERATED_WASTE = 0.05


class Budget:
    """The runs that spend `compute` exactly, by the logarithm of their size."""

    def __init__(self, fit: Fit, compute: float) -> None:
        if not {"params", "tokens"} <= set(fit.law.inputs):
            raise InputError(
                f"A plan splits a budget between size and tokens, but this fit is a law of "
                f"{' and '.join(fit.law.inputs)} alone. Use `predict`, or fit runs in which both vary."
            )
        self.fit, self.compute = fit, compute
        # One parameter and one token are the least, unless the runs are in larger units.
        fewest = [min(1.0, fit.sample.points[name].min() / 1e4) if fit.sample else 1.0 for name in ("params", "tokens")]
        self.low = math.log(fewest[0])
        self.high = math.log(compute) - math.log(fewest[1] * float(fit.flops_rule.ratio(compute)))
        if self.high <= self.low:
            raise InputError(
                f"A budget of {format_quantity(compute)} FLOPs cannot train one parameter on one token. "
                "Give the budget in FLOPs, such as 1e23."
            )

    def points(self, log_size: Floats) -> Points:
        params = np.exp(log_size)
        tokens = self.compute / self.fit.flops_rule.per_token(params)
        return resolve_points(self.fit.law, self.fit.flops_rule, {"params": params, "tokens": tokens})[0]

    def best(self, surfaces: Surfaces) -> Lowest:
        step = 1e-4 if len(surfaces) == 1 else 0.15
        return lowest(lambda grid: surfaces.log_loss(self.points(grid)), self.low, self.high, step=step)


def solve(fit: Fit, question: Question, level: float) -> Plan:
    budget = Budget(fit, question.compute)
    best = budget.best(fit.centre)
    if best.on_edge[0]:
        raise InputError(
            f"This fit has no best size for {format_quantity(question.compute)} FLOPs: loss keeps falling down to a "
            "single parameter or token. Check that the budget is in FLOPs, and that loss falls with both size and data."
        )
    chosen = budget.points(best.place)
    drawn = None if fit.draws is None else budget.points(budget.best(fit.draws).place)
    params, tokens = float(chosen["params"][0]), float(chosen["tokens"][0])
    return Plan(
        question,
        params=summarise(params, drawn["params"] if drawn else None, level),
        tokens=summarise(tokens, drawn["tokens"] if drawn else None, level),
        tokens_per_param=summarise(tokens / params, drawn["tokens"] / drawn["params"] if drawn else None, level),
        loss=fit.predict(params=params, tokens=tokens, level=level),
        binding=("compute",),
        near_best_params=_near_best(budget, float(best.place[0])),
        flops_per_param_token=float(fit.flops_rule.ratio(params)),
        beyond_runs=beyond_runs(fit, chosen),
        level=level,
        findings=fit.findings,
        fit=fit,
    )


def _near_best(budget: Budget, log_size: float) -> tuple[float, float]:
    """The sizes that do as well as the best size would with the tolerated share of the budget thrown away."""
    centre, smaller = budget.fit.centre, Budget(budget.fit, budget.compute * (1 - TOLERATED_WASTE))
    allowed = centre.log_loss(smaller.points(smaller.best(centre).place))[0, 0]
    ends = []
    for edge in (budget.low, budget.high):
        inside, outside = log_size, edge
        for _ in range(3):
            grid = np.linspace(inside, outside, 65)
            too_high = centre.log_loss(budget.points(grid))[0] > allowed
            first = max(int(too_high.argmax()), 1) if too_high.any() else len(grid) - 1
            inside, outside = grid[first - 1], grid[first]
        ends.append(math.exp(inside))
    return ends[0], ends[1]
