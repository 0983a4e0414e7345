"""A plan's learning rate and batch size."""

import polars as pl
import pytest

import scaleplan
from scaleplan.api.sources import EXAMPLES


@pytest.fixture(scope="module")
def swept():
    return scaleplan.plan("example:sweep", compute=1e21)


def test_they_are_the_sweeps_advice_for_the_planned_run(swept):
    advice = scaleplan.hparams("example:sweep", params=swept.params.value, tokens=swept.tokens.value)
    assert (swept.settings.lr, swept.settings.batch_size) == (advice.lr, advice.batch_size)
    assert f"learning rate of {advice.lr}" in " ".join(str(swept).split())


def test_they_are_saved_with_the_plan(swept, tmp_path):
    swept.save(tmp_path / "plan.json")
    assert scaleplan.load_plan(tmp_path / "plan.json").settings == swept.settings


def test_without_a_sweep_there_are_none():
    assert scaleplan.plan("example:simulated", compute=1e21).settings is None


def test_the_report_has_the_sweep_the_tasks_and_the_samples():
    with_sweep = scaleplan.report("example:sweep", compute=1e21, draws=200, outcomes="example:simulated", k=100)
    assert with_sweep.to_dict()["hparams"]["lr"] == with_sweep.to_dict()["settings"]["lr"]
    assert with_sweep.to_dict()["sampling"] == scaleplan.sampling("example:simulated", k=100).to_dict()
    assert "--outcomes example:simulated --k 100" in with_sweep.record["Command"]
    assert with_sweep.html().count("<section>") == 8
    assert (
        "Accuracy on the tasks" in scaleplan.report("example:tasks", compute=1e22, tasks="acc_quiz", draws=200).html()
    )


def test_a_sweep_of_experts_is_asked_by_the_size_that_it_counts():
    table = pl.read_csv(EXAMPLES / "sweep.csv")
    sparse = table.with_columns(active_params=pl.col("params"), params=8 * pl.col("params"))
    plan = scaleplan.plan(sparse, compute=1e21)
    assert plan.params.value > 2 * plan.active_params.value
    assert plan.settings.lr == scaleplan.hparams(sparse, params=plan.params.value, tokens=plan.tokens.value).lr


def test_leaving_out_a_winner_is_as_deleting_it():
    winner = int(scaleplan.read_runs("example:sweep").rows[-1])
    deleted = pl.read_csv(EXAMPLES / "sweep.csv").filter(pl.int_range(pl.len()) != winner - 2)
    left, expected = scaleplan.read_runs("example:sweep", leave_out=[winner]), scaleplan.read_runs(deleted)
    assert left["loss"].tolist() == expected["loss"].tolist()
    thrice = scaleplan.read_runs(pl.concat([pl.read_csv(EXAMPLES / "sweep.csv")] * 3), leave_out=[winner - 1])
    assert thrice["loss"].tolist() == expected["loss"].tolist()
