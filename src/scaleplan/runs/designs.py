"""A table of runs that are yet to be trained: sizes and settings, with no loss."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from scaleplan.errors import InputError
from scaleplan.runs import cells, headers
from scaleplan.runs.audit.gaps import LARGEST
from scaleplan.runs.naming import SCALES
from scaleplan.runs.options import Options
from scaleplan.runs.places import listing
from scaleplan.runs.selecting import select
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.sources import load
from scaleplan.runs.standardising import plain_numbers, remedy_for, standardise

MOST_PLANNED = 100_000
_AMOUNTS = (*SCALES, "active_params", "unique_tokens")


def read_design(source: Any, options: Options) -> list[Sheet]:
    """Sizes, names and seeds get their standard names. Other columns are for the trainer, and stay as they are."""
    return [_design(sheet, options) for sheet in planned_rows(load(source, options))]


def planned_rows(sheets: Sequence[Sheet]) -> list[Sheet]:
    """The rows of a design or a pool that hold anything."""
    if (count := sum(map(len, sheets))) > MOST_PLANNED:
        sources = listing([str(sheet.places) for sheet in sheets])
        raise InputError(
            f"There are {count:,} planned runs in {sources}, and the limit is {MOST_PLANNED:,}. Give fewer."
        )
    return [_without_blank_rows(sheet) for sheet in sheets]


def as_finished(sheet: Sheet, outcomes: Container[str]) -> Sheet:
    """With a loss of 1 in place of the columns `outcomes`. Without a loss, rows would be read as steps of one log."""
    kept = [column for column in sheet.table if column.name not in outcomes]
    return replace(sheet, table=pl.DataFrame([*kept, pl.Series("loss", np.ones(len(sheet)))]))


def _without_blank_rows(written: Sheet) -> Sheet:
    """The audit knows a blank row by its missing loss, which no row has here."""
    filled = written.take(~np.all([cells.blank(column).to_numpy() for column in written.table], axis=0))
    if not len(filled):
        raise InputError(f"{written.places} has no rows. It needs a header and one row for each run.")
    return filled


def _design(written: Sheet, options: Options) -> Sheet:
    losses = [name for name in written.table.columns if headers.squash(name) == "loss"]
    for name, wanted in options.where:
        if written.find(name) in losses:  # while the real ones are still there
            written = select(written, name, wanted)
    options = options._replace(where=tuple(each for each in options.where if written.find(each[0]) not in losses))
    sheet = standardise(as_finished(written, losses), options.updated({"column": {"loss": "loss"}}))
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
