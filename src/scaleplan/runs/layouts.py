"""Exports that spread a run over columns, or a step over rows."""

from dataclasses import replace

import polars as pl

from scaleplan.runs import headers, limits
from scaleplan.runs.sheet import Sheet

_ROW = "\0row"


def one_row_per_point(sheet: Sheet) -> Sheet:
    """A sheet with one row for each step of each run, and one column for each metric."""
    names = sheet.table.columns
    if len(names) > 1 and " - " not in names[0] and all(" - " in name for name in names[1:]):
        return _from_chart(sheet)
    squashed = {headers.squash(name): name for name in names}
    metric = next((squashed[name] for name in ("key", "metric", "tag") if name in squashed), None)
    if metric and "value" in squashed and not any(map(headers.is_loss, names)):
        return _from_long(sheet, metric, squashed["value"])
    return sheet


def _from_chart(sheet: Sheet) -> Sheet:
    """W&B's chart export: an x column, then `run - metric` with twins for the least and the most."""
    axis, *series = sheet.table.columns
    runs: dict[str, list[pl.Series]] = {}
    for header in series:
        run, _, metric = header.rpartition(" - ")
        if not metric.endswith(("__MIN", "__MAX")) and metric not in ("_step", axis):
            runs.setdefault(run, []).append(sheet[header].alias(metric))
    parts = [
        pl.DataFrame([pl.Series(_ROW, sheet.rows), sheet[axis], *metrics])
        .filter(pl.any_horizontal(cells.is_not_null() for cells in metrics))
        .with_columns(run=pl.lit(run))
        for run, metrics in runs.items()
    ]
    return _with_rows(sheet, pl.concat(parts, how="diagonal_relaxed")) if parts else sheet


def _from_long(sheet: Sheet, metric: str, value: str) -> Sheet:
    """One row for each metric of each step, as MLflow and TensorBoard export them."""
    clocks = ("timestamp", "walltime", "time")
    keys = [name for name in sheet.table.columns if name not in (metric, value) and headers.squash(name) not in clocks]
    if not keys:
        return sheet
    table = sheet.table.with_columns(pl.Series(_ROW, sheet.rows)).with_columns(pl.col(_ROW).min().over(keys))
    limits.check_shape(str(sheet.places), table[_ROW].n_unique(), table[metric].n_unique())
    table = table.filter(~pl.col(metric).cast(pl.String).is_in(keys))
    return _with_rows(sheet, table.pivot(metric, index=[_ROW, *keys], values=value, aggregate_function="last"))


def _with_rows(sheet: Sheet, table: pl.DataFrame) -> Sheet:
    return replace(sheet, table=table.drop(_ROW), rows=table[_ROW].to_numpy())
