"""The coordinates that the solver moves in: a law's free coefficients, with scales by their logarithms."""

import numpy as np

from scaleplan.arrays import Floats, Points
from scaleplan.laws.law import Law

_LOG_LIMIT = 690.0  # just inside the range of a float


class Coordinates:
    def __init__(self, law: Law) -> None:
        self.law = law
        self.free = np.array(law.free, dtype=np.int64)
        self.is_scale = np.array([law.parameters[index].is_scale for index in self.free], dtype=bool)
        self._pinned = np.array([law.pins.get(name, np.nan) for name in law.names])
        self.low = self.encode(np.array([[parameter.low for parameter in law.parameters]]))[0]
        self.high = self.encode(np.array([[parameter.high for parameter in law.parameters]]))[0]

    def encode(self, coefficients: Floats) -> Floats:
        free = coefficients[:, self.free]
        with np.errstate(all="ignore"):
            return np.where(self.is_scale, np.log(free).clip(-_LOG_LIMIT, _LOG_LIMIT), free)

    def decode(self, points: Floats) -> Floats:
        coefficients = np.repeat(self._pinned[None], len(points), axis=0)
        coefficients[:, self.free] = np.exp(points, out=points.copy(), where=self.is_scale)
        return coefficients

    def prepare(self, points: Points) -> Floats:
        """The law's inputs, stacked in the form that `linearise` takes."""
        inputs = np.stack([points[name] for name in self.law.inputs])
        return np.log(inputs) if self.law.gradient else inputs

    def linearise(self, inputs: Floats, points: Floats) -> tuple[Floats, list[Floats | float]]:
        """The loss at each of `points`, and its derivative by each coordinate."""
        if self.law.gradient:
            loss, derivatives = self.law.gradient(*inputs, *self.decode(points).T[:, :, None])
            return loss, [derivatives[index] for index in self.free]
        named = dict(zip(self.law.inputs, inputs, strict=True))
        loss = self.law.loss(named, self.decode(points))
        steps = 3e-8 * np.maximum(np.abs(points), 0.1)
        steps[points + steps > self.high] *= -1  # a law need not be defined past its bounds
        return loss, [
            (self.law.loss(named, self.decode(points + steps * unit)) - loss) / steps[:, [index]]
            for index, unit in enumerate(np.eye(len(self.free)))
        ]
