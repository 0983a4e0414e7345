"""Designs, the trainer's contract, and the ledger as a table of runs."""

import json
import os
import pty
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import scaleplan

from .bench import FLOPS, TOKENS, TRAINER, attempts, design, go, lines, save, sweep

ONE = {"params": [1000], "tokens": [TOKENS]}


def writing(text, code=0):
    return ["sh", "-c", f'printf %s "$1" >>"$2"; exit {code}', "sh", text, "{result}"]


def test_a_sweep_records_every_attempt_and_its_ledger_is_a_table_of_runs(command):
    save(design("fine", "flaky", "crash", "diverge", schedule="cosine", seed=[7, 8, 9, 10]))
    code, text, progress = command("sweep", "design.csv", "--ledger", "runs.db", "--", *TRAINER)
    assert code == 1
    assert text.startswith("2 of 4 runs finished")
    assert "out of luck" in text
    assert "'r0' finished" in progress
    assert attempts("run", "status", "exit_code", "tokens", "seed") == [
        ("r0", "finished", 0, TOKENS, 7),
        ("r1", "failed", 3, TOKENS / 2, 8),
        ("r2", "failed", 3, TOKENS / 2, 9),
        ("r3", "diverged", 1, TOKENS, 10),
        ("r1", "finished", 0, TOKENS, 8),
        ("r2", "failed", 3, TOKENS / 2, 9),
    ]
    schedule, planned, seconds, curve, log = attempts("schedule", "planned_tokens", "wall_seconds", "curve", "log")[0]
    assert (schedule, planned, log) == ("cosine", TOKENS, "training r0\n")
    assert seconds > 0
    assert json.loads(curve) == [{"tokens": TOKENS / 2, "loss": 4.5}, {"tokens": TOKENS, "loss": 3.25}]

    for options in ({}, {"all_rows": True}):
        runs = scaleplan.read_runs("runs.db", **options)
        assert (list(runs["run"]), list(runs.rows)) == (["r0", "r1"], [1, 5])
        named = {found.code: found.rows for found in runs.findings if found.code != "seeds"}
        assert named == {"retried": (2,), "failed": (3, 6), "diverged": (4,)}
    curves = scaleplan.read_runs(runs := scaleplan.read_runs("runs.db"), checkpoints="keep")
    assert (list(curves["loss"]), curves.run_count) == ([4.5, 3.25, 4.5, 3.25], 2)
    assert "flops" not in runs  # 6ND is no measurement

    command("sweep", "design.csv", "--retries", "0", "--", *TRAINER)
    assert lines("starts") == ["r0", "r1", "r1", "r2", "r2", "r2", "r3"]


def test_values_reach_the_trainer_as_they_are_and_no_shell_sees_them(command):
    nasty = 'a b; $(touch pwned) `touch pwned` {tokens} "q" é'
    save({"N": ["1.5B"], "tokens": ["2e13"], "note": [nasty], "learning_rate": [3e-4], "batch_size": [64]})
    fields = ["{params}", "--d={tokens}", "{flops}", "{note}", "{learning_rate}", "{batch_size}", "{seed}", "--"]
    fields += ['{"n": {params}}', "{{params}}", "${HOME}", "{slot}"]
    script = 'printf "%s\\n" "$@" >seen; echo \'{"tokens": 2e13, "loss": 2}\' >"$SCALEPLAN_RESULT"'
    assert command("sweep", "design.csv", "--", "sh", "-c", script, "sh", *fields)[0] == 0
    expected = ["1500000000", "--d=20000000000000", "18" + "0" * 22, nasty, "0.0003", "64", "0", "--"]
    assert Path("seen").read_text().splitlines() == [*expected, '{"n": 1500000000}', "{params}", "${HOME}", "0"]
    assert not Path("pwned").exists()


@pytest.mark.parametrize(
    ("text", "code", "status", "note"),
    [
        ('\ufeff{"tokens": "20000", "loss": "2.5"}\r\n\r\n', 0, "finished", ""),
        ('junk\n{"tokens": 20000, "loss": 2}', 0, "finished", ""),
        ('{"tokens": 20000, "loss": 2}\n', 1, "failed", "exited with 1"),
        ('{"tokens": 9, "loss": 3}\n{"tokens": 20000, "lo', 0, "failed", "not a JSON object"),
        ('{"loss": 2}', 0, "failed", 'needs "tokens"'),
        ('{"tokens": 20000, "loss": -1}', 0, "failed", 'needs "loss"'),
        ('{"tokens": 0, "loss": 9}', 0, "failed", "no tokens"),
        ("", 0, "failed", "wrote nothing"),
        *((f'{{"tokens": 5, "loss": {bad}}}', 0, "diverged", "NaN") for bad in ("NaN", "-nan", "null", "1e999")),
    ],
)
def test_what_a_trainer_writes_decides_its_status(text, code, status, note):
    sweep(ONE, writing(text, code), retries=0)
    [(found, reason)] = attempts("status", "note")
    assert (found, note in reason) == (status, True)


