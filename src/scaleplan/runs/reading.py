"""From a file, a frame or a dict of columns to `Runs`."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from scaleplan.runs.table import Runs


def read_runs(
    source: Any,
    *,
    column: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
    all_rows: bool = False,
    by: str | None = None,
) -> Runs:
    """Read a table of runs. `by` names a column whose groups will be fitted apart."""
    if isinstance(source, Runs):
        return source
    is_file = isinstance(source, str | os.PathLike)
    table = pl.read_csv(source, infer_schema_length=None) if is_file else pl.DataFrame(source)
    table = table.with_row_index("_row", offset=2 if is_file else 1)
    table = table.with_columns(pl.col(header).alias(name) for name, header in (column or {}).items())
    for name, value in (where or {}).items():
        table = table.filter(pl.col(name).cast(pl.String) == str(value))
    known = [name for name in ("params", "tokens", "flops", "loss") if name in table.columns]
    table = table.with_columns(pl.col(known).cast(pl.Float64))
    rows = table["_row"].to_numpy().astype(np.int64)
    return Runs(table.drop("_row"), rows, str(source) if is_file else "the table", {name: name for name in known})
