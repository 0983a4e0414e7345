"""From what a user asks about to the inputs of a law."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from scaleplan.arrays import Floats, Points
from scaleplan.costs.flops import FlopsRule
from scaleplan.errors import InputError
from scaleplan.laws.law import Law
from scaleplan.quantities import parse_quantity

SCALE_INPUTS = ("params", "tokens", "flops")


def resolve_points(law: Law, rule: FlopsRule, asked: Mapping[str, ArrayLike | None]) -> tuple[Points, tuple[int, ...]]:
    """The law's inputs as flat arrays, and the shape that they broadcast to.

    Params with tokens or flops give the third.
    """
    given = {name: _numbers(name, values) for name, values in asked.items() if values is not None}
    try:
        shape = np.broadcast_shapes(*(values.shape for values in given.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in given.items())
        raise InputError(f"The shapes do not broadcast together: {shapes}.") from None
    known, used = dict(given), set(law.inputs)
    if "tokens" in law.inputs and "tokens" not in given and {"params", "flops"} <= given.keys():
        known["tokens"], used = given["flops"] / rule.per_token(given["params"]), used | {"params", "flops"}
    if "flops" in law.inputs and "flops" not in given and {"params", "tokens"} <= given.keys():
        known["flops"], used = given["tokens"] * rule.per_token(given["params"]), used | {"params", "tokens"}
    missing, spare = [name for name in law.inputs if name not in known], [name for name in given if name not in used]
    if missing or spare:
        remedy = [f"{verb} {' and '.join(names)}" for verb, names in (("give", missing), ("leave out", spare)) if names]
        raise InputError(f"This fit is a law of {' and '.join(law.inputs)}: {', and '.join(remedy)}.")
    return {name: np.broadcast_to(known[name], shape).ravel() for name in law.inputs}, shape


def _numbers(name: str, values: ArrayLike) -> Floats:
    array = np.asarray(values)
    if array.dtype.kind not in "iuf":
        array = np.array([parse_quantity(value, name) for value in array.ravel().tolist()]).reshape(array.shape)
    numbers = array.astype(np.float64)
    bad = ~np.isfinite(numbers) | (numbers <= 0 if name in SCALE_INPUTS else False)
    if bad.any():
        raise InputError(f"{name} is {numbers[bad].flat[0]:g}, but must be a finite number above zero.")
    return numbers
