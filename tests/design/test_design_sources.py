"""What a design starts from and chooses among, and the command."""

import json

import numpy as np
import polars as pl
import pytest
from synthetic import codes, grid, hoffmann, write_csv

import scaleplan

QUESTION = {"budget": 2e20, "target": 1e23}


def pool(**more):
    runs = grid()
    return {"params": runs["params"], "tokens": runs["tokens"], **more}


def places(table):
    return set(zip(table["params"], table["tokens"], strict=True))


@pytest.mark.parametrize("header", ["loss", "eval/loss", "perplexity", "L"])
def test_a_pools_losses_are_never_seen(header):
    blind = scaleplan.design(pool=pool(), **QUESTION).table
    misleading = np.where(np.arange(35) % 3, np.linspace(90, 2, 35), np.nan)
    outcomes = {header: misleading, "status": ["failed", "finished"] * 17 + ["failed"]}
    assert scaleplan.design(pool=pool(**outcomes), **QUESTION).table.equals(blind)
    assert len(places(blind)) == blind.height
    assert places(blind) <= places(pool())


def test_a_mapped_loss_is_dropped_from_the_pool_too():
    runs = {**pool(), "score": grid()["loss"]}
    first = {name: values[:8] for name, values in runs.items()}
    table = scaleplan.design(runs=first, pool=runs, column={"loss": "score"}, **QUESTION).table
    assert "score" not in table
    assert not places(table) & places(first)


