import json

import numpy as np
import polars as pl
import pytest

import scaleplan
from scaleplan.views.charts import catalogue

STRATEGIES = {
    "strategy": ["revise", "Revise.", "search", "search"],
    "flops": [1e13, 1e15, 1e13, 1e17],
    "accuracy": [30, 36, 20, 80],
}


def test_a_budget_goes_where_it_helps_and_is_spent_exactly():
    p = np.repeat([0.95, 0.05, 0], 100)
    spread = scaleplan.sampling({"samples": 400, "correct": np.random.default_rng(0).binomial(400, p)}, spread=10)
    spread = spread.models[0].allocation
    p = p[np.array(spread.problems, dtype=int) - 1]
    assert spread.samples.sum() == 3000
    assert [spread.samples[p == each].mean() for each in (0.95, 0.05, 0)] == pytest.approx([2, 28, 0], abs=0.7)
    assert spread.even == pytest.approx((2 - 0.95**10) / 3, abs=0.01)
    assert spread.accuracy == pytest.approx((2 - 0.05**2 - 0.95**28) / 3, abs=0.01)
    assert spread.gain.low > 0


def test_luck_is_not_taken_for_difficulty():
    table = {"samples": 24, "correct": np.random.default_rng(0).binomial(24, 0.05, 3000)}
    assert scaleplan.sampling(table, spread=4).models[0].allocation.gain.value == pytest.approx(0, abs=0.006)


def two_models(small, large, **columns):
    return {
        "model": ["small"] * len(small) + ["large"] * len(large),
        "params": [1e9] * len(small) + [14e9] * len(large),
        "samples": 10_000,
        "correct": [*small, *large],
        **columns,
    }


@pytest.mark.parametrize(("ratio", "published"), [(0.16, 257), (0.79, 63), (22, 15)])
def test_a_smaller_model_affords_the_samples_of_snell_et_al(ratio, published):
    result = scaleplan.sampling(two_models([100], [3000]), train_tokens="1T", requests=ratio * 1e12 / 1250)
    entrants = {entrant.model: entrant for entrant in result.lifetime[0].entrants}
    assert (entrants["small"].k, entrants["large"].k) == (published, 1)
    assert result.lifetime[0].total_compute == pytest.approx(14e9 * 1e12 * (6 + 2 * ratio))
    assert entrants["small"].accuracy.value == pytest.approx(1 - 0.99**published, abs=0.005)


@pytest.mark.parametrize("labelled", [False, True])
def test_hard_problems_and_heavy_traffic_favour_the_larger_model(labelled):
    levels = {"difficulty": np.tile(np.repeat(["easy", "medium", "hard"], 10), 2)} if labelled else {}
    table = two_models(np.repeat([2000, 100, 0], 10), np.repeat([8000, 5000, 2000], 10), **levels)
    result = scaleplan.sampling(table, train_tokens="1T", requests=[1e8, 1e11], draws=200)
    best = {(contest.requests, contest.difficulty): contest.entrants[0].model for contest in result.lifetime}
    assert [best[1e8, band] for band in ("all", "easy", "medium", "hard")] == ["small", "small", "small", "large"]
    assert [best[1e11, band] for band in ("all", "easy", "medium", "hard")] == ["large", "small", "large", "large"]


def test_a_model_that_cannot_be_afforded_does_not_enter():
    result = scaleplan.sampling(two_models([100], [3000]), train_tokens="1T", requests=1e8, total_compute=1e22)
    assert [(each.model, each.k) for each in result.lifetime[0].entrants] == [("small", 16)]


def test_strategies_meet_at_equal_flops_and_are_not_extrapolated():
    early, late, beyond = scaleplan.sampling(STRATEGIES, flops="1e13,1e14,1e16").matches
    assert (early.best, early.clear, late.best, beyond.best) == ("revise", None, "search", None)
    assert [figure.value for figure in late.accuracy.values()] == pytest.approx([0.33, 0.35])
    assert {name: figure.value for name, figure in beyond.accuracy.items()} == pytest.approx({"search": 0.65})


def test_a_lead_is_clear_only_with_enough_problems():
    clear = [scaleplan.sampling({**STRATEGIES, "problems": n}, flops=1e13).matches[0].clear for n in (20, 2000)]
    assert clear == [False, True]


def test_sampling_joins_the_strategies_but_an_oracle_cannot_win():
    outcomes = pl.DataFrame({"model": "ours-4B", "samples": 100, "correct": [90, 80]})
    match = scaleplan.sampling([outcomes, STRATEGIES], flops=1e13).matches[0]
    assert match.accuracy["ours-4B, pass@k"].value == pytest.approx(0.85)
    assert match.best == "revise"


def test_tokens_cost_two_flops_a_parameter():
    table = {"method": "revise", "params": "7B", "tokens": [1000, 4000], "acc (%)": [0.5, 0.9]}
    strategy = scaleplan.sampling(table).strategies[0]
    assert strategy.flops.tolist() == [1.4e13, 5.6e13]
    assert strategy.accuracy.value == pytest.approx([0.005, 0.009])


def test_every_part_is_shown_and_drawn():
    result = scaleplan.sampling(
        ["example:simulated", STRATEGIES], k=1000, false_positive=0.01, spread=10, requests="1e8,1e10", draws=100
    )
    assert all(words in str(result) for words in ("forecast", "ceiling", "Even split", "larger model", "revise"))
    assert json.loads(result.to_json())["pass_at_k"]["value"] == result.pass_at_k.value.tolist()
    drawn = {name: draw().svg() for name, draw in catalogue(result).items()}
    assert list(drawn) == ["coverage", "choosing", "spread", "lifetime", "strategies"]
    assert all("large" in svg for svg in drawn.values())


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("example:simulated", {"spread": 100}, "Record at least 201"),
        ("example:simulated", {"true_positive": 0.1, "false_positive": 0.9}, "no better than chance"),
        ("example:simulated", {"output_tokens": 5}, "prices a sample"),
        ("example:simulated", {"total_compute": 1e9}, "The least is 6e21"),
        ("example:simulated", {"requests": 1e9, "where": {"model": "small"}}, "needs two models"),
        ("example:simulated", {"k": 2.5}, "whole number"),
        ("example:simulated", {"spraed": 2}, "Did you mean spread"),
        (two_models([1], [2]), {"requests": 1e9}, "--train-tokens"),
        (two_models([1], [2], problem=["a", "b"]), {"train_tokens": 0}, "no problem in common"),
        (two_models([1], [2], benchmark=["a", "b"]), {"train_tokens": 0}, "one benchmark"),
        (STRATEGIES, {"k": 5}, "needs a table of outcomes"),
        ({**STRATEGIES, "flops": 1e13}, {}, "one cost twice"),
    ],
)
def test_a_question_that_has_no_answer_is_told_why(source, options, cause):
    with pytest.raises(scaleplan.InputError, match=cause):
        scaleplan.sampling(source, **options)


@pytest.mark.parametrize(
    ("name", "size"), [("Pythia 6.9B", 6.9e9), ("Qwen3-30B-A3B", None), ("gpt2-1_5b", None), ("Mixtral-8x7B", None)]
)
def test_only_a_plain_name_gives_a_size(name, size):
    assert scaleplan.sampling({"model": name, "samples": 10, "correct": [1, 2, 0]}).models[0].params == size
