"""The tutorial in miniature, with the real trainer."""

import json
import sys

import pytest

import scaleplan


def test_from_a_design_to_a_verified_run(example, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trainer = ["--", sys.executable, example.script, "--params", "{params}", "--tokens", "{tokens}"]

    def printed(name, *words):
        code, text, error = command(name, "--json", *words)
        assert code == 0, error
        return json.loads(text)

    printed("design", "--budget", 1e10, "--target", 2e10, "--sizes", "2K,4K,8K", "--count", 8, "-o", "design.csv")
    printed("sweep", "design.csv", "--ledger", "runs.db", "--jobs", 2, *trainer, "--seed", "{seed}")
    small = scaleplan.read_runs("runs.db")
    assert printed("fit", "runs.db")["runs_used"] == len(small) == 8 and small["flops"].sum() <= 1.02e10
    assert printed("check", "runs.db", "--compute", 2e10)["verdict"] != "distrust"
    plan = printed("plan", "runs.db", "--compute", 2e10, "--tasks", "acc_next_byte", "-o", "plan.json")
    printed("sweep", "plan.json", "--ledger", "runs.db", *trainer)
    result = printed("verify", "plan.json", "runs.db", "-o", "fit.json")

    assert result["rows"] == [9] and result["loss"]["measured"] < small["loss"].min()
    assert result["params"]["trained"] == pytest.approx(plan["params"]["value"], rel=0.01)
    assert result["costs"]["compute"]["measured"] == pytest.approx(2e10, rel=0.01)
    # Whether so small a run falls inside its interval is luck, but a loop that works comes this near.
    assert result["loss"]["measured"] == pytest.approx(plan["loss"]["value"], rel=0.1)
    assert abs(result["accuracy"]["acc_next_byte"]["error"]) < 0.1
    assert printed("plan", "fit.json", "--compute", 1e11)["loss"]["value"] < result["loss"]["measured"]
