"""Which group of runs wins on the downstream tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.checks.comparison import Outcome, outcome
from scaleplan.checks.optima import best_path
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import Recipe
from scaleplan.forecasts.tasks.fitting import fit_tasks
from scaleplan.forecasts.tasks.law import TaskLaw
from scaleplan.runs.places import listing
from scaleplan.runs.table import Runs

_MOST_LISTED = 10  # among more, some would have a clear winner by luck


def task_outcomes(
    groups: Mapping[str, Runs], fits: Mapping[str, Fit], tasks: Sequence[str], recipe: Recipe, compute: float
) -> tuple[list[Outcome], list[Finding]]:
    """By the mean of the tasks that can be forecast in every group, and by each of them if they are few."""
    # The groups' losses are drawn in pairs, but each has its own evidence on the tasks, and so its own seed.
    laws = {
        name: fit_tasks(groups[name], tasks, recipe, fit=replace(fits[name], seed=recipe.seed + place))
        for place, name in enumerate(sorted(fits))
    }
    sound = [task for task in tasks if all(own[task].forecastable for own in laws.values())]
    contests = {f"mean of {len(sound)} tasks": sound} if len(sound) > 1 else {}
    contests |= {task: [task] for task in sound if len(sound) <= _MOST_LISTED}
    outcomes = [
        outcome(
            metric,
            {name: partial(_errors, [laws[name][task] for task in among]) for name in fits},
            compute,
            recipe.level,
        )
        for metric, among in contests.items()
    ]
    if not (others := [task for task in tasks if task not in sound]):
        return outcomes, []
    message = f"Left out {listing(others)}: not forecastable in every group. `scaleplan tasks` says why."
    message += f" The mean is of {listing(sound, most=50)}." * (len(sound) > _MOST_LISTED)
    return outcomes, [Finding("tasks-left-out", message, severity="note" if sound else "warning")]


def _errors(laws: Sequence[TaskLaw], budgets: Floats) -> Floats:
    """The mean error rate of the run with the lowest loss for each budget."""
    fit = laws[0].fit
    points = best_path(fit, budgets) if fit.law.splits_budget else {fit.law.inputs[0]: budgets}
    centre = np.mean([law.at("centre", points) for law in laws], axis=0)
    drawn = [np.mean([law.at("draws", points) for law in laws], axis=0)] if fit.draws else []
    return np.asarray(1 - np.concatenate([centre, *drawn]))
