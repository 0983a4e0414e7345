"""Fitting links: every curve of every task is one row of a single batch."""

from collections.abc import Sequence

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.fitting.solver import Quadratic, minimise
from scaleplan.forecasts.tasks.constants import CEILINGS, STEEPNESS, TEMPERATURE
from scaleplan.forecasts.tasks.evidence import Evidence
from scaleplan.forecasts.tasks.links import SHAPE_OF_CURVE, SHAPES, Curves, Link, Plateau, heights

Case = tuple[Evidence, float | None]
"""The runs, and the chance level if it is stated."""

_MOST_GROUPS = 32
_NUDGE = 1e-5
_PINNED = 1e-6
_BOX = np.array([[-12.0, -3.0, 0.0, 0.0], [12.0, 6.0, 1.0, 1.0]])


def fit_links(cases: Sequence[Case]) -> list[Link]:
    rising = [place for place, (seen, chance) in enumerate(cases) if seen.trend(chance) == "rising"]
    curves = dict(zip(rising, _fit_curves([cases[place] for place in rising]) if rising else (), strict=True))
    return [curves.get(place) or _plateau(seen) for place, (seen, _) in enumerate(cases)]


def _plateau(seen: Evidence) -> Plateau:
    scatter = max(float(np.sqrt(np.mean((seen.accuracy - seen.level) ** 2))), seen.noise)
    return Plateau(seen.level, max(-seen.slope[0], 0.0) / max(seen.level, 0.05), scatter)


def _prior(seen: Evidence, chance: float | None) -> Floats:
    """(2, curve, coefficient): the means and the spreads."""
    lowest, highest = seen.extremes[0], max(seen.extremes[1], seen.level)
    # Unless it is stated, chance lies at the lowest accuracies or some way below them.
    floor = (0.8 * lowest, 0.01 + 0.25 * lowest) if chance is None else (chance, _PINNED)
    curves = [[(0, 5), STEEPNESS, floor, (highest + share * (1 - highest), 0.04)] for share in CEILINGS * len(SHAPES)]
    return np.moveaxis(np.array(curves, dtype=np.float64), 2, 0)


def _fit_curves(cases: Sequence[Case]) -> list[Curves]:
    count, groups = len(SHAPE_OF_CURVE), min(_MOST_GROUPS, max(len(seen) for seen, _ in cases))
    progress, accuracy, precision = np.stack([seen.pooled(groups) for seen, _ in cases], axis=1)
    mean, spread = np.concatenate([_prior(*case) for case in cases], axis=1)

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
    return [_mixed(seen, *own) for (seen, _), *own in zip(cases, *parts, strict=True)]


def _mixed(seen: Evidence, modes: Floats, roots: Floats, cost: Floats) -> Curves:
    odds = np.exp((cost.min() - cost) / TEMPERATURE)
    shares = odds / odds.sum()
    fitted = Curves(modes, roots, shares, 0.0).centre(seen.progress(seen.log_loss)[None])[0]
    scatter = float(np.sqrt(np.average((fitted - seen.accuracy) ** 2, weights=seen.weights)))
    return Curves(modes, roots, shares, max(scatter, seen.noise))
