"""Headers, written numbers and the options that settle them."""

import math
from argparse import ArgumentParser
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.tables import assert_holds, curve, found, ladder, read_text, refusal
from scaleplan.cli.reading import add_reading_options, reading_keywords
from scaleplan.errors import InputError
from scaleplan.runs.reading import read_runs

HEADERS = {
    "params": [
        "N",
        "n_params",
        "numParameters",
        "# Params",
        "Model Size",
        "model.n_params",
        "params.num_params",
        "Number of parameters",
        "Parameters (N)",
        "config/total_params",
    ],
    "tokens": [
        "D",
        "tokens_seen",
        "Training Tokens",
        "train/num_input_tokens_seen",
        "throughput/total_tokens",
        "metrics.tokens",
    ],
    "loss": [
        "L",
        "val_loss",
        "eval/loss",
        "Validation Loss",
        "metrics.eval_loss",
        "final_loss",
        "valLoss",
        "eval/CrossEntropyLoss",
        "Loss (nats)",
    ],
}


@pytest.mark.parametrize(("name", "header"), [(name, header) for name in HEADERS for header in HEADERS[name]])
def test_the_usual_names_are_recognised_and_shown(name, header):
    runs = read_runs([{header if key == name else key: value for key, value in row.items()} for row in ladder()])
    assert_holds(runs, ladder())
    assert runs.origins[name] == header
    assert runs[header].tolist() == runs[name].tolist()


@pytest.mark.parametrize("header", ["d", "tokens/sec", "tokens_per_param", "eval/tokens", "TFLOPs", "time/total"])
def test_a_look_alike_is_not_taken(header):
    runs = read_runs({"params": [1e6], "compute": [6e15], "loss": [3], header: [512]})
    assert (runs["tokens"][0], runs["flops"][0], runs.logs_flops) == (1e9, 6e15, False)


@pytest.mark.parametrize(
    ("header", "name", "value"),
    [
        ("Params (M)", "params", 124.4e6),
        ("params_b", "params", 124.4e9),
        ("Parameters in millions", "params", 124.4e6),
        ("Tokens [billions]", "tokens", 124.4e9),
        ("Data size (B tokens)", "tokens", 124.4e9),
        ("Tokens (x10^9)", "tokens", 124.4e9),
        ("FLOPs (1e18)", "flops", 124.4e18),
        ("Compute (PF-days)", "flops", 124.4 * 8.64e19),
        ("total_training_Gflops", "flops", 124.4e9),
    ],
)
def test_a_unit_in_the_header(header, name, value):
    assert read_runs({header: [124.4], "loss": [3]})[name][0] == pytest.approx(value, rel=1e-15)


def test_a_cell_with_its_own_unit_overrules_the_header():
    assert read_runs({"Params (M)": ["350", "1.3B"], "loss": [3, 2.8]})["params"].tolist() == [350e6, 1.3e9]


@pytest.mark.parametrize(
    ("headers", "chosen"),
    [
        (["loss", "loss_c4", "val_loss"], "loss"),
        (["train/loss", "eval/loss", "eval/ppl", "eval/c4/loss"], "eval/loss"),
        (["train_loss", "val_loss", "test_loss", "val_loss_std"], "val_loss"),
        (["train_loss", "c4_loss", "aux_loss", "loss_scale"], "c4_loss"),
        (["step", "loss", "eval_loss", "train_loss"], "eval_loss"),
        (["train/train_loss", "train/loss"], "train/loss"),
    ],
)
def test_a_clear_choice_of_loss_is_made(headers, chosen):
    runs = read_runs({"tokens": [1e9]} | {header: [2.0 + index] for index, header in enumerate(headers)})
    assert (runs.origins["loss"], runs["loss"][0]) == (chosen, 2.0 + headers.index(chosen))


