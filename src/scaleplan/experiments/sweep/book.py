"""The ledger, as the one sweep that may write to it holds it."""

import fcntl
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

from scaleplan.errors import InputError
from scaleplan.runs import ledger
from scaleplan.runs.ledger import COLUMNS, JSON_COLUMNS, Attempt

_PUT = f"REPLACE INTO attempts ({', '.join(COLUMNS)}, curve, log) VALUES ({', '.join('?' * (len(COLUMNS) + 2))})"
_IN_ORDER = itemgetter(*COLUMNS)


def folder_of(path: Path) -> Path:
    """Where the attempts' files are kept."""
    return Path(f"{path.resolve()}.files")


def contents_of(path: Path) -> tuple[list[Attempt], list[dict[str, Any]]]:
    """The attempts, and the runs that an adaptive sweep designed, for one who only looks."""
    if not path.exists():
        return [], []
    with ledger.opened(path, str(path)) as connection:
        return ledger.attempts_in(connection, str(path)), ledger.designed_in(connection, str(path))


class Book:
    """Changes gather until `commit`, so that many short runs share one wait for the disk."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self.path, self.folder = connection, path, folder_of(path)
        self._changed: dict[int, tuple[Attempt, list[dict[str, Any]], str] | None] = {}
        self.reload()

    def reload(self) -> None:
        """Forget what was not committed, as a sweep that starts afresh would."""
        self._connection.rollback()
        self._changed.clear()
        self.attempts = {attempt.id: attempt for attempt in ledger.attempts_in(self._connection, str(self.path))}

    def stem(self, attempt: Attempt) -> str:
        return f"{self.folder}/{attempt.files}"

    def put(self, attempt: Attempt, curve: list[dict[str, Any]] | None = None, log: str = "") -> None:
        self.attempts[attempt.id] = attempt
        self._changed[attempt.id] = attempt, curve or [], log

    def remove(self, attempt: Attempt) -> None:
        """Only for one that never started."""
        del self.attempts[attempt.id]
        self._changed[attempt.id] = None

    def designed(self) -> list[dict[str, Any]]:
        return ledger.designed_in(self._connection, str(self.path))

    def add_designed(self, runs: list[dict[str, Any]]) -> None:
        with self._connection:
            self._connection.execute(ledger.DESIGNED)
            self._connection.executemany("INSERT INTO designed VALUES (NULL, ?)", [(json.dumps(run),) for run in runs])

    def commit(self) -> None:
        with self._connection:
            for number, change in self._changed.items():
                if change is None:
                    self._connection.execute("DELETE FROM attempts WHERE id = ?", (number,))
                else:
                    attempt, curve, log = change
                    cells = vars(attempt) | {name: json.dumps(getattr(attempt, name)) for name in JSON_COLUMNS}
                    self._connection.execute(_PUT, (*_IN_ORDER(cells), json.dumps(curve) if curve else "[]", log))
        self._changed.clear()


@contextmanager
def held(path: Path) -> Iterator[Book]:
    """Open or create a ledger, for this sweep alone. The lock ends with the process, however that ends."""
    try:
        if path.exists() and not ledger.is_ledger(path):
            contents_of(path)  # refuses a file that is something else, before anything is made beside it
        folder_of(path).mkdir(parents=True, exist_ok=True)
        with (folder_of(path) / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another sweep is using {path}. Wait for it, or choose another ledger.") from None
            # The default journal, unlike WAL, works on a cluster's file system and keeps the ledger in one file.
            with closing(sqlite3.connect(path, ledger.PATIENCE_SECONDS)) as connection:
                if not connection.execute("PRAGMA page_count").fetchone()[0]:
                    connection.executescript(ledger.SCHEMA)
                yield Book(connection, path)
    except BrokenPipeError:
        raise
    except (sqlite3.Error, OSError) as error:
        raise InputError(
            f"Cannot write the ledger {path} or its files: {getattr(error, 'strerror', None) or error}. "
            "Runs that have started go on. Put that right, and the same command resumes."
        ) from error
