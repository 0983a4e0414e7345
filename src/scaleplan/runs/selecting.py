"""`--where`: keeping the rows that the user asked for."""

import operator
import re
from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np
import polars as pl

from scaleplan.arrays import Bools
from scaleplan.errors import InputError
from scaleplan.quantities import parse_quantity
from scaleplan.runs import cells
from scaleplan.runs.places import listing, quoted
from scaleplan.runs.sheet import Sheet

_ORDERINGS: dict[str, Callable[..., Bools]] = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class NoRowsError(InputError):
    """A filter left nothing of one source, which is no fault if another source has rows."""


def is_ordering(wanted: Sequence[object]) -> bool:
    return any(_split(value)[0] in _ORDERINGS for value in wanted)


def is_list(wanted: Sequence[object]) -> bool:
    """Whether several values are asked for by name."""
    return sum(not _split(value)[0] for value in wanted) > 1


def select(sheet: Sheet, name: str, wanted: Sequence[object]) -> Sheet:
    """The rows that equal any of the plain values, and pass every test such as `<=1B` or `!=c4`."""
    column = sheet.require(name)
    tests = [_split(value) for value in wanted]
    equal = [_equals(sheet[column], value) for sign, value in tests if not sign]
    keep = np.logical_or.reduce(equal) if equal else np.ones(len(sheet), dtype=bool)
    for sign, value in tests:
        if sign == "!=":
            keep = keep & ~_equals(sheet[column], value)
    kept = sheet.take(keep)
    for sign, value in tests:
        if sign in _ORDERINGS:
            bound = parse_quantity(value, f"The bound on {name}")
            kept = kept.take(_ORDERINGS[sign](cells.numbers(kept, column).to_numpy(), bound))
    if not len(kept):
        values = [quoted(value) for value in sheet[column].unique(maintain_order=True).drop_nulls().head(1000)]
        asked = listing([quoted(value) for value in wanted])
        raise NoRowsError(
            f"{sheet.places} has no row left where {quoted(name)} is {asked}. "
            f"That column holds {listing(values, most=20) or 'nothing'}. Change --where."
        )
    return kept


def _split(wanted: object) -> tuple[str, str]:
    text = "" if wanted is None else str(wanted)
    sign = re.match(r"[<>]=?|!=|", text)
    return (sign[0], text[sign.end() :].strip()) if sign else ("", text)


def _equals(column: pl.Series, value: str) -> Bools:
    if not value:
        return cells.blank(column).to_numpy()
    value_as_number = {"true": "1", "false": "0"}.get(value.lower(), value)
    try:
        number = parse_quantity(value_as_number)
    except InputError:
        number = np.nan
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        # A rate stored in single precision is still the rate that was typed.
        tolerance = 1e-7 * abs(number) * column.dtype.is_float()
        return ((column.cast(pl.Float64) - number).abs().to_numpy() <= tolerance).astype(bool)
    text = column.cast(pl.String).str.strip_chars()
    same = (text.str.normalize().str.to_lowercase() == normalize("NFC", value).lower()).fill_null(False)
    return (
        (same if same.any() else (text.cast(pl.Float64, strict=False) == number) & bool(np.isfinite(number)))
        .fill_null(False)
        .to_numpy()
    )
