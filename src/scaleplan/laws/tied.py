"""The Chinchilla law with one exponent (Gadre et al. 2024), so that the best tokens per parameter never drift."""

from scaleplan.arrays import Floats
from scaleplan.laws import chinchilla, coupled
from scaleplan.laws.law import EXPONENT, FLOOR, POSITIVE, define
from scaleplan.laws.traits import BALANCE, HEADROOM, LEVEL, SLOPE, Reference, Shape, Traits


def tied(params: Floats, tokens: Floats, E: Floats, A: Floats, B: Floats, alpha: Floats) -> Floats:
    """L = E + A/N^alpha + B/D^alpha"""
    return chinchilla.chinchilla(params, tokens, E, A, B, alpha, alpha)


def gradient(
    log_n: Floats, log_d: Floats, E: Floats, A: Floats, B: Floats, alpha: Floats
) -> tuple[Floats, tuple[Floats | float, ...]]:
    loss, (*scales, by_alpha, by_beta) = chinchilla.gradient(log_n, log_d, E, A, B, alpha, alpha)
    return loss, (*scales, by_alpha + by_beta)


def from_coefficients(coefficients: Shape, at: Reference) -> Shape:
    return coupled.from_coefficients({**coefficients, "beta": coefficients["alpha"]}, at)


LAW = define(
    tied,
    {"E": FLOOR, "A": POSITIVE, "B": POSITIVE, "alpha": EXPONENT},
    gradient=gradient,
    traits=Traits((LEVEL, HEADROOM, SLOPE, BALANCE), coupled.to_coefficients, from_coefficients),
)
