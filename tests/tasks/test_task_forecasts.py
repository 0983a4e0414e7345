"""Forecasts against simulated tasks whose truth is known, and against published runs."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.optimize import least_squares

import scaleplan
from scaleplan.api.sources import EXAMPLES
from scaleplan.fitting.methods import Recipe
from scaleplan.forecasts.tasks.fitting import fit_tasks
from scaleplan.forecasts.tasks.links import SHAPES
from scaleplan.views.charts import catalogue

from .ladders import TRUTH, ladder, loss, quiz_loss

RUN = {"params": 7e9, "tokens": 1e12}


def sigmoid(chance, ceiling, slope, middle):
    return lambda n, d: chance + (ceiling - chance) / (1 + np.exp(slope * (loss(n, d) - middle)))


def codes(result, severity="warning"):
    return [finding.code for finding in result.findings if finding.severity == severity]


@pytest.fixture(scope="module")
def example():
    return scaleplan.tasks("example:tasks", **RUN)


def test_the_shipped_example_is_the_simulated_ladder():
    assert_frame_equal(pl.read_csv(EXAMPLES / "tasks.csv"), ladder())


@pytest.mark.parametrize("name", TRUTH)
def test_each_interval_holds_the_truth(example, name):
    accuracy = example.tasks[name].accuracy
    assert accuracy.low < TRUTH[name](7e9, 1e12) < accuracy.high


@pytest.mark.parametrize("truth", [sigmoid(0.25, 0.9, 4, 2.2), sigmoid(0.25, 1, 5, 2.4), sigmoid(0.5, 0.99, 6, 3.3)])
def test_a_clean_task_is_forecast_closely_with_no_warning(truth):
    result = scaleplan.tasks(ladder(acc_a=truth), **RUN)
    assert result.accuracy.value == pytest.approx(truth(7e9, 1e12), abs=0.025)
    assert result.accuracy.high - result.accuracy.low < 0.15
    assert result.tasks["acc_a"].validation.error < 0.025
    assert codes(result) == []


def test_chance_and_ceiling_are_found_where_the_runs_show_both():
    task = scaleplan.tasks(ladder(acc_a=sigmoid(0.3, 0.7, 10, 2.6)), **RUN).tasks["acc_a"]
    assert (task.chance.value, task.ceiling.value) == pytest.approx((0.3, 0.7), abs=0.04)


def test_a_stated_chance_level_is_kept():
    result = scaleplan.tasks(ladder(), metric="acc_quiz", chance={"acc_quiz": "20%"}, **RUN)
    assert result.laws["acc_quiz"].routes[0].link.modes[:, 2] == pytest.approx(0.2, abs=1e-4)
    assert result.tasks["acc_quiz"].chance.value == 0.2


def test_a_curve_is_the_optimum_that_scipy_finds(example):
    from scaleplan.forecasts.tasks.linking import _prior

    route = example.laws["acc_story"].routes[1]
    seen, (mean, spread) = route.seen, _prior(route.seen)[:, 2]

    def residuals(at):
        curve = at[2] + (at[3] - at[2]) / (1 + np.exp(-at[0] - np.exp(at[1]) * seen.progress(seen.log_loss)))
        return np.append((curve - seen.accuracy) * seen.weights**0.5 / seen.noise, (at - mean) / spread)

    assert route.link.modes[2] == pytest.approx(least_squares(residuals, mean).x, abs=0.01)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_rises_from_zero_to_one_alike(shape):
    assert shape(np.array([-60.0, 0.0, 60.0])) == pytest.approx([0, 0.5, 1], abs=0.005)
    assert np.diff(shape(np.array([-0.01, 0.01]))) / 0.02 == pytest.approx(0.25, abs=0.005)


def test_a_tasks_own_loss_tells_size_from_data(example):
    """These two runs reach the same general loss, and the quiz favours the larger model by far."""
    pair = {"params": np.array([2e8, 3e9]), "tokens": np.array([1e12, 8.3e9])}
    assert loss(**pair)[0] == pytest.approx(loss(**pair)[1], abs=0.06)
    forecast, truth = example.laws["acc_quiz"].predict(**pair).value, TRUTH["acc_quiz"](*pair.values())
    assert np.diff(forecast) == pytest.approx(np.diff(truth), abs=0.04)
    assert example.tasks["acc_quiz"].task_loss.value == pytest.approx(quiz_loss(**RUN), rel=0.03)


@pytest.mark.parametrize(
    ("truth", "trend"),
    [(lambda n, d: 0.25 + 0 * n, "flat"), (lambda n, d: 0 * n, "flat"), (lambda n, d: 0.15 * loss(n, d), "falling")],
)
def test_a_task_with_no_rise_gets_a_wide_interval_and_no_curve(truth, trend):
    result = scaleplan.tasks(ladder(acc_a=truth), **RUN)
    assert (result.forecastable, result.tasks["acc_a"].trend, codes(result)) == (False, trend, ["not-forecastable"])
    assert result.accuracy.high - result.accuracy.low > 0.3
    assert "not forecastable" in str(result).splitlines()[0]
    assert "line" not in [layer.mark["type"] for layer in scaleplan.chart(result).layers]


def test_a_rise_that_only_the_tasks_own_loss_shows_is_followed():
    table = ladder().with_columns(bpb_quiz=pl.col("loss") * (1 + 0.07 * (-1) ** pl.int_range(20).cast(pl.Float64)))
    table = table.with_columns(acc_quiz=0.8 - 0.1 * pl.col("bpb_quiz"))
    law = scaleplan.tasks(table, metric="acc_quiz", **RUN).laws["acc_quiz"]
    assert (law.seen.trend, law.forecastable, law.shares.tolist()) == ("flat", True, [0, 1])


def test_noise_is_almost_never_taken_for_a_rise():
    noise = np.random.default_rng(0).normal(0.25, 0.02, (200, 20))
    runs = scaleplan.read_runs(ladder().with_columns(**{f"acc_n{place}": row for place, row in enumerate(noise)}))
    laws = fit_tasks(runs, [f"acc_n{place}" for place in range(200)], Recipe(draws=0))
    assert sum(law.forecastable for law in laws.values()) <= 2


def test_a_rise_up_to_the_chance_level_is_still_chance():
    table = ladder(acc_a=TRUTH["acc_logic"]).with_columns(acc_a=0.5 - 0.04 * (pl.col("loss") - 2.1))
    result = scaleplan.tasks(table.with_columns(acc_b="acc_a", acc_boolq="acc_a"), chance={"acc_b": 0.5}, **RUN)
    assert [task.forecastable for task in result.tasks.values()] == [True, False, False]


def test_exact_match_is_told_from_a_real_step():
    def exact(n, d):
        return np.exp(-8 * (loss(n, d) - 1.9))

    table = ladder(acc_exact=exact, acc_step=lambda n, d: np.where(loss(n, d) < 2.33, 0.6, 0.01))
    result = scaleplan.tasks(table, **RUN)
    assert result.tasks["acc_exact"].exact_match.tokens == pytest.approx(8, rel=0.1)
    assert result.tasks["acc_exact"].accuracy.high > np.exp(-8 * (result.loss.value - 1.9))
    assert result.tasks["acc_step"].exact_match is None
    assert codes(result, "note").count("jump-from-scoring") == 1


def test_a_link_that_misses_the_hidden_runs_is_flagged():
    rising = sigmoid(0.25, 0.9, 3, 2.2)
    result = scaleplan.tasks(ladder(acc_a=lambda n, d: rising(n, d) + 0.9 * np.maximum(2.4 - loss(n, d), 0)), **RUN)
    hidden = np.argsort(ladder()["loss"].to_numpy())[:5] + 1
    assert [finding.rows for finding in result.findings if finding.code == "link-misses"] == [tuple(sorted(hidden))]


def test_a_weak_rise_that_is_picked_from_many_gets_a_warning():
    wobble = 0.012 * (-1) ** np.arange(20)
    table = ladder().sort("loss").with_columns(**{f"acc_n{place}": 0.25 + wobble for place in range(60)})
    table = table.with_columns(acc_weak=0.6 - 0.14 * pl.col("loss") + wobble / 1.5)
    assert codes(scaleplan.tasks(table, metric="acc_weak", **RUN)) == ["picked-from-many"]
    sure = scaleplan.tasks(table, metric="acc_story", **RUN)
    assert (codes(sure), codes(sure, "note")) == ([], ["picked-from-many"])


def test_a_task_is_forecast_the_same_alone_and_among_others(example):
    alone = scaleplan.tasks("example:tasks", metric="acc_story", **RUN)
    assert list(vars(alone.accuracy).values()) == pytest.approx(
        list(vars(example.tasks["acc_story"].accuracy).values())
    )
    assert example.accuracy.value == pytest.approx(np.mean([task.accuracy.value for task in example.tasks.values()]))


@settings(max_examples=25)
@given(st.floats(3, 14), st.floats(3, 16), st.floats(0.01, 3))
def test_accuracy_is_a_share_that_grows_with_scale(example, log_params, log_tokens, more):
    run = {"params": 10 ** (log_params + np.array([0, more])), "tokens": 10 ** (log_tokens + np.array([0, more]))}
    for law in example.laws.values():
        forecast = law.predict(**run)
        assert (np.diff([[0, 0], forecast.low, forecast.value, forecast.high, [1, 1]], axis=0) >= 0).all()
        assert forecast.value[1] >= forecast.value[0] - 1e-3


def test_compute_alone_is_split_as_the_plan_splits_it():
    asked = {"compute": 1e23, "unique_tokens": 1e11}
    result = scaleplan.tasks("example:tasks", metric="acc_story", **asked)
    plan = scaleplan.plan("example:tasks", tasks="acc_story", **asked)
    assert (result.at["params"], result.accuracy) == (plan.params.value, plan.accuracy["acc_story"])
    fresh = scaleplan.tasks("example:tasks", metric="acc_story", params=plan.params.value, tokens=plan.tokens.value)
    assert fresh.accuracy.value > result.accuracy.value + 0.002


def test_runs_with_one_scale_are_forecast_by_it():
    table = ladder().filter(pl.col("tokens") >= 20 * pl.col("params"), pl.col("tokens") <= 60 * pl.col("params"))
    table = table.select("loss", "acc_story", flops=6.0 * pl.col("params") * pl.col("tokens"))
    result = scaleplan.tasks(table, compute=6 * 7e9 * 2.8e11)
    assert result.accuracy.low < TRUTH["acc_story"](7e9, 2.8e11) < result.accuracy.high
    assert scaleplan.chart(result).csv()


def test_the_command_prints_the_librarys_answer(command, example):
    code, out, _ = command("tasks", "example:tasks", "--params", "7B", "--tokens", "1T", "--json")
    assert (code, json.loads(out)) == (0, example.to_dict())
    code, out, _ = command("tasks", "example:tasks", "--params", "7B", "--compute", "4.2e22", "--draws", 0)
    assert (code, out.count("unknown")) == (0, 6)
    assert f"{example.accuracy.value:.1%}" in out


@pytest.mark.parametrize("name", ["tasks", "link", "scoring"])
def test_the_charts_draw_the_runs(example, name):
    drawn = pl.read_csv(catalogue(example)[name]().csv(), infer_schema_length=None)
    assert set(ladder()["acc_sums"]) <= set(drawn["accuracy"])


def test_the_olmo_ladders_targets(data):
    names = ["mmlu", "hellaswag", "arc_challenge", "arc_easy", "piqa", "csqa", "socialiqa", "openbookqa"]
    path, metrics = data / "olmo_ladder_final.csv", [f"acc_{name}" for name in names]
    targets, laws = pl.read_csv(path).filter(role="target"), fit_tasks(scaleplan.read_runs(path, where={"role": "fit"}))
    forecasts = [laws[name].predict(params=targets["params"], tokens=targets["tokens"]) for name in metrics]
    value, low, high = np.array([list(vars(each).values()) for each in forecasts]).swapaxes(0, 1)
    measured = targets[metrics].to_numpy().T
    assert np.abs(value - measured).mean() <= 0.033
    assert ((low <= measured) & (measured <= high)).sum() >= 13
    assert (high - low).mean() / 2 <= 0.07


def test_gadres_small_runs_cannot_forecast_mmlu(data):
    where = {"dataset": "rpj", "params": "<1B"}
    result = scaleplan.tasks(data / "gadre_overtraining.csv", metric="acc_mmlu,acc_piqa", where=where, **RUN)
    assert [task.forecastable for task in result.tasks.values()] == [False, True]
