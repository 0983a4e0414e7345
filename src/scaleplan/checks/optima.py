"""What a fit's surfaces can reach with a budget, and what a size wastes of it."""

from dataclasses import replace

import numpy as np

from scaleplan.arrays import Floats, Points
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.reach import scales
from scaleplan.fitting.sample import Sample
from scaleplan.fitting.surfaces import Surfaces
from scaleplan.planning.optimiser import Budget
from scaleplan.planning.search import refined

_AROUND_BEST = np.linspace(-3, 3, 31)  # e-folds of size; the floor of a valley is flat, so this is fine enough


def scale_unit(fit: Fit) -> str:
    """What `run_scales` counts."""
    spends = fit.law.size and "tokens" in (*fit.law.inputs, *fit.law.settings)
    return "FLOPs" if spends or fit.law.inputs == ("flops",) else fit.law.inputs[0]


def run_scales(fit: Fit, sample: Sample) -> Floats:
    """Each row's training FLOPs, or the law's first input where it has no such thing."""
    if (size := fit.law.size) and (tokens := fit.law.settings.get("tokens")):
        return fit.flops_rule.per_token(sample.points[size]) * tokens
    return next(iter(scales(sample.points, fit.flops_rule).values()))


def best_run(fit: Fit, compute: float) -> tuple[float, float]:
    """The point forecast's lowest log loss within a budget, and its log size, which is 0 where there is no split."""
    if not fit.law.splits_budget:
        return float(frontier(fit, fit.centre, np.array([compute]))[0, 0]), 0.0
    best = Budget(fit, compute).best(fit.centre)
    return float(best.value[0]), float(best.place[0])


def best_log_size(fit: Fit, compute: float) -> float:
    return best_run(fit, compute)[1]


def best_path(fit: Fit, budgets: Floats) -> Points:
    """The best run for each budget. The path is nearly straight on log axes, so a few of them are solved for."""
    solved = np.geomspace(budgets.min(), budgets.max(), min(len(budgets), 5))
    log_sizes = np.interp(np.log(budgets), np.log(solved), [best_log_size(fit, budget) for budget in solved.tolist()])
    runs = [Budget(fit, budget).points(size[None]) for budget, size in zip(budgets.tolist(), log_sizes, strict=True)]
    return {name: np.concatenate([run[name] for run in runs]) for name in fit.law.inputs}


def frontier(fit: Fit, surfaces: Surfaces, budgets: Floats) -> Floats:
    """(surface, budget): the lowest log loss within each budget. A one-variable law takes the budget as its input."""
    if not fit.law.splits_budget:
        return surfaces.log_loss({fit.law.inputs[0]: budgets})
    ends = np.unique(np.log([budgets.min(), budgets.max()]))  # a single budget is solved for once
    path = np.interp(np.log(budgets), ends, [best_log_size(fit, float(np.exp(end))) for end in ends])
    valleys = (
        Budget(fit, budget).points(size + _AROUND_BEST) for budget, size in zip(budgets.tolist(), path, strict=True)
    )
    return np.column_stack([_floor(surfaces.log_loss(points)) for points in valleys])


def _floor(valley: Floats) -> Floats:
    return refined(_AROUND_BEST[:, None], valley[:, :, None], valley.argmin(axis=1)[:, None])[1][:, 0]


def wasted(fit: Fit, compute: float, params: float) -> float:
    """The share of `compute` that this size throws away: the best size reaches the same loss with that much less."""
    budgets = compute * np.array([1.0, 0.98, 0.9, 0.7, 0.4, 0.1, 0.01])
    reached = fit.centre.log_loss(Budget(fit, compute).points(np.log([params])))[0, 0]
    return float(1 - np.exp(np.interp(reached, frontier(fit, fit.centre, budgets)[0], np.log(budgets))) / compute)


def with_centre(fit: Fit, centre: Surfaces) -> Fit:
    """Another surface that counts FLOPs as `fit` does."""
    return replace(fit, centre=centre, draws=None, noise=None)
