"""From progress in loss to accuracy: a mixture of S-shaped curves between chance and a ceiling, or no curve at all."""

from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.estimate import Estimate, summarise
from scaleplan.forecasts.tasks.constants import CEILINGS, DRIFT, DRIFT_REACH, FALL, PACE, RISE, SHARED


def logistic(z: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(z / 2))


def gompertz(z: Floats) -> Floats:
    """Leaves chance abruptly and nears its ceiling slowly, as exact match over several tokens does."""
    return np.asarray(np.exp(-np.exp(np.minimum(-0.37 - 0.72 * z, 30))))


def ramp(z: Floats) -> Floats:
    """A straight line with rounded corners."""
    return np.asarray((np.logaddexp(0, 3 * (z + 2)) - np.logaddexp(0, 3 * (z - 2))) / 12)


SHAPES = (logistic, gompertz, ramp)
"""Each is half-way up at zero, with a slope of a quarter, so that one prior serves them all."""
SHAPE_OF_CURVE = np.append(np.arange(len(SHAPES)).repeat(len(CEILINGS)), 0)
"""Each shape under each ceiling, and last the unusual curve."""


def heights(shapes: Ints, z: Floats) -> Floats:
    """Each row of `z` through its own shape."""
    found = np.empty_like(z)
    for place, shape in enumerate(SHAPES):
        found[shapes == place] = shape(z[shapes == place])
    return found


class Luck(NamedTuple):
    """What sets the draws of one task apart. Each has a row for each draw."""

    route: Floats
    curve: Floats
    scoring: Floats
    coefficients: Floats
    pace: Floats
    drift: Floats
    noise: Floats
    rate: Floats


def luck_of(metric: str, seed: int, draws: int) -> Luck:
    """A task's draws do not depend on which other tasks are forecast with it."""
    own = np.random.default_rng([seed, crc32(metric.encode(errors="replace")), 1])
    common = np.random.default_rng([seed, 0, 2]).standard_normal((2, draws, 1))
    pace, drift = SHARED**0.5 * common + (1 - SHARED) ** 0.5 * own.standard_normal((2, draws, 1))
    route, curve, scoring = own.random((3, draws))
    normals, rate = own.standard_normal((draws, 5)), own.exponential(size=(draws, 1))
    return Luck(route, curve, scoring, normals[:, :4], pace, drift, normals[:, 4:], rate)


def pick(shares: Floats, uniforms: Floats) -> Ints:
    return np.minimum(np.searchsorted(np.cumsum(shares), uniforms), len(shares) - 1)


@dataclass(frozen=True, eq=False)
class Curves:
    """A row of `modes` is one curve's place at the best run, its log slope, its chance level and its ceiling."""

    modes: Floats
    roots: Floats
    """(curve, 4, 4): the covariance's root. Place and slope are drawn with both ends held, where they are normal."""
    shares: Floats
    scatter: float = 0.0
    shift: float = 0.0
    """What the curves miss of the very best runs is carried forward."""

    def centre(self, progress: Floats) -> Floats:
        """(1, point), from progress of that shape."""
        return np.asarray(self.shares[None] @ _along(SHAPE_OF_CURVE, self.modes, progress) + self.shift)

    def draws(self, progress: Floats, luck: Luck) -> Floats:
        which, drawn = self._drawn(luck)
        drawn[:, 2:] = self.modes[which, 2:]
        beyond = np.maximum(progress, 0)
        accuracy = _along(SHAPE_OF_CURVE[which], drawn, progress + beyond * np.expm1(PACE * luck.pace))
        drift = DRIFT * luck.drift * np.minimum(beyond, DRIFT_REACH) * np.sqrt(np.abs(accuracy - accuracy**2))
        return np.asarray(accuracy + self.shift + drift)

    def ends(self, luck: Luck | None, level: float) -> list[Estimate[float]]:
        """The chance level and the ceiling."""
        drawn = np.clip(self._drawn(luck)[1], 0, 1) if luck else None
        return [
            summarise(self.shares @ self.modes[:, end], None if drawn is None else drawn[:, end], level)
            for end in (2, 3)
        ]

    def _drawn(self, luck: Luck) -> tuple[Ints, Floats]:
        which = pick(self.shares, luck.curve)
        return which, self.modes[which] + np.einsum("dpq,dq->dp", self.roots[which], luck.coefficients)


def _along(shapes: Ints, coefficients: Floats, progress: Floats) -> Floats:
    place, log_slope, chance, ceiling = coefficients.T[:, :, None]
    return np.asarray(chance + (ceiling - chance) * heights(shapes, place + np.exp(log_slope) * progress))


@dataclass(frozen=True, eq=False)
class Plateau:
    """A task with no rise to follow. It stays where the best runs are, but any draw may take off or sink."""

    level: float
    decline: float
    """The share of its accuracy that the task has been losing per unit of progress."""
    scatter: float

    def centre(self, progress: Floats) -> Floats:
        return np.full_like(progress, self.level)

    def draws(self, progress: Floats, luck: Luck) -> Floats:
        beyond = np.maximum(progress, 0)
        reach = luck.rate * (beyond + 0.15 * np.sqrt(beyond))  # a jump may be just past the last run
        risen, sunk = 1 - (1 - self.level) * np.exp(-RISE * reach), self.level * np.exp(-(FALL + self.decline) * reach)
        return np.where(luck.pace > -0.25, risen, sunk)  # three in five rise


Link = Curves | Plateau
