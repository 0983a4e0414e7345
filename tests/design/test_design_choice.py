"""What a design holds, and whether its runs do their job."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import codes, grid, hoffmann

import scaleplan
from scaleplan.costs.flops import FlopsRule
from scaleplan.experiments.design.belief import Belief, Spots, typical
from scaleplan.experiments.design.constants import ON_A_GRID
from scaleplan.experiments.design.design import NothingToBuyError
from scaleplan.experiments.design.information import Uncertainty, linearised

SCALES = {
    "a cluster": {"budget": 1e20, "target": 1e23},
    "the frontier": {"budget": 1e24, "target": 1e26},
    "a laptop": {"budget": 1e13, "target": 1e14, "sizes": "10K,30K,100K,300K,1M"},
    "a dozen runs": {"budget": 1e20, "target": 1e22, "count": 12},
    "little data": {"budget": 1e20, "target": 1e22, "unique_tokens": "8B"},
}


def trained(design, seed=0, noise=0.005):
    params, tokens = (design.table[name].to_numpy().astype(float) for name in ("params", "tokens"))
    scatter = np.exp(noise * np.random.default_rng(seed).standard_normal(len(params)))
    return design.table.with_columns(loss=hoffmann(params, tokens) * scatter)


def half_widths(runs, target):
    plan = scaleplan.plan(runs, compute=target, draws=400)
    return [math.log(estimate.high / estimate.low) / 2 for estimate in (plan.loss, plan.params)]


@pytest.mark.parametrize("question", SCALES.values(), ids=SCALES)
def test_the_runs_read_back_cleanly_and_can_be_fitted(question, tmp_path):
    design = scaleplan.design(**question)
    assert codes(design, "warning") == []
    assert design.table.columns == ["run", "params", "tokens", "flops", "seed", "purpose"]
    assert set(design.table["purpose"]) == {"fit", "repeat", "validate"}
    assert 0.85 * question["budget"] < design.flops <= question["budget"]
    design.save(tmp_path / "design.csv")
    runs = scaleplan.read_runs(pl.read_csv(tmp_path / "design.csv").with_columns(trained(design)["loss"]))
    assert runs.run_count == design.table.height
    assert "seeds" in codes(runs)
    assert codes(scaleplan.fit(runs, draws=0), "warning") == []


def test_check_forecasts_the_validation_runs():
    design = scaleplan.design(budget=1e20, target=1e23, count=12)
    backtest = scaleplan.check(trained(design), draws=100).backtests[0]
    assert list(backtest.rows) == [row for row, why in enumerate(design.table["purpose"], 1) if why == "validate"]


@settings(max_examples=60)
@given(
    budget=st.floats(11, 25),
    reach=st.floats(0, 4),
    count=st.integers(1, 40),
    sizes=st.none() | st.lists(st.floats(-2.5, 0.5), min_size=1, max_size=5),
    data=st.none() | st.floats(-1.5, 1),
    ratios=st.sampled_from([(None, None), (1, 4), (20, 20), (300, None), (None, 2)]),
)
def test_no_limit_is_ever_broken(budget, reach, count, sizes, data, ratios):
    budget, middle = 10**budget, math.sqrt(10**budget / 120)
    sizes, data = sizes and [round(middle * 10**size) for size in sizes], data and 20 * middle * 10**data
    limits = {"count": count, "sizes": sizes, "unique_tokens": data or None}
    limits |= {"min_tokens_per_param": ratios[0], "max_tokens_per_param": ratios[1]}
    try:
        table = scaleplan.design(budget=budget, target=budget * 10**reach, **limits).table
    except NothingToBuyError:
        least = ratios[0] or min(5, (ratios[1] or 15) / 3)
        assert 6 * min(sizes) ** 2 * least > 0.9 * budget or min(sizes) * least > 0.9 * data
        return
    params, tokens = table["params"].to_list(), table["tokens"].to_list()
    assert sum(6 * size * length for size, length in zip(params, tokens, strict=True)) <= budget
    assert table["run"].n_unique() == table["seed"].n_unique() == table.height <= count
    assert set(params) <= set(sizes or params)
    assert max(tokens) <= (data or math.inf)
    assert (table["tokens"] / table["params"]).is_between(ratios[0] or 0, ratios[1] or math.inf).all()


def test_a_gain_is_the_fall_in_variance_that_a_dense_gaussian_process_gives():
    belief, random = Belief(typical(1e19, FlopsRule())), np.random.default_rng(0)
    size, tokens = np.exp(random.uniform([[16], [20]], [[20], [23]], (2, 12)))
    model = linearised(belief, Spots(size, tokens, 6 * size * tokens), 0, belief.best_run(1e22, (-1, 1)), ON_A_GRID)

    def variance(bought):
        cross, own = model.target @ model.runs[bought].T, model.runs[bought] @ model.runs[bought].T
        return np.trace(model.target @ model.target.T - cross @ np.linalg.solve(own + np.eye(len(bought)), cross.T))

    uncertainty = Uncertainty(model, np.bincount([0, 3, 3], minlength=12))
    uncertainty.add(7)
    falls = [variance([0, 3, 3, 7]) - variance([0, 3, 3, 7, run]) for run in range(12)]
    assert uncertainty.gains == pytest.approx(falls, rel=1e-5)


def test_after_one_diagonal_the_next_runs_leave_it():
    ladder = grid(ratios=(20,))
    assert "split-not-identified" in codes(scaleplan.fit(ladder, draws=0))
    design = scaleplan.design(runs=ladder, target=1e23, count=3)
    assert (design.table.height, codes(design, "warning")) == (3, [])
    assert design.budget == pytest.approx((6 * ladder["params"] * ladder["tokens"]).sum())
    together = pl.concat([pl.DataFrame(ladder), trained(design).select(*ladder)], how="vertical_relaxed")
    assert "split-not-identified" not in codes(scaleplan.fit(together, draws=0))


def test_no_run_is_bought_again_with_rounder_tokens():
    earlier = grid()
    table = scaleplan.design(runs=earlier, draws=0, budget=2e22, target=1e24).table
    gaps = [np.abs(np.log(table[name].to_numpy()[:, None] / earlier[name])) for name in ("params", "tokens")]
    assert np.maximum(*gaps).min() > 0.05


def test_a_doubt_that_no_design_cures_is_passed_on():
    rising = {**grid(), "loss": 10 / grid()["loss"]}
    assert "no-improvement" in codes(scaleplan.design(runs=rising, all_rows=True, draws=0, target=1e23), "warning")


def test_a_law_that_wants_much_data_widens_the_range():
    hungry = scaleplan.from_coefficients({"E": 1.7, "A": 400, "B": 2700, "alpha": 0.34, "beta": 0.34})
    best = (2700 / 400) ** (1 / 0.34)
    table = scaleplan.design(runs=hungry, budget=1e20, target=1e23).table
    assert (table["tokens"] / table["params"]).max() > 2 * best > 160


@pytest.mark.parametrize("earlier", [None, grid()], ids=["from a preset", "after runs"])
def test_the_expected_interval_is_what_a_fit_then_gives(earlier):
    design = scaleplan.design(runs=earlier or "preset:chinchilla-rounded", budget=3e21, target=1e24)
    tables = [trained(design, seed).select("params", "tokens", "loss") for seed in range(50, 57)]
    if earlier:
        tables = [pl.concat([pl.DataFrame(earlier), table], how="vertical_relaxed") for table in tables]
    loss, size = np.median([half_widths(table, 1e24) for table in tables], axis=0)
    assert design.after.loss_margin == pytest.approx(loss, rel=0.25)
    assert math.log(design.after.size_factor) == pytest.approx(size, rel=0.35)


def test_the_interval_now_is_the_plans_and_more_compute_narrows_it():
    fit = scaleplan.fit(grid())
    design, plan = scaleplan.design(runs=fit, target=1e24), scaleplan.plan(fit, compute=1e24)
    for ours, theirs in ((design.now.loss, plan.loss), (design.now.params, plan.params)):
        assert (ours.low, ours.value, ours.high) == pytest.approx((theirs.low, theirs.value, theirs.high), rel=0.01)
    assert design.now.loss_margin > design.after.loss_margin > design.larger[-1].loss_margin
    assert design.larger[-1].flops == pytest.approx(10 * design.budget, rel=0.2)


def test_a_larger_budget_is_shown_with_the_interval_of_its_own_design():
    small, *larger = (
        scaleplan.design(runs="example:simulated", target=1e23, budget=times * 1e19, seed=1) for times in (1, 3, 10)
    )
    assert small.larger == tuple(design.after for design in larger)


def test_from_nothing_only_widths_are_stated_and_noise_widens_them():
    quiet, loud = (scaleplan.design(budget=1e20, target=1e23, noise=noise) for noise in (0.002, 0.02))
    assert quiet.now is None
    assert quiet.after.loss is None
    assert loud.after.loss_margin > 1.5 * quiet.after.loss_margin


@pytest.mark.parametrize(
    ("limits", "code"),
    [
        ({"count": 4}, "too-few-runs"),
        (
            {"min_tokens_per_param": 20, "max_tokens_per_param": 20, "sizes": "2M,4M,8M,16M,32M,64M"},
            "split-not-identified",
        ),
        ({"sizes": "100M,150M"}, "narrow-range"),
        ({"count": 6}, "no-backtest"),
        ({"sizes": "1M,2M,5M"}, "unspent"),
        ({"count": 3, "repeats": 2}, "no-repeats"),
        ({"unique_tokens": "10B"}, "target-repeats-data"),
        ({"runs": "preset:farseer", "target": 1e23}, "no-best-size"),
        ({"target": 1e19}, "budget-above-target"),
        ({"target": 1e26}, "far-extrapolation"),
    ],
)
def test_limits_that_spoil_a_design_are_named(limits, code):
    assert code in codes(scaleplan.design(**{"budget": 1e20, "target": 1e22, **limits}))
