import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from synthetic import best_size, codes, grid, hoffmann, holds, write_csv

import scaleplan

WAYS = {
    "default": {},
    "apart": {"law": "chinchilla", "method": "huber"},
    "shared": {"law": "chinchilla", "share": ["alpha", "beta"]},
}
every_way = pytest.mark.parametrize("way", WAYS)


def recipes(seed=0, noise=0.003, **truths):
    tables = [grid(truth, noise, seed=[seed, index]) for index, truth in enumerate(truths.values())]
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    return {**columns, "recipe": np.repeat(list(truths), 35)}


def twice_as_good(n, d):
    return hoffmann(n * 2**0.5, d * 2**0.5)


@every_way
def test_a_recipe_worth_twice_the_compute(way):
    result = scaleplan.compare(recipes(old=hoffmann, new=twice_as_good), compute=3e21, **WAYS[way])
    new = result.groups[1]
    assert (result.baseline, result.winner) == ("old", "new")
    assert holds(new.multiplier, 2) and new.multiplier.low > 1 and new.multiplier.high < 4.5
    assert new.win_probability > 0.95


@every_way
def test_a_recipe_against_itself_gives_an_interval_around_one(way):
    results = [scaleplan.compare(recipes(seed, a=hoffmann, b=hoffmann), draws=200, **WAYS[way]) for seed in range(12)]
    assert np.mean([holds(result.groups[1].multiplier, 1) for result in results]) >= 0.75
    assert 0.25 < np.mean([result.groups[1].win_probability for result in results]) < 0.75


def test_curves_that_cross():
    def slow_starter(n, d):
        return 1.5 + 1.19 * (hoffmann(n, d) - 1.69)

    def gap(log_compute):
        size = best_size(hoffmann, np.exp(log_compute))
        return slow_starter(size, np.exp(log_compute) / 6 / size) - hoffmann(size, np.exp(log_compute) / 6 / size)

    result = scaleplan.compare(recipes(old=hoffmann, new=slow_starter), compute=1e23)
    assert result.winner == "new" and result.groups[1].crossover_probability > 0.95
    assert holds(result.groups[1].crossover, np.exp(brentq(gap, 35, 55)))


def test_shared_coefficients_are_equal_in_every_draw_and_the_others_are_recovered():
    runs = recipes(noise=0, old=hoffmann, new=lambda n, d: hoffmann(n, d) - 0.1)
    old, new = scaleplan.compare(runs, law="chinchilla", share=["A", "B", "alpha", "beta"], draws=50).fits.values()
    assert np.array_equal(old.draws.coefficients[:, 1:], new.draws.coefficients[:, 1:])
    assert (old.coefficients["E"].value, new.coefficients["E"].value) == pytest.approx((1.69, 1.59), abs=1e-4)


def test_three_runs_of_a_new_recipe_are_enough():
    old, new = grid(noise=0.002), grid(twice_as_good, noise=0.002, sizes=[8e7, 3e8, 1.2e9], ratios=[20])
    runs = {name: np.concatenate([old[name], new[name]]) for name in old} | {"recipe": ["old"] * 35 + ["new"] * 3}
    assert holds(scaleplan.compare(runs, compute=1e21).groups[1].multiplier, 2)


def test_the_winner_changes_with_the_loss(data, command):
    result = json.loads(
        command("compare", data / "gadre_overtraining.csv", "--by", "dataset", "--compute", "1e23", "--json")[1]
    )
    winners = {outcome["metric"]: outcome["winner"] for outcome in result["outcomes"]}
    assert len(winners) == 9 and [*winners][-1].startswith("mean of ")
    # Each corpus is best at predicting itself.
    assert (winners["loss"], winners["loss_paloma_redpajama"]) == ("c4_original", "rpj")
    assert winners["loss_paloma_falcon_refinedweb"] == "rw_original"
    assert "winner-changes" in [finding["code"] for finding in result["findings"]]


