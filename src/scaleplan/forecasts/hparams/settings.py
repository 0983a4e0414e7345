"""`Settings`: the advice alone, small enough for a plan to carry."""

from dataclasses import dataclass

from scaleplan.estimate import Estimate

NEAR_BEST = 0.001


@dataclass(frozen=True)
class Settings:
    """Intervals say where the best setting lies. A range says how far from it the loss stays `within` the lowest.

    `batch_size` is in tokens. It has no interval where it was not swept, and is None where the table has none.
    """

    lr: Estimate[float]
    batch_size: Estimate[float] | None
    lr_range: tuple[float, float] | None = None
    batch_range: tuple[float, float] | None = None
    within: float = NEAR_BEST
    level: float = 0.9
