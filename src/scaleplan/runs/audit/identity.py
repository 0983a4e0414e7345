"""Which rows are copies, and which are points of one training run."""

import numpy as np
import polars as pl

from scaleplan.arrays import Bools, Floats, Ints
from scaleplan.runs import grouping
from scaleplan.runs.audit.review import SWEPT, Review

# Separate runs and cooldowns are few and spaced by factors. A log has many points, or several in its second half.
LONG_LOG = 25
LATE_POINTS = 4


def leave_out_duplicates(review: Review) -> None:
    """Equal losses of many digits are a copy whatever the name. Rounded ones can tie, so the whole row must match."""
    measured = review.kept & np.isfinite(review.loss)
    if not _repeats(review.loss, measured):
        return
    same = review.keys("loss", "seed", "step", *review.inputs, *review.by, *SWEPT)
    if not _repeats(same, measured):
        return
    rounded = np.round(review.loss, 4) == review.loss
    same = np.where(rounded, review.keys(*review.sheet.table.columns), same)
    if review.clock and "run" in review.sheet:
        # Runs that branch from one another share their first checkpoints.
        names = review.keys("run")
        same = np.where(grouping.count(grouping.labels(names), measured) > 1, review.keys(same, names), same)
    copies = np.zeros_like(measured)
    copies[measured] = grouping.occurrence(same[measured]) > 0
    review.leave_out(copies, "duplicate", "a copy of an earlier row.", "note")


def tell_runs_apart(review: Review) -> None:
    """Rows are one run where they share a name, a size and settings; with no name, where they read as one log."""
    sheet = review.sheet
    if not _may_have_curves(review):
        return
    nameless = sheet["run"].is_null().to_numpy() if "run" in sheet else np.ones(len(sheet), dtype=bool)
    settings = [name for name in review.inputs if name not in (review.clock, "params")]
    parts = ["run", "run_id", "seed", "planned_steps", "planned_tokens", *settings, *review.by, *review.mixed]
    key = review.keys(*parts, _size(review))
    measured = review.kept & np.isfinite(review.loss)
    runs = grouping.labels(key)
    if _repeats_in_time(review, runs, measured):
        runs = _split_repeats(review, runs, measured)
    logged = _reads_as_log(review, runs, review.kept)
    if nameless.any():
        long = grouping.count(runs, review.kept) >= min(LONG_LOG, review.kept.sum())
        logged &= ~nameless | (long & _has_steps(review, runs))
        runs = grouping.labels(np.where(nameless & ~logged, -1 - review.runs, runs))
    if not logged.all():
        # Among logs, a run with few points is a short log.
        several = grouping.count(runs, review.kept) > 1
        logged |= several & (2 * grouping.count_distinct(runs[logged]) > grouping.count_distinct(runs[several]))
        if _only_labels(review):
            runs = grouping.labels(np.where(logged, runs, -1 - review.runs))
    review.runs, review.logged, review.has_curves = runs, logged, runs.max() + 1 < len(runs)
    if review.has_curves and _repeats_in_time(review, runs, measured):
        replaced = np.zeros_like(measured)
        replaced[measured] = grouping.occurrence(review.keys(runs, review.time)[measured][::-1])[::-1] > 0
        review.leave_out(replaced, "restart", "steps that a restart logged again. The later values count.", "note")


def _may_have_curves(review: Review) -> bool:
    if not review.clock:
        return False
    if "run" not in review.sheet:
        return "step" in review.sheet or _may_hold_bare_logs(review)
    names = review.sheet["run"]
    return bool(names.head(100).is_duplicated().any()) or _repeats(names.hash().to_numpy(), review.kept)


def _only_labels(review: Review) -> bool:
    """A model's name joins rows only where they read as a log, unless the user said that it names runs."""
    return review.sheet.names_models and "run" not in review.options.column and "run_id" not in review.sheet


def _size(review: Review) -> str | pl.Series:
    """A size that was worked out from FLOPs wobbles along a run."""
    if review.sheet.follows_rule("params"):
        return (review.sheet["params"].log() * 20).round()
    return "params"


