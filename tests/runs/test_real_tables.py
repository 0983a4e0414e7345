"""Public tables of real runs, against what their sources say of them."""

import csv
import math

import pytest

from runs.tables import count_runs, found, refusal, warnings
from scaleplan.runs.reading import read_runs


def records(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "options", "rows", "runs"),
    [
        ("chinchilla", {}, 245, 245),
        ("farseer", {}, 407, 407),
        ("gadre_overtraining", {"where": {"dataset": "rpj"}}, 35, 35),
        ("gadre_overtraining", {"by": "dataset"}, 104, 104),
        ("muennighoff_data_constrained", {}, 294, 294),
        ("olmo_ladder_final", {}, 32, 32),
        ("olmo_ladder_checkpoints", {}, 18, 18),
        ("gemstones_cooldown", {}, 199, 20),
        ("gemstones_checkpoints", {}, 770, 22),
        ("gemstones_checkpoints", {"all_rows": True}, 770, 770),
        ("porian_isoflops", {"where": {"dataset": "rw"}, "by": "recipe"}, 683, 683),
        ("porian_isoflops", {"where": {"dataset": "owt2"}, "by": "recipe"}, 581, 581),
        ("clark_moe_routing", {"where": {"router_type": ["Dense", "Hash"]}}, 82, 82),
        ("steplaw_dense", {}, 17, 17),
    ],
)
def test_a_study_keeps_its_finished_runs_with_no_warning(data, name, options, rows, runs):
    read = read_runs(data / f"{name}.csv", **options)
    assert (len(read), count_runs(read), warnings(read)) == (rows, runs, set())


def test_three_corpora_are_not_pooled(data):
    assert "--where dataset=" in refusal(data / "gadre_overtraining.csv")


def test_the_ends_of_olmo_checkpoints_are_its_final_losses(data):
    finals = {
        row["run"]: float(row["loss"])
        for row in records(data / "olmo_ladder_final.csv")
        if row["role"] in ("fit", "target")
    }
    assert dict(read_runs(data / "olmo_ladder_checkpoints.csv").table.select("run", "loss").rows()) == finals


def test_steplaw_gives_the_best_run_of_each_cell(data):
    best = {}
    for row in records(data / "steplaw_dense.csv"):
        cell = (row["params"], row["tokens"])
        best[cell] = min(best.get(cell, math.inf), float(row["loss"]))
    runs = read_runs(data / "steplaw_dense.csv")
    assert sorted(runs["loss"]) == sorted(best.values())
    assert len(found(runs)["diverged"]) == 181
    assert (runs["batch_size"] == 2048 * runs["batch_sequences"]).all()


def test_json_lines_with_their_own_names(data):
    raw, clean = (read_runs(data / name) for name in ("raw/gemstones_cooldown.jsonl", "gemstones_cooldown.csv"))
    assert raw.table.select(clean.table.columns).equals(clean.table)


def test_a_history_export(data):
    path, loss = data / "raw/wandb_history.csv", "eval/c4_en-validation/CrossEntropyLoss"
    assert f"--column loss={loss}" in refusal(path)
    runs = read_runs(path, column={"loss": loss}, assume={"params": 190354176}, checkpoints="drop")
    final = next(row for row in records(data / "olmo_ladder_final.csv") if row["run"] == "190M-1xC")
    for name in ("params", "tokens", "loss", "flops", "lr"):
        assert runs[name] == pytest.approx([float(final[name])])


def test_a_runs_export(data):
    path = data / "raw/wandb_runs_table.csv"
    column = {"loss": "eval/ppl//fsx-onellm/data/corpora/text_only/text_eval/c4.jsonl"}
    assert column["loss"] in refusal(path)
    assert "--assume params=" in refusal(path, column=column, inputs=["params", "tokens"])
    runs = read_runs(path, column=column, assume={"params": "12M"})
    rows = dict(enumerate(records(data / "raw/wandb_runs_table.csv"), start=2))
    assert found(runs)["unfinished"] == [number for number, row in rows.items() if row["train/step"] != row["steps"]]
    assert found(runs)["failed"] == runs.rows.tolist()
    assert runs["loss"] == pytest.approx([math.log(float(rows[number][column["loss"]])) for number in runs.rows])


def test_a_chart_export(data):
    path = data / "raw/wandb_chart.csv"
    assert "--assume params=" in refusal(path)
    assert "--assume batch_size=" in refusal(path)
    runs = read_runs(path, assume={"params": "7B", "batch_size": 4423680}, checkpoints="keep")
    assert (len(runs), runs["tokens"].max()) == (117, 556000 * 4423680)


def test_a_sheet_kept_by_hand(data):
    path, column = data / "raw/hand_kept_moe_sheet.csv", {"loss": "wikitext ppl"}
    assert "--column 'loss=wikitext ppl'" in refusal(path)
    assert "row 12: 'tokens_seen' is 'Pile'" in refusal(path, column=column)
    assert "--where data=Pile" in refusal(path, column=column, where={"tokens_seen": ["!=Pile", "!=IBM Pile"]})
    where = {"tokens_seen": "!=Pile", "data": "Pile", "Tokenizer": "Codegen_shuffled"}
    runs = read_runs(path, column=column, where=where)
    assert (len(runs), count_runs(runs)) == (30, 3)
    assert runs.table.select("params", "active_params", "tokens", "loss").row(0) == pytest.approx(
        (4e9, 350e6, 45e9, math.log(19.8959))
    )
