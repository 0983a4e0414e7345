"""Plans against closed forms and published examples."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import brentq, minimize_scalar

import scaleplan

TOY = {"coefficients": {"E": 0, "A": 1, "B": 1, "alpha": 0.5, "beta": 0.5}, "flops_per_param_token": 1}
SARDANA = "preset:sardana"


def pair(plan):
    return plan.params.value, plan.tokens.value


def sardana_tokens(params, loss):
    return (410.7 / (loss - 1.69 - 406.4 / params**0.336)) ** (1 / 0.283)


def test_a_cap_on_tokens():
    plan = scaleplan.plan(**TOY, compute=10_000, max_tokens=25)
    assert pair(plan) == approx((400, 25), rel=1e-12)
    assert plan.binding == ("compute", "max_tokens")
    gains = [limit.gain for limit in plan.limits]
    assert gains == approx([400**-0.5 - 440**-0.5, 0.25 - 27.5**-0.5 - (10_000 / 27.5) ** -0.5])


def test_lifetime_compute(command):
    toy = ["--coefficients", "E=0,A=1,B=1,alpha=0.5,beta=0.5", "--flops-per-param-token", 1]
    plan = json.loads(command("plan", *toy, "--total-compute", 10_000, "--inference-tokens", 50, "--json")[1])
    assert (plan["params"]["value"], plan["tokens"]["value"]) == approx(
        (43.01597090019469, 132.47179572447453), rel=1e-7
    )
    assert plan["question"] == {"total_compute": 10_000, "inference_tokens": 50}


@pytest.mark.parametrize("traffic", [1e3, 1e6, 1e9])
def test_serving_that_takes_nearly_all_the_budget(traffic):
    def loss(log_tokens):
        tokens = np.exp(log_tokens)
        return ((tokens + 2 * traffic) / 1e12) ** 0.5 + tokens**-0.5

    tokens = np.exp(minimize_scalar(loss, bounds=(0, 27), method="bounded", options={"xatol": 1e-9}).x)
    plan = scaleplan.plan(**TOY, total_compute=1e12, inference_tokens=traffic)
    assert pair(plan) == approx((1e12 / (tokens + 2 * traffic), tokens), rel=1e-4)


def test_more_inference_never_makes_the_model_larger(fit):
    for source, budget, unit in ((TOY, 10_000, 1), ({"source": fit}, 1e23, 1e10)):
        plans = (
            scaleplan.plan(**source, total_compute=budget, inference_tokens=unit * t) for t in (0, 1, 10, 100, 999)
        )
        assert np.all(np.diff([plan.params.value for plan in plans]) < 0)


def test_a_proposal_is_given_its_tokens_and_epochs(command):
    words = ("plan", "example:simulated", "--compute", "1e22", "--params", "7B", "--unique-tokens", "300B")
    plan = json.loads(command(*words, "--json")[1])
    assert plan["params"]["value"] == 7e9
    assert [plan[name]["value"] for name in ("tokens", "tokens_per_param", "epochs")] == approx(
        [238e9, 34, 0.79], rel=5e-3
    )
    assert command(*words)[1].startswith("Train 7B parameters on 238B tokens")


def test_what_a_proposal_gives_up():
    """The toy's best loss is 2 C^(-1/4), so it reaches 0.25 with 4,096 FLOPs."""
    proposal = scaleplan.plan(**TOY, compute=10_000, params=25).proposal
    assert (proposal.best_params, proposal.best_tokens, proposal.loss_given_up.value) == approx((100, 100, 0.05))
    assert proposal.compute_given_up == approx(1 - 0.4096)


def test_sardanas_examples_in_flops():
    assert scaleplan.preset("sardana").predict(params=70e9, tokens=1e12).value == approx(1.94727, abs=5e-6)
    plain, served = (scaleplan.plan(SARDANA, target_loss=1.947, inference_tokens=traffic) for traffic in (0, 2e12))
    assert pair(plain) == approx((3.40812e10, 1.81029e12), rel=3e-6)
    assert pair(served) == approx((2.41836e10, 2.65705e12), rel=3e-6)
    assert served.cost.value / (plain.cost.value + 2 * plain.params.value * 2e12) == approx(0.9522, abs=5e-5)
    assert 1.947 - 1e-8 < served.loss.value <= 1.947


def test_sardanas_example_in_money():
    question = {"target_loss": 1.947, "requests": 1e10, "input_tokens": 1000, "output_tokens": 250, "precision": "int8"}
    question |= {"accelerator": "a100", "price": 1.4, "serving_price": 0.6}
    question |= {"utilisation": 0.5, "serving_utilisation": 0.4, "decode_utilisation": 0.2}
    best, usual = scaleplan.plan(SARDANA, **question), scaleplan.plan(SARDANA, **question, params=3.40812e10)
    assert pair(best) == approx((2.05273e10, 3.30212e12), rel=3e-6)
    assert best.cost.value / usual.cost.value == approx(0.8876, abs=5e-5)
    assert usual.proposal.compute_given_up == approx(1 - 0.8876, abs=5e-5)


