"""From competing explanations to one point forecast and one set of draws."""

from collections.abc import Sequence

import numpy as np

from scaleplan.fitting.bayes.draws import Drawn, Explanation, at_modes, draw
from scaleplan.fitting.discrepancy import Discrepancy
from scaleplan.fitting.surfaces import Posterior, Surfaces

_DECISIVENESS = 4
"""The point forecast raises chances to this power. A compromise between two accounts is wrong under both."""
_NEGLIGIBLE = 0.002


def mix(accounts: Sequence[tuple[Explanation, float]], discrepancy: Discrepancy, draws: int, seed: int) -> Posterior:
    """`accounts` pairs each explanation with its chance."""
    explanations, chances = zip(*accounts, strict=True)
    law, width = explanations[0].modes.model.chart.law, len(discrepancy.knots) + 1
    decided = np.array(chances) ** _DECISIVENESS
    modes, shares, converged = [], [], []
    for explanation, chance in zip(explanations, decided / decided.sum(), strict=True):
        within = explanation.shares ** (1 if explanation.knots else _DECISIVENESS)
        within *= chance / within.sum()
        which = np.flatnonzero(within > _NEGLIGIBLE)
        modes.append(at_modes(explanation, which, width))
        shares.append(within[which])
        converged.append(explanation.modes.converged[which])
    blend, centres = np.concatenate(shares), _joined(modes)
    blend /= blend.sum()
    order = np.argsort(-blend, kind="stable")
    centre = Surfaces(law, centres.coefficients[order], discrepancy, centres.weights[order], blend[order])
    posterior = Posterior(centre, None, None, converged=bool(blend @ np.concatenate(converged) > 0.5))
    if not draws:
        return posterior

    random = np.random.default_rng(seed)
    counts = np.diff(np.round(draws * np.cumsum([0, *chances]))).astype(int).tolist()
    pairs = zip(explanations, counts, strict=True)
    drawn = _joined([draw(explanation, count, width, random) for explanation, count in pairs if count])
    order = random.permutation(draws)  # so that any first few are a fair sample
    surfaces = Surfaces(law, drawn.coefficients[order], discrepancy, drawn.weights[order])
    return posterior._replace(draws=surfaces, noise=drawn.noise[order])


def _joined(parts: Sequence[Drawn]) -> Drawn:
    return Drawn(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
