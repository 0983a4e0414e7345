"""How real runs stray from a law: a smooth random surface over the logarithms of its inputs.

It is a Matérn 3/2 process (after Kennedy and O'Hagan 2001), held as weights on a few features. One last feature carries
whatever the knots cannot see, so that far from the runs a draw is shifted as a whole and keeps its shape.
"""

from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats, Points
from scaleplan.laws.law import Law


@dataclass(frozen=True, eq=False)
class Discrepancy:
    lengths: Floats
    """For each input, the e-folds over which the surface changes. Zero leaves the input out."""
    knots: Floats
    whitening: Floats
    """Turns kernel values at the knots into features with independent weights."""
    pilot: Floats
    """Coefficients of a first fit, which says how far above `best_log_loss` a point is."""
    best_log_loss: float
    growth: float

    def strength(self, law: Law, points: Points) -> Floats:
        """One at the best runs and beyond, and more where the loss is higher.

        It grows only linearly with log loss, so that it can never overturn the law's own rise.
        """
        with np.errstate(all="ignore"):
            above = np.log(law.loss(points, self.pilot[None])[0]) - self.best_log_loss
            return np.asarray(1 + self.growth * np.fmax(np.fmin(above, 10.0), 0.0))

    def features(self, law: Law, points: Points) -> Floats:
        """One row for each point, with the far-field feature last."""
        near = matern(place(law, points, self.lengths), self.knots) @ self.whitening
        far = np.sqrt(np.maximum(1 - np.vecdot(near, near), 0))
        return np.column_stack([near, far]) * self.strength(law, points)[:, None]


def place(law: Law, points: Points, lengths: Floats) -> Floats:
    """Points as rows, in units of the lengths."""
    pairs = zip(np.broadcast_arrays(*(points[name] for name in law.inputs)), lengths, strict=True)
    return np.column_stack(
        [np.log(np.maximum(values, 1e-300)) / length if length else 0 * values for values, length in pairs]
    )


def matern(here: Floats, there: Floats) -> Floats:
    distance = np.sqrt(3 * sum(np.square(a[:, None] - b) for a, b in zip(here.T, there.T, strict=True)))
    return np.asarray((1 + distance) * np.exp(-distance))


def choose_knots(places: Floats, relevance: Floats, most: int) -> tuple[Floats, Floats]:
    """Knots and their whitening, by pivoted Cholesky: each knot is the relevant place least explained so far."""
    factor, unexplained, chosen = np.zeros((most, len(places))), np.ones(len(places)), list[int]()
    for count in range(most):
        pick = int(np.argmax(np.where(unexplained > 1e-6, unexplained * relevance, -1.0)))
        if unexplained[pick] <= 1e-6:
            break
        kernel = matern(places[[pick]], places)[0]
        factor[count] = (kernel - factor[:count, pick] @ factor[:count]) / np.sqrt(unexplained[pick])
        unexplained -= factor[count] ** 2
        chosen.append(pick)
    return places[chosen], np.asarray(np.linalg.inv(factor[: len(chosen), chosen]), dtype=np.float64)
