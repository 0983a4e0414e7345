"""CSV and its kin, with any separator."""

import csv
import re
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import islice, zip_longest

import polars as pl

from scaleplan.errors import InputError
from scaleplan.runs import headers, limits
from scaleplan.runs.formats.content import HEAD_BYTES, Content
from scaleplan.runs.formats.grid import HEADER_ROWS, find_header, unique_names, without_remarks
from scaleplan.runs.options import Options
from scaleplan.runs.places import quoted
from scaleplan.runs.sheet import Sheet

SEPARATORS = ",\t;|"
GUARDED_FORMULA = r"^'('*[=+\-@\t\r])"
"""Text that was written behind an apostrophe, so that a spreadsheet would not run it."""

_WHOLE = re.compile(r"-?(?:0|[1-9]\d{0,17})")
_PLAIN = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?")
_NOT_PLAIN = re.compile(r"\d,\d|\d\.\d{3}\.\d")


def read_delimited(content: Content, options: Options) -> Sheet:
    head = content.head.decode("utf-8-sig", errors="ignore")
    if len(content.head) == HEAD_BYTES and head.count("\n") < 3:
        head = content.read()[: 100 * HEAD_BYTES].decode("utf-8-sig", errors="ignore")
    try:
        separator, sample = _split_sample(head)
        start, _ = find_header(sample)
        _check_shape(content, len(sample[start]))
        names = unique_names(sample[start])
        table = None
        if separator != " " and _is_regular(head, separator, sample):
            table = _read_regular(content, separator, start, _types(names, sample[start + 1 :], options))
        if table is None:
            table = _read_irregular(content.as_text(whole=True), separator, start)
    except csv.Error as error:
        raise InputError(f"{content.name} is not a table ({error}). Look for a quote that is never closed.") from error
    return without_remarks(Sheet.of(_unguarded(table), content.name, first_row=start + 2))


def _check_shape(content: Content, columns: int) -> None:
    """Lines are counted only in a file whose head suggests that it has too many."""
    lines = content.head.count(b"\n") * content.size // len(content.head)
    limits.check_shape(
        content.name, content.read().count(b"\n") - 1 if lines > limits.most_rows(columns) else 0, columns
    )


def _records(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _split_sample(head: str) -> tuple[str, list[list[str]]]:
    """The separator under which the first rows show the best header. Spaces are the last resort."""
    samples = {mark: list(islice(_records(head, mark), HEADER_ROWS + 50)) for mark in SEPARATORS if mark in head}
    scores = {mark: find_header(rows)[1] for mark, rows in samples.items()}
    if wide := [mark for mark, (_, names) in scores.items() if names > 1]:
        best = max(wide, key=scores.__getitem__)
        return best, samples[best]
    return " ", list(islice(_records(head, " "), HEADER_ROWS + 50)) or [[]]


def _is_regular(head: str, separator: str, sample: list[list[str]]) -> bool:
    """Whether the first rows have ordinary line ends and no padding."""
    if f"{separator} " in head and sample != list(
        islice(csv.reader(StringIO(head, newline=""), delimiter=separator), len(sample))
    ):
        return False
    return "\n" in head and head.count("\r", 0, -1) <= head.count("\r\n")


def _types(names: Sequence[str], sample: Sequence[Sequence[str]], options: Options) -> dict[str, type[pl.DataType]]:
    """The columns that polars can parse as it reads. `1.400` cannot be left to it beside a decimal comma."""
    types: dict[str, type[pl.DataType]] = dict.fromkeys(names, pl.String)
    labels = {header for name, header in options.column.items() if name in headers.LABELS}
    for name, cells in zip(names, zip_longest(*sample, fillvalue=""), strict=False):
        filled = list(filter(None, cells))
        if not filled or name in labels or headers.meaning(name) in headers.ALIASES["run"]:
            continue
        if all(map(_PLAIN.fullmatch, filled)):
            is_size = any(headers.meaning(name) in headers.ALIASES[column] for column in headers.NUMBERS)
            types[name] = pl.Int64 if not is_size and all(map(_WHOLE.fullmatch, filled)) else pl.Float64
        elif options.decimal == "," or any(cell[0].isdigit() and _NOT_PLAIN.search(cell) for cell in filled):
            return dict.fromkeys(names, pl.String)
    return dict.fromkeys(names, pl.String) if options.decimal == "," else types


def _read_regular(
    content: Content, separator: str, start: int, types: dict[str, type[pl.DataType]]
) -> pl.DataFrame | None:
    """The fast way, by polars; None for a file that it cannot split."""
    as_text, most = dict.fromkeys(types, pl.String), limits.most_rows(len(types))
    for schema in (types, as_text) if types != as_text else (types,):
        try:
            table = pl.read_csv(
                content.data,
                has_header=False,
                skip_rows=start + 1,
                separator=separator,
                schema=schema,
                null_values="",
                n_rows=most + 1 if content.size > most else None,
                glob=False,
            )
        except pl.exceptions.PolarsError:
            continue
        limits.check_shape(content.name, *table.shape)
        return table
    return None


def _read_irregular(content: Content, separator: str, start: int) -> pl.DataFrame:
    """The forgiving way: padded cells, stray quotes, old line ends, and rows of any length."""
    records = islice(_records(content.read().decode("utf-8-sig"), separator), start, None)
    header = next(records, [])
    columns: list[list[str | None]] = [[] for _ in header]
    for row, cells in enumerate(records, start=start + 2):
        limits.check_shape(content.name, row, len(header))
        if cells and cells[0].startswith("#") and len(cells) != len(header):
            cells = cells[:1]
        if 0 < len(cells) < len(header) and "\n" in cells[-1]:
            raise InputError(
                f"{content.name}, row {row}: the quote before {quoted(cells[-1])} is not closed. Close it."
            )
        if any(cell.strip() for cell in cells[len(header) :]):
            raise InputError(
                f"{content.name}, row {row}: {quoted(separator.join(cells))} has {len(cells)} cells under "
                f"{len(header)} headers. Put quotes around any value that contains {separator!r}."
            )
        for column, cell in zip_longest(columns, cells[: len(header)], fillvalue=""):
            column.append(cell.strip() or None)  # type: ignore[union-attr]
    return pl.DataFrame(columns, schema=dict.fromkeys(unique_names(header), pl.String), orient="col")


def _unguarded(table: pl.DataFrame) -> pl.DataFrame:
    guarded = [cells for cells in table if cells.dtype == pl.String and cells.str.starts_with("'").any()]
    if guarded:
        table = table.with_columns(cells.str.replace(GUARDED_FORMULA, "$1") for cells in guarded)
    if any(name.startswith("'") for name in table.columns):
        table.columns = unique_names([re.sub(GUARDED_FORMULA, r"\1", name) for name in table.columns])
    return table
