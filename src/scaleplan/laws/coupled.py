"""The coupled law (Busbridge et al. 2025): size and data fall short together, and not by a plain sum.

The Chinchilla, tied and Kaplan laws are special cases, and borrow its traits.
"""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws import traits as shared
from scaleplan.laws.law import EXPONENT, FLOOR, POSITIVE, define
from scaleplan.laws.traits import Reference, Shape, Traits, join_loss, log_sigmoid, split_loss


def coupled(
    params: Floats, tokens: Floats, E: Floats, A: Floats, B: Floats, alpha: Floats, beta: Floats, k: Floats
) -> Floats:
    """L = E + (A/N^alpha + B/D^beta)^k"""
    # Plans evaluate this over every draw, and exp is several times quicker than a power.
    return E + np.exp(k * np.log(A * np.exp(-alpha * np.log(params)) + B * np.exp(-beta * np.log(tokens))))


def gradient(
    log_n: Floats, log_d: Floats, E: Floats, A: Floats, B: Floats, alpha: Floats, beta: Floats, k: Floats
) -> tuple[Floats, tuple[Floats | float, ...]]:
    size, data = np.exp(np.log(A) - alpha * log_n), np.exp(np.log(B) - beta * log_d)
    both = size + data
    log_both = np.log(both)
    excess = np.exp(k * log_both)
    rate = k * excess / both
    size *= rate
    data *= rate
    return E + excess, (1.0, size, data, -log_n * size, -log_d * data, excess * log_both)


def to_coefficients(traits: Shape, at: Reference) -> dict[str, Floats]:
    """Traits that are left out take the value that removes them: no floor, no tilt, no coupling."""
    floor, log_excess, exponent = split_loss(traits, at)
    balance, k = traits["balance"], np.exp(traits.get("coupling", np.array(0.0)))
    size_odds = balance - traits.get("tilt", 0.0)
    alpha = exponent / k * np.exp(log_sigmoid(balance) - log_sigmoid(size_odds))
    beta = exponent / k * np.exp(log_sigmoid(-balance) - log_sigmoid(-size_odds))
    alpha, beta = np.minimum(alpha, EXPONENT[1]), np.minimum(beta, EXPONENT[1])
    A = np.exp(log_excess / k + log_sigmoid(size_odds) + alpha * at.inputs[0])
    B = np.exp(log_excess / k + log_sigmoid(-size_odds) + beta * at.inputs[1])
    return {"E": floor, "A": A, "B": B, "alpha": alpha, "beta": beta, "k": k}


def from_coefficients(coefficients: Shape, at: Reference) -> dict[str, Floats]:
    alpha, beta = np.maximum(coefficients["alpha"], 1e-6), np.maximum(coefficients["beta"], 1e-6)
    k = coefficients.get("k", np.ones_like(alpha))
    size, data = np.log(coefficients["A"]) - alpha * at.inputs[0], np.log(coefficients["B"]) - beta * at.inputs[1]
    both, tilt = np.logaddexp(size, data), np.log(alpha / beta)
    exponent = k * (alpha * np.exp(size - both) + beta * np.exp(data - both))
    traits = join_loss(coefficients.get("E", 0.0), k * both, exponent, at)
    return {**traits, "balance": size - data + tilt, "tilt": tilt, "coupling": np.log(k)}


LAW = define(
    coupled,
    {"E": FLOOR, "A": POSITIVE, "B": POSITIVE, "alpha": EXPONENT, "beta": EXPONENT, "k": (0.02, 10.0)},
    gradient=gradient,
    traits=Traits(
        (shared.LEVEL, shared.HEADROOM, shared.SLOPE, shared.BALANCE, shared.TILT, shared.COUPLING),
        to_coefficients,
        from_coefficients,
        starts=24,
    ),
)
