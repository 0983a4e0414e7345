"""Trainers as processes of this machine, each slot with a keeper of its own."""

import fcntl
import marshal
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from scaleplan.experiments.sweep import keeper, traces
from scaleplan.experiments.sweep.endings import Ending
from scaleplan.experiments.sweep.rows import Resources
from scaleplan.runs.ledger import Attempt

GRACE_SECONDS = 10.0
"""Between SIGTERM and SIGKILL."""
AHEAD_SECONDS = 0.25
"""Runs shorter than this are queued ahead, or the slots would mostly wait for the ledger."""
MOST_AHEAD = 200


class _Slot:
    def __init__(self) -> None:
        # In a session of its own, it is spared by whatever is aimed at the sweep's terminal or process group.
        self.keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", keeper.__file__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self.keeper.stdin and self.keeper.stderr
        self.requests, self.complaints = self.keeper.stdin, self.keeper.stderr
        os.set_blocking(self.requests.fileno(), False)
        self.unsent = bytearray()
        self.given: set[str] = set()

    def send(self) -> None:
        """As much as the pipe takes. A keeper that has died is noticed at the next look."""
        if self.unsent:
            with suppress(BrokenPipeError):
                del self.unsent[: self.requests.write(self.unsent) or 0]

    def close(self) -> None:
        self.requests.close()
        self.complaints.close()
        with suppress(subprocess.TimeoutExpired):
            self.keeper.wait(0.2)


class Local:
    """An attempt's `job` is its machine and slot, as `host:0`."""

    name, pause, trouble = "local", (0.01, 0.25), ""

    def __init__(self, folder: Path, jobs: int) -> None:
        self._folder, self._host = str(folder), os.uname().nodename
        self._places = [f"{self._host}:{number}" for number in range(jobs)]
        self._slots: dict[str | None, _Slot] = {}
        self._load = Counter[str | None]()
        self._depth = 1
        self._stopped: dict[int, float] = {}

    def room(self, attempts: Sequence[Attempt]) -> int:
        self._load = Counter(attempt.job for attempt in attempts)
        return len(self._places) * self._depth - len(attempts)

    def place(self, attempt: Attempt) -> int:
        attempt.job = min(self._places, key=self._load.__getitem__)
        self._load[attempt.job] += 1
        return int(attempt.job.rpartition(":")[2])

    def submit(self, attempt: Attempt, request: keeper.Request, resources: Resources) -> None:
        slot = self._slots.get(attempt.job) or self._slots.setdefault(attempt.job, _Slot())
        content = marshal.dumps(request)
        slot.given.add(attempt.files)
        slot.unsent += len(content).to_bytes(4) + content
        slot.send()

    def ended(self, attempts: Sequence[Attempt]) -> Iterator[tuple[Attempt, Ending | None]]:
        self._tend()
        busy: dict[str | None, float] = {}
        seconds = []
        for attempt in attempts:
            slot = self._slots.get(attempt.job)
            if slot is None or attempt.files not in slot.given or attempt.id in self._stopped:
                yield from self._if_gone(attempt)
            elif attempt.job in busy:
                if busy[attempt.job] > AHEAD_SECONDS and self.withdraw(attempt):
                    self._depth = 1  # the runs have become long, and another slot may be free first
                    yield attempt, None
            elif (state := traces.read_state(self._stem(attempt))).exit_code is None:
                busy[attempt.job] = time.time() - (state.started or time.time())
            else:
                slot.given.remove(attempt.files)
                seconds.append(state.seconds if state.exit_code == 0 and state.seconds else AHEAD_SECONDS + 1)
                yield attempt, Ending(state)
        if seconds:
            self._depth = 1 + min(int(AHEAD_SECONDS * len(seconds) / sum(seconds)), MOST_AHEAD)

    def _tend(self) -> None:
        for place, slot in list(self._slots.items()):
            if (code := slot.keeper.poll()) is None:
                slot.send()
                continue
            complaint = slot.complaints.read().decode(errors="replace").strip()
            self._slots.pop(place).close()
            if code > 0:
                raise OSError(complaint)

    def _if_gone(self, attempt: Attempt) -> Iterator[tuple[Attempt, Ending | None]]:
        """For one that was stopped, or whose keeper is dead or is an earlier sweep's."""
        stem = self._stem(attempt)
        if attempt.started is None and self.withdraw(attempt):
            yield attempt, None
            return
        lives, state = _is_locked(f"{stem}.log"), traces.read_state(stem)
        # A stopped trainer's children have until SIGKILL to follow it.
        lingers = time.monotonic() - self._stopped.get(attempt.id, -1e9) < GRACE_SECONDS + 1
        if not lives or (state.exit_code is not None and not lingers):
            yield attempt, Ending(state) if state.started or attempt.started else None

    def withdraw(self, attempt: Attempt) -> bool:
        return traces.withdraw(self._stem(attempt))

    def stop(self, attempt: Attempt) -> None:
        stem, first = self._stem(attempt), attempt.id not in self._stopped
        process = traces.read_state(stem).process
        # The lock shows that the number is still the trainer's, and not a later process's.
        if not process or str(attempt.job).rpartition(":")[0] != self._host or not _is_locked(f"{stem}.log"):
            return
        waited = time.monotonic() - self._stopped.setdefault(attempt.id, time.monotonic())
        if first or waited > GRACE_SECONDS:
            with suppress(ProcessLookupError):
                os.killpg(process, signal.SIGTERM if first else signal.SIGKILL)

    def close(self) -> None:
        for slot in self._slots.values():
            slot.requests.close()  # all at once, so that they end side by side
        while self._slots:
            self._slots.popitem()[1].close()

    def _stem(self, attempt: Attempt) -> str:
        return f"{self._folder}/{attempt.files}"


def _is_locked(path: str) -> bool:
    try:
        with Path(path).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
