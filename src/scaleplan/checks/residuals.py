"""Tests for structure in what a law leaves unexplained.

Each adds a pattern to the law, linearised at its least-squares fit, and measures how much misfit that removes. The
p-value comes from flipping the signs of whole runs' residuals (the wild cluster bootstrap), so that neither uneven
noise nor the checkpoints of one run can raise a false alarm.
"""

from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.fitting.optimum import least_squares
from scaleplan.fitting.sample import Sample
from scaleplan.laws import LAWS
from scaleplan.laws.law import Law

ALARM_LEVEL = 0.05
_FLIPS = 999
_FEWEST_SPARE_ROWS = 3
_BEST_SHARE = 0.25
_ROUNDING = 1e-6  # a pattern this small in log loss is arithmetic, not evidence


@dataclass(frozen=True)
class ResidualTest:
    name: str
    law: str
    """The law whose residuals were tested."""
    p_value: float
    effect: float
    """The largest share of a run's loss that the pattern accounts for."""

    @property
    def alarming(self) -> bool:
        return self.p_value <= ALARM_LEVEL


def residual_tests(sample: Sample, law: Law, seed: int = 0) -> list[ResidualTest]:
    """The coupled law is itself the answer to an interaction, so that test then looks at the law without it."""
    random = np.random.default_rng(seed)
    tested = Linearised(law, sample)
    tests = [tested.saturation(random), tested.changing_exponent(random)]
    if {"params", "tokens"} <= set(law.inputs):
        additive = Linearised(LAWS["chinchilla"], sample) if law.name == "coupled" and not law.pins else tested
        tests.append(additive.interaction(random))
    return [test for test in tests if test]


class Linearised:
    """A law near its least-squares fit to the log loss."""

    def __init__(self, law: Law, sample: Sample) -> None:
        coordinates = Coordinates(law)
        coefficients = coordinates.decode(least_squares(coordinates, sample).point)
        inputs = coordinates.prepare(sample.points)
        with np.errstate(all="ignore"):
            loss, derivatives = coordinates.linearise(inputs, coordinates.encode(coefficients))
            self.tangent = _basis(np.column_stack([(derivative / loss)[0] for derivative in derivatives]))
        self.law, self.sample, self.coefficients, self.fitted = law, sample, coefficients, np.log(loss[0])
        self.residuals = self._beyond_law(np.log(sample.loss) - self.fitted)

    def saturation(self, random: np.random.Generator) -> ResidualTest | None:
        """Do the best runs improve more slowly than the law says?"""
        knee = np.sort(self.fitted)[max(int(_BEST_SHARE * len(self.fitted)), 2)]
        return self._test("saturation", [np.maximum(knee - self.fitted, 0)], random, upward_only=True)

    def changing_exponent(self, random: np.random.Generator) -> ResidualTest | None:
        """Does the exponent of an input drift along its range?"""
        logs = dict(zip(self.sample.points, self.sample.scales, strict=True))
        names = [name for name in logs if name in ("params", "tokens")] or list(logs)
        patterns = [self._slope(name) * (logs[name] - logs[name].mean()) ** 2 for name in names]
        return self._test("changing exponent", patterns, random)

    def interaction(self, random: np.random.Generator) -> ResidualTest | None:
        """Does the worth of data depend on size? The pattern is largest where both matter."""
        size, data = self._slope("params"), self._slope("tokens")
        return self._test("interaction", [size * data / (size + data + 1e-300)], random)

    def _slope(self, name: str) -> Floats:
        moved = {**self.sample.points, name: self.sample.points[name] * 1.001}
        return np.asarray(np.abs(np.log(self.law.loss(moved, self.coefficients)[0]) - self.fitted))

    def _beyond_law(self, values: Floats) -> Floats:
        return values - self.tangent @ (self.tangent.T @ values)

    def _restored(self, runs: Ints) -> Floats:
        """The fit is drawn towards each run, which shrinks that run's mean residual. This undoes it."""
        counts = np.bincount(runs)
        leverage = sum(np.square(np.bincount(runs, column)) for column in self.tangent.T) / counts
        means = np.bincount(runs, self.residuals) / counts
        return np.asarray(self.residuals + (means * (np.maximum(1 - leverage, 1e-3) ** -0.5 - 1))[runs])

    def _test(
        self, name: str, patterns: list[Floats], random: np.random.Generator, upward_only: bool = False
    ) -> ResidualTest | None:
        raw = np.column_stack(patterns)
        raw /= np.linalg.norm(raw, axis=0) + 1e-300
        left = self._beyond_law(raw)
        new = left[:, np.linalg.norm(left, axis=0) > 1e-6]
        if not new.size or len(self.fitted) - self.tangent.shape[1] - new.shape[1] < _FEWEST_SPARE_ROWS:
            return None
        directions = new / np.linalg.norm(new) if upward_only else _basis(new)
        runs = self.sample.runs if self.sample.run_count >= 6 else np.arange(len(self.fitted))
        signs = 2.0 * random.integers(2, size=(runs.max() + 1, _FLIPS))[runs] - 1
        worlds = np.column_stack([self.residuals, self._beyond_law(self._restored(runs)[:, None] * signs)])
        along = directions.T @ worlds / np.sqrt(np.square(worlds).sum(axis=0) + 1e-300)
        statistic = along[0] if upward_only else np.square(along).sum(axis=0)
        effect = float(np.abs(directions @ (directions.T @ self.residuals)).max())
        p_value = float(np.mean(statistic >= statistic[0])) if effect > _ROUNDING else 1.0
        return ResidualTest(name, self.law.name, p_value, effect)


def _basis(columns: Floats) -> Floats:
    """Orthonormal columns with the same span."""
    columns = np.nan_to_num(columns / (np.linalg.norm(columns, axis=0) + 1e-300))
    vectors, values, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, values > 1e-9 * values[0]], dtype=np.float64)
