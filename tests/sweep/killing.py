"""Kills a sweep with SIGKILL as it reaches each line of its code in turn, resumes it, and checks what came of it.

python tests/sweep/killing.py [EVERY]    tries every line, or one in EVERY
"""

import os
import signal
import sys
import tempfile
import traceback
from contextlib import chdir
from pathlib import Path

from bench import FLOPS, PARAMS, TOKENS, TRAINER, attempts, lines

from scaleplan.api import sweeping

ACTS = {"a": "nap", "b": "flaky", "c": "fine", "d": "nap", "e": "diverge"}
# Polars, which would read the design, does not survive a fork.
sweeping.records_of = lambda *_: [
    (run, {"run": run, "params": PARAMS, "tokens": TOKENS, "act": act}) for run, act in ACTS.items()
]
WATCHED = tuple(f"sweep/{name}.py" for name in ("runner", "book", "local", "endings", "traces"))


def sweep(at_line=None):
    def trace(frame, event, _):
        if not frame.f_code.co_filename.endswith(WATCHED):
            return None
        if event == "line":
            at_line((frame.f_code.co_filename, frame.f_lineno))
        return trace

    sys.settrace(at_line and trace)
    try:
        return sweeping.sweep("the design", TRAINER, jobs=2, budget=6 * FLOPS, quiet=True)
    finally:
        sys.settrace(None)


def was_killed_at(place, visit):
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return bool(code)
    visits = iter(range(visit - 1, -1, -1))
    try:
        sweep(lambda here: here == place and not next(visits) and os.kill(os.getpid(), signal.SIGKILL))
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def main(every):
    reached = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        sweep(reached.append)
    points = [(place, visit) for place in dict.fromkeys(reached) for visit in (1, 4) if reached.count(place) >= visit]
    kills = 0
    for place, visit in points[::every]:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            kills += was_killed_at(place, visit)
            result = sweep()
            where = f"{Path(place[0]).name}:{place[1]}, visit {visit}: {attempts('run', 'status', 'note')}"
            assert result.counts == {"finished": 4, "diverged": 1}, where
            assert lines("starts") == sorted(attempts("run")) == list("abbcde"), where
            assert result.spent == 6 * FLOPS, where
    print(kills)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
