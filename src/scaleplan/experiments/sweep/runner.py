"""The loop of a sweep. Every attempt is in the ledger before it starts, so the loop can be killed at any line."""

import json
import math
import os
import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from scaleplan.errors import InputError
from scaleplan.experiments.sweep import traces
from scaleplan.experiments.sweep.backend import Backend
from scaleplan.experiments.sweep.book import Book
from scaleplan.experiments.sweep.budget import ROUNDING, Budget
from scaleplan.experiments.sweep.display import Display
from scaleplan.experiments.sweep.endings import STOPS, WORTH_RETRYING, Ending, conclude
from scaleplan.experiments.sweep.keeper import Request
from scaleplan.experiments.sweep.rows import Row
from scaleplan.experiments.sweep.trainers import Trainer
from scaleplan.experiments.sweep.watch import Watch
from scaleplan.runs.ledger import OPEN, SETTLED, Attempt

WATCH_SECONDS = 0.2
HOPELESS_FAILURES = 3
"""So many failures before any trainer has reported anything mean a broken command, not bad luck."""


class Rules(NamedTuple):
    budget: float | None
    retries: int
    stall: float | None


def still_to_run(rows: Sequence[Row], attempts: Sequence[Attempt]) -> list[Row]:
    """In the design's order, but with the runs that have failed before at the back."""
    tries = Counter(attempt.run_id for attempt in attempts)
    taken = {attempt.run_id for attempt in attempts if attempt.status in SETTLED + OPEN}
    return sorted((row for row in rows if row.run_id not in taken), key=lambda row: tries[row.run_id])


