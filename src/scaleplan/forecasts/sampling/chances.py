"""What each problem's chance of success may be, given its own counts and the difficulty of them all."""

from collections.abc import Callable

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.forecasts.sampling.counts import Counts
from scaleplan.forecasts.sampling.difficulty import Difficulty, log_likelihood

_POINTS = 48
_SPAN = 6.0  # standard errors on either side of the measured log odds
_RULED_OUT = 15.0  # a log likelihood this far below the best
_DENSITIES = 50


def chances(counts: Counts, difficulty: Difficulty) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Chances as (class, point), and the call that weighs them under one row of `difficulty.easier`."""
    wrong = counts.samples - counts.correct
    centre = np.log((counts.correct + 0.5) / (wrong + 0.5))
    span = _SPAN * np.sqrt(1 / (counts.correct + 0.5) + 1 / (wrong + 0.5))
    limit = np.log(np.expm1(np.minimum(_RULED_OUT / counts.samples, 6)))
    high = np.where(counts.correct == 0, limit, centre + span)
    low = np.where(counts.correct == 0, difficulty.edges[-2], np.where(wrong == 0, -limit, centre - span))
    bounds = np.linspace(high, low, _POINTS + 1, axis=1)
    log_odds = (bounds[:, 1:] + bounds[:, :-1]) / 2
    bounds[counts.correct == 0, -1], bounds[wrong == 0, 0] = difficulty.edges[-1], difficulty.edges[0]
    likelihood = np.exp(log_likelihood(counts, log_odds))

    def weigh(easier: Floats) -> Floats:
        weights = likelihood * (np.diff(np.interp(-bounds, -difficulty.edges, easier)) + 1e-15)
        return np.asarray(weights / weights.sum(axis=1)[:, None])

    return 1 / (1 + np.exp(-log_odds)), weigh


def averaged(
    figures: Callable[[Floats], Floats], counts: Counts, difficulty: Difficulty, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The mean over problems of some shares, and its draws. `figures` gives them along the last axis of a chance."""
    counts = counts.coarse()
    points, weigh = chances(counts, difficulty)
    values = figures(points[..., None])
    powers = np.concatenate([values, np.square(values)], axis=-1)
    means, spreads = [], []
    for easier in difficulty.easier[:_DENSITIES]:
        first, second = np.split((weigh(easier)[:, None] @ powers)[:, 0], 2, axis=1)
        means.append(counts.size @ first)
        spreads.append(np.sqrt(counts.size @ np.maximum(second - np.square(first), 0)))
    which = np.arange(len(difficulty.easier)) % len(means)
    totals = np.array(means)[which] + np.array(spreads)[which] * random.standard_normal((len(which), 1))
    return np.minimum(np.mean(means, axis=0) / counts.problems, 1), np.clip(totals / counts.problems, 0, 1)
