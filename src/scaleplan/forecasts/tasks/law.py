"""`TaskLaw`: one task's accuracy at any scale, with joint draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from scaleplan.arrays import Floats, Points
from scaleplan.estimate import Estimate, summarise
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit, Part
from scaleplan.fitting.points import resolve_points
from scaleplan.forecasts.tasks.constants import EXACT_MATCH_SHARE
from scaleplan.forecasts.tasks.evidence import Evidence
from scaleplan.forecasts.tasks.links import Curves, Link, Luck, luck_of, pick
from scaleplan.forecasts.tasks.scoring import ExactMatch, exact_match

LogLoss = Callable[[Fit, Part], Floats]
"""What any fit forecasts at the points in question, as (surface, point)."""


@dataclass(frozen=True, eq=False)
class Route:
    """From scale to the loss in `column`, and from there to accuracy."""

    column: str
    fit: Fit
    seen: Evidence
    link: Link


@dataclass(frozen=True)
class Validation:
    """The link was fitted without these rows, the best quarter, and given their measured losses."""

    rows: tuple[int, ...]
    error: float
    """The mean of |forecast - measured|."""
    coverage: float


@dataclass(frozen=True, eq=False)
class TaskLaw:
    """The first route goes through the general loss, and any second through the task's own.

    Row i of the draws belongs with row i of the general fit's, and of any task that was fitted beside this one.
    """

    metric: str
    routes: tuple[Route, ...]
    validation: Validation | None = None
    findings: tuple[Finding, ...] = ()

    @property
    def fit(self) -> Fit:
        return self.routes[0].fit

    @property
    def seen(self) -> Evidence:
        return self.routes[0].seen

    @property
    def forecastable(self) -> bool:
        return any(isinstance(route.link, Curves) for route in self.routes)

    @property
    def untrained(self) -> float:
        """What a model that has learned nothing scores."""
        return float(self.from_losses([np.full((1, 1), np.inf)] * len(self.routes))[0, 0])

    @cached_property
    def shares(self) -> Floats:
        """A route counts by how closely accuracy follows its loss, and not at all if only another shows a rise."""
        precision = np.array([route.link.scatter for route in self.routes]) ** -2.0
        precision *= [isinstance(route.link, Curves) == self.forecastable for route in self.routes]
        return np.asarray(precision / precision.sum())

    @cached_property
    def exact_match(self) -> ExactMatch | None:
        return exact_match({route.column: route.seen for route in self.routes})

    @cached_property
    def luck(self) -> Luck | None:
        return luck_of(self.metric, self.fit.seed or 0, self.fit.draw_count) if self.fit.draws else None

    def predict(self, *, level: float | None = None, **inputs: ArrayLike) -> Estimate[Any]:
        """The accuracy of one new run, as in `predict(params=7e9, tokens="1T")`. Arrays broadcast."""
        points, shape = resolve_points(self.fit.law, self.fit.flops_rule, inputs)
        return mean_accuracy([self], at_points(points), shape, level)

    def at(self, part: Part, points: Points) -> Floats:
        """(surface, point)."""
        return self.accuracy(part, at_points(points))

    def accuracy(self, part: Part, log_loss: LogLoss) -> Floats:
        luck = None if part == "centre" else self.luck
        return self.from_losses([log_loss(route.fit, part) for route in self.routes], luck, noisy=part == "new_runs")

    def from_losses(self, log_losses: Sequence[Floats], luck: Luck | None = None, *, noisy: bool = False) -> Floats:
        """From each route's log loss. Without `luck`, the point forecast."""
        accuracy = self._through_links(log_losses, luck, noisy)
        if luck and (account := self.exact_match):
            loss = np.exp(log_losses[[route.column for route in self.routes].index(account.column)])
            scored = (luck.scoring < EXACT_MATCH_SHARE)[:, None]
            accuracy = np.where(scored, np.maximum(account.accuracy(loss), accuracy), accuracy)
        return np.clip(accuracy, 0, 1)

    def _through_links(self, log_losses: Sequence[Floats], luck: Luck | None, noisy: bool) -> Floats:
        pairs = [(route.link, route.seen.progress(each)) for route, each in zip(self.routes, log_losses, strict=True)]
        if luck is None:
            return np.asarray(np.tensordot(self.shares, [link.centre(progress) for link, progress in pairs], 1))
        taken = pick(self.shares, luck.route)
        drawn = np.empty((len(taken), log_losses[0].shape[1]))
        for place, (link, progress) in enumerate(pairs):
            own = taken == place
            lot = Luck(*(values[own] for values in luck))
            drawn[own] = link.draws(np.broadcast_to(progress, drawn.shape)[own], lot) + noisy * link.scatter * lot.noise
        return drawn


def at_points(points: Points) -> LogLoss:
    return lambda fit, part: fit.log_loss(part, points)


def mean_accuracy(
    laws: Sequence[TaskLaw], log_loss: LogLoss, shape: tuple[int, ...] = (), level: float | None = None
) -> Estimate[Any]:
    """What one new run scores on average over these tasks, at points of this shape."""

    def mean(part: Part) -> Floats:
        return np.asarray(np.mean([law.accuracy(part, log_loss) for law in laws], axis=0).reshape(-1, *shape))

    fit = laws[0].fit
    return summarise(mean("centre")[0], mean("new_runs") if fit.draws else None, fit.level if level is None else level)
