"""From what a user asks about to the inputs of a law."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from scaleplan.arrays import Floats, Points
from scaleplan.costs.flops import FlopsRule
from scaleplan.errors import InputError
from scaleplan.laws.law import Law
from scaleplan.quantities import format_quantity, parse_quantity

SCALE_INPUTS = ("params", "tokens", "flops")
_POSITIVE = (*SCALE_INPUTS, "unique_tokens", "active_params")


def resolve_points(law: Law, rule: FlopsRule, asked: Mapping[str, ArrayLike | None]) -> tuple[Points, tuple[int, ...]]:
    """The law's inputs as flat arrays, and the shape that they broadcast to.

    Any two of size, tokens and flops give the third. Unless stated, a model is dense and no token is repeated.
    """
    given = {name: _numbers(name, values) for name, values in asked.items() if values is not None}
    try:
        shape = np.broadcast_shapes(*(values.shape for values in given.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in given.items())
        raise InputError(f"The shapes do not broadcast together: {shapes}.") from None
    known, used = dict(given), {*law.inputs, *_settings_met(law, given)}
    sizes = [name for name in ("active_params", "params") if name in given]
    if sizes and (size := law.size) and {"active_params", "experts"} & {*law.inputs, *law.settings}:
        known |= {"params": given[sizes[-1]], size: _active(law, given)}
        used |= set(sizes)
    if "tokens" in law.inputs and "tokens" not in given and sizes and "flops" in given:
        known["tokens"], used = given["flops"] / rule.per_token(given[sizes[0]]), used | {sizes[0], "flops"}
    if not sizes and (size := law.size) and {"tokens", "flops"} <= given.keys():
        known[size], used = rule.size_at(given["flops"] / given["tokens"]), used | {"tokens", "flops"}
    if "flops" in law.inputs and "flops" not in given and sizes and "tokens" in given:
        known["flops"], used = given["tokens"] * rule.per_token(given[sizes[0]]), used | {sizes[0], "tokens"}
    known.setdefault("experts", np.ones(()))
    if "tokens" in known:
        known["unique_tokens"] = np.minimum(known.get("unique_tokens", np.inf), known["tokens"])
    missing, spare = [name for name in law.inputs if name not in known], [name for name in given if name not in used]
    if missing or spare:
        remedy = [f"{verb} {' and '.join(names)}" for verb, names in (("give", missing), ("leave out", spare)) if names]
        raise InputError(f"This fit is a law of {' and '.join(law.inputs)}: {', and '.join(remedy)}.")
    return {name: np.broadcast_to(known[name], shape).ravel() for name in law.inputs}, shape


def _active(law: Law, given: Points) -> Floats:
    """Where the runs told active parameters from all, `params` means all of them here too."""
    if "active_params" in given:
        return given["active_params"]
    experts = given.get("experts", law.settings.get("experts", 1.0))
    if "active_params" in law.inputs and np.any(experts != 1):
        raise InputError(
            "For a mixture of experts, params counts all of them, and this law needs the active ones. "
            "Give active_params, as in --active-params 1B --experts 8."
        )
    return given["params"]


def _settings_met(law: Law, given: Points) -> list[str]:
    """A question may restate what all the runs had, but cannot change it."""
    restated = [name for name in given if name in law.settings]
    for name in restated:
        if not np.allclose(given[name], law.settings[name], rtol=0.02):
            raise InputError(
                f"All the runs of this fit had {format_quantity(law.settings[name])} {name}, so it cannot forecast "
                f"others. Fit runs that vary their {name}, or use `plan`, which borrows the effect from a preset."
            )
    return restated


def _numbers(name: str, values: ArrayLike) -> Floats:
    array = np.asarray(values)
    if array.dtype.kind not in "iuf":
        array = np.array([parse_quantity(value, name) for value in array.ravel().tolist()]).reshape(array.shape)
    numbers = array.astype(np.float64)
    bad = ~np.isfinite(numbers) | (numbers <= 0 if name in _POSITIVE else False)
    if name == "experts" and (numbers < 1).any():
        raise InputError(f"experts is {numbers.min():g}, but even a dense model has 1.")
    if bad.any():
        raise InputError(f"{name} is {numbers[bad].flat[0]:g}, but must be a finite number above zero.")
    return numbers
