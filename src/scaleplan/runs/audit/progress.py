"""Runs that did not reach their end."""

import numpy as np

from scaleplan.arrays import Bools, Floats, middle
from scaleplan.runs import grouping
from scaleplan.runs.audit.review import Review
from scaleplan.runs.places import quoted

# The last evaluation often comes a little before the last step.
NEARLY_DONE = 0.95

DIVERGED = "diverg|^nan$|blew|blow"
STOPPED = "running|pending|queued|schedul|progress|kill|stop|cancel|preempt|interrupt|abort|crash|time.?out|timed"
STOPPED += "|unfinished|incomplete|partial|not (finished|done|complete)"
FAILED = "fail|error|oom"


def share_done(review: Review) -> Floats | None:
    """Each row's share of its run's planned length, or NaN; None where the table plans nothing."""
    sheet = review.sheet
    if "planned_tokens" in sheet and "tokens" in sheet:
        return review.numbers("tokens") / review.numbers("planned_tokens")
    # W&B's `_step` counts calls to its logger.
    if "planned_steps" in sheet and "step" in sheet and sheet.origins["step"] != "_step":
        return (review.numbers("step") + 1) / review.numbers("planned_steps")
    return None


def rate_left(review: Review) -> Floats | None:
    """Each run's last learning rate as a share of its peak; None unless rates were logged as they changed."""
    if "lr" not in review.sheet or not review.logged.any():
        return None
    rate = review.numbers("lr")
    known = review.logged & np.isfinite(rate) & np.isfinite(review.time)
    peak = grouping.most(review.runs, rate, known)
    if not (known & (rate < peak)).any():
        return None
    last = grouping.most(review.runs, rate, known & (review.time == grouping.most(review.runs, review.time, known)))
    return last / np.where(peak > 0, peak, np.nan)


def leave_out_unfinished(review: Review) -> None:
    remedy = "Finish it, or add --all-rows to take it as it is."
    diverged = review.finals & (marked(review, DIVERGED) | marked(review, "^(true|yes|y|1|1.0)$", "diverged"))
    review.blew_up |= diverged
    review.leave_out(diverged, "diverged", "marked as diverged.")
    if (share := share_done(review)) is not None:
        short = review.finals & (share < NEARLY_DONE)
        if short.any():
            low, high = (f"{bound:.0%}" for bound in (share[short].min(), share[short].max()))
            reached = low if low == high else f"{low} to {high}"
            plan = "planned_tokens" if "planned_tokens" in review.sheet else "planned_steps"
            reason = f"stopped at {reached} of the planned length, {quoted(review.sheet.header(plan))}."
            review.leave_out(
                short, "unfinished", f"{reason} If that was only a cap, add --column {plan}= to ignore it."
            )
    stopped = marked(review, STOPPED) | marked(review, "^(false|no|n|0|0.0)$", "finished")
    stopped = stopped & review.finals & ~_seen_to_finish(review)
    review.leave_out(stopped, "unfinished", f"marked as stopped or still running. {remedy}")
    if (left := rate_left(review)) is not None and (known := review.finals & np.isfinite(left)).any():
        usual = middle(left[known])
        early = known & (left > 2 * usual + 0.1) & ~_seen_to_finish(review)
        review.leave_out(early, "unfinished", f"ended before its learning rate decayed as the others' did. {remedy}")


def name_failed(review: Review) -> None:
    if "status" not in review.sheet:
        return
    failed, finished = review.finals & marked(review, f"{FAILED}|{STOPPED}"), _seen_to_finish(review)
    review.report(failed & finished, "failed", "Kept {rows}: marked as failed, but at the planned end and with a loss.")
    message = (
        "Kept {rows}: marked as failed, but with a loss. If that is not the final loss, leave it out with --where."
    )
    review.report(failed & ~finished, "failed", message, "warning")


def _seen_to_finish(review: Review) -> Bools:
    share = share_done(review)
    return np.zeros_like(review.kept) if share is None else share >= NEARLY_DONE


def marked(review: Review, pattern: str, column: str = "status") -> Bools:
    if column not in review.sheet:
        return np.zeros_like(review.kept)
    status, states = review.sheet[column], review.labels(column)
    matching = states.filter(states.str.to_lowercase().str.contains(pattern))
    if matching.is_empty():
        return np.zeros_like(review.kept)
    return status.is_in(matching.implode()).fill_null(False).to_numpy()
