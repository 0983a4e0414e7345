"""Bending normal draws back onto the curved ridge where the law fits its runs.

A normal posterior is straight and the ridge is not, above all in raw coefficients or along a single ladder of runs.
A draw that has left the ridge becomes the law whose log loss at a few rows is what the linearised law gave for it
(Ratkowsky's expected-value parameters), so that it fits the runs as the approximation meant it to.
"""

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.fitting.bayes.marginal import Modes
from scaleplan.fitting.solver import Quadratic, minimise

_ANCHORS = 12
_AT_ONCE = 1000
_ASTRAY = 3.0  # in units of a row's own noise
_HARMLESS = 0.003


def anchored(modes: Modes, which: Ints, points: Floats) -> Floats:
    """`points` are draws around the modes of the hypotheses `which`."""
    model, size = modes.model, modes.model.chart.size
    order = np.argsort(model.seen.log_loss, kind="stable")
    ranks = (np.linspace(0, 1, _ANCHORS) ** 2 * (len(order) - 1)).round().astype(int)
    rows = order[ranks] if len(order) > _ANCHORS else order
    chart, inputs = model.chart, model.inputs[:, rows]

    def outputs(at: Floats) -> Floats:
        return np.concatenate(chart.linearise(inputs, at), axis=2)

    with np.errstate(all="ignore"):
        linear = outputs(modes.point)
        slopes = linear[:, :size]
        targets = linear[which, size] + np.einsum("dp,dpm->dm", points - modes.point[which], slopes[which])
        at_rows = {name: values[rows] for name, values in model.seen.points.items()}
        gaps = np.abs(np.log(chart.law.loss(at_rows, chart.coefficients(points))) - targets[:, : len(rows)])
    noise = modes.hypotheses.noise[which, None] * model.scale[rows]
    sound = (gaps <= np.maximum(_ASTRAY * noise, _HARMLESS)).all(axis=1)
    sound &= ((chart.low <= points) & (points <= chart.high)).all(axis=1)
    astray = np.flatnonzero(~sound)
    precision = np.hstack(
        [1 / np.maximum(noise, _HARMLESS / _ASTRAY), np.minimum(modes.hypotheses.precision[which], 1e3)]
    )

    def bent(draws: Ints) -> Floats:
        def problem(at: Floats, members: Ints, caution: Floats) -> Quadratic:
            misfit = outputs(at)
            misfit[:, size] -= targets[draws[members]]
            misfit *= precision[draws[members], None]
            gram = misfit @ misfit.mT
            return Quadratic(gram[:, size, size] / 2 + 1, gram[:, size, :size], gram[:, :size, :size])

        start, steps = (points[draws], 6) if chart.traits else (modes.point[which[draws]], 25)
        return minimise(problem, start, chart.low, chart.high, tolerance=0.05, damping=1e-10, max_steps=steps).point

    points = points.copy()
    for first in range(0, len(astray), _AT_ONCE):
        points[astray[first : first + _AT_ONCE]] = bent(astray[first : first + _AT_ONCE])
    return points
