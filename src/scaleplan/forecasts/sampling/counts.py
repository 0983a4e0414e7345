"""How many samples each problem had, and how many were correct. Problems with equal counts are worked on as one."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from scaleplan.arrays import Floats, Ints

MOST_SAMPLES = 10_000_000
"""Of one problem. Past this, differences of log factorials keep too few digits."""
_MOST_CLASSES = 2000
_COARSE_RATIO = 1.1

_lgamma = np.frompyfunc(math.lgamma, 1, 1)


@dataclass(frozen=True, eq=False)
class Counts:
    """One entry for each class of problems, `size` of which have these counts. `of_problem` is each one's class."""

    samples: Ints
    correct: Ints
    size: Ints
    of_problem: Ints

    @classmethod
    def of(cls, samples: Ints, correct: Ints) -> Self:
        base = int(samples.max()) + 1
        codes, of_problem, size = np.unique(samples * base + correct, return_inverse=True, return_counts=True)
        return cls(codes // base, codes % base, size, of_problem)

    @property
    def problems(self) -> int:
        return len(self.of_problem)

    @property
    def typical(self) -> int:
        """The median number of samples."""
        return int(self.samples[np.searchsorted(self.size.cumsum(), self.problems / 2)])

    def coarse(self) -> Self:
        """Where the classes are very many, with large counts rounded so that they are few."""
        if len(self.size) <= _MOST_CLASSES:
            return self
        right, wrong = (_rounded(count)[self.of_problem] for count in (self.correct, self.samples - self.correct))
        return self.of(right + wrong, right)

    def split(self, first: Ints, random: np.random.Generator) -> tuple[Self, Self]:
        """The samples dealt at random into two parts, of which the first has `first` for each class."""
        samples, correct, taken = (each[self.of_problem] for each in (self.samples, self.correct, first))
        found = random.hypergeometric(correct, samples - correct, taken)
        return self.of(taken, found), self.of(samples - taken, correct - found)

    def take(self, problems: Ints) -> Self:
        return self.of(self.samples[self.of_problem[problems]], self.correct[self.of_problem[problems]])


def all_wrong(samples: Ints, correct: Ints, k: Ints) -> Floats:
    """The chance that k of these samples are all wrong: choose(n - c, k) / choose(n, k). Zero if k is too many.

    It estimates the chance that k new samples are all wrong, without bias (Chen et al. 2021).
    """
    spare = samples - correct - k
    chosen = log_factorial(samples - correct) - log_factorial(samples)
    left = log_factorial(np.maximum(samples - k, 0)) - log_factorial(np.maximum(spare, 0))
    return np.where(spare < 0, 0.0, np.exp(np.minimum(chosen + left, 0)))


def log_factorial(counts: Ints) -> Floats:
    if (most := int(counts.max(initial=0))) < counts.size:
        return np.asarray(_lgamma(np.arange(1, most + 2)), dtype=np.float64)[counts]
    return np.asarray(_lgamma(counts + 1), dtype=np.float64)


def _rounded(count: Ints) -> Ints:
    steps = np.rint(np.log(np.maximum(count, 1)) / math.log(_COARSE_RATIO))
    return np.where(count > 10, np.rint(_COARSE_RATIO**steps).astype(np.int64), count)
