"""Finding the table in a grid of cells that may have a title above it and remarks within it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from scaleplan.runs import headers
from scaleplan.runs.sheet import Sheet

HEADER_ROWS = 50
"""How far down the header is looked for."""

_TOTALS = {"total", "totals", "grand total", "sum", "average", "avg", "mean", "median"}


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, tuple[int, int]]:
    """The index of the row with the most known names, or else the most words, and that score."""
    scores = []
    for row in rows[:HEADER_ROWS]:
        names = [cell for cell in row if cell.strip() and cell.lstrip()[0] not in "0123456789-"]
        # A name that is not the header's would mislead only above the first row of numbers.
        scores.append((sum(map(headers.is_known, names)), len(names)))
        if len(row) > 1 and max(scores)[0] > 1 and sum(cell[:1].isdigit() for cell in row) > 1:
            break
    best = max(scores, default=(0, 0))
    return (scores.index(best) if scores else 0), best


def unique_names(header: Sequence[str]) -> list[str]:
    """The headers, trimmed. A repeated one gains spaces, so that it is still seen to rival the first."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, start=1):
        name = " ".join(cell.split()) or f"column {position}"
        # polars takes these for patterns wherever a column is named.
        name += " " * (name == "*" or name.endswith("$"))
        while name in names:
            name += " "
        names[name] = None
    return list(names)


def without_remarks(sheet: Sheet) -> Sheet:
    """Leave out empty rows, and with a note the rows that are no data: a lone remark, or the header again."""
    table = sheet.table
    if all(column.has_nulls() for column in table.get_columns()[1:]) and table.width:
        filled = table.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        remark = filled == 0
        if table.width > 1 and (first := table.to_series(0)).dtype == pl.String:
            # A lone name is a run that has no numbers yet, which is the audit's to name.
            start = "#" if headers.meaning(first.name) in headers.ALIASES["run"] else r"[^\s\d]"
            remark = (filled == 1) & first.str.contains(rf"^\s*{start}").fill_null(False).to_numpy()
        remark &= filled > 0
        sheet = sheet.report("remark", "Left out {rows}: a remark with no numbers.", remark).take(
            (filled > 0) & ~remark
        )
    if sheet.table.width > 1 and all(dtype == pl.String for dtype in sheet.table.dtypes):
        names = [name for name in sheet.table.columns if not name.startswith("column ")][-2:] or sheet.table.columns
        again = pl.all_horizontal(pl.col(name).str.strip_chars() == name for name in names)
        rule = pl.all_horizontal(pl.col(name).str.contains(r"^\s*:?[-=]{3,}:?\s*$") for name in names)
        marked = sheet.table.select((again | rule).fill_null(False)).to_series().to_numpy()
        sheet = sheet.report("remark", "Left out {rows}: a rule, or the header again.", marked).take(~marked)
    return _without_totals(sheet)


def _without_totals(sheet: Sheet) -> Sheet:
    """A sheet may end in rows of totals or means."""
    if sheet.table.dtypes[:1] != [pl.String]:
        return sheet
    totals = [str(label).strip(" :").lower() in _TOTALS for label in sheet.table.to_series(0)[-3:].to_list()]
    if not any(totals):
        return sheet
    marked = np.concatenate([np.zeros(len(sheet) - len(totals), dtype=bool), totals])
    return sheet.report("remark", "Left out {rows}: a summary of the other rows.", marked).take(~marked)