class Runner:
    def __init__(self, book: Book, backend: Backend, trainer: Trainer, rules: Rules, display: Display) -> None:
        self.book, self.backend, self.trainer, self.rules, self.display = book, backend, trainer, rules, display
        self._mark = os.urandom(4).hex()  # keeps files and job names apart from any other sweep's
        self._last_id = max(book.attempts, default=0)
        self._failures = Counter[str]()
        self._abandoned: set[str] = set()
        self._heard_from_any = False
        trainer.prepare(book.folder / self._mark)

    @property
    def gave_up(self) -> bool:
        return not self._heard_from_any and self._failures.total() >= HOPELESS_FAILURES

    def run(self, rows: Sequence[Row]) -> None:
        """Return when every row has its answer or cannot have one, and nothing in the ledger is still open."""
        try:
            self._loop(rows)
        except KeyboardInterrupt:
            self._interrupted()
            raise
        finally:
            self.display.close()

    def _interrupted(self) -> None:
        self.book.reload()
        left = [attempt for attempt in self.book.attempts.values() if attempt.status in OPEN]
        if self.backend.name == "slurm":
            jobs = " ".join(attempt.job for attempt in left if attempt.job)
            self.display.say(f"The jobs go on, and the same command resumes. To end them: scancel {jobs}")
            return
        self.backend.close()
        for attempt in left:
            self.backend.withdraw(attempt)
            self._stop(attempt, "cancelled")
        self.book.commit()
        self.display.close()
        self._loop([])
        self.display.say("Stopped. The same command resumes.")

    def _loop(self, rows: Sequence[Row]) -> None:
        attempts = list(self.book.attempts.values())
        self._rows = {row.run_id: row for row in rows}
        self._open = {attempt.id: attempt for attempt in attempts if attempt.status in OPEN}
        if other := {attempt.backend for attempt in self._open.values()} - {self.backend.name}:
            raise InputError(f"{self.book.path} has runs under way elsewhere. Resume with --backend {other.pop()}.")
        self._budget = Budget(self.rules.budget, attempts)
        self._waiting = deque(row for row in still_to_run(rows, attempts) if row.run_id not in self._abandoned)
        self._too_dear: list[Row] = []
        self._watches: dict[int, Watch] = {}
        adopted = [self._rows[each.run_id] for each in self._open.values() if each.run_id in self._rows]
        self.display.begin([*adopted, *self._waiting])
        # Adopted runs may have overrun unseen, so they are looked at before anything is admitted.
        stirred, watched = time.monotonic(), -math.inf
        while True:
            for attempt, ending in list(self.backend.ended(list(self._open.values()))):
                self._end(attempt, ending)
                stirred = time.monotonic()
            if time.monotonic() - watched > WATCH_SECONDS:
                watched = time.monotonic()
                self._watch()
            self._keep_to_budget()
            admitted = self._admit()
            self.book.commit()
            for attempt in self._open.values():
                if attempt.note in STOPS:
                    self.backend.stop(attempt)
            self._submit(admitted)
            self.display.flush(self.backend.trouble)
            if not self._open:
                return
            least, most = self.backend.pause
            time.sleep(min(least + (time.monotonic() - stirred) / 20, most))

    def _admit(self) -> list[tuple[Attempt, Request]]:
        admitted: list[tuple[Attempt, Request]] = []
        room = 0 if self.gave_up else self.backend.room(list(self._open.values()))
        if not (self._waiting and self._open):  # runs that ended may have cost less than was set aside
            self._waiting.extendleft(reversed(self._too_dear))
            self._too_dear.clear()
        reserve = self._budget.reserve(self._open.values())
        while self._waiting and len(admitted) < room:
            row = self._waiting.popleft()
            if self._budget.allows(reserve + (price := self._budget.price(row))):
                admitted.append(self._attempt(row, price))
            else:
                self._too_dear.append(row)
        return admitted

    def _attempt(self, row: Row, price: float) -> tuple[Attempt, Request]:
        self._last_id = number = self._last_id + 1
        settings, files = row.values, f"{number}-{self._mark}"
        where = self.trainer.name, self.backend.name, files
        planned = float(settings["tokens"]), row.flops
        attempt = Attempt(number, row.run, row.run_id, settings, *where, *planned, 0, time.time())
        attempt.seed, attempt.schedule = settings["seed"], settings.get("schedule")
        if abs(attempt.seed if isinstance(attempt.seed, int) else 0) >= 2**63:
            attempt.seed = str(attempt.seed)  # past SQLite's integers
        self._budget.charge(attempt, price)
        self._open[number] = attempt
        self.book.put(attempt)
        stem, slot = self.book.stem(attempt), self.backend.place(attempt)
        values = settings | {"result": f"{stem}.jsonl", "run_id": row.run_id, "attempt": number, "slot": slot or 0}
        variables = {"SCALEPLAN_RESULT": f"{stem}.jsonl", "SCALEPLAN_RUN": json.dumps(values)}
        return attempt, (stem, self.trainer.words(values), variables)

    def _submit(self, admitted: list[tuple[Attempt, Request]]) -> None:
        for attempt, request in admitted:
            job = attempt.job
            self.backend.submit(attempt, request, self._rows[attempt.run_id].resources)
            if attempt.job != job:
                self.book.put(attempt)
                self.book.commit()

    def _end(self, attempt: Attempt, ending: Ending | None) -> None:
        del self._open[attempt.id]
        was_watched = self._watches.pop(attempt.id, None) is not None
        row = self._rows.get(attempt.run_id)
        if ending is None:
            self._budget.charge(attempt, 0)
            self.book.remove(attempt)
            self._waiting.extendleft([row] if row else [])
            return
        stem = self.book.stem(attempt)
        reports = traces.read_reports(stem)
        self._budget.charge(attempt, conclude(attempt, ending, reports))
        self._budget.learn(attempt)
        self.book.put(attempt, reports.curve, traces.tail(f"{stem}.log", traces.LOG_BYTES) or ending.log)
        self.display.ended(attempt)
        self._heard_from_any |= bool(reports.curve)
        if row is None or attempt.status in SETTLED:
            return
        # What befell an attempt before this sweep began is tried again, and uses up none of its retries.
        ours, worth_it = attempt.files.endswith(self._mark), attempt.status in WORTH_RETRYING
        self._failures[row.run_id] += ours and worth_it
        if (worth_it and self._failures[row.run_id] <= self.rules.retries) or not (ours or was_watched):
            self._waiting.append(row)
        else:
            self._abandoned.add(row.run_id)

    def _watch(self) -> None:
        for attempt in self._open.values():
            if attempt.id not in self._watches:
                if time.time() - attempt.submitted < WATCH_SECONDS and attempt.started is None:
                    continue  # a very short run is over before there is anything to see
                stem = self.book.stem(attempt)
                if (started := attempt.started or traces.read_state(stem).started) is None:
                    continue
                attempt.status, attempt.started = "running", started
                self.book.put(attempt)
                row = self._rows.get(attempt.run_id)
                limit = row.resources.time_limit if row else None
                self._watches[attempt.id] = Watch(attempt, stem, limit, self.rules.stall)
            watch = self._watches[attempt.id]
            if reason := watch.look():
                self._stop(attempt, reason)
            self._heard_from_any |= bool(watch.report)
            if watch.cost > attempt.charged_flops and not attempt.note:
                self._budget.charge(attempt, watch.cost)
        reports = {watch.attempt: watch.report for watch in self._watches.values()}
        self.display.running(reports, len(self._open) - len(reports), self._budget.charged)

    def _keep_to_budget(self) -> None:
        """Where runs cost more than planned, take back those that have not started, and then stop the dearest."""
        for attempt in reversed([each for each in self._open.values() if each.started is None]):
            if not self.gave_up and self._budget.allows(self._budget.reserve(self._open.values())):
                break
            if self.backend.withdraw(attempt):
                self._end(attempt, None)
        # The reserve is a guess, and no reason to throw away a run that has begun.
        for watch in sorted(self._watches.values(), key=lambda watch: -watch.overrun):
            attempt = watch.attempt
            if self._budget.exceeded and watch.overrun > (ROUNDING - 1) * watch.cost and not attempt.note:
                self._stop(attempt, "over-budget")
                self._budget.charge(attempt, max(attempt.planned_flops, attempt.flops_at(watch.report)))

    def _stop(self, attempt: Attempt, status: str) -> None:
        """The ledger hears of it before the trainer does, which may well answer SIGTERM by exiting with 0."""
        if not attempt.note:
            attempt.note = status
            self.book.put(attempt)
