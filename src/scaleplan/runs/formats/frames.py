"""Tables that are already in memory: frames, dicts of columns and lists of rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from scaleplan.errors import InputError
from scaleplan.runs import limits
from scaleplan.runs.formats.grid import unique_names, without_remarks
from scaleplan.runs.places import listing, quoted
from scaleplan.runs.sheet import Sheet


def read_frame(source: Any, name: str) -> Sheet:
    return without_remarks(Sheet.of(flattened(_frame(source, name), name), name))


def flattened(table: pl.DataFrame, name: str) -> pl.DataFrame:
    """Nested fields become columns such as `config.lr`, and whatever is neither number nor text becomes text."""
    limits.check_shape(name, *table.shape)
    columns = [column for cells in table for column in _leaves(cells)]
    return pl.DataFrame(dict(zip(unique_names([cells.name for cells in columns]), columns, strict=True)))


def _leaves(cells: pl.Series) -> Iterable[pl.Series]:
    if isinstance(cells.dtype, pl.Struct):
        for field in cells.struct.unnest():
            yield from _leaves(field.alias(f"{cells.name}.{field.name}"))
    elif cells.dtype in (pl.Categorical, pl.Enum):
        yield cells.cast(pl.String)
    elif cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        yield pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String)
    else:
        yield cells


def _frame(source: Any, name: str) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source if isinstance(source, pl.DataFrame) else source.head(limits.MOST_ROWS + 1).collect()
    if isinstance(source, Mapping):
        return from_columns(source.items(), name)
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        return from_records(source, name)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return from_columns(((field, source[field]) for field in source.dtype.names), name)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        # Column by column, since polars' own conversion needs pyarrow and refuses a column of mixed types.
        levels = [level for level in source.index.names if level is not None and level not in source.columns]
        frame = source.reset_index(levels) if levels else source
        return from_columns(((header, _from_pandas(cells)) for header, cells in frame.items()), name)
    if hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__"):
        return pl.DataFrame(source)
    raise InputError(
        f"Cannot read runs from a {type(source).__name__}. Give a path, a list of paths, a pandas, polars or Arrow "
        'frame, or a dict of columns such as {"params": [...], "tokens": [...], "loss": [...]}.'
    )


def _from_pandas(cells: Any) -> Any:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iufb":
        return pl.Series(cells.to_numpy(), nan_to_null=True)
    return cells.astype(object).where(cells.notna(), None).tolist()


def from_columns(columns: Iterable[tuple[object, Any]], name: str) -> pl.DataFrame:
    """A single value stands for a whole column."""
    pairs = list(columns)
    given = dict(zip(unique_names([str(header) for header, _ in pairs]), (cells for _, cells in pairs), strict=True))
    lengths = {
        header: len(cells)
        for header, cells in given.items()
        if hasattr(cells, "__len__") and not isinstance(cells, str) and getattr(cells, "ndim", None) != 0
    }
    if len(set(lengths.values())) > 1:
        sizes = listing([f"{quoted(header)} has {length}" for header, length in lengths.items()])
        raise InputError(f"The columns of {name} differ in length: {sizes}. Give each one value for every run.")
    height = max(lengths.values(), default=1)
    limits.check_shape(name, height, len(given))
    return pl.DataFrame(
        {header: _series(cells if header in lengths else [cells] * height) for header, cells in given.items()}
    )


def from_records(records: Sequence[Mapping[Any, Any]], name: str) -> pl.DataFrame:
    flat = [dict(flat_items(record)) for record in records]
    keys = dict.fromkeys(key for record in flat for key in record)
    limits.check_shape(name, len(flat), len(keys))
    return from_columns(((key, [record.get(key) for record in flat]) for key in keys), name)


def flat_items(record: Mapping[Any, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from flat_items(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _series(cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    if hasattr(cells, "__array__"):
        array = np.asarray(cells)
        if array.ndim == 1 and array.dtype.kind in "iufb":
            return pl.Series(array.astype(np.float64, copy=False) if array.dtype.kind == "f" else array)
        cells = array.tolist()
    values = [cell.item() if getattr(cell, "ndim", None) == 0 else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {bool} or (kinds == {int} and all(abs(value or 0) < 2**63 for value in values)):
        return pl.Series(values)
    if kinds <= {int, float} and all(not isinstance(value, int) or abs(value) < 1e308 for value in values):
        return pl.Series([None if value is None else float(value) for value in values], dtype=pl.Float64)
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
