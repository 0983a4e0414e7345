"""`Fit`: a loss surface, with joint draws of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from scaleplan.arrays import Floats, Points, middle
from scaleplan.costs.flops import FlopsRule
from scaleplan.errors import InputError
from scaleplan.estimate import DEFAULT_LEVEL, Coefficient, Estimate, check_level, summarise
from scaleplan.files import PathLike
from scaleplan.finding import Finding
from scaleplan.fitting.points import resolve_points
from scaleplan.fitting.regression import huber_sum
from scaleplan.fitting.sample import Sample
from scaleplan.fitting.surfaces import Posterior, Surfaces
from scaleplan.laws.law import Law
from scaleplan.result import Result

Part = Literal["centre", "draws", "new_runs"]
"""The point forecast, the draws, or the draws with one new run's noise."""

_CELLS_AT_ONCE = 2_000_000  # draws x points


@dataclass(frozen=True, eq=False)
class Fit(Result):
    """What is known about loss at any scale. Every uncertain figure is `draws` pushed through a function."""

    view = "fit"

    source: str
    """The table that was fitted, or what a preset was fitted on."""
    method: str
    centre: Surfaces = field(repr=False)
    draws: Surfaces | None = field(default=None, repr=False)
    noise: Floats | None = field(default=None, repr=False)
    sample: Sample | None = field(default=None, repr=False)
    objective: float | None = None
    converged: bool = True
    explanations: Mapping[str, float] | None = None
    """For the default method, the chance of each account of the runs."""
    changes: Mapping[str, Estimate[float]] | None = None
    """After recalibration, what moved from the earlier fit, as ratios of new to old."""
    param_count: str | None = None
    flops_rule: FlopsRule = field(default_factory=FlopsRule)
    columns: Mapping[str, str] = field(default_factory=dict)
    """Which column of the source became what."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """The corpus and the tokenizer of the runs, by column, where their table names them."""
    seed: int | None = None
    level: float = DEFAULT_LEVEL
    findings: tuple[Finding, ...] = ()
    prior: "Fit | None" = field(default=None, repr=False)
    """The fit that this one recalibrates. A saved file does not keep it."""

    @property
    def law(self) -> Law:
        return self.centre.law

    @property
    def runs_used(self) -> int:
        return len(self.sample) if self.sample else 0

    @property
    def draw_count(self) -> int:
        return len(self.draws) if self.draws else 0

    @cached_property
    def coefficients(self) -> Mapping[str, Coefficient]:
        found = {}
        for index, name in enumerate(self.law.names):
            value = float(self.centre.coefficients[0, index])
            if self.draws is None:
                found[name] = Coefficient(value)
                continue
            drawn = self.draws.coefficients[:, index]
            interval, unit = summarise(value, drawn, self.level), float(np.abs(drawn).max()) or 1.0
            spread = 0.0 if name in self.law.pins else unit * float(np.std(drawn / unit))
            found[name] = Coefficient(value, interval.low, interval.high, spread)
        return found

    @cached_property
    def allocation_exponent(self) -> Estimate[float] | None:
        """The a in N ~ C^a for the law's best size. Unlike alpha and beta, it means the same in every law."""
        if not (self.law.splits_budget and (size := self.law.size)):
            return None
        typical = {size: 1e9, "tokens": 2e10}
        if self.sample:
            typical = {name: middle(values[self.sample.best_fifth]) for name, values in self.sample.points.items()}
            typical.pop("unique_tokens", None)
        estimate = self.estimate(lambda surfaces: _allocation_exponents(surfaces.law_alone(), typical, size))
        return estimate if np.isfinite(estimate.value) else None

    def estimate(self, figure: Callable[[Surfaces], Floats], level: float | None = None) -> Estimate[Any]:
        """Any figure with its interval. `figure` gives one entry for each surface of a batch."""
        drawn = None if self.draws is None else figure(self.draws)
        return summarise(figure(self.centre)[0], drawn, self.level if level is None else level)

    def predict(self, *, level: float | None = None, **inputs: ArrayLike) -> Estimate[Any]:
        """The loss of one new run, as in `predict(params=7e9, tokens="1T")`. Arrays broadcast."""
        level = check_level(self.level if level is None else level)
        points, shape = resolve_points(self.law, self.flops_rule, inputs)
        count, step = int(np.prod(shape)), max(1, _CELLS_AT_ONCE // max(self.draw_count, 64))
        parts = [
            self._predict({name: values[start : start + step] for name, values in points.items()}, level)
            for start in range(0, max(count, 1), step)
        ]

        def joined(end: str) -> Any:
            if getattr(parts[0], end) is None:
                return None
            values = np.concatenate([getattr(part, end) for part in parts]).reshape(shape)
            return values if shape else float(values)

        return Estimate(joined("value"), joined("low"), joined("high"))

    def expected(self, points: Points) -> Floats:
        """The point forecast of the loss."""
        loss = np.exp(self.centre.log_loss(points)[0])
        if not np.isfinite(loss).all():
            at = ", ".join(f"{name} {values[~np.isfinite(loss)][0]:.3g}" for name, values in points.items())
            raise InputError(f"The {self.law.name} law gives no positive, finite loss at {at}. Ask nearer to the runs.")
        return np.asarray(loss)

    def _predict(self, points: Points, level: float) -> Estimate[Floats]:
        value = self.expected(points)
        with np.errstate(over="ignore"):
            return summarise(value, None if self.draws is None else np.exp(self.new_runs(points)), level)

    def new_runs(self, points: Points) -> Floats:
        """(draw, point): the log loss that one new run would reach, noise included."""
        if self.draws is None or self.noise is None:
            return self.centre.log_loss(points)
        return self.draws.log_loss(points) + self.noise[:, None]

    def log_loss(self, part: Part, points: Points) -> Floats:
        """(surface, point). A fit without draws has its point forecast for every part."""
        if part == "new_runs":
            return self.new_runs(points)
        return (self.draws if part == "draws" and self.draws else self.centre).log_loss(points)

    def refitted(self, posterior: Posterior, sample: Sample, **changes: Any) -> "Fit":
        """A fit of `sample` that counts and labels things as this one does."""
        found = posterior._asdict()
        if posterior.objective is None:
            found["objective"] = huber_sum(posterior.centre.residuals(sample))
        if not posterior.converged:
            message = (
                f"The fit of the {posterior.centre.law.name} law did not converge, so its coefficients are not an "
                "optimum. The runs leave one of them free to drift: pin it, or use a law with fewer."
            )
            found["findings"] = (*posterior.findings, Finding("not-converged", message))
        return replace(self, sample=sample, **found, **changes)

    def under(self, law: Law) -> "Fit":
        """The same surfaces, of `law`: this fit's own, but over other columns or with other settings."""
        sample = self.sample and replace(
            self.sample,
            points={new: self.sample.points[old] for old, new in zip(self.law.inputs, law.inputs, strict=True)},
        )
        draws = self.draws and replace(self.draws, law=law)
        return replace(self, centre=replace(self.centre, law=law), draws=draws, sample=sample)

    def save(self, path: PathLike) -> None:
        """Write plain JSON that `scaleplan.load` turns back into the same fit."""
        from scaleplan.fitting.storage import save

        save(self, path)

    def public(self) -> dict[str, Any]:
        derived = ("coefficients", "allocation_exponent", "runs_used", "draw_count")
        return {"law": self.law.name, **{name: getattr(self, name) for name in derived}, **super().public()}


def _allocation_exponents(surfaces: Surfaces, typical: Mapping[str, float], size: str) -> Floats:
    """At the best size the slopes in N and D are equal, so a follows from how their ratio changes with each."""
    step = 0.01
    corners = np.array([(x, z) for x in (-1, 0, 1) for z in (-1, 0, 1)]).T * step
    moved = {size: typical[size] * np.exp(corners[0]), "tokens": typical["tokens"] * np.exp(corners[1])}
    points = resolve_points(surfaces.law, FlopsRule(), {**typical, **moved})[0]
    grid = surfaces.log_loss(points).reshape(-1, 3, 3)
    with np.errstate(all="ignore"):
        by_size, by_data = np.diff(grid, axis=1), np.diff(grid, axis=2)
        ratio = np.log((by_size[:, :, 1:] + by_size[:, :, :-1]) / (by_data[:, 1:] + by_data[:, :-1]))
        with_size, with_data = np.diff(ratio, axis=1).sum(axis=(1, 2)), np.diff(ratio, axis=2).sum(axis=(1, 2))
        exponents = with_data / (with_data - with_size)
    # A draw whose slope has vanished has no best size; it must not poison the interval of the others.
    return np.asarray(exponents if len(exponents) == 1 else np.nan_to_num(exponents, nan=0.5, posinf=1.0, neginf=0.0))
