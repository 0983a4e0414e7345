"""`fit` and `predict`."""

from collections.abc import Mapping
from typing import Any

from scaleplan.api.sources import as_fit
from scaleplan.checks.doubts import doubts_about
from scaleplan.errors import InputError
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.forecast import Forecast
from scaleplan.fitting.points import resolve_points
from scaleplan.fitting.reach import beyond_runs
from scaleplan.laws.law import Law
from scaleplan.quantities import Quantity, parse_quantity


def fit(
    runs: Any,
    *,
    law: Law | str | None = None,
    method: str | None = None,
    draws: int | None = None,
    seed: int | None = None,
    pin: Mapping[str, Quantity] | None = None,
    prior: Any = None,
    level: float | None = None,
    param_count: str | None = None,
    flops_per_param_token: Quantity | None = None,
    **reading: Any,
) -> Fit:
    """Fit a scaling law to runs: a path, a frame, a dict of columns or `Runs`.

    Args:
        law: A name or your own law. By default `coupled`, or `power-floor` where only one scale varies.
        method: `bayes` (the default), `huber` on log loss, or `least-squares` on the loss itself.
        draws: How many joint draws carry the uncertainty; 2,000 by default, and 0 for the point fit alone.
        seed: The same runs and seed give the same draws.
        pin: Coefficients to hold fixed, as `{"E": 0}`.
        prior: An earlier fit to recalibrate, in any form that `plan` takes. Three new runs are then enough.
        level: The share of the draws inside each interval; 0.9 by default.
        param_count: What `params` counts: `total`, `with-head` or `non-embedding`.
        flops_per_param_token: The k in C = kND. By default it is learned from logged FLOPs, or else 6.
        reading: Keywords of `read_runs`, such as `where` and `column`.
    """
    recipe = {"law": law, "method": method, "draws": draws, "seed": seed, "pin": pin, "prior": prior, "level": level}
    counting = {"param_count": param_count, "flops_per_param_token": flops_per_param_token}
    return as_fit(runs, None, {**recipe, **counting, **reading})


def predict(
    source: Any = None,
    *,
    params: Quantity | None = None,
    tokens: Quantity | None = None,
    flops: Quantity | None = None,
    unique_tokens: Quantity | None = None,
    active_params: Quantity | None = None,
    experts: Quantity | None = None,
    at: Mapping[str, Quantity] | None = None,
    coefficients: Mapping[str, Quantity] | None = None,
    **fitting: Any,
) -> Forecast:
    """One run's loss, with what the forecast rests on. For many runs at once, use `Fit.predict`.

    `source` and `fitting` are as for `plan`. `at` gives any further inputs of the law.
    """
    further = {"unique_tokens": unique_tokens, "active_params": active_params, "experts": experts}
    asked = {"params": params, "tokens": tokens, "flops": flops}
    asked |= {name: value for name, value in further.items() if value is not None}
    if twice := asked.keys() & set(at or ()):
        raise InputError(f"at is for a law's further inputs. Give {twice.pop()} by its own option.")
    asked |= at or {}
    point = {name: parse_quantity(value, name) for name, value in asked.items() if value is not None}
    fitted = as_fit(source, coefficients, fitting)
    points = resolve_points(fitted.law, fitted.flops_rule, point)[0]
    findings = (*fitted.findings, *doubts_about(fitted, points))
    return Forecast(point, fitted.predict(**point), beyond_runs(fitted, points), fitted.level, findings, fitted)
