"""`Trials`: every run of a sweep, with those that the audit left out as untuned or diverged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scaleplan.arrays import Bools, Floats, Ints
from scaleplan.errors import InputError
from scaleplan.finding import Finding, cite_rows
from scaleplan.runs import cells, grouping, headers
from scaleplan.runs.audit import before_tuning, tuning
from scaleplan.runs.audit.divergence import FAR_ABOVE
from scaleplan.runs.audit.review import FURTHER_INPUTS, Review
from scaleplan.runs.reading import standardised
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.standardising import remedy_for
from scaleplan.runs.table import Runs

SAME = 0.03
"""Values this close in log are one: tables round their rates, and batches round the tokens."""
_WIDTH = re.compile("(model)?width|dmodel|hiddensize|hiddendim|nembd|embeddim|modeldim|dim")


@dataclass(frozen=True, eq=False)
class Trials:
    """One entry for each run. A cell is the runs of one model and token count, and cells are numbered from 0."""

    source: str
    rows: Ints
    cell: Ints
    lr: Floats
    batch: Floats | None
    loss: Floats
    """Infinite where the run diverged."""
    scales: dict[str, Floats]
    """Of each cell: those of `params`, `tokens` and `width` that the table has."""
    model: Ints
    """Of each cell: equal for those that differ only in tokens."""
    findings: tuple[Finding, ...]

    @cached_property
    def stable(self) -> Bools:
        return np.isfinite(self.loss)

    @cached_property
    def best(self) -> Ints:
        """The best run of each cell."""
        order = np.lexsort((self.loss, self.cell))
        return order[np.flatnonzero(np.diff(self.cell[order], prepend=-1))]

    @cached_property
    def excess(self) -> Floats:
        """Log loss above the best of the cell."""
        return np.log(self.loss / self.loss[self.best][self.cell])

    def tried(self, values: Floats) -> Ints:
        """How many different values each cell has."""
        first = grouping.occurrence(grouping.keys([self.cell, alike(values)], len(values))) == 0
        return np.bincount(self.cell[first])

    def swept(self) -> "Trials":
        """Without cells of one setting, which would pass for evidence at their scale."""
        varied = self.tried(self.lr) > 1
        varied |= self.batch is not None and self.tried(self.batch) > 1
        if (kept := varied[self.cell]).all():
            return self
        rows = tuple(self.rows[~kept].tolist())
        message = f"Left out {cite_rows(rows)}: no other setting was tried at that size and token count."
        return Trials(
            self.source,
            self.rows[kept],
            (np.cumsum(varied) - 1)[self.cell[kept]],
            self.lr[kept],
            None if self.batch is None else self.batch[kept],
            self.loss[kept],
            {name: values[varied] for name, values in self.scales.items()},
            grouping.labels(self.model[varied]),
            (*self.findings, Finding("not-swept", message, rows, "note")),
        )


def alike(values: Floats) -> Ints:
    """0, 1, ... in rising order, equal for values that differ only by rounding."""
    distinct, inverse = np.unique(np.log(values), return_inverse=True)
    starts = [0]
    while (start := int(np.searchsorted(distinct, distinct[starts[-1]] + SAME))) < len(distinct):
        starts.append(start)
    return np.searchsorted(starts, inverse, side="right") - 1


def trials_of(runs: Runs, leave_out: Sequence[int] = ()) -> Trials:
    """The sweep behind audited runs, from the sheets that they keep."""
    review = _before_tuning(runs)
    sheet = review.sheet
    if "lr" not in sheet:
        raise InputError(
            f"{runs.source} has no column of learning rates. {sheet.inventory()} Name it with --column lr=HEADER, "
            "or use a published law, as in preset:steplaw."
        )
    if "flops" in sheet and "params" not in sheet and "tokens" not in sheet:
        raise InputError(
            f"{runs.source} gives only flops, which do not tell models apart. {remedy_for(sheet, 'params')}"
        )
    if absent := sorted(set(leave_out) - set(sheet.rows.tolist())):
        raise InputError(f"{runs.source} has no run in {cite_rows(absent)}, so there is none to leave out.")
    ended = (review.finals | review.blew_up) & ~np.isin(sheet.rows, leave_out)
    # A cell that the audit or the user left out as a whole stays out.
    used = ended & np.isin(review.cells, review.cells[np.isin(sheet.rows, runs.rows)])
    lr, batch, width = tuning.peak_of(review, "lr"), _batch(review, used), _width(review)
    scales = {name: review.numbers(name) for name in ("params", "tokens") if name in sheet}
    scales |= {} if width is None else {"width": width}
    stated = np.logical_and.reduce([values > 0 for values in (lr, *scales.values(), lr if batch is None else batch)])
    message = "Left out {rows}: the learning rate or batch size is blank or not above zero."
    sheet = sheet.report("blank-setting", message, used & ~stated, "warning")
    at = np.flatnonzero(used & stated)
    loss = np.where(review.blew_up, np.inf, review.loss)[at]
    if not np.isfinite(loss).any():
        raise InputError(f"{runs.source} has no finished run that states its learning rate.")
    sizes = [alike(values[at]) for name, values in scales.items() if name != "tokens"]
    model = grouping.keys([review.keys(*review.by, *review.mixed, "context", *FURTHER_INPUTS, at=at), *sizes], len(at))
    cell = grouping.labels(
        grouping.keys([model, alike(scales["tokens"][at])], len(at)) if "tokens" in scales else model
    )
    lowest = grouping.least(cell, loss, np.isfinite(loss))
    loss[loss > FAR_ABOVE * lowest] = np.inf
    sheet = _with_diverged(sheet, at[np.isinf(loss)])
    usable = np.isfinite(lowest)
    at, cell = at[usable], grouping.labels(cell[usable])
    return Trials(
        runs.source,
        sheet.rows[at],
        cell,
        lr[at],
        None if batch is None else batch[at],
        loss[usable],
        {name: np.bincount(cell, values[at]) / np.bincount(cell) for name, values in scales.items()},
        grouping.labels(model[usable][grouping.occurrence(cell) == 0]),
        sheet.findings,
    )


def batch_in_tokens(sheet: Sheet) -> Floats | None:
    """As the reader found it, or else the tokens of a step."""
    if "batch_size" in sheet:
        return sheet["batch_size"].to_numpy()
    if "batch_sequences" in sheet and "tokens" in sheet and "step" in sheet and sheet.origins["step"] != "_step":
        return (sheet["tokens"] / sheet["step"].replace(0, None)).to_numpy()
    return None


def _before_tuning(runs: Runs) -> Review:
    if runs.provenance is None:
        raise InputError(f"{runs.source} no longer holds its sweep. Give the table itself.")
    options = runs.provenance.options
    return before_tuning(standardised(runs.provenance.sheets, options), options)


def _with_diverged(sheet: Sheet, diverged: Ints) -> Sheet:
    """In a sweep, divergence is a result, so one note replaces the audit's warnings."""
    rows = set(sheet.rows[diverged].tolist())
    kept = [each for each in sheet.findings if each.code not in ("diverged", "blank") or not rows.issuperset(each.rows)]
    message = "In the sweep, {rows} diverged. Such runs bound the learning rate, and are not fitted."
    return replace(sheet, findings=tuple(kept)).report("diverged", message, diverged)


def _batch(review: Review, used: Bools) -> Floats | None:
    sheet = review.sheet
    batch = tuning.peak_of(review, "batch_size") if "batch_size" in sheet else batch_in_tokens(sheet)
    if batch is not None and np.isfinite(batch[used]).any():
        return batch
    if "batch_sequences" in sheet and sheet["batch_sequences"].filter(used).drop_nulls().n_unique() > 1:
        raise InputError(f"{sheet.places} does not give its batches in tokens. {remedy_for(sheet, 'batch_size')}")
    return None


def _width(review: Review) -> Floats | None:
    for name in review.sheet.table.columns:
        column = review.sheet[name]
        named = _WIDTH.fullmatch(headers.squash(re.split("[./]", name)[-1]))
        if named and not column.has_nulls() and cells.looks_numeric(column):
            widths = cells.numbers(review.sheet, name, review.options.decimal).to_numpy()
            return widths if (np.isfinite(widths) & (widths > 0)).all() else None
    return None
