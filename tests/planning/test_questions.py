"""Targets with a probability, borrowed effects, experts, several losses and frontiers."""

import json

import numpy as np
import polars as pl
import pytest
from pytest import approx

import scaleplan


def codes(result):
    return {finding.code for finding in result.findings}


def test_a_stated_probability_is_met_and_costs_more(fit):
    even, sure = (scaleplan.plan(fit, target_loss=2.1, probability=chance) for chance in (0.5, 0.95))
    reached = fit.predict(params=sure.params.value, tokens=sure.tokens.value, level=0.9)
    assert sure.loss == reached
    assert reached.high == approx(2.1, abs=2e-3)
    assert (even.chance, sure.chance) == approx((0.5, 0.95), abs=0.003)
    assert sure.cost.value > 1.2 * even.cost.value


def test_a_target_that_many_draws_cannot_reach_is_flagged(fit):
    assert "target-in-doubt" in codes(scaleplan.plan(fit, target_loss=2.05, compute=1e23))
    assert "target-in-doubt" not in codes(scaleplan.plan(fit, target_loss=2.3, compute=1e23))


def test_repeats_that_are_not_needed_change_nothing(fit):
    free, limited = scaleplan.plan(fit, compute=1e22), scaleplan.plan(fit, compute=1e22, unique_tokens=1e13)
    assert (limited.params.value, limited.loss.high) == approx((free.params.value, free.loss.high))
    assert (limited.binding, limited.findings) == (("compute",), free.findings)


def test_borrowed_repeats_are_labelled_and_widen_the_interval(fit):
    plan = scaleplan.plan(fit, compute=1e21, unique_tokens=2e9)
    fresh = fit.predict(params=plan.params.value, tokens=plan.tokens.value)
    assert plan.loss.value > fresh.value
    assert plan.loss.high - plan.loss.low > 1.2 * (fresh.high - fresh.low) * plan.loss.value / fresh.value
    assert [finding.severity for finding in plan.findings if finding.code == "borrowed-repeats"] == ["warning"]


def test_fitted_repeats_are_not_borrowed(repeats_fit):
    plan = scaleplan.plan(repeats_fit, compute=1e22, unique_tokens=25e9)
    assert not any(code.startswith("borrowed") for code in codes(plan))
    assert plan.loss == repeats_fit.predict(params=plan.params.value, tokens=plan.tokens.value, unique_tokens=25e9)
    assert plan.epochs.value == plan.tokens.value / 25e9


def test_overfitting_leaves_budget_unspent(repeats_fit):
    plan = scaleplan.plan(repeats_fit, compute=1e22, unique_tokens=2e8, min_params=5e8, max_params=1e10)
    assert plan.unspent["compute"] > 9e21
    assert 5 < plan.epochs.low <= plan.epochs.value <= plan.epochs.high < 100
    assert "more training would no longer lower the loss" in " ".join(str(plan).split())


def test_the_better_of_two_valleys_is_found(repeats_fit):
    """Spending everything is best done on a vast model for one epoch, but a small one that stops early beats that."""
    assert scaleplan.plan(repeats_fit, compute=1e22, unique_tokens=2e8, min_params=5e8).params.value == 5e8


def test_a_law_is_searched_only_where_it_holds():
    assert 10 < scaleplan.plan("preset:farseer", compute=1e22).tokens_per_param.value < 100


def test_memory_decides_between_dense_and_sparse():
    chosen = [
        scaleplan.plan("preset:ludziejewski", compute=1e21, experts=[1, 8, 64], max_memory=memory)
        for memory in (1e9, 2e10, 1e13)
    ]
    assert [plan.experts for plan in chosen] == [1, 8, 64]
    plan = chosen[1]
    assert 2 * plan.params.value == approx(2e10) == 2 * plan.active_params.value * (1 + 7 * 2 / 3)
    assert 6 * plan.active_params.value * plan.tokens.value == approx(1e21)
    assert plan.loss.value == approx(min(candidate.loss for candidate in plan.candidates))
    assert plan.loss == plan.fit.predict(active_params=plan.active_params.value, flops=1e21, experts=8)


def test_a_dense_fit_borrows_the_effect_of_experts(fit):
    plan = scaleplan.plan(fit, compute=1e21, experts=8, expert_overhead=0.25)
    run = {"params": plan.active_params.value, "tokens": plan.tokens.value}
    published, dense = scaleplan.preset("ludziejewski"), fit.predict(**run)
    ratio = published.predict(active_params=run["params"], tokens=run["tokens"], experts=8).value
    assert plan.loss.value == approx(dense.value * ratio / published.predict(**run).value)
    assert plan.loss.high - plan.loss.low > dense.high - dense.low
    assert plan.flops_per_param_token == approx(7.5)
    assert "borrowed-experts" in codes(plan)


def test_runs_of_one_length_borrow_the_effect_of_tokens(experts_fit):
    plan = scaleplan.plan(experts_fit, compute=1e21, max_memory="40GB")
    assert "borrowed-tokens" in codes(plan)
    assert [candidate.experts for candidate in plan.candidates] == [2**power for power in range(10)]
    assert sum(candidate.chance for candidate in plan.candidates) == approx(1)
    assert plan.params.value == approx(plan.active_params.value * (1 + 0.3076 * (plan.experts - 1)), rel=1e-3)
    as_run = scaleplan.plan(experts_fit, params=1e9, experts=1, max_tokens=130e9)
    assert as_run.loss == experts_fit.predict(params=1e9)


