"""On random combinations of limits, a plan is feasible and no dense search beats it."""

from dataclasses import replace

import numpy as np
import pytest

import scaleplan
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.region import Region

SIZES, TOKENS = np.geomspace(1e6, 1e13, 330)[:, None], np.geomspace(1e7, 1e16, 300)
CHIP_HOUR = 989e12 * 0.4 * 3600


def random_question(random):
    def some(low, high):
        return float(10 ** random.uniform(np.log10(low), np.log10(high)))

    offers = [
        {"total_compute": some(1e21, 1e24)},
        {"hours": some(1e3, 1e6)},
        {"money": some(1e4, 1e6), "price": some(1, 4)},
        {"max_days": some(3, 60), "devices": int(some(16, 2000))},
        {"max_tokens": some(3e10, 3e12)},
        {"unique_tokens": some(1e9, 1e12)},
        {"unique_tokens": some(1e10, 1e12), "max_epochs": some(1, 30)},
        {"max_params": some(2e9, 1e11)},
        {"min_params": some(1e8, 2e9)},
        {"max_memory": some(2e10, 2e11)},
        {"inference_tokens": some(1e10, 3e12)},
        {"max_latency": some(1e-3, 1e-2)},
        {"total_money": some(1e5, 1e7), "price": some(1, 4)},
    ]
    question = {"compute": some(1e21, 1e24)}
    for offer in offers:
        question |= offer if random.random() < 0.3 else {}
    return question


def feasible(plan, size, tokens, slack=1.0):
    """The plain limits are written out here. Those that need the serving model, which has its own tests, use it."""
    asked, flops = plan.question.stated, 6 * size * tokens
    used = {
        "compute": flops,
        "total_compute": flops + 2 * size * asked.get("inference_tokens", 0),
        "hours": flops / CHIP_HOUR,
        "money": flops / CHIP_HOUR * asked.get("price", 0),
        "max_days": flops / CHIP_HOUR / 24 / asked.get("devices", 1),
        "devices": 16 * size / 80e9,
        "max_tokens": tokens,
        "max_epochs": tokens / asked.get("unique_tokens", 1),
        "max_params": size,
        "max_memory": 2 * size,
    }
    holds = [used[name] <= slack * asked[name] for name in used if name in asked]
    modelled = (Region(plan.question, plan.fit, 1).excess(*np.broadcast_arrays(size, tokens)) <= slack).all(axis=0)
    return np.logical_and.reduce(np.broadcast_arrays(*holds, modelled, size * slack >= asked.get("min_params", 0)))


def grid_losses(plan):
    return np.exp(Outlook(plan.fits, plan.question).log_loss("centre", SIZES, TOKENS, 1)[0])


@pytest.fixture(params=["simulated", "repeats", "chinchilla", "kaplan"])
def source(request, fit):
    if request.param == "repeats":
        fit = request.getfixturevalue("repeats_fit")
    elif request.param != "simulated":
        return scaleplan.preset(request.param)
    return replace(fit, draws=None, noise=None)


@pytest.mark.parametrize("seed", range(20))
def test_no_dense_search_finds_a_lower_loss_or_a_cheaper_way(source, seed):
    question = random_question(np.random.default_rng(seed))
    plan = scaleplan.plan(source, **question)
    allowed, losses = feasible(plan, SIZES, TOKENS), grid_losses(plan)
    assert feasible(plan, np.array([plan.params.value]), np.array([plan.tokens.value]), 1 + 1e-9)
    assert plan.loss.value <= losses[allowed].min() * (1 + 1e-7)

    target = plan.loss.value * 1.02
    cheap = scaleplan.plan(source, **question, target_loss=target)
    costs = Region(cheap.question, source, 1).cost(cheap.question.cost, SIZES, TOKENS)
    assert feasible(cheap, np.array([cheap.params.value]), np.array([cheap.tokens.value]), 1 + 1e-9)
    assert cheap.loss.value <= target
    assert cheap.cost.value <= costs[allowed & (losses <= target)].min(initial=np.inf) * (1 + 1e-6)


@pytest.mark.parametrize("seed", [*range(8), 24, 69])
def test_scarce_data_and_heavy_traffic_hide_no_better_plan(source, seed):
    unique, traffic, largest = 10 ** np.random.default_rng(seed).uniform([8.5, 11, 8.7], [11.5, 15.5, 11.3])
    question = {"unique_tokens": unique, "inference_tokens": traffic}
    plan, costs = (
        scaleplan.plan(source, **question, total_compute=2 * traffic * largest),
        6 * SIZES * TOKENS + 2 * SIZES * traffic,
    )
    losses = grid_losses(plan)
    assert plan.loss.value <= losses[costs <= 2 * traffic * largest].min() * (1 + 1e-6)

    # With no budget at all, most of what is allowed lies far past the tokens that do any good.
    cheap = scaleplan.plan(source, **question, target_loss=plan.loss.value * 1.003)
    assert cheap.loss.value == pytest.approx(plan.loss.value * 1.003, rel=1e-6)
    assert cheap.cost.value <= costs[losses <= cheap.loss.value].min() * (1 + 1e-5)


def test_a_target_under_heavy_traffic_is_not_overshot():
    plan = scaleplan.plan("preset:kaplan", unique_tokens="30B", target_loss=1.8406370795744411, inference_tokens=8.1e13)
    assert (plan.params.value, plan.cost.value) == pytest.approx((178e9, 2.9e25), rel=0.01)


@pytest.mark.parametrize(
    "question",
    [
        {"total_compute": 1e23, "inference_tokens": 2e12, "max_tokens": 9e11},
        {"total_compute": 1e23, "inference_tokens": 1e14},
        {"target_loss": 2.3, "requests": 1e11, "price": 2},
        {"target_loss": 2.2, "inference_tokens": 1e12},
        {"compute": 1e25, "devices": 1000, "loss_per_day": 0.01},
    ],
)
def test_intervals_span_the_draws_own_plans(question):
    fit = scaleplan.fit("example:simulated", draws=40)
    own = [
        scaleplan.plan(
            replace(fit, centre=replace(fit.draws, coefficients=row[None], weights=weights[None]), draws=None),
            **question,
        )
        for row, weights in zip(fit.draws.coefficients, fit.draws.weights, strict=True)
    ]
    plan = scaleplan.plan(fit, **question, level=0.8)
    for name in ("params", "tokens"):
        values, estimate = sorted(getattr(each, name).value for each in own), getattr(plan, name)
        assert (estimate.low, estimate.high) == pytest.approx((values[3], values[-4]), rel=0.03)