def test_several_losses_are_listed():
    table = {"tokens": [1e9], "eval/c4/loss": [3.0], "wiki ppl": [20.0], "train/loss": [2.9]}
    message = refusal(table)
    assert all(word in message for word in ("eval/c4/loss", "wiki ppl", "train/loss", "--column loss="))
    assert read_runs(table, column={"loss": "Wiki PPL"})["loss"][0] == pytest.approx(math.log(20))
    assert "training-loss" in found(read_runs(table, column={"loss": "train/loss"}))
    assert "Did you mean 'wiki ppl'" in refusal(table, column={"loss": "wiky ppl"})
    assert "Did you mean loss" in refusal(table, column={"los": "wiki ppl"})


def test_a_mapped_column_displaces_the_one_of_that_name():
    runs = read_runs({"tokens": [1e9], "loss": [3.0], "code": [1.5]}, column={"loss": "code"})
    assert (runs["loss"][0], runs["loss_unused"][0]) == (1.5, 3.0)


@pytest.mark.parametrize(
    "columns",
    [
        {"steps": 1000, "batch_size": 256, "seq_len": 2048},
        {"global_step": 1000, "_step": 7, "batch_size": 524288, "seq_len": 2048},
        {"max_steps": 1000, "tokens_per_step": "524,288", "lr": 0.001},
        {
            "step": 1000,
            "per_device_train_batch_size": 8,
            "gradient_accumulation_steps": 4,
            "world_size": 8,
            "block_size": 2048,
        },
    ],
)
def test_tokens_come_from_steps(columns):
    runs = read_runs({"params": 1e8, "loss": 3.1} | columns)
    assert (runs["tokens"][0], runs["batch_size"][0]) == (1000 * 256 * 2048, 256 * 2048)


def test_a_batch_of_unknown_length_says_what_is_missing():
    table = {"params": 1e8, "loss": 3.1, "step": 1000, "batch_size": 256}
    assert "batch_size" not in read_runs(table).table
    assert "--assume context=" in refusal(table, inputs=["params", "tokens"])
    assert read_runs(table, assume={"context": "1024"})["tokens"][0] == 1000 * 256 * 1024
    table |= {"context": 1024, "grad_accum": 4, "gpus": 2}
    assert "--column micro_batch=batch_size" in refusal(table)
    assert read_runs(table, column={"micro_batch": "batch_size"})["tokens"][0] == 1000 * 256 * 8 * 1024


def test_a_total_repeated_along_a_log_is_shared_out():
    rows = [point | {"tokens": run["tokens"]} for run in ladder() for point in curve(run, 10)]
    assert_holds(read_runs(rows), ladder())


def test_tokens_and_settings_on_other_rows_than_the_loss():
    rows = [
        {"run": row["run"], "step": 5, name: row[name]} for row in ladder() for name in ("params", "tokens", "loss")
    ]
    assert_holds(read_runs(rows), ladder())


def test_any_two_of_three_are_enough():
    assert read_runs({"params": 1e8, "flops": 8e17, "loss": 3}, flops_per_param_token=8)["tokens"][0] == 1e9
    assert read_runs({"tokens": 1e9, "flops": 6e17, "loss": 3})["params"][0] == 1e8
    assert read_runs({"params": 8e8, "active_params": 1e8, "flops": 6e17, "loss": 3})["tokens"][0] == 1e9
    assert "flops" not in read_runs(ladder())
    asked = read_runs({"params": 1e8, "tokens": 1e9, "loss": 3}, inputs=["flops"])
    assert (asked["flops"][0], asked.logs_flops) == (6e17, False)


def test_a_law_names_its_own_inputs():
    table = {"Examples": ["1k", "2k", "2k"], "vocab": [8, 8, 16], "loss": [0.5, 0.4, 0.4]}
    assert read_runs(table, inputs=["examples", "vocab"])["examples"].tolist() == [1000, 2000, 2000]
    assert "no column for params, tokens or flops" in refusal(table)
    assert "no column 'width'" in refusal(table, inputs=["width"])


