"""Numbers as people write them in a table: `7B`, `1,400,000`, `2,53`, `41%`."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from scaleplan.runs import headers
from scaleplan.runs.headers import scale as scale_of
from scaleplan.runs.places import option
from scaleplan.runs.sheet import Sheet

BLANKS = ["", "-", "--", "\u2013", "\u2014", "?", "na", "n/a", "#n/a", "<na>", "null", "none", "tbd"]

_SUFFIX = "|".join(headers.POWERS)
_WRITTEN = (
    r"^[~\u2248]?\s*(?<digits>[+-]?[\d.,][\d.,_'\u2019\s]*?)"
    r"(?:(?:e|\s*[x\u00d7*]\s*10\^)(?<exponent>[+-]?\d{1,3}))?"
    rf"\s*(?:(?<suffix>{_SUFFIX})s?)?\s*(?:tokens|params|parameters|flops?)?$"
)
_GROUPED = r"^[+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{0}_'\u2019\s]\d{{2,3}})*[{0}_'\u2019\s]\d{{3}})(?:[{1}]\d*)?$"
_GRAMMARS = {".": _GROUPED.format(",", "."), ",": _GROUPED.format(".", ",")}


def decimal_mark(sheet: Sheet, columns: Iterable[str]) -> str | None:
    """The mark that the text in `columns` shows to be the decimal one. A column of floats shows a point."""
    marks: set[str] = set()
    for column in columns:
        cells = sheet[column].head(1000).drop_nulls()
        if cells.dtype == pl.String:
            marks |= _marks(_readings(cells, 1.0), column)
        elif cells.dtype.is_float() and (cells % 1 > 0).any():
            marks.add(".")
    return marks.pop() if len(marks) == 1 else None


def numbers(sheet: Sheet, column: str, decimal: str | None = None, scale: float = 1.0) -> pl.Series:
    """A column as floats, with nulls for blanks. `scale` is the unit of cells that name none.

    `1,400` and `1.400` are read as the rest of their column is, or failing that by the table's `decimal` mark.
    """
    cells = sheet[column]
    if cells.dtype.is_numeric() or cells.dtype in (pl.Null, pl.Boolean):
        return _scaled(cells.cast(pl.Float64), scale)
    cells = cells.cast(pl.String)
    # Most columns need no more than a cast. Under decimal commas, a point becomes text that will not cast.
    pointed = cells.str.replace_many({".": "?", ",": "."}) if decimal == "," else cells
    plain = pointed.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count():
        return _scaled(plain, scale)

    readings = _readings(cells.unique().drop_nulls(), scale)
    point, comma = readings["."], readings[","]

    def refuse(bad: pl.Series, problem: str, remedy: str) -> None:
        if bad.any():
            where = cells.is_in(readings["cell"].filter(bad).implode()).fill_null(False).to_numpy()
            raise sheet.refuse(column, where, problem, remedy)

    unreadable = point.is_null() & comma.is_null() & ~readings["blank"]
    if unreadable.any():
        first = cells.filter(cells.is_in(readings["cell"].filter(unreadable).implode()))[0]
        skip = option("where", f"{sheet.header(column)}!={first[:80]}")
        refuse(unreadable, "which is not a number", f"Write it like 2.5, 7B or 1e23, or leave it out with {skip}.")
    marks = _marks(readings, column)
    mark = marks.pop() if len(marks) == 1 else decimal
    if mark is None:
        doubtful = (point != comma) & point.is_not_nan() & (readings["cell"].str.contains(",") | bool(marks))
        refuse(doubtful, "where the mark may be a decimal one or group thousands", "Add --decimal . or --decimal ,")
    values = comma.fill_null(point) if mark == "," else point.fill_null(comma)
    return cells.replace_strict(readings["cell"], values, default=None, return_dtype=pl.Float64)


def looks_numeric(cells: pl.Series) -> bool:
    """Whether most of a column's first cells are numbers."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    readings = _readings(cells.drop_nulls().head(100), 1.0).filter(~pl.col("blank"))
    return 2 * readings["."].fill_null(readings[","]).count() > readings.height


def bare_numbers(cells: pl.Series) -> pl.Series:
    """Those cells that are plain numbers. The others may hold anything."""
    written = cells.str.strip_chars().str.replace(",", ".") if cells.dtype == pl.String else cells
    return written.cast(pl.Float64, strict=False).drop_nans().drop_nulls()


def states_unit(header: str, cells: pl.Series) -> bool:
    """Whether a column of accuracies says that it is in percent, so that nothing is left to guess."""
    return scale_of(header) != 1 or cells.cast(pl.String).str.contains("%").any()


def passes_one(cells: pl.Series) -> bool:
    return bool((bare_numbers(cells) > 1).any())


def blank(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_null()
    return cells.str.strip_chars().str.to_lowercase().is_in(BLANKS).fill_null(True)


def whole_numbers(cells: pl.Series) -> pl.Series:
    """Floats as integers where they all are, so that a seed of 1 is not shown as 1.0."""
    if cells.dtype != pl.Float64:
        return cells
    values = cells.drop_nulls().to_numpy()
    return cells.cast(pl.Int64) if ((np.rint(values) == values) & (np.abs(values) < 2**53)).all() else cells


def _scaled(values: pl.Series, scale: float) -> pl.Series:
    if scale == 1:
        return values
    # 124.4 million is a whole number, which the bare product misses in its last digit.
    with np.errstate(over="ignore"):
        product = values.to_numpy() * scale
    whole = np.rint(product)
    exact = np.where(np.isclose(product, whole, rtol=4e-16, atol=0), whole, product)
    return pl.Series(values.name, exact).set(values.is_null(), None)


def _readings(cells: pl.Series, scale: float) -> pl.DataFrame:
    """Each cell's value with a point as the decimal mark, and with a comma; null where that reading is impossible."""
    # Raised digits are an exponent, which normalising would lose.
    text = cells.str.replace(r"(\d)([\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079])", "$1^$2").str.normalize("NFKC")
    text = text.str.strip_chars().str.to_lowercase().str.replace_all("\u2212", "-", literal=True)
    text = text.str.replace(r"^10\^", "1e")
    digits, exponent, suffix = text.str.extract_groups(_WRITTEN).struct.unnest()
    power = exponent.cast(pl.Int64).fill_null(0) + suffix.replace_strict(headers.POWERS, default=0)
    special = text.cast(pl.Float64, strict=False)
    special = special.set(special.is_finite().fill_null(True), None)
    readings = {"cell": cells, "blank": text.is_in(BLANKS)}
    for mark, grammar in _GRAMMARS.items():
        bare = digits.str.replace_all(rf"[^\d{mark}+-]", "").str.replace(",", ".", literal=True)
        value = (bare + "e" + power.cast(pl.String)).cast(pl.Float64, strict=False)
        value = value.set(~digits.str.contains(grammar).fill_null(False), None)
        readings[mark] = value.zip_with(suffix.is_not_null(), _scaled(value, scale)).fill_null(special)
    return pl.DataFrame(readings)


def _marks(readings: pl.DataFrame, column: str) -> set[str]:
    """The decimal marks that some cell cannot be read without."""
    other = {".": ",", ",": "."}
    marks = {mark for mark in other if (readings[mark].is_not_null() & readings[other[mark]].is_null()).any()}
    if marks or column != "loss":
        return marks
    # A loss written 3,125 is not in the thousands.
    return {mark for mark in other if readings["cell"].str.contains(mark, literal=True).any()}
