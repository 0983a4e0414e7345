"""A sweep's ledger beside a pool, an earlier table or a recalibration."""

import math
import shlex

import numpy as np
import polars as pl
import pytest
from synthetic import codes, grid, hoffmann, write_csv

import scaleplan

POOL = pl.DataFrame({"params": np.repeat([2e7, 5e7, 1e8], 3), "tokens": [4e8, 1e9, 4e9] * 3})


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_pools_run_is_bought_once_whatever_was_built_and_however_it_ended():
    def train(params, tokens):
        loss = math.nan if (params, tokens) == (5e7, 1e9) else 1.7 + 400 / params**0.34 + 410 / tokens**0.28
        return {"params": 1.05 * params, "tokens": 1.03 * tokens, "loss": loss}

    swept = scaleplan.sweep(None, train, target=1e22, budget=1e21, pool=POOL, jobs=2, quiet=True, draws=100)
    assert (len(swept.runs), swept.adaptive.stopped) == (9, "limits")
    with pytest.raises(scaleplan.InputError, match="No candidate is left"):
        scaleplan.design(runs=swept, pool=POOL, target=1e22)


def test_options_for_the_earlier_table_spare_the_ledger_and_reach_the_next_command(command):
    def train(params, tokens):
        return 1.69 + 406.4 / params**0.34 + 410.7 / tokens**0.28

    web = pl.DataFrame(grid()).select(width="params", tokens="tokens", score="loss", dataset=pl.lit("web"))
    pl.concat([web, web.with_columns(pl.col("score") * 2, dataset=pl.lit("code"))]).write_csv("old.csv")
    reading = {"where": {"dataset": "web"}, "column": {"params": "width", "loss": "score"}}
    swept = scaleplan.sweep(None, train, target=1e23, budget=1e20, runs="old.csv", count=1, quiet=True, **reading)
    assert swept.adaptive.rounds[-1].runs == 35 + len(swept.runs) > 35
    code, out, _ = command(*shlex.split(swept.adaptive.fit_command)[1:])
    assert not code and f"{35 + len(swept.runs)} runs" in " ".join(out.split())


def test_a_finding_of_the_fit_names_the_file_of_its_row(tmp_path):
    runs = pl.DataFrame(grid()).with_columns(pl.col("loss") * pl.when(pl.int_range(35) == 22).then(0.9).otherwise(1))
    runs[:20].write_csv("a.csv")
    runs[20:].write_csv("b.csv")
    (found,) = (each for each in scaleplan.fit(["a.csv", "b.csv"], draws=0).findings if each.code == "outliers")
    assert "in b.csv row 4 lies" in found.message


def test_a_saved_recalibration_needs_no_more_runs_than_a_fresh_one():
    plan = scaleplan.plan(grid(), compute=1e22, draws=200)
    verified = scaleplan.verify(plan, loss=1.15 * hoffmann(plan.params.value, plan.tokens.value))
    assert verified.update == "recalibrated"
    verified.fit.save("fit.json")
    made = scaleplan.design(runs="fit.json", target=1e23, count=3)
    assert "too-few-runs" not in codes(made) and made.after


def test_a_chart_replaces_its_own_numbers_but_no_measured_runs(tmp_path):
    chart = scaleplan.chart(scaleplan.fit(grid(), draws=50))
    write_csv(tmp_path / "runs.csv", grid())
    with pytest.raises(scaleplan.InputError, match="holds measured losses"):
        chart.save("runs.csv")
    chart.save("chart.csv")
    chart.save("chart.csv")
    assert len(scaleplan.read_runs("runs.csv")) == 35


def test_a_rehearsal_is_no_larger_than_the_plan():
    report = scaleplan.report(grid(), compute=1e24, max_params="2B", draws=50)
    assert report.rehearsal.params.value == pytest.approx(2e9, rel=1e-3)
