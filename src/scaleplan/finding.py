"""A doubt about a result, as data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """`message` gives the cause and the remedy; `rows` are the rows of the source that it concerns.

    A warning may change the decision. A note only records what was done or assumed.
    """

    code: str
    message: str
    rows: tuple[int, ...] = ()
    severity: Literal["note", "warning"] = "warning"


def cite_rows(rows: Sequence[int]) -> str:
    """Rows for a message: `row 4`, or `rows 4, 7, 9`."""
    listed = ", ".join(map(str, rows[:6])) + (f" and {len(rows) - 6:,} more" if len(rows) > 6 else "")
    return f"{'rows' if len(rows) > 1 else 'row'} {listed}"
