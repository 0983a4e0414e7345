"""The joint law of Kaplan et al. 2020. It has no floor."""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws import coupled
from scaleplan.laws.law import POSITIVE, define
from scaleplan.laws.traits import BALANCE, LEVEL, SLOPE, TILT, Reference, Shape, Traits


def kaplan(params: Floats, tokens: Floats, Nc: Floats, Dc: Floats, alpha_n: Floats, alpha_d: Floats) -> Floats:
    """L = ((Nc/N)^(alpha_n/alpha_d) + Dc/D)^alpha_d"""
    return ((Nc / params) ** (alpha_n / alpha_d) + Dc / tokens) ** alpha_d


def gradient(
    log_n: Floats, log_d: Floats, Nc: Floats, Dc: Floats, alpha_n: Floats, alpha_d: Floats
) -> tuple[Floats, tuple[Floats | float, ...]]:
    shortfall = np.log(Nc) - log_n
    size = shortfall * (alpha_n / alpha_d)
    both = np.logaddexp(size, np.log(Dc) - log_d)
    loss = np.exp(alpha_d * both)
    by_size = loss * np.exp(size - both)
    return loss, (alpha_n * by_size, alpha_d * (loss - by_size), shortfall * by_size, loss * both - size * by_size)


def to_coefficients(traits: Shape, at: Reference) -> Shape:
    # This is the coupled law with beta = 1, which fixes k at the data exponent.
    alpha_d = coupled.to_coefficients(traits, at)["beta"]
    general = coupled.to_coefficients({**traits, "coupling": np.log(alpha_d)}, at)
    ratio = general["alpha"]
    return {"Nc": general["A"] ** (1 / ratio), "Dc": general["B"], "alpha_n": ratio * alpha_d, "alpha_d": alpha_d}


def from_coefficients(coefficients: Shape, at: Reference) -> Shape:
    ratio = coefficients["alpha_n"] / coefficients["alpha_d"]
    general = {"A": coefficients["Nc"] ** ratio, "B": coefficients["Dc"], "alpha": ratio, "beta": np.ones_like(ratio)}
    return coupled.from_coefficients({**general, "k": coefficients["alpha_d"]}, at)


LAW = define(
    kaplan,
    {"Nc": POSITIVE, "Dc": POSITIVE, "alpha_n": (0.0, 5.0), "alpha_d": (0.006, 5.0)},
    gradient=gradient,
    traits=Traits((LEVEL, SLOPE, BALANCE, TILT), to_coefficients, from_coefficients, starts=64),
)
