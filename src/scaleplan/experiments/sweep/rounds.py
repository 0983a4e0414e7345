"""The adaptive mode's result, and how it shares out its budget."""

from dataclasses import dataclass
from typing import Literal

from scaleplan.estimate import Estimate

FIRST_SHARE = 1 / 16
GROWTH = 3
"""A round may spend this many times all before it. Three rounds use the budget, and the last can afford large runs."""
CRUMBS = 0.05
"""With less than this share of the budget left, another round would not move the interval."""
MOST_ROUNDS = 20

Reason = Literal["narrow-enough", "budget", "limits", "failures", "dry-run"]


@dataclass(frozen=True)
class Round:
    """What the fit said of the target after a round. `spent` and `runs` count from the start."""

    runs: int
    spent: float
    loss_margin: float | None
    """Half the width of the interval on the loss, as a share of it. None while the runs are too few to fit."""
    loss: Estimate[float] | None
    params: Estimate[float] | None


@dataclass(frozen=True)
class Adaptive:
    target: float
    margin: float | None
    level: float
    rounds: tuple[Round, ...]
    """Those that this call finished or found finished."""
    stopped: Reason
    fit_command: str
    """The command line that fits the same runs, earlier ones included."""


def offers(budget: float, spent: float) -> list[float]:
    """What the next round may spend, and all that is left in case that buys nothing."""
    left = budget - spent
    if left < CRUMBS * budget:
        return []
    share = max(FIRST_SHARE * budget, GROWTH * spent)
    return [share, left] if share < 0.75 * left else [left]
