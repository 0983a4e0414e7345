"""Accelerators: the shipped table, and a user's own."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from scaleplan.costs.options import Option, amount, byte_count, declared, parse_options, read_toml
from scaleplan.errors import InputError, unknown


def _flop_rate(written: Any, name: str) -> float:
    if (value := amount(written, name)) < 1e9:
        raise InputError(f'{name} is {written!r}, but is in FLOP/s. For 989 TFLOP/s give "989T".')
    return value


class Accelerator(NamedTuple):
    name: Annotated[str, Option(lambda written, _: str(written), "NAME", "what to call it")]
    bf16: Annotated[float, Option(_flop_rate, "FLOP/S", "the dense peak")]
    memory: Annotated[float, Option(byte_count, "BYTES", "its memory")]
    bandwidth: Annotated[float, Option(byte_count, "BYTES/S", "to its memory")]
    fp8: Annotated[float | None, Option(_flop_rate, "FLOP/S", "the dense peak")] = None
    int8: Annotated[float | None, Option(_flop_rate, "FLOP/S", "the dense peak")] = None
    link: Annotated[float, Option(byte_count, "BYTES/S", "to other accelerators; by default one 400 Gb/s port")] = 50e9

    def peak(self, precision: str) -> float:
        """Weights of a precision that it has no arithmetic for are widened to bf16 as they are read."""
        return {"fp8": self.fp8, "int8": self.int8}.get(precision) or self.bf16


@cache
def shipped() -> dict[str, Accelerator]:
    tables = read_toml(Path(__file__).with_name("accelerators.toml"))
    return {name: _described(table, name) for name, table in tables.items()}


def find_accelerator(written: Any, option: str = "accelerator") -> Accelerator:
    """From a shipped one's name, from `FILE.toml:NAME`, or from a table of its figures."""
    if isinstance(written, Accelerator):
        return written
    if isinstance(written, Mapping):
        return _described(written, f"your {option}")
    path, _, name = str(written).rpartition(":")
    if path:
        tables = read_toml(path)
        if not isinstance(tables.get(name), Mapping):
            raise unknown(f"accelerator in {path} named", name, tables)
        return _described(tables[name], name)
    if name.lower() not in shipped():
        raise InputError(f"{unknown('accelerator', name.lower(), shipped())} Or give your own as FILE.toml:NAME.")
    return shipped()[name.lower()]


def _described(table: Mapping[str, Any], name: str) -> Accelerator:
    figures = parse_options(declared(Accelerator), {"name": name, **table}, "figure of an accelerator named")
    if missing := [field for field in Accelerator._fields if field not in {*figures, *Accelerator._field_defaults}]:
        raise InputError(f"The accelerator {name!r} also needs {' and '.join(missing)}.")
    return Accelerator(**figures)
