"""From a file, a frame or a dict of columns to `Runs`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scaleplan.arrays import Ints
from scaleplan.quantities import Quantity
from scaleplan.runs.audit import audit
from scaleplan.runs.naming import SCALES, name_columns
from scaleplan.runs.options import Options
from scaleplan.runs.selecting import NoRowsError
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.sources import load, stack
from scaleplan.runs.standardising import standardise
from scaleplan.runs.table import Provenance, Runs, stated_param_count


def read_runs(
    source: Any,
    *,
    column: Mapping[str, str] | None = None,
    where: Mapping[str, object] | None = None,
    assume: Mapping[str, object] | None = None,
    all_rows: bool = False,
    checkpoints: str | None = None,
    by: str | None = None,
    mix: str | Sequence[str] = (),
    inputs: Sequence[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    tracker: str | None = None,
    flops_per_param_token: Quantity | None = None,
) -> Runs:
    """Read a table of runs and audit it. Every row that is left out is named in the result's `findings`.

    Args:
        source: A file, `-` for standard input, a folder of logs, `wandb:entity/project`, `mlflow:URL`, a frame,
            a dict of columns, a list of those, or `Runs`. `Runs` are audited again from what was first read, with
            these options added to their own.
        column: The header of each standard column that is not recognised, as `{"loss": "eval/c4"}`.
            An empty header says that the table has no such column.
        where: The rows to keep, as `{"dataset": "rpj", "role": ["fit", "extra"], "params": "<=1B"}`.
        assume: Values that the table lacks, as `{"context": 2048}`, or `{"small-*:params": "125M"}` for the
            runs or files whose name fits a pattern.
        all_rows: Take every row that has its numbers as a finished run of its own.
        checkpoints: `keep` or `drop` the points before the end of each run. By default they are left out
            where the ends are enough to fit.
        by: A column whose groups will be fitted apart. Each group is audited by itself.
        mix: Columns, such as the corpus, whose several values are to be pooled on purpose.
        inputs: The columns that a law needs. They are required, and tell runs apart.
        decimal: The decimal mark, `.` or `,`, for a table that does not show it.
        sheet: The sheet of a workbook.
        tracker: Whose logs to read in a folder that holds several kinds: `wandb`, `mlflow`, `tensorboard`,
            `trainer` or `lightning`.
        flops_per_param_token: Replaces the 6 in C = 6ND, where params or tokens come from flops.
    """
    keywords: dict[str, object] = {"column": column, "where": where, "assume": assume, "all_rows": all_rows}
    keywords |= {"checkpoints": checkpoints, "by": by, "mix": mix, "inputs": inputs, "decimal": decimal, "sheet": sheet}
    keywords |= {"tracker": tracker, "flops_per_param_token": flops_per_param_token}
    if isinstance(source, Runs):
        return _read_again(source, keywords)
    options = Options().updated(keywords)
    return _audited(load(source, options), options)


def standardised(sheets: Sequence[Sheet], options: Options) -> Sheet:
    """The selected rows of all sheets, under the standard names."""
    selected, misses = [], []
    has_table = not all(sheet.attempts for sheet in sheets)
    for sheet in sheets:
        own = _for_ledger(sheet, options) if sheet.attempts and has_table else options
        try:
            selected.append(standardise(sheet.with_checkpoints() if options.checkpoints == "keep" else sheet, own))
        except NoRowsError as miss:
            misses.append(miss)
    if not selected:
        raise misses[0] if misses else NoRowsError("No runs were given: every row has been taken out.")
    return stack(selected)


def _for_ledger(sheet: Sheet, options: Options) -> Options:
    """Beside a table, options about columns that a ledger lacks are meant for the table."""
    own = {name: header for name, header in options.column.items() if not header or sheet.find(header)}
    options = options._replace(column=own)
    named = name_columns(sheet, options)
    return options._replace(where=tuple(each for each in options.where if each[0] in SCALES or named.find(each[0])))


def _audited(sheets: tuple[Sheet, ...], options: Options) -> Runs:
    usable, run_keys = audit(standardised(sheets, options), options)
    return Runs(
        usable.table,
        usable.rows,
        str(usable.places),
        usable.origins,
        usable.findings,
        stated_param_count(usable.table),
        run_keys,
        Provenance(sheets, options, usable.places, usable.derived),
    )


def audited_without(runs: Runs, rows: Sequence[int]) -> Runs:
    """As if the source had never had these rows, nor any copy of them."""
    assert runs.provenance
    again = _audited(_narrowed(runs.provenance.sheets, np.array(rows), without=True), runs.provenance.options)
    before, after = (
        {row for found in each.findings if found.code == "duplicate" for row in found.rows} for each in (runs, again)
    )
    return audited_without(again, sorted(copies)) if (copies := before - after - set(rows)) else again


def _narrowed(sheets: Sequence[Sheet], rows: Ints, *, without: bool = False) -> tuple[Sheet, ...]:
    parts = (sheet.take(np.isin(sheet.rows, rows, invert=without)) for sheet in sheets)
    return tuple(part for part in parts if len(part))


def _read_again(runs: Runs, given: Mapping[str, Any]) -> Runs:
    provenance = runs.provenance
    earlier = provenance.options if provenance else Options()
    options = earlier.updated(given)
    # A law that asks only for standard columns that are there changes nothing.
    if all(name in runs.origins for name in options.inputs) and options._replace(inputs=earlier.inputs) == earlier:
        return runs
    sheets = provenance.sheets if provenance else (replace(runs.sheet, origins={}, findings=runs.findings),)
    if provenance and provenance.narrowed:
        sheets = _narrowed(sheets, runs.rows)
    again = _audited(sheets, options)
    return replace(again, param_count=again.param_count or runs.param_count)
