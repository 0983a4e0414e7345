"""Each fault that the audit looks for, planted in a simulated ladder."""

import math
import random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from runs.tables import SIZES, assert_holds, count_runs, curve, found, ladder, law, refusal, warnings, write_csv
from scaleplan.runs.reading import read_runs


def without(rows, *names):
    return [{key: value for key, value in row.items() if key not in names} for row in rows]


def test_a_healthy_table_has_no_findings():
    runs = read_runs(ladder())
    assert_holds(runs, ladder())
    assert runs.findings == ()
    assert runs.run_ids.tolist() == list(range(12))


def test_a_nan_a_diverged_and_a_stopped_run_are_each_named_by_row(tmp_path):
    good = ladder(status="finished")
    bad = [
        {"run": "nan", "params": 2e8, "tokens": 4e9, "loss": math.nan, "status": "finished"},
        {"run": "wild", "params": 7e8, "tokens": 14e9, "loss": 9.0, "status": "finished"},
        {"run": "half", "params": 9e8, "tokens": 9e9, "loss": 3.1, "status": "killed"},
    ]
    runs = read_runs(write_csv(tmp_path / "sweep.csv", good[:5] + bad + good[5:]))
    assert_holds(runs, good)
    assert found(runs) == {"diverged": [7, 8], "unfinished": [9]}
    assert warnings(runs) == {"diverged", "unfinished"}
    assert any("row 8 ('wild')" in finding.message for finding in runs.findings)


@pytest.mark.parametrize("index", range(12))
def test_a_diverged_run_is_found_wherever_it_lies(index):
    rows = ladder()
    rows[index]["loss"] = 9.0
    assert found(read_runs(rows)) == {"diverged": [index + 1]}


@pytest.mark.parametrize("index", range(6))
def test_a_diverged_run_is_found_among_six_on_one_diagonal(index):
    params = 1e7 * 2.0 ** np.arange(6)
    loss = law(params, 20 * params)
    loss[index] = 10.8
    assert found(read_runs({"params": params, "tokens": 20 * params, "loss": loss})) == {"diverged": [index + 1]}


def test_the_largest_size_may_diverge_at_every_length():
    rows = ladder()
    for row, loss in zip(rows[9:], (7.1, 6.9, 7.3), strict=True):
        row["loss"] = loss
    assert found(read_runs(rows)) == {"diverged": [10, 11, 12]}


def test_a_poorly_tuned_run_is_left_to_the_fit():
    rows = ladder()
    rows[4]["loss"] *= 1.2
    assert len(read_runs(rows)) == 12


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.floats(0, 3), st.floats(0.05, 1), st.floats(0.05, 1), st.integers(6, 60), st.integers(0, 1000))
@example(floor=0.0, alpha=1.0, beta=1.0, count=6, seed=574)  # one run is a seventh the size of the next
def test_no_smooth_law_is_taken_for_divergence(floor, alpha, beta, count, seed):
    rng = np.random.default_rng(seed)
    params, tokens = 10 ** rng.uniform(6, 9, count), 10 ** rng.uniform(8, 11, count)
    loss = (floor + (1e7 / params) ** alpha + (1e9 / tokens) ** beta) * rng.lognormal(0, 0.02, count)
    assert len(read_runs({"params": params, "tokens": tokens, "loss": loss})) == count


def test_overfitting_after_many_epochs_is_not_divergence():
    rows = [row | {"unique_tokens": row["tokens"]} for row in ladder()]
    rows.append({"run": "epochs", "params": 1e9, "tokens": 6e10, "loss": 10.9, "unique_tokens": 1e8})
    assert len(read_runs(rows)) == 13


@pytest.mark.parametrize("name", ["params", "tokens", "loss"])
def test_a_blank_is_named_and_left_out(name):
    rows = ladder()
    rows[2][name] = None
    runs = read_runs(rows)
    assert_holds(runs, rows[:2] + rows[3:])
    assert found(runs) == {"blank": [3]}
    assert warnings(runs) == {"blank"}


@pytest.mark.parametrize(("name", "value"), [("params", 0), ("tokens", -5), ("loss", 0), ("params", math.inf)])
def test_an_impossible_value_is_refused_with_its_place(tmp_path, name, value):
    rows = ladder()
    rows[2][name] = value
    message = refusal(write_csv(tmp_path / "runs.csv", rows))
    assert f"runs.csv, row 4: '{name}' is {value}," in message
    assert "Correct it" in message


