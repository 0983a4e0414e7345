"""The law of Muennighoff et al. 2023: repeated tokens, and parameters that the unique data cannot fill, fade in worth.

It levels off with more epochs, but never rises.
"""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws import tied
from scaleplan.laws.law import POSITIVE, extend
from scaleplan.laws.traits import Trait


def worth(amount: Floats, fresh: Floats, decay: Floats | float) -> Floats:
    """What `amount` is worth when only `fresh` of it counts in full. The rest adds at most `decay` times that."""
    fresh = np.minimum(amount, fresh)
    return np.asarray(fresh * (1 - decay * np.expm1((1 - amount / fresh) / decay)))


def muennighoff(
    params: Floats,
    tokens: Floats,
    unique_tokens: Floats,
    E: Floats,
    A: Floats,
    B: Floats,
    alpha: Floats,
    RD: Floats,
    RN: Floats,
) -> Floats:
    """L = E + A/N'^alpha + B/D'^alpha, D' = U (1 + RD (1 - exp((1 - D/U)/RD))), and N' likewise with RN"""
    unique = np.minimum(unique_tokens, tokens)
    filled = (A / B) ** (1 / alpha) * unique
    return tied.tied(worth(params, filled, RN), worth(tokens, unique, RD), E, A, B, alpha)


LAW = extend(
    tied.LAW, muennighoff, {"RD": POSITIVE, "RN": POSITIVE}, (Trait("log_RD", 2.7, 1.0), Trait("log_RN", 1.7, 1.0))
)
