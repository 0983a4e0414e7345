"""Where each cell's loss is lowest: one bowl in log rate and log batch, whose shape all the cells share."""

from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.forecasts.hparams.trials import SAME, Trials
from scaleplan.runs import grouping

SKEW = 5.0
"""A parabola misses a run by this times its excess loss to the power 1.5, as a cubic term would: 0.05% at 0.2%."""
NEAR = 0.001
"""A run counts e times less towards the centre of the near-best runs for each such step of excess loss."""
WALL = 0.05
"""A run this far above the best, at a higher rate, marks the end of the usable rates."""
_USUAL_NOISE = 1e-3
_USUAL_CURVATURE, _CURVATURE_SPREAD, _FLATTEST = 0.01, 0.03, 5e-4
_SHAPE_DOUBT = 0.3
_FARTHEST = np.log(4)
_SIDES = (0.5, 8.0)
_UNKNOWN = 10.0
_ROUNDS = 8


class Bowls(NamedTuple):
    """The last axes run over the log rate and, where it was swept, the log batch."""

    centres: Floats
    covariances: Floats
    curvature: Floats
    """Of log loss."""
    beyond: Floats
    """For each cell and setting: -1 or 1 where the best lies at the low or the high end of those tried, or else 0."""
    highest: Floats
    """For each cell, the highest log rate short of a wall; infinite where no run met one."""
    sides: Floats
    """How many times steeper than the parabola the runs are: above the best of each setting, then below it."""
    flat: bool
    """Whether the curvature in the rate is lost in the noise."""

    def excess(self, offsets: Floats) -> Floats:
        """The log loss that settings this far from the best give up."""
        return _parts(offsets, self.curvature) @ self.sides

    def reach(self, within: float) -> Floats:
        """How far in log each setting alone can go down, and up, before it gives up this share of loss."""
        steps = np.eye(len(self.curvature))[:, None] * np.array([[-1], [1]])
        return np.asarray([-1, 1] * np.sqrt(np.log1p(within) / self.excess(steps)))


class _Fitted(NamedTuple):
    curvature: Floats
    doubt: Floats
    """The standard error of its diagonal."""
    middles: Floats
    spreads: Floats
    pulls: Floats
    """Each cell's gradient at its middle, times its spread."""
    residuals: Floats
    leverage: Floats


def fit_bowls(trials: Trials) -> Bowls:
    swept = [trials.lr] + ([trials.batch] if trials.batch is not None and trials.tried(trials.batch).max() > 1 else [])
    settings = np.log(swept).T
    cell, at, excess = trials.cell[trials.stable], settings[trials.stable], trials.excess[trials.stable]
    noise = _USUAL_NOISE**2
    for _ in range(_ROUNDS):
        weights = 1 / (noise + SKEW**2 * excess**3)
        fitted = _fit(cell, at, excess, weights)
        # Only the runs near the bottom tell of the noise, and the usual noise counts as one more of them.
        near = noise * weights
        noise = (near**2 @ fitted.residuals**2 + _USUAL_NOISE**2) / (near @ (1 - fitted.leverage).clip(0) + 1)
    identity, curvature = np.eye(len(swept)), fitted.curvature
    covariances = np.linalg.inv(curvature @ fitted.spreads @ curvature + identity / _UNKNOWN**2)
    shifts = -(covariances @ curvature @ fitted.pulls[..., None])[..., 0]
    every = np.ones(len(settings), dtype=bool)
    low, high = (
        np.column_stack([end(trials.cell, values, every)[trials.best] for values in settings.T])
        for end in (grouping.least, grouping.most)
    )
    highest = _highest_usable(trials, settings)
    centres = _recentred(trials, settings, fitted.middles + shifts, curvature).clip(low - _FARTHEST, high + _FARTHEST)
    centres[:, 0] = np.minimum(centres[:, 0], highest)
    # A centre far from the runs that placed it leans on the shared shape, which is only roughly this cell's.
    leaning = (centres - fitted.middles) ** 2 * (_SHAPE_DOUBT**2 + (fitted.doubt / curvature.diagonal()) ** 2)
    best = settings[trials.best]
    beyond = 1.0 * (np.maximum(centres, best) > high - SAME) - (np.minimum(centres, best) < low + SAME)
    widened = np.asarray(covariances + leaning[..., None] * identity, dtype=np.float64)
    flat = bool(curvature[0, 0] < max(2 * fitted.doubt[0], 1.01 * _FLATTEST))
    sides = _sides(trials, _parts(settings - centres[trials.cell], curvature), noise)
    return Bowls(centres, widened, curvature, beyond * (high > low + SAME), highest, sides, flat)


