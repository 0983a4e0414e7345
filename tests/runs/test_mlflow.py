"""Stores that MLflow itself writes, read on disk and through its server."""

import math
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

from runs.tables import found, refusal, snapshot
from scaleplan.runs.reading import read_runs

mlflow = pytest.importorskip("mlflow")
Metric, Param = mlflow.entities.Metric, mlflow.entities.Param


def fill(client, folder, short_runs):
    experiment = client.create_experiment("ladder", artifact_location=str(folder / "artifacts"))

    def add(name, params, metrics, status="FINISHED"):
        run_id = client.create_run(experiment, run_name=name).info.run_id
        client.log_batch(run_id, params=[Param("n_params", params), Param("db_password", "hunter2")])
        for start in range(0, len(metrics), 1000):
            client.log_batch(run_id, metrics=metrics[start : start + 1000])
        client.set_terminated(run_id, status)
        return run_id

    def result(tokens, loss):
        return [Metric("tokens", tokens, 1, 10), Metric("eval/loss", loss, 1, 10)]

    curve = [Metric("eval/loss", 4 - step / 2000, step, step) for step in range(1200, 0, -1)]
    add("long", "1M", [Metric("eval/loss", 9.0, 0, 1200), *curve, Metric("tokens", 1e6, 1, 1000)])
    add("killed", "2000000", result(1e6, 3.3), "KILLED")
    add("nan", "3e6", result(1e6, math.nan))
    add("infinite", "3e6", result(2e6, math.inf))
    client.delete_run(add("deleted", "4e6", result(1e6, 3.2)))
    for index in range(short_runs):
        add(f"short-{index}", str(5_000_000 + index), result(2e6, 3 + index / 1e4))


def check(runs, short_runs):
    table = runs.table.select("run", "params", "tokens", "loss")
    long = [("long", 1e6, 1000 * step, 4 - step / 2000) for step in range(1, 1201)]
    assert table.filter(run="long").rows() == long
    assert len(runs) == 1200 + short_runs
    assert (len(found(runs)["unfinished"]), len(found(runs)["diverged"])) == (1, 2)
    assert "hunter2" not in runs.table.write_csv()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """One more run than a page of the client's holds. All but a few are copied in SQL, which is quicker."""
    folder = tmp_path_factory.mktemp("mlflow")
    fill(mlflow.MlflowClient(f"sqlite:///{folder}/mlflow.db"), folder, short_runs=1)
    with closing(sqlite3.connect(folder / "mlflow.db")) as database, database:
        (original,) = database.execute("SELECT run_uuid FROM runs WHERE name = 'short-0'").fetchone()
        for table in ("runs", "params", "metrics", "latest_metrics"):
            cursor = database.execute(f"SELECT * FROM {table} WHERE run_uuid = ?", (original,))
            rows = cursor.fetchall()
            for index in range(1, 1001):
                changes = {original: f"{index:032x}", "short-0": f"short-{index}", "5000000": str(5_000_000 + index)}
                copies = [[changes.get(cell, cell) for cell in row] for row in rows]
                database.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", copies)
    return folder / "mlflow.db"


def test_a_database_is_read_whole_and_left_as_it_was(store):
    before = snapshot(store.parent)
    for source in (store, store.parent, f"sqlite:///{store}", f"mlflow:sqlite:///{store}"):
        check(read_runs(source, checkpoints="keep"), 1001)
    assert snapshot(store.parent) == before


def test_an_older_database_in_wal_mode_is_neither_refused_nor_touched(store, tmp_path):
    with closing(sqlite3.connect(shutil.copy(store, tmp_path))) as database:
        database.executescript("UPDATE alembic_version SET version_num = 'older'; PRAGMA journal_mode = WAL")
    before = snapshot(tmp_path)
    check(read_runs(tmp_path, checkpoints="keep"), 1001)
    assert snapshot(tmp_path) == before


def test_a_mistyped_path_creates_nothing(tmp_path):
    assert "is not an MLflow database" in refusal(f"sqlite:///{tmp_path}/mlfow.db")
    assert not list(tmp_path.iterdir())


def test_a_folder_store(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
        fill(mlflow.MlflowClient((tmp_path / "mlruns").as_uri()), tmp_path, short_runs=3)
    before = snapshot(tmp_path)
    check(read_runs(tmp_path / "mlruns", checkpoints="keep"), 3)
    assert snapshot(tmp_path) == before


@contextmanager
def server(store, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # The app alone, in one process: `mlflow server` would start workers that outlive it.
    program = f"""if True:
        import os
        os.environ["_MLFLOW_SERVER_FILE_STORE"] = "sqlite:///{store}"
        os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = "{folder}"
        from mlflow.server import app
        app.run("127.0.0.1", {port})
    """
    with subprocess.Popen([sys.executable, "-c", program], cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0 or process.poll() is not None:
                        break
                time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


def test_a_server_is_read_past_its_first_page(store, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with server(store, tmp_path) as address:
        source = f"mlflow:http://me:hunter2@{address}"
        runs = read_runs(f"{source}#ladder", checkpoints="keep")
        assert "Did you mean ladder" in refusal(f"{source}#lader")
    check(runs, 1001)
    assert "hunter2" not in runs.source + refusal(source)
