"""Options declared once, as annotated fields of a named tuple, for the library, the command line and files alike."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from scaleplan.errors import InputError, unknown
from scaleplan.files import PathLike, read_file
from scaleplan.quantities import parse_quantity, positive_quantity

_BYTES = {
    **{f"{prefix}b": 1e3**power for power, prefix in enumerate("kmgtp", start=1)},
    **{f"{prefix}ib": 1024.0**power for power, prefix in enumerate("kmgtp", start=1)},
}
_RANGE = (1e-12, 1e36)  # beyond these, products of options leave the range of a float
_MOST_TOML_BYTES = 1 << 20


class Option(NamedTuple):
    parse: Callable[[Any, str], Any]
    metavar: str
    help: str


def declared(layout: type) -> dict[str, Option]:
    """The options among the fields of `layout`."""
    annotations = layout.__annotations__.items()
    return {name: kind.__metadata__[0] for name, kind in annotations if hasattr(kind, "__metadata__")}


def parse_options(options: Mapping[str, Option], given: Mapping[str, Any], kind: str) -> dict[str, Any]:
    """Each given value as its option reads it. None stands for the default."""
    if strange := next((name for name in given if name not in options), None):
        raise unknown(kind, strange, options)
    return {name: option.parse(given[name], name) for name, option in options.items() if given.get(name) is not None}


def require(stated: Mapping[str, Any], needs: Mapping[str, Iterable[str]], clashes: Iterable[tuple[str, str]]) -> None:
    """Refuse an option that has none of those that it needs, and a pair of which one would be ignored."""
    for name, others in needs.items():
        if name in stated and not stated.keys() & set(others):
            raise InputError(f"{name} needs {' or '.join(others)}. Give that too, or leave out {name}.")
    for first, second in clashes:
        if first in stated and second in stated:
            raise InputError(f"Give {first} or {second}, but not both.")


def read_toml(path: PathLike) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_file(path, _MOST_TOML_BYTES, "a TOML file").decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not in UTF-8, as a TOML file must be. Save it again as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        remedy = 'Write one key = value a line, with quantities in quotes, as in max_params = "7B".'
        raise InputError(f"{path} is not TOML: {error}. {remedy}") from error


def amount(written: Any, name: str) -> float:
    if isinstance(written, bool):
        raise InputError(f"{name} is {written}, which is not a number.")
    value = positive_quantity(written, name)
    if not _RANGE[0] <= value <= _RANGE[1]:
        raise InputError(f"{name} is {written!r}, but must lie between {_RANGE[0]:g} and {_RANGE[1]:g}.")
    return value


def amount_or_none(written: Any, name: str) -> float:
    return 0.0 if parse_quantity(written, name) == 0 else amount(written, name)


def count(written: Any, name: str) -> int:
    if (value := amount(written, name)) % 1 or value > 1e15:
        raise InputError(f"{name} is {written!r}, but must be a whole number, at most 1e15.")
    return int(value)


def share(written: Any, name: str) -> float:
    percent = isinstance(written, str) and written.endswith("%")
    value = amount(written[:-1], name) / 100 if percent else amount(written, name)
    if value > 1:
        raise InputError(f"{name} is {written!r}, but is a share, at most 1. For 40% give 0.4.")
    return value


def byte_count(written: Any, name: str) -> float:
    match = isinstance(written, str) and re.fullmatch(r"(.+?)\s*([kmgtp]i?b)(?:/s)?", written.strip().lower())
    value = amount(match[1], name) * _BYTES[match[2]] if match else amount(written, name)
    if value < 1e5:
        raise InputError(f"{name} is {written!r}, which is {value:g} bytes. Give its unit, as in 80GB.")
    return value


def seconds(written: Any, name: str) -> float:
    match = isinstance(written, str) and re.fullmatch(r"(.+?)\s*(m?)s", written.strip())
    return amount(match[1], name) / (1000 if match[2] else 1) if match else amount(written, name)


def text(written: Any, name: str) -> str:
    return str(written)


def names(written: Any, name: str) -> tuple[str, ...]:
    """A list, or text with commas."""
    parts = written.split(",") if isinstance(written, str) else map(str, written)
    return tuple(part.strip() for part in parts if part.strip())


def one_of(choices: Iterable[str]) -> Callable[[Any, str], str]:
    def parse(written: Any, name: str) -> str:
        if str(written).lower() not in choices:
            raise unknown(name, str(written), choices)
        return str(written).lower()

    return parse


def several(parse: Callable[[Any, str], float]) -> Callable[[Any, str], tuple[float, ...]]:
    """A list, or text with commas."""

    def parse_each(written: Any, name: str) -> tuple[float, ...]:
        items = written.split(",") if isinstance(written, str) else written
        values = {parse(item, name) for item in (items if isinstance(items, Iterable) else [items])}
        if not 0 < len(values) <= 64:
            raise InputError(f"{name} has {len(values)} values. Give 1 to 64.")
        return tuple(sorted(values))

    return parse_each


def by_name(written: Any, name: str) -> dict[str, float]:
    """A table of numbers, or text like `a=1,b=2`. A name alone stands for 1."""
    if isinstance(written, str):
        written = written.split(",")
    if isinstance(written, list | tuple):
        pairs = [str(item).partition("=") for item in written]
        written = {key.strip(): value if sign else 1 for key, sign, value in pairs}
        if len(written) < len(pairs):
            raise InputError(f"{name} has a name twice. Give each once.")
    if not isinstance(written, Mapping) or not written or not all(written):
        raise InputError(f"{name} is {written!r}. Give names with numbers, as in a=1,b=2.")
    return {str(key): parse_quantity(value, f"{key} in {name}") for key, value in written.items()}
