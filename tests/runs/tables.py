"""Simulated tables with known answers, and ways to compare what was read."""

import csv

import numpy as np
import pytest

from scaleplan.errors import InputError
from scaleplan.runs.reading import read_runs

SIZES = (50e6, 125e6, 350e6, 1.3e9)


def law(params, tokens):
    return 1.7 + 400 / params**0.34 + 410 / tokens**0.28


def ladder(**columns):
    """Twelve finished runs: four sizes, each at 10, 20 and 80 tokens per parameter."""
    return [
        {"run": f"n{size / 1e6:.0f}-x{ratio}", "params": int(size), "tokens": int(size * ratio)}
        | {"loss": round(law(size, size * ratio), 6), **columns}
        for size in SIZES
        for ratio in (10, 20, 80)
    ]


def curve(run, points):
    """Evenly spaced checkpoints of a run, which lie above the law until its learning rate has decayed."""
    rows = []
    for step in range(1, points + 1):
        tokens = run["tokens"] * step // points
        loss = law(run["params"], tokens) * (1 + 0.05 * (1 - step / points))
        rows.append(run | {"step": 100 * step, "tokens": tokens, "loss": run["loss"] if step == points else loss})
    return rows


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_text(folder, text, name="runs.csv", **options):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_runs(path, **options)


def assert_holds(runs, rows, columns=("run", "params", "tokens", "loss")):
    for name in columns:
        assert runs[name].tolist() == [row[name] for row in rows], name


def found(runs):
    """The rows of each kind of finding."""
    rows = {}
    for finding in runs.findings:
        rows.setdefault(finding.code, []).extend(finding.rows)
    return {code: sorted(numbers) for code, numbers in rows.items()}


def warnings(runs):
    return {finding.code for finding in runs.findings if finding.severity == "warning"}


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        read_runs(source, **options)
    return str(caught.value)


def count_runs(runs):
    return len(np.unique(runs.run_ids))


def snapshot(folder):
    """Enough to tell whether anything in a folder was written."""
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.exists()}
