"""A table of runs: which column became what, and what the audit found."""

from collections.abc import Mapping

import polars as pl

from scaleplan.costs.counting import PARAM_COUNTS
from scaleplan.quantities import format_quantity
from scaleplan.runs.places import counted
from scaleplan.runs.table import Runs
from scaleplan.views.page import Facts, Page, Table


def describe(runs: Runs) -> Page:
    title = counted(runs.run_count, "usable run")
    if runs.run_count != len(runs):
        title = f"{len(runs):,} usable rows from {counted(runs.run_count, 'run')}"
    blocks: list[Table | Facts] = [columns(runs.table, runs.origins)]
    if runs.param_count:
        blocks.append(Facts([("Size", f"Counts {PARAM_COUNTS[runs.param_count]}.")]))
    conclusion = "" if runs.findings else "The audit found nothing to report."
    return Page(f"{title} in {runs.source}", blocks, runs.findings, conclusion)


def columns(table: pl.DataFrame, origins: Mapping[str, str]) -> Table:
    first = [name for name in ("params", "tokens", "flops", "loss") if name in origins]
    rows = [(name, _values(table[name]), origins[name]) for name in dict.fromkeys([*first, *origins]) if name in table]
    return Table(("Column", "Values", "From"), rows)


def _values(cells: pl.Series) -> str:
    if not cells.dtype.is_numeric():
        distinct = cells.drop_nulls().unique()
        return f"{distinct[0]!s:.30}" if len(distinct) == 1 else f"{len(distinct):,} different"
    known = cells.filter(cells.is_finite()).to_numpy()
    ends = (
        [format_quantity(float(end), 4, of=cells.name) for end in (known.min(), known.max())]
        if len(known)
        else ["blank"]
    )
    return " to ".join(dict.fromkeys(ends))