def test_the_same_winner_on_every_loss_raises_nothing():
    runs = recipes(old=hoffmann, new=twice_as_good)
    result = scaleplan.compare({**runs, "loss_code": 0.8 * runs["loss"]})
    assert [outcome.winner for outcome in result.outcomes] == ["new", "new"] and codes(result) == []
    assert all(outcome.runner_up == "old" and holds(outcome.multiplier, 2) for outcome in result.outcomes)


def test_the_winner_on_the_tasks_and_its_multiplier():
    """Both recipes reach the same losses. One has the accuracy that the other has with four times the compute."""
    runs, random = recipes(old=hoffmann, new=hoffmann), np.random.default_rng(0)
    boost = np.where(runs["recipe"] == "new", 2.0, 1.0)
    loss = hoffmann(boost * runs["params"], boost * runs["tokens"])
    runs["acc_quiz"] = 0.25 + 0.7 / (1 + np.exp(3 * (loss - 2.6))) + random.normal(0, 0.003, 70)
    runs["acc_coin"] = random.normal(0.5, 0.01, 70)
    result = scaleplan.compare(runs, compute=1e20)
    _, quiz = result.outcomes
    assert (quiz.metric, quiz.winner) == ("acc_quiz", "new") and quiz.probability > 0.95 and holds(quiz.multiplier, 4)
    assert "Left out acc_coin" in str(result)
    assert len(scaleplan.compare(runs, tasks=[], draws=0).outcomes) == 1


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--by recipee", "recipe"),
        ("--where recipe=old", "2 to 30 groups"),
        ("--baseline older", "Did you mean old"),
        ("--share gamma", "gamma"),
        ("--share alpha --method bayes", "Leave out"),
    ],
)
def test_a_bad_comparison_is_named(command, tmp_path, words, said):
    code, _, error = command(
        "compare", write_csv(tmp_path / "runs.csv", recipes(old=hoffmann, new=hoffmann)), *words.split()
    )
    assert code == 2 and said in error, error


@pytest.mark.parametrize("order", [1, -1])
def test_groups_of_different_shapes_are_not_forced_into_one(order):
    truths = {
        "a": lambda n, d: 1.8 + 480 / n**0.35 + 2085 / d**0.366,
        "b": lambda n, d: 20 / n**0.12 + 30 / d**0.14,
    }
    runs = {name: values[::order] for name, values in recipes(**truths).items()}
    result = scaleplan.compare(runs, compute=2.4e22)
    assert result.winner == "b" and "prior-set-aside" in codes(result)
    for group in result.groups:
        size = best_size(truths[group.name], 2.4e22)
        assert holds(group.loss, truths[group.name](size, 4e21 / size))


def test_the_groups_column_is_found_and_a_tie_without_draws_is_no_change_of_winner():
    runs = recipes(noise=0, old=hoffmann, new=twice_as_good)
    runs |= {"dataset": runs.pop("recipe"), "loss_code": np.tile(runs["loss"][:35], 2)}
    result = scaleplan.compare(runs, draws=0)
    assert (result.by, result.winner) == ("dataset", "new") and "winner-changes" not in codes(result)


def test_a_corpus_that_was_repeated_is_not_called_better_than_its_twin():
    def worn(params, tokens):  # Muennighoff et al. 2023, with 4B unique tokens
        unique = np.minimum(tokens, 4e9)
        return hoffmann(params, unique * (1 - 15.4 * np.expm1((1 - tokens / unique) / 15.4)))

    fresh = pl.DataFrame(grid()).with_columns(unique_tokens="tokens", dataset=pl.lit("fresh"))
    repeated = pl.DataFrame(grid(worn, seed=1)).with_columns(unique_tokens=4e9, dataset=pl.lit("repeated"))
    found = scaleplan.compare(pl.concat([fresh, repeated]), by="dataset", compute=1e22, draws=400)
    assert holds(found.groups[1].multiplier, 1) and "compared-on-fresh-data" in codes(found)
