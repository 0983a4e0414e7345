"""`tasks`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scaleplan.api.sources import audited_fit, runs_and_recipe
from scaleplan.checks.doubts import doubts_about
from scaleplan.costs.options import Option, amount
from scaleplan.errors import InputError
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.points import resolve_points
from scaleplan.fitting.reach import beyond_runs
from scaleplan.forecasts.tasks.doubts import doubts_of_tasks
from scaleplan.forecasts.tasks.fitting import fit_tasks
from scaleplan.forecasts.tasks.law import LogLoss, at_points, mean_accuracy
from scaleplan.forecasts.tasks.tasks import Tasks, forecast_loss, forecast_task
from scaleplan.planning.question import Question, accuracies, column_names
from scaleplan.quantities import Quantity, parse_quantity

OPTIONS = {
    "metric": Option(column_names, "COLUMN,...", "the accuracies to forecast (default: all of them)"),
    "params": Option(amount, "N", "the model's size, such as 7B"),
    "tokens": Option(amount, "TOKENS", "its training tokens, such as 4T"),
    "compute": Option(amount, "FLOPS", "in place of the tokens; alone, it is split as a plan would split it"),
    "unique_tokens": Option(amount, "TOKENS", "past these, data is repeated and worth less"),
    "active_params": Option(amount, "N", "for a law of experts, in place of params"),
    "experts": Option(amount, "N", "for a law of experts (default: 1, a dense model)"),
    "chance": Option(accuracies, "COLUMN=SHARE,...", "the accuracy of guessing (default: fitted)"),
}


def tasks(
    source: Any,
    *,
    metric: str | Sequence[str] | None = None,
    params: Quantity | None = None,
    tokens: Quantity | None = None,
    compute: Quantity | None = None,
    unique_tokens: Quantity | None = None,
    active_params: Quantity | None = None,
    experts: Quantity | None = None,
    at: Mapping[str, Quantity] | None = None,
    chance: Mapping[str, Quantity] | str | None = None,
    task_loss: Mapping[str, str] | None = None,
    **fitting: Any,
) -> Tasks:
    """One run's accuracy on downstream tasks, from scale to loss and from loss to accuracy.

        tasks("runs.csv", metric="acc_mmlu", params="7B", tokens="4T")
        tasks("runs.csv", compute=1e23)

    Args:
        source: Runs in any form that `fit` takes, with a column of accuracies for each task.
        metric: One column or several. By default every column that is named like an accuracy.
        compute: Training FLOPs, in place of the tokens. Alone, it is split as `plan` would split it.
        unique_tokens: Past these, data is repeated and worth less.
        at: Any further inputs of the law.
        chance: The accuracy of guessing, by column, as `{"acc_mmlu": 0.25}`. By default it is fitted.
        task_loss: The column of a task's own loss, where its name does not show it, as `{"acc_mmlu": "nll_qa"}`.
        fitting: Keywords of `fit`.
    """
    scales = {"params": params, "tokens": tokens, "flops": compute}
    scales |= {"unique_tokens": unique_tokens, "active_params": active_params, "experts": experts}
    named = {"flops": "compute"}
    point = {name: amount(value, named.get(name, name)) for name, value in scales.items() if value is not None}
    further = {name: parse_quantity(value, name) for name, value in (at or {}).items()}
    if twice := further.keys() & scales.keys():
        raise InputError(f"at is for a law's further inputs. Give {min(twice)} by its own option.")
    if not point and not further:
        raise InputError("Say which run to forecast: give --params 7B --tokens 1T, or --compute 1e23.")
    if {"params", "tokens", "flops"} <= point.keys():
        raise InputError("Give params with tokens or with compute, but not all three.")
    chances = accuracies(chance, "chance") if chance is not None else None

    runs, recipe = runs_and_recipe(source, fitting)
    fit = audited_fit(runs, recipe)
    laws = fit_tasks(runs, metric, recipe, fit=fit, chance=chances, task_loss=task_loss)
    point = _split(fit, point, further)
    unique = None if "unique_tokens" in fit.law.inputs else point.pop("unique_tokens", None)
    points = resolve_points(fit.law, fit.flops_rule, point | further)[0]
    run = {name: float(values[0]) for name, values in points.items()}
    log_loss, borrowed = _with_repeats(fit, run, unique, further) if unique else (at_points(points), [])
    doubts = doubts_of_tasks(laws, runs, chosen=metric not in (None, "all", ["all"]))
    return Tasks(
        at=point | run | ({"unique_tokens": unique} if unique else {}),
        accuracy=mean_accuracy(list(laws.values()), log_loss),
        tasks={name: forecast_task(law, log_loss) for name, law in laws.items()},
        loss=forecast_loss(fit, log_loss),
        beyond_runs=beyond_runs(fit, points),
        level=fit.level,
        findings=(*fit.findings, *doubts_about(fit, points), *borrowed, *runs.located(doubts)),
        fit=fit,
        laws=laws,
    )


def _split(fit: Fit, point: dict[str, float], further: Mapping[str, float]) -> dict[str, float]:
    """A budget alone stands for the best run that it buys."""
    size = fit.law.size
    if size is None or "flops" not in point or point.keys() & {"params", "active_params", "tokens"}:
        return point
    from scaleplan.api.planning import plan

    kept: dict[str, Any] = {name: point[name] for name in ("unique_tokens", "experts") if name in point}
    best = plan(fit, compute=point["flops"], at=further or None, **kept)
    routed = {"experts": best.experts} if "experts" in fit.law.inputs else {}
    return {**kept, **routed, size: best.active_params.value, "tokens": best.tokens.value}


def _with_repeats(
    fit: Fit, run: Mapping[str, float], unique: float, further: dict[str, float]
) -> tuple[LogLoss, list[Finding]]:
    """As a plan does, where the runs repeated no data."""
    from scaleplan.planning.accuracy import at_runs, label_repeats
    from scaleplan.planning.borrowing import label
    from scaleplan.planning.outlook import Forecaster

    if "tokens" not in run or not (size := fit.law.size):
        raise InputError("unique_tokens needs runs in which both size and tokens vary. Leave it out.")
    question, epochs = Question(unique_tokens=unique, at=further), run["tokens"] / unique
    forecaster = Forecaster(fit, question)
    experts = run.get("experts", forecaster.usual_experts)
    log_loss = at_runs(question, np.array([run[size]]), np.array([run["tokens"]]), experts)
    return log_loss, [*label(forecaster, epochs), *label_repeats(forecaster, epochs)]
