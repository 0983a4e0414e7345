"""A law's misfit to a batch of weighted tables, as a problem for the solver."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.fitting.solver import Quadratic


class Misfit(NamedTuple):
    """A summed cost of residuals: half their squares within `delta`, and linear beyond it."""

    of_log_loss: bool
    delta: float = math.inf

    def scaled(self, loss: Floats) -> Floats:
        return np.log(loss) if self.of_log_loss else loss

    def objective(self, cost: float) -> float:
        """The cost as it is usually reported: a plain sum of squares has no half."""
        return cost if self.delta < math.inf else 2 * cost


HUBER = Misfit(of_log_loss=True, delta=1e-3)
"""The cost of Hoffmann et al. 2022."""
SQUARES = Misfit(of_log_loss=False)
LOG_SQUARES = Misfit(of_log_loss=True)


def huber_sum(residuals: Floats) -> float:
    clipped = np.clip(residuals, -HUBER.delta, HUBER.delta)
    return float(clipped @ (residuals - clipped / 2))


@dataclass(frozen=True)
class Regression:
    """The last axis of each array runs over rows.

    The one before it runs over problems, and has length one where all the problems share it. A resample, a fold or a
    group is a choice of rows and weights.
    """

    coordinates: Coordinates
    inputs: Floats
    observed: Floats
    """On the misfit's scale."""
    weights: Floats
    misfit: Misfit

    def __call__(self, points: Floats, which: Ints, caution: Floats) -> Quadratic:
        inputs, observed, weights = (
            values if values.shape[-2] in (1, len(which)) else values[..., which, :]
            for values in (self.inputs, self.observed, self.weights)
        )
        loss, derivatives = self.coordinates.linearise(inputs, points)
        residuals, delta = self.misfit.scaled(loss) - observed, self.misfit.delta
        clipped = np.clip(residuals, -delta, delta)
        pull, stiffness = weights * clipped, weights
        cost = np.vecdot(pull, residuals) - np.vecdot(pull, clipped) / 2
        if delta < math.inf:
            # Past delta the cost has no curvature. Full caution uses the parabola that bounds it from above.
            bounding = caution[:, None] * delta / np.maximum(np.abs(residuals), delta)
            stiffness = weights * np.maximum(bounding, clipped == residuals)
        if self.misfit.of_log_loss:
            pull, stiffness = pull / loss, stiffness / (loss * loss)
        jacobian = np.empty((len(derivatives), *residuals.shape))
        for row, derivative in zip(jacobian, derivatives, strict=True):
            row[:] = derivative
        weighted = np.empty((len(derivatives) + 1, *residuals.shape))
        np.multiply(jacobian, stiffness, out=weighted[:-1])
        weighted[-1] = pull
        products = weighted.transpose(1, 0, 2) @ jacobian.transpose(1, 2, 0)
        return Quadratic(cost, products[:, -1], products[:, :-1])
