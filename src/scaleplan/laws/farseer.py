"""The Farseer law (Li et al. 2025): a power law in data whose floor, scale and exponent all depend on size."""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws.law import define


def farseer(
    params: Floats,
    tokens: Floats,
    a1: Floats,
    alpha: Floats,
    b1: Floats,
    a2: Floats,
    beta: Floats,
    b2: Floats,
    a3: Floats,
    gamma: Floats,
    b3: Floats,
) -> Floats:
    """L = exp(a3 N^gamma + b3) + exp(a2 N^beta + b2) / D^exp(a1 N^alpha + b1)"""
    exponent = np.exp(a1 * params**alpha + b1)
    return np.exp(a3 * params**gamma + b3) + np.exp(a2 * params**beta + b2) / tokens**exponent


_TERM = ((-1e3, 1e3), (-1.0, 1.0), (-50.0, 50.0))
LAW = define(farseer, dict(zip(("a1", "alpha", "b1", "a2", "beta", "b2", "a3", "gamma", "b3"), _TERM * 3, strict=True)))
