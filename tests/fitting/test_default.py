"""The default method."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from synthetic import best_size, codes, grid, hoffmann, holds

import scaleplan
from scaleplan.fitting.bayes.chart import Chart
from scaleplan.fitting.bayes.marginal import Marginal, every_combination
from scaleplan.fitting.bayes.observations import observe
from scaleplan.fitting.bayes.priors import Prior

UNLIKE_LANGUAGE_MODELS = {
    "no floor": ("kaplan", lambda n, d: ((6.4e13 / n) ** (0.076 / 0.103) + 1.8e13 / d) ** 0.103),
    "a high floor": ("chinchilla", lambda n, d: 10 + 400 / n**0.34 + 410 / d**0.28),
    "steep": ("chinchilla", lambda n, d: 0.02 + 300 / n**0.45 + 900 / d**0.45),
    "unequal exponents": ("chinchilla", lambda n, d: 1.7 + 6000 / n**0.5 + 150 / d**0.23),
}
unlike_language_models = pytest.mark.parametrize("name", UNLIKE_LANGUAGE_MODELS)
FAR = {"params": 2e10, "tokens": 4e11}


def test_the_evidence_and_the_mode_match_a_dense_gaussian():
    """A law that is linear in log loss makes the Laplace approximation exact."""
    line = scaleplan.law(a=(-9, 9), b=(-9, 9))(lambda params, a, b: np.exp(a + b * np.log(params / 1e8)))
    sample = scaleplan.fit(grid(), draws=0).sample
    random = np.random.default_rng(0)
    scale, features = random.uniform(0.5, 2, 35), random.standard_normal((35, 4))
    mean, spread = np.array([1.0, -0.1]), np.array([0.5, 0.2])
    model = Marginal(Chart(line, sample.reference), observe(sample), scale, features)
    hypotheses = every_combination([Prior(mean, 1 / spread, 1.0)], np.array([0.02]), np.array([0.05]))

    design = np.column_stack([np.ones(35), np.log(sample.points["params"] / 1e8)])
    covariance = np.diag((0.05 * scale) ** 2) + 0.02**2 * features @ features.T + design * spread**2 @ design.T
    evidence = multivariate_normal(design @ mean, covariance).logpdf(np.log(sample.loss)) + 17.5 * np.log(2 * np.pi)
    mode = mean + spread**2 * (design.T @ np.linalg.solve(covariance, np.log(sample.loss) - design @ mean))
    assert model.solve(hypotheses, mean).best == pytest.approx(mode, abs=1e-5)
    assert model.solve(hypotheses, mean).log_evidence[0] == pytest.approx(evidence, abs=1e-3)
    assert model.survey(hypotheses, mean).log_evidence[0] == pytest.approx(evidence, abs=1e-3)


@unlike_language_models
def test_clear_data_beats_the_priors(name):
    form, truth = UNLIKE_LANGUAGE_MODELS[name]
    size, results = best_size(truth, 1e23), []
    for seed in range(25):
        runs = grid(truth, seed=seed)
        fit = scaleplan.fit(runs, draws=300)
        loss, true_form = (
            each.predict(**FAR) for each in (fit, scaleplan.fit(runs, law=form, method="huber", draws=0))
        )
        errors = [abs(each.value / truth(*FAR.values()) - 1) for each in (loss, true_form)]
        results.append(
            [holds(loss, truth(*FAR.values())), holds(scaleplan.plan(fit, compute=1e23).params, size), *errors]
        )
    loss_held, size_held, error, true_error = np.mean(results, axis=0)
    assert min(loss_held, size_held) >= 0.8
    assert error <= 2 * true_error


@pytest.mark.parametrize(("floor", "exponent"), [(0, 0.05), (0.02, 0.22), (1.7, 0.15), (10, 0.15)])
@pytest.mark.parametrize("one_variable", [True, False])
def test_six_clean_points_on_a_ladder_are_followed(floor, exponent, one_variable):
    params = np.append(np.geomspace(2e7, 1e9, 6), 1e10)
    loss = floor + 2 * (params / 2e7) ** (-2 * exponent)
    scales = {"flops": 120 * params**2} if one_variable else {"params": params, "tokens": 20 * params}
    fit = scaleplan.fit({name: values[:6] for name, values in {**scales, "loss": loss}.items()})
    forecast = fit.predict(**scales)
    np.testing.assert_allclose(forecast.value, loss, rtol=0.005)
    assert (forecast.low <= loss).all() and (loss <= forecast.high).all()


@pytest.mark.parametrize("study", ["chinchilla", "farseer", "olmo_ladder_final", "gemstones_cooldown"])
def test_real_runs_twenty_times_larger_are_forecast(data, study):
    runs = pl.read_csv(data / f"{study}.csv")
    share = runs["params"].cast(float) * runs["tokens"] / (runs["params"].cast(float) * runs["tokens"]).max()
    hidden = runs.filter((share >= 0.5) & (runs["tokens"] >= 5 * runs["params"]))
    measured = hidden["loss"].to_numpy()
    for seen in (runs.filter(share <= 0.05), runs.filter(share <= 0.05).select("params", "tokens", "loss")):
        fit = scaleplan.fit(seen)
        loss = fit.predict(params=hidden["params"], tokens=hidden["tokens"])
        assert fit.explanations["usual"] > 0.5
        assert np.abs(loss.value / measured - 1).mean() < 0.017
        assert ((loss.low <= measured) & (measured <= loss.high)).mean() >= 0.8


def test_intervals_widen_with_distance_and_with_the_level(data):
    sizes = 2e10 * 10.0 ** np.arange(4)
    for runs in (grid(), data / "chinchilla.csv"):
        fit = scaleplan.fit(runs)
        forecasts = [fit.predict(params=sizes, tokens=20 * sizes, level=level) for level in (0.5, 0.8, 0.95)]
        widths = np.array([np.log(forecast.high / forecast.low) for forecast in forecasts])
        assert (np.diff(widths, axis=0) > 0).all() and (np.diff(widths, axis=1) > 0).all()


def assert_well_shaped(fit):
    lowest = []
    for compute in np.geomspace(1e17, 1e28, 23):
        sizes = np.sqrt(compute / 120) * np.geomspace(1e-3, 1e3, 121)
        loss = fit.predict(params=sizes, tokens=compute / 6 / sizes).value
        assert (loss > 0).all() and np.count_nonzero(np.diff(np.sign(np.diff(loss)))) <= 1
        lowest.append(loss.min())
    assert (np.diff(lowest) < 0).all()


@settings(max_examples=25)
@given(
    st.floats(0, 5),
    st.floats(0.15, 0.5),
    st.floats(0.15, 0.5),
    st.floats(0, 0.03),
    st.floats(0, 0.03),
    st.integers(0, 99),
)
def test_any_fit_has_one_minimum_and_a_falling_frontier(floor, alpha, beta, noise, ripple, seed):
    def truth(n, d):
        return (floor + (n / 1e8) ** -alpha + (d / 2e9) ** -beta) * np.exp(
            ripple * np.sin(np.log(n)) * np.cos(np.log(d))
        )

    assert_well_shaped(scaleplan.fit(grid(truth, noise, seed), draws=0))


@pytest.mark.parametrize("study", ["chinchilla", "farseer", "olmo_ladder_final", "gemstones_cooldown", "steplaw_dense"])
def test_real_fits_have_one_minimum_and_a_falling_frontier(data, study):
    assert_well_shaped(scaleplan.fit(data / f"{study}.csv", draws=0))


def moved_by(runs, factors):
    before, after = (scaleplan.fit({**runs, "loss": runs["loss"] * by}, draws=0) for by in (1, factors))
    return abs(after.predict(**FAR).value / before.predict(**FAR).value - 1), after


@pytest.mark.parametrize("factor", [1.1, 0.9])
@pytest.mark.parametrize("truth", [hoffmann, UNLIKE_LANGUAGE_MODELS["steep"][1]], ids=["Hoffmann", "steep"])
def test_one_outlier_moves_the_forecast_little_and_is_named(truth, factor):
    runs = grid(truth, noise=0.002)
    best = runs["loss"].argmin()
    move, fit = moved_by(runs, np.where(np.arange(35) == best, factor, 1))
    assert move < 0.015
    assert (best + 1,) in [finding.rows for finding in fit.findings]


@pytest.mark.parametrize("study", ["chinchilla", "farseer"])
def test_a_badly_tuned_best_size_moves_the_forecast_little_and_is_named(data, study):
    frame = pl.read_csv(data / f"{study}.csv")
    compute = frame["params"] * frame["tokens"]
    runs = {column.name: column.to_numpy() for column in frame.filter(compute <= compute.max() / 20)}
    best_size = runs["params"][runs["loss"].argmin()]
    move, fit = moved_by(runs, np.where(np.abs(runs["params"] / best_size - 1) < 0.05, 1.03, 1))
    assert move < 0.007
    assert "size-off-trend" in codes(fit)


@pytest.mark.parametrize("method", ["bayes", "huber"])
def test_six_runs_of_a_hundred_checkpoints_count_as_six(method):
    """The runs share an offset each, so more checkpoints must not buy confidence."""
    sizes, results = np.geomspace(1e8, 1e9, 6), []
    params, tokens = np.repeat(sizes, 100), np.outer(40 * sizes, np.linspace(0.2, 1, 100)).ravel()
    for seed in range(12):
        random = np.random.default_rng(seed)
        loss = hoffmann(params, tokens) * np.exp(
            np.repeat(random.normal(0, 0.005, 6), 100) + random.normal(0, 5e-4, 600)
        )
        runs = {"run": np.repeat(list("abcdef"), 100), "params": params, "tokens": tokens, "loss": loss}
        fit = scaleplan.fit(runs, checkpoints="keep", method=method, law="chinchilla", draws=200)
        assert (fit.runs_used, fit.sample.run_count) == (600, 6)
        results.append(holds(fit.predict(**FAR), hoffmann(*FAR.values())))
    assert np.mean(results) >= 0.7


def test_units_change_no_decision():
    runs = grid(noise=0.01)
    rescaled = {"params": runs["params"] / 1e9, "tokens": runs["tokens"] / 1e6, "loss": runs["loss"] / np.log(2)}
    plain, other = scaleplan.plan(runs, compute=1e23, draws=0), scaleplan.plan(rescaled, compute=1e8, draws=0)
    assert other.params.value * 1e9 == pytest.approx(plain.params.value, rel=1e-3)
    assert other.loss.value * np.log(2) == pytest.approx(plain.loss.value, rel=1e-4)


def test_the_order_of_the_rows_changes_nothing():
    runs, order = grid(noise=0.01), np.random.default_rng(0).permutation(35)
    plain, mixed = (scaleplan.plan(table, compute=1e23) for table in (runs, {name: runs[name][order] for name in runs}))
    assert mixed.params.value == pytest.approx(plain.params.value, rel=1e-3)
    assert mixed.loss.high == pytest.approx(plain.loss.high, rel=0.005)


def test_the_point_forecast_depends_on_neither_seed_nor_draws():
    fits = [scaleplan.fit(grid(), seed=seed, draws=draws) for seed, draws in ((0, 0), (1, 21), (2, 2000))]
    assert len({fit.predict(**FAR).value for fit in fits}) == 1
    assert [fit.draw_count for fit in fits] == [0, 21, 2000]


def test_a_large_table_is_pooled_without_bias():
    random = np.random.default_rng(0)
    params = np.exp(random.uniform(17, 21, 30_000))
    tokens = params * np.exp(random.uniform(1, 5, 30_000))
    fit = scaleplan.fit(
        {"params": params, "tokens": tokens, "loss": hoffmann(params, tokens) * random.lognormal(0, 0.01, 30_000)}
    )
    assert fit.runs_used == 30_000
    assert fit.predict(**FAR).value == pytest.approx(hoffmann(*FAR.values()), rel=0.003)
    near = fit.predict(params=1e9, tokens=5e10)
    assert np.log(near.high / near.low) == pytest.approx(2 * 1.645 * 0.01, rel=0.25)


@pytest.mark.parametrize("column", ["params", "tokens", "flops"])
def test_one_column_alone_gives_a_one_variable_law(column):
    scale = np.geomspace(1e7, 1e10, 8)
    fit = scaleplan.fit({column: scale, "loss": 2 + 90 / scale**0.25})
    assert fit.predict(**{column: "1T"}).value == pytest.approx(2.09, rel=0.002)
    with pytest.raises(scaleplan.InputError, match=column):
        scaleplan.plan(fit, compute=1e23)


def test_arrays_broadcast():
    fit = scaleplan.fit(grid())
    loss = fit.predict(params=np.array([[1e9], [7e9]]), tokens=["100B", "1T", "2T"])
    assert loss.value.shape == loss.low.shape == (2, 3)
    assert loss.high[1, 1] == pytest.approx(fit.predict(params="7B", tokens=1e12).high, rel=1e-12)
    assert loss.value[1, 1] == pytest.approx(fit.predict(params=7e9, flops=4.2e22).value, rel=1e-12)


def test_even_noise_on_many_rough_runs_is_not_taken_for_a_quiet_top():
    def runs(count, seed, sizes, ratios):
        random = np.random.default_rng(seed)
        params = np.exp(random.uniform(*sizes, count))
        tokens = params * np.exp(random.uniform(*ratios, count))
        stray = 0.02 * np.sin(2 * np.log(params)) + 0.015 * random.standard_normal(count)
        return {"params": params, "tokens": tokens, "loss": hoffmann(params, tokens) * np.exp(stray)}

    fit, new = scaleplan.fit(runs(600, 0, (17, 22), (1, 5)), draws=500), runs(400, 1, (21, 22), (4, 5))
    loss = fit.predict(params=new["params"], tokens=new["tokens"])
    assert fit.explanations["exact"] < 0.01
    assert 0.8 < np.mean((loss.low <= new["loss"]) & (new["loss"] <= loss.high)) < 0.98
