"""The lower envelope of training curves (approach 1 of Hoffmann et al. 2022)."""

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.checks.trend import line_through
from scaleplan.fitting.sample import Sample

_BUDGETS = 200
_FEWEST_POINTS = 3
_MOST_CURVES = 300
_MOST_DRAWS = 500


def envelope_lines(
    sample: Sample, log_compute: Floats, *, draws: int, random: np.random.Generator
) -> tuple[Floats, Floats] | None:
    """Lines through the winning size at each budget: first for all the curves, then for resamples of them."""
    curves = _curves(sample)
    if len(curves) < 4:
        return None
    budgets, log_loss = np.linspace(log_compute.min(), log_compute.max(), _BUDGETS), np.log(sample.loss)
    losses = np.empty((len(curves), _BUDGETS))
    for loss, rows in zip(losses, curves, strict=True):
        spent, point = np.unique(log_compute[rows], return_inverse=True)
        mean = np.bincount(point, log_loss[rows]) / np.bincount(point)
        loss[:] = np.interp(budgets, spent, mean, left=np.inf, right=np.inf)
    sizes = np.log([sample.points["params"][rows[0]] for rows in curves])

    def line(present: Ints) -> tuple[float, float]:
        """A winner counts only where a smaller and a larger model were both there to beat it."""
        running, size = np.isfinite(losses[present]), sizes[present, None]
        winner = sizes[present][losses[present].argmin(axis=0)]
        contested = (running & (size < winner)).any(axis=0) & (running & (size > winner)).any(axis=0)
        if len(set(winner[contested].tolist())) < 2:
            return np.nan, np.nan
        slope, intercept = line_through(budgets, winner, contested * 1.0)
        return float(slope), float(intercept)

    picks = [np.arange(len(curves)), *random.integers(len(curves), size=(min(draws, _MOST_DRAWS), len(curves)))]
    slopes, intercepts = np.array([line(present) for present in picks]).T
    found = ~np.isnan(slopes)
    return (slopes[found], intercepts[found]) if found[0] and found.mean() >= 0.5 else None


def _curves(sample: Sample) -> list[Ints]:
    """The rows of each training run; or of each size, where the table has only finished runs."""
    by_size = np.unique(sample.points["params"], return_inverse=True)[1]
    mostly_checkpoints = len(sample) >= _FEWEST_POINTS * sample.run_count
    labels = sample.runs if mostly_checkpoints and sample.run_count <= _MOST_CURVES else by_size
    counts = np.bincount(labels)
    longest = np.argsort(-counts, kind="stable")[:_MOST_CURVES]
    return [np.flatnonzero(labels == label) for label in longest if counts[label] >= _FEWEST_POINTS]