def test_a_table_with_nothing_usable_says_why():
    assert "still running" in refusal(ladder(status="running"))


def test_a_copy_is_left_out_whatever_its_name():
    rows = ladder()
    runs = read_runs([*rows, rows[3], rows[5] | {"run": "copy"}])
    assert_holds(runs, rows)
    assert found(runs) == {"duplicate": [13, 14]}


def test_runs_that_tie_after_rounding_are_not_copies():
    rows = [row | {"loss": round(row["loss"], 2)} for row in ladder()]
    assert len(read_runs([*rows, rows[0] | {"run": "rerun"}])) == 13


@pytest.mark.parametrize("name", ["unique_tokens", "experts", "active_params"])
def test_further_inputs_make_neither_a_copy_nor_a_mixture(name):
    runs = read_runs(ladder(**{name: 4e7}) + ladder(**{name: 5e7}))
    assert count_runs(runs) == 24
    assert runs.findings == ()


def test_a_failed_run_with_its_loss_is_kept_and_named():
    rows = ladder(State="finished")
    rows[6]["State"] = "failed"
    runs = read_runs(rows)
    assert len(runs) == 12
    assert found(runs) == {"failed": [7]}


def test_planned_steps_overrule_the_status():
    rows = ladder(status="crashed", step=1000, max_steps=1000)
    rows[1] |= {"status": "finished", "step": 499}
    runs = read_runs(rows)
    assert found(runs) == {"unfinished": [2], "failed": [1, *range(3, 13)]}
    assert "50%" in runs.findings[0].message
    assert warnings(runs) == {"unfinished"}


def six_runs():
    sizes = [int(size) for size in np.geomspace(5e7, 5e8, 6)]
    return [{"run": f"n{size}", "params": size, "tokens": 20 * size, "loss": law(size, 20 * size)} for size in sizes]


@pytest.mark.parametrize("missing", [(), ("step",), ("run",)])
def test_six_runs_of_a_hundred_checkpoints_are_six_runs(missing):
    rows = [point for run in six_runs() for point in curve(run, 100)]
    random.Random(0).shuffle(rows)
    runs = read_runs(without(rows, *missing))
    assert sorted(runs["loss"]) == sorted(run["loss"] for run in six_runs())
    assert len(found(runs)["checkpoints"]) == 594
    assert not warnings(runs)


def test_checkpoints_can_be_had_with_their_runs():
    runs = read_runs([point for run in ladder() for point in curve(run, 10)])
    curves = read_runs(runs, checkpoints="keep")
    assert len(runs) == 12
    assert curves.run_ids.tolist() == np.repeat(np.arange(12), 10).tolist()


def test_checkpoints_stay_with_a_warning_where_the_ends_are_too_few():
    runs = read_runs([point for run in ladder()[:4] for point in curve(run, 30)])
    assert (len(runs), count_runs(runs)) == (120, 4)
    assert warnings(runs) == {"checkpoints-kept"}


def test_checkpoints_at_a_constant_rate_are_usable():
    runs = read_runs([point for run in ladder(lr_scheduler_type="constant") for point in curve(run, 10)])
    assert (len(runs), count_runs(runs)) == (120, 12)


def test_a_few_checkpoints_are_left_out_where_one_size_ran_to_several_lengths():
    assert_holds(read_runs([point for run in ladder() for point in curve(run, 3)]), ladder())


def test_cooldown_ends_are_kept_and_share_their_run():
    rows = [row | {"run": f"n{row['params']}"} for row in ladder()]
    runs = read_runs(rows)
    assert runs.run_ids.tolist() == np.repeat(np.arange(4), 3).tolist()
    assert set(found(runs)) == {"shared-runs"}
    assert len(read_runs(rows, checkpoints="drop")) == 4
    assert runs.take(runs["params"] > SIZES[1]).run_ids.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("name", [None, ""])
def test_blank_names_are_different_runs(name):
    assert count_runs(read_runs([row | {"run": name} for row in ladder()])) == 12