def test_a_pools_columns_are_carried_under_their_own_headers(tmp_path):
    sizes = grid()["params"]
    settings = {"model": [f"=m{size:.0f}" for size in sizes], "learning_rate": 1e5 / sizes, "width": sizes // 1e5}
    design = scaleplan.design(pool=write_csv(tmp_path / "pool.csv", pool(**settings)), repeats=1, **QUESTION)
    table = design.table
    assert table["learning_rate"].to_list() == pytest.approx((1e5 / table["params"]).to_list())
    assert table["width"].to_list() == (table["params"] // 1e5).to_list()
    assert table["width"].dtype == pl.Int64
    assert table["model"].to_list() == [f"=m{size}" for size in table["params"]]
    assert table["purpose"].to_list().count("repeat") == 1
    assert table["run"].n_unique() == table["seed"].n_unique() == table.height
    design.save(tmp_path / "design.csv")
    assert ",'=m" in (tmp_path / "design.csv").read_text()


def test_a_pools_own_flops_names_and_seeds_are_kept():
    names, costs = [f"c{place}" for place in range(35)], 9 * grid()["params"] * grid()["tokens"]
    table = scaleplan.design(pool=pool(run=names, flops=costs, seed=[7] * 35), repeats=1, **QUESTION).table
    first, again = table.filter(pl.col("purpose") != "repeat"), table.filter(purpose="repeat")
    assert first["flops"].to_list() == [costs[names.index(name)] for name in first["run"]]
    assert table["flops"].sum() <= QUESTION["budget"]
    assert set(first["seed"]) == {7}
    assert again["seed"].item() != 7
    assert again["run"].item() not in names


def test_a_pool_keeps_the_limits_and_offers_each_place_once():
    doubled = {name: np.tile(values, 2) for name, values in pool().items()} | {"lr": np.repeat([0.1, 0.2], 35)}
    limits = {"sizes": "20M,80M,160M,320M", "unique_tokens": "5B", "min_tokens_per_param": 10}
    design = scaleplan.design(pool=doubled, **limits, **QUESTION)
    assert "same-candidate" in codes(design)
    assert set(design.table["lr"]) == {0.1}
    allowed = {(n, d) for n, d in places(pool()) if n in (2e7, 8e7, 1.6e8, 3.2e8) and 10 * n <= d <= 5e9}
    assert places(design.table) == allowed


def test_a_pool_of_two_corpora_needs_a_choice():
    mixed = {name: np.tile(values, 2) for name, values in pool().items()} | {"dataset": ["a"] * 35 + ["b"] * 35}
    with pytest.raises(scaleplan.InputError, match="mixes 2 corpora"):
        scaleplan.design(pool=mixed, **QUESTION)
    assert set(scaleplan.design(pool=mixed, where={"dataset": "b"}, **QUESTION).table["dataset"]) == {"b"}


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_few_runs_are_topped_up_to_a_fit(count):
    few = {name: values[:count] for name, values in grid().items()}
    design = scaleplan.design(runs=few, **QUESTION)
    assert codes(design) == ["not-fitted"]
    assert not places(design.table) & places(few)
    assert design.now is None
    assert design.after.loss_margin < 0.1


def test_names_and_seeds_avoid_even_those_of_failed_runs():
    first = scaleplan.design(**QUESTION).table
    failed = pl.int_range(first.height) > 1
    runs = first.with_columns(
        loss=pl.when(~failed).then(hoffmann(pl.col("params"), pl.col("tokens"))),
        status=pl.when(failed).then(pl.lit("failed")).otherwise(pl.lit("finished")),
    )
    for offered in (None, first.drop("seed")):
        second = scaleplan.design(runs=runs, pool=offered, **QUESTION).table
        assert places(second) & places(first)
        assert not set(second["run"]) & set(first["run"])
        assert not set(second["seed"]) & set(first["seed"])


def test_runs_their_fit_and_its_file_give_one_design(tmp_path):
    fit = scaleplan.fit(grid())
    fit.save(tmp_path / "fit.json")
    first, *others = (
        scaleplan.design(runs=runs, target=1e24, count=3) for runs in (grid(), fit, tmp_path / "fit.json")
    )
    assert all(other.table.equals(first.table) for other in others)


@pytest.mark.parametrize("name", ["kaplan", "busbridge", "muennighoff", "ludziejewski"])
def test_any_preset_of_size_and_tokens_can_start_a_design(name):
    design = scaleplan.design(runs=f"preset:{name}", count=12, **QUESTION)
    planned = scaleplan.plan(f"preset:{name}", compute=1e23, **({"experts": 1} if name == "ludziejewski" else {}))
    assert design.after.loss.value == pytest.approx(planned.loss.value, rel=1e-3)


def test_logged_flops_set_the_price_of_new_runs():
    runs = {**grid(), "flops": 8 * grid()["params"] * grid()["tokens"]}
    table = scaleplan.design(runs=runs, draws=0, **QUESTION).table
    assert (table["flops"] / table["params"] / table["tokens"]).to_numpy() == pytest.approx(8)


def test_on_real_runs_a_design_beats_the_cheapest_ones(data):
    runs = pl.read_csv(data / "gemstones_cooldown.csv").with_columns(flops=6.0 * pl.col("params") * pl.col("tokens"))
    top = runs["flops"].max()
    small, hidden = runs.filter(pl.col("flops") < top / 20).sort("flops"), runs.filter(pl.col("flops") > top / 10)
    small, budget = small.select("params", "tokens", "flops", "loss"), small["flops"].sum() / 10
    chosen = small.join(scaleplan.design(pool=small, budget=budget, target=top).table, ["params", "tokens"], "semi")

    def error(bought):
        forecast = scaleplan.fit(bought, draws=0).predict(params=hidden["params"], tokens=hidden["tokens"])
        return np.abs(forecast.value / hidden["loss"].to_numpy() - 1).mean()

    assert error(chosen) < 0.9 * error(small.filter(pl.col("flops").cum_sum() <= budget))


def test_the_command_writes_the_table_that_it_prints(command, tmp_path):
    words = ("design", "--runs", "example:simulated", "--target", "1e23", "--count", 3)
    code, text, _ = command(*words, "-o", tmp_path / "next.csv", "--json", "--plot", tmp_path / "chart.csv")
    printed = json.loads(text)
    assert code == 0
    assert printed["runs"] == pl.read_csv(tmp_path / "next.csv").to_dicts()
    assert printed["now"]["loss"]["low"] < printed["after"]["loss"]["value"] < printed["now"]["loss"]["high"]
    assert pl.read_csv(tmp_path / "chart.csv")["run"].drop_nulls().sort().to_list() == sorted(
        run["run"] for run in printed["runs"]
    )
    text = command(*words, "--plot", tmp_path / "returns.svg", "--chart", "returns")[1]
    assert f"+/-{printed['after']['loss_margin']:.1%}" in text
    assert "Warning" not in text


@pytest.mark.parametrize("option", ["--runs", "--pool"])
def test_the_command_never_replaces_its_input(command, tmp_path, option):
    path = write_csv(tmp_path / "runs.csv", grid())
    before = path.read_bytes()
    for output in ("-o", "--plot"):
        code, _, error = command("design", option, path, "--target", "1e23", output, path)
        assert (code, path.read_bytes()) == (2, before)
        assert "never replaced" in error


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--budget 1e20", "--target"),
        ("--target 1e23 --budget lots", "not a number"),
        ("--target 1e23 --budget 0", "above zero"),
        ("--target 1e23 --budget 1e15 --sizes 1B", "cheapest run that is allowed costs 3e19"),
        ("--target 1e23 --sizes 1B --unique-tokens 1M", "No candidate is left"),
        ("--target 1e23 --count 2.5", "whole number"),
        ("--target 1e23 --count 1000", "at most 500"),
        ("--target 1e23 --count 2 --repeats 2", "more than the count"),
        ("--target 1e23 --min-tokens-per-param 50 --max-tokens-per-param 5", "Swap"),
        ("--target 1e23 --noise 0.5", "0.005"),
        ("--target 1e23 --seed -1", "seed"),
        ("--target 1e23 --where dataset=c4", "Only a table of runs"),
        ("--target 1e23 --runs preset:kaplan-flops", "size and tokens"),
        ("--target 1e23 --law power", "size and tokens"),
        ("--target 1e23 --pool absent.csv", "absent.csv"),
    ],
)
def test_bad_input_gets_its_cause(command, words, cause):
    code, text, error = command("design", *words.split())
    assert (code, text) == (2, "")
    assert cause in error
