"""The audit: which rows are finished runs of one kind. Each step names every row that it leaves out."""

from collections.abc import Callable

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


def audit(sheet: Sheet, options: Options) -> tuple[Sheet, Ints | None]:
    """The usable rows, and their runs' numbers if any run has several."""
    review = _reviewed(sheet, options, UNLESS_ALL_ROWS)
    usable = compute.check_flops(gaps.fill_defaults(review.sheet.take(review.kept)), options)
    return usable, review.runs[review.kept] if review.has_curves else None


def before_tuning(sheet: Sheet, options: Options) -> Review:
    """The audit as far as it goes while every setting of a sweep is still there."""
    return _reviewed(
        sheet, options, (*UNLESS_ALL_ROWS[: UNLESS_ALL_ROWS.index(tuning.keep_tuned)], progress.name_failed)
    )


def _reviewed(sheet: Sheet, options: Options, steps: tuple[Callable[[Review], None], ...]) -> Review:
    review = Review(sheet, options)
    for step in EVERY_TABLE + ((gaps.leave_out_unmeasured,) if options.all_rows else steps):
        with np.errstate(over="ignore"):  # a diverged loss can be as large as a float gets
            step(review)
        if not review.kept.any():
            reasons = " ".join(finding.message for finding in review.sheet.findings if finding.rows)
            raise InputError(f"{sheet.places} has no usable run. {reasons}")
    return review