def test_flops_come_from_the_active_parameters_of_one_kind_of_mixture():
    runs = scaleplan.simulate("preset:chinchilla").table.select("params", "tokens", "loss")
    sparse = runs.with_columns(active_params="params", params=3.625 * pl.col("params"), experts=8)
    dense, plan = (scaleplan.plan(table, compute=1e22, draws=0) for table in (runs, sparse))
    assert (plan.active_params.value, plan.tokens.value) == approx((dense.params.value, dense.tokens.value))
    assert (plan.params.value, plan.experts) == approx((3.625 * dense.params.value, 8))
    assert not any(code.startswith("borrowed") for code in codes(plan))


def test_weighted_losses_have_their_own_optimum():
    """The mean of two laws with the same exponents is the law with the mean coefficients."""
    laws = {"code": (1.0, 900, 300), "prose": (2.0, 300, 800)}
    names = ("E", "A", "B", "alpha", "beta")
    fits = {
        name: scaleplan.from_coefficients(dict(zip(names, (*law, 0.3, 0.3), strict=True))) for name, law in laws.items()
    }
    plan = scaleplan.plan(fits, losses={"code": 3, "prose": 1}, compute=1e22)
    mean = scaleplan.plan(coefficients=dict(zip(names, (1.25, 750, 425, 0.3, 0.3), strict=True)), compute=1e22)
    assert (plan.params.value, plan.loss.value) == approx((mean.params.value, mean.loss.value))
    assert plan.losses["code"].loss == fits["code"].predict(params=plan.params.value, tokens=plan.tokens.value)


def test_a_loss_that_flattens_or_reverses_is_named():
    runs = scaleplan.simulate("preset:chinchilla", noise=0.001).table.select("params", "tokens", "loss")
    loss = pl.col("loss")
    runs = runs.with_columns(flat=3 + 0.002 * (loss - 1) ** 4, turning=3 + 0.3 * (loss - 2.9) ** 2, fine=1.2 * loss)
    plan = scaleplan.plan(runs, losses="loss=5,flat,turning,fine=0", compute=1e22, draws=100)
    named = {finding.code: finding.message for finding in plan.findings if finding.code.startswith("loss-")}
    assert "flat falls at only" in named["loss-flattens"]
    assert "turning rises" in named["loss-reverses"]
    assert not any("fine" in message for message in named.values())


def test_eight_real_losses(command, data):
    file = data / "gadre_overtraining.csv"
    columns = [name for name in pl.read_csv(file, n_rows=1).columns if name.startswith("loss") and "95" not in name]
    code, out, _ = command(
        "plan",
        file,
        "--where",
        "dataset=rpj",
        "--compute",
        1e23,
        "--losses",
        ",".join(columns),
        "--draws",
        200,
        "--json",
    )
    plan = json.loads(out)
    assert (code, len(plan["losses"])) == (0, 8)
    assert plan["loss"]["value"] == approx(np.mean([each["loss"]["value"] for each in plan["losses"].values()]))
    assert plan["loss"]["high"] == approx(np.mean([each["loss"]["high"] for each in plan["losses"].values()]))
    best = pl.read_csv(file).filter(dataset="rpj")
    assert all(each["loss"]["value"] < best[name].min() for name, each in plan["losses"].items())


def test_a_law_with_a_further_input_is_planned_at_its_value():
    @scaleplan.law(A=(0, 10))
    def by_quality(params, tokens, quality, A):
        return A / params**0.5 + 1 / (quality * tokens) ** 0.5

    plan = scaleplan.plan(coefficients={"A": 1}, law=by_quality, compute=6e4, at={"quality": 4})
    assert (plan.params.value, plan.tokens.value) == approx((200, 50))


@pytest.mark.parametrize(
    ("against", "limit", "more"),
    [("compute", "compute", {}), ("money", "money", {"price": 2}), ("latency", "max_latency", {"experts": [1, 8]})],
)
def test_a_frontier_is_its_plans(fit, against, limit, more):
    question = {"total_compute": 1e23, "inference_tokens": 1e11, "unique_tokens": 2e11, **more}
    frontier = scaleplan.frontier(fit, against=against, points=4, **question)
    assert np.all(np.diff(frontier.loss.value) < 0)
    assert frontier.chosen is None
    for place, cost in enumerate(frontier.cost):
        plan = scaleplan.plan(fit, **question, **{limit: cost})
        assert (frontier.params[place], frontier.tokens[place]) == approx(
            (plan.params.value, plan.tokens.value), rel=1e-4
        )
        assert frontier.loss.high[place] == approx(plan.loss.high, rel=1e-5)


def test_a_frontier_chooses_only_by_a_stated_rule(command):
    words = ("frontier", "preset:chinchilla", "--compute", 1e23, "--against", "serving")
    assert "No plan is chosen" in command(*words)[1]
    frontier = json.loads(command(*words, "--within", "1%", "--json")[1])
    loss, chosen = frontier["loss"]["value"], frontier["chosen"]
    assert loss[chosen] <= 1.01 * min(loss) < loss[chosen - 1]
    assert frontier["cost"] == approx([2 * params for params in frontier["params"]])
