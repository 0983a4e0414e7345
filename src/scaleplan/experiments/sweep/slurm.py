"""Trainers as Slurm jobs, submitted through submitit.

A job is known by its name, which the ledger holds before it is submitted. Its state comes from squeue, since
submitit's own watcher needs the accounting database, which a cluster may lack.
"""

import math
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from scaleplan.errors import InputError
from scaleplan.experiments.sweep import keeper, traces
from scaleplan.experiments.sweep.endings import STOPS, Ending
from scaleplan.experiments.sweep.rows import Resources
from scaleplan.runs.ledger import Attempt

FILE_DELAY_SECONDS = 90
"""NFS can show a node's files a minute late."""
_CAUSES = {
    "COMPLETED": None,
    "FAILED": None,
    "CANCELLED": ("cancelled", STOPS["cancelled"]),
    "TIMEOUT": ("timed-out", STOPS["timed-out"]),
    "DEADLINE": ("timed-out", "it could not meet its deadline"),
    "OUT_OF_MEMORY": ("failed", "it ran out of memory"),
    "PREEMPTED": ("lost", "it was preempted"),
    "NODE_FAIL": ("lost", "its node failed"),
    "BOOT_FAIL": ("lost", "its node did not boot"),
}
"""The states of a job that is over."""
_OUR_FLAGS = {"time": "time-limit", "nodes": "nodes", "gpus-per-node": "gpus", "cpus-per-task": "cpus", "mem": "memory"}
_RESERVED = "job-name requeue array output error wrap signal wait ntasks ntasks-per-node clusters"
_OVERRIDING = ("SBATCH_JOB_NAME", "SBATCH_ARRAY_INX", "SBATCH_REQUEUE", "SBATCH_WAIT", "SBATCH_CLUSTERS")


