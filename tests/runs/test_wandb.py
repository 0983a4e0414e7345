"""Logs that W&B's own client writes, and its API against a stand-in server."""

import math
import shutil

import pytest

from runs.tables import assert_holds, found, ladder, refusal, snapshot
from runs.wandb_server import KEY, serving
from scaleplan.runs.reading import read_runs

wandb = pytest.importorskip("wandb")

SECRET = "hf_" + "a1B2" * 8


@pytest.fixture(scope="module", autouse=True)
def private_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("CACHE_DIR", "CONFIG_DIR", "DATA_DIR", "DIR"):
            patch.setenv(f"WANDB_{name}", str(tmp_path_factory.mktemp("wandb")))
        yield
        wandb.teardown()


def start(folder, name, **keywords):
    settings = wandb.Settings(silent=True, console="off", x_disable_stats=True, x_disable_meta=True, disable_git=True)
    return wandb.init(dir=folder, name=name, mode="offline", settings=settings, **keywords)


def train(run, steps, offset=0.0):
    for step in steps:
        run.log({"train/global_step": step, "train/loss": 5.0, "train/tokens": 1000 * step})
        if step % 100 == 0:
            run.log({"eval": {"loss": 4 - step / 1000 + offset}})


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    config = {
        "model": {"n_params": 1e6},
        "hub_token": SECRET,
        "remote": "https://me:hunter2@host/x",
        "long": "x" * 70_000,
    }
    with start(folder, "long", config=config) as run:
        train(run, range(1, 1201))
        run.config.update({"seed": 7})
    run = start(folder, "restarted", id="again", config={"model": {"n_params": 2e6}})
    train(run, range(1, 701), offset=0.01)
    run.finish(exit_code=1)
    with start(folder, "restarted", id="again", config={"model": {"n_params": 2e6}}) as run:
        train(run, range(401, 601))
    with start(folder, "diverged", config={"model": {"n_params": 3e6}}) as run:
        train(run, range(1, 101))
        run.log({"train/global_step": 101, "train/loss": math.nan})
    wandb.teardown()  # or its service goes on writing its own log
    return folder


def test_offline_runs_are_read_whole_and_left_as_they_were(logs):
    before = snapshot(logs)
    runs = read_runs(logs, checkpoints="keep")
    points = runs.table.select("run", "params", "tokens", "loss").rows()
    assert points[:12] == [("long", 1e6, 1000 * step, 4 - step / 1000) for step in range(100, 1201, 100)]
    assert points[12:] == [
        ("restarted", 2e6, 1000 * step, 4 - step / 1000 + 0.01 * (step <= 400)) for step in range(100, 601, 100)
    ]
    assert {"restart", "diverged"} <= set(found(runs))
    assert (runs["seed"][0], set(runs["status"])) == (7, {"finished"})
    assert snapshot(logs) == before


def test_no_step_is_sampled_away(logs):
    runs = read_runs(logs, column={"loss": "train/loss"}, where={"run": "long"}, all_rows=True)
    assert runs["step"].tolist() == list(range(1, 1201))


def test_no_credential_is_kept(logs):
    text = read_runs(logs).table.write_csv()
    assert "https://[redacted]@host/x" in text
    assert SECRET not in text


def test_a_log_that_was_cut_short_is_named(logs, tmp_path):
    cut = shutil.copy(max(logs.rglob("*.wandb"), key=lambda file: file.stat().st_size), tmp_path / "run-cut.wandb")
    whole, named = cut.read_bytes(), []
    # A cut may fall between two records, but two neighbouring cuts cannot both.
    for content in (whole + b"\x01\x02\x03", whole[:-50_000], whole[:-50_001]):
        cut.write_bytes(content)
        named.append("damaged-log" in found(runs := read_runs(cut, all_rows=True)))
    assert named[0] and any(named[1:])
    assert 0 < len(runs) < 12
    assert "still running" in refusal(cut)


def test_a_result_kept_only_in_the_summary(tmp_path):
    with start(tmp_path, "summary") as run:
        run.log({"train_loss": 3.3})
        run.summary.update({"params": 1e6, "tokens": 2e7, "final_loss": 3.1})
    assert read_runs(tmp_path).table.select("params", "tokens", "loss").rows() == [(1e6, 2e7, 3.1)]


def project():
    """More runs than a page holds, one of them longer than a sample and than a page of steps."""
    runs = []
    for seed in range(5):
        for row in ladder():
            steps = range(1, 4) if runs else range(1, 2501)
            history = [{"_step": step, "tokens": row["tokens"] * step / len(steps), "train/loss": 5} for step in steps]
            history[-1]["eval/loss"] = row["loss"] + seed / 100
            config = {"params": row["params"], "seed": seed, "wandb_api_key": KEY, "command": f"train --login {KEY}"}
            runs.append({"id": f"id{len(runs)}", "name": row["run"], "state": "finished", "config": config})
            runs[-1] |= {"history": history, "summary": history[-1]}
    return runs


def test_a_project_on_a_server(monkeypatch):
    with serving(project()) as (address, queries):
        monkeypatch.setenv("WANDB_BASE_URL", address)
        monkeypatch.setenv("WANDB_API_KEY", KEY)
        wandb.teardown()
        runs = read_runs("wandb:team/ladder")
        steps = read_runs("wandb:team/ladder", column={"loss": "train/loss"}, all_rows=True)
        message = refusal("wandb:team/missing")
        wandb.teardown()
    assert_holds(runs, [row | {"loss": row["loss"] + seed / 100} for seed in range(5) for row in ladder()])
    assert len(steps) == 2500 + 59 * 3
    assert "wandb:team/missing" in message
    assert KEY not in runs.table.write_csv() + message
    assert not any("mutation" in query for query in queries)
