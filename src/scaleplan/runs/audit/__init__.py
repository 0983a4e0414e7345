"""The audit: which rows are finished runs of one kind. Each step names every row that it leaves out."""

import numpy as np

from scaleplan.arrays import Ints
from scaleplan.errors import InputError
from scaleplan.runs.audit import checkpoints, compute, divergence, gaps, identity, mixtures, progress, tuning
from scaleplan.runs.audit.review import Review
from scaleplan.runs.options import Options
from scaleplan.runs.sheet import Sheet

# Later steps judge only the rows that earlier ones kept.
EVERY_TABLE = (gaps.refuse_impossible, mixtures.refuse_named, gaps.leave_out_unsized)
UNLESS_ALL_ROWS = (
    identity.leave_out_duplicates,
    identity.tell_runs_apart,
    gaps.leave_out_unmeasured,
    checkpoints.mark_midway,
    progress.leave_out_unfinished,
    divergence.leave_out_blown_up,
    mixtures.refuse_unnamed,
    tuning.keep_tuned,
    divergence.leave_out_far_above_trend,
    progress.name_failed,
    checkpoints.keep_or_leave_out,
    tuning.name_seeds,
)


class NoUsableRunError(InputError):
    """Every row was left out."""


def audit(sheet: Sheet, options: Options) -> tuple[Sheet, Ints | None]:
    """The usable rows, and their runs' numbers if any run has several."""
    review = Review(sheet, options)
    for step in EVERY_TABLE + ((gaps.leave_out_unmeasured,) if options.all_rows else UNLESS_ALL_ROWS):
        with np.errstate(over="ignore"):  # a diverged loss can be as large as a float gets
            step(review)
        if not review.kept.any():
            reasons = " ".join(finding.message for finding in review.sheet.findings if finding.rows)
            raise NoUsableRunError(f"{sheet.places} has no usable run. {reasons}")
    usable = compute.check_flops(gaps.fill_defaults(review.sheet.take(review.kept)), options)
    return usable, review.runs[review.kept] if review.has_curves else None
