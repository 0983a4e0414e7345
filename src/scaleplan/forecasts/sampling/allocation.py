"""Spreading a budget of samples over problems by their difficulty."""

import math
from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate, summarise
from scaleplan.forecasts.sampling.chances import chances
from scaleplan.forecasts.sampling.counts import Counts, all_wrong
from scaleplan.forecasts.sampling.difficulty import infer

_SPLITS = 6
_DRAWS = 100  # only their mean is used
_RUNG_RATIO = 1.1
_BANDS = (0.5, 0.1, 0.01, 0.001)


@dataclass(frozen=True)
class Band:
    """The problems whose measured pass@1 is at least `low` and under `high`, and their mean number of samples."""

    low: float
    high: float
    problems: int
    samples: float


@dataclass(frozen=True, eq=False)
class Allocation:
    """`samples` gives each of `problems` its part of a mean of `budget`.

    `accuracy` and `even` are the shares solved on held-out samples, by this rule and by an even split, where the rule
    saw only `pilot` other samples of each problem. `gain` is their difference.
    """

    budget: int
    pilot: int
    accuracy: float
    even: float
    gain: Estimate[float]
    bands: tuple[Band, ...]
    problems: list[str]
    pass_at_1: Floats
    samples: Ints


def allocate(counts: Counts, names: list[str], budget: int, normal: Floats, level: float, seed: int) -> Allocation:
    random, fewest = np.random.default_rng(seed), int(counts.samples.min())
    pilot = fewest // 2
    if not pilot or budget >= (most := fewest - pilot):
        raise InputError(
            f"A budget of {budget:,} samples a problem cannot be judged on held-out samples: half are held out, and a "
            f"problem has only {fewest:,} in all. Record at least {2 * budget + 1:,}, or lower the budget."
        )
    uneven, even = np.zeros((2, counts.problems))
    for _ in range(_SPLITS):
        seen, held = counts.split(np.full_like(counts.samples, pilot), random)
        samples, correct = held.samples[held.of_problem], held.correct[held.of_problem]
        uneven += (1 - all_wrong(samples, correct, spread(seen, budget, most, random))) / _SPLITS
        even += (1 - all_wrong(samples, correct, np.array([budget]))) / _SPLITS
    gains, given = uneven - even, spread(counts, budget, most, random)
    gain = summarise(gains.mean(), gains.mean() + gains.std() / math.sqrt(len(gains)) * normal[:, 0], level)
    rate = (counts.correct / counts.samples)[counts.of_problem]
    return Allocation(
        budget, pilot, float(uneven.mean()), float(even.mean()), gain, _bands(rate, given), names, rate, given
    )


def spread(counts: Counts, budget: int, most: int, random: np.random.Generator) -> Ints:
    """Each sample goes where it is likeliest to be the first correct one. That chance only falls, so greed is best."""
    counts = counts.coarse()
    difficulty = infer(counts, _DRAWS, random)
    points, weigh = chances(counts, difficulty)
    weights = weigh(difficulty.easier.mean(axis=0))
    rungs = np.array(sorted({0, most, *(int(_RUNG_RATIO**step) for step in range(int(math.log(most, _RUNG_RATIO))))}))
    failing = np.column_stack([(weights * (1 - points) ** rung).sum(axis=1) for rung in rungs])
    widths = np.diff(rungs)
    group, rung = np.divmod(np.argsort(np.diff(failing) / widths, axis=None, kind="stable"), len(widths))
    cost = counts.size[group] * widths[rung]
    bought = np.clip(budget * counts.problems - (cost.cumsum() - cost), 0, cost)
    each, extra = np.divmod(np.bincount(group, bought).astype(np.int64), counts.size)
    # What a class cannot share evenly goes to its first problems.
    order, place = np.argsort(counts.of_problem, kind="stable"), np.empty_like(counts.of_problem)
    place[order] = np.arange(counts.problems) - np.repeat(counts.size.cumsum() - counts.size, counts.size)
    return np.asarray(each[counts.of_problem] + (place < extra[counts.of_problem]))


def _bands(rate: Floats, given: Ints) -> tuple[Band, ...]:
    band = (rate[:, None] < _BANDS).sum(axis=1) + (rate == 0)
    ends = [*zip((*_BANDS, 0.0), (1.0, *_BANDS), strict=True), (0.0, 0.0)]
    members = [given[band == place] for place in range(len(ends))]
    return tuple(Band(*end, len(own), float(own.mean())) for end, own in zip(ends, members, strict=True) if len(own))
