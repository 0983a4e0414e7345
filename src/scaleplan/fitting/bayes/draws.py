"""Whole surfaces from a mixture of modes."""

from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.fitting.bayes.marginal import Modes
from scaleplan.fitting.solver import Quadratic, minimise

_ANCHORS = 16
_ANCHORED_AT_ONCE = 500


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
    if chart.traits is None:
        chunks = np.array_split(np.arange(count), -(-count // _ANCHORED_AT_ONCE))
        points = np.concatenate([_anchored(explanation.modes, which[chunk], points[chunk]) for chunk in chunks])
    return Drawn(chart.coefficients(points), weights, noise)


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
            weights[rows, :knots] = (mean + spread * normals[rows, size + 2 :]) @ model.rotation[:knots].T
    weights[:, -1] = explanation.far[which] * normals[:, size]
    return points, weights, explanation.scatter[which] * normals[:, size + 1]


def _anchored(modes: Modes, which: Ints, points: Floats) -> Floats:
    """Bend normal draws of raw coefficients back onto the curved ridge where the law fits.

    Each becomes the law whose log loss at a few rows is what the linearised law gave for that draw (Ratkowsky's
    expected-value parameters), so its fit to the runs is the one that the normal approximation meant.
    """
    chart, size = modes.model.chart, modes.model.chart.size
    order = np.argsort(modes.model.seen.log_loss, kind="stable")
    ranks = (np.linspace(0, 1, _ANCHORS) ** 2 * (len(order) - 1)).round().astype(int)
    inputs = modes.model.inputs[:, order[ranks if len(order) > _ANCHORS else slice(None)]]

    def outputs(at: Floats) -> Floats:
        return np.concatenate(chart.linearise(inputs, at), axis=2)

    with np.errstate(all="ignore"):
        linear = outputs(modes.point)
    slopes = linear[:, :size]
    precision = 1 / np.sqrt((modes.covariance @ slopes * slopes).sum(axis=1) + 1e-12)[which]
    precision[:, inputs.shape[1] :] = np.minimum(modes.hypotheses.precision[which], 1e3)
    targets = linear[which, size] + np.einsum("dp,dpm->dm", points - modes.point[which], slopes[which])

    def problem(at: Floats, rows: Ints, caution: Floats) -> Quadratic:
        misfit = outputs(at)
        misfit[:, size] -= targets[rows]
        misfit *= precision[rows, None]
        gram = misfit @ misfit.mT
        return Quadratic(gram[:, size, size] / 2 + 1, gram[:, size, :size], gram[:, :size, :size])

    return minimise(
        problem, modes.point[which], chart.low, chart.high, tolerance=2e-3, damping=1e-10, max_steps=25
    ).point