def test_a_name_reused_across_sizes_and_seeds_is_several_runs():
    rows = [
        run | {"run": "train", "seed": seed, "loss": run["loss"] + seed / 99} for run in six_runs() for seed in (1, 2)
    ]
    assert count_runs(read_runs(rows)) == 12
    assert count_runs(read_runs(without(rows, "seed"))) == 12
    assert count_runs(read_runs([point for run in rows for point in curve(run, 30)], checkpoints="keep")) == 12


def test_logs_that_share_a_name_and_a_size_are_told_apart_by_their_starts():
    rows = [
        {"run": "train", "params": run["params"], "tokens": tokens, "loss": law(run["params"], tokens) + index / 1e4}
        for index, run in enumerate(ladder())
        for tokens in range(run["params"], run["tokens"] + 1, run["params"])
    ]
    runs = read_runs(rows)
    assert_holds(runs, ladder(), ["params", "tokens"])
    assert warnings(runs) == {"same-name"}


def test_the_true_last_evaluation_of_an_unsorted_sparse_history_is_used(tmp_path):
    rows = [
        {"run": run["run"], "params": run["params"], "step": step, "tokens": run["tokens"] * step // 10_000}
        | {"loss": 9 - step / 2000, "eval_loss": run["loss"] + (9000 - step) / 9000 if step % 3000 == 0 else None}
        for run in six_runs()
        for step in range(10_001)
    ]
    random.Random(0).shuffle(rows)
    runs = read_runs(write_csv(tmp_path / "history.csv", rows))
    assert sorted(runs["loss"]) == sorted(run["loss"] for run in six_runs())
    assert set(runs["step"]) == {9000}
    assert not warnings(runs)


def test_a_restart_replaces_the_steps_that_it_repeats():
    points = curve(six_runs()[0], 30)
    lost = [point | {"loss": point["loss"] + 0.01} for point in points[20:24]]
    runs = read_runs(points[:20] + lost + points[20:])
    assert_holds(runs, points)
    assert found(runs)["restart"] == [21, 22, 23, 24]


@pytest.mark.parametrize("last", [math.nan, math.inf, 9.5])
def test_a_curve_that_blows_up_is_left_out_whole(last):
    rows = [point for run in ladder() for point in curve(run, 10)]
    rows[58]["loss"] = rows[59]["loss"] = last
    runs = read_runs(rows)
    assert_holds(runs, ladder()[:5] + ladder()[6:])
    assert found(runs)["diverged"] == list(range(51, 61))


def test_a_curve_that_stops_before_its_rate_decays_is_unfinished():
    rows = [point | {"lr": 1e-3 * (1.1 - point["step"] / 2000)} for run in ladder() for point in curve(run, 20)]
    runs = read_runs(rows[:10] + rows[20:])
    assert_holds(runs, ladder()[1:])
    assert found(runs)["unfinished"] == list(range(1, 11))


def sweep(best, rates=(1e-4, 3e-4, 1e-3, 3e-3)):
    return [
        row | {"lr": rate, "loss": row["loss"] + 0.02 * math.log(rate / best) ** 2}
        for row in ladder()
        for rate in rates
    ]


@pytest.mark.parametrize("missing", [(), ("run",)])
def test_the_tuned_run_of_each_sweep_is_fitted(missing):
    runs = read_runs(without(sweep(1e-3), *missing))
    assert_holds(runs, ladder(lr=1e-3), ["params", "tokens", "loss", "lr"])
    assert len(found(runs)["untuned"]) == 36
    assert "tuned runs" in runs.findings[0].message
    assert not warnings(runs)


@pytest.mark.parametrize(("best", "edge"), [(1e-4, "lowest"), (3e-3, "highest")])
def test_a_best_rate_at_the_edge_is_named(best, edge):
    runs = read_runs(sweep(best))
    (finding,) = (finding for finding in runs.findings if finding.code == "lr-edge")
    assert list(finding.rows) == runs.rows.tolist()
    assert edge in finding.message


def test_a_rate_that_diverged_closes_the_grid():
    rows = [row | {"loss": math.nan} if row["lr"] == 3e-3 else row for row in sweep(1e-3)]
    assert "lr-edge" not in found(read_runs(rows))


def test_every_seed_of_the_best_rate_is_kept_and_gives_the_noise():
    rows = [row | {"seed": seed, "loss": row["loss"] * (1 + seed / 100)} for row in sweep(1e-3) for seed in (-1, 0, 1)]
    runs = read_runs(rows)
    assert count_runs(runs) == 36
    assert set(runs["lr"]) == {1e-3}
    assert "1.00%" in runs.findings[-1].message


def test_all_rows_leaves_out_only_what_has_no_numbers():
    rows = sweep(1e-3) + curve(ladder(status="killed")[0], 30) + [ladder()[0] | {"loss": 11.0}] * 2
    runs = read_runs([*rows, ladder()[0] | {"loss": None}], all_rows=True)
    assert len(runs) == count_runs(runs) == len(rows)
    assert found(runs) == {"blank": [len(rows) + 1]}


def two_kinds(name, first="a", second="b"):
    return ladder(**{name: first}) + [row | {"loss": row["loss"] * 1.03} for row in ladder(**{name: second})]


@pytest.mark.parametrize(
    "name", ["dataset", "Corpus", "config.tokenizer", "recipe", "optimizer", "param_count", "flavour"]
)
def test_a_mixture_is_refused_with_its_column_and_the_option(name):
    rows = two_kinds(name)
    assert f"--where {name}=a" in refusal(rows)
    assert_holds(read_runs(rows, where={name: "a"}), ladder())
    for options in ({"by": name}, {"mix": name}, {"where": {name: ["a", "b"]}}):
        assert count_runs(read_runs(rows, **options)) == 24


def test_corpora_that_go_with_sizes_are_still_a_mixture():
    assert "corpora" in refusal([row | {"dataset": "c4" if row["params"] < 2e8 else "pile"} for row in ladder()])


@pytest.mark.parametrize("name", ["architecture", "size", "model", "recipe"])
def test_a_label_of_sizes_is_no_mixture(name):
    assert len(read_runs([row | {name: f"gpt-{row['params']}"} for row in ladder()])) == 12


def test_a_label_of_roles_is_no_mixture():
    reruns = [row | {"loss": row["loss"] + 0.001} for row in ladder(role="rerun")]
    assert len(read_runs(ladder(role="fit") + reruns)) == 24


def test_what_follows_from_the_groups_is_no_mixture():
    rows = [row | {"param_count": "kaplan" if row["recipe"] == "a" else "total"} for row in two_kinds("recipe")]
    runs = read_runs(rows, by="recipe")
    assert runs.param_count is None
    assert runs.take(runs["recipe"] == "a").param_count == "non-embedding"
    assert "dataset" in refusal([row | {"dataset": str(index % 2)} for index, row in enumerate(rows)], by="recipe")


def test_each_group_is_tuned_by_itself():
    rows = [row | {"recipe": "a"} for row in sweep(3e-4)] + [row | {"recipe": "b"} for row in sweep(1e-3)]
    assert read_runs(rows, by="recipe")["lr"].tolist() == [3e-4] * 12 + [1e-3] * 12


def test_files_that_count_parameters_differently_are_not_mixed():
    def headed(header):
        return [{header: row["params"], "tokens": row["tokens"], "loss": row["loss"]} for row in ladder()]

    assert read_runs(headed("non_embedding_params")).param_count == "non-embedding"
    assert "ways of counting parameters" in refusal([headed("non_embedding_params"), headed("total_params")])
    unstated = [headed("non_embedding_params")[:6], headed("params")[6:]]
    assert "--assume param_count=" in refusal(unstated)
    assert read_runs(unstated, assume={"param_count": "non-embedding"}).param_count == "non-embedding"


def test_files_with_unlike_losses_are_named():
    def headed(header, rows):
        return [{"params": row["params"], "tokens": row["tokens"], header: row["loss"]} for row in rows]

    for header, codes in (("final_val_loss", set()), ("train_loss", {"unlike-losses"}), ("c4_loss", {"unlike-losses"})):
        assert warnings(read_runs([headed("loss", ladder()[:6]), headed(header, ladder()[6:])])) == codes


def test_a_name_that_comes_twice_with_two_losses_is_named():
    assert found(read_runs([*ladder(), ladder()[2] | {"loss": 3.55}])) == {"same-name": [13]}


@pytest.mark.parametrize(
    ("factor", "codes", "serious"), [(1, set(), 0), (3, {"flops-mismatch"}, 0), (1e-9, {"flops-mismatch"}, 1)]
)
def test_logged_flops_are_honoured_and_a_mismatch_is_named(factor, codes, serious):
    rows = [row | {"flops": factor * 6.0 * row["params"] * row["tokens"]} for row in ladder()]
    runs = read_runs(rows)
    assert_holds(runs, rows, ["tokens", "flops"])
    assert runs.logs_flops
    assert set(found(runs)) == codes
    assert len(warnings(runs)) == serious


def test_a_blank_among_logged_flops_follows_similar_runs():
    rows = [row | {"flops": 9.0 * row["params"] * row["tokens"]} for row in ladder()]
    runs = read_runs([rows[0] | {"flops": None}, *rows[1:]])
    assert runs["flops"][0] == pytest.approx(rows[0]["flops"])
    assert found(runs)["default"] == [1]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.data())
