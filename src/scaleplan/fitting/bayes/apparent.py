"""Traits read off the surface of a law that declares none, so that a user's law gets the same priors.

They are the traits of the coupled law that bends as the surface does, along the line where size and data grow together.
"""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws.law import Law
from scaleplan.laws.traits import Reference

_STRIDE = 1.5  # e-folds
_ACROSS = 0.5


def has_apparent_traits(law: Law) -> bool:
    return law.traits is None and (law.inputs == ("flops",) or sorted(law.inputs) == ["params", "tokens"])


def apparent_traits(law: Law, coefficients: Floats, at: Reference) -> dict[str, Floats]:
    def loss(*shifts: Floats) -> Floats:
        moved = zip(law.inputs, at.inputs, shifts, strict=False)
        return law.loss({name: np.exp(origin + shift) for name, origin, shift in moved}, coefficients)

    along = np.array([-_STRIDE, 0.0, _STRIDE])
    before, here, after = loss(along, along).T
    exponent = np.clip(np.nan_to_num(np.log((before - here) / (here - after))) / _STRIDE, 1e-3, 10)
    excess = np.clip((here - after) / -np.expm1(-exponent * _STRIDE) / here, 1e-4, 1 - 1e-4)
    traits = {"headroom": np.log(excess / (1 - excess)), "exponent": np.log(exponent)}
    if len(law.inputs) == 2:
        # The log ratio of the two slopes falls by alpha per e-fold of size, and rises by beta per e-fold of data.
        first, second = np.array([0.0, _STRIDE, 0.0]), np.array([0.0, 0.0, _STRIDE])
        middle = loss(first, second)
        ratio = np.log((loss(first - _ACROSS, second) - middle) / (loss(first, second - _ACROSS) - middle))
        traits["tilt"] = np.log((ratio[:, 0] - ratio[:, 1]) / (ratio[:, 2] - ratio[:, 0]))
    return {name: np.clip(np.nan_to_num(values), -10, 10) for name, values in traits.items()}
