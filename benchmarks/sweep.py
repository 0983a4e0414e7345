"""1,000 trivial runs against the same commands under `xargs -P`, and a sweep killed at each line of its loop.

python benchmarks/sweep.py [speed] [kills]
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
from studies import show

import scaleplan

RUNS, JOBS = 1000, os.cpu_count()
LINE = '{"tokens": %s, "loss": 3}'
IN_PYTHON = f"import sys; open(sys.argv[2], 'a').write('{LINE}' % sys.argv[1])"
TRAINERS = {
    "sh": (["sh", "-c", f"""printf '{LINE}' "$1" >>"$2\"""", "sh"], 7),
    "Python, bare": ([sys.executable, "-I", "-S", "-c", IN_PYTHON], 2),
}


def timed(work):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("design.csv").write_text("params,tokens\n" + "".join(f"1000,{i + 1}\n" for i in range(RUNS)))
        Path("arguments").write_text("".join(f"{i + 1} {folder}/{i}.jsonl\n" for i in range(RUNS)))
        started = time.perf_counter()
        work()
        elapsed = time.perf_counter() - started
        assert len(list(Path().rglob("*.jsonl"))) == RUNS
        return elapsed


def compare(label, trainer, repeats):
    def quietly(*words):
        subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    command = [*trainer, "{tokens}", "{result}"]
    ways = (
        lambda: quietly("xargs", "-a", "arguments", "-n", 2, "-P", JOBS, *trainer),
        lambda: quietly(sys.executable, "-m", "scaleplan", "sweep", "design.csv", "--jobs", JOBS, "--", *command),
        lambda: scaleplan.sweep("design.csv", command, jobs=JOBS, quiet=True),
    )
    xargs, process, call = np.median([[timed(way) for way in ways] for _ in range(repeats)], axis=0)
    show(label, xargs, process, f"{process / xargs:.2f}x", call, f"{call / xargs:.2f}x", "1.5x")


def speed():
    compileall.compile_dir(Path(scaleplan.__file__).parent, quiet=1)  # as pip does when it installs
    show(f"Seconds for {RUNS:,} runs, {JOBS} at once", "xargs -P", "command", "ratio", "Python call", "ratio", "target")
    for label, (trainer, repeats) in TRAINERS.items():
        compare(label, trainer, repeats)


def kills():
    """The script fails if any result is lost, any run is repeated, or the charge is wrong."""
    script = Path(__file__).resolve().parent.parent / "tests" / "sweep" / "killing.py"
    survived = subprocess.run([sys.executable, script], check=True, stdout=subprocess.PIPE, text=True).stdout
    show("Kill points, all resumed exactly", survived.strip())


if __name__ == "__main__":
    parts = {"speed": speed, "kills": kills}
    for name in sys.argv[1:] or parts:
        parts[name]()
