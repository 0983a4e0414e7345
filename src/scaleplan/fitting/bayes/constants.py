"""Every tuned constant of the default method. benchmarks/tuning.py judges them by leaving whole studies out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    # What language models usually do, as the mean and spread of a trait.
    headroom: tuple[float, float] = (-0.3, 0.3)
    """The floor is about 57% of the best runs' loss."""
    exponent: tuple[float, float] = (-1.55, 0.25)
    """The loss above the floor falls as about the 0.21st power of N and D growing together."""
    coupling: tuple[float, float] = (-0.8, 0.4)
    tight_tilt: float = 0.05
    """In a well-tuned study tokens per parameter barely drift ..."""
    loose_tilt: float = 0.25
    """... and in others they do."""
    loose_odds: float = 0.15
    unusual_odds: float = 0.05
    """The prior odds that a loss does not behave like a language model's at all."""

    # How real runs stray from a law.
    amplitude: float = 0.005
    length: float = 5.0
    growth: float = 2.0
    """The discrepancy grows by this many times itself per unit of log loss above the best run."""
    size_share: float = 0.1
    """Each model size is tuned a little differently: its own offset, as a share of the amplitude."""
    noises: tuple[float, ...] = (0.002, 0.006, 0.02)
    discount: float = 12.0
    """A run's noise is e^(discount x its log loss above the best run): small runs say little about large ones."""
    temperature: float = 8.0
    """Evidence on the noise, amplitude and tilt comes from an imperfect model, and is softened by this root."""

    # Runs that went wrong.
    bad_size_odds: float = 0.2
    bad_size_offset: float = 0.03
    outlier_odds: float = 0.05
    outlier_offset: float = 0.05


TUNED = Constants()

RIVAL = Constants(amplitude=0.005, length=7.0, growth=2.0, size_share=0.1, discount=12.0)
"""The discrepancy of the exact account's rival. It is held still, or tuning would move the test for clean runs."""