def test_every_row_is_either_kept_or_named(data):
    choices = {
        "params": [1e7, 1e8, 1e9, None],
        "tokens": [1e9, 1.2e9, 1.4e9, 1.6e9, 2e9, 1e10, None],
        "loss": [2.5, 2.612345678, 3.0, 9.0, math.nan, math.inf, None],
    }
    further = {
        "run": ["a", "b", None],
        "step": [0, 10, 20, None],
        "max_steps": [20, -1, None],
        "lr": [1e-3, 1e-4, 0, None],
        "seed": [1, 2, None],
        "status": ["finished", "failed", "running", None],
        "flops": [1e18, None],
        "unique_tokens": [1e8, None],
    }
    choices |= {name: further[name] for name in data.draw(st.lists(st.sampled_from(list(further)), unique=True))}
    row = st.fixed_dictionaries({name: st.sampled_from(values) for name, values in choices.items()})
    anchor = {"run": "anchor", "params": 3e6, "tokens": 3e8, "loss": 3.3}
    rows = [anchor, *data.draw(st.lists(row, max_size=40))]
    runs = read_runs(rows)
    named = {row for finding in runs.findings if finding.message.startswith("Left out") for row in finding.rows}
    empty = {number for number, row in enumerate(rows, start=1) if all(value is None for value in row.values())}
    assert set(runs.rows) == set(range(1, len(rows) + 1)) - named - empty
    for name in {"params", "tokens", "loss", "flops", "unique_tokens"} & set(runs.table.columns):
        assert np.all(np.isfinite(runs[name]) & (runs[name] > 0))


