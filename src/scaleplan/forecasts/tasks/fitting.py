"""From runs to a law for each task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from scaleplan.errors import InputError
from scaleplan.finding import Finding, cite_rows
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import Recipe, fit_runs, fit_sample, is_enough, sample_of
from scaleplan.forecasts.tasks import columns
from scaleplan.forecasts.tasks.doubts import doubts_of_task
from scaleplan.forecasts.tasks.evidence import FEWEST_ROWS, Evidence
from scaleplan.forecasts.tasks.law import Route, TaskLaw
from scaleplan.forecasts.tasks.linking import fit_links
from scaleplan.forecasts.tasks.validation import validated
from scaleplan.progress import tracked
from scaleplan.runs.table import Runs

MOST_TASKS = 500
_LEAST_AGREEMENT = 0.8  # the correlation of a task's log loss with the general one, below which it follows no law

Source = tuple[str, Fit, Evidence]
Value = TypeVar("Value")


def fit_tasks(
    runs: Runs,
    metrics: str | Sequence[str] | None = None,
    recipe: Recipe | None = None,
    *,
    fit: Fit | None = None,
    chance: Mapping[str, float] | None = None,
    task_loss: Mapping[str, str] | None = None,
) -> dict[str, TaskLaw]:
    """A law for each of `metrics`, by default every accuracy column.

    Args:
        fit: The fit of `runs` by `recipe`, if it is at hand.
        chance: The accuracy of guessing, for the tasks where it is not to be fitted.
        task_loss: The column of a task's own loss, where its name does not show it. An empty one says there is none.
    """
    recipe, names = recipe or Recipe(), columns.chosen_columns(runs, metrics)
    if len(names) > MOST_TASKS:
        raise InputError(f"That is {len(names):,} tasks, and the most is {MOST_TASKS}. Choose some with --metric.")
    chances, own_columns = _by_column(runs, names, chance, "chance"), _by_column(runs, names, task_loss, "task_loss")
    accuracies, loss = columns.read_accuracies(runs, names), runs.numbers("loss")
    fit = fit or fit_runs(runs, recipe)
    sources: dict[str, list[Source]] = {}
    for name in tracked(names, len(names), "Fitting tasks"):
        accuracy, findings = accuracies[name]
        in_order = Evidence(
            np.log(loss), accuracy, runs.rows, runs.run_ids, 1.0, chances.get(name), columns.usual_chance(name)
        )
        seen = in_order.against(loss)
        if len(slumps := np.sort(seen.slumps())):
            in_order = replace(in_order, accuracy=np.where(np.isin(runs.rows, slumps), np.nan, accuracy))
            rows = tuple(slumps.tolist())
            message = f"Left out {name} in {cite_rows(rows)}: far below runs of like loss. Check that evaluation."
            findings.append(Finding("accuracy-slump", message, rows))
            seen = in_order.against(loss)
        if len(seen) < FEWEST_ROWS:
            raise InputError(
                f"{name} has a value in only {len(seen)} of the runs of {runs.source}, and a link to the loss needs "
                f"{FEWEST_ROWS}. Evaluate more runs, or name the other tasks."
            )
        sources[name] = [("loss", fit, seen)]
        if column := own_columns.get(name, columns.own_loss_column(runs, name)):
            if own := _through_own_loss(runs, runs.sheet.require(column), in_order, fit, recipe):
                sources[name].append(own)
            elif seen.trend == "rising":
                message = f"{column} is too sparse or too erratic to forecast {name} by, so the general loss serves."
                findings.append(Finding("task-loss-unused", message, severity="note"))
    links = iter(fit_links([seen for name in names for _, _, seen in sources[name]]))
    laws = [TaskLaw(name, tuple(Route(*source, next(links)) for source in sources[name])) for name in names]
    return {
        law.metric: replace(law, findings=(*accuracies[law.metric][1], *doubts_of_task(law))) for law in validated(laws)
    }


def _by_column(runs: Runs, names: Sequence[str], given: Mapping[str, Value] | None, option: str) -> dict[str, Value]:
    found = {runs.sheet.require(name): value for name, value in (given or {}).items()}
    if idle := [name for name in found if name not in names]:
        raise InputError(f"{option} speaks of {idle[0]}, which is not among the tasks asked for. Add it to --metric.")
    return found


def _through_own_loss(runs: Runs, column: str, in_order: Evidence, fit: Fit, recipe: Recipe) -> Source | None:
    """The task's loss takes the same law, but nothing that was pinned or believed of the general loss."""
    law, recipe = replace(fit.law, pins={}), replace(recipe, pin={}, prior=None)
    loss, general = columns.read_loss(runs, column), sample_of(runs, law, fit.flops_rule)
    known = np.isfinite(loss)
    sample = replace(general, loss=loss).take(known)
    if (known & np.isfinite(in_order.accuracy)).sum() < FEWEST_ROWS or not is_enough(sample, law, recipe):
        return None
    (of_general, together), (_, of_own) = np.cov(np.log([general.loss[known], sample.loss]))
    if together <= _LEAST_AGREEMENT * np.sqrt(of_general * of_own):
        return None
    seen = in_order.against(loss, float(np.sqrt(of_general / of_own)))
    if seen.trend != "rising":
        return None
    named = {**fit.columns, "loss": column}
    return column, fit.refitted(fit_sample(sample, law, recipe), sample, prior=None, columns=named), seen
