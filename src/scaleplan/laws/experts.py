"""A mixture of experts does as well as a larger dense model, by a factor that saturates (after Clark et al. 2022).

N counts the active parameters and X the experts. With one expert these are the coupled and power-floor laws.
"""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws import coupled, power_floor
from scaleplan.laws.law import POSITIVE, extend
from scaleplan.laws.traits import Trait


def useful(experts: Floats, onset: Floats, saturation: Floats) -> Floats:
    """X': one for a dense model. It doubles after `onset` more experts, and levels off past `saturation` of them."""
    return (1 + (experts - 1) / onset) / (1 + (experts - 1) / (onset + saturation))


def experts(
    active_params: Floats,
    tokens: Floats,
    experts: Floats,
    E: Floats,
    A: Floats,
    B: Floats,
    alpha: Floats,
    beta: Floats,
    k: Floats,
    gamma: Floats,
    onset: Floats,
    saturation: Floats,
    omega: Floats,
) -> Floats:
    """L = E + (A/(N X'^gamma)^alpha + B/(D X'^omega)^beta)^k, X' = (1 + (X-1)/onset)/(1 + (X-1)/(onset+saturation))"""
    gain = useful(experts, onset, saturation)
    return coupled.coupled(active_params * gain**gamma, tokens * gain**omega, E, A, B, alpha, beta, k)


def gradient(log_n: Floats, log_d: Floats, log_x: Floats, *coefficients: Floats) -> tuple[Floats, list[Floats | float]]:
    E, A, B, alpha, beta, k, gamma, onset, saturation, omega = coefficients
    count, end = np.exp(log_x), onset + saturation
    log_gain, levelling = np.log(useful(count, onset, saturation)), (count - 1) / end / (end + count - 1)
    loss, by_base = coupled.gradient(log_n + gamma * log_gain, log_d + omega * log_gain, E, A, B, alpha, beta, k)
    by_size, by_data = -alpha * by_base[1], -beta * by_base[2]
    by_gain = gamma * by_size + omega * by_data
    by_onset = by_gain * (onset * levelling - (count - 1) / (onset + count - 1))
    return loss, [*by_base, by_size * log_gain, by_onset, by_gain * saturation * levelling, by_data * log_gain]


def experts_size(
    active_params: Floats,
    experts: Floats,
    E: Floats,
    A: Floats,
    alpha: Floats,
    gamma: Floats,
    onset: Floats,
    saturation: Floats,
) -> Floats:
    """L = E + A/(N X'^gamma)^alpha, X' = (1 + (X-1)/onset)/(1 + (X-1)/(onset+saturation))"""
    return power_floor.power_floor(active_params * np.power(useful(experts, onset, saturation), gamma), E, A, alpha)


_BOUNDS = {"gamma": (0.0, 10.0), "onset": POSITIVE, "saturation": POSITIVE}
# The published laws set in at about 2 experts and level off at about 300.
_TRAITS = (Trait("log_gamma", -1.0, 0.7), Trait("log_onset", 0.7, 0.7), Trait("log_saturation", 5.7, 1.0))

LAW = extend(coupled.LAW, experts, {**_BOUNDS, "omega": (-3.0, 3.0)}, (*_TRAITS, Trait("omega", 0.0, 0.2)), gradient)
SIZE_LAW = extend(power_floor.LAW, experts_size, _BOUNDS, _TRAITS)
"""For runs that all saw the same tokens."""
