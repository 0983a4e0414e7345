"""Downstream tasks at the runs that a plan weighs."""

from functools import lru_cache
from typing import Any

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit, Part
from scaleplan.forecasts.tasks.law import LogLoss, mean_accuracy
from scaleplan.planning.outlook import Forecaster
from scaleplan.planning.question import Question


def at_runs(question: Question, size: Floats, tokens: Floats, experts: float) -> LogLoss:
    """Every loss, a task's own too, is charged for repeats and credited for experts as the plan's is."""

    @lru_cache(maxsize=4)  # enough to keep the general loss, which every task asks for
    def log_loss(fit: Fit, part: Part) -> Floats:
        return Forecaster(fit, question).log_loss(part, size, tokens, experts)

    return log_loss


def accuracy_at(question: Question, size: Floats, tokens: Floats, experts: float) -> dict[str, Estimate[Any]]:
    """What one new run scores on each task, at each point."""
    log_loss = at_runs(question, size.ravel(), tokens.ravel(), experts)
    return {name: mean_accuracy([law], log_loss, size.shape) for name, law in question.laws.items()}


def shortfall(question: Question, part: Part, size: Floats, tokens: Floats, experts: float) -> Floats:
    """How far the task that is farthest from its target falls short. It stands where a log loss would."""
    size, tokens = np.broadcast_arrays(size, tokens)
    log_loss, worst = at_runs(question, size.ravel(), tokens.ravel(), experts), np.array(-np.inf)
    for name, target in (question.target_accuracy or {}).items():
        worst = np.maximum(worst, target - question.laws[name].accuracy(part, log_loss))
    return worst.reshape(-1, *size.shape)


def refuse_hopeless(question: Question) -> None:
    """Targets that no search should be spent on."""
    targets = {name: (target, question.laws[name]) for name, target in (question.target_accuracy or {}).items()}
    for name, (_, law) in targets.items():
        if not law.forecastable:
            raise InputError(
                f"{name} is not forecastable: it shows no clear rise as the loss falls, so no budget can be said to "
                f"reach a target. Add larger runs, or see its wide interval with --tasks {name}."
            )
    if targets and all(target <= law.untrained for target, law in targets.values()):
        name, (target, law) = next(iter(targets.items()))
        raise InputError(
            f"The target for {name} is {target:g}, and guessing already scores about {law.untrained:.2f}. "
            "Choose a higher one, as a share from 0 to 1."
        )


def label_repeats(forecaster: Forecaster, epochs: float) -> list[Finding]:
    if "repeats" not in forecaster.borrowed or epochs <= 1:
        return []
    message = (
        "Repeats are taken to cost each task what they cost its loss, and no run here shows that they do. Tasks that "
        "test recall of facts may lose more, since a repeated token teaches no new fact."
    )
    return [Finding("repeats-on-tasks", message, severity="note")]
