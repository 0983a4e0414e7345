"""Fitting links: every curve of every task is one row of a single batch."""

from collections.abc import Sequence

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.fitting.solver import Quadratic, minimise
from scaleplan.forecasts.tasks.constants import CEILINGS, CHANCE_SPREAD, STEEPNESS, TEMPERATURE, UNUSUAL_ODDS
from scaleplan.forecasts.tasks.evidence import Evidence
from scaleplan.forecasts.tasks.links import SHAPE_OF_CURVE, SHAPES, Curves, Link, Plateau, heights

_MOST_GROUPS = 32
_ANCHORS = 3  # runs
_NUDGE = 1e-5
_PINNED = 1e-6
_BOX = np.array([[-12.0, -3.0, 0.0, 0.0], [12.0, 6.0, 1.0, 1.0]])


def fit_links(cases: Sequence[Evidence]) -> list[Link]:
    rising = [place for place, seen in enumerate(cases) if seen.trend == "rising"]
    curves = dict(zip(rising, _fit_curves([cases[place] for place in rising]) if rising else (), strict=True))
    return [curves.get(place) or _plateau(seen) for place, seen in enumerate(cases)]


def _plateau(seen: Evidence) -> Plateau:
    scatter = max(float(np.sqrt(np.mean((seen.accuracy - seen.level) ** 2))), seen.noise)
    return Plateau(seen.level, max(-seen.slope[0], 0.0) / max(seen.level, 0.05), scatter)


def _prior(seen: Evidence) -> Floats:
    """(2, curve, coefficient): the means and the spreads."""
    lowest, highest = seen.extremes[0], max(seen.extremes[1], seen.level)
    if seen.stated_chance is not None:
        floor = seen.stated_chance, _PINNED
    elif seen.chance is not None:
        floor = min(seen.chance, lowest), CHANCE_SPREAD
    else:
        floor = 0.8 * lowest, 0.01 + 0.25 * lowest  # at the lowest accuracies, or some way below them
    curves = [[(0, 5), STEEPNESS, floor, (highest + share * (1 - highest), 0.04)] for share in CEILINGS * len(SHAPES)]
    unusual = [(0, 5), (STEEPNESS[0], 1.5), floor, (1, 0.3)]
    return np.moveaxis(np.array([*curves, unusual], dtype=np.float64), 2, 0)


def _fit_curves(cases: Sequence[Evidence]) -> list[Curves]:
    count, groups = len(SHAPE_OF_CURVE), min(_MOST_GROUPS, max(len(seen) for seen in cases))
    progress, accuracy, precision = np.stack([seen.pooled(groups) for seen in cases], axis=1)
    mean, spread = np.concatenate([_prior(seen) for seen in cases], axis=1)

    def problem(point: Floats, which: Ints, _caution: Floats | None = None) -> Quadratic:
        case, shapes = which // count, SHAPE_OF_CURVE[which % count]
        place, log_slope, chance, ceiling = point.T[:, :, None]
        moved = np.exp(log_slope) * progress[case]
        height = heights(shapes, place + moved)
        gain = (ceiling - chance) * (heights(shapes, place + moved + _NUDGE) - height) / _NUDGE
        miss = chance + (ceiling - chance) * height - accuracy[case]
        slopes = np.stack([gain, gain * moved, 1 - height, height], axis=1)
        weighted, pull = slopes * precision[case, None], spread[which] ** -2.0
        off = point - mean[which]
        return Quadratic(
            1 + ((precision[case] * miss**2).sum(axis=1) + (pull * off**2).sum(axis=1)) / 2,
            (weighted @ miss[:, :, None])[:, :, 0] + pull * off,
            weighted @ slopes.mT + pull[:, :, None] * np.eye(4),
        )

    modes = minimise(problem, mean, *_BOX, tolerance=1e-6, max_steps=60).point
    cost, _, curvature = problem(modes, np.arange(len(modes)))
    roots = np.zeros_like(curvature)
    roots[:, :2, :2] = np.linalg.cholesky(np.linalg.inv(curvature[:, :2, :2]))
    roots[:, [2, 3], [2, 3]] = np.sqrt(np.linalg.inv(curvature)[:, [2, 3], [2, 3]])
    parts = (values.reshape(len(cases), count, *values.shape[1:]) for values in (modes, roots, cost))
    return [_mixed(seen, *own) for seen, *own in zip(cases, *parts, strict=True)]


def _mixed(seen: Evidence, modes: Floats, roots: Floats, cost: Floats) -> Curves:
    odds = np.exp((cost.min() - cost) / TEMPERATURE)
    odds[-1] *= UNUSUAL_ODDS
    shares = odds / odds.sum()
    missed = seen.accuracy - Curves(modes, roots, shares).centre(seen.progress(seen.log_loss)[None])[0]
    scatter = float(np.sqrt(np.average(missed**2, weights=seen.weights)))
    return Curves(modes, roots, shares, max(scatter, seen.noise), float(missed[:_ANCHORS].mean()))
