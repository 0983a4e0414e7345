"""The columns of a table of outcomes under their standard names, and their cells as numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from scaleplan.arrays import Floats
from scaleplan.errors import InputError, unknown
from scaleplan.forecasts.sampling.names import ALIASES, recognise
from scaleplan.forecasts.sampling.namesakes import recognise_by_cells
from scaleplan.runs import cells, headers
from scaleplan.runs.options import Options
from scaleplan.runs.places import quoted
from scaleplan.runs.selecting import NoRowsError, select
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.sources import load

_YES = ("true", "t", "yes", "y", "pass", "passed", "correct", "right", "success", "solved", "accepted", "wahr", "vrai")
_NO = ("false", "f", "no", "n", "fail", "failed", "incorrect", "wrong", "failure", "unsolved", "rejected", "falsch")
_VERDICTS = dict.fromkeys(_YES, "1") | dict.fromkeys((*_NO, "faux", "timed out", "timeout"), "0")


def read_sheets(source: Any, options: Options) -> list[Sheet]:
    """The selected rows of each table. A `--column` or `--where` applies to the tables that have its column."""
    for name in (*options.column, *options.assume):
        if name not in ALIASES:
            raise unknown("standard column of outcomes called", name, ALIASES)
    written = load(source, options)
    piped = any(isinstance(part, str) and part == "-" for part in (source if isinstance(source, list) else [source]))
    if blurred := {header for sheet in written for header in _blurred(sheet, options, answers=not piped)}:
        if piped:
            raise InputError(
                f"{min(blurred)!r} has names like 1.10, which standard input cannot tell from 1.1. Give a file."
            )
        as_text = dict(zip(headers.LABELS, blurred, strict=False))
        written = load(source, options._replace(column=as_text))
    sheets = _named(written, options)
    in_percent = [sheet for sheet in sheets if _has_rates(sheet) and cells.passes_one(sheet["accuracy"])]
    for name, wanted in options.where:
        sheets = _selected(sheets, name, wanted)
    return [_with_unit(sheet, in_percent, options) for sheet in sheets]


def _blurred(sheet: Sheet, options: Options, *, answers: bool) -> Iterator[str]:
    """Labels to be read again as text: problems 1.1 and 1.10 are two, and so are long numbers that round alike."""
    mapped = {sheet.find(header): name for name, header in options.column.items()}
    for column in (column for column in sheet.table if column.dtype.is_float()):
        names = {mapped.get(column.name), *recognise([column.name])}
        is_label = "problem" in names or (answers and "answer" in names)
        if ("problem" in names and (column % 1 > 0).any()) or (is_label and (column.abs() > 2**53).any()):
            yield column.name


def _has_rates(sheet: Sheet) -> bool:
    return "accuracy" in sheet.origins and "correct" not in sheet


def _with_unit(sheet: Sheet, in_percent: Sequence[Sheet], options: Options) -> Sheet:
    """Rates that never pass 1 look like shares, so the rows that were left out and the other files have a say."""
    alike = [other.places for other in in_percent if ("samples" in other) == ("samples" in sheet)]
    if not alike or not _has_rates(sheet) or cells.passes_one(sheet["accuracy"]):
        return sheet
    if _is_marked(sheet, "accuracy") or not numbers(sheet, "accuracy", decimal_mark(sheet, options)).any():
        return sheet
    header = sheet.header("accuracy")
    if sheet.places not in alike:
        raise InputError(
            f"{sheet.places}: {quoted(header)} never passes 1, but {alike[0]} gives it in percent. If these "
            "are percent too, end the header with (%). If they are shares, give both files in one unit."
        )
    sheet = sheet.report("rate-unit", f"{quoted(header)} is read as percent, as it is in the rows that were left out.")
    return replace(sheet, origins={**sheet.origins, "accuracy": f"{header} (%)"})


def _named(sheets: Sequence[Sheet], options: Options) -> list[Sheet]:
    for header in filter(None, options.column.values()):
        if not any(sheet.find(header) for sheet in sheets):
            sheets[0].require(header)
    return [_renamed(_without_padding(sheet), options) for sheet in sheets]


def _without_padding(sheet: Sheet) -> Sheet:
    """A line of spaces, or the end of a Markdown fence, is no problem."""
    first, *others = sheet.table.get_columns()
    if first.dtype != pl.String or not all(column.has_nulls() for column in others):
        return sheet
    padding = pl.all_horizontal(first.str.contains(r"^[\s`]*$"), *(column.is_null() for column in others))
    marked = pl.select(padding.fill_null(False)).to_series().to_numpy()
    return sheet if marked.all() else sheet.take(~marked)


def _renamed(sheet: Sheet, options: Options) -> Sheet:
    mapped = {name: column for name, header in options.column.items() if (column := sheet.find(header))}
    free = [header for header in sheet.table.columns if header not in mapped.values()]
    found = recognise_by_cells(sheet.table, free, mapped)
    origins = {name: header for name, header in found.items() if options.column.get(name) != ""}
    # A column that lost its standard name to another stays, for --where, under a name that differs by a space.
    others = [header for header in sheet.table.columns if header not in origins.values()]
    table = pl.DataFrame(
        {header + " " * (header in ALIASES): sheet[header] for header in others}
        | {name: sheet[header] for name, header in origins.items()}
    )
    assumed = [pl.lit(str(value)).alias(name) for name, value in options.assume.items() if name not in origins]
    return replace(sheet, table=table.with_columns(assumed), origins=origins)


def _selected(sheets: list[Sheet], name: str, wanted: Sequence[object]) -> list[Sheet]:
    if not any(sheet.find(name) for sheet in sheets):
        sheets[0].require(name)
    kept, misses = [], []
    for sheet in sheets:
        try:
            kept.append(select(sheet, name, wanted) if sheet.find(name) else sheet)
        except NoRowsError as miss:
            misses.append(miss)
    if not any(sheet.find(name) for sheet in kept):
        raise misses[0]
    return kept


def labels(column: pl.Series) -> pl.Series:
    """As text with plain spaces and accents, and with nulls for empty cells."""
    text = cells.whole_numbers(column).cast(pl.String)
    written = text.unique().drop_nulls()
    plain = written.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars().replace("", None)
    return text if plain.equals(written) else text.replace(written, plain)


def typed_labels(column: pl.Series) -> pl.Series:
    """Labels that people type: `Beam search` and `beam search.` are one, under the first spelling."""
    text = labels(column)
    same = text.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    return (
        pl.DataFrame({"text": text, "same": same}).select(pl.col("text").first().over("same"))["text"].alias(text.name)
    )


def numbers(sheet: Sheet, name: str, decimal: str | None, *, blanks: bool = False) -> Floats:
    """Finite numbers, in the unit of the header. With `blanks`, an empty cell is NaN and no fault."""
    values = cells.numbers(sheet, name, decimal, headers.scale(sheet.header(name))).to_numpy().astype(np.float64)
    if (bad := np.isinf(values) if blanks else ~np.isfinite(values)).any():
        problem = "which is not a number" if sheet[name][int(bad.argmax())] is not None else "an empty cell"
        raise sheet.refuse(name, bad, problem, "Fill it in, or leave the row out.")
    return values


def verdicts(sheet: Sheet, name: str) -> Sheet:
    """With words such as `passed` or `failed: timeout` as 1 and 0."""
    if sheet[name].dtype != pl.String:
        return sheet
    written = sheet[name].unique().drop_nulls()
    word = written.str.replace(r"(?s):.*", "").str.strip_chars().str.to_lowercase()
    meant = word.replace_strict(_VERDICTS, default=written, return_dtype=pl.String)
    return sheet.with_columns(sheet[name].replace(written, meant))


def shares(sheet: Sheet, name: str, decimal: str | None) -> Floats:
    """From 0 to 1. A column with a value above 1 is in percent."""
    values = numbers(sheet, name, decimal)
    values = values / 100 if values.max() > 1 and not _is_marked(sheet, name) else values
    if (bad := (values < 0) | (values > 1)).any():
        raise sheet.refuse(name, bad, "which is no accuracy", "Give all as shares of 1, or all in percent.")
    return values


def _is_marked(sheet: Sheet, name: str) -> bool:
    return cells.states_unit(sheet.header(name), sheet[name])


def decimal_mark(sheet: Sheet, options: Options) -> str | None:
    figures = [name for name in ("accuracy", "verifier", "params", "flops", "tokens") if name in sheet]
    return options.decimal or cells.decimal_mark(sheet, figures)
