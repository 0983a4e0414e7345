"""What a user can say about how their runs are to be read."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from scaleplan.errors import InputError, unknown
from scaleplan.quantities import positive_quantity

CHECKPOINTS = ("auto", "keep", "drop")


class Options(NamedTuple):
    """The keywords of `read_runs`, which describes them."""

    column: Mapping[str, str] = MappingProxyType({})
    where: tuple[tuple[str, tuple[object, ...]], ...] = ()
    assume: Mapping[str, object] = MappingProxyType({})
    inputs: tuple[str, ...] = ()
    mix: tuple[str, ...] = ()
    by: str | None = None
    all_rows: bool = False
    checkpoints: str = "auto"
    decimal: str | None = None
    sheet: str | None = None
    tracker: str | None = None
    flops_per_param_token: float = 6.0

    def updated(self, given: Mapping[str, Any]) -> "Options":
        """These options and further ones. Filters and mappings add up; the others replace."""
        given = {name: value for name, value in given.items() if value is not None and value is not False}
        if "flops_per_param_token" in given:
            given["flops_per_param_token"] = positive_quantity(given["flops_per_param_token"], "flops_per_param_token")
        for name in ("column", "where", "assume"):
            if not isinstance(given.get(name, {}), Mapping):
                raise InputError(f'{name} is {given[name]!r}, but must be a dict, as in {name}={{"name": "value"}}.')
        if strange := given.keys() - self._fields:
            raise unknown("option for reading runs called", min(strange), self._fields)
        if given.get("checkpoints", "auto") not in CHECKPOINTS:
            raise unknown("way to treat checkpoints", str(given["checkpoints"]), CHECKPOINTS)
        if given.get("decimal", ".") not in (".", ","):
            raise InputError(f"The decimal mark is {given['decimal']!r}, but must be a point or a comma.")
        conditions = tuple((name, as_tuple(wanted)) for name, wanted in given.get("where", {}).items())
        merged: dict[str, Any] = {
            "column": {**self.column, **given.get("column", {})},
            "assume": {**self.assume, **given.get("assume", {})},
            "where": self.where + tuple(condition for condition in conditions if condition not in self.where),
            "inputs": tuple(dict.fromkeys(self.inputs + as_tuple(given.get("inputs", ())))),
            "mix": tuple(dict.fromkeys(self.mix + as_tuple(given.get("mix", ())))),
        }
        return self._replace(**{**given, **merged})


def as_tuple(value: object) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
