"""What a law is: one function of some inputs, with named and bounded parameters."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from scaleplan.arrays import Floats, Points
from scaleplan.errors import InputError, unknown
from scaleplan.laws.traits import Trait, Traits
from scaleplan.quantities import Quantity, parse_quantity

Bounds = tuple[float, float]
Gradient = Callable[..., tuple[Floats, Sequence[Floats | float]]]

POSITIVE: Bounds = (0.0, math.inf)
FLOOR: Bounds = (0.0, 1e30)
EXPONENT: Bounds = (0.0, 10.0)


@dataclass(frozen=True)
class Parameter:
    name: str
    low: float
    high: float

    @property
    def is_scale(self) -> bool:
        """Whether it ranges over orders of magnitude, and so is searched by its logarithm."""
        return (self.low, self.high) == POSITIVE or (self.low > 0 and self.high >= 1e3 * self.low)


@dataclass(frozen=True, eq=False)
class Law:
    """A loss as a function of `inputs`. Make one with `scaleplan.law`.

    Two optional parts make fitting quicker and better informed. `gradient` takes the logarithms of the inputs and then
    the coefficients; it returns the loss and its derivative by each parameter (by the logarithm, for a scale).
    `traits` describes the law by its shape near the runs, which is what starting points and priors are stated in.
    """

    name: str
    formula: str
    inputs: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    function: Callable[..., Any] = field(repr=False)
    gradient: Gradient | None = field(default=None, repr=False)
    traits: Traits | None = field(default=None, repr=False)
    pins: Mapping[str, float] = field(default_factory=dict)
    settings: Mapping[str, float] = field(default_factory=dict)
    """What the runs had in common, so that the law holds only there, such as their `tokens` or `experts`."""
    origin: str = ""
    """The FILE.py:NAME that a command line took it from."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @property
    def free(self) -> list[int]:
        """The positions of the parameters that are not pinned."""
        return [index for index, name in enumerate(self.names) if name not in self.pins]

    @property
    def size(self) -> str | None:
        """The input that counts the parameters which each token passes through."""
        return next((name for name in ("active_params", "params") if name in self.inputs), None)

    @property
    def splits_budget(self) -> bool:
        """Whether it can weigh size against tokens."""
        return self.size is not None and "tokens" in self.inputs

    def loss(self, points: Points, coefficients: Floats) -> Floats:
        """One row of losses for each row of `coefficients`. Points are (m,), or (rows, m) to give each row its own."""
        with np.errstate(all="ignore"):
            loss = self.function(*(points[name] for name in self.inputs), *coefficients.T[:, :, None])
        shape = np.broadcast_shapes((len(coefficients), 1), *(np.shape(points[name]) for name in self.inputs))
        return np.broadcast_to(np.asarray(loss, dtype=np.float64), shape)

    def checked(self, coefficients: Mapping[str, Quantity]) -> dict[str, float]:
        """Some of this law's coefficients as numbers within their bounds."""
        parameters, values = dict(zip(self.names, self.parameters, strict=True)), {}
        for name, written in coefficients.items():
            if name not in parameters:
                raise unknown(f"coefficient of the {self.name} law named", name, self.names)
            values[name], low, high = parse_quantity(written, name), parameters[name].low, parameters[name].high
            if not low <= values[name] <= high:
                raise InputError(f"{name} is {written}, but the {self.name} law needs it from {low:g} to {high:g}.")
        return values

    def pinned(self, pins: Mapping[str, Quantity]) -> "Law":
        """The same law with these coefficients held fixed."""
        return replace(self, pins={**self.pins, **self.checked(pins)})

    def over(self, *inputs: str) -> "Law":
        """The same law on other columns, as a power law may be of `flops` or of `tokens`."""
        return replace(self, inputs=inputs)


@dataclass(frozen=True)
class _InOrder:
    """A law's function, called with its inputs first. It gets views that it cannot write to."""

    function: Callable[..., Any]
    names: tuple[str, ...]

    def __call__(self, *values: Floats) -> Any:
        views = [np.asarray(value).view() for value in values]
        for view in views:
            view.setflags(write=False)
        try:
            return self.function(**dict(zip(self.names, views, strict=True)))
        except Exception as error:
            raise InputError(
                f"The law {self.function.__name__} failed with {type(error).__name__}: {error}. Its arguments are "
                "read-only arrays, so use NumPy's functions, np.where for a choice, and no assignment in place."
            ) from error


def define(
    function: Callable[..., Any],
    bounds: Mapping[str, Bounds],
    *,
    name: str | None = None,
    gradient: Gradient | None = None,
    traits: Traits | None = None,
) -> Law:
    """The law of `function`: arguments named in `bounds` are its parameters, and the others its inputs."""
    name = name or function.__name__
    signature = inspect.signature(function).parameters
    arguments = [key for key, argument in signature.items() if key in bounds or argument.default is argument.empty]
    for parameter, (low, high) in bounds.items():
        if parameter not in arguments:
            raise unknown(f"argument of {name} named", parameter, arguments)
        if not low < high:
            raise InputError(f"The bounds of {parameter} are ({low}, {high}). Give (low, high) with low below high.")
    inputs = tuple(argument for argument in arguments if argument not in bounds)
    if not inputs or not bounds:
        raise InputError(f"The law {name} needs at least one input, such as params, and one parameter with bounds.")
    parameters = tuple(Parameter(key, *map(float, bounds[key])) for key in arguments if key in bounds)
    ordered = _InOrder(function, (*inputs, *(parameter.name for parameter in parameters)))
    formula = (inspect.getdoc(function) or name).splitlines()[0]
    return Law(name, formula, inputs, parameters, ordered, gradient, traits)


def extend(
    base: Law,
    function: Callable[..., Any],
    bounds: Mapping[str, Bounds],
    traits: Sequence[Trait],
    gradient: Gradient | None = None,
) -> Law:
    """A law that has the parameters of `base`, with their meaning and their priors, and some more."""
    assert base.traits is not None
    inherited = {parameter.name: (parameter.low, parameter.high) for parameter in base.parameters}
    name = function.__name__.replace("_", "-")
    return define(function, {**inherited, **bounds}, name=name, gradient=gradient, traits=base.traits.joined(traits))


def law(**bounds: Bounds) -> Callable[[Callable[..., Any]], Law]:
    """Turn a NumPy function into a law. Each keyword bounds one parameter; the other arguments name columns of runs.

    @scaleplan.law(E=(0, 10), A=(0, math.inf), alpha=(0, 2))
    def by_width(width, E, A, alpha):
        return E + A / width**alpha
    """
    return lambda function: define(function, bounds)
