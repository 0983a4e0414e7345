"""The ledger's format: an SQLite file with one row for each attempt at a run. docs/sweep.md describes it."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from scaleplan.errors import InputError
from scaleplan.files import PathLike, expanded

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"scpl")
PATIENCE_SECONDS = 60

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY, run TEXT NOT NULL, run_id TEXT NOT NULL, settings TEXT NOT NULL, trainer TEXT NOT NULL,
    backend TEXT NOT NULL, files TEXT NOT NULL, planned_tokens REAL NOT NULL, planned_flops REAL NOT NULL,
    charged_flops REAL NOT NULL, submitted REAL NOT NULL, seed, schedule TEXT, status TEXT NOT NULL, note TEXT NOT NULL,
    job TEXT, started REAL, wall_seconds REAL, exit_code INTEGER, tokens REAL, loss REAL, result TEXT NOT NULL,
    curve TEXT NOT NULL, log TEXT NOT NULL
);
COMMIT;
"""
DESIGNED = "CREATE TABLE IF NOT EXISTS designed (id INTEGER PRIMARY KEY, settings TEXT NOT NULL)"
"""The runs that an adaptive sweep has chosen. Other ledgers lack this table."""
JSON_COLUMNS = ("settings", "result")
OPEN = ("queued", "running")
SETTLED = ("finished", "diverged")
"""The run has its answer, and is never tried again."""


@dataclass(eq=False)
class Attempt:
    """One row, without the curve and the log, which may be large."""

    id: int
    run: str
    run_id: str
    settings: dict[str, Any]
    trainer: str
    backend: str
    files: str
    planned_tokens: float
    planned_flops: float
    charged_flops: float
    submitted: float
    seed: int | str | None = None
    schedule: str | None = None
    status: str = "queued"
    note: str = ""
    job: str | None = None
    started: float | None = None
    wall_seconds: float | None = None
    exit_code: int | None = None
    tokens: float | None = None
    loss: float | None = None
    result: dict[str, Any] = field(default_factory=dict)

    def flops_at(self, report: dict[str, Any]) -> float:
        """What it had cost by a report: the trainer's count, or the planned one scaled to the real size and tokens."""
        if is_amount(report.get("flops")):
            return float(report["flops"])
        size = "active_params" if is_amount(self.settings.get("active_params")) else "params"
        built = report.get("active_params", report.get(size))
        growth = built / self.settings[size] if is_amount(built) else 1.0
        return float(self.planned_flops * growth * (report["tokens"] / self.planned_tokens))


COLUMNS = tuple(column.name for column in fields(Attempt))


def is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < 1e100


def sizes_in(reports: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """A trainer need state the size that it built only once."""
    return {name: report[name] for report in reports for name in ("params", "active_params") if name in report}


def is_ledger(path: Path) -> bool:
    try:
        if not path.is_file():  # reading a pipe would wait, or take its bytes
            return False
        with path.open("rb") as file:
            return file.read(72)[68:] == APPLICATION_ID.to_bytes(4)
    except OSError:
        return False  # the reader says why


def refuse_to_replace_ledger(path: PathLike) -> None:
    if is_ledger(expanded(path)):
        raise InputError(f"{path} is a sweep's ledger, and is never replaced. Choose another path.")


@contextmanager
def opened(source: Path | bytes, name: str) -> Iterator[sqlite3.Connection]:
    """A ledger to read. Only a connection that may write can undo the half-written change of a killed sweep."""
    address = ":memory:" if isinstance(source, bytes) else f"{source.resolve().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, PATIENCE_SECONDS, uri=True)) as connection:
            if isinstance(source, bytes):
                connection.deserialize(source)
            yield connection
    except sqlite3.Error as error:
        raise InputError(f"Cannot read the ledger {name}: {error}. If it is a copy, copy it again.") from error


def attempts_in(connection: sqlite3.Connection, name: str) -> list[Attempt]:
    """Every attempt, in order. An empty file is a ledger that has none."""
    application, version, pages = (
        connection.execute(f"PRAGMA {fact}").fetchone()[0] for fact in ("application_id", "user_version", "page_count")
    )
    if not pages:
        return []
    if application != APPLICATION_ID:
        raise InputError(f"{name} is a database, but not a sweep's ledger. Check the path.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, and this scaleplan reads ledgers up to {FORMAT_VERSION}. "
            "Upgrade scaleplan."
        )
    attempts = []
    for row in connection.execute(f"SELECT {', '.join(COLUMNS)} FROM attempts ORDER BY id").fetchall():
        cells = dict(zip(COLUMNS, row, strict=True))
        attempts.append(Attempt(**cells | {column: decoded(cells[column], name) for column in JSON_COLUMNS}))
    return attempts


def designed_in(connection: sqlite3.Connection, name: str) -> list[dict[str, Any]]:
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'designed'").fetchall():
        return []
    return [decoded(text, name) for (text,) in connection.execute("SELECT settings FROM designed ORDER BY id")]


def decoded(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError) as error:
        raise InputError(f"The ledger {name} is damaged: {error}. Restore it from a copy.") from error
