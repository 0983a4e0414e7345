"""pass@k: measured without bias up to the samples taken, and forecast beyond them."""

from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats, Ints, middle
from scaleplan.estimate import DEFAULT_LEVEL, Estimate, summarise
from scaleplan.forecasts.sampling.counts import Counts, all_wrong
from scaleplan.forecasts.sampling.curve import blurred, entry
from scaleplan.forecasts.sampling.difficulty import Difficulty, infer

METHODS = ("line", "bayes")
"""What gives a forecast its value. The first is the default, and the second gives the interval of both."""
_BACKTEST_REACH = 10


@dataclass(frozen=True)
class Backtest:
    """pass@`k` as `forecast` from only `samples` of each problem's samples, and as `measured` from all."""

    samples: int
    k: int
    forecast: Estimate[float]
    measured: float


def passing(
    counts: Counts, difficulty: Difficulty, k: Ints, method: str, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """pass@k for each k, and draws of what k new samples of these same problems would reach on average."""
    value, draws = _continued(counts, difficulty, np.append(k, counts.typical), random)
    if method == "bayes":
        return value[:-1], draws[:, :-1]
    # The line is followed only as far as the counts allow, which is not far where they level off.
    allowed = summarise(value[:-1], draws[:, :-1], DEFAULT_LEVEL)
    line = np.clip(difficulty.line.at(k), allowed.low, allowed.high)
    return np.where(k > counts.typical, np.maximum(line, value[-1]), value[:-1]), draws[:, :-1]


def _continued(counts: Counts, difficulty: Difficulty, k: Ints, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A solved problem stays solved. So only the unsolved are forecast, which continues the measured curve."""
    samples, correct = counts.samples[:, None], counts.correct[:, None]
    once, twice = all_wrong(samples, correct, k), all_wrong(samples, correct, 2 * k)
    unsolved = counts.correct == 0
    taken, size = counts.samples[unsolved], counts.size[unsolved]
    beyond = k > taken[:, None]
    shares, so_far, further = difficulty.shares, difficulty.missing(taken), difficulty.missing(k)
    failing = counts.size @ once + shares @ further * ((size / (shares @ so_far)) @ beyond)

    # The squared error is e^2 - 2 e q^k + q^2k, for an estimate e and a chance q of failing. The samples estimate each
    # power of q up to their number, and the mean difficulty gives the higher ones.
    mean = shares.mean(axis=0)
    known = (mean @ so_far)[:, None]
    ahead, joint, double = mean @ further / known, (so_far.T * mean) @ further / known, mean @ further**2 / known
    missed = beyond * ahead * (ahead - 2 * joint) + (2 * k > taken[:, None]) * double * np.where(beyond, 1, -1)
    variance = np.maximum(counts.size @ (np.square(once) - twice) + size @ missed, 0) / counts.problems**2

    passed = np.clip(1 - failing / counts.problems, 0, 1)
    trials = np.asarray(counts.size @ np.maximum(samples / k, 1), dtype=np.float64)
    return middle(passed), blurred(passed, variance, trials, random.standard_normal((len(passed), 1)))


def backtest(counts: Counts, method: str, draws: int, level: float, random: np.random.Generator) -> Backtest | None:
    """Hide nine tenths of the samples, and forecast what they show. None where a tenth would be under two."""
    fewest = int(counts.samples.min())
    if (kept := fewest // _BACKTEST_REACH) < 2:
        return None
    seen, k = counts.split(np.full_like(counts.samples, kept), random)[0], np.array([fewest])
    forecast = summarise(*passing(seen, infer(seen, draws, random), k, method, random), level)
    measured = 1 - counts.size @ all_wrong(counts.samples, counts.correct, k) / counts.problems
    return Backtest(kept, fewest, entry(forecast, 0), float(measured))