def _fit(cell: Ints, at: Floats, excess: Floats, weights: Floats) -> _Fitted:
    """Weighted least squares. Each cell has its own level and gradient, which are projected out."""

    def total(values: Floats) -> Floats:
        columns = [np.bincount(cell, weights * column) for column in values.reshape(len(cell), -1).T]
        return np.array(columns, dtype=float).T.reshape(-1, *values.shape[1:])

    mass, (first, second) = np.bincount(cell, weights)[:, None], np.triu_indices(at.shape[1])
    middles, square = total(at) / mass, first == second
    offsets = at - middles[cell]
    columns = np.column_stack([offsets[:, first] * offsets[:, second] / (1 + square), excess])
    columns -= (total(columns) / mass)[cell]
    spreads, pulls = total(offsets[..., None] * offsets[:, None]), total(offsets[..., None] * columns[:, None])
    # The ridge stands in for a setting that a cell did not vary.
    reach = np.einsum("ri,rij->rj", offsets, np.linalg.inv(spreads + np.eye(at.shape[1]))[cell])
    columns -= np.einsum("ri,rij->rj", reach, pulls[cell])
    terms, gram = columns[:, :-1], columns.T @ (columns * weights[:, None])
    covariance = np.linalg.inv(gram[:-1, :-1] + np.eye(len(square)) / _CURVATURE_SPREAD**2)
    shape = covariance @ (gram[:-1, -1] + square * _USUAL_CURVATURE / _CURVATURE_SPREAD**2)
    curvature = np.zeros_like(spreads[0])
    curvature[first, second] = curvature[second, first] = shape
    strengths, axes = np.linalg.eigh(curvature)
    curvature = axes * np.maximum(strengths, _FLATTEST) @ axes.T
    return _Fitted(
        curvature,
        np.sqrt(covariance.diagonal()[square]),
        middles,
        spreads,
        pulls[..., -1] - pulls[..., :-1] @ curvature[first, second],
        columns[:, -1] - terms @ shape,
        weights * (1 / mass[cell, 0] + np.vecdot(reach, offsets) + np.vecdot(terms @ covariance, terms)),
    )


def _recentred(trials: Trials, settings: Floats, bottoms: Floats, curvature: Floats) -> Floats:
    """The centre of the near-best runs, less the error that this grid would put into it if the bowl were true.

    Real bowls are lopsided, which shifts a parabola's bottom. Grids are coarse and end, which shifts a centre.
    """
    cell, offsets = trials.cell, settings - bottoms[trials.cell]
    order = np.lexsort((trials.excess, cell))
    runners_up = order[grouping.occurrence(cell[order]) == len(curvature)]
    # A coarse grid has no run near its best, so there the weights must reach the nearest ones.
    near = np.full(len(bottoms), NEAR)
    near[cell[runners_up]] = (trials.excess[runners_up] / 2).clip(NEAR, 10 * NEAR)

    def centre(excess: Floats) -> Floats:
        weights = np.exp((grouping.least(cell, excess, trials.stable) - excess) / near[cell])
        return np.array([np.bincount(cell, weights * values) / np.bincount(cell, weights) for values in settings.T]).T

    if_true = np.where(trials.stable, _parts(offsets, curvature).sum(axis=1), np.inf)
    return bottoms + centre(trials.excess) - centre(if_true)


def _parts(offsets: Floats, curvature: Floats) -> Floats:
    """The parabola's height, split by cause: a rate too high for its batch, a batch too large, and each too low."""
    apart = offsets @ np.linalg.cholesky(curvature)
    return np.asarray(np.concatenate([apart.clip(min=0), apart.clip(max=0)], axis=-1) ** 2 / 2)


def _sides(trials: Trials, parts: Floats, noise: float) -> Floats:
    """Weighted by the parabola's height and not by the loss, so that the runs on a steep side count in full."""
    weights = 1 / (noise + SKEW**2 * parts.sum(axis=1) ** 3)
    parts = parts - parts[trials.best][trials.cell]
    misses = np.minimum(trials.excess, np.maximum(WALL, parts.sum(axis=1))) - parts.sum(axis=1)
    weighted = parts.T * weights * trials.stable
    steeper = np.linalg.solve(weighted @ parts + np.eye(parts.shape[1]), weighted @ misses)
    return np.asarray(np.clip(1 + steeper, *_SIDES))


def _highest_usable(trials: Trials, settings: Floats) -> Floats:
    """Judged at about the best run's batch, since small batches diverge sooner."""
    rate, apart = settings[:, 0], settings - settings[trials.best][trials.cell]
    beside = (np.abs(apart[:, 1:]) < np.log(1.5)).all(axis=1)
    usable = grouping.most(trials.cell, rate, beside & (trials.excess < WALL))
    walled = grouping.count(trials.cell, beside & (rate > usable + SAME)) > 0
    return np.where(walled, usable, np.inf)[trials.best]
