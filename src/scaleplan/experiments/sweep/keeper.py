"""Starts a trainer and writes down how it ended. It outlives the sweep, so that killing the sweep loses nothing.

An attempt has three files. Whoever creates its `.state` owns it, so it starts at most once. Its `.log` stays locked
while the keeper or the trainer lives. The trainer writes its `.jsonl`.

This file also runs as a script, and imports only what starts quickly.
"""

import fcntl
import marshal
import os
import signal
import sys
import time

Request = tuple[str, list[str], dict[str, str]]
"""The files' path without its ending, the command's words, and what to add to the environment."""

STATE_BYTES = 128
CANNOT_START = 127


def keep(request: Request, environment: dict[str, str], signalled: list[int]) -> int | None:
    """Run one attempt and give its exit code, or None if it was withdrawn. `signalled` fills if the job is stopped."""
    stem, words, variables = request
    log = os.open(f"{stem}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    try:
        if not variables.get("SCALEPLAN_JOB"):  # a cluster's file system may have no locks, and Slurm knows what lives
            fcntl.flock(log, fcntl.LOCK_EX)
        if (state := claim(stem)) is None:
            return None
        try:
            started = time.time()
            _write(state, started)
            process = code = None
            try:
                process = _spawn(words, environment | variables, log)
            except OSError as error:
                os.write(log, os.fsencode(f"Cannot start {words[0]}: {error.strerror}\n"))
                code = CANNOT_START
            if process:
                _write(state, started, process)
                code = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
            _write(state, started, process or 0, time.time() - started, code, len(signalled))
            return code
        finally:
            os.close(state)
    finally:
        os.close(log)


def claim(stem: str) -> int | None:
    try:
        return os.open(f"{stem}.state", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    except FileExistsError:
        return None


def _write(state: int, *facts: float | None) -> None:
    """Always the same bytes of the file, so that the ending needs no room on a disk that has filled."""
    os.pwrite(state, " ".join(map(str, facts)).ljust(STATE_BYTES).encode(), 0)


def _spawn(words: list[str], environment: dict[str, str], log: int) -> int:
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, log, 1),
        (os.POSIX_SPAWN_DUP2, log, 2),
    ]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    return os.posix_spawnp(words[0], words, environment, file_actions=streams, setpgroup=0, setsigdef=ignored_by_python)


def keep_on_slurm(request: Request) -> None:
    """The job's task on each node. The first keeps the record, and Slurm signals the trainers itself."""
    stem, words, variables = request
    signalled: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signalled.append(number))
    signal.signal(signal.SIGUSR2, lambda *_: None)  # submitit would requeue the job, outside the budget
    rank = int(os.environ["SLURM_PROCID"])
    variables = {**variables, "SCALEPLAN_JOB": os.environ["SLURM_JOB_ID"]}
    if keep((f"{stem}.node{rank}" if rank else stem, words, variables), dict(os.environ), signalled):
        sys.exit(1)  # which ends the other nodes' tasks


def _serve(sweep: int) -> None:
    environment = dict(os.environ)
    while len(size := sys.stdin.buffer.read(4)) == 4:
        request = sys.stdin.buffer.read(int.from_bytes(size))
        if os.getppid() != sweep or len(request) < int.from_bytes(size):
            return
        keep(marshal.loads(request), environment, [])


if __name__ == "__main__":
    try:
        _serve(int(sys.argv[1]))
    except OSError as error:
        sys.exit(error.strerror)
