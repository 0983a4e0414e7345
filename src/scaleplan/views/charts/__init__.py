"""Every chart, by the result that it shows."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module

from scaleplan.errors import InputError, unknown
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.forecast import Forecast
from scaleplan.fitting.points import resolve_points
from scaleplan.fitting.reach import scales
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.plan import Plan
from scaleplan.result import Result
from scaleplan.views.charts import of_fit
from scaleplan.views.charts.drawing import Chart, Drawable

_OF_FIT = (of_fit.scaling, of_fit.excess, of_fit.isoflops, of_fit.plane, of_fit.residuals, of_fit.exponents)


def own_charts(result: Result) -> Drawable:
    """Those that are of the result itself, and not of the fit behind it."""
    view = import_module(f"scaleplan.views.{result.view}")
    return view.charts(result) if hasattr(view, "charts") else {}


def catalogue(result: Result) -> Drawable:
    """What can be drawn of `result`, by name, the most telling first."""
    if isinstance(reported := getattr(result, "plan", None), Plan):
        return catalogue(reported)
    fit, own = getattr(result, "fit", result), own_charts(result)
    mark = _planned(result) if isinstance(result, Plan) else _forecast(result) if isinstance(result, Forecast) else None
    shared = {draw.__name__: partial(draw, fit, mark) for draw in _OF_FIT} if isinstance(fit, Fit) else {}
    return {**shared, **own} if mark else {**own, **shared}


def _forecast(forecast: Forecast) -> of_fit.Mark:
    fit = forecast.fit
    points = resolve_points(fit.law, fit.flops_rule, forecast.at)[0]
    figures = {name: float(values[0]) for name, values in scales(points, fit.flops_rule).items()}
    size = {"params": figures["active_params"]} if "active_params" in figures else {}
    return of_fit.Mark("This run", {**figures, **size, "loss": forecast.loss.value})


def _planned(plan: Plan) -> of_fit.Mark:
    """The charts of a fit show one loss, even where the plan weighs several."""
    params, tokens = plan.active_params.value, plan.tokens.value
    loss = Outlook(plan.fits, plan.question).lead.predict(params, tokens, plan.experts).value
    return of_fit.Mark("Plan", {"params": params, "tokens": tokens, "flops": plan.costs["compute"], "loss": loss})


def chart(result: Result, name: str | None = None) -> Chart:
    """A chart of a result, to show in a notebook or to `save`. docs/explorer.md lists the names."""
    drawable = catalogue(result)
    if not drawable:
        raise InputError(f"There is no chart of {type(result).__name__}. Chart a fit, a plan or a check.")
    if name is not None and name not in drawable:
        raise unknown("chart of this result named", name, drawable)
    return drawable[name or next(iter(drawable))]()


def possible(result: Result, names: Iterable[str]) -> list[Chart]:
    """Those of these charts that the result can support."""
    drawable, found = catalogue(result), []
    for name in filter(drawable.__contains__, names):
        with suppress(InputError):
            found.append(drawable[name]())
    return found
