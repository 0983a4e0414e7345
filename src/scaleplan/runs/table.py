"""`Runs`: the one validated table that everything later works from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scaleplan.arrays import Bools, Floats, Ints
from scaleplan.errors import InputError, unknown
from scaleplan.files import PathLike, write_atomically
from scaleplan.finding import Finding


@dataclass(frozen=True, eq=False)
class Runs:
    """The usable rows of a source, under the standard column names. Other columns are kept.

    `rows` gives each row's number in the source, and `origins` says where each standard column came from.
    """

    table: pl.DataFrame
    rows: Ints
    source: str
    origins: Mapping[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    param_count: str | None = None
    """What `params` counts, where the table says: total, non-embedding or with-head."""

    def __len__(self) -> int:
        return self.table.height

    def __contains__(self, name: str) -> bool:
        return name in self.table.columns

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self:
            raise unknown(f"column in {self.source} named", name, self.table.columns)
        return self.table[name].to_numpy()

    def numbers(self, name: str) -> Floats:
        """A column as floats, with NaN for blanks."""
        try:
            return np.asarray(self[name], dtype=np.float64)
        except ValueError as error:
            raise InputError(f"{self.source}: {error}") from error

    @property
    def logs_flops(self) -> bool:
        """Whether `flops` was measured beside params and tokens, and not worked out from them."""
        return self.origins.get("flops") == "flops" and "params" in self and self.origins.get("tokens") == "tokens"

    @property
    def run_ids(self) -> Ints:
        """0, 1, ... for each row; points of one training run share a number."""
        if "run" not in self:
            return np.arange(len(self), dtype=np.int64)
        return self.table["run"].rank("dense").to_numpy().astype(np.int64) - 1

    def take(self, keep: Bools) -> "Runs":
        """The rows where `keep` is true."""
        return replace(self, table=self.table.filter(keep), rows=self.rows[keep])

    def save(self, path: PathLike) -> None:
        """Write the table as CSV."""
        write_atomically(path, self.table.write_csv().encode())
