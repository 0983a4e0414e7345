"""The command line that does what a library call does."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scaleplan.fitting.fit import Fit
from scaleplan.laws.law import Law
from scaleplan.quantities import format_quantity, parse_quantity

_REPEATED = ("column", "assume", "mix")


def command_line(name: str, sources: Sequence[str], keywords: Mapping[str, Any]) -> str:
    """Quoted for a POSIX shell, so that a user's text stays text."""
    flags = (word for keyword, value in keywords.items() if value is not None for word in _words(keyword, value))
    return shlex.join(["scaleplan", name, *map(_path, sources), *flags])


def _path(source: str) -> str:
    return f"./{source}" if source.startswith("-") and source != "-" else source


def _words(keyword: str, value: Any) -> Iterator[str]:
    flag = f"--{keyword.replace('_', '-')}"
    if isinstance(value, bool):
        yield from [flag] * value
        return
    if keyword == "runs":
        yield from [flag, *map(_path, value)]
        return
    if keyword == "where":
        pairs = [(column, each) for column, wanted in value.items() for each in _listed(wanted)]
        texts = [f"{column}{'' if re.match('!=|[<>]', str(each)) else '='}{each}" for column, each in pairs]
    else:
        texts = _items(value, keyword) if keyword in _REPEATED else list(filter(None, [as_typed(value, keyword)]))
    for text in texts:
        yield from [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def as_typed(value: Any, keyword: str) -> str:
    """An option's value as text that it reads back."""
    return ",".join(_items(value, keyword))


def _items(value: Any, keyword: str) -> list[str]:
    items = [f"{key}={each}" for key, each in value.items()] if isinstance(value, Mapping) else _listed(value)
    return [_figure(item, keyword) if isinstance(item, float) else _name(item) for item in items]


def _name(item: Any) -> str:
    if isinstance(item, Law):
        return item.origin or item.name
    if isinstance(item, os.PathLike):
        return str(os.fspath(item))
    return "FIT" if isinstance(item, Fit) else str(getattr(item, "name", item))


def _figure(value: float, keyword: str) -> str:
    short = format_quantity(value, 6, of=keyword)
    return short if parse_quantity(short) == value else str(value)


def _listed(value: Any) -> list[Any]:
    return list(value) if type(value) in (list, tuple, set) else [value]