@pytest.mark.parametrize(
    ("params", "tokens", "loss"), [(6.34e9, 242e9, 2.2256440889984477), (8.67e9, 178e9, 2.2269634075087867)]
)
def test_muennighoffs_losses_from_the_preset_and_when_borrowed(params, tokens, loss):
    preset = scaleplan.preset("muennighoff")
    assert preset.predict(params=params, tokens=tokens, unique_tokens=25e9).value == approx(loss, rel=1e-12)
    tied = {name: preset.coefficients[name].value for name in ("E", "A", "B", "alpha")}
    plan = scaleplan.plan(coefficients=tied, params=params, compute=6 * params * tokens, unique_tokens=25e9)
    assert plan.loss.value == approx(loss, rel=1e-12)
    assert "borrowed-repeats" in {finding.code for finding in plan.findings}


def test_muennighoffs_plan_is_near_their_coarse_search():
    plan = scaleplan.plan("preset:muennighoff", compute=1e22, unique_tokens=25e9)
    assert pair(plan) == approx((7.022e9, 2.373e11), rel=0.04)
    assert plan.loss.value <= plan.fit.predict(params=7.022e9, flops=1e22, unique_tokens=25e9).value


@given(st.floats(0.2, 0.6), st.floats(0.2, 0.6), st.floats(18, 26))
def test_a_target_is_the_inverse_of_a_budget(alpha, beta, log_compute):
    law = {"coefficients": {"E": 1.5, "A": 400, "B": 900, "alpha": alpha, "beta": beta}}
    best = (alpha * 400 / (beta * 900) * (10**log_compute / 6) ** beta) ** (1 / (alpha + beta))
    budgeted = scaleplan.plan(**law, compute=10**log_compute)
    assert budgeted.params.value == approx(best, rel=3e-6)
    assert pair(scaleplan.plan(**law, target_loss=budgeted.loss.value)) == approx(pair(budgeted), rel=1e-4)


def test_hours_money_and_days_are_one_budget_in_other_units():
    compute = 1e5 * 3600 * 989e12 * 0.4
    expected = pair(scaleplan.plan(SARDANA, compute=compute))
    for budget in ({"hours": 1e5}, {"money": 3e5, "price": 3}, {"max_days": 1e5 / 24 / 500, "devices": 500}):
        assert pair(scaleplan.plan(SARDANA, **budget)) == approx(expected, rel=1e-6)


def test_a_measured_throughput_is_scaled_from_its_own_size():
    plan = scaleplan.plan(SARDANA, hours=1e5, training_throughput=1e4, measured_params="7B")
    assert plan.costs["compute"] == approx(1e5 * 3600 * 1e4 * 6 * 7e9)
    measured = {"serving_throughput": 500, "measured_params": "7B", "requests": 3.6e6}
    assert scaleplan.plan(SARDANA, compute=1e22, params="7B", **measured).costs["serving_hours"] == approx(500)


def test_a_price_on_time_leaves_budget_unspent():
    per_day = 1000 * 86400 * 989e12 * 0.4
    plan = scaleplan.plan(SARDANA, compute=1e25, devices=1000, loss_per_day=0.002)

    def dismay(log_compute):
        compute = np.exp(log_compute)
        return scaleplan.plan(SARDANA, compute=compute).loss.value + 0.002 * compute / per_day

    best = np.exp(minimize_scalar(dismay, bounds=(50, 58), method="bounded").x)
    assert plan.costs["compute"] == approx(best, rel=1e-3)
    assert plan.unspent == approx({"compute": 1e25 - best}, rel=1e-3)
    assert "another day would gain less than it costs" in " ".join(str(plan).split())


def test_a_deadline_leaves_budget_unspent():
    plan = scaleplan.plan(SARDANA, money=1e6, price=2, devices=100, max_days=10)
    assert plan.binding == ("max_days",)
    assert plan.unspent == approx({"money": 1e6 - 2 * 100 * 240})


def test_smaller_models_and_their_break_even():
    plan = scaleplan.plan(SARDANA, compute=1e23, inference_tokens=1e13)
    params, tokens = pair(plan)
    assert plan.costs["total_compute"] == approx(1e23 + 2e13 * params)
    half = plan.smaller[0]
    assert (half.params, half.tokens, half.serving_saved) == approx((params / 2, 2 * tokens, 0.5))
    assert half.lifetime_saved == approx(1e13 * params / plan.costs["total_compute"])
    assert half.loss_given_up.value == approx(plan.fit.predict(params=params / 2, flops=1e23).value - plan.loss.value)
    matching = sardana_tokens(params / 2, plan.loss.value)
    even = brentq(
        lambda traffic: params / 2 * (6 * matching + 2 * traffic) - params * (6 * tokens + 2 * traffic), 0, 1e16
    )
    assert (half.matching_tokens, half.break_even.value) == approx((matching, even), rel=1e-5)


def test_a_model_too_small_to_match_never_breaks_even():
    (tiny,) = scaleplan.plan(SARDANA, compute=1e23, versus="100M").smaller
    assert (tiny.matching_tokens, tiny.break_even) == (None, None)


def test_a_long_context_costs_flops():
    short, long = (scaleplan.plan(SARDANA, compute=1e22, context=context) for context in (1024, 65_536))
    assert short.flops_per_param_token == approx(6, rel=0.03)
    shape = long.shape
    assert long.flops_per_param_token == approx(6 + 12 * shape.depth * shape.width * 65_536 / shape.params, rel=0.15)
    assert long.loss.value > short.loss.value
