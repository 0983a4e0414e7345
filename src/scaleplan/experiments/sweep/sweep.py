"""`Sweep`: where each run of a design stands, and what the ledger has been charged."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scaleplan.experiments.sweep import traces
from scaleplan.experiments.sweep.book import folder_of
from scaleplan.experiments.sweep.budget import Budget
from scaleplan.experiments.sweep.rounds import Adaptive
from scaleplan.experiments.sweep.rows import Row
from scaleplan.experiments.sweep.runner import still_to_run
from scaleplan.experiments.sweep.trainers import Trainer
from scaleplan.finding import Finding
from scaleplan.quantities import format_flops
from scaleplan.result import Result
from scaleplan.runs.audit.progress import NEARLY_DONE
from scaleplan.runs.ledger import OPEN, SETTLED, Attempt
from scaleplan.runs.places import counted, listing, quoted


@dataclass(frozen=True)
class Outcome:
    """A run's last attempt. One that has had none is `waiting`, or `unaffordable` if the budget has no room for it."""

    run: str
    status: str
    params: float
    tokens: float
    flops: float
    loss: float | None
    attempts: int
    wall_seconds: float | None
    log: str | None
    command: list[str] | None
    """In a dry run, what would be started."""


@dataclass(frozen=True, eq=False)
class Sweep(Result):
    """It stands for its ledger's path, so `scaleplan.fit(sweep)` works."""

    view = "sweep"

    ledger: str
    dry_run: bool
    runs: tuple[Outcome, ...]
    counts: dict[str, int]
    """Runs by status."""
    budget: float | None
    spent: float
    """FLOPs charged for every attempt in the ledger."""
    remaining: float
    """FLOPs that the runs without an answer would cost."""
    findings: tuple[Finding, ...]
    adaptive: Adaptive | None = None

    def __fspath__(self) -> str:
        return self.ledger

    @property
    def failed(self) -> bool:
        """Whether any run was tried and has no answer."""
        return any(status not in (*SETTLED, *OPEN, "waiting", "unaffordable") for status in self.counts)


def summarise(
    path: Path, rows: Sequence[Row], attempts: Sequence[Attempt], trainer: Trainer, limit: float | None, dry_run: bool
) -> Sweep:
    tried: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        tried.setdefault(attempt.run_id, []).append(attempt)
    budget, folder = Budget(limit, attempts), folder_of(path)
    spent, prices, unaffordable = math.fsum(attempt.charged_flops for attempt in attempts), {}, []
    for row in still_to_run(rows, attempts):
        prices[row.run_id] = price = budget.price(row)
        if budget.allows(price):
            budget.charged += price
        else:
            unaffordable.append(row)
    left_out = {row.run_id for row in unaffordable}

    def outcome(row: Row) -> Outcome:
        past, planned = tried.get(row.run_id, []), (row.settings["params"], row.settings["tokens"], row.flops)
        if row.run_id in prices and (dry_run or not past):
            status = "unaffordable" if row.run_id in left_out else "waiting"
            values = row.values | {"result": "RESULT", "run_id": row.run_id, "attempt": "ATTEMPT", "slot": 0}
            command = trainer.words(values) if dry_run and status == "waiting" else None
            return Outcome(row.run, status, *planned, None, len(past), None, None, command)
        last, loss = past[-1], None
        if last.status == "finished":
            planned, loss = (
                (last.result.get("params", planned[0]), last.result["tokens"], last.charged_flops),
                last.loss,
            )
        log = f"{folder}/{last.files}.log"
        return Outcome(row.run, last.status, *planned, loss, len(past), last.wall_seconds, log, None)

    runs = tuple(map(outcome, rows))
    counts = dict(Counter(run.status for run in runs))
    findings = [*_doubts([tried[row.run_id][-1] for row in rows if row.run_id in tried], trainer, folder)]
    remaining = math.fsum(prices.values())
    if limit is not None and spent > budget.limit:
        message = f"The ledger has been charged {format_flops(spent, 4)} FLOPs, which is more than the budget"
        findings.append(Finding("overspent", f"{message}: a trainer overran its plan, or the budget was lowered."))
    if unaffordable:
        message = f"The budget has no room for {counted(len(unaffordable), 'run')}: {_names(unaffordable)}."
        enough = format_flops(1.001 * (spent + remaining), 4)
        findings.append(Finding("budget", f"{message} It covers the whole ledger. --budget {enough} would be enough."))
    return Sweep(str(path), dry_run, runs, counts, limit, spent, remaining, tuple(findings))


def _doubts(attempts: Sequence[Attempt], trainer: Trainer, folder: Path) -> Iterator[Finding]:
    def finding(code: str, group: Sequence[Attempt], message: str) -> Finding:
        return Finding(code, f"{_names(group)}: {message}", tuple(attempt.id for attempt in group))

    for status in dict.fromkeys(attempt.status for attempt in attempts if attempt.status not in ("finished", *OPEN)):
        group = [attempt for attempt in attempts if attempt.status == status]
        log = f"{folder}/{group[0].files}.log"
        lines = traces.tail(log, traces.LOG_BYTES).strip().splitlines()
        evidence = f" {log} ends with {lines[-1][-300:]!r}." if lines else ""
        remedy = "To try other settings, add a row." if status == "diverged" else "The same command tries again."
        which = "" if len(group) == 1 else "For the first, "
        note = f"{which}{group[0].note}"
        yield finding(status, group, f"{status}. {note[:1].upper()}{note[1:]}.{evidence} {remedy}")
    finished = [attempt for attempt in attempts if attempt.status == "finished"]
    if short := [attempt for attempt in finished if (attempt.tokens or 0) < NEARLY_DONE * attempt.planned_tokens]:
        reason = f"exited with 0 before {NEARLY_DONE:.0%} of the planned tokens, and will be left out of a fit."
        yield finding("short", short, f'{reason} Check the "tokens" of the trainer\'s last line.')
    if earlier := [attempt for attempt in finished if attempt.trainer != trainer.name]:
        reason = f"finished earlier by another trainer, {quoted(earlier[0].trainer)}, and not repeated."
        yield finding("other-trainer", earlier, f"{reason} If the recipe has changed, use a new ledger.")


def _names(runs: Sequence[Row] | Sequence[Attempt]) -> str:
    return listing([quoted(each.run) for each in runs[:4]], len(runs), most=4)
