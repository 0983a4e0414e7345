"""Reading the files that an attempt leaves: its keeper's record, its trainer's reports, and its log."""

import json
import math
import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

from scaleplan.experiments.sweep import keeper
from scaleplan.runs.ledger import is_amount
from scaleplan.runs.places import quoted

CURVE_BYTES = 32 << 20
LOG_BYTES = 16 << 10
_COUNTS = ("params", "active_params", "flops")
# As C, awk, R and Go print them.
_NOT_FINITE = re.compile(r"(?<=:)\s*[+-]?(?:nan|na|inf|infinity)\s*(?=[,}])", re.IGNORECASE)


class State(NamedTuple):
    """What the keeper has written so far. A trainer that could not be started has the process 0."""

    started: float | None = None
    process: int | None = None
    seconds: float | None = None
    exit_code: int | None = None
    signalled: int = 0


class Reports(NamedTuple):
    """`problem` says why the last line is no result."""

    curve: list[dict[str, Any]]
    problem: str


def read_state(stem: str) -> State:
    facts = tail(f"{stem}.state", keeper.STATE_BYTES).split()
    try:
        return State(*(kind(fact) for kind, fact in zip((float, int, float, int, int), facts, strict=False)))
    except ValueError:
        return State()  # caught while it was being written


def withdraw(stem: str) -> bool:
    """Make sure that an attempt never starts. False if a keeper got to it first."""
    if (state := keeper.claim(stem)) is not None:
        os.close(state)
    return state is not None


def tail(path: str, most_bytes: int) -> str:
    """The end of a file, which need not exist."""
    try:
        file = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return ""
    try:
        size = os.lseek(file, 0, os.SEEK_END)
        return os.pread(file, min(size, most_bytes), max(size - most_bytes, 0)).decode("utf-8-sig", "replace")
    finally:
        os.close(file)


def bytes_written(stem: str) -> int:
    total = 0
    for ending in ("log", "jsonl"):
        with suppress(FileNotFoundError):
            total += os.stat(f"{stem}.{ending}").st_size  # noqa: PTH116
    return total


def read_reports(stem: str, most_bytes: int = CURVE_BYTES) -> Reports:
    curve, problem = [], "it wrote nothing to the file that SCALEPLAN_RESULT names"
    for line in tail(f"{stem}.jsonl", most_bytes).split("\n"):
        if line.strip():
            try:
                curve.append(_report(line))
                problem = ""
            except (ValueError, RecursionError, OverflowError) as error:
                problem = f"its last line, {quoted(line.strip())}, {error}"
    return Reports(curve, problem)


def _finite(written: str) -> float | None:
    return number if math.isfinite(number := float(written)) else None


_DECODER = json.JSONDecoder(parse_constant=_finite, parse_float=_finite)


def _report(line: str) -> dict[str, Any]:
    """NaN and infinity become null, which is JSON."""
    try:
        report = _DECODER.decode(line)
    except ValueError:
        try:
            report = _DECODER.decode(_NOT_FINITE.sub("null", line))
        except ValueError:
            report = None
    if not isinstance(report, dict):
        raise ValueError("is not a JSON object")
    for name in ("tokens", "loss", *_COUNTS):
        if isinstance(report.get(name), str):
            with suppress(ValueError):
                report[name] = _finite(report[name])
    if not (is_amount(report.get("tokens")) or report.get("tokens") == 0):
        raise ValueError('needs "tokens", the number consumed so far')
    if "loss" not in report or not _is_loss(report["loss"]):
        raise ValueError('needs "loss", a number above zero')
    return {name: value for name, value in report.items() if name not in _COUNTS or is_amount(value)}


def _is_loss(value: Any) -> bool:
    """A diverged one can be as large as a float gets."""
    return value is None or is_amount(value) or (type(value) is float and value > 0)
