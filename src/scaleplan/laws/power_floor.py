"""A power law in one variable, above a floor."""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws.law import EXPONENT, FLOOR, POSITIVE, define
from scaleplan.laws.traits import HEADROOM, LEVEL, SLOPE, Reference, Shape, Traits, join_loss, split_loss


def power_floor(x: Floats, E: Floats, A: Floats, alpha: Floats) -> Floats:
    """L = E + A/x^alpha"""
    return E + A / x**alpha


def gradient(log_x: Floats, E: Floats, A: Floats, alpha: Floats) -> tuple[Floats, tuple[Floats | float, ...]]:
    excess = np.exp(np.log(A) - alpha * log_x)
    return E + excess, (1.0, excess, -log_x * excess)


def to_coefficients(traits: Shape, at: Reference) -> Shape:
    floor, log_excess, exponent = split_loss(traits, at)
    alpha = np.minimum(exponent, EXPONENT[1])
    return {"E": floor, "A": np.exp(log_excess + alpha * at.inputs[0]), "alpha": alpha}


def from_coefficients(coefficients: Shape, at: Reference) -> Shape:
    alpha = np.maximum(coefficients["alpha"], 1e-6)
    return join_loss(coefficients.get("E", 0.0), np.log(coefficients["A"]) - alpha * at.inputs[0], alpha, at)


LAW = define(
    power_floor,
    {"E": FLOOR, "A": POSITIVE, "alpha": EXPONENT},
    name="power-floor",
    gradient=gradient,
    traits=Traits((LEVEL, HEADROOM, SLOPE), to_coefficients, from_coefficients),
)
