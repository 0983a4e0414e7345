"""Best-of-k under a verifier of stated error rates."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.estimate import Estimate, summarise
from scaleplan.forecasts.sampling.chances import averaged
from scaleplan.forecasts.sampling.counts import Counts
from scaleplan.forecasts.sampling.curve import Curve, entry
from scaleplan.forecasts.sampling.difficulty import Difficulty
from scaleplan.forecasts.sampling.passing import passing


class Rates(NamedTuple):
    """The shares of correct samples, and of wrong ones, that a verifier accepts."""

    true_positive: float = 1.0
    false_positive: float = 0.0

    def accepted(self, chance: Floats) -> Floats:
        return self.true_positive * chance + self.false_positive * (1 - chance)

    def ceiling(self, chance: Floats) -> Floats:
        """The share of a problem's accepted samples that are correct."""
        return self.true_positive * chance / self.accepted(chance)

    def best_of(self, k: Ints, chance: Floats) -> Floats:
        """The chance of a correct answer, where an accepted sample is given if there is one, and else any."""
        rejected = np.maximum(1 - self.accepted(chance), 0)
        return self.ceiling(chance) * (1 - rejected**k) + (1 - self.true_positive) * chance * rejected ** (k - 1)


@dataclass(frozen=True, eq=False)
class Verifier:
    """`ceiling` is the accuracy that best-of-k nears as k grows without end. It takes false positives to set one."""

    true_positive: float
    false_positive: float
    accuracy: Estimate[float]
    ceiling: Estimate[float] | None
    curve: Curve


def best_of_k(
    counts: Counts, difficulty: Difficulty, k: Ints, rates: Rates, method: str, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The accuracy for each k, and its draws. It is pass@k itself for one sample or a perfect verifier."""
    passed, passed_draws = passing(counts, difficulty, k, method, random)
    if rates == Rates():
        return passed, passed_draws
    value, draws = averaged(lambda chance: rates.best_of(k, chance), counts, difficulty, random)
    return np.where(k == 1, passed, np.minimum(value, passed)), np.where(k == 1, passed_draws, draws)


def ceiling(
    counts: Counts, difficulty: Difficulty, rates: Rates, level: float, random: np.random.Generator
) -> Estimate[float] | None:
    if not rates.false_positive:
        return None
    return entry(summarise(*averaged(rates.ceiling, counts, difficulty, random), level), 0)