def _has_steps(review: Review, runs: Ints) -> Bools:
    """Whether the steps count up with the tokens, as they do in one run, or the tokens tick as evenly as steps."""
    if "step" not in review.sheet:
        ticking = grouping.count(runs, _ticks(review.time)) > 0.8 * grouping.count(runs, review.kept)
        return ticking & _may_hold_bare_logs(review)
    step = review.numbers("step")
    known = review.kept & np.isfinite(step)
    last = grouping.most(runs, review.time, known) == review.time
    return grouping.most(runs, step, known & last) >= grouping.most(runs, step, known)


def _may_hold_bare_logs(review: Review) -> bool:
    """Nobody trains several sizes apart at each of 25 evenly spaced lengths. The first rows tell, at no cost."""
    start = review.time[:LONG_LOG]
    if len(review.scales) < 2 or len(start) < LONG_LOG or not _ticks(start)[2:].all():
        return False
    return bool(start[0] <= 1.01 * (start[1] - start[0]) and review.sheet["params"].n_unique() > 1)


def _ticks(time: Floats) -> Bools:
    """Rows that come as long after the last as that one did."""
    gaps = np.diff(time, prepend=[np.nan, np.nan])
    return np.abs(gaps[1:] - gaps[:-1]) < 0.001 * gaps[1:]


def _repeats(values: np.ndarray, among: Bools) -> bool:
    values = values if among.all() else values[among]
    return grouping.count_distinct(values) < len(values)


def _repeats_in_time(review: Review, runs: Ints, among: Bools) -> bool:
    order, time = (runs, review.time) if among.all() else (runs[among], review.time[among])
    in_order = ((order[1:] > order[:-1]) | ((order[1:] == order[:-1]) & (time[1:] > time[:-1]))).all()
    return not in_order and _repeats(review.keys(runs, review.time), among)


def _reads_as_log(review: Review, runs: Ints, among: Bools) -> Bools:
    long = grouping.count(runs, among) >= LONG_LOG
    if long.all():
        return long
    late = among & (2 * review.time >= grouping.most(runs, review.time, among))
    return long | (grouping.count(runs, late) >= LATE_POINTS)


def _split_repeats(review: Review, runs: Ints, measured: Bools) -> Ints:
    """Where one name passes the same point twice, find the runs that share it. What repeats after that is a restart."""
    for setting in SWEPT:
        if setting in review.sheet:
            finer = grouping.labels(review.keys(runs, setting))
            points = [grouping.count_distinct(review.keys(part, review.time)[measured]) for part in (runs, finer)]
            # A rate that is logged at each step would cut every run to pieces.
            pieces = grouping.count_distinct(finer[measured]) / grouping.count_distinct(runs[measured])
            if points[1] > points[0] and pieces <= 2 * points[1] / points[0]:
                runs = finer
    visit = np.zeros_like(runs)
    visit[measured] = grouping.occurrence(review.keys(runs, review.time)[measured])
    first = measured & (visit == 0)
    visits = grouping.most(runs, visit.astype(np.float64), measured).clip(0) + 1
    side_by_side = grouping.count(runs, measured) == visits * grouping.count(runs, first)
    by_visit = side_by_side | ~_reads_as_log(review, runs, review.kept & (visit == 0))
    starts = measured & (review.time == grouping.least(runs, review.time, measured))
    restarted = grouping.count(runs, starts) > 1
    order = np.argsort(runs, kind="stable")
    attempt = np.empty_like(runs)
    attempt[order] = np.cumsum(starts[order])
    # Rows before the first evaluation belong to the first attempt.
    since = np.maximum(attempt, grouping.least(runs, attempt.astype(np.float64), starts))
    if "run" in review.sheet and not _only_labels(review):
        reused = by_visit & (visit > 0) & review.sheet["run"].is_not_null().to_numpy()
        message = "Kept {rows} as separate runs, though an earlier one has the same name and settings. Remove any copy."
        review.report(reused, "same-name", message)
    message = "A log starts afresh in {rows}, and is taken for a new run. If the one before it broke off, remove that."
    review.report(starts & ~by_visit & (visit > 0), "same-name", message, "warning")
    return grouping.labels(review.keys(runs, np.where(by_visit, visit, np.where(restarted, since, 0))))
