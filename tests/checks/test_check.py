import json

import numpy as np
import polars as pl
import pytest
from synthetic import codes, grid, hoffmann, write_csv

import scaleplan
from scaleplan.checks.optima import wasted
from scaleplan.checks.residuals import residual_tests
from scaleplan.fitting.sample import Sample
from scaleplan.laws import LAWS


def test_a_healthy_table_is_trusted(command):
    code, text, _ = command("check", "example:simulated")
    result = json.loads(command("check", "example:simulated", "--json")[1])
    assert code == 0 and text.splitlines()[-1].startswith("Verdict: trust")
    assert (result["verdict"], result["findings"]) == ("trust", [])
    assert {test["law"] for test in result["backtests"]} == {
        "coupled",
        "chinchilla",
        "tied",
        "kaplan",
        "chinchilla (huber)",
    }
    assert all(decision["stable"] for decision in result["decisions"])
    assert not next(law for law in result["laws"] if law["law"] == "kaplan")["plausible"]


def test_healthy_tables_raise_no_warning_in_a_plan():
    plans = [
        scaleplan.plan(grid(noise=noise, seed=seed), compute=1e23, draws=0)
        for seed in range(15)
        for noise in (0.002, 0.01)
    ]
    assert [codes(plan, "warning") for plan in plans] == [[]] * 30


def test_a_backtest_is_a_fit_that_never_saw_the_hidden_runs():
    runs = grid()
    test = next(test for test in scaleplan.check(runs).backtests if test.distance > 10)
    compute, hidden = runs["params"] * runs["tokens"], np.array(test.rows) - 1
    seen = np.argsort(compute)[: test.runs_fitted]
    assert compute[seen].max() * 10 <= compute[hidden].max()
    again = scaleplan.fit({name: values[seen] for name, values in runs.items()}, draws=0)
    forecast = again.predict(params=runs["params"][hidden], tokens=runs["tokens"][hidden]).value
    assert test.error == pytest.approx(np.abs(forecast / runs["loss"][hidden] - 1).mean(), abs=1e-4)


def test_runs_that_stall_are_not_trusted_and_the_plan_says_so():
    runs = grid(lambda n, d: np.maximum(hoffmann(n, d), 2.85))
    assert scaleplan.check(runs).verdict != "trust"
    assert "saturation" in codes(scaleplan.plan(runs, compute=1e23), "warning")


@pytest.mark.parametrize("corpus", ["rw", "owt2"])
@pytest.mark.parametrize(("recipe", "warned"), [("2_count_head_flops", True), ("5_tuned_no_decay", False)])
def test_a_warm_up_that_is_too_long_for_the_runs_is_called_out(data, corpus, recipe, warned):
    table = pl.read_csv(data / "porian_isoflops.csv").filter(dataset=corpus, recipe=recipe)
    small = table.filter(6.0 * pl.col("params") * pl.col("tokens") < 1.3e17).select("params", "tokens", "loss")
    assert ("short-runs-handicapped" in codes(scaleplan.plan(small, compute=2.5e19, draws=0), "warning")) == warned


@pytest.mark.parametrize("method", ["bayes", "huber"])
def test_a_column_that_rises_with_scale_is_called_out(method):
    fit = scaleplan.fit(grid(lambda n, d: 1 / hoffmann(n, d)), method=method, draws=0)
    assert "no-improvement" in codes(fit, "warning")


def test_one_diagonal_forecasts_its_line_but_identifies_no_split():
    runs = grid(noise=0.001, ratios=[20])
    plan = scaleplan.plan(runs, compute=1e22)
    assert plan.fit.predict(params=7e9, tokens=1.4e11).value == pytest.approx(hoffmann(7e9, 1.4e11), rel=0.015)
    assert plan.params.high / plan.params.low > 10
    finding = next(finding for finding in plan.findings if finding.code == "split-not-identified")
    assert "320M parameters on 26B tokens and 1.3B parameters on 6.4B tokens" in finding.message
    assert scaleplan.check(runs).verdict == "distrust"

    params, tokens = np.append(runs["params"], [3.2e8, 1.3e9]), np.append(runs["tokens"], [2.6e10, 6.4e9])
    cured = scaleplan.plan({"params": params, "tokens": tokens, "loss": hoffmann(params, tokens)}, compute=1e22)
    assert codes(cured, "warning") == [] and cured.params.high / cured.params.low < 4


def test_a_narrow_range_a_bound_and_a_far_target_are_named():
    narrow = grid(sizes=[1e8, 1.3e8, 1.6e8], ratios=[15, 20, 30])
    assert "narrow-range" in codes(scaleplan.plan(narrow, compute=1e20), "warning")
    straight = grid(lambda n, d: 9 - 0.15 * np.log(n * d), noise=0.001)
    assert "on-bound" in codes(scaleplan.plan(straight, compute=1e22, law="chinchilla", method="huber", draws=0))
    assert "far-extrapolation" in codes(scaleplan.predict(grid(), params="1T", tokens="20T"), "warning")


