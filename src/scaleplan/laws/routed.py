"""Two published laws for mixtures of experts. N counts the active parameters and X the experts."""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws.law import FLOOR, POSITIVE, define


def _saturating(experts: Floats, start: Floats, most: Floats) -> Floats:
    """Xh: `start` for a dense model, and `most` for endless experts."""
    return 1 / (1 / (experts - 1 + 1 / (1 / start - 1 / most)) + 1 / most)


def clark(
    active_params: Floats, experts: Floats, a: Floats, b: Floats, c: Floats, d: Floats, start: Floats, most: Floats
) -> Floats:
    """log10 L = a log10 N + b log10 Xh + c log10 N log10 Xh + d, 1/Xh = 1/(X - 1 + 1/(1/start - 1/most)) + 1/most"""
    size, routed = np.log10(active_params), np.log10(_saturating(experts, start, most))
    return np.asarray(10 ** (a * size + b * routed + c * size * routed + d))


def ludziejewski(
    active_params: Floats,
    tokens: Floats,
    experts: Floats,
    E: Floats,
    A: Floats,
    B: Floats,
    alpha: Floats,
    beta: Floats,
    delta: Floats,
    gamma: Floats,
    omega: Floats,
    zeta: Floats,
    start: Floats,
    most: Floats,
) -> Floats:
    """L = E + A Xh^delta N^(alpha + gamma ln Xh) + B Xh^omega D^(beta + zeta ln Xh), with Xh as in the clark law"""
    routed = np.log(_saturating(experts, start, most))
    size = A * np.exp(delta * routed + (alpha + gamma * routed) * np.log(active_params))
    return np.asarray(E + size + B * np.exp(omega * routed + (beta + zeta * routed) * np.log(tokens)))


_SIGNED, _RANGE = (-1.0, 1.0), {"start": (0.5, 16.0), "most": (20.0, 1e5)}
CLARK = define(clark, {"a": (-1.0, 0.0), "b": _SIGNED, "c": (-0.1, 0.1), "d": (-5.0, 5.0), **_RANGE})
LUDZIEJEWSKI = define(
    ludziejewski,
    {"E": FLOOR, "A": POSITIVE, "B": POSITIVE, **_RANGE}
    | dict.fromkeys(("alpha", "beta", "delta", "gamma", "omega", "zeta"), _SIGNED),
)
