"""The Chinchilla law (Hoffmann et al. 2022): a floor, a term for finite size and a term for finite data."""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws import coupled
from scaleplan.laws.law import EXPONENT, FLOOR, POSITIVE, define
from scaleplan.laws.traits import BALANCE, HEADROOM, LEVEL, SLOPE, TILT, Traits


def chinchilla(params: Floats, tokens: Floats, E: Floats, A: Floats, B: Floats, alpha: Floats, beta: Floats) -> Floats:
    """L = E + A/N^alpha + B/D^beta"""
    return E + A / params**alpha + B / tokens**beta


def gradient(
    log_n: Floats, log_d: Floats, E: Floats, A: Floats, B: Floats, alpha: Floats, beta: Floats
) -> tuple[Floats, tuple[Floats | float, ...]]:
    size, data = np.exp(np.log(A) - alpha * log_n), np.exp(np.log(B) - beta * log_d)
    return E + size + data, (1.0, size, data, -log_n * size, -log_d * data)


LAW = define(
    chinchilla,
    {"E": FLOOR, "A": POSITIVE, "B": POSITIVE, "alpha": EXPONENT, "beta": EXPONENT},
    gradient=gradient,
    traits=Traits((LEVEL, HEADROOM, SLOPE, BALANCE, TILT), coupled.to_coefficients, coupled.from_coefficients),
)
