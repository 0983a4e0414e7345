"""Writing a table so that its text stays text in a spreadsheet."""

from io import BytesIO
from pathlib import Path

import polars as pl

from scaleplan.errors import InputError
from scaleplan.files import PathLike, write_atomically
from scaleplan.runs.cells import whole_numbers
from scaleplan.runs.headers import outranks_bare_loss

_FORMULA = r"^('*[=+\-@\t\r])"


def write_table(table: pl.DataFrame, path: PathLike) -> None:
    """Write CSV, or the format that the path's ending names: .tsv, .json, .jsonl, .parquet or .xlsx."""
    from scaleplan.runs.ledger import refuse_to_replace_ledger

    refuse_to_replace_ledger(path)
    write_atomically(path, encode_table(table, Path(path).suffix.lower()))


def encode_table(table: pl.DataFrame, suffix: str = ".csv") -> bytes:
    table, buffer = table.with_columns(whole_numbers(cells) for cells in table), BytesIO()
    if "loss" in table and "step" in table:
        # Read back, the loss that was chosen must still be the one.
        table = table.rename({name: f"{name}_unused" for name in table.columns if outranks_bare_loss(name)})
    if suffix == ".parquet":
        table.write_parquet(buffer)
    elif suffix == ".json":
        table.write_json(buffer)
    elif suffix in (".jsonl", ".ndjson"):
        table.write_ndjson(buffer)
    elif suffix == ".xlsx":
        _write_workbook(table, buffer)
    else:
        columns = [_guarded(cells) if cells.dtype == pl.String else cells for cells in table]
        guarded = pl.DataFrame(dict(zip(_guarded(pl.Series(table.columns)), columns, strict=True)))
        guarded.write_csv(buffer, separator="\t" if suffix == ".tsv" else ",")
    return buffer.getvalue()


def _guarded(text: pl.Series) -> pl.Series:
    """An apostrophe stops a spreadsheet from running a cell. The reader takes it off again."""
    return text.str.replace(_FORMULA, "'$1")


def _write_workbook(table: pl.DataFrame, buffer: BytesIO) -> None:
    if table.height >= 2**20 or table.width > 2**14:
        raise InputError(f"A workbook cannot hold {table.height:,} rows of {table.width:,} columns. Write a .csv file.")
    from xlsxwriter import Workbook  # type: ignore[import-untyped]

    with Workbook(buffer, {"in_memory": True}) as book:
        page = book.add_worksheet("runs")
        for row, cells in enumerate([table.columns, *table.iter_rows()]):
            for column, cell in enumerate(cells):
                if isinstance(cell, int | float) and abs(cell) < float("inf"):
                    page.write_number(row, column, cell)
                elif cell is not None:
                    page.write_string(row, column, str(cell))
