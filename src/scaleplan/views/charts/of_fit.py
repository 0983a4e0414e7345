"""Charts of a fit and its runs. A planned or forecast run, where there is one, is marked on them."""

from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Points
from scaleplan.checks.optima import best_path, run_scales, scale_unit
from scaleplan.errors import InputError
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.points import resolve_points
from scaleplan.planning.optimiser import Budget
from scaleplan.planning.search import farthest
from scaleplan.quantities import format_flops
from scaleplan.views.charts.drawing import Chart
from scaleplan.views.charts.marks import (
    BLUE,
    GREEN,
    GREY,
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

MOST_DOTS = 1500
REFERENCE_RATIO = 20
_USUAL_RANGE = 1e18, 1e24

SIZE, TOKENS = Axis("params", "Parameters", log=True), Axis("tokens", "Training tokens", log=True)
COMPUTE = Axis("flops", "Training FLOPs", log=True)


class Mark(NamedTuple):
    """A planned or forecast run: its loss by this fit, and its params, tokens and flops."""

    name: str
    figures: dict[str, float]


def scaling(fit: Fit, mark: Mark | None = None) -> Chart:
    axis, scales = scale_axis(fit), _scale_range(fit, mark)
    loss, runs = fit.predict(level=None, **_path(fit, scales)), _runs(fit)
    layers = [line("Forecast", {axis.field: scales, "loss": loss.value}), *_edge_of_runs(axis, runs), *_marked(mark)]
    top = float(loss.value.max())
    if loss.low is not None and loss.high is not None:
        layers.insert(
            0, band("Interval", {axis.field: scales, "low": loss.low, "high": np.minimum(loss.high, 2 * top)})
        )
    if runs:
        layers.insert(0, dots("Runs", runs))
        top = max(top, float(np.quantile(runs["loss"], 0.95)))
    bottom = min(float((loss.value if loss.low is None else loss.low).min()), mark.figures["loss"] if mark else np.inf)
    best = " at its best size" * fit.law.splits_budget
    return Chart(
        "Loss against compute" if axis is COMPUTE else f"Loss against {axis.field}",
        f"The loss that each budget buys{best}. {_about_band(fit)}{_about_dots(fit)}",
        "Past the last run it is an extrapolation, which assumes the same data and recipe. The line knows no limits, "
        "context or choice of experts, so a plan may lie off it.",
        axis,
        Axis("loss", _loss_name(fit), span=(bottom - 0.04 * (top - bottom), top + 0.04 * (top - bottom))),
        layers,
    )


def excess(fit: Fit, mark: Mark | None = None) -> Chart:
    axis, scales, runs = scale_axis(fit), _scale_range(fit, mark), _runs(fit)
    floor = fit.coefficients["E"].value if "E" in fit.law.names else 0.0

    def above(loss: Floats) -> Floats:
        return np.where(loss > floor, loss - floor, np.nan)

    layers = [line("Forecast", {axis.field: scales, "excess": above(fit.expected(_path(fit, scales)))})]
    if runs:
        layers = [dots("Runs", {**runs, "excess": above(runs["loss"])}), *layers, *_edge_of_runs(axis, runs)]
    return Chart(
        "Loss above the floor",
        f"With the fitted floor of {floor:.3g} taken off, a power law is a straight line. Do the best runs follow it?",
        "The floor is fitted to make it straight, so straightness is no test of the forecast. The backtest is.",
        axis,
        Axis("excess", "Loss less the floor", log=True),
        layers,
    )


def isoflops(fit: Fit, mark: Mark | None = None) -> Chart:
    _require_split(fit)
    scales, size = _scale_range(fit, mark), fit.law.size or ""
    lowest, highest = np.ceil(np.log10(scales[0])), np.floor(np.log10(scales[-1]))
    budgets = 10 ** np.arange(highest, lowest - 1, -max(1, (highest - lowest + 4) // 6))[::-1]
    budgets = budgets if len(budgets) > 1 else scales[[0, -1]]
    valleys = best_path(fit, budgets)
    floors, layers = fit.expected(valleys), []
    reach = run_scales(fit, fit.sample).max() if fit.sample else np.inf
    for budget, best in zip(budgets.tolist(), valleys[size], strict=True):
        points, beyond = Budget(fit, budget).points(np.log(best) + np.linspace(-2.6, 2.6, 41)), budget > reach
        curve = {"flops": budget, "params": points[size], "loss": fit.expected(points)}
        name = "Beyond the runs" if beyond else "Within the runs" if fit.sample else "One budget"
        layers.append(
            line(name, curve, ORANGE if beyond else BLUE, strokeWidth=1.8, strokeDash=[6, 3] if beyond else [1, 0])
        )
    marks = {"flops": budgets, "params": valleys[size], "loss": floors}
    names = label({**marks, "text": [format_flops(budget, 2) for budget in budgets]}, dy=-13)
    return Chart(
        "IsoFLOP curves",
        "Each curve spends one budget of FLOPs on different sizes. In a flat valley the exact size matters little.",
        "These are the fit's curves, not measurements. Their walls are much less certain than their valleys.",
        SIZE,
        Axis("loss", _loss_name(fit)),
        [*layers, dots("Valleys", marks, GREY, size=60, opacity=1), names],
    )


def plane(fit: Fit, mark: Mark | None = None) -> Chart:
    _require_split(fit)
    scales, size, runs = _scale_range(fit, mark), fit.law.size or "", _runs(fit)
    path = best_path(fit, scales)
    shown = [dots("Runs", runs)] if runs else []
    shown += [line("Best size", {"params": path[size], "tokens": path["tokens"]}), *_marked(mark)]
    x, y = (axis._replace(span=_padded(shown, axis.field)) for axis in (SIZE, TOKENS))
    assert x.span and y.span
    sizes, (fewest, most) = np.geomspace(*x.span, 60), np.log(y.span) + np.array([-1, 1])

    def loss_at(params: Floats, tokens: Floats) -> Floats:
        points, shape = resolve_points(fit.law, fit.flops_rule, {size: params, "tokens": tokens})
        return np.exp(fit.centre.log_loss(points)).reshape(shape)

    contours, names = [], []
    for level in sorted({float(f"{loss:.3g}") for loss in fit.expected(path)[4::8]}):
        ends = np.full(len(sizes), fewest), np.full(len(sizes), most)
        found = farthest(lambda grid, level=level: loss_at(sizes, np.exp(grid)) > level, *ends, rounds=3, points=17)  # type: ignore[misc]
        tokens = np.where((found > fewest) & (found < most), np.exp(found), np.nan)
        contour = {"params": sizes, "tokens": tokens, "loss": level}
        contours.append(line("Equal loss", contour, GREY, legend=False, strokeWidth=1, opacity=0.6))
        if y.span[0] < tokens[-1] < y.span[1]:
            names.append(label({"params": sizes[-1], "tokens": tokens[-1], "text": f"{level:g}"}, align="right", dy=-7))
    reference = {"params": sizes[[0, -1]], "tokens": REFERENCE_RATIO * sizes[[0, -1]]}
    return Chart(
        "Size and tokens",
        f"Where the runs lie, the path of best sizes, and thin lines of equal loss.{_about_dots(fit)}",
        f"Far from the runs it is conjecture. {REFERENCE_RATIO} tokens per parameter is a reference, not a rule.",
        x,
        y,
        [
            *contours,
            *names,
            line(f"{REFERENCE_RATIO} per parameter", reference, GREEN, strokeWidth=1.3, strokeDash=[2, 3]),
            *shown,
        ],
    )


def residuals(fit: Fit, mark: Mark | None = None) -> Chart:
    if fit.sample is None:
        raise InputError(f"{fit.source} has no runs, so it has no residuals.")
    axis, runs = scale_axis(fit), _runs(fit)
    misses = np.expm1(fit.centre.law_alone().residuals(fit.sample.thinned(MOST_DOTS)))
    discounted = " The default method expects small runs to stray, and leans on the best." * bool(
        fit.centre.discrepancy
    )
    return Chart(
        "Residuals",
        f"How far each run lies above the {fit.law.name} law. A trend among the largest runs matters most.{discounted}",
        "A law can fit every run closely and still extrapolate badly.",
        axis,
        Axis("residual", "Loss above the law", form="+~%"),
        [guide("The law", {"residual": 0.0}), dots("Runs", {**runs, "residual": misses}, BLUE, legend=False)],
    )


def exponents(fit: Fit, mark: Mark | None = None) -> Chart:
    pairs = ("alpha", "beta"), ("alpha_n", "alpha_d"), ("alpha", "E")
    pair = next((names for names in pairs if set(names) <= set(fit.law.names)), None)
    if fit.draws is None or pair is None:
        raise InputError("A chart of the exponents needs a fit with draws, of a law with alpha and beta or a floor.")
    drawn = {name: fit.draws.coefficients[:600, fit.law.names.index(name)] for name in pair}
    x, y = (Axis(name, name, span=central_span(values, fit.coefficients[name].value)) for name, values in drawn.items())
    return Chart(
        "The exponents, jointly",
        f"Each dot is one draw of {pair[0]} and {pair[1]}. A slanted cloud means that they are known only together.",
        "Exponents mean different things in different laws, so do not compare them with a paper's.",
        x,
        y,
        [cloud(drawn), marker("Fitted", {name: fit.coefficients[name].value for name in pair})],
    )


def cloud(columns: dict[str, Floats]) -> Layer:
    return dots("Draws", columns, BLUE, size=16, opacity=0.35)


def central_span(values: Floats, including: float, log: bool = False) -> tuple[float, float]:
    """A range that a few wild draws cannot stretch."""
    ends = np.append(np.quantile(values, [0.01, 0.99]), including)
    ends = np.log(ends) if log else ends
    span = np.array([ends.min(), ends.max()]) + np.array([-1, 1]) * max(0.1 * np.ptp(ends), 1e-3)
    low, high = (np.exp(span) if log else span).tolist()
    return low, high


def scale_axis(fit: Fit) -> Axis:
    if scale_unit(fit) == "FLOPs":
        return COMPUTE
    if len(fit.law.inputs) > 1:
        raise InputError(f"Charts need a law of size and tokens, or of one variable; {fit.law.name} is neither.")
    return {"params": SIZE, "tokens": TOKENS}.get(name := fit.law.inputs[0], Axis(name, name, log=True))


def _scale_range(fit: Fit, mark: Mark | None) -> Floats:
    """From the smallest run to a little past the plan."""
    target = mark.figures.get(scale_axis(fit).field) if mark else None
    if fit.sample:
        scales = run_scales(fit, fit.sample)
        low, high = float(scales[scales > 0].min()), float(scales.max()) * (1 if target else 30)
    else:
        low, high = (target / 1e4, target) if target else _USUAL_RANGE if scale_axis(fit) is COMPUTE else (1e7, 1e12)
    return np.geomspace(min(low, target or low), max(high, 3 * (target or 0)), 48)


def _path(fit: Fit, scales: Floats) -> Points:
    if len(fit.law.inputs) > 1:
        _require_split(fit)
    return best_path(fit, scales) if fit.law.splits_budget else {fit.law.inputs[0]: scales}


def _runs(fit: Fit) -> dict[str, Floats]:
    if fit.sample is None:
        return {}
    shown = fit.sample.thinned(MOST_DOTS)
    points = {"params" if name == fit.law.size else name: values for name, values in shown.points.items()}
    return {"row": shown.rows, **points, scale_axis(fit).field: run_scales(fit, shown), "loss": shown.loss}  # type: ignore[dict-item]


def _edge_of_runs(axis: Axis, runs: dict[str, Floats]) -> list[Layer]:
    return signpost("Largest run", {axis.field: runs[axis.field].max()}, "largest run", "right") if runs else []


def _marked(mark: Mark | None) -> list[Layer]:
    return [marker(mark.name, mark.figures)] if mark else []


def _padded(layers: list[Layer], name: str) -> tuple[float, float]:
    values = np.concatenate([np.ravel(layer.columns[name]) for layer in layers])
    return float(values.min()) / 1.6, float(values.max()) * 1.6


def _require_split(fit: Fit) -> None:
    if not fit.law.splits_budget:
        raise InputError(
            f"This chart needs a law of size and tokens, but this fit is of {' and '.join(fit.law.inputs)}."
        )


def _loss_name(fit: Fit) -> str:
    column = fit.columns.get("loss", "loss")
    return "Loss" if column.lower() == "loss" else f"Loss ({column:.40})"


def _about_band(fit: Fit) -> str:
    return f"The band is the {100 * fit.level:g}% interval for one run." if fit.draws else "Its uncertainty is unknown."


def _about_dots(fit: Fit) -> str:
    return f" {MOST_DOTS:,} of the {fit.runs_used:,} rows are drawn." * (fit.runs_used > MOST_DOTS)
