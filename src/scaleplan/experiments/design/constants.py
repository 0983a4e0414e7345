"""The constants of the choice. docs/design.md gives their reasons, and benchmarks/design.py --constants varies them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    lead_share: float = 0.4
    """Of the budget, for the largest run."""
    gap: float = 2.1
    """The other runs are this many times smaller, so that `check` can forecast the largest from them."""
    thrift: float = 1.0
    """A run's gain is divided by its price to this power."""
    spread: float = 1.0
    """The target's loss is wanted at its best size, and this many e-folds of size to either side."""
    discount: float = 12.0
    amplitude: float = 0.005
    noise: float = 0.003


CHOSEN = Constants()
