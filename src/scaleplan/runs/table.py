"""`Runs`: the one validated table that everything later works from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scaleplan.arrays import Bools, Floats, Ints
from scaleplan.errors import InputError
from scaleplan.files import PathLike
from scaleplan.finding import Finding, cite_rows
from scaleplan.result import Result
from scaleplan.runs import cells, grouping, headers
from scaleplan.runs.audit.mixtures import sole_kinds
from scaleplan.runs.naming import STANDARD
from scaleplan.runs.options import Options
from scaleplan.runs.places import Places
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.standardising import remedy_for


class Provenance(NamedTuple):
    """What was read and how, so that it can be read again with further options."""

    sheets: tuple[Sheet, ...]
    options: Options
    places: Places
    derived: frozenset[str]
    narrowed: bool = False
    """Whether the user has since taken only some of the rows."""


@dataclass(frozen=True, eq=False)
class Runs(Result):
    """The usable rows of a source, under the standard column names. Other columns are kept.

    `rows` gives each row's number in the source, numbered on through several files.
    `origins` says where each standard column came from.
    """

    view = "runs"

    table: pl.DataFrame = field(repr=False)
    rows: Ints
    source: str
    origins: Mapping[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    param_count: str | None = None
    """What `params` counts, where the table says: total, non-embedding or with-head."""
    run_keys: Ints | None = field(default=None, repr=False)
    """Equal for the points of one run; None where each row is a run."""
    provenance: Provenance | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return self.table.height

    def __contains__(self, name: str) -> bool:
        return name in self.table or (name not in STANDARD and self.sheet.find(name) is not None)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column by its standard name, or by its header in the source."""
        return self.table[self._column(name)].to_numpy()

    def numbers(self, name: str) -> Floats:
        """A column as floats, with NaN for blanks. `7B`, `41%` and a unit in the header are understood."""
        column = self._column(name)
        decimal = self.provenance.options.decimal if self.provenance else None
        scale = 1.0 if column in self.origins else headers.scale(column)
        return cells.numbers(self.sheet, column, decimal, scale).to_numpy()

    def _column(self, name: str) -> str:
        """A standard name has its standard meaning, whatever the source meant by it."""
        if name in self.table:
            return name
        if name in STANDARD:
            raise InputError(f"{self.source} has no column for {name}. {remedy_for(self.sheet, name)}")
        return self.sheet.require(name)

    @cached_property
    def sheet(self) -> Sheet:
        if self.provenance is None:
            return Sheet(self.table, self.rows, Places((self.source,)), self.origins)
        return Sheet(self.table, self.rows, self.provenance.places, self.origins, self.provenance.derived)

    @property
    def logs_flops(self) -> bool:
        """Whether `flops` was measured beside params and tokens, and not worked out from them."""
        return all(name in self.table and not self.sheet.follows_rule(name) for name in ("params", "tokens", "flops"))

    @property
    def kinds(self) -> dict[str, str]:
        """The corpus and the tokenizer that all the runs share, by column."""
        return sole_kinds(self.table)

    @cached_property
    def run_ids(self) -> Ints:
        """0, 1, ... for each row; points of one training run share a number."""
        return np.arange(len(self), dtype=np.int64) if self.run_keys is None else grouping.labels(self.run_keys)

    @property
    def run_count(self) -> int:
        return int(self.run_ids.max(initial=-1)) + 1

    def public(self) -> dict[str, Any]:
        """The main columns come too, so that a script can see what will be fitted."""
        fitted = [name for name in ("run", "params", "tokens", "flops", "loss") if name in self.table]
        columns = {name: self.table[name].to_list() for name in fitted}
        return {**super().public(), "run_count": self.run_count, "run_ids": self.run_ids, **columns}

    def cite(self, where: Bools | Ints) -> str:
        """Some of the rows for a message, as `rows 3 ('small') and 9 ('large')`."""
        return self.sheet.cite(where)

    def located(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        """Findings that knew only a row's running number, now citing its file and its row there."""
        if len((places := self.sheet.places).sources) < 2:
            return tuple(findings)
        return tuple(
            replace(each, message=each.message.replace(cite_rows(each.rows), places.cite(np.array(each.rows))))
            if each.rows and each not in self.findings
            else each
            for each in findings
        )

    def take(self, keep: Bools) -> "Runs":
        """The rows where `keep` is true."""
        table = self.table.filter(keep)
        return replace(
            self,
            table=table,
            rows=self.rows[keep],
            param_count=stated_param_count(table) or self.param_count,
            run_keys=None if self.run_keys is None else self.run_keys[keep],
            provenance=self.provenance and self.provenance._replace(narrowed=True),
        )

    def save(self, path: PathLike) -> None:
        """Write the table as CSV, or as the path's ending says: .tsv, .json, .jsonl, .parquet or .xlsx."""
        from scaleplan.runs.writing import write_table

        write_table(self.sheet.for_saving(), path)


def stated_param_count(table: pl.DataFrame) -> str | None:
    """The way of counting parameters, if the table states one and only one."""
    if "param_count" not in table:
        return None
    stated = {headers.CONVENTIONS.get(headers.squash(value)) for value in table["param_count"].unique().drop_nulls()}
    return stated.pop() if len(stated) == 1 else None
