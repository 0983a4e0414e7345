"""The global optimum of a law on a sample."""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.errors import InputError
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.fitting.regression import LOG_SQUARES, Misfit, Regression
from scaleplan.fitting.sample import Sample
from scaleplan.fitting.solver import Solution, minimise
from scaleplan.fitting.starts import starting_points

_SCOUTING_ROWS = 300
_FINALISTS = 4


def regression_on(coordinates: Coordinates, sample: Sample, misfit: Misfit) -> Regression:
    observed = misfit.scaled(sample.loss)[None]
    return Regression(
        coordinates, coordinates.prepare(sample.points)[:, None], observed, np.ones_like(observed), misfit
    )


def global_optimum(
    coordinates: Coordinates, sample: Sample, misfit: Misfit, starts: Floats | None = None, *, max_steps: int = 1000
) -> Solution:
    """Scout roughly from many starts, finish the best few on every row, and return the winner as a batch of one."""
    box = coordinates.low, coordinates.high
    scouting = regression_on(coordinates, sample.thinned(_SCOUTING_ROWS), misfit)
    starts = starting_points(coordinates, sample) if starts is None else starts
    scouts = minimise(scouting, starts, *box, tolerance=1e-4, max_steps=40)
    if np.isinf(scouts.cost).all():
        raise InputError(
            f"The {coordinates.law.name} law gave no positive, finite loss for these runs anywhere that was tried. "
            "Check its formula and narrow its bounds."
        )
    problem = regression_on(coordinates, sample, misfit)
    finals = minimise(problem, _distinct_best(scouts), *box, damping=1e-9, caution=0.1, max_steps=max_steps)
    winner = [int(finals.cost.argmin())]
    return Solution(finals.point[winner], finals.cost[winner], finals.converged[winner])


def least_squares(coordinates: Coordinates, sample: Sample) -> Solution:
    """On log loss, for its residuals. Further steps would only slide the coefficients along a flat ridge."""
    return global_optimum(coordinates, sample, LOG_SQUARES, max_steps=60)


def _distinct_best(scouts: Solution) -> Floats:
    """The best scout of each basin that could still win. Scouts of one basin end at nearly one cost."""
    order = np.argsort(scouts.cost)
    costs = scouts.cost[order]
    leads = np.append(True, costs[1:] > costs[:-1] * 1.001) & (costs <= 1.5 * costs[0])
    return np.asarray(scouts.point[order[leads][:_FINALISTS]])
