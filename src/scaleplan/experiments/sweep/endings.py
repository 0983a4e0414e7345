"""From what an attempt left behind to its status and its cost."""

import signal
from typing import NamedTuple

from scaleplan.experiments.sweep.budget import projected
from scaleplan.experiments.sweep.traces import Reports, State
from scaleplan.runs.ledger import Attempt, sizes_in

# Whole batches can end a run a little short of its planned tokens.
AT_THE_END = 0.99
STOPS = {
    "timed-out": "it reached its time limit",
    "hung": "it wrote nothing for longer than --stall",
    "over-budget": "it was going to cost more than the budget has left",
    "cancelled": "it was cancelled",
}
WORTH_RETRYING = ("failed", "lost", "hung")


class Ending(NamedTuple):
    """`cause` is a status and a note, where a back end knows more than the exit code shows."""

    state: State
    cause: tuple[str, str] | None = None
    log: str = ""


def conclude(attempt: Attempt, ending: Ending, reports: Reports) -> float:
    """Fill in an attempt that has ended, and give what it is to be charged."""
    state = ending.state
    attempt.result = sizes_in(reports.curve) | reports.curve[-1] if reports.curve else {}
    attempt.tokens, attempt.loss = (_number(attempt.result.get(name)) for name in ("tokens", "loss"))
    attempt.started, attempt.wall_seconds = state.started or attempt.started, state.seconds
    attempt.exit_code = state.exit_code
    if "schedule" in attempt.result:
        attempt.schedule = str(attempt.result["schedule"])
    attempt.status, attempt.note = _verdict(attempt, ending, reports.problem)
    if attempt.started is None or state.process == 0:
        return 0.0
    reported = attempt.flops_at(attempt.result) if attempt.result else 0.0
    if attempt.status == "finished" or (attempt.status == "diverged" and state.exit_code == 0):
        return reported
    # It may have trained on after its last report.
    if attempt.status == "over-budget":
        return max(reported, attempt.planned_flops)
    return max(reported, attempt.charged_flops, projected(attempt, attempt.result))


def _number(value: float | None) -> float | None:
    return None if value is None else float(value)


def _verdict(attempt: Attempt, ending: Ending, problem: str) -> tuple[str, str]:
    code = ending.state.exit_code
    # While an attempt is open, its note holds the status that the sweep stopped it with.
    cause = (attempt.note, STOPS[attempt.note]) if attempt.note in STOPS else ending.cause
    if attempt.result and attempt.loss is None:
        return "diverged", "its loss was NaN or infinite"
    if cause is None and code is None:
        cause = "lost", "it was killed together with its keeper, or its machine went down"
    if cause is None and code in (-signal.SIGKILL, -signal.SIGTERM):
        cause = "failed", f"it was ended by {signal.Signals(-(code or 0)).name}"
    if cause:
        if not problem and (attempt.tokens or 0) >= AT_THE_END * attempt.planned_tokens and cause[0] != "over-budget":
            return "finished", f"{cause[1]}, but had reported the end of its run"
        return cause
    if code:
        return "failed", f"it exited with {code}" if code > 0 else f"it was ended by signal {-code}"
    if problem or not attempt.tokens:
        return "failed", f"it exited with 0, but {problem or 'had consumed no tokens'}"
    return "finished", ""
