"""A real Slurm. Its daemons, its tools and the sweeps all run inside a private network namespace."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import scaleplan

from .bench import FLOPS, attempts, design, finish, go, lines, may_unshare, save, start, until, waiting

SLURM = ("--backend", "slurm")


@pytest.fixture(scope="module")
def within():
    """The words that run a command inside the cluster's network."""
    if not (shutil.which("slurmd", path="/usr/sbin") and may_unshare()):
        pytest.skip("this needs Debian's Slurm, and root for the namespaces")
    # A short path, since it holds sockets.
    with tempfile.TemporaryDirectory() as folder:
        unshare = ["unshare", "--net", "--pid", "--mount", "--uts", "--fork", "--kill-child", "--mount-proc"]
        words = [*unshare, Path(__file__).with_name("cluster.sh"), folder]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cluster:
            assert cluster.stdout.readline() == "ready\n"
            entered = [f"--{kind}=/proc/{cluster.pid}/ns/{kind}" for kind in ("net", "uts")]
            yield ["nsenter", *entered, "env", f"SLURM_CONF={folder}/slurm.conf"]


def ask(within, *words):
    return subprocess.run([*within, *words], check=True, capture_output=True, text=True).stdout


def jobs_from_here(within):
    listed = ask(within, "squeue", "--states=all", "--noheader", "--format=%i %Z").splitlines()
    return [line.split()[0] for line in listed if line.split()[1] == str(Path.cwd())]


def shadow(tool, script):
    """Put a script in front of one of Slurm's tools, which it knows as $real."""
    Path("bin").mkdir(exist_ok=True)
    Path("bin", tool).write_text(f"#!/bin/sh\nreal={shutil.which(tool)}\n{script}\n")
    Path("bin", tool).chmod(0o755)
    return {"env": os.environ | {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}}


def test_jobs_run_side_by_side_with_their_own_resources_and_outlive_a_killed_sweep(within):
    save(design("wait", "wait", gpus=[2, None], cpus=[2, None], time_limit=["90m", None], memory=["1G", None]))
    options = (*SLURM, "--gpus", "1", "--time-limit", "10m", "--memory", "500M", "--sbatch", "comment=it's $(ours)")
    first = start(*options, within=within)
    waiting("r0"), waiting("r1")
    until(lambda: all(attempts("job")))
    large, small = (ask(within, "scontrol", "show", "job", job) for job in attempts("job"))
    assert all(fact in large for fact in ("TimeLimit=01:30:00", "gres:gpu:2", "CPUs/Task=2", "MinMemoryNode=1G"))
    assert all(fact in small for fact in ("TimeLimit=00:10:00", "gres:gpu:1", "MinMemoryNode=500M", "Requeue=0"))
    first.kill()
    first.communicate()
    assert "Resume with --backend slurm" in finish(start(), code=2)

    # The controller does not answer at first, which must not pass for the jobs having ended.
    down = shadow("squeue", 'echo x >>asked; [ "$(wc -l <asked)" -gt 2 ] || exit 1; exec $real "$@"')
    down["env"]["SQUEUE_PARTITION"] = "closed"  # nor must a user's own filter
    second = start(*options, within=within, **down)
    until(lambda: len(lines("asked")) > 3)
    go()
    assert finish(second)["counts"] == {"finished": 2}
    assert lines("starts") == ["r0", "r1"]
    assert list(scaleplan.read_runs("runs.db")["devices"]) == [2, 1]
    assert sorted(jobs_from_here(within)) == sorted(attempts("job"))
    assert attempts("loss", "log") == [(3.25, "training r0\n"), (3.25, "training r1\n")]


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_sweep_killed_around_sbatch_leaves_one_job(within, moment):
    save(design("fine"))
    deadly = shadow("sbatch", f"{'$real $@;' if moment == 'after' else ''} kill -9 $PPID")
    finish(start(*SLURM, within=within, **deadly), code=-signal.SIGKILL)
    assert attempts("job") == [None]
    assert finish(start(*SLURM, "--budget", str(FLOPS), within=within))["counts"] == {"finished": 1}
    assert lines("starts") == ["r0"]
    assert jobs_from_here(within) == attempts("job")


def test_cancelled_hung_and_failed_jobs_are_recorded_as_such(within):
    save(design("polite", "wait", "crash", time_limit=[None, "1s", None]))
    process = start(*SLURM, "--retries", "0", within=within)
    waiting("r0")
    ask(within, "scancel", until(lambda: attempts("job")[0]))
    result = finish(process, code=1)
    assert [run["status"] for run in result["runs"]] == ["cancelled", "timed-out", "failed"]
    assert result["spent"] == 3 * FLOPS
    assert "out of luck" in attempts("log")[2]


def test_ctrl_c_leaves_the_queue_alone_and_a_job_cancelled_there_costs_nothing(within):
    save(design("fine"))
    options = (*SLURM, "--sbatch", "partition=closed")
    process = start(*options, within=within)
    job = until(lambda: jobs_from_here(within) and attempts("job")[0])
    process.send_signal(signal.SIGINT)
    assert f"scancel {job}" in finish(process, code=130)
    assert ask(within, "squeue", "--noheader", "--format=%T", f"--jobs={job}") == "PENDING\n"
    ask(within, "scancel", job)
    assert finish(start(*SLURM, "--budget", str(FLOPS), within=within))["counts"] == {"finished": 1}
    assert attempts("status", "charged_flops") == [("cancelled", 0), ("finished", FLOPS)]


def test_a_run_on_two_nodes_starts_on_each_and_fails_if_either_does(within):
    save({"run": ["good", "bad"], "params": 10, "tokens": 100, "nodes": 2})
    script = """
        echo $1-$SLURMD_NODENAME >>starts
        [ $SLURM_PROCID = 0 ] && echo '{"tokens": 100, "loss": 2}' >>$SCALEPLAN_RESULT && [ $1 = good ] && exit 0
        [ $1 = good ] && exit 0
        [ $SLURM_PROCID = 0 ] && : >$SCALEPLAN_RESULT && touch first && exec sleep 60
        until [ -e first ]; do sleep 0.05; done; exit 4
    """
    finish(start(*SLURM, "--retries", "0", within=within, trainer=["sh", "-c", script, "sh", "{run}"]), code=1)
    assert lines("starts") == ["bad-n1", "bad-n2", "good-n1", "good-n2"]
    assert attempts("status", "note") == [("finished", ""), ("failed", "it failed on another node")]


def test_a_refusal_is_explained_and_a_function_then_runs_on_the_cluster(within):
    save({"params": [10], "tokens": [100]})
    refused = start(*SLURM, "--sbatch", "partition=nowhere", within=within, trainer=["true"])
    assert "invalid partition" in finish(refused, code=2)
    script = (
        "import os, scaleplan\n"
        "def train(params): return {'loss': params / 4, 'job': os.environ['SLURM_JOB_ID']}\n"
        "scaleplan.sweep('design.csv', train, backend='slurm', budget=6000)"
    )
    ask(within, sys.executable, "-c", script)
    assert attempts("loss", "json_extract(result, '$.job')") == [(2.5, *jobs_from_here(within))]
