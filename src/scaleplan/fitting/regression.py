"""A law's misfit to a batch of weighted tables, as a problem for the solver."""

from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.fitting.solver import Quadratic

HUBER_DELTA = 1e-3
"""Where Huber's cost turns from quadratic to linear, in log loss (Hoffmann et al. 2022)."""


def huber_sum(residuals: Floats) -> float:
    clipped = np.clip(residuals, -HUBER_DELTA, HUBER_DELTA)
    return float(clipped @ (residuals - clipped / 2))


@dataclass(frozen=True)
class Regression:
    """Summed Huber cost on log loss if `robust`, else summed squares on the loss itself.

    The last axis of each array runs over rows. The one before it runs over problems, and has length one where all the
    problems share it. A resample, a fold or a group is a choice of rows and weights.
    """

    coordinates: Coordinates
    inputs: Floats
    observed: Floats
    """On the scale of the cost: see `scaled`."""
    weights: Floats
    robust: bool

    @staticmethod
    def scaled(loss: Floats, robust: bool) -> Floats:
        return np.log(loss) if robust else loss

    def __call__(self, points: Floats, which: Ints, caution: Floats) -> Quadratic:
        inputs, observed, weights = (
            values if values.shape[-2] in (1, len(which)) else values[..., which, :]
            for values in (self.inputs, self.observed, self.weights)
        )
        loss, derivatives = self.coordinates.linearise(inputs, points)
        residuals = self.scaled(loss, self.robust) - observed
        if self.robust:
            clipped = np.clip(residuals, -HUBER_DELTA, HUBER_DELTA)
            pull = weights * clipped
            cost = np.vecdot(pull, residuals) - np.vecdot(pull, clipped) / 2
            # Past delta the cost has no curvature. Full caution uses the parabola that bounds it from above.
            stiffness = caution[:, None] * HUBER_DELTA / np.maximum(np.abs(residuals), HUBER_DELTA)
            stiffness = np.maximum(stiffness, clipped == residuals) * weights / (loss * loss)
            pull /= loss
        else:
            pull, stiffness = 2 * weights * residuals, 2 * weights
            cost = np.vecdot(pull, residuals) / 2
        jacobian = np.empty((len(derivatives), *residuals.shape))
        for row, derivative in zip(jacobian, derivatives, strict=True):
            row[:] = derivative
        weighted = np.empty((len(derivatives) + 1, *residuals.shape))
        np.multiply(jacobian, stiffness, out=weighted[:-1])
        weighted[-1] = pull
        products = weighted.transpose(1, 0, 2) @ jacobian.transpose(1, 2, 0)
        return Quadratic(cost, products[:, -1], products[:, :-1])
