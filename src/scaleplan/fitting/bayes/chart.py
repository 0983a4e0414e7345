"""The coordinates that the posterior is found in, and the quantities that priors are stated on."""

import numpy as np

from scaleplan.arrays import Floats, Points
from scaleplan.fitting.bayes.apparent import apparent_traits, has_apparent_traits
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.laws.law import Law
from scaleplan.laws.traits import Reference, log_sigmoid

_NUDGE = 1e-6


class Chart:
    """A law's traits if it has them and nothing is pinned; otherwise the solver's plain coordinates."""

    def __init__(self, law: Law, reference: Reference) -> None:
        self.law, self.reference, self.plain = law, reference, Coordinates(law)
        self.traits = None if law.pins else law.traits
        self.size = len(self.plain.free)
        unbounded: Floats = np.full(self.size, np.inf)
        self.low: Floats = -unbounded if self.traits else self.plain.low
        self.high: Floats = unbounded if self.traits else self.plain.high
        self._nudges, origin = _NUDGE * np.eye(self.size + 1, self.size), np.ones((1, self.size))
        self.quantities = list(self._describe(origin, self.coefficients(origin)))

    def coefficients(self, points: Floats) -> Floats:
        if self.traits is None:
            return self.plain.decode(points)
        with np.errstate(all="ignore"):
            named = self.traits.to_coefficients(dict(zip(self.traits.names, points.T, strict=True)), self.reference)
        return np.array([named[name] for name in self.law.names]).T  # several times quicker than column_stack

    def locate(self, coefficients: Floats) -> Floats:
        """The inverse of `coefficients`."""
        if self.traits is None:
            return self.plain.encode(coefficients)
        with np.errstate(all="ignore"):
            named = self.traits.from_coefficients(
                dict(zip(self.law.names, coefficients.T, strict=True)), self.reference
            )
        return np.column_stack([named[name] for name in self.traits.names])

    def prepare(self, points: Points) -> Floats:
        return self.plain.prepare(points)

    def linearise(self, inputs: Floats, points: Floats) -> tuple[Floats, Floats]:
        """Log loss at the inputs, and the quantities, each as (point, derivatives and then the value, column)."""
        count, size = points.shape
        nudged = (points[:, None] + self._nudges).reshape(-1, size)
        coefficients = self.coefficients(nudged)
        plain = self.plain.encode(coefficients).reshape(count, size + 1, size)
        quantities = np.array([*self._describe(nudged, coefficients).values()]).T.reshape(count, size + 1, -1)
        quantities[:, :-1] = (quantities[:, :-1] - quantities[:, -1:]) / _NUDGE

        loss, derivatives = self.plain.linearise(inputs, plain[:, -1])
        log_loss = np.empty((count, size + 1, loss.shape[-1]))
        for index, derivative in enumerate(derivatives):
            log_loss[:, index] = derivative
        log_loss[:, :-1] = (plain[:, :-1] - plain[:, -1:]) @ log_loss[:, :-1] / (_NUDGE * loss[:, None])
        log_loss[:, -1] = np.log(loss)
        return log_loss, quantities

    def _describe(self, points: Floats, coefficients: Floats) -> dict[str, Floats]:
        traits, named = self.law.traits, dict(zip(self.law.names, coefficients.T, strict=True))
        with np.errstate(all="ignore"):
            if traits is None:
                own = {f"coordinate {index}": values for index, values in enumerate(points.T)}
                apparent = (
                    apparent_traits(self.law, coefficients, self.reference) if has_apparent_traits(self.law) else {}
                )
                return {**own, **apparent}
            if self.traits:
                described = dict(zip(traits.names, points.T, strict=True))
            else:
                derived = traits.from_coefficients(named, self.reference)
                described = {name: derived[name] for name in traits.names}
            if "headroom" in described:
                described["exponent"] = described["slope"] - log_sigmoid(described["headroom"])
            if "coupling" in described:
                described["log_beta"] = np.log(named["beta"])
        return described
