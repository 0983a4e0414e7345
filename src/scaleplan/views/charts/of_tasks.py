"""Charts of task accuracy."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.checks.optima import run_scales
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate, summarise
from scaleplan.fitting.points import resolve_points
from scaleplan.fitting.reach import scales
from scaleplan.forecasts.tasks.law import TaskLaw, at_points, mean_accuracy
from scaleplan.forecasts.tasks.tasks import Tasks
from scaleplan.views.charts.drawing import Chart
from scaleplan.views.charts.marks import (
    BLUE,
    DASHES,
    HUES,
    ORANGE,
    Axis,
    Layer,
    band,
    dots,
    guide,
    label,
    line,
    marker,
    signpost,
)
from scaleplan.views.charts.of_fit import SIZE, scale_axis

if TYPE_CHECKING:
    from scaleplan.planning.plan import Plan

ACCURACY = Axis("accuracy", "Accuracy", form=".0%")
_MOST_DOTS = 150  # for each task


def against_scale(
    laws: Mapping[str, TaskLaw], forecasts: Mapping[str, Estimate[float]], run: Mapping[str, float]
) -> Chart:
    """For runs of the same proportions as the one that is forecast."""
    fit = next(iter(laws.values())).fit
    assert fit.sample
    axis, target = scale_axis(fit), resolve_points(fit.law, fit.flops_rule, _inputs(run, fit.law.inputs))[0]
    goal, seen = float(next(iter(scales(target, fit.flops_rule).values()))[0]), run_scales(fit, fit.sample)
    steps = np.geomspace(min(seen.min(), goal), max(seen.max(), goal), 40)
    share = (steps / goal) ** (0.5 if len(fit.law.inputs) > 1 else 1.0)
    scaled = ("params", "active_params", "tokens") if len(fit.law.inputs) > 1 else fit.law.inputs
    moved = {name: values * share ** (name in scaled) for name, values in target.items()}
    path = resolve_points(fit.law, fit.flops_rule, moved)[0]
    along = next(iter(scales(path, fit.flops_rule).values()))
    layers, scale_of_row = [], dict(zip(fit.sample.rows.tolist(), seen.tolist(), strict=True))
    for (name, law), hue, dash in zip(_shown(laws).items(), HUES, cycle(DASHES)):
        kept = _thinned(len(law.seen))
        rows, accuracy = law.seen.rows[kept], law.seen.accuracy[kept]
        runs = {"row": rows, axis.field: [scale_of_row[row] for row in rows.tolist()], "accuracy": accuracy}
        curve = mean_accuracy([law], at_points(path), (len(along),))
        layers += [
            *_curve(name, law.forecastable, {axis.field: along}, curve, hue, dash),
            dots(name, runs, hue, size=24),
        ]
        layers += _forecast(name, law, {axis.field: goal}, forecasts[name], hue)
    return Chart(
        "Accuracy against scale" + _omitted(laws),
        "Dots are runs and diamonds the forecast. A line follows runs with the forecast one's tokens per parameter, "
        "and a task that is not forecastable has only its band.",
        "It assumes the same data, recipe and way of scoring. The lines repeat no data, so a diamond may lie below.",
        axis,
        ACCURACY,
        layers,
    )


def links(result: Tasks) -> Chart:
    layers = []
    for (name, law), hue, dash in zip(_shown(result.laws).items(), HUES, cycle(DASHES)):
        seen, link, kept = law.seen, law.routes[0].link, _thinned(len(law.seen))
        loss = np.exp(seen.log_loss)
        grid = np.geomspace(min(result.loss.value, loss[0]), max(result.loss.value, loss[-1]), 60)
        progress, drawn = seen.progress(np.log(grid))[None], None
        if law.luck:
            drawn = np.clip(link.draws(progress, law.luck) + link.scatter * law.luck.noise, 0, 1)
        curve = summarise(link.centre(progress)[0], drawn, result.level)
        runs = {"row": seen.rows[kept], "loss": loss[kept], "accuracy": seen.accuracy[kept]}
        layers += [
            *_curve(name, seen.trend == "rising", {"loss": grid}, curve, hue, dash),
            dots(name, runs, hue, size=24),
        ]
    return Chart(
        "Accuracy against loss" + _omitted(result.laws),
        "The link from the general loss to each task. Lower loss lies to the left.",
        "The band takes the loss as known, and leaves out the route through a task's own loss.",
        Axis("loss", "Loss"),
        ACCURACY,
        [*layers, *signpost("This run", {"loss": result.loss.value}, "this run")],
    )


def scoring(result: Tasks) -> Chart:
    """Of the first task whose jump scoring explains."""
    name, account = next(
        ((name, task.exact_match) for name, task in result.tasks.items() if task.exact_match), ("", None)
    )
    if account is None:
        raise InputError("No task here jumps from near zero as exact match does, so there is no scoring to chart.")
    seen = next(route.seen for route in result.laws[name].routes if route.column == account.column)
    seen = seen.take(_thinned(len(seen)))
    loss, layers = np.exp(seen.log_loss), []
    grid = np.linspace(loss[0], loss[-1], 60)
    for title, power, hue in (("Whole answers", 1.0, BLUE), ("Per token", 1 / account.tokens, ORANGE)):
        shown = (seen.accuracy > 0) | (power == 1)  # a score of zero says too little of the tokens
        runs = {"row": seen.rows[shown], "loss": loss[shown], "accuracy": seen.accuracy[shown] ** power}
        layers += [
            line(title, {"loss": grid, "accuracy": account.accuracy(grid) ** power}, hue),
            dots(title, runs, hue),
        ]
    return Chart(
        f"The jump in {name}, scored two ways",
        f"If an answer has {account.tokens:.2g} tokens and all must be right, steady progress makes the jump.",
        "The score per token is inferred, not measured. Scoring is enough to explain the jump, which does not rule "
        "out another cause.",
        Axis("loss", "Loss" if account.column == "loss" else account.column),
        ACCURACY,
        layers,
    )


def task_frontier(plan: "Plan") -> Chart:
    if not (rows := plan.task_frontier):
        raise InputError("The tasks agree on the best size, so there is no frontier between them to chart.")
    layers, edge = [], {"params": plan.params.value}
    spreads = {name: np.ptp([row.accuracy[name] for row in rows]) for name in rows[0].accuracy}
    for name, hue, dash in zip(sorted(spreads, key=lambda name: -spreads[name]), HUES, cycle(DASHES)):
        accuracy = np.array([row.accuracy[name] for row in rows])
        curve = {"params": [row.params for row in rows], "accuracy": accuracy, "given_up": accuracy - accuracy.max()}
        layers += [line(name, curve, hue, strokeDash=dash), dots(name, curve, hue, opacity=1)]
    return Chart(
        "Where the tasks disagree" + _omitted(rows[0].accuracy),
        "What each task gives up against its own best size, at the plan's cost.",
        "These are point forecasts, whose differences are often far smaller than their intervals.",
        SIZE,
        Axis("given_up", "Accuracy against the task's best", form="+.1%"),
        [*layers, guide("Plan", edge), label({**edge, "text": "plan"}, baseline="bottom", dy=-2)],
    )


def _curve(
    name: str, rises: bool, x: Mapping[str, Floats], curve: Estimate[Floats], hue: str, dash: list[int]
) -> list[Layer]:
    layers = [line(name, {**x, "accuracy": curve.value}, hue, strokeDash=dash)] * rises
    if curve.low is None:
        return layers
    return [band(f"Interval of {name}", {**x, "low": curve.low, "high": curve.high}, hue), *layers]


def _forecast(name: str, law: TaskLaw, x: Mapping[str, float], forecast: Estimate[float], hue: str) -> list[Layer]:
    return [marker(f"Forecast of {name}", {**x, "accuracy": forecast.value}, hue, legend=False)] * law.forecastable


def _inputs(run: Mapping[str, float], names: tuple[str, ...]) -> dict[str, float]:
    return {name: run[name] for name in names if name in run}


def _shown(laws: Mapping[str, TaskLaw]) -> dict[str, TaskLaw]:
    """As many as there are hues, those with a curve first."""
    return dict(sorted(laws.items(), key=lambda pair: not pair[1].forecastable)[: len(HUES)])


def _omitted(tasks: Mapping[str, object]) -> str:
    return f", for {len(HUES)} of {len(tasks)} tasks" * (len(tasks) > len(HUES))


def _thinned(count: int) -> Ints:
    return np.arange(0, count, -(-count // _MOST_DOTS))
