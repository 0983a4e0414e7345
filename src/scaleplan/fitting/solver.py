"""The one solver: damped Gauss-Newton steps within a box, for many problems at once.

Starts, resamples, folds, groups and hypotheses are all just rows of a batch. Every test in here is relative, so
rescaling a cost or a parameter changes nothing.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Bools, Floats, Ints


class Quadratic(NamedTuple):
    """A cost near a point, for each problem of a batch."""

    cost: Floats
    gradient: Floats
    curvature: Floats


Problem = Callable[[Floats, Ints, Floats], Quadratic]
"""Takes points, which problems of the batch they belong to, and each one's caution, from 0 to 1.

A robust cost is flat in most directions, so it adds curvature in proportion to the caution. Others ignore it.
"""


class Solution(NamedTuple):
    point: Floats
    cost: Floats
    converged: Bools


_LEAST_DAMPING = 1e-13
_HOPELESS_DAMPING = 1e6


def minimise(
    problem: Problem,
    start: Floats,
    low: Floats,
    high: Floats,
    *,
    tolerance: float = 1e-12,
    max_steps: int = 300,
    damping: float = 1e-4,
    caution: float = 1.0,
) -> Solution:
    """Descend from each row of `start` until a step promises under `tolerance` of the cost.

    Lower `damping` and `caution` where the starts are known to be close.
    """
    count = len(start)
    solution = Solution(np.clip(start, low, high), np.empty(count), np.zeros(count, dtype=bool))
    which, point = np.arange(count), solution.point.copy()
    dampings, cautions, reach = np.full(count, damping), np.full(count, caution), np.ones(count)
    with np.errstate(all="ignore"):
        here = problem(point, which, cautions)
        here.cost[~_is_finite(here)] = np.inf
        for remaining in range(max_steps, -1, -1):
            step = _step(here, point, low, high, dampings)
            promised = -np.vecdot(here.gradient, step)
            # A damped step always promises little, so it proves nothing until even tiny steps fail.
            settled = (promised <= tolerance * here.cost) & (dampings < 1e-8) | (dampings > _HOPELESS_DAMPING)
            lost = np.isinf(here.cost)
            done = settled | lost | (remaining == 0)
            if done.any():
                ended = which[done]
                solution.point[ended], solution.cost[ended] = point[done], here.cost[done]
                solution.converged[ended] = (settled & ~lost)[done]
                if done.all():
                    break
                which, point, step, dampings, cautions, reach = (
                    values[~done] for values in (which, point, step, dampings, cautions, reach)
                )
                here = Quadratic(*(values[~done] for values in here))
            trial = (point + reach[:, None] * step).clip(low, high)
            cautions = np.where(reach == 1, cautions / 4, cautions)
            there = problem(trial, which, cautions)
            better = (there.cost < here.cost) & _is_finite(there)
            if better.all():
                point, here = trial, there
            else:
                for kept, new in zip((point, *here), (trial, *there), strict=True):
                    kept[better] = new[better]
            dampings = np.maximum(dampings * np.where(better, 0.1, 10.0), _LEAST_DAMPING)
            cautions = np.where(better, cautions, np.minimum(cautions * 8, 1.0))
            reach = np.where(better, 1.0, np.maximum(reach / 3, 0.01))
    return solution


def _is_finite(local: Quadratic) -> Bools:
    return np.asarray(np.isfinite(local.cost + local.gradient.sum(axis=1) + local.curvature.trace(0, 1, 2)))


def _step(here: Quadratic, point: Floats, low: Floats, high: Floats, damping: Floats) -> Floats:
    """The damped Newton step, holding still whatever presses against a bound or has no effect."""
    diagonal = here.curvature.diagonal(0, 1, 2)
    held = (point <= low) & (here.gradient > 0) | (point >= high) & (here.gradient < 0) | ~(diagonal > 1e-280)
    scale = np.where(held, 0.0, diagonal**-0.5)
    system = here.curvature * scale[:, :, None] * scale[:, None, :]
    system[np.isinf(here.cost)] = 0.0
    np.einsum("bpp->bp", system)[:] = 1 + damping[:, None]
    return np.asarray(-scale * np.linalg.solve(system, (scale * here.gradient)[:, :, None])[:, :, 0])
