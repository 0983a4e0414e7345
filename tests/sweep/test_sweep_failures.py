"""What can befall a sweep: kills, Ctrl-C, hangs, a full disk, and a rival."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import scaleplan
from scaleplan.experiments.sweep import local

from .bench import (
    FLOPS,
    TOKENS,
    TRAINER,
    attempts,
    design,
    finish,
    go,
    is_alive,
    lines,
    may_unshare,
    parent_of,
    save,
    start,
    sweep,
    until,
    waiting,
)


def test_after_a_kill_at_any_line_nothing_is_lost_or_repeated():
    script = Path(__file__).with_name("killing.py")
    done = subprocess.run([sys.executable, script, "9"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) >= 30


def test_a_run_outlives_its_sweep_and_is_taken_over_while_a_rival_is_refused(command):
    save(design("fine", "wait", "fine"))
    first = start(start_new_session=True)
    waiting("r1")
    code, _, error = command("sweep", "design.csv", "--", *TRAINER)
    assert (code, "Another sweep is using runs.db" in error) == (2, True)
    runs = scaleplan.read_runs("runs.db")
    assert list(runs["run"]) == ["r0"]
    assert [(found.code, found.rows[0]) for found in runs.findings] == [("unfinished", 2)]
    os.killpg(first.pid, signal.SIGKILL)
    first.communicate()

    second = start("--jobs", "2")
    until(lambda: "r2" in lines("ends"))
    go()
    assert finish(second)["counts"] == {"finished": 3}
    assert lines("starts") == ["r0", "r1", "r2"]
    assert [job[-2:] for job in attempts("job")] == [":0", ":0", ":1"]  # the slot that was taken was not given again


def test_of_two_sweeps_started_together_no_run_starts_twice():
    save(design(*["nap"] * 6))
    rivals = [start("--jobs", "2") for _ in range(2)]
    errors = [rival.communicate()[1] for rival in rivals]
    assert all(rival.returncode == 0 or "Another sweep" in error for rival, error in zip(rivals, errors, strict=True))
    assert lines("starts") == attempts("run") == [f"r{i}" for i in range(6)]


def test_when_the_keepers_die_too_only_the_run_that_was_cut_short_is_repeated():
    save(design("wait", "wait"))
    process = start("--jobs", "2")
    survivor, victim = waiting("r0"), waiting("r1")
    for number in (process.pid, parent_of(survivor), parent_of(victim), victim):
        os.kill(number, signal.SIGKILL)
    process.communicate()
    go()
    result = sweep("design.csv", retries=0)
    assert lines("starts") == ["r0", "r1", "r1"]
    assert attempts("status") == ["finished", "lost", "finished"]
    assert result.spent == 3 * FLOPS


def test_ctrl_c_stops_the_trainers_and_one_that_then_exits_with_zero_has_not_finished():
    save(design("polite", "fine"))
    process = start()
    trainer = waiting("r0")
    process.send_signal(signal.SIGINT)
    error = finish(process, code=130)
    assert "The same command resumes" in error
    assert "Traceback" not in error
    assert not is_alive(trainer)
    assert attempts("status", "exit_code") == [("cancelled", 0)]
    go()
    assert sweep("design.csv").counts == {"finished": 2}


def test_a_hung_trainer_is_killed_though_it_ignores_sigterm(monkeypatch):
    monkeypatch.setattr(local, "GRACE_SECONDS", 0.2)
    result = sweep(design("deaf"), stall="0.7s", retries=0)
    assert result.counts == {"hung": 1}
    assert not is_alive(waiting("r0"))
    assert attempts("tokens", "exit_code") == [(TOKENS / 2, -signal.SIGKILL)]


def test_a_time_limit_is_each_runs_own_and_is_not_retried():
    result = sweep(design("wait", "nap", time_limit=["0.3s", None]), time_limit="1h", jobs=2)
    assert [(run.status, run.attempts) for run in result.runs] == [("timed-out", 1), ("finished", 1)]


def test_a_trainer_that_hangs_after_its_last_report_is_not_repeated():
    script = """echo '{"tokens": 20000, "loss": 3}' >>$SCALEPLAN_RESULT; sleep 60"""
    assert sweep(design("any"), ["sh", "-c", script], stall="0.7s").counts == {"finished": 1}


def test_a_ledger_whose_writer_died_in_a_commit_reads_as_it_was():
    sweep(design("fine"))
    script = (
        "import os, sqlite3; c = sqlite3.connect('runs.db'); c.execute('PRAGMA cache_size = 1');"
        "c.execute('UPDATE attempts SET status = 0, log = zeroblob(1000000)'); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script])
    assert Path("runs.db-journal").exists()
    assert list(scaleplan.read_runs("runs.db")["loss"]) == [3.25]


@pytest.mark.skipif(not may_unshare(), reason="a small disk needs root and a mount namespace")
def test_a_full_disk_stops_the_sweep_and_loses_no_run(tmp_path):
    save(design("fine", "wait", "fine"))
    Path("disk").mkdir()
    mount = ["unshare", "--mount", "sh", "-c", "mount -t tmpfs -o size=256k none disk && echo && read _"]
    with subprocess.Popen(mount, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        within = ["nsenter", f"--mount=/proc/{holder.pid}/ns/mnt", "env", "-C", str(tmp_path)]
        process = start("--ledger", "disk/runs.db", within=within)
        waiting("r1")
        filler = Path(f"/proc/{holder.pid}/root{tmp_path}/disk/filler")
        with filler.open("wb", buffering=0) as file:
            # The disk has room again whenever a commit ends, so this goes on until the sweep has noticed.
            while process.poll() is None:
                try:
                    file.write(bytes(4096))
                except OSError:
                    go()
        error = finish(process, code=2)
        assert "the same command resumes" in error
        assert "full" in error or "No space" in error
        until(lambda: "r1" in lines("ends"))
        filler.unlink()
        assert finish(start("--ledger", "disk/runs.db", within=within))["counts"] == {"finished": 3}
    assert lines("starts") == ["r0", "r1", "r2"]