def alarm_rates(truth, tables, shared=0.0):
    rates = {}
    for seed in range(tables):
        runs = grid(truth, seed=seed)
        sizes = np.unique(runs["params"], return_inverse=True)[1]
        loss = runs.pop("loss") * np.exp(shared * np.random.default_rng([seed, 1]).standard_normal(7))[sizes]
        for test in residual_tests(
            Sample(runs, loss, np.arange(35), sizes if shared else np.arange(35)), LAWS["chinchilla"], seed
        ):
            rates[test.name] = rates.get(test.name, 0) + test.alarming / tables
    return rates


@pytest.mark.parametrize("shared", [0, 0.01], ids=["independent", "shared within runs"])
def test_false_alarms_stay_near_five_percent(shared):
    rates = alarm_rates(hoffmann, 150, shared)
    assert len(rates) == 3 and max(rates.values()) <= 0.11 and np.mean(list(rates.values())) >= 0.015


@pytest.mark.parametrize(
    ("pattern", "truth"),
    [
        ("saturation", lambda n, d: np.maximum(hoffmann(n, d), (hoffmann(n, d) + 2.8) / 2)),
        ("interaction", lambda n, d: ((6.4e13 / n) ** 0.738 + 1.8e13 / d) ** 0.103),
        ("changing exponent", lambda n, d: 1.69 + 406 / n**0.34 + 411 / d**0.28 * np.minimum(3e9 / d, 1) ** 0.28),
    ],
)
def test_each_residual_test_finds_its_pattern(pattern, truth):
    assert alarm_rates(truth, 15)[pattern] >= 0.8


def test_the_most_influential_run_is_found_and_its_pull_is_exact():
    runs, recipe = grid(noise=0.001), {"law": "chinchilla", "method": "least-squares"}
    runs["loss"][34] *= 1.06
    first = scaleplan.check(runs, compute=1e23, **recipe).influences[0]
    with_it, without = (
        scaleplan.plan({name: values[:count] for name, values in runs.items()}, compute=1e23, draws=0, **recipe)
        for count in (35, 34)
    )
    assert first.rows == (35,)
    assert first.loss_change == pytest.approx(without.loss.value / with_it.loss.value - 1, abs=1e-4)
    assert first.params_change == pytest.approx(without.params.value / with_it.params.value - 1, abs=1e-3)


def test_waste_matches_the_closed_form():
    """With equal exponents a, a size m times the best wastes 1 - cosh(a ln m)^(-2/a)."""
    fit = scaleplan.from_coefficients({"E": 1.7, "A": 400, "B": 400, "alpha": 0.3})
    for times in (1, 1.5, 4):
        expected = 1 - np.cosh(0.3 * np.log(times)) ** (-2 / 0.3)
        assert wasted(fit, 6e22, times * 1e11) == pytest.approx(expected, abs=0.005)


def test_one_variable_and_saved_fits_can_be_checked(command, tmp_path):
    flops = np.geomspace(1e16, 1e21, 16)
    runs = write_csv(tmp_path / "runs.csv", {"flops": flops, "loss": 1.7 + 1100 / flops**0.155})
    command("fit", runs, "-o", tmp_path / "fit.json")
    result = scaleplan.check(tmp_path / "fit.json")
    assert result.verdict == "trust" and result.backtests[0].error < 1e-3
    assert "power-floor" in str(result)
    assert command("check", "preset:chinchilla")[0] == 2


def test_the_usual_recipe_fails_its_backtest_on_the_chinchilla_runs(data):
    result = scaleplan.check(data / "chinchilla.csv", law="chinchilla", method="huber", draws=200)
    errors = {opinion.law: opinion.error for opinion in result.laws}
    assert result.verdict != "trust"
    assert errors["coupled"] < 0.015 < errors["chinchilla (huber)"]


def test_small_healthy_tables_are_trusted():
    tables = (grid(seed=seed, sizes=[2e7, 5e7, 1.2e8, 3e8, 7e8], ratios=[10, 20, 40, 80]) for seed in range(5))
    assert [scaleplan.check(runs, draws=0).verdict for runs in tables] == ["trust"] * 5


def test_forgotten_units_and_pins_that_the_runs_contradict_are_named():
    assert "far-below-runs" in codes(scaleplan.predict(grid(), params=7, tokens=1), "warning")
    assert "poor-fit" in codes(
        scaleplan.fit(grid(), law="chinchilla", pin={"A": 5000, "alpha": 0.34}, draws=0), "warning"
    )
    with pytest.raises(scaleplan.InputError, match="Pin it lower"):
        scaleplan.fit(grid(), pin={"E": 2.5})


def test_a_recalibration_is_checked_with_its_prior_or_not_at_all(tmp_path):
    fit = scaleplan.fit(grid(sizes=[2e7, 1e8, 1e9], ratios=[10, 40]), prior="preset:chinchilla", draws=100)
    assert scaleplan.check(fit).backtests[0].runs_fitted < 6
    fit.save(tmp_path / "fit.json")
    with pytest.raises(scaleplan.InputError, match="--prior"):
        scaleplan.check(tmp_path / "fit.json")
