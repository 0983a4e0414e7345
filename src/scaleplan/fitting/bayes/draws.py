"""Whole surfaces from a mixture of modes."""

from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.fitting.bayes.anchoring import anchored
from scaleplan.fitting.bayes.marginal import Modes


class Explanation(NamedTuple):
    """One account of the runs: a mixture of modes, and what it expects of a new run."""

    modes: Modes
    shares: Floats
    knots: int
    """How many of the model's leading features are the discrepancy's."""
    far: Floats
    """For each hypothesis, the amplitude of the discrepancy far from the runs."""
    scatter: Floats
    """For each hypothesis, the scatter of a new run about the surface."""


class Drawn(NamedTuple):
    coefficients: Floats
    weights: Floats
    noise: Floats


def at_modes(explanation: Explanation, which: Ints, width: int) -> Drawn:
    """The most probable surface of each of these hypotheses, with `width` weights on the discrepancy."""
    still = np.zeros((len(which), _normals_needed(explanation)))
    points, weights, noise = _displace(explanation, which, still, width)
    return Drawn(explanation.modes.model.chart.coefficients(points), weights, noise)


def draw(explanation: Explanation, count: int, width: int, random: np.random.Generator) -> Drawn:
    """Hypotheses are drawn in their exact shares and normals in mirrored pairs, which steadies the intervals."""
    pairs, chart = -(-count // 2), explanation.modes.model.chart
    which = np.searchsorted(np.cumsum(explanation.shares), (np.arange(pairs) + 0.5) / pairs).repeat(2)[:count]
    normals = random.standard_normal((pairs, 1, _normals_needed(explanation))) * np.array([[1.0], [-1.0]])
    points, weights, noise = _displace(explanation, which, normals.reshape(2 * pairs, -1)[:count], width)
    return Drawn(chart.coefficients(anchored(explanation.modes, which, points)), weights, noise)


def _normals_needed(explanation: Explanation) -> int:
    model = explanation.modes.model
    return model.chart.size + 2 + (len(model.spectrum) if explanation.knots else 0)


def _displace(explanation: Explanation, which: Ints, normals: Floats, width: int) -> tuple[Floats, Floats, Floats]:
    """Chart points, discrepancy weights and noise that lie these standard normals away from their modes."""
    modes, knots = explanation.modes, explanation.knots
    model, size = modes.model, modes.model.chart.size
    shrinkage, projected = model.shrinkage(modes.hypotheses), modes.misfit @ model.basis
    unit = np.sqrt(np.einsum("hpp->hp", modes.covariance))[:, :, None]
    roots = unit * np.linalg.cholesky(modes.covariance / (unit * unit.mT) + 1e-13 * np.eye(size))
    points, weights = modes.point[which], np.zeros((len(which), width))
    for index in set(which.tolist()):
        rows = np.flatnonzero(which == index)
        shift = normals[rows, :size] @ roots[index].T
        points[rows] += shift
        if knots:
            # The discrepancy takes up what this draw of the law leaves unexplained.
            mean = -shrinkage[index] * (projected[index, -1] + shift @ projected[index, :-1])
            spread = modes.hypotheses.noise[index] * np.sqrt(shrinkage[index])
            # Turning the normals too keeps a draw the same whichever signs a machine gives the eigenvectors.
            turned = normals[rows, size + 2 :] @ model.rotation
            weights[rows, :knots] = (mean + spread * turned) @ model.rotation[:knots].T
    weights[:, -1] = explanation.far[which] * normals[:, size]
    return points, weights, explanation.scatter[which] * normals[:, size + 1]
