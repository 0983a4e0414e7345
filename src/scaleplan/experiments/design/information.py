"""What a run would teach about the target: the default method's model, made linear around the belief.

Log loss is a sum of features with independent standard normal weights: the law's traits under their prior, and the
discrepancy. A run's worth then follows from where it lies, before its loss is known.
"""

from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.experiments.design.belief import LAW, Belief, Spots, usual_traits
from scaleplan.experiments.design.constants import Constants
from scaleplan.fitting.bayes.chart import Chart
from scaleplan.fitting.bayes.constants import TUNED
from scaleplan.fitting.bayes.priors import Priors
from scaleplan.fitting.discrepancy import Discrepancy, choose_knots, place
from scaleplan.laws.traits import Reference

_KNOTS = 24
_STEP = 0.1


class Information(NamedTuple):
    runs: Floats
    """(run, feature), in units of that run's noise."""
    target: Floats
    """(point, feature): the log losses that are wanted."""


def linearised(belief: Belief, runs: Spots, best: int, target: Spots, constants: Constants) -> Information:
    """As a fit will see things if `best` has its lowest loss: the others count for less, the higher they lie."""
    chart, point = _chart_at(belief, runs.size[best], runs.tokens[best])
    coefficients, both = chart.coefficients(point[None])[0], runs.joined(target)
    slopes, quantities = (part[0] for part in chart.linearise(chart.prepare(both.points), point[None]))
    height = np.maximum(slopes[-1] - slopes[-1, best], 0)
    noise = constants.noise * np.exp(np.minimum(constants.discount * height, 30))
    noise *= 1 + np.square(constants.starved * both.size / both.tokens)

    # The loose tilt leaves the split to the runs, which is what a design is there to find.
    surprise = quantities[:-1] * Priors(chart, TUNED, point).usual()[-1].precision
    traits = np.linalg.solve(np.linalg.cholesky(surprise @ surprise.T), slopes[:-1]).T
    lengths = np.full(2, TUNED.length)
    knots = choose_knots(place(LAW, both.points, lengths), 1 / noise, _KNOTS)
    discrepancy = Discrepancy(lengths, *knots, coefficients, float(slopes[-1, best]), TUNED.growth)
    features = np.hstack([traits, constants.amplitude * discrepancy.features(LAW, both.points)[:, :-1]])
    count = len(runs.size)
    return Information(features[:count] / noise[:count, None], features[count:])


def _chart_at(belief: Belief, size: float, tokens: float) -> tuple[Chart, Floats]:
    """The usual coupled law that has the belief's slopes at this run, whatever the belief's own law."""
    here, *onward = belief.log_loss(size * np.exp([0, _STEP, 0]), tokens * np.exp([0, 0, _STEP]))
    by_size, by_data = np.clip(np.nan_to_num((here - np.array(onward)) / _STEP), 0.005, 0.1)
    chart = Chart(LAW, Reference((float(np.log(size)), float(np.log(tokens))), 0.0))
    return chart, usual_traits(np.log(by_size + by_data), np.log(by_size / by_data))


class Uncertainty:
    """The covariance of the weights, as runs are bought. `gains` has each candidate's cut in the target's variance."""

    def __init__(self, information: Information, held: Ints) -> None:
        """`held` says how many times each run is already in."""
        self._runs, self._target = information
        had = self._runs[held > 0]
        covariance = np.linalg.inv(np.eye(had.shape[1]) + had.T * held[held > 0] @ had)
        self._reach = self._runs @ covariance

    @property
    def gains(self) -> Floats:
        return np.asarray(
            np.square(self._reach @ self._target.T).sum(axis=1) / (1 + np.vecdot(self._reach, self._runs))
        )

    def add(self, run: int) -> None:
        reach = self._reach[run].copy()
        surprise = 1 + reach @ self._runs[run]
        self._reach -= np.outer(self._runs @ reach / surprise, reach)