class Slurm:
    name, pause = "slurm", (0.5, 30.0)

    def __init__(self, folder: Path, jobs: int, sbatch: Mapping[str, Any]) -> None:
        try:
            import submitit
        except ImportError:
            raise InputError("Slurm needs submitit. Install it with: pip install 'scaleplan[slurm]'") from None
        if missing := [tool for tool in ("sbatch", "srun", "squeue", "scancel") if not shutil.which(tool)]:
            raise InputError(f"There is no {missing[0]} here. Start the sweep on the cluster's login node.")
        if overriding := [name for name in _OVERRIDING if name in os.environ]:
            raise InputError(f"{overriding[0]} would overrule what the sweep asks of sbatch. Unset it.")
        if re.search(r"[%\\\n]", str(folder)):
            raise InputError(f"Slurm would misread the % or \\ in {folder}. Put the ledger elsewhere.")
        self._executor, self._folder, self._jobs, self._sbatch = submitit.SlurmExecutor, folder, jobs, _checked(sbatch)
        self._missed: dict[int, float] = {}
        self._cancelled: set[int] = set()
        self.trouble = ""

    def room(self, attempts: Sequence[Attempt]) -> int:
        return 0 if self.trouble else self._jobs - len(attempts)

    def place(self, attempt: Attempt) -> None:
        return None

    def submit(self, attempt: Attempt, request: keeper.Request, resources: Resources) -> None:
        from submitit.core.utils import FailedJobError, FailedSubmissionError

        executor = self._executor(self._of_submitit(attempt))
        executor.update_parameters(
            job_name=_name(attempt),
            time=resources.time_limit and math.ceil(resources.time_limit / 60),
            nodes=resources.nodes or 1,
            ntasks_per_node=1,
            gpus_per_node=resources.gpus or None,
            cpus_per_task=resources.cpus,
            mem=resources.memory,
            wckey=None,
            signal_delay_s=0,
            stderr_to_stdout=True,
            # Some versions of srun do not inherit the job's CPUs.
            srun_args=["--kill-on-bad-exit", *([f"--cpus-per-task={resources.cpus}"] if resources.cpus else [])],
            # A job that Slurm started again by itself would be outside the budget.
            additional_parameters={**self._sbatch, "no-requeue": True},
        )
        try:
            attempt.job = executor.submit(keeper.keep_on_slurm, request).job_id
        except (FailedJobError, FailedSubmissionError) as error:
            reason = " ".join(str(error).split()).rstrip(".")
            raise InputError(
                f"Slurm refused the run {attempt.run!r}: {reason}. Put that right, and the same command resumes."
            ) from error

    def ended(self, attempts: Sequence[Attempt]) -> Iterator[tuple[Attempt, Ending | None]]:
        if not attempts:
            self.trouble = ""
            return
        listing = _ask("squeue", "--me", "--all", "--states=all", "--noheader", "--format=%i %T %j")
        # A controller that does not answer says nothing about the jobs.
        self.trouble = f"Waiting for Slurm, since squeue says: {listing.stderr.strip()}" if listing.returncode else ""
        if self.trouble:
            return
        lines = (line.split(maxsplit=2) for line in listing.stdout.splitlines())
        known = {line[2]: (line[0], line[1]) for line in lines if len(line) == 3}
        for attempt in attempts:
            job, fate = known.get(_name(attempt), (None, None))
            if job and fate not in _CAUSES:
                if attempt.job is None:
                    self._adopt(attempt, job)
            elif attempt.job is None and self._claim(attempt):
                yield attempt, None
            elif ending := self._ending(attempt, fate):
                attempt.job = attempt.job or job
                yield attempt, ending

    def _adopt(self, attempt: Attempt, job: str) -> None:
        """submitit names a job's pickle after sbatch has answered, and the last sweep may have died between the two."""
        attempt.job, folder = job, self._of_submitit(attempt)
        for pickle in folder.glob(f"{'[0-9a-f]' * 32}.pkl"):
            pickle.rename(folder / f"{job}_submitted.pkl")

    def _ending(self, attempt: Attempt, fate: str | None) -> Ending | None:
        """Slurm's word comes first: a cancelled trainer can exit with 0 before its keeper has had the signal."""
        state, cause = traces.read_state(self._stem(attempt)), _CAUSES.get(fate or "")
        if state.exit_code is None and fate == "COMPLETED":
            since = self._missed.setdefault(attempt.id, time.monotonic())
            if time.monotonic() - since < FILE_DELAY_SECONDS:
                return None
        if state.started is None:
            self._claim(attempt)
            cause = cause or ("failed", "its job ended before the trainer started")
        elif fate == "FAILED" and (state.signalled or state.exit_code == 0):
            cause = "failed", "it failed on another node"
        elif state.signalled:
            cause = cause or ("lost", "Slurm stopped it")
        logs = sorted(self._of_submitit(attempt).glob("*_log.out"))
        return Ending(state, cause, traces.tail(str(logs[0]), traces.LOG_BYTES) if logs and cause else "")

    def withdraw(self, attempt: Attempt) -> bool:
        if withdrawn := self._claim(attempt):
            self.stop(attempt)
        return withdrawn

    def stop(self, attempt: Attempt) -> None:
        if attempt.id not in self._cancelled and not _ask("scancel", f"--name={_name(attempt)}").returncode:
            self._cancelled.add(attempt.id)

    def close(self) -> None:
        pass

    def _claim(self, attempt: Attempt) -> bool:
        return traces.withdraw(self._stem(attempt))

    def _stem(self, attempt: Attempt) -> str:
        return f"{self._folder}/{attempt.files}"

    def _of_submitit(self, attempt: Attempt) -> Path:
        return Path(f"{self._stem(attempt)}.slurm")


def _ask(*words: str) -> subprocess.CompletedProcess[str]:
    """A user's own filter, such as SQUEUE_PARTITION, would make a running job look as if it had ended."""
    unfiltered = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    return subprocess.run(words, env=unfiltered, capture_output=True, text=True, errors="replace")


def _name(attempt: Attempt) -> str:
    return f"scaleplan-{attempt.files}"


def _checked(sbatch: Mapping[str, Any]) -> dict[str, Any]:
    """They become lines of a script. An empty value stands for a flag."""
    options = {}
    for written, value in sbatch.items():
        name = str(written).lstrip("-").replace("_", "-")
        if not re.fullmatch(r"[a-z][a-z-]+", name) or not str(value).isprintable():
            raise InputError(f"{written!r}={value!r} is no long option of sbatch. Write it like partition=gpu.")
        if name in _OUR_FLAGS or name in _RESERVED.split():
            remedy = f"Use --{_OUR_FLAGS[name]}." if name in _OUR_FLAGS else "Leave it out."
            raise InputError(f"sbatch's --{name} is the sweep's to decide. {remedy}")
        options[name] = True if value == "" else value
    return options
