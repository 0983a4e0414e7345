"""`scaleplan runs` and `scaleplan collect`, and how any command meets a bad table."""

import json
import subprocess
import sys

import pytest

import scaleplan
from runs.tables import assert_holds, curve, found, ladder, write_csv
from scaleplan.runs.trackers.credentials import is_secret, redact

HOSTILE = "=[red]\x1b[2J<b>x"


@pytest.fixture
def sweep(tmp_path):
    rows = [
        {"Name": run, "N (M)": size / 1e6, "D": tokens, "val_loss": loss}
        for run, size, tokens, loss in map(dict.values, ladder())
    ]
    return write_csv(tmp_path / "sweep.csv", [*rows, rows[5] | {"Name": HOSTILE, "N (M)": 700, "val_loss": 9}])


def test_runs_shows_the_columns_and_the_audit(command, sweep, tmp_path):
    code, out, _ = command("runs", sweep, "-o", tmp_path / "clean.csv")
    assert code == 0
    assert "12 usable runs" in out
    assert ["params", "50M", "to", "1.3B", "N", "(M)"] in [line.split() for line in out.splitlines()]
    assert r"row 14 ('=[red]\x1b[2J<b>x')" in out
    assert_holds(scaleplan.read_runs(tmp_path / "clean.csv"), ladder())
    shown = json.loads(command("runs", sweep, "--json")[1])
    assert (shown["rows"], shown["origins"]["loss"]) == (list(range(2, 14)), "val_loss")
    assert (shown["findings"][0]["code"], shown["findings"][0]["rows"]) == ("diverged", [14])
    assert "<b>x" not in scaleplan.read_runs(sweep)._repr_html_()


def test_faulty_runs_do_not_move_the_plan(command, sweep, tmp_path):
    sources = (sweep, write_csv(tmp_path / "clean.csv", ladder()))
    faulty, clean = (json.loads(command("plan", source, "--compute", "1e22", "--json")[1]) for source in sources)
    assert (faulty["params"], faulty["loss"]) == (clean["params"], clean["loss"])
    assert "diverged" in [finding["code"] for finding in faulty["findings"]]


@pytest.mark.parametrize("name", ["runs", "fit"])
def test_a_bad_table_exits_with_2_and_leaves_the_output(command, tmp_path, name):
    rows = ladder()
    rows[3]["tokens"] = "lots"
    (output := tmp_path / "kept").write_text("earlier")
    code, out, err = command(name, write_csv(tmp_path / "runs.csv", rows), "-o", output)
    assert (code, out, output.read_text()) == (2, "", "earlier")
    assert "runs.csv, row 5: 'tokens' is 'lots'" in err


@pytest.mark.parametrize("name", ["runs", "collect"])
def test_a_source_is_never_replaced(command, sweep, name):
    before = sweep.read_bytes()
    assert [command(name, source, "-o", sweep)[0] for source in (sweep, sweep.parent)] == [2, 2]
    assert sweep.read_bytes() == before


@pytest.fixture
def logs(tmp_path):
    """Trainer states as JSON, one of them stopped half-way."""
    for index, run in enumerate(ladder()):
        history = [
            {
                "step": row["step"],
                "eval_loss": row["loss"],
                "eval_code_loss": row["loss"] / 2,
                "num_input_tokens_seen": row["tokens"],
            }
            for row in curve(run, 10)[: 10 if index else 5]
        ]
        tokens = history[-1]["num_input_tokens_seen"]
        state = {"global_step": history[-1]["step"], "max_steps": 1000, "log_history": history}
        state |= {"num_input_tokens_seen": tokens, "total_flos": 6.0 * run["params"] * tokens}
        (folder := tmp_path / "logs" / f"{index:02}").mkdir(parents=True)
        (folder / "trainer_state.json").write_text(json.dumps(state))
    return tmp_path / "logs"


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_collected_table_reads_as_its_source_does(command, logs, tmp_path, suffix):
    code, out, _ = command("collect", logs, "-o", output := tmp_path / f"runs.{suffix}")
    assert code == 0
    assert "12 runs in 115 rows" in out
    for source in (logs, output):
        runs = scaleplan.read_runs(source)
        assert_holds(runs, ladder()[1:], ["params", "tokens", "loss"])
        assert (len(found(runs)["unfinished"]), runs.param_count) == (5, "non-embedding")


def test_the_chosen_loss_stays_the_loss(logs, tmp_path):
    scaleplan.collect(logs, column={"loss": "eval_code_loss"}).save(tmp_path / "runs.csv")
    assert scaleplan.read_runs(tmp_path / "runs.csv")["loss"].tolist() == [row["loss"] / 2 for row in ladder()[1:]]


def test_collect_pipes_one_row_for_each_run(command, logs):
    code, out, err = command("collect", logs, "--checkpoints", "drop")
    assert (code, len(out.splitlines())) == (0, 13)
    assert out.startswith("run,params,tokens,loss,")
    assert "planned length" in err


def test_a_table_that_cannot_be_fitted_yet_is_still_collected(command, tmp_path):
    rows = [{"Name": "=a", "step": 5, "c4/loss": 3, "wiki/loss": 2, "hf_token": "hunter2", "pad_token_id": 0}]
    code, out, err = command("collect", export := write_csv(tmp_path / "export.csv", rows))
    assert (code, out) == (0, "Name,step,c4/loss,wiki/loss,pad_token_id\n'=a,5,3,2,0\n")
    assert "cannot be fitted" in err
    assert command("collect", export, "--column", "loss=pile/loss")[0] == 2


@pytest.mark.parametrize(
    "name", ["hub_token", "WANDB_API_KEY", "config.db.password", "apiKey", "aws_secret_access_key"]
)
def test_names_of_secrets(name):
    assert is_secret(name)


@pytest.mark.parametrize("name", ["tokens", "flops_per_token", "tokenizer", "num_key_value_heads", "author"])
def test_names_that_only_look_like_secrets(name):
    assert not is_secret(name)


@pytest.mark.parametrize(
    "text",
    [
        "https://me:{}@host/db",
        "s3://bucket?sig={}&x=1",
        "run --hf-token {} --lr 1",
        "Bearer {}",
        '{{"api_key": "{}"}}',
        "hf_{}",
    ],
)
def test_secrets_within_text(text):
    assert "zq7" not in redact(text.format("zq7" * 8))


def test_a_plain_table_imports_nothing_that_it_does_not_need(tmp_path):
    program = f"""if True:
        import sys, scaleplan.cli.reading
        assert "polars" not in sys.modules
        from scaleplan.runs.reading import read_runs
        read_runs({str(write_csv(tmp_path / "runs.csv", ladder()))!r})
        print(*sys.modules)
    """
    imported = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert not imported & {"charset_normalizer", "fastexcel", "numpy.ma", "scaleplan.runs.trackers", "tqdm"}


def test_collecting_shows_progress_on_a_terminal(logs, monkeypatch, capsys):
    monkeypatch.setattr("scaleplan.progress.PATIENCE_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    scaleplan.collect(logs)
    assert "Reading runs" in capsys.readouterr().err


def test_a_trainer_state_with_a_nan_is_a_diverged_run(logs):
    state = json.loads((path := logs / "05" / "trainer_state.json").read_text())
    state["log_history"].append({"step": 1000, "loss": float("nan")})
    path.write_text(json.dumps(state))
    assert len(found(scaleplan.read_runs(logs))["diverged"]) == 10
