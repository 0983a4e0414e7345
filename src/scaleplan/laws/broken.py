"""The broken power law with one break (Caballero et al. 2023).

The exponent turns from alpha to beta around x = knee, over about `width` e-folds of x. In the paper's names,
a = E, b = A, c0 = alpha, c1 = beta - alpha, d1 = knee and f1 = width.
"""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws.law import EXPONENT, FLOOR, POSITIVE, define
from scaleplan.laws.traits import HEADROOM, LEVEL, SLOPE, Reference, Shape, Trait, Traits, join_loss, split_loss


def broken(x: Floats, E: Floats, A: Floats, alpha: Floats, beta: Floats, knee: Floats, width: Floats) -> Floats:
    """L = E + A/x^alpha * (1 + (x/knee)^(1/width))^((alpha - beta) * width)"""
    log_x = np.log(x)
    return E + A * np.exp((alpha - beta) * _past(log_x - np.log(knee), width) - alpha * log_x)


def gradient(
    log_x: Floats, E: Floats, A: Floats, alpha: Floats, beta: Floats, knee: Floats, width: Floats
) -> tuple[Floats, tuple[Floats | float, ...]]:
    distance = log_x - np.log(knee)
    past, turned = _past(distance, width), _turned(distance, width)
    excess = np.exp(np.log(A) + (alpha - beta) * past - alpha * log_x)
    bend = excess * (beta - alpha)
    by_width = bend * (distance * turned - past) / width
    return E + excess, (1.0, excess, excess * (past - log_x), -excess * past, bend * turned, by_width)


def _past(distance: Floats, width: Floats) -> Floats:
    """How far past the knee a point is, in e-folds: a rounded max(distance, 0)."""
    return np.maximum(distance, 0) + width * np.log1p(np.exp(-np.abs(distance) / width))


def _turned(distance: Floats, width: Floats) -> Floats:
    """The share of the turn that is complete."""
    return np.asarray((1 + np.tanh(distance / width / 2)) / 2)


def to_coefficients(traits: Shape, at: Reference) -> Shape:
    floor, log_excess, exponent = split_loss(traits, at)
    distance, width, ratio = -traits["knee"], np.exp(traits["width"]), np.exp(traits["turn"])
    alpha = np.minimum(exponent / (1 + (ratio - 1) * _turned(distance, width)), EXPONENT[1])
    beta = np.minimum(alpha * ratio, EXPONENT[1])
    A = np.exp(log_excess + alpha * at.inputs[0] + (beta - alpha) * _past(distance, width))
    return {"E": floor, "A": A, "alpha": alpha, "beta": beta, "knee": np.exp(at.inputs[0] - distance), "width": width}


def from_coefficients(coefficients: Shape, at: Reference) -> Shape:
    alpha, beta = np.maximum(coefficients["alpha"], 1e-6), np.maximum(coefficients["beta"], 1e-6)
    distance, width = at.inputs[0] - np.log(coefficients["knee"]), coefficients["width"]
    log_excess = np.log(coefficients["A"]) - alpha * at.inputs[0] + (alpha - beta) * _past(distance, width)
    traits = join_loss(coefficients["E"], log_excess, alpha + (beta - alpha) * _turned(distance, width), at)
    return {**traits, "turn": np.log(beta / alpha), "knee": -distance, "width": np.log(width)}


LAW = define(
    broken,
    {"E": FLOOR, "A": POSITIVE, "alpha": EXPONENT, "beta": EXPONENT, "knee": POSITIVE, "width": (0.02, 10.0)},
    gradient=gradient,
    traits=Traits(
        (LEVEL, HEADROOM, SLOPE, Trait("turn", 0.0, 1.0), Trait("knee", -1.5, 2.5), Trait("width", -0.7, 0.7)),
        to_coefficients,
        from_coefficients,
        starts=128,
        rugged=True,  # every gap between runs can hold a local optimum for the knee
    ),
)
