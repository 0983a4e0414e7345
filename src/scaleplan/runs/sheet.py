"""`Sheet`: a table on its way to becoming `Runs`, which remembers where each row came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
import polars as pl

from scaleplan.arrays import Bools, Ints
from scaleplan.errors import InputError
from scaleplan.finding import Finding
from scaleplan.runs.headers import meaning, squash
from scaleplan.runs.places import Places, listing, quoted

if TYPE_CHECKING:
    from scaleplan.runs.ledger import Attempt

MOST_NAMED_ROWS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Sheet:
    """`origins` gives the header behind each standard column, or the formula for those in `derived`."""

    table: pl.DataFrame
    rows: Ints
    places: Places
    origins: Mapping[str, str] = field(default_factory=dict)
    derived: frozenset[str] = frozenset()
    findings: tuple[Finding, ...] = ()
    with_curves: "Callable[[], Sheet] | None" = None
    """For a source that keeps its curves apart from its results: the same rows, with their earlier points."""
    attempts: "tuple[Attempt, ...]" = ()
    """For a ledger: all of them, with or without a row."""

    @classmethod
    def of(cls, table: pl.DataFrame, source: str, first_row: int = 1) -> Self:
        return cls(table, np.arange(first_row, first_row + table.height, dtype=np.int64), Places((source,)))

    def __len__(self) -> int:
        return self.table.height

    def __contains__(self, name: str) -> bool:
        return name in self.table

    def __getitem__(self, name: str) -> pl.Series:
        return self.table.get_column(name)

    def find(self, name: str) -> str | None:
        """The column that a user means: by its header in the source or its present name, in any case or spacing."""
        known = {column: column for column in self.table.columns}
        known |= {header: column for column, header in self.origins.items() if column in self}
        alike = (column for header, column in known.items() if squash(header) == squash(name) != "")
        return known.get(name) or next(alike, None)

    def require(self, name: str, remedy: str = "") -> str:
        """As `find`, for a column that has to be there."""
        if (column := self.find(name)) is not None:
            return column
        from difflib import get_close_matches

        near = [quoted(header) for header in get_close_matches(name, self.table.columns)]
        hint = f"Did you mean {' or '.join(near)}? " if near else ""
        raise InputError(f"{self.places} has no column {quoted(name)}. {hint}{self.inventory()} {remedy}".strip())

    def inventory(self) -> str:
        headers = [self.header(column) for column in self.table.columns if column not in self.derived]
        return f"Its columns are {listing([quoted(header) for header in headers], most=40)}."

    def header(self, column: str) -> str:
        """What the source calls a column."""
        return column if column in self.derived else self.origins.get(column, column)

    def follows_rule(self, column: str) -> bool:
        """Whether a column was worked out from C = 6ND."""
        formula = self.origins[column] if column in self.derived else ""
        return formula.startswith("flops /") or formula.endswith("params x tokens")

    @property
    def names_models(self) -> bool:
        """Whether `run` came from a header such as `model`, which often labels a size and not one run."""
        return meaning(self.origins.get("run", "")) in ("model", "modelname", "experiment", "expname")

    @property
    def counts_steps(self) -> bool:
        """Whether `step` came from a header such as `steps`, which is often a finished run's length."""
        return self.header("step").lower().endswith("s")

    def for_saving(self) -> pl.DataFrame:
        """The table with its main columns first, under headers that will be read as the source's were."""
        first = [name for name in ("run", "params", "tokens", "flops", "loss") if name in self]
        table = self.table[list(dict.fromkeys([*first, *self.table.columns]))]
        return table.rename({"run": self.origins["run"]}) if self.names_models else table

    def take(self, keep: Bools) -> Self:
        return self if keep.all() else replace(self, table=self.table.filter(keep), rows=self.rows[keep])

    def with_checkpoints(self) -> Self:
        """Earlier points share the number of their run's row."""
        if self.with_curves is None:
            return self
        curves = self.with_curves()
        rows = curves.rows + self.places.offsets[0]
        return replace(self, table=curves.table, rows=rows).take(np.isin(rows, self.rows))

    def with_columns(self, *columns: pl.Series | pl.Expr) -> Self:
        return replace(self, table=self.table.with_columns(columns)) if columns else self

    def rename(self, old: str, new: str) -> Self:
        origins = {new if name == old else name: origin for name, origin in self.origins.items()}
        derived = frozenset(new if name == old else name for name in self.derived)
        return replace(self, table=self.table.rename({old: new}), origins=origins, derived=derived)

    def derive(self, name: str, values: pl.Expr, formula: str) -> Self:
        """Work out a column, or only its blanks where the source has it."""
        if name in self and self[name].null_count() < len(self):
            return self.with_columns(pl.col(name).fill_null(values)) if self[name].has_nulls() else self
        sheet = self.with_columns(values.alias(name))
        return replace(sheet, origins={**self.origins, name: formula}, derived=self.derived | {name})

    def cite(self, where: Bools | Ints) -> str:
        """Some rows by number and, where runs have names, by name."""
        index = np.flatnonzero(where) if where.dtype == bool else np.asarray(where, dtype=np.int64)
        if "run" not in self.origins:
            return self.places.cite(self.rows[index])
        names = self["run"].gather(index[:MOST_NAMED_ROWS])
        if len(index) <= 3:
            return self.places.cite(self.rows[index], names.to_list())
        runs = [quoted(name) for name in names.unique(maintain_order=True).head(4) if name is not None]
        few = 0 < len(runs) <= 3 and len(index) <= MOST_NAMED_ROWS
        return self.places.cite(self.rows[index]) + (f" ({listing(runs)})" if few else "")

    def report(
        self, code: str, message: str, where: Bools | Ints | None = None, severity: Literal["note", "warning"] = "note"
    ) -> Self:
        """Add a finding. `{rows}` in the message cites the rows `where`; if there are none, nothing is added."""
        rows = self.rows[:0] if where is None else self.rows[where]
        if where is not None:
            if not len(rows):
                return self
            message = message.replace("{rows}", self.cite(where), 1)
        return replace(self, findings=(*self.findings, Finding(code, message, tuple(rows.tolist()), severity)))

    def refuse(self, column: str, where: Bools, problem: str, remedy: str) -> InputError:
        """The error for the bad cells of a column: file, row, value and remedy."""
        first, *others = np.flatnonzero(where)[:1000].tolist()
        place = self.places.cite(self.rows[[first]])
        place = place if len(self.places.sources) > 1 else f"{self.places}, {place}"
        more = f" See also {self.places.cite(self.rows[where][1:])}." if others else ""
        value = quoted(self[column][first])
        return InputError(f"{place}: {quoted(self.header(column))} is {value}, {problem}.{more} {remedy}")