def spelled(value, point, grouping, suffix, power):
    return f"{Decimal(value).scaleb(-power).normalize():,f}".translate({44: grouping, 46: point}) + suffix


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 10**15), min_size=1, max_size=6),
    st.sampled_from(
        [(".", ""), (".", ","), (".", "_"), (".", "'"), (",", ""), (",", "."), (",", " "), (",", "\u202f")]
    ),
    st.sampled_from(
        [("", 0), ("k", 3), ("M", 6), (" B", 9), ("bn", 9), (" million", 6), ("T", 12), ("E+09", 9), (" x 10^6", 6)]
    ),
    st.sampled_from(";,\t"),
)
def test_quantities_survive_every_way_of_writing_them(tmp_path_factory, values, marks, unit, separator):
    lines = [f'"{spelled(value, *marks, *unit)}"{separator}"2{marks[0]}125"' for value in values]
    runs = read_text(tmp_path_factory.mktemp("typed"), "\n".join([f"params{separator}loss", *lines]), all_rows=True)
    assert runs["params"].tolist() == values
    assert set(runs["loss"]) == {2.125}


def test_a_mark_that_the_table_does_not_settle_is_asked_about(tmp_path):
    text = "Params (M);loss\n1,300;3\n350;4"
    with pytest.raises(InputError, match=r"row 2: 'Params \(M\)' is '1,300'.*--decimal"):
        read_text(tmp_path, text)
    assert read_text(tmp_path, text, decimal=".")["params"][0] == 1.3e9
    assert read_text(tmp_path, text, decimal=",")["params"][0] == 1.3e6
    assert read_text(tmp_path, text.replace(",", "."), decimal=",")["params"][0] == 1.3e9


@pytest.mark.parametrize("cell", ["1,2,3", "7X", "1.2.3", "3 4", "#DIV/0!", "2024-03-01", "1e", "."])
def test_text_is_no_number(cell):
    assert f"row 2: 'tokens' is {cell!r}" in refusal({"tokens": ["1B", cell], "loss": [3, 2]})


@pytest.mark.parametrize("cell", ["", " ", "-", "N/A", "null", "#N/A"])
def test_the_usual_blanks(cell):
    assert found(read_runs({"tokens": ["1B", "2B"], "loss": ["3", cell]})) == {"blank": [2]}


def test_further_columns_are_kept_and_read_alike(tmp_path):
    text = "tokens;loss;acc;mmlu (%);top_k;size;job;note\n1e9;3,5;41,5%;25,5;2;190M;007;ok\n2e9;3,2;-;30;2;1B;12;bad"
    runs = read_text(tmp_path, text, column={"params": ""})
    assert runs.numbers("acc")[0] == 0.415
    assert np.isnan(runs.numbers("acc")[1])
    assert runs.numbers("mmlu (%)") == pytest.approx([0.255, 0.3])
    assert runs.numbers("top_k").tolist() == [2, 2]
    assert (runs["size"].tolist(), runs["job"].tolist()) == (["190M", "1B"], ["007", "12"])
    with pytest.raises(InputError, match="row 2: 'note' is 'ok'"):
        runs.numbers("note")


def test_an_unreadable_setting_can_be_passed_over():
    assert found(read_runs(ladder(lr="auto", batch_size="auto"))) == {"not-numbers": []}
    rows = ladder(lr="3e-4")
    rows[3]["lr"] = "same"
    assert "--column lr=" in refusal(rows)
    assert read_runs(rows, column={"lr": ""}).findings == ()


def keywords(*arguments):
    parser = ArgumentParser()
    add_reading_options(parser)
    return reading_keywords(parser.parse_args(arguments))


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        (["params=125M"], [4, 5, 6]),
        (["params=50M", "params=1.3e9"], [1, 2, 3, 10, 11, 12]),
        (["params>50M", "params<=350M", "tokens!=7B"], [4, 5, 6, 7, 9]),
        (["RUN = N50-X10"], [1]),
        (["shape=d=96"], [1, 2, 3]),
        (["large=true", "lr=3e-4"], [10, 11, 12]),
    ],
)
def test_where(conditions, rows):
    table = [
        row | {"shape": f"d={96 if row['params'] < 1e8 else 512}", "large": row["params"] > 1e9}
        for row in ladder(lr=0.0003)
    ]
    options = keywords(*(f"--where={condition}" for condition in conditions))
    assert read_runs(table, **options).rows.tolist() == rows