def test_what_the_trainer_reports_overrides_the_plan():
    reports = '{"tokens": 5, "loss": 9, "params": 1100}\n{"tokens": 20480, "loss": 2, "lr": 0.01, "acc_quiz": 0.4}'
    result = sweep(ONE | {"lr": [0.5], "flops": [7 * 1000 * TOKENS]}, writing(reports))
    [row] = scaleplan.read_runs(result).table.to_dicts()
    assert (row["params"], row["tokens"], row["lr"], row["acc_quiz"]) == (1100, 20480, 0.01, 0.4)
    assert row["flops"] == result.spent == pytest.approx(7 * 1100 * 20480)


def test_the_loss_is_the_one_so_named_whatever_else_is_reported():
    result = sweep(ONE, writing('{"tokens": 20000, "step": 50, "loss": 2, "val_loss": 3}'))
    assert list(scaleplan.read_runs(result)["loss"]) == [2]


def test_a_typed_design_may_have_blank_lines_and_headers_in_any_case():
    Path("design.csv").write_text("Params,Tokens,LR,Time limit\n1M,20M,1e-3,1h\n   \n2M,20M,2e-3,2h\n")
    result = sweep("design.csv", ["echo", "{params}", "{lr}", "{time_limit}"], dry_run=True)
    assert [run.command[1:] for run in result.runs] == [["1000000", "0.001", "1h"], ["2000000", "0.002", "2h"]]


def test_a_blank_in_a_design_with_steps_is_not_filled_from_another_run():
    mixed = {"params": [1000, 8000], "active_params": [None, 3000], "tokens": TOKENS, "steps": 100}
    assert [run.flops for run in sweep(mixed, ["true"], dry_run=True).runs] == [FLOPS, 3 * FLOPS]
    with pytest.raises(scaleplan.InputError, match="row 2: 'params' is None"):
        sweep({"params": [1000, None], "tokens": TOKENS, "steps": [100, 200]}, ["true"], dry_run=True)


def test_a_filter_on_the_loss_picks_the_rows_of_a_design_that_have_none_yet():
    result = sweep(design("done", "to do", loss=[3.1, None]), ["true"], dry_run=True, where={"loss": ""})
    assert [run.run for run in result.runs] == ["r1"]


def test_a_design_and_a_pool_have_one_limit_over_all_their_tables():
    halves = [pl.DataFrame({"params": np.arange(1, 50_002), "tokens": tokens}) for tokens in (1e6, 2e6)]
    refusal = "100,002 planned runs in table 1 and table 2, and the limit is 100,000"
    with pytest.raises(scaleplan.InputError, match=refusal):
        sweep(halves, ["true"], dry_run=True)
    with pytest.raises(scaleplan.InputError, match=refusal):
        scaleplan.design(pool=halves, target=1e20)


def test_a_run_that_stops_short_is_named_by_the_sweep_and_the_audit():
    result = sweep(ONE, writing('{"tokens": 900, "loss": 2}'))
    assert [found.code for found in result.findings] == ["short"]
    with pytest.raises(scaleplan.InputError, match="stopped at 4% of the planned length"):
        scaleplan.read_runs(result)


def test_a_design_is_the_same_in_any_format_or_order_and_may_grow():
    table = pl.DataFrame({"params": [1e6, 2e6, 2e6], "tokens": 2e7, "act": "fine"})
    table.write_parquet("a.parquet")
    table.reverse().write_excel("b.xlsx")
    Path("c.csv").write_text("Params (M);Tokens;act;gpus\n1;20M;fine;1\n2;20M;fine;2\n2;20M;fine;2\n2,5;20M;fine;2\n")
    assert [len(sweep(name).runs) for name in ("a.parquet", "b.xlsx", "c.csv")] == [3, 3, 4]
    assert lines("starts") == ["1M-20M-s0", "2.5M-20M-s0", "2M-20M-s0", "2M-20M-s1"]
    assert [found.code for found in sweep("a.parquet", ["true"]).findings] == ["other-trainer"]


def test_runs_that_share_a_name_stay_apart():
    sweep({"model": "small", "params": 10, "tokens": [100, 200, 300, 400]}, [TRAINER[0], "{model}", "{tokens}"])
    assert lines("starts") == ["small"] * 4
    assert scaleplan.read_runs("runs.db").run_count == 4


def test_a_plan_is_a_design_of_one_run():
    plan = scaleplan.plan("preset:chinchilla", compute=1e21)
    plan.save("plan.json")
    for source in ("plan.json", plan):
        [run] = sweep(source, [*TRAINER[:3]], budget=1e21).runs
        assert (run.params, run.tokens) == (round(plan.params.value), round(plan.tokens.value))
    assert lines("starts") == ["plan"]


