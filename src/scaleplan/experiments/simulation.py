"""Runs drawn from a stated law with stated noise."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scaleplan.errors import InputError
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.points import SCALE_INPUTS, resolve_points
from scaleplan.quantities import Quantity, parse_quantity

MOST_RUNS = 1_000_000
_SIZES = 2e7 * 2.0 ** np.arange(7)
_RATIOS = 5 * 2.0 ** np.arange(5)
_LADDERS = {"params": _SIZES, "tokens": 20 * _SIZES, "flops": 120 * _SIZES**2}


def simulated_columns(
    fit: Fit, axes: Mapping[str, Quantity | Sequence[Quantity]], *, noise: float, repeats: int, seed: int
) -> dict[str, Any]:
    """Every combination of the values on `axes`, `repeats` times. Each run's name says that it is simulated."""
    if not 0 <= noise <= 1 or repeats < 1 or seed < 0:
        raise InputError(
            f"Noise {noise}, repeats {repeats} and seed {seed} will not do. Noise is a share of the loss from 0 to 1, "
            "repeats start at 1, and seeds at 0."
        )
    values = {name: [parse_quantity(value, name) for value in np.ravel(given).tolist()] for name, given in axes.items()}
    values = {**_default_axes(fit, values), **values}
    count = repeats * math.prod(map(len, values.values()))
    if not 0 < count <= MOST_RUNS:
        raise InputError(f"That is {count:,} runs. Ask for 1 to {MOST_RUNS:,}.")
    *grids, seeds = (grid.ravel() for grid in np.meshgrid(*values.values(), np.arange(repeats), indexing="ij"))
    asked = dict(zip(values, grids, strict=True))
    if "params" in asked and "tokens_per_param" in asked and "tokens" not in asked:
        asked["tokens"] = asked["params"] * asked.pop("tokens_per_param")
    if "params" in asked and "active_params" in fit.law.inputs:
        asked.setdefault("active_params", asked.pop("params"))
    points = resolve_points(fit.law, fit.flops_rule, asked)[0]
    scatter = noise * np.random.default_rng(seed).standard_normal(count)
    columns = {"run": [f"simulated-{number}" for number in range(1, count + 1)], **points}
    if "tokens" in points and "params" in points and fit.flops_rule.origin != "usual":
        columns["flops"] = fit.flops_rule.per_token(points["params"]) * points["tokens"]
    return {**columns, **({"seed": seeds} if repeats > 1 else {}), "loss": fit.expected(points) * np.exp(scatter)}


def _default_axes(fit: Fit, given: Mapping[str, object]) -> dict[str, list[float]]:
    if fit.law.splits_budget:
        data_given = given.keys() & {"tokens", "flops"}
        sizes = {} if "active_params" in given else {"params": _SIZES.tolist()}
        return {**sizes, **({} if data_given else {"tokens_per_param": _RATIOS.tolist()})}
    return {} if given else {name: _LADDERS[name].tolist() for name in fit.law.inputs if name in SCALE_INPUTS}
