"""Time `read_runs` against polars' own read of the same simulated file, and `collect` against each tracker's reader.

    python benchmarks/reading.py [small] [tables] [trackers]

The trackers need the `trackers-test` extra. Each figure is the best of several turns, taken in alternation.
"""

import compileall
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import scaleplan
from scaleplan.runs.reading import read_runs

READERS = {"csv": pl.read_csv, "parquet": pl.read_parquet, "jsonl": pl.read_ndjson, "json": pl.read_json}
READERS["xlsx"] = pl.read_excel


def race(*contenders: Callable[[], object], turns: int = 7, patience: float = 10) -> list[float]:
    times, deadline = [], time.perf_counter() + patience
    while len(times) < turns and (len(times) < 2 or time.perf_counter() < deadline):
        times.append([])
        for contender in contenders:
            started = time.perf_counter()
            contender()
            times[-1].append(time.perf_counter() - started)
    return list(np.min(times, axis=0))


def simulated(kind: str, rows: int) -> pl.DataFrame:
    """Finished runs with names, or the histories of runs with 1,000 evaluations each."""
    rng = np.random.default_rng(0)
    points = 1000 if kind == "history" else 1
    run = np.arange(rows) // points
    params = (10 ** rng.uniform(7, 10, rows // points)).astype(np.int64)[run]
    step = np.arange(rows) % points + 1
    tokens = (params * 10 ** rng.uniform(0.7, 2.3, rows // points)[run] * step / points).astype(np.int64)
    loss = (1.7 + 400 / params**0.34 + 410 / tokens**0.28) * rng.lognormal(0, 0.005, rows)
    table = pl.DataFrame({"run": "run-" + pl.Series(run).cast(pl.String), "params": params, "tokens": tokens})
    return table.with_columns(loss=loss, **({"step": step} if kind == "history" else {}))


def in_new_process(statement: str, measure: str) -> float:
    """How much `measure` grows over `statement`, once NumPy and polars are imported."""
    program = f"""if True:
        import time, numpy, polars
        peak = lambda: int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]) / 1e3
        before = {measure}
        {statement}
        print({measure} - before)
    """
    return float(subprocess.check_output([sys.executable, "-c", program]))


def small(folder: Path) -> None:
    compileall.compile_dir(Path(scaleplan.__file__).parent, quiet=1)  # as installing it does
    table = simulated("runs", 250)
    table.write_csv(path := folder / "small.csv")
    ours = f"from scaleplan.runs.reading import read_runs; read_runs({str(path)!r})"
    for label, statement in (
        ("import, read and audit", ours),
        ("polars' read alone", f"polars.read_csv({str(path)!r})"),
    ):
        first = min(in_new_process(statement, "time.perf_counter()") for _ in range(15))
        print(f"250 rows of CSV in a new process, {label}: {1e3 * first:.1f} ms")
    columns = {name: table[name].to_numpy() for name in ("params", "tokens", "loss")}
    print(f"250 rows in a dict: {1e3 * race(lambda: read_runs(columns), turns=200)[0]:.2f} ms")


def tables(folder: Path) -> None:
    print(f"{'table':24}      rows  file MB  polars ms  ours ms  ratio  polars MB  ours MB")
    cases = [(kind, suffix, rows) for kind in ("runs", "history") for suffix in READERS for rows in (10**5, 10**6)]
    for kind, suffix, rows in cases:
        if (kind == "history" and suffix not in ("csv", "parquet")) or (suffix, rows) == ("xlsx", 10**6):
            continue
        path, reader = folder / f"{kind}.{suffix}", READERS[suffix]
        getattr(simulated(kind, rows), reader.__name__.replace("read", "write"))(path)
        theirs, ours = race(lambda: reader(path), lambda: read_runs(path))  # noqa: B023
        statements = (f"polars.{reader.__name__}", "from scaleplan.runs.reading import read_runs; read_runs")
        memory = [in_new_process(f"{statement}({str(path)!r})", "peak()") for statement in statements]
        print(
            f"{f'{kind}, {suffix}':24}{rows:10,}{path.stat().st_size / 1e6:9.1f}{1e3 * theirs:11.1f}{1e3 * ours:9.1f}"
            f"{ours / theirs:7.1f}{memory[0]:11.0f}{memory[1]:9.0f}"
        )


def trackers(folder: Path) -> None:
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true"}
    logging.disable(logging.WARNING)
    from tracker_logs import CASES

    print(f"{'10 runs of 2,000 steps':24}{'own reader ms':>15}{'collect ms':>12}{'ratio':>7}")
    for name, case in CASES.items():
        (folder / name).mkdir()
        with case(folder / name) as (source, own_reader):
            theirs, ours = race(own_reader, lambda: scaleplan.collect(source), turns=5)
        print(f"{name:24}{1e3 * theirs:15.0f}{1e3 * ours:12.0f}{ours / theirs:7.2f}")


if __name__ == "__main__":
    print(f"polars {pl.__version__}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        for part in (small, tables, trackers):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(Path(scratch))