def test_a_dry_run_touches_nothing_and_knows_the_ledger():
    three = design("fine", "fine", "fine")
    result = sweep(three, dry_run=True, budget=2 * FLOPS)
    assert [run.status for run in result.runs] == ["waiting", "waiting", "unaffordable"]
    assert result.runs[0].command == [TRAINER[0], "r0", "20000", "fine"]
    assert not list(Path().iterdir())
    sweep(design("fine"))
    assert str(sweep(three, dry_run=True)).startswith("Dry run: 2 runs would start, for 2.4e8 FLOPs")


def test_a_function_may_return_yield_or_raise():
    floor = 1.5

    def train(params, tokens, act):
        def reports():
            yield {"tokens": tokens // 2, "loss": 5.0}
            yield {"tokens": np.int64(tokens), "loss": np.float32(floor), "params": params + 1}

        return reports() if act == "yields" else floor + 1 / (act == "returns")

    result = sweep(design("returns", "yields", "raises"), train, jobs=3, retries=0)
    assert [(run.loss, run.params) for run in result.runs] == [(2.5, 1000), (1.5, 1001), (None, 1000)]
    assert "ZeroDivisionError" in result.findings[0].message


def test_a_terminal_shows_how_far_a_run_is():
    save(design("wait"))
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "cols", "120", "rows", "24"], stdin=theirs, check=True)
    words = [sys.executable, "-m", "scaleplan", "sweep", "design.csv", "--", *TRAINER]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        seen = b""
        with suppress(OSError):  # how a terminal says that the other end has closed
            while chunk := os.read(ours, 4096):
                if b"'r0' 50% at 4.5" in (seen := seen + chunk):
                    go()
    os.close(ours)
    assert b"'r0' 50% at 4.5" in seen
    assert b"[1/1] 'r0' finished" in seen


@pytest.mark.parametrize(
    ("table", "words", "message"),
    [
        ("params,tokens\n1,2", "-- true {param}", "Did you mean params"),
        ("params,tokens,lr\n1,2,\n3,4,1", "-- true {lr}", "has no value"),
        ("params,tokens\n1,2", "-- no-such-trainer", "not a program"),
        ("params,tokens\n1,2", "true", "goes after --"),
        ("params,tokens\n1,2", "", "after --"),
        ("params,seed\n1,2", "-- true", "no column for tokens"),
        ("params,tokens\n1,2\n-5,2", "-- true", "row 3"),
        ("params,tokens,seed\n1,2,0\n1,2,0", "-- true", "row 3 repeats design.csv, row 2"),
        ("params,tokens,time_limit\n1,2,60", "-- true", "with its unit"),
        ("params,tokens\n1,2", "--jobs 0 -- true", "at least 1"),
        ("params,tokens\n1,2", "--gpus 1 -- true", "Only --backend slurm"),
        ("params,tokens\n1,2", "--margin 1% -- true", "Add --target"),
        ("params,tokens\n1,2", "--target 1e20 -- true", "needs --budget"),
        ("params,tokens\n1,2", "--ledger design.csv -- true", "not a database"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(command, table, words, message):
    Path("design.csv").write_text(table)
    code, _, error = command("sweep", "design.csv", *words.split())
    assert (code, message in error) == (2, True), error
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("design.csv", table)]


def test_a_ledger_is_never_replaced_by_a_table():
    result = sweep(design("fine"))
    with pytest.raises(scaleplan.InputError, match="never replaced"):
        scaleplan.read_runs(result).save("runs.db")


def test_a_saved_ledger_of_format_1_opens_whole_and_a_later_format_is_refused():
    shutil.copy(Path(__file__).parent.parent / "saved" / "ledger-1.db", "ledger")
    runs = scaleplan.read_runs("ledger")
    expected = {"run": ["r0", "r1"], "params": [1000] * 2, "tokens": [TOKENS] * 2, "loss": [3.25] * 2, "seed": [7, 8]}
    assert runs.table.select(*expected).to_dict(as_series=False) == expected
    assert set(runs["schedule"]) == {"cosine"}
    assert all(runs["wall_seconds"] > 0)
    assert {found.code for found in runs.findings} >= {"retried", "failed", "diverged"}
    assert list(scaleplan.read_runs("ledger", checkpoints="keep")["loss"]) == [4.5, 3.25] * 2
    same = design("fine", "flaky", "crash", "diverge", schedule="cosine", seed=[7, 8, 9, 10])
    resumed = sweep(same, ledger="ledger", retries=0)
    assert (lines("starts"), resumed.spent) == (["r2"], 7 * FLOPS)

    with closing(sqlite3.connect("ledger")) as ledger:
        ledger.execute("PRAGMA user_version = 2")
    for use in (scaleplan.read_runs, lambda path: sweep(same, ledger=path)):
        with pytest.raises(scaleplan.InputError, match="Upgrade scaleplan"):
            use("ledger")