def test_where_skips_rows_before_their_numbers_are_read():
    table = {"tokens": ["1B", "Pile", "2B"], "loss": [3, 2.5, 2.9], "kind": ["run", "total", "run"]}
    for where in ({"kind": "run"}, {"tokens": "!=Pile"}, {"tokens": ["!=Pile", "<5B"]}):
        assert read_runs(table, where=where).rows.tolist() == [1, 3]


def test_a_filter_that_matches_nothing_shows_the_values():
    assert "holds 'c4'" in refusal(ladder(dataset="c4"), where={"dataset": "pile"})


@pytest.mark.parametrize("flag", ["--where", "--column", "--assume"])
def test_an_option_without_its_value(flag):
    with pytest.raises(InputError, match=flag):
        keywords(flag, "loss")


def test_further_options_apply_to_runs():
    rows = ladder(other=2.5)
    runs = read_runs([*rows, rows[0]], where={"params": "<1B"})
    assert read_runs(runs, inputs=["params", "tokens"]) is runs
    assert read_runs(runs, where={"params": ">50M"}).rows.tolist() == [4, 5, 6, 7, 8, 9]
    assert len(read_runs(runs, all_rows=True)) == 10
    again = read_runs(runs.take(runs["params"] < 1e8), column={"loss": "other"})
    assert (again.rows.tolist(), set(again["loss"])) == ([1, 2, 3], {2.5})


@pytest.mark.parametrize("cell", ["10^23", "1 \u00d7 10\u00b2\u00b3", "10\u00b2\u00b3", "\uff11e23", "~1e23 FLOPs"])
def test_typeset_numbers(cell):
    assert read_runs({"flops": [cell], "loss": [2]})["flops"][0] == 1e23


def test_a_letter_after_a_name_is_not_always_a_unit():
    runs = read_runs({"params": 1e6, "d_k": 64, "loss_b": 2.5})
    assert ("tokens" in runs, runs["loss"][0]) == (False, 2.5)


def test_a_stated_batch_counts_sequences_where_their_length_is_stated_too():
    for assume in ({"batch_size": 512, "context": 2048}, {"batch_size": 2**20, "context": 2048}, {"batch_size": 2**20}):
        assert read_runs({"step": 10, "loss": 3}, assume=assume)["tokens"][0] == 10 * 2**20


def test_batch_size_is_in_tokens_or_absent(tmp_path):
    runs = read_runs(ladder(batch_size=64), where={"batch_size": 64})
    assert "batch_size" not in runs
    with pytest.raises(InputError, match="--assume context="):
        runs.numbers("batch_size")
    read_runs(ladder(batch_size=64, batch_size_tokens=4096), where={"batch_size": 64}).save(tmp_path / "runs.csv")
    assert set(read_runs(tmp_path / "runs.csv")["batch_size"]) == {4096}


def test_an_assumption_that_the_table_overrules_is_named():
    assert "assumed" in found(read_runs(ladder(), assume={"params": "1B"}))
    assert set(read_runs(ladder()[:3], assume={"params": "1B"}, column={"params": ""})["params"]) == {1e9}


def test_a_budget_stands_for_the_tokens_where_nothing_else_does():
    assert read_runs({"params": 1e6, "token_budget": "20M", "loss": 3})["tokens"][0] == 2e7


def test_a_batch_that_is_smaller_than_its_parts_is_asked_about():
    table = {"loss": 3, "step": 10, "context": 8, "micro_batch_size": 4, "grad_accum": 4}
    assert read_runs(table | {"train_batch_size": 32})["tokens"][0] == 10 * 32 * 8
    assert "--column batch_sequences=" in refusal(table | {"train_batch_size": 4})


def test_where_matches_an_accent_however_it_is_stored():
    assert len(read_runs(ladder(dataset="E\u0301te\u0301"), where={"dataset": "\u00e9t\u00e9"})) == 12