def test_bare_columns_that_tick_like_logs_are_logs():
    rows = without([point for run in six_runs() for point in curve(run, 100)], "run", "step")
    assert_holds(read_runs(rows), six_runs(), ["params", "tokens", "loss"])
    assert count_runs(read_runs(rows[:100])) == 100


@pytest.mark.parametrize(("column", "usual", "code"), [("finished", True, "unfinished"), ("Diverged", 0, "diverged")])
def test_a_flag_marks_a_run_as_a_status_does(column, usual, code):
    rows = ladder(**{column: usual})
    rows[4][column] = type(usual)(not usual)
    assert found(read_runs(rows)) == {code: [5]}


@pytest.mark.parametrize(
    ("name", "values"), [("dataset", ["c4", " C4"]), ("vocab_size", [50257, 50304]), ("recipe", ["fit", "holdout"])]
)
def test_one_kind_in_two_spellings_is_no_mixture(name, values):
    assert len(read_runs([row | {name: values[index % 2]} for index, row in enumerate(ladder())])) == 12


def test_a_model_column_joins_only_the_rows_of_a_log(tmp_path):
    def by_model(rows):
        return [row | {"Model": f"gpt-{row['params']}"} for row in without(rows, "run", "step")]

    runs = read_runs(by_model(ladder()))
    runs.save(tmp_path / "runs.csv")
    assert (count_runs(runs), runs.findings, count_runs(read_runs(tmp_path / "runs.csv"))) == (12, (), 12)
    assert count_runs(read_runs(by_model(ladder()), column={"run": "Model"})) == 4
    assert len(read_runs(by_model([point for run in six_runs() for point in curve(run, 10)]))) == 6


def test_a_tie_of_two_settings_is_no_copy_and_a_marked_blank_has_diverged():
    table = {"params": 1e8, "tokens": 2e9, "lr": [0.001, 0.002, 0.1], "loss": [3.123456, 3.123456, None]}
    runs = read_runs(table | {"status": ["finished", "finished", "diverged"]})
    assert len(runs) == 2 and [(found.code, found.rows) for found in runs.findings][:1] == [("diverged", (3,))]
