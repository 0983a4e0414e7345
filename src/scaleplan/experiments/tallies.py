"""A planned figure beside the measured one."""

from dataclasses import dataclass, field

from scaleplan.estimate import Estimate


@dataclass(frozen=True)
class Trained:
    planned: float
    trained: float
    ratio: float = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "ratio", self.trained / self.planned)


@dataclass(frozen=True)
class Spent:
    """`planned` and `expected` are None for a cost that the plan's question did not speak of."""

    planned: float | None
    expected: float | None
    """What the plan's assumptions give for the run that was really trained."""
    measured: float
    ratio: float | None = field(init=False)
    """Measured over expected."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "ratio", self.expected and self.measured / self.expected)


@dataclass(frozen=True)
class Scored:
    forecast: Estimate[float] | None
    measured: float
    error: float | None
    """Measured less forecast."""
    inside: bool | None
    """None where there is no interval."""


def scored(forecast: Estimate[float] | None, measured: float) -> Scored:
    if forecast is None:
        return Scored(None, measured, None, None)
    low, high = forecast.low, forecast.high
    inside = None if low is None or high is None else low <= measured <= high
    return Scored(forecast, measured, measured - forecast.value, inside)
