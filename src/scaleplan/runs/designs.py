"""A table of runs that are yet to be trained: sizes and settings, with no loss."""

from typing import Any

import numpy as np
import polars as pl

from scaleplan.errors import InputError
from scaleplan.runs import cells, headers
from scaleplan.runs.audit.gaps import LARGEST
from scaleplan.runs.naming import SCALES
from scaleplan.runs.options import Options
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.sources import load
from scaleplan.runs.standardising import plain_numbers, remedy_for, standardise

_AMOUNTS = (*SCALES, "active_params", "unique_tokens")


def read_design(source: Any, options: Options) -> list[Sheet]:
    """Sizes, names and seeds get their standard names. Other columns are for the trainer, and stay as they are."""
    return [_design(sheet, options) for sheet in load(source, options)]


def without_blank_rows(written: Sheet) -> Sheet:
    """The audit knows a blank row by its missing loss, which no row has here."""
    filled = written.take(~np.all([cells.blank(column).to_numpy() for column in written.table], axis=0))
    if not len(filled):
        raise InputError(f"{written.places} has no rows. It needs a header and one row for each run.")
    return filled


def _design(written: Sheet, options: Options) -> Sheet:
    written = without_blank_rows(written)
    losses = [name for name in written.table.columns if headers.squash(name) == "loss"]
    blank = written.with_columns(pl.lit(None, pl.Float64).alias("loss"))
    sheet = standardise(blank, options.updated({"column": {"loss": "loss"}}))
    for name in ("params", "tokens"):
        if name not in sheet:
            raise InputError(
                f"{sheet.places} has no column for {name}. {written.inventory()} {remedy_for(sheet, name)}"
            )
    for name in filter(sheet.__contains__, _AMOUNTS):
        values = sheet[name].to_numpy()
        bad = ~((values >= 1) & (values < LARGEST))
        if name not in ("params", "tokens"):
            bad &= sheet[name].is_not_null().to_numpy()
        if bad.any():
            raise sheet.refuse(name, bad, "but must be a number, at least 1", "Correct it, or remove the row.")
    standard = [name for name in ("run", *_AMOUNTS, "seed") if name in sheet]
    replaced = {*standard, *losses, *(sheet.origins[name] for name in standard if name != "run")}
    chosen = written.take(np.isin(written.rows, sheet.rows))
    others = [
        plain_numbers(chosen, column.name, options.decimal) if column.dtype == pl.String else column
        for column in chosen.table
        if column.name not in replaced
    ]
    return Sheet(sheet.table[standard].with_columns(others), sheet.rows, sheet.places)
