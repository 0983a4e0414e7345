"""The posterior of a law under many hypotheses at once, with the weights of all features integrated out.

A hypothesis is a prior, an amplitude and a noise level. Its errors in log loss have the covariance

    noise^2 x diag(scale^2) + amplitude^2 x features @ features.T

One eigendecomposition of the scaled features serves every hypothesis, and the cost is linear in the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Bools, Floats, Ints
from scaleplan.fitting.bayes.chart import Chart
from scaleplan.fitting.bayes.observations import Observations
from scaleplan.fitting.bayes.priors import Prior
from scaleplan.fitting.solver import Quadratic, minimise


class Hypotheses(NamedTuple):
    prior: Ints
    mean: Floats
    precision: Floats
    amplitude: Floats
    noise: Floats
    log_odds: Floats


def every_combination(priors: Sequence[Prior], amplitudes: Floats, noises: Floats) -> Hypotheses:
    """Each prior's odds are shared evenly among its combinations."""
    prior, amplitude, noise = np.array(list(product(range(len(priors)), amplitudes, noises))).T
    index = prior.astype(np.int64)
    mean, precision, odds = (np.array(part)[index] for part in zip(*priors, strict=True))
    return Hypotheses(index, mean, precision, amplitude, noise, np.log(odds * len(priors) / len(index)))


@dataclass(frozen=True, eq=False)
class Modes:
    """For each hypothesis, the normal approximation of its posterior."""

    model: "Marginal"
    hypotheses: Hypotheses
    point: Floats
    covariance: Floats
    log_evidence: Floats
    converged: Bools
    misfit: Floats
    """(hypothesis, derivatives and then the residual, row), in units of the scale."""

    @property
    def log_posterior(self) -> Floats:
        return self.log_evidence + self.hypotheses.log_odds

    @property
    def best(self) -> Floats:
        return np.asarray(self.point[int(self.log_posterior.argmax())])


class Marginal:
    def __init__(self, chart: Chart, seen: Observations, scale: Floats, features: Floats) -> None:
        self.chart, self.seen, self.scale, self.features = chart, seen, scale, features
        self.inputs = chart.prepare(seen.points)
        scaled = features / scale[:, None]
        spectrum, self.rotation = np.linalg.eigh(scaled.T @ scaled)
        self.spectrum, self.basis = np.maximum(spectrum, 0), scaled @ self.rotation

    def shrinkage(self, hypotheses: Hypotheses) -> Floats:
        """(hypothesis, rotated feature): a weight's posterior variance, in units of the noise's."""
        return np.asarray(1 / (self.spectrum + np.square(hypotheses.noise / hypotheses.amplitude)[:, None]))

    def solve(self, hypotheses: Hypotheses, start: Floats, *, max_steps: int = 60) -> Modes:
        """Each hypothesis at its own optimum."""
        shrinkage, size = self.shrinkage(hypotheses), self.chart.size

        def problem(points: Floats, which: Ints, caution: Floats) -> Quadratic:
            gram = self._gram(*self._linearise(points), hypotheses, shrinkage, which)
            # The offset turns the solver's relative tolerance into an absolute one, in units of log density.
            return Quadratic(gram[:, size, size] / 2 + 100, gram[:, size, :size], gram[:, :size, :size])

        starts = np.broadcast_to(start, (len(shrinkage), size))
        box = self.chart.low, self.chart.high
        found = minimise(problem, starts, *box, tolerance=2e-5, damping=1e-10, max_steps=max_steps)
        return self._modes(hypotheses, found.point, found.converged, at_optimum=True)

    def survey(self, hypotheses: Hypotheses, point: Floats) -> Modes:
        """Every hypothesis with the law linearised at one point: in closed form, so a fine grid costs little."""
        return self._modes(hypotheses, point[None], np.ones(len(hypotheses.noise), dtype=bool), at_optimum=False)

    def _linearise(self, points: Floats) -> tuple[Floats, Floats]:
        misfit, quantities = self.chart.linearise(self.inputs, points)
        misfit[:, -1] -= self.seen.log_loss
        misfit /= self.scale
        return misfit, quantities

    def _gram(
        self, misfit: Floats, quantities: Floats, hypotheses: Hypotheses, shrinkage: Floats, which: Ints
    ) -> Floats:
        """Inner products of the derivatives and the residual, under the errors' and the prior's precision."""
        projected = misfit @ self.basis
        gram = misfit @ misfit.mT - (projected * shrinkage[which, None]) @ projected.mT
        surprise = quantities * hypotheses.precision[which, None]
        surprise[:, -1] -= (hypotheses.mean * hypotheses.precision)[which]
        return np.asarray(gram / np.square(hypotheses.noise[which, None, None]) + surprise @ surprise.mT)

    def _modes(self, hypotheses: Hypotheses, points: Floats, converged: Bools, *, at_optimum: bool) -> Modes:
        size, noise = self.chart.size, hypotheses.noise
        with np.errstate(all="ignore"):
            misfit, quantities = self._linearise(points)
            gram = self._gram(misfit, quantities, hypotheses, self.shrinkage(hypotheses), np.arange(len(noise)))
        lost = ~np.isfinite(gram).all(axis=(1, 2))
        gram[lost] = np.eye(size + 1)
        covariance, log_curvature = _invert(gram[:, :size, :size])
        cost, gradient = gram[:, size, size], gram[:, size, :size]
        if not at_optimum:
            cost = cost - np.einsum("hp,hpq,hq->h", gradient, covariance, gradient)
        log_volume = (
            2 * (len(self.seen) * np.log(noise) + np.log(self.scale).sum())
            + np.log1p(self.spectrum * np.square(hypotheses.amplitude / noise)[:, None]).sum(axis=1)
            + log_curvature
            - 2 * np.log(np.where(hypotheses.precision > 0, hypotheses.precision, 1.0)).sum(axis=1)
        )
        log_evidence = np.where(lost, -1e300, -(cost + log_volume) / 2)
        points = np.broadcast_to(points, (len(noise), size))
        return Modes(self, hypotheses, points, covariance, log_evidence, converged, np.nan_to_num(misfit))


def _invert(curvature: Floats) -> tuple[Floats, Floats]:
    """The inverse and the log determinant, kept positive where rounding has swallowed a flat direction."""
    unit = np.sqrt(np.maximum(np.einsum("hpp->hp", curvature), 1e-12))
    units = unit[:, :, None] * unit[:, None, :]
    values, vectors = np.linalg.eigh(curvature / units)
    values = np.maximum(values, 1e-14)
    return (vectors / values[:, None]) @ vectors.mT / units, np.log(values * unit**2).sum(axis=1)


def log_total(log_weights: Floats) -> float:
    return float(np.logaddexp.reduce(log_weights))


def normalised(log_weights: Floats) -> Floats:
    return np.exp(log_weights - log_total(log_weights))
