"""The law of Brown et al. 2024: a line through -ln(-ln pass@k) against ln k."""

from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.forecasts.sampling.counts import Counts, all_wrong

_USUAL_SLOPE = 0.3  # for one sample a problem, which shows no slope
_LEAST_SLOPE = 0.05
_MOST_POINTS = 100


class Line(NamedTuple):
    intercept: float
    slope: float

    def at(self, k: Ints) -> Floats:
        return np.asarray(np.exp(-np.exp(-self.intercept - self.slope * np.log(k))))


def fit_line(counts: Counts) -> Line:
    """By least squares, at evenly spaced k up to the samples taken."""
    counts, taken = counts.coarse(), counts.typical
    k = np.linspace(1, taken, min(taken, _MOST_POINTS)).astype(np.int64)
    samples, correct, half = counts.samples[:, None], counts.correct[:, None], 0.5 / (counts.problems + 1)
    passed = 1 - counts.size @ all_wrong(samples, correct, np.minimum(k, samples)) / counts.problems
    # Half a problem keeps the logarithms finite where none is solved, or all are.
    rise, run = -np.log(-np.log(np.clip(passed, half * k / taken, 1 - half))), np.log(k) - np.log(k).mean()
    slope = max(float(rise @ run / (run @ run)), _LEAST_SLOPE) if taken > 1 else _USUAL_SLOPE
    return Line(float(rise.mean() - slope * np.log(k).mean()), slope)
