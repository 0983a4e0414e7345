"""The coupled law for data that is seen more than once.

Repeated tokens are worth less and less (after Muennighoff et al. 2023), and a model that is large for its data overfits
as the epochs go on (after Lovelace et al. 2026). With one epoch it is the coupled law.
"""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.laws import coupled
from scaleplan.laws.law import POSITIVE, extend
from scaleplan.laws.traits import Trait

_LOG_EPOCHS = float(np.log(40))  # P is the penalty near here, which keeps it apart from delta


def repeats(
    params: Floats,
    tokens: Floats,
    unique_tokens: Floats,
    E: Floats,
    A: Floats,
    B: Floats,
    alpha: Floats,
    beta: Floats,
    k: Floats,
    R: Floats,
    P: Floats,
    kappa: Floats,
    delta: Floats,
) -> Floats:
    """L = (E + (A/N^alpha + B/D'^beta)^k) (1 + ln(1 + P (N/U)^kappa log40(D/U)^delta)), D' = U + 1/(1/(D-U)+1/(RU))"""
    unique = np.minimum(unique_tokens, tokens)
    again = tokens / unique - 1
    worth = unique * (1 + again / (1 + again / R))
    overfitting = P * (params / unique) ** kappa * (np.log1p(again) / _LOG_EPOCHS) ** delta
    # The logarithm is there because even a model that has memorised its data guesses little worse than at random.
    return np.asarray(coupled.coupled(params, worth, E, A, B, alpha, beta, k) * (1 + np.log1p(overfitting)))


def gradient(log_n: Floats, log_d: Floats, log_u: Floats, *coefficients: Floats) -> tuple[Floats, list[Floats | float]]:
    E, A, B, alpha, beta, k, R, P, kappa, delta = coefficients
    log_u = np.minimum(log_u, log_d)
    again, log_passes = np.expm1(log_d - log_u), np.log(np.maximum((log_d - log_u) / _LOG_EPOCHS, 1e-300))
    added = again / (1 + again / R)
    base, by_base = coupled.gradient(log_n, log_u + np.log1p(added), E, A, B, alpha, beta, k)
    overfitting = P * np.exp(kappa * (log_n - log_u) + delta * log_passes)
    factor, by_penalty = 1 + np.log1p(overfitting), base * overfitting / (1 + overfitting)
    by_decay = -beta * by_base[2] * added**2 / R / (1 + added)
    scaled = [factor * each for each in (*by_base, by_decay)]
    return base * factor, [*scaled, by_penalty, by_penalty * (log_n - log_u), by_penalty * log_passes]


LAW = extend(
    coupled.LAW,
    repeats,
    {"R": POSITIVE, "P": POSITIVE, "kappa": (0.0, 10.0), "delta": (0.05, 20.0)},
    (Trait("log_R", 2.7, 0.7), Trait("log_P", -3.0, 1.5), Trait("log_kappa", 0.0, 0.4), Trait("log_delta", 0.7, 0.5)),
    gradient,
)
