"""Loss surfaces in a batch. Everything that a fit says comes from evaluating these."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Points
from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.fitting.discrepancy import Discrepancy
from scaleplan.fitting.sample import Sample
from scaleplan.laws.law import Law


@dataclass(frozen=True, eq=False)
class Surfaces:
    """Each row of `coefficients`, with its row of `weights` on the discrepancy, is one whole surface."""

    law: Law
    coefficients: Floats
    discrepancy: Discrepancy | None = None
    weights: Floats | None = None
    shares: Floats | None = None
    """Where given, the rows are blended in these shares into a single surface."""

    def __len__(self) -> int:
        return len(self.coefficients) if self.shares is None else 1

    def log_loss(self, points: Points) -> Floats:
        """(surface, point). Where a law gives no positive loss, the result is infinite."""
        with np.errstate(all="ignore"):
            log_loss = np.log(self.law.loss(points, self.coefficients))
            if self.discrepancy is not None and self.weights is not None:
                log_loss += self.weights @ self.discrepancy.features(self.law, points).T
            if self.shares is not None:
                log_loss = (self.shares @ log_loss)[None]
        return np.where(np.isfinite(log_loss), log_loss, np.inf)

    def residuals(self, sample: Sample) -> Floats:
        """How far each row's log loss lies above the first surface."""
        chunks = (
            sample.take(np.arange(start, min(start + 8192, len(sample)))) for start in range(0, len(sample), 8192)
        )
        return np.concatenate([np.log(chunk.loss) - self.log_loss(chunk.points)[0] for chunk in chunks])

    def law_alone(self) -> "Surfaces":
        return replace(self, discrepancy=None, weights=None)


class Posterior(NamedTuple):
    """What a fitting method returns."""

    centre: Surfaces
    """The point forecast. Its first row holds the coefficients that are reported."""
    draws: Surfaces | None
    noise: Floats | None
    """For each draw, how far one new run's log loss falls from the surface."""
    objective: float | None = None
    converged: bool = True
    explanations: dict[str, float] | None = None
    changes: dict[str, Estimate[float]] | None = None
    findings: tuple[Finding, ...] = ()
