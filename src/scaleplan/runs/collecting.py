"""Gathering the runs of trackers, logs and exports into one table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from scaleplan.errors import InputError
from scaleplan.files import PathLike
from scaleplan.finding import Finding
from scaleplan.result import Result
from scaleplan.runs.audit import audit
from scaleplan.runs.options import Options
from scaleplan.runs.reading import standardised
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.sources import load, refuse_to_replace, stack
from scaleplan.runs.trackers.credentials import redact, without_credentials
from scaleplan.runs.writing import write_table


@dataclass(frozen=True, eq=False)
class Collection(Result):
    """Every evaluation of every run, failed ones too. `findings` say what the audit will make of them."""

    view = "collection"

    source: str
    runs: int
    rows: int
    origins: Mapping[str, str]
    findings: tuple[Finding, ...]
    table: pl.DataFrame = field(repr=False)
    sources: tuple[str, ...] = field(repr=False)

    def save(self, path: PathLike) -> None:
        """Write the table as CSV, or as the path's ending says: .tsv, .json, .jsonl, .parquet or .xlsx."""
        refuse_to_replace(path, self.sources)
        write_table(self.table, path)


def collect(source: Any, **reading: Any) -> Collection:
    """Gather runs into one table, to keep or to share. `reading` takes the keywords of `read_runs`.

    Unlike `read_runs` it leaves no run out, and it gives the table even where that lacks a size or a clear loss.
    `checkpoints="drop"` keeps only the last evaluation of each run.
    """
    options = Options().updated(reading)
    sheets = load(source, options)
    sheet = None
    try:
        sheet = standardised(sheets, options)
        findings = audit(sheet, options)[0].findings
    except InputError as error:
        if sheet is None and (options.column or options.where or options.assume):
            raise
        sheet = sheet or stack(sheets)
        findings = (*sheet.findings, Finding("not-ready", f"The table cannot be fitted as it is. {error}"))
    names = [name for name in ("run", "run_id", "params", "seed") if name in sheet and not sheet.follows_rule(name)]
    if options.checkpoints == "drop":
        sheet = _last_evaluations(sheet, names)
        findings = tuple(finding for finding in findings if finding.code != "checkpoints")
    # What 6ND gave would pass for a measurement once it was written down.
    origins = {name: origin for name, origin in sheet.origins.items() if not sheet.follows_rule(name)}
    table = without_credentials(sheet.for_saving().drop(sheet.origins.keys() - origins.keys()))
    table = table[[cells.name for cells in table if cells.count() or cells.name in origins]]
    runs = table.n_unique([name for name in names if name in table]) if "run" in table else table.height
    findings = tuple(replace(finding, message=redact(finding.message)) for finding in findings)
    return Collection(str(sheet.places), runs, table.height, origins, findings, table, sheet.places.sources)


def _last_evaluations(sheet: Sheet, names: list[str]) -> Sheet:
    clock = next((name for name in ("step", "tokens", "flops") if name in sheet), None)
    if "run" not in names or clock is None:
        return sheet
    time = pl.when(pl.col("loss").is_not_null()).then(clock) if "loss" in sheet else pl.col(clock)
    last = time.eq_missing(time.max().over(names)) | pl.col("run").is_null()
    return sheet.take(np.asarray(sheet.table.select(last).to_series()))
