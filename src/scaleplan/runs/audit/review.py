"""What the steps of the audit know about a table, and share."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scaleplan.arrays import Bools, Floats, Ints
from scaleplan.runs import grouping
from scaleplan.runs.options import Options
from scaleplan.runs.sheet import Sheet

FURTHER_INPUTS = ("unique_tokens", "active_params", "experts")
SWEPT = ("lr", "batch_size", "batch_sequences")


class Review:
    """Rows are never moved while they are judged: each step narrows `kept`."""

    def __init__(self, sheet: Sheet, options: Options) -> None:
        self.sheet = sheet
        self.options = options
        self.scales = [name for name in ("params", "tokens", "flops") if name in sheet][:2]
        self.inputs = [
            name for name in dict.fromkeys((*self.scales, *FURTHER_INPUTS, *options.inputs)) if name in sheet
        ]
        """The columns that a loss is a function of."""
        self.clock = next((name for name in ("tokens", "flops", "step") if name in sheet), None)
        """The column that grows as a run trains."""
        self.by = [sheet.require(options.by, "Change --by.")] if options.by else []
        self.mixed = [sheet.require(name, "Change --mix.") for name in options.mix]
        self.loss = self.numbers("loss")
        self.kept = np.ones(len(sheet), dtype=bool)
        self.has_curves = False
        """Whether any run has several rows."""
        self.logged = np.zeros(len(sheet), dtype=bool)
        """Rows of runs whose points lie as close together as a log's."""
        self.midway = np.zeros(len(sheet), dtype=bool)
        """Checkpoints before the end of a run. They share the fate of its end."""
        self.blew_up = np.zeros(len(sheet), dtype=bool)
        """Runs that were tried and diverged."""
        self._labels: dict[str, pl.Series] = {}

    @cached_property
    def runs(self) -> Ints:
        return np.arange(len(self.sheet), dtype=np.int64)

    @cached_property
    def time(self) -> Floats:
        time = self.numbers(self.clock) if self.clock else np.ones(len(self.sheet))
        return np.nan_to_num(time) if self.clock == "step" else time

    @property
    def finals(self) -> Bools:
        return self.kept & ~self.midway

    @cached_property
    def cells(self) -> grouping.Keys:
        """Equal for rows of one group, size and token count. Batches round the tokens, so 1% counts as equal."""
        exact = [name for name in self.inputs if name != self.clock]
        with np.errstate(all="ignore"):
            return self.keys(*self.by, *exact, "context", np.rint(np.log(self.time) * 100))

    @cached_property
    def crowded(self) -> Bools:
        """Ends of runs that share their cell with another. Only these can be a sweep, seeds or a hidden mixture."""
        crowded = self.finals | self.blew_up
        crowded[crowded] = grouping.repeated(self.cells[crowded])
        return crowded

    def numbers(self, name: str) -> Floats:
        """A standard column, with NaN for blanks."""
        return self.sheet[name].to_numpy()

    def labels(self, name: str) -> pl.Series:
        """The values that a column takes."""
        if name not in self._labels:
            cells = self.sheet[name]
            self._labels[name] = (
                cells.head(1) if cells.eq_missing(cells.head(1)).all() else cells.unique()
            ).drop_nulls()
        return self._labels[name]

    def keys(self, *columns: str | pl.Series | NDArray[Any], at: Ints | None = None) -> grouping.Keys:
        """Equal for rows that agree in those of `columns` that the table has. `at` picks the rows."""
        present = [column for column in columns if not isinstance(column, str) or column in self.sheet]
        values = [self.sheet[name] if isinstance(name, str) else name for name in present]
        return grouping.keys(values, len(self.sheet)) if at is None else grouping.keys([v[at] for v in values], len(at))

    def report(self, where: Bools, code: str, message: str, severity: Literal["note", "warning"] = "note") -> None:
        if where.any():
            self.sheet = self.sheet.report(code, message, where, severity)

    def leave_out(self, where: Bools, code: str, reason: str, severity: Literal["note", "warning"] = "warning") -> None:
        """Leave out rows, and the checkpoints that led to them."""
        where = where & self.kept
        if not where.any():
            return
        if self.midway.any():
            where |= self.kept & self.midway & (grouping.count(self.runs, where & ~self.midway) > 0)
        self.report(where, code, f"Left out {{rows}}: {reason}", severity)
        self.kept = self.kept & ~where
