"""MLflow: a SQLite store, an `mlruns` folder or a tracking server.

Stores on disk are read directly. MLflow's client would create what is missing in them, and refuse older ones.
"""

import math
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from scaleplan.errors import InputError, unknown
from scaleplan.runs.trackers.credentials import redact
from scaleplan.runs.trackers.folders import read_yaml
from scaleplan.runs.trackers.log import Log, Reader, optional

_STATUSES = {"1": "running", "2": "scheduled", "3": "finished", "4": "failed", "5": "killed"}
_TABLES = {"experiments", "runs", "metrics", "params", "tags"}


def find(root: Path, files: Sequence[Path]) -> list[Reader]:
    stores = [file for file in files if file.suffix in (".db", ".sqlite", ".sqlite3") and _is_store(file)]
    folders = [file.parent for file in files if file.name == "meta.yaml" and (file.parent / "metrics").is_dir()]
    readers = [reader for store in stores for reader in _find_in_store(store)]
    metas = [(folder, read_yaml(folder / "meta.yaml", "mlflow")) for folder in folders]
    active = [
        (folder, meta) for folder, meta in metas if meta.get("lifecycle_stage") == "active" and "model_id" not in meta
    ]
    return readers + [partial(_read_folder, folder, meta) for folder, meta in active]


def find_at(uri: str) -> list[Reader]:
    """The runs at a tracking URI. On a server, `#name` after it picks one experiment."""
    if uri.startswith("sqlite:///"):
        store = Path(unquote(uri.removeprefix("sqlite:///")))
        if not _is_store(store):
            raise InputError(f"{store} is not an MLflow database. Check the path.")
        return _find_in_store(store)
    if not uri.startswith(("http://", "https://", "databricks")):
        raise InputError(
            f"Cannot read mlflow:{redact(uri)}. Give the path of mlflow.db or of mlruns, or a server's URL after "
            "`mlflow:`. For another database, put `mlflow server` in front of it."
        )
    return _find_on_server(*uri.partition("#")[::2])


def _log(name: str | None, run_id: str, started: Any, status: str, experiment: str | None) -> Log:
    return Log(name or run_id, run_id, "mlflow", float(started or 0), status.lower(), {"experiment": experiment})


@contextmanager
def _opened(store: Path) -> Iterator[sqlite3.Connection]:
    # Even a read-only connection makes files beside a database in WAL mode, unless told that nobody is writing.
    with store.open("rb") as file:
        at_rest = file.read(19)[18:] == b"\2" and not Path(f"{store}-wal").exists()
    uri = f"{store.resolve().as_uri()}?mode=ro&immutable={int(at_rest)}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise InputError(f"Cannot read {store} ({error}). Check that it is a whole MLflow database.") from error


def _is_store(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        if stream.read(15) != b"SQLite format 3":
            return False
    with _opened(file) as connection:
        return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")} >= _TABLES


def _find_in_store(store: Path) -> list[Reader]:
    query = """
        SELECT coalesce(nullif(r.name, ''), t.value), r.run_uuid, r.start_time, r.status, e.name
        FROM runs r JOIN experiments e USING (experiment_id)
        LEFT JOIN tags t ON t.run_uuid = r.run_uuid AND t.key = 'mlflow.runName'
        WHERE r.lifecycle_stage = 'active' AND e.lifecycle_stage = 'active'
    """
    with _opened(store) as connection:
        logs = {row[1]: _log(*row) for row in connection.execute(query)}
        for run_id, key, value in connection.execute("SELECT run_uuid, key, value FROM params"):
            if run_id in logs:
                logs[run_id].configure({key: value})
    # A connection costs more than a short run does, so runs are read by the hundred and handed out one by one.
    unread = list(logs.values())

    def read(index: int) -> Log:
        if index % 100 == 0:
            _read_metrics(store, unread[index : index + 100])
        return unread[index]

    return [partial(read, index) for index in range(len(unread))]


def _read_metrics(store: Path, logs: Sequence[Log]) -> None:
    query = "SELECT key, step, value, is_nan FROM metrics WHERE run_uuid = ? ORDER BY timestamp, rowid"
    with _opened(store) as connection:
        for log in logs:
            for key, step, value, is_nan in connection.execute(query, (log.id,)):
                log.metrics.setdefault(key, {})[step] = math.nan if is_nan else _unclipped(value)


def _unclipped(value: float) -> float:
    """A database keeps an infinity as the largest float."""
    return value * math.inf if abs(value) > 1.79e308 else value


def _read_folder(folder: Path, meta: dict[str, Any]) -> Log:
    experiment = read_yaml(folder.parent / "meta.yaml", "mlflow").get("name")
    started = meta.get("start_time", "")
    status = _STATUSES.get(meta.get("status", ""), "")
    log = _log(meta.get("run_name"), folder.name, started if started.isdigit() else 0, status, experiment)
    log.configure({key: file.read_text("utf-8", "replace") for key, file in _keyed_files(folder / "params")})
    for key, file in _keyed_files(folder / "metrics"):
        try:
            for line in file.read_bytes().splitlines():
                _, value, step, *_ = *line.split(), b"0"
                log.metrics.setdefault(key, {})[int(step)] = float(value)
        except ValueError:
            log.damage = str(file)
    return log


def _keyed_files(folder: Path) -> list[tuple[str, Path]]:
    return [(file.relative_to(folder).as_posix(), file) for file in sorted(folder.rglob("*")) if file.is_file()]


def _find_on_server(uri: str, wanted: str) -> list[Reader]:
    # Reading one's runs is no reason to report to anybody, and a wrong address should not be tried for minutes.
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    mlflow = optional("mlflow", "mlflow")
    with _asking(uri):
        client = mlflow.MlflowClient(uri)
        names = {experiment.experiment_id: experiment.name for experiment in _pages(client.search_experiments)}
    if wanted and wanted not in names.values():
        raise unknown("experiment", wanted, names.values())
    with _asking(uri):
        chosen = [number for number, name in names.items() if wanted in ("", name)]
        runs = [run for number in chosen for run in _pages(partial(client.search_runs, [number]))]
    return [partial(_read_from_server, client, run, names[run.info.experiment_id], uri) for run in runs]


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page


def _read_from_server(client: Any, run: Any, experiment: str, uri: str) -> Log:
    log = _log(run.info.run_name, run.info.run_id, run.info.start_time, run.info.status, experiment)
    log.configure(run.data.params)
    with _asking(uri):
        for key in run.data.metrics:
            history = sorted(client.get_metric_history(log.id, key), key=lambda metric: metric.timestamp)
            log.metrics[key] = {metric.step: _unclipped(metric.value) for metric in history}
    return log


@contextmanager
def _asking(uri: str) -> Iterator[None]:
    try:
        yield
    except optional("mlflow.exceptions", "mlflow").MlflowException as error:
        reason = redact(str(error)).partition("\n")[0][:300]
        raise InputError(f"Cannot read {redact(uri)} ({reason!r}). Check the address and your access to it.") from None
