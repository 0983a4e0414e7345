"""A folder with a design, in which sweeps run as users run them."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import scaleplan

TRAINER = [str(Path(__file__).with_name("trainer.sh")), "{run}", "{tokens}", "{act}"]
PARAMS, TOKENS = 1000, 20_000
FLOPS = 6 * PARAMS * TOKENS


def design(*acts, **columns):
    """The runs r0, r1, ..., which do as trainer.sh's acts say."""
    return {"run": [f"r{i}" for i in range(len(acts))], "params": PARAMS, "tokens": TOKENS, "act": acts, **columns}


def save(columns):
    import polars as pl

    pl.DataFrame({name: list(cells) if type(cells) is tuple else cells for name, cells in columns.items()}).write_csv(
        "design.csv"
    )


def sweep(columns, trainer=TRAINER, **options):
    return scaleplan.sweep(columns, trainer, **{"quiet": True, **options})


def start(*options, within=(), trainer=TRAINER, **popen):
    """The command line on design.csv, as a process of its own."""
    words = [*within, sys.executable, "-m", "scaleplan", "sweep", "design.csv", "--json", *options, "--", *trainer]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen)


def finish(process, code=0):
    out, err = process.communicate(timeout=90)
    assert process.returncode == code, err
    return json.loads(out) if out else err


def lines(name):
    return sorted(Path(name).read_text().split()) if Path(name).exists() else []


def attempts(*columns):
    """Read with nothing but SQL, as the docs say that it can be."""
    with closing(sqlite3.connect("runs.db", timeout=30)) as ledger:
        rows = ledger.execute(f"SELECT {', '.join(columns)} FROM attempts ORDER BY id").fetchall()
    return [row[0] for row in rows] if len(columns) == 1 else rows


def until(condition):
    deadline = time.monotonic() + 60
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return answer


def waiting(run):
    """The process number of a trainer, once it waits for the file `go`."""
    return int(until(lambda: lines(f"{run}.waits"))[0])


def go():
    Path("go").touch()


def parent_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


def is_alive(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def may_unshare():
    return sys.platform == "linux" and os.geteuid() == 0 and not subprocess.call(["unshare", "-nmpf", "true"])
