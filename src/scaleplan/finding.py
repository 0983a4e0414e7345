"""A doubt about a result, as data."""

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
