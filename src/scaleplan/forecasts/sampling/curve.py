"""`Curve`: accuracy against the number of samples."""

import math
from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Bools, Floats, Ints
from scaleplan.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Curve:
    """`forecast` marks each k that is more than the samples of some problem."""

    k: Ints
    accuracy: Estimate[Floats]
    forecast: Bools

    def at(self, k: int) -> Estimate[float]:
        """The accuracy at one of the curve's own k."""
        return entry(self.accuracy, self.k.tolist().index(k))


def entry(estimate: Estimate[Floats], place: int) -> Estimate[float]:
    assert estimate.low is not None and estimate.high is not None
    return Estimate(float(estimate.value[place]), float(estimate.low[place]), float(estimate.high[place]))


def ladder(most: int, *also: int, steps: tuple[int, ...] = (1, 2, 5)) -> Ints:
    """Round numbers up to `most`, with `most` itself and any of `also` below it."""
    rungs = {step * 10**power for power in range(math.floor(math.log10(most)) + 1) for step in steps}
    return np.array(sorted(k for k in {*rungs, *also, most} if 1 <= k <= most), dtype=np.int64)


def blurred(share: Floats, variance: Floats, trials: Floats, normal: Floats) -> Floats:
    """Draws round a measured share, whose quantiles are Wilson's interval.

    One more trial of the at least `trials` that it rests on keeps a share of none or all from looking certain.
    """
    spread = share * (1 - share)
    unit = (variance + trials**-2.0) / (spread + 1 / trials)
    pull = np.square(normal) * unit
    return np.asarray(np.clip((share + pull / 2 + normal * np.sqrt(unit * (spread + pull / 4))) / (1 + pull), 0, 1))
