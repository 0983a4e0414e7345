"""The parts that charts are made of, and their Vega-Lite form."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from scaleplan.quantities import format_quantity

# Okabe and Ito's hues, which colour-blind readers can tell apart, at a lightness that suits a light or a dark page.
BLUE, ORANGE, GREEN, PURPLE, RED, GREY = "#2b83d3", "#e28a00", "#0e9f7b", "#c06fa8", "#d5531f", "#8b919c"
HUES = (BLUE, ORANGE, GREEN, PURPLE, RED, GREY)
INK = "currentColor"
DASHES = ([1, 0], [7, 3], [2, 3], [9, 3, 2, 3], [4, 4])

_MOST_TICKS = 8
_TICK_STEPS = (
    [n / 10 for n in range(10, 100)],
    [n / 2 for n in range(2, 20)],
    [1, 1.5, 2, 3, 5, 7],
    [1, 2, 5],
    [1, 3],
    [1],
)

Columns = Mapping[str, Any]
"""Arrays of one length, or single values that all the rows share."""


class Axis(NamedTuple):
    """`field` names the column that it shows. Without a `span`, it fits the data."""

    field: str
    title: str
    log: bool = False
    span: tuple[float, float] | None = None
    form: str = ""
    """A d3 format for the labels of a linear axis."""

    @property
    def unit(self) -> str:
        return "flops" if "FLOPs" in self.title else self.field


class Layer(NamedTuple):
    """`name` labels its numbers in a CSV file, and `legend` says whether it is listed under the chart too."""

    name: str
    columns: Columns
    mark: dict[str, Any]
    colour: str
    legend: bool = True


def dots(name: str, columns: Columns, colour: str = GREY, *, legend: bool = True, **style: Any) -> Layer:
    return Layer(name, columns, {"type": "circle", "size": 34, "opacity": 0.7, **style}, colour, legend)


def marker(name: str, columns: Columns, colour: str = ORANGE, *, legend: bool = True, **style: Any) -> Layer:
    return Layer(
        name,
        columns,
        {"type": "point", "shape": "diamond", "filled": True, "size": 190, "opacity": 1, **style},
        colour,
        legend,
    )


def line(name: str, columns: Columns, colour: str = BLUE, *, legend: bool = True, **style: Any) -> Layer:
    return Layer(name, columns, {"type": "line", "strokeWidth": 2.2, "order": False, **style}, colour, legend)


def guide(name: str, columns: Columns) -> Layer:
    """A thin dashed rule for reference, across the chart at one value of either axis."""
    return Layer(name, columns, {"type": "rule", "strokeDash": [4, 4], "opacity": 0.8}, GREY, legend=False)


def band(name: str, columns: Columns, colour: str = BLUE) -> Layer:
    """Between the columns `low` and `high`."""
    return Layer(name, columns, {"type": "area", "opacity": 0.16}, colour, legend=False)


def label(columns: Columns, **style: Any) -> Layer:
    """The column `text`. Where only one axis is given, it stands at the top."""
    return Layer("", columns, {"type": "text", "fontSize": 11, "opacity": 0.75, **style}, INK, legend=False)


def signpost(name: str, place: Columns, text: str, align: Literal["left", "right"] = "left") -> list[Layer]:
    """An upright guide, with `text` beside its top."""
    beside = {"align": align, "baseline": "top", "dx": 5 if align == "left" else -5}
    return [guide(name, place), label({**place, "text": text}, **beside)]


def records(layer: Layer) -> list[dict[str, Any]]:
    columns = np.broadcast_arrays(*map(np.atleast_1d, layer.columns.values()))
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [dict(zip(layer.columns, row, strict=True)) for row in rows if all(map(_is_drawable, row))]


def _is_drawable(value: object) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def specification(x: Axis, y: Axis, layers: Sequence[Layer]) -> dict[str, Any]:
    listed = {layer.name: layer.colour for layer in layers if layer.legend}
    colours = {"scale": {"domain": list(listed), "range": list(listed.values())}, "title": None}
    if len(listed) < 2:
        colours["legend"] = None
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
        "encoding": {"x": _encoding(x, layers, ()), "y": _encoding(y, layers, ("low", "high"))},
        "layer": [_layer(layer, x, y, colours) for layer in layers],
        "config": _STYLE,
    }


def _layer(layer: Layer, x: Axis, y: Axis, colours: dict[str, Any]) -> dict[str, Any]:
    mark, rows = {"clip": layer.mark["type"] != "text", **layer.mark}, records(layer)
    encoding: dict[str, Any] = {
        channel: {"field": axis.field} for channel, axis in (("x", x), ("y", y)) if axis.field in layer.columns
    }
    if mark["type"] in ("area", "rule") and "low" in layer.columns:
        encoding |= {"y": {"field": "low"}, "y2": {"field": "high"}}
    elif mark["type"] == "text":
        encoding = {"y": {"value": 0}, **encoding, "text": {"field": "text"}}
    elif mark["type"] == "rule":
        encoding = {"x": None, "y": None, **encoding}
    elif mark["type"] != "line":
        rows = [{**row, "tip": _tip(row, x)} for row in rows]
        mark |= {"tooltip": {"expr": "datum.tip"}, **({"cursor": "pointer"} if "row" in layer.columns else {})}
    if layer.legend:
        # A field, since Vega-Lite would paste a literal name into an expression.
        rows, encoding["color"] = [{**row, "series": layer.name} for row in rows], {"field": "series", **colours}
    else:
        mark["color"] = layer.colour
    return {"data": {"values": rows}, "mark": mark, "encoding": encoding}


def _tip(row: Mapping[str, Any], x: Axis) -> dict[str, str]:
    def written(name: str, value: Any) -> str:
        if name == "row" or not isinstance(value, float):
            return str(value)
        return format_quantity(value, 4, of=x.unit if name == x.field else name)

    return {name.replace("_", " "): written(name, value) for name, value in row.items()}


def _encoding(axis: Axis, layers: Sequence[Layer], also: tuple[str, ...]) -> dict[str, Any]:
    low, high = axis.span or _span(axis, layers, also)
    labels: dict[str, Any] = {"format": axis.form or "~g", "tickCount": 6}
    if axis.form.startswith("+"):
        labels["labelExpr"] = "datum.value ? datum.label : '0'"
    if axis.log:
        ticks = _log_ticks(low, high)
        names = [re.sub(r"^(\d)000$", r"\1K", format_quantity(tick, of=axis.unit)) for tick in ticks]
        labels = {"values": ticks, "labelExpr": f"{names}[indexof({ticks}, datum.value)]"}
    scale = {"domain": [low, high], "nice": False, **({"type": "log"} if axis.log else {"zero": False})}
    return {"type": "quantitative", "scale": scale, "axis": {"title": axis.title, **labels}}


def _span(axis: Axis, layers: Sequence[Layer], also: tuple[str, ...]) -> tuple[float, float]:
    columns = [layer.columns[name] for layer in layers for name in (axis.field, *also) if name in layer.columns]
    with np.errstate(all="ignore"):
        values = np.concatenate([np.ravel(np.asarray(column, dtype=np.float64)) for column in columns])
        values = np.log(values) if axis.log else values
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    margin = 0.04 * (high - low) or 0.05 * max(abs(low), 1)
    return (math.exp(low - margin), math.exp(high + margin)) if axis.log else (low - margin, high + margin)


def _log_ticks(low: float, high: float) -> list[float]:
    """The finest round values of which there are not too many."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks: list[float] = []
    for steps in _TICK_STEPS[0 if high < 2 * low else 2 if high < 1e3 * low else 4 :]:
        ticks = [tick for power in powers for step in steps if low <= (tick := float(f"{step}e{power}")) <= high]
        if len(ticks) <= _MOST_TICKS:
            break
    return ticks[:: -(-len(ticks) // _MOST_TICKS) or 1]


_TEXT = {"labelColor": INK, "labelFontSize": 11.5, "labelOpacity": 0.8}
_STYLE = {
    "background": None,
    "font": "Inter, system-ui, -apple-system, Segoe UI, Helvetica, Arial, sans-serif",
    "mark": {"aria": False},  # the chart has one description, and needs none for each of a thousand dots
    "view": {"stroke": None},
    "title": {"anchor": "start", "color": INK, "fontSize": 15, "fontWeight": 600, "offset": 14},
    "axis": {
        **_TEXT,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": 500,
        "titlePadding": 9,
        "gridColor": GREY,
        "gridOpacity": 0.18,
        "domain": False,
        "ticks": False,
        "labelPadding": 7,
        "labelOverlap": True,
        "labelFlush": False,
        "labelSeparation": 6,
    },
    "legend": {
        **_TEXT,
        "orient": "bottom",
        "columns": 4,
        "symbolType": "circle",
        "symbolOpacity": 1,
        "labelLimit": 150,
        "offset": 10,
    },
}
