"""An uncertain figure."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.errors import InputError
from scaleplan.quantities import format_interval

T = TypeVar("T", float, Floats)

DEFAULT_LEVEL = 0.9


@dataclass(frozen=True)
class Estimate(Generic[T]):
    """A value and its interval. `low` and `high` are None where the uncertainty is unknown, as with a preset."""

    value: T
    low: T | None = None
    high: T | None = None

    def __float__(self) -> float:
        return float(self.value)

    def __str__(self) -> str:
        return repr(self) if np.ndim(self.value) else self.written()

    def written(self, of: str = "") -> str:
        """`of` is the name of the figure, which matters for FLOPs."""
        if self.low is None or self.high is None:
            return f"{format_interval(float(self.value), None, of)[0]} (uncertainty unknown)"
        return "{} ({})".format(*format_interval(float(self.value), (float(self.low), float(self.high)), of))


@dataclass(frozen=True)
class Coefficient(Estimate[float]):
    """A fitted coefficient, which also has a standard error."""

    se: float | None = None


def check_level(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"The level is {level:g}, but must lie between 0 and 1. For a 90% interval give 0.9.")
    return level


def check_draws(draws: object, fewest: int, most: int, *, or_none: bool = False) -> int:
    if not isinstance(draws, int | np.integer) or not (fewest <= draws <= most or (or_none and not draws)):
        raise InputError(f"draws is {draws!r}. Give {'0, or ' * or_none}a whole number from {fewest} to {most:,}.")
    return int(draws)


def check_seed(seed: object) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise InputError(f"The seed is {seed!r}. Give a whole number from 0 up.")
    return int(seed)


def summarise(value: float | Floats, draws: Floats | None, level: float) -> Estimate[Any]:
    """`value` with the central interval of `draws`, whose first axis runs over draws. It always holds the value."""
    tail = (1 - check_level(level)) / 2
    plain = float if np.ndim(value) == 0 else np.asarray
    if draws is None:
        return Estimate(plain(value))
    # np.quantile would do, but its first call imports numpy.ma, which takes longer than a plan.
    ordered, place = np.sort(draws, axis=0), max(round(tail * (len(draws) + 1)) - 1, 0)
    low, high = ordered[place], ordered[-1 - place]
    return Estimate(plain(value), plain(np.minimum(low, value)), plain(np.maximum(high, value)))


def summarise_stack(values: Floats, level: float) -> Estimate[Any]:
    """The same for a value that is followed by its draws, if it has any."""
    return summarise(values[0], values[1:] if len(values) > 1 else None, level)
