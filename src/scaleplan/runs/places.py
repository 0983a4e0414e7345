"""Pointing at rows of a source in a message."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Ints

MOST_LISTED = 6


class Places(NamedTuple):
    """The sources of a table. Rows are numbered on through them, each source's past its offset."""

    sources: tuple[str, ...]
    offsets: tuple[int, ...] = (0,)

    def __str__(self) -> str:
        return listing(self.sources)

    def source_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.offsets, rows) - 1

    def cite(self, rows: Ints, names: Sequence[object] = ()) -> str:
        """`rows 3 and 9`, by the numbers that the user's editor shows. `names` label the first few."""
        shown = rows[:MOST_LISTED]
        several = len(self.sources) > 1
        cited = [
            f"{self.sources[source]} row {row - self.offsets[source]}" if several else str(row - self.offsets[0])
            for row, source in zip(shown, self.source_of(shown), strict=True)
        ]
        for index, name in enumerate(names):
            cited[index] += "" if name is None else f" ({quoted(name)})"
        return ("" if several else "row " if len(rows) == 1 else "rows ") + listing(cited, len(rows))


def listing(items: Sequence[str], total: int = 0, most: int = MOST_LISTED) -> str:
    """`a, b and c`, or the first few of `total` and how many more."""
    shown, hidden = list(items[:most]), max(total, len(items)) - min(len(items), most)
    if hidden:
        shown.append(f"{hidden:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(value: object) -> str:
    """A user's value for a message: short, with no control character left to reach a terminal."""
    if not isinstance(value, str):
        return f"{value:g}" if isinstance(value, float) else str(value)
    return repr(value if len(value) <= 80 else f"{value[:40]}...{value[-37:]}")


def option(flag: str, argument: str) -> str:
    """An option as it can be pasted into a shell."""
    from shlex import quote

    return f"--{flag} {quote(argument) if argument.isprintable() else repr(argument)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
