"""A law's shape near a reference run, in terms that mean the same whatever the units.

Raw coefficients are tangled: A means nothing without alpha. Traits are nearly independent and nearly linear in the log
loss, so they are the right place to spread starting points, to state priors and to draw from a normal posterior.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scaleplan.arrays import Floats

Shape = Mapping[str, Floats]
"""Values by the name of a trait or of a coefficient."""


@dataclass(frozen=True)
class Reference:
    """The logarithms of a typical run's inputs and loss."""

    inputs: tuple[float, ...]
    loss: float


@dataclass(frozen=True)
class Trait:
    """`usual` and `spread` are a normal prior wide enough for any curve that the law can sensibly describe."""

    name: str
    usual: float
    spread: float


@dataclass(frozen=True)
class Traits:
    """A one-to-one map between a law's coefficients and as many traits, each of which ranges over all numbers."""

    members: tuple[Trait, ...]
    to_coefficients: Callable[[Shape, Reference], Shape]
    from_coefficients: Callable[[Shape, Reference], Shape]
    starts: int = 16
    """How many starting points it takes to find the global optimum."""
    rugged: bool = False
    """Whether it has local optima that not even a prior smooths away."""

    @cached_property
    def names(self) -> list[str]:
        return [trait.name for trait in self.members]

    def joined(self, more: Sequence[Trait]) -> "Traits":
        """With further traits, each of which is one coefficient or, if named like `log_R`, its logarithm."""
        pairs = [(trait.name, trait.name.removeprefix("log_")) for trait in more]

        def to_coefficients(traits: Shape, at: Reference) -> Shape:
            added = {name: traits[trait] if trait == name else np.exp(traits[trait]) for trait, name in pairs}
            return {**self.to_coefficients(traits, at), **added}

        def from_coefficients(values: Shape, at: Reference) -> Shape:
            added = {trait: values[name] if trait == name else np.log(values[name] + 1e-300) for trait, name in pairs}
            return {**self.from_coefficients(values, at), **added}

        return Traits((*self.members, *more), to_coefficients, from_coefficients, starts=64)


LEVEL = Trait("level", 0.0, 1.0)
"""Log loss at the reference inputs, less the reference's own."""
HEADROOM = Trait("headroom", 0.0, 2.0)
"""ln((L - E) / E): how much of the loss is still above the floor."""
SLOPE = Trait("slope", -2.3, 1.5)
"""ln(-d ln L / d ln x), with all inputs growing together."""
BALANCE = Trait("balance", 0.0, 2.0)
"""ln of the slope in size over the slope in tokens; zero where a run is compute-optimal."""
TILT = Trait("tilt", 0.0, 0.6)
"""ln(alpha / beta); zero where tokens per parameter do not drift with compute."""
COUPLING = Trait("coupling", -0.7, 1.0)
"""ln k of the coupled law; zero where size and data add."""


def log_sigmoid(x: Floats) -> Floats:
    return -np.logaddexp(0.0, -x)


def sigmoid(x: Floats) -> Floats:
    return np.exp(log_sigmoid(x))


def split_loss(traits: Shape, at: Reference) -> tuple[Floats, Floats, Floats]:
    """The floor, the logarithm of the loss above it, and the exponent that this part falls with."""
    log_loss, headroom = at.loss + traits["level"], traits.get("headroom", np.array(np.inf))
    log_share = log_sigmoid(headroom)
    return np.exp(log_loss + log_sigmoid(-headroom)), log_loss + log_share, np.exp(traits["slope"] - log_share)


def join_loss(floor: Floats | float, log_excess: Floats, exponent: Floats, at: Reference) -> dict[str, Floats]:
    """The inverse of `split_loss`. A floor of zero counts as a millionth of the loss, to keep the traits finite."""
    log_loss = np.log(floor + np.exp(log_excess))
    return {
        "level": log_loss - at.loss,
        "headroom": log_excess - np.log(np.maximum(floor, 1e-6 * np.exp(log_loss))),
        "slope": np.log(exponent) + log_excess - log_loss,
    }
