"""Points from the middle of a run. Before the learning rate has decayed, a loss is higher than a finished run's."""

from typing import Literal

import numpy as np
import polars as pl

from scaleplan.arrays import Bools
from scaleplan.runs import grouping
from scaleplan.runs.audit import progress
from scaleplan.runs.audit.review import Review
from scaleplan.runs.places import counted

ENOUGH_RUNS = 6
ENOUGH_VALUES = 3
DECAYING = "cos|linear|decay|poly|sqrt|cycle|cooldown|anneal|wsd"


def mark_midway(review: Review) -> None:
    """Points before a run's end, unless they are few and nothing shows a schedule: those are taken for cooldowns."""
    if review.has_curves:
        before_end = review.kept & (review.time < grouping.most(review.runs, review.time, review.kept))
        is_curve = review.logged | (review.options.checkpoints == "drop")
        review.midway = before_end & (is_curve if is_curve.all() else is_curve | _decays(review, before_end))


def keep_or_leave_out(review: Review) -> None:
    if not review.has_curves:
        return
    choice, midway = review.options.checkpoints, review.kept & review.midway
    if choice == "auto":
        midway &= ~_scheduled(review, "constant|none|flat") | _scheduled(review, DECAYING)
    if midway.any() and (choice == "drop" or (choice == "auto" and _ends_suffice(review))):
        reason = "checkpoints before the end of a run. If each ends a cooldown, add --checkpoints keep."
        review.leave_out(midway, "checkpoints", reason, "note")
    elif midway.any() and choice == "auto":
        decaying = (midway & _decays(review, midway)).any()
        ends = int(review.finals.sum())
        doubt = "They are sound if each ends a cooldown, but lie too high if the learning rate had yet to decay."
        if decaying:
            doubt = "The learning rate had yet to decay, so they lie too high. Add finished runs of other lengths."
        reason = f"points before the end of a run, since the ends of {counted(ends, 'run')} are too few or too alike"
        severity: Literal["note", "warning"] = "warning" if decaying or ends < ENOUGH_RUNS else "note"
        review.report(midway, "checkpoints-kept", f"Kept {{rows}}: {reason}. {doubt}", severity)
    shared = review.kept & (grouping.count(review.runs, review.kept) > 1)
    if shared.any():
        runs = counted(int(np.count_nonzero(np.bincount(review.runs[shared]))), "run")
        message = f"{shared.sum():,} rows are points of {runs}, and each run's points share their error."
        review.report(shared, "shared-runs", f"{message} If they were trained apart, add --all-rows.")


def _decays(review: Review, before_end: Bools) -> Bools:
    """Rows of runs that show a decaying schedule."""
    several = grouping.count(review.runs, before_end) > 0
    # Nobody trains one size twice, to different lengths, unless the schedule depends on the length.
    size = grouping.labels(review.keys(*review.by, *(name for name in review.inputs if name != review.clock)))
    ends = several & review.kept & ~before_end
    decays = grouping.most(size, review.time, ends) >= 1.5 * grouping.least(size, review.time, ends)
    decays |= review.logged & _scheduled(review, DECAYING)
    if (share := progress.share_done(review)) is not None:
        decays |= share < progress.NEARLY_DONE
    if (left := progress.rate_left(review)) is not None:
        decays |= left < 0.8
    return decays & several


def _scheduled(review: Review, kinds: str) -> Bools:
    if "schedule" not in review.sheet:
        return np.zeros_like(review.kept)
    return review.sheet["schedule"].str.contains(f"(?i){kinds}").fill_null(False).to_numpy()


def _ends_suffice(review: Review) -> bool:
    """Whether in every group the ends are enough runs, and vary in each scale that the checkpoints vary in."""
    groups = review.keys(*review.by) if review.by else np.zeros(len(review.kept), dtype=np.uint64)
    for group in pl.Series(groups[review.finals]).unique().to_numpy():
        members = review.kept & (groups == group)
        ends = members & ~review.midway
        if ends.sum() < ENOUGH_RUNS and (members & review.midway).any() and review.clock != "step":
            return False
        for name in review.scales:
            values = review.numbers(name)
            variety = _variety(values[ends])
            if variety < ENOUGH_VALUES and variety < _variety(values[members]):
                return False
    return True


def _variety(values: np.ndarray) -> int:
    """How many values there are that differ by a fifth, up to enough."""
    found = 0
    while len(values) and found < ENOUGH_VALUES:
        values, found = values[values > 1.2 * values.min()], found + 1
    return found
