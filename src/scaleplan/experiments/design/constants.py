"""The constants of the choice. docs/design.md says how they were chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    lead_share: float = 0.55
    """Of the budget, for the largest run. Nothing shortens the extrapolation but a larger run."""
    thrift: float = 1.0
    """A run's gain is divided by its price to this power."""
    spread: float = 1.5
    """The target's loss is wanted at its best size, and this many e-folds of size to either side."""

    # How runs stray from the law. Beside a fit's own constants, these lean less on the priors.
    amplitude: float = 0.01
    noise: float = 0.005
    discount: float = 5.0
    """A run's noise is e^(discount x its log loss above the best run)."""
    starved: float = 3.0
    """At this many tokens per parameter the noise has doubled: so short a run is mostly warm-up, and obeys no law."""


ON_A_GRID = Constants()
IN_A_POOL = Constants(thrift=0.4)
"""On real tables, a few large runs did better than many cheap ones."""
