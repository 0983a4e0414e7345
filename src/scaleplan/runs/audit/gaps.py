"""Cells that are blank, or that no run could have."""

import numpy as np
import polars as pl

from scaleplan.arrays import Bools
from scaleplan.runs import grouping
from scaleplan.runs.audit.progress import DIVERGED, marked
from scaleplan.runs.audit.review import FURTHER_INPUTS, Review
from scaleplan.runs.places import quoted
from scaleplan.runs.sheet import Sheet

LARGEST = 1e100
"""Far past any run, and small enough for a product of three to be a float."""

SETTINGS = ("lr", "batch_size", "batch_sequences", "context", "planned_steps", "planned_tokens", "experts")


def refuse_impossible(review: Review) -> None:
    sheet = review.sheet
    for name in ("params", "tokens", "flops", "unique_tokens", "active_params", "loss"):
        if name not in sheet:
            continue
        values = review.numbers(name)
        if values.min() > 1 / LARGEST and values.max() < LARGEST:
            continue
        bad = (values <= 1 / LARGEST) | ((values >= LARGEST) & (name != "loss"))
        if name in ("tokens", "flops"):
            bad &= ~((values == 0) & (review.time == 0) & _may_be_a_start(review))
        if bad.any():
            raise sheet.refuse(name, bad, "but must be a finite number above zero", "Correct it, or leave it blank.")
    # Trainers write 0 or -1 for a setting that is not in use.
    unset = [cells for cells in sheet.table if cells.name in SETTINGS and cells.name not in review.options.inputs]
    unset = [cells for cells in unset if not (np.isfinite(values := cells.to_numpy()) & (values > 0)).all()]
    review.sheet = sheet.with_columns(
        *(pl.when(cells.is_finite() & (cells > 0)).then(cells).alias(cells.name) for cells in unset)
    )


def _may_be_a_start(review: Review) -> Bools:
    """A log may begin with an evaluation before any training."""
    start = review.numbers("step") <= 0 if "step" in review.sheet else ~review.kept
    if "run" in review.sheet:
        start |= (review.sheet["run"].is_duplicated() & review.sheet["run"].is_not_null()).to_numpy()
    return start


def leave_out_unsized(review: Review) -> None:
    for name in review.inputs:
        if name in FURTHER_INPUTS:
            continue
        values, header = review.numbers(name), quoted(review.sheet.header(name))
        if values.min() > 0 and values.max() < np.inf:
            continue
        blank = ~np.isfinite(values)
        review.leave_out(blank & np.isnan(review.loss), "blank", f"neither {header} nor a loss.", "note")
        review.leave_out(blank, "blank", f"no value for {header}. Fill it in to use the run.")
        if name == review.clock:
            review.leave_out(values == 0, "untrained", "measured before any training.", "note")


def leave_out_unmeasured(review: Review) -> None:
    measured = np.isfinite(review.loss)
    if measured.all():
        return
    written = review.sheet["loss"].is_not_null().to_numpy()
    broken = review.kept & written & ~measured
    if review.logged.any():
        last = grouping.most(review.runs, review.time, review.kept & measured)
        # NaN between evaluations is only how the file writes a blank.
        after_last = grouping.least(review.runs, review.time, broken) > last
        ended_in_nan = review.logged & after_last & (grouping.count(review.runs, broken) > 0)
        review.blew_up |= ended_in_nan & (review.time == grouping.most(review.runs, review.time, review.kept))
        review.leave_out(ended_in_nan, "diverged", "the loss became NaN or infinite, so the run diverged.")
        review.leave_out(review.logged & ~measured & (last > 0), "unevaluated", "steps with no evaluation.", "note")
    review.blew_up |= broken & review.kept
    review.leave_out(broken, "diverged", "the loss is NaN or infinite, so the run diverged or was not measured.")
    declared = review.kept & ~measured & ~review.logged & marked(review, DIVERGED)
    review.blew_up |= declared
    review.leave_out(declared, "diverged", "marked as diverged.")
    review.leave_out(~measured, "blank", "no loss. Fill it in to use the run.")


def fill_defaults(sheet: Sheet) -> Sheet:
    """A blank means a run that repeated no data, or a dense one."""
    defaults = {
        "unique_tokens": (pl.col("tokens"), "tokens", "no token was repeated"),
        "active_params": (pl.col("params"), "params", "every parameter is active"),
        "experts": (pl.lit(1.0), "experts", "the model is dense"),
    }
    for name, (default, needs, meaning) in defaults.items():
        if name in sheet and needs in sheet and (blank := np.isnan(sheet[name].to_numpy())).any():
            message = f"{quoted(sheet.header(name))} is blank in {{rows}}, taken to mean that {meaning}."
            sheet = sheet.report("default", message, blank)
            sheet = sheet.with_columns(pl.col(name).fill_nan(None).fill_null(default))
    return sheet
