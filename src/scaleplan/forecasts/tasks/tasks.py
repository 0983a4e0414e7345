"""`Tasks`: what one run will score."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scaleplan.estimate import Estimate, summarise
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.forecasts.tasks.evidence import Trend
from scaleplan.forecasts.tasks.law import LogLoss, TaskLaw, Validation, mean_accuracy
from scaleplan.forecasts.tasks.links import Curves
from scaleplan.forecasts.tasks.scoring import ExactMatch
from scaleplan.result import Result


@dataclass(frozen=True)
class Task:
    """Accuracies run from 0 to 1."""

    accuracy: Estimate[float]
    forecastable: bool
    trend: Trend
    best_run: float
    """What the run with the lowest loss scored."""
    chance: Estimate[float] | None
    ceiling: Estimate[float] | None
    task_loss_column: str | None
    task_loss: Estimate[float] | None
    validation: Validation | None
    exact_match: ExactMatch | None


@dataclass(frozen=True, eq=False)
class Tasks(Result):
    view = "tasks"

    at: dict[str, float]
    """The run that is forecast."""
    accuracy: Estimate[float]
    """The mean over the tasks."""
    tasks: dict[str, Task]
    loss: Estimate[float]
    beyond_runs: dict[str, float] | None
    level: float
    findings: tuple[Finding, ...]
    fit: Fit = field(repr=False)
    laws: Mapping[str, TaskLaw] = field(repr=False)

    @property
    def forecastable(self) -> bool:
        return all(task.forecastable for task in self.tasks.values())

    def public(self) -> dict[str, Any]:
        return {**super().public(), "forecastable": self.forecastable}


def forecast_task(law: TaskLaw, log_loss: LogLoss) -> Task:
    main, own = law.routes[int(law.shares.argmax())].link, law.routes[-1] if len(law.routes) > 1 else None
    chance, ceiling = main.ends(law.luck, law.fit.level) if isinstance(main, Curves) else (None, None)
    if (stated := law.seen.stated_chance) is not None:
        chance = Estimate(stated, stated, stated)
    return Task(
        accuracy=mean_accuracy([law], log_loss),
        forecastable=law.forecastable,
        trend="rising" if law.forecastable else law.seen.trend,
        best_run=float(law.seen.accuracy[0]),
        chance=chance,
        ceiling=ceiling,
        task_loss_column=own.column if own else None,
        task_loss=forecast_loss(own.fit, log_loss) if own else None,
        validation=law.validation,
        exact_match=law.exact_match,
    )


def forecast_loss(fit: Fit, log_loss: LogLoss) -> Estimate[float]:
    with np.errstate(over="ignore"):
        drawn = np.exp(log_loss(fit, "new_runs")[:, 0]) if fit.draws else None
    return summarise(np.exp(log_loss(fit, "centre")[0, 0]), drawn, fit.level)
