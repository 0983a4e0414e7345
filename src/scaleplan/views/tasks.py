"""Forecast accuracies, and the links that they rest on."""

from functools import partial
from typing import TYPE_CHECKING

from scaleplan.estimate import Estimate
from scaleplan.forecasts.tasks.tasks import Task, Tasks
from scaleplan.quantities import format_quantity
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import basis, interval_heading, reach

if TYPE_CHECKING:
    from scaleplan.views.charts.drawing import Drawable

_UNITS = {"params": "parameters", "active_params": "active parameters", "flops": "FLOPs"}


def describe(result: Tasks) -> Page:
    rows = [
        (name, *forecast_cells(task.accuracy, task.forecastable), f"{task.best_run:.1%}")
        for name, task in result.tasks.items()
    ]
    if len(rows) > 1:
        best = sum(task.best_run for task in result.tasks.values()) / len(rows)
        rows.append(("Mean", *forecast_cells(result.accuracy), f"{best:.1%}"))
    blocks: list[Table | Facts] = [Table(("Task", "Accuracy", interval_heading(result.level), "Best run"), rows)]
    if links := [(name, *_link(task)) for name, task in result.tasks.items() if task.forecastable]:
        header = ("Task", "Chance", "Ceiling", "Own loss", "Error on hidden runs")
        caption = "Each link from loss to accuracy, and its test on the best runs when it is fitted without them:"
        blocks.append(Table(header, links, caption))
    facts = [("Loss", f"{result.loss}."), *reach(result.beyond_runs), *basis(result.fit)]
    return Page(_title(result), [*blocks, Facts(facts)], result.findings)


def charts(result: Tasks) -> "Drawable":
    from scaleplan.views.charts import of_tasks

    forecasts = {name: task.accuracy for name, task in result.tasks.items()}
    return {
        "tasks": partial(of_tasks.against_scale, result.laws, forecasts, result.at),
        "link": partial(of_tasks.links, result),
        "scoring": partial(of_tasks.scoring, result),
    }


def forecast_cells(accuracy: Estimate[float], forecastable: bool = True) -> tuple[str, str]:
    """The value and the interval, as two cells."""
    interval = "unknown" if accuracy.low is None else f"{accuracy.low:.1%} to {accuracy.high:.1%}"
    return f"{accuracy.value:.1%}" if forecastable else "not forecastable", interval


def _title(result: Tasks) -> str:
    *others, last = (
        f"{format_quantity(value, of=name)} {_UNITS.get(name, name.replace('_', ' '))}"
        for name, value in result.at.items()
    )
    run = f"{', '.join(others)} and {last}" if others else last
    subject = next(iter(result.tasks)) if len(result.tasks) == 1 else f"The mean of {len(result.tasks)} tasks"
    if not any(task.forecastable for task in result.tasks.values()):
        return f"{subject} is not forecastable at {run}"
    flat = sum(not task.forecastable for task in result.tasks.values())
    held = f", if the {flat} that cannot be forecast stay as they are" * bool(flat)
    return f"{subject} will be about {result.accuracy.value:.1%} at {run}{held}"


def _link(task: Task) -> tuple[str, ...]:
    tested = "too few runs"
    if test := task.validation:
        tested = f"{100 * test.error:.1f} points; {round(test.coverage * len(test.rows))} of {len(test.rows)} inside"
    return _end(task.chance), _end(task.ceiling), task.task_loss_column or "-", tested


def _end(end: Estimate[float] | None) -> str:
    if end is None or end.low is None or end.high is None or end.low == end.high:
        return f"{end.value:.0%}" if end else "-"
    return f"{end.value:.0%} ({100 * end.low:.0f} to {100 * end.high:.0f})"
