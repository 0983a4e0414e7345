"""A power law through noisy optima, with draws of where a new model's own optimum lies."""

from itertools import product
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats

_SCATTERS = np.array([0.02, 0.04, 0.08, 0.16, 0.32, 0.64])
_USUAL_SCATTER, _SCATTER_SPREAD = 0.08, 1.0
_LEVEL_SPREAD = 5.0
_MOST_SIZES = 32
BEND = 0.1
"""How far an exponent may differ beyond the runs from what it is among them."""
SKEW_BIAS = 0.1
"""A lopsided bowl shifts every cell's centre alike, so more cells do not average this away."""


class Prior(NamedTuple):
    """Of the exponents, with a row for each setting and a column for each scale."""

    mean: Floats
    spread: Floats


class Trend(NamedTuple):
    """Logs throughout. Coefficients have a row for each setting: its level at `middle`, then its exponents."""

    scales: Floats
    middle: Floats
    coefficients: Floats
    draws: Floats
    strays: Floats
    """Draws of how far one more model lies from the law."""
    bends: Floats
    borrowed: Floats
    """The covariance of the first setting's exponents that comes from their prior."""

    def at(self, scales: Floats) -> tuple[Floats, Floats]:
        """The law's settings, and draws of the best ones."""
        row = np.concatenate([[1.0], scales - self.middle])
        outside = scales - scales.clip(self.scales.min(axis=0), self.scales.max(axis=0))
        return self.coefficients @ row, self.draws @ row + self.strays + self.bends @ outside

    def guessed(self, scales: Floats) -> float:
        """The spread of the first setting there that the runs could not narrow."""
        return float(np.sqrt((scales - self.middle) @ self.borrowed @ (scales - self.middle)))


def fit_trend(scales: Floats, optima: Floats, covariances: Floats, prior: Prior, draws: int, seed: int) -> Trend:
    """Optima stray from the law by cell, and as much again by model, which the first scale tells.

    The model is linear given that scatter, so the posterior is a mixture of normals over a grid of scatters.
    """
    (cells, settings), middle, level = optima.shape, scales.mean(axis=0), optima.mean(axis=0)
    size = scales[:, 0] - scales[:, 0].min()
    models = np.unique(np.rint(size / max(0.05, size.max() / _MOST_SIZES)), return_inverse=True)[1]
    design = np.column_stack([np.ones(cells), scales - middle, np.eye(models.max() + 1)[models]])
    terms, width = 1 + scales.shape[1], design.shape[1]
    start = np.column_stack([level, prior.mean, np.zeros((settings, width - terms))])
    gaps = optima - design @ start.T

    scatters = np.array(list(product(_SCATTERS, repeat=settings)))
    spreads = np.repeat(scatters[..., None], width, axis=2)
    spreads[..., 0], spreads[..., 1:terms] = _LEVEL_SPREAD, prior.spread
    spreads = spreads.reshape(len(scatters), -1)
    weights = np.linalg.inv(covariances + scatters[:, None, :, None] ** 2 * np.eye(settings))
    blocks = [[(design.T * weights[:, None, :, i, j]) @ design for j in range(settings)] for i in range(settings)]
    precision = np.block(blocks) + np.eye(settings * width) / spreads[..., None] ** 2
    pulled = np.einsum("scij,cj->sic", weights, gaps)
    pull, covariance = (pulled @ design).reshape(len(scatters), -1), np.linalg.inv(precision)
    shifts = np.einsum("sij,sj->si", covariance, pull)

    cost = np.einsum("sic,ci->s", pulled, gaps) - np.vecdot(pull, shifts) + 2 * np.log(spreads).sum(axis=1)
    cost += np.linalg.slogdet(precision)[1] - np.linalg.slogdet(weights)[1].sum(axis=1)
    cost += (np.log(scatters / _USUAL_SCATTER) ** 2).sum(axis=1) / _SCATTER_SPREAD**2
    odds = np.exp((cost.min() - cost) / 2)
    odds /= odds.sum()

    law = np.flatnonzero(np.arange(settings * width) % width < terms)
    means, covariance = (start.ravel() + shifts)[:, law], covariance[:, law][..., law]
    random = np.random.default_rng(seed)
    which = random.choice(len(odds), draws, p=odds)
    noise = np.einsum("dij,dj->di", np.linalg.cholesky(covariance)[which], random.normal(size=(draws, len(law))))
    exponents = np.tensordot(odds, covariance, 1)[1:terms, 1:terms]
    return Trend(
        scales,
        middle,
        (odds @ means).reshape(settings, terms),
        (means[which] + noise).reshape(draws, settings, terms),
        random.normal(size=(draws, settings)) * np.sqrt(2 * scatters[which] ** 2 + SKEW_BIAS**2),
        random.normal(0, BEND, (draws, settings, terms - 1)),
        exponents / prior.spread[0] ** 2 @ exponents,
    )
