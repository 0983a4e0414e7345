"""A fit that has learned from one more run."""

from dataclasses import replace

import numpy as np

from scaleplan.arrays import Points
from scaleplan.checks.doubts import doubts_of_runs
from scaleplan.estimate import Estimate
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import DEFAULT_DRAWS, MISFITS, Recipe, fit_sample
from scaleplan.fitting.sample import Sample

TOLERANCE = 0.01
"""Stands in for the interval of a law that has none. Two seeds of one run seldom differ by more."""
_OF_THE_OLD_FITTING = {"outliers", "size-off-trend", "not-converged", "refits-not-converged", "prior-set-aside"}


def agrees(forecast: Estimate[float], measured: float) -> bool:
    if forecast.low is None or forecast.high is None:
        return abs(measured / forecast.value - 1) <= TOLERANCE
    return forecast.low <= measured <= forecast.high


def updated(fit: Fit, points: Points, loss: float, source: str) -> Fit:
    """The old runs and the new one fitted together, if one law holds them all. Otherwise the law moves to the run.

    Together, a run that the others contradict would count as an outlier, and the next plan would repeat the miss.
    """
    old = fit.sample
    row, run_id = (int(old.rows.max()) + 1, int(old.run_ids.max()) + 1) if old else (1, 0)
    new = Sample(points, np.array([loss]), np.array([row]), np.array([run_id]))
    recipe = Recipe(draws=fit.draw_count if old else DEFAULT_DRAWS, seed=fit.seed or 0)
    # A saved recalibration has lost its prior, and its own runs may be too few to stand alone.
    if old and (fit.prior or not fit.changes):
        same = replace(recipe, method=fit.method if fit.method in MISFITS else "bayes", prior=fit.prior)
        together = _refitted(fit, old.joined(new), same, source=f"{fit.source} and {source}")
        if agrees(together.predict(**{name: float(values[0]) for name, values in points.items()}), loss):
            return replace(together, findings=(*together.findings, *doubts_of_runs(together)))
    moved = _refitted(fit, new, replace(recipe, prior=fit), source=source, method="bayes", prior=fit)
    return replace(moved, findings=tuple(found for found in moved.findings if not found.rows))


def _refitted(fit: Fit, sample: Sample, recipe: Recipe, **changes: object) -> Fit:
    fresh = fit.refitted(fit_sample(sample, fit.law, recipe), sample, seed=recipe.seed, **changes)
    stale = _OF_THE_OLD_FITTING | {found.code for found in doubts_of_runs(fit)} | {"preset"}
    return replace(fresh, findings=(*(found for found in fit.findings if found.code not in stale), *fresh.findings))
