"""`verify`, on simulated runs whose true law is written out in tests/synthetic.py."""

import io
import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import codes, grid, hoffmann, holds, write_csv
from tasks import ladders

import scaleplan
from scaleplan import InputError
from scaleplan.views.charts import catalogue

SMALL = grid()
H100_FLOPS = 989e12  # dense bf16, from NVIDIA's data sheet


@pytest.fixture(scope="module")
def fit():
    return scaleplan.fit(SMALL, draws=400)


@pytest.fixture(scope="module")
def plan(fit):
    return scaleplan.plan(fit, compute=1e22, devices=256, price=2)


@pytest.fixture
def saved(plan, tmp_path):
    plan.save(tmp_path / "plan.json")
    return tmp_path / "plan.json"


def planned_run(plan, factor=1.0):
    params, tokens = float(round(plan.params.value)), float(round(plan.tokens.value))
    return {"params": params, "tokens": tokens, "loss": hoffmann(params, tokens) * factor}


def table(*runs, small=False, **columns):
    return {name: [*(SMALL[name] if small else ()), *(run[name] for run in runs)] for name in SMALL} | columns


def message(result, code):
    return next(finding.message for finding in result.findings if finding.code == code)


def test_a_run_on_the_true_law_holds_and_narrows_the_next_forecast(plan):
    result = scaleplan.verify(plan, **planned_run(plan))
    assert result.loss.inside and not result.recalibrate and not result.findings
    assert (result.update, result.fit.runs_used) == ("refitted", 36)
    before, after = (each.predict(params=3e10, tokens=1e12) for each in (plan.fit, result.fit))
    assert after.high - after.low < 0.8 * (before.high - before.low) and holds(after, hoffmann(3e10, 1e12))


def test_the_refit_is_the_fit_of_all_the_runs(plan):
    run = planned_run(plan)
    expected = scaleplan.fit(table(run, small=True), draws=400).predict(params=3e10, tokens=1e12)
    assert scaleplan.verify(plan, **run).fit.predict(params=3e10, tokens=1e12) == expected


@pytest.mark.parametrize("factor", [0.85, 1.08, 1.2])
def test_after_a_miss_the_updated_fit_follows_the_run(plan, factor):
    result = scaleplan.verify(plan, **planned_run(plan, factor))
    assert result.recalibrate and result.loss.inside is False and codes(result) == ["loss-missed"]
    assert (result.percentile > 0.5) == (factor > 1)
    assert result.fit.predict(params=2e10, tokens=6e11).value == pytest.approx(factor * hoffmann(2e10, 6e11), rel=0.02)


@settings(max_examples=12)
@given(st.floats(0.2, 5), st.floats(0.2, 5), st.floats(0.9, 1.1))
def test_any_run_is_judged_where_it_was_trained(plan, size, length, factor):
    params, tokens = size * plan.params.value, length * plan.tokens.value
    loss = factor * hoffmann(params, tokens)
    result, forecast = (
        scaleplan.verify(plan, params=params, tokens=tokens, loss=loss),
        plan.fit.predict(params=params, tokens=tokens),
    )
    assert vars(result.loss.forecast) == pytest.approx(vars(forecast))
    assert result.recalibrate != holds(forecast, loss) and holds(result.updated_loss, loss)
    assert (result.params.ratio, result.tokens.ratio) == pytest.approx((size, length))
    assert ("not-as-planned" in codes(result)) == (max(size, 1 / size, length, 1 / length) > 1.1)


def test_a_miss_is_priced_in_compute():
    plan = scaleplan.plan(coefficients={"E": 0, "A": 400, "B": 400, "alpha": 0.3, "beta": 0.3}, compute=1e22)
    result = scaleplan.verify(plan, loss=1.1 * plan.loss.value)
    assert result.compute_equivalent == pytest.approx(1.1 ** (-1 / 0.15))


@pytest.mark.parametrize(("factor", "recalibrate"), [(1.005, False), (1.03, True)])
def test_a_preset_has_no_interval_to_hold(factor, recalibrate):
    plan = scaleplan.plan("preset:chinchilla-rounded", compute=1e22)
    result = scaleplan.verify(plan, **planned_run(plan, factor))
    assert (result.loss.inside, result.percentile, result.recalibrate) == (None, None, recalibrate)
    assert result.updated_loss.value == pytest.approx(result.loss.measured, rel=0.003)


@pytest.mark.parametrize(("convert", "unit"), [(math.exp, "a perplexity"), (lambda x: x / math.log(2), "in bits")])
def test_a_loss_in_another_unit_is_named(plan, convert, unit):
    with pytest.raises(InputError, match=f"{unit}.*--loss {plan.loss.value:.4g}"):
        scaleplan.verify(plan, loss=convert(plan.loss.value))


def test_costs_are_forecast_for_the_run_as_trained(plan):
    hours = 6 * 5e9 * 2e11 / (0.4 * H100_FLOPS) / 3600
    run = {"params": "5B", "tokens": "200B", "loss": hoffmann(5e9, 2e11)}
    result = scaleplan.verify(plan, **run, flops=6e21, hours=1.25 * hours, money=2.5 * hours, days=hours / 256 / 19.2)
    ratios = {name: cost.ratio for name, cost in result.costs.items()}
    assert ratios == pytest.approx({"compute": 1, "hours": 1.25, "money": 1.25, "days": 1.25}, rel=1e-3)
    assert result.costs["hours"].planned == plan.costs["hours"]
    assert codes(result, "warning") == ["cost-missed"] and "--utilisation 0.32" in message(result, "cost-missed")


@pytest.mark.parametrize(("columns", "devices"), [({}, 256), ({"gpus": [8], "nodes": [16]}, 128)])
def test_wall_time_gives_days_and_hours(plan, columns, devices):
    costs = scaleplan.verify(plan, table(planned_run(plan), wall_seconds=[2 * 86400], **columns)).costs
    assert (costs["days"].measured, costs["hours"].measured) == (2, 48 * devices)


def test_an_overspent_budget_and_a_higher_price_are_named(fit):
    plan = scaleplan.plan(fit, money=10_000, price=2)
    result = scaleplan.verify(plan, **planned_run(plan), hours=5000, money=15_000, days=3)
    assert "50% more money" in message(result, "over-budget") and "--price 3." in message(result, "cost-missed")
    assert result.costs["days"].expected is None


def test_accuracy_is_judged_where_the_run_was_trained(tmp_path):
    plan = scaleplan.plan(ladders.ladder(), compute=1e23, tasks=["acc_quiz", "acc_story", "acc_sums"], draws=200)
    plan.save(tmp_path / "plan.json")
    run = {"params": 3e9, "tokens": 1e11, "loss": ladders.loss(3e9, 1e11)}
    quiz = ladders.TRUTH["acc_quiz"](3e9, 1e11)
    assert not holds(plan.accuracy["acc_quiz"], quiz)
    result = scaleplan.verify(tmp_path / "plan.json", table(run, acc_quiz=[100 * quiz], acc_story=[26]))
    assert {name: score.inside for name, score in result.accuracy.items()} == {"acc_quiz": True, "acc_story": False}
    assert "acc_story" in message(result, "accuracy-missed") and "acc_sums" in message(result, "not-measured")
    typed = scaleplan.verify(plan, **run, accuracy={"acc_quiz": quiz, "acc_other": "30%"})
    assert typed.accuracy["acc_quiz"].error == pytest.approx(result.accuracy["acc_quiz"].error)
    assert typed.accuracy["acc_other"].measured == 0.3 and "not-forecast" in codes(typed)


def test_the_planned_run_is_found_among_the_small_ones(plan):
    run, other = planned_run(plan), {"params": 2e9, "tokens": 1e11, "loss": hoffmann(2e9, 1e11)}
    result = scaleplan.verify(plan, table(run, other, small=True))
    assert (result.rows, result.loss.measured, codes(result)) == ((36,), run["loss"], ["nearest-run"])


@pytest.mark.parametrize("factor", [1.15, 1.6, 3])
def test_a_bad_run_among_the_small_ones_is_not_dropped_as_an_outlier(plan, factor):
    result = scaleplan.verify(plan, table(planned_run(plan, factor), small=True))
    assert result.rows == (36,) and result.recalibrate


def test_the_plans_own_runs_cannot_verify_it(plan):
    with pytest.raises(InputError, match="cannot test it"):
        scaleplan.verify(plan, {**SMALL, "loss": SMALL["loss"].round(6)})
    with pytest.raises(InputError, match="diverged"):
        scaleplan.verify(plan, table(planned_run(plan, math.nan), small=True))


def test_seeds_are_averaged(plan):
    result = scaleplan.verify(plan, table(planned_run(plan, 0.99), planned_run(plan, 1.01), seed=[0, 1]))
    assert result.loss.measured == pytest.approx(planned_run(plan)["loss"]) and "several-seeds" in codes(result)


def test_a_trainers_log_is_judged_at_its_end(plan, tmp_path):
    run = planned_run(plan)
    history = [{"step": step, "eval_loss": run["loss"] + 1 - step / 1000} for step in range(100, 1001, 100)]
    state = {"global_step": 1000, "max_steps": 1000, "log_history": history}
    (tmp_path / "trainer_state.json").write_text(json.dumps(state))
    result = scaleplan.verify(plan, tmp_path, params=run["params"], tokens=run["tokens"])
    assert (result.loss.measured, result.tokens.trained) == pytest.approx((run["loss"], run["tokens"]))
    assert not codes(result, "warning")
    (tmp_path / "trainer_state.json").write_text(json.dumps({**state, "max_steps": 2000}))
    with pytest.raises(InputError, match="stopped at 50%"):
        scaleplan.verify(plan, tmp_path, params=run["params"], tokens=run["tokens"])


@pytest.mark.parametrize("other", ["loss", "code_loss"])
def test_the_run_is_read_by_the_plans_own_columns(other):
    def renamed(runs):
        sizes = {"total_params": np.multiply(runs["params"], 1.5), "body": runs["params"], "tokens": runs["tokens"]}
        return {**sizes, "web_loss": runs["loss"], other: np.multiply(runs["loss"], 0.5)}

    plan = scaleplan.plan(renamed(SMALL), compute=1e22, column={"loss": "web_loss", "params": "body"}, draws=200)
    run = planned_run(plan)
    result = scaleplan.verify(plan, renamed(table(run)))
    assert (result.loss.measured, result.params.trained) == (run["loss"], run["params"])
    assert "another-loss" in codes(scaleplan.verify(plan, {"tokens": [run["tokens"]], "code_loss": [1.0]}))


def test_two_ways_of_counting_parameters_are_not_mixed():
    plan = scaleplan.plan(SMALL, compute=1e22, param_count="non-embedding", draws=0)
    with pytest.raises(InputError, match="counts non-embedding"):
        scaleplan.verify(plan, table(planned_run(plan), param_count=["total"]))


def test_several_losses_are_judged_each_and_as_their_mean():
    runs = {**SMALL, "web": SMALL["loss"], "code_ppl": np.exp(SMALL["loss"] / 2)}
    plan = scaleplan.plan(runs, compute=1e22, losses="web=3,code_ppl=1", draws=200)
    run = planned_run(plan)
    web, code = run["loss"], 0.55 * run["loss"]
    result = scaleplan.verify(plan, table(run, web=[web], code_ppl=[math.exp(code)]))
    assert result.loss.measured == pytest.approx(0.75 * web + 0.25 * code)
    assert (result.losses["web"].inside, result.losses["code_ppl"].inside) == (True, False) and result.recalibrate
    assert scaleplan.verify(plan, **{**run, "loss": f"web={web},code_ppl={code}"}).loss == result.loss
    with pytest.raises(InputError, match="several losses"):
        scaleplan.verify(plan, loss=2)


@pytest.mark.parametrize("question", [{"unique_tokens": "20B"}, {"experts": [8]}])
def test_a_borrowed_effect_is_not_blamed_on_the_law(fit, question):
    plan = scaleplan.plan(fit, compute=1e22, **question)
    result = scaleplan.verify(plan, params=plan.params.value, loss=plan.loss.value)
    assert vars(result.loss.forecast) == pytest.approx(vars(plan.loss)) and "adjusted-run" in codes(result)
    assert result.fit.predict(params=1e10, tokens=3e11).value == pytest.approx(hoffmann(1e10, 3e11), rel=0.01)


def test_a_law_fitted_by_huber_is_refitted_by_huber():
    plan = scaleplan.plan(SMALL, compute=1e22, law="chinchilla", method="huber", draws=100)
    result = scaleplan.verify(plan, loss=plan.loss.value)
    assert (result.fit.method, result.fit.law.name, result.fit.runs_used) == ("huber", "chinchilla", 36)


@pytest.mark.parametrize("factor", [1.0, 1.15])
def test_the_loop_goes_round_again_from_the_saved_fit(plan, saved, command, tmp_path, factor):
    large = write_csv(tmp_path / "large.csv", table(planned_run(plan, factor), gpu_hours=[8000]))
    code, text, _ = command("verify", saved, large, "-o", tmp_path / "fit.json", "--json")
    printed = json.loads(text)
    assert (code, printed["recalibrate"], printed["costs"]["hours"]["measured"]) == (0, factor > 1, 8000)
    assert printed == json.loads(scaleplan.verify(plan, large).to_json())
    assert command("plan", tmp_path / "fit.json", "--compute", "1e23", "-o", saved)[0] == 0
    larger = write_csv(tmp_path / "larger.csv", table(planned_run(scaleplan.load_plan(saved), factor)))
    assert command("verify", saved, larger)[1].startswith("The forecast held")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "loss is not known"),
        (["--loss", "nan"], "not a number"),
        (["--loss", "-2"], "above zero"),
        (["--loss", "web=2"], "no loss in the plan named 'web'"),
        (["--loss", "2", "--hours", "many"], "hours"),
        (["--loss", "2", "--accuracy", "acc_mmlu=160"], "from 0 up to"),
        (["--loss", "2", "--accuracy", "0.6"], "acc_mmlu=0.6"),
        (["--loss", "2", "--params", "1B", "--active-params", "2B"], "active parameters"),
        (["--loss", "2", "--where", "run=large"], "Only a table"),
        (["missing.csv"], "missing.csv"),
    ],
)
def test_bad_input_is_refused(saved, command, words, said):
    code, text, error = command("verify", saved, *words)
    assert (code, text) == (2, "") and said in error


def test_the_plan_is_never_overwritten_and_must_be_a_plan(fit, saved, command, tmp_path):
    before = saved.read_bytes()
    assert command("verify", saved, "--loss", "2.1", "-o", saved)[0] == 2 and saved.read_bytes() == before
    assert "plan comes first" in command("verify", write_csv(tmp_path / "runs.csv", SMALL), saved)[2]
    fit.save(tmp_path / "fit.json")
    assert "not a saved plan" in command("verify", tmp_path / "fit.json", "--loss", "2.1")[2]


@pytest.mark.parametrize("factor", [1.0, 1.15])
def test_the_chart_puts_the_run_against_the_old_forecast(plan, factor):
    result = scaleplan.verify(plan, **planned_run(plan, factor))
    drawn = pl.read_csv(io.BytesIO(scaleplan.chart(result).csv()), infer_schema_length=None)
    run, band = drawn.filter(series="Measured"), drawn.filter(series="Interval")
    assert (run["flops"][0], run["loss"][0]) == pytest.approx((1e22, result.loss.measured))
    assert np.interp(np.log(1e22), np.log(band["flops"]), band["high"]) == pytest.approx(plan.loss.high, rel=1e-3)
    assert all(draw().spec() for draw in catalogue(result).values())


def test_runs_that_differ_in_any_input_are_not_averaged_as_seeds(plan):
    params, tokens = plan.params.value, plan.tokens.value
    repeated = {"params": params, "tokens": tokens, "unique_tokens": [tokens, 4e9], "loss": [plan.loss.value, 2.6]}
    by_flops = {"flops": [1e21, 1e22], "loss": [2.6, plan.loss.value]}
    for table in (repeated, by_flops):
        result = scaleplan.verify(plan, table)
        assert result.loss.measured == plan.loss.value and not result.recalibrate


def test_typed_flops_give_the_tokens(plan):
    result = scaleplan.verify(plan, loss=hoffmann(5e9, 1e11), params=5e9, flops=3e21)
    assert result.tokens.trained == pytest.approx(1e11) and not result.recalibrate


def test_wall_clock_hours_are_told_from_accelerator_hours(plan):
    result = scaleplan.verify(plan, loss=plan.loss.value, hours=plan.costs["hours"] / 256)
    assert "give --days" in result.findings[-1].message


def test_a_typed_error_rate_is_read_as_its_column_is_and_a_missed_task_heads_the_result():
    table = scaleplan.read_runs("example:tasks").table
    plan = scaleplan.plan(
        table.with_columns(err_quiz=1 - pl.col("acc_quiz")), compute=1e22, tasks="err_quiz", draws=200
    )
    expected = plan.accuracy["err_quiz"].value
    assert scaleplan.verify(plan, loss=plan.loss.value, accuracy={"err_quiz": 1 - expected}).accuracy["err_quiz"].inside
    assert "err_quiz missed" in str(scaleplan.verify(plan, loss=plan.loss.value, accuracy={"err_quiz": 0.9}))


EXTRA = {"run": "extra", "params": 2e8, "tokens": 4e9, "loss": hoffmann(2e8, 4e9) * 1.002}


@pytest.mark.parametrize("fate", [{"loss": math.nan}, {"loss": None}, {"status": "killed"}, {"status": "diverged"}])
def test_no_other_run_stands_in_for_a_planned_one_without_a_result(plan, fate):
    table = [{"status": "finished", **EXTRA}, {"run": "large", "status": "finished", **planned_run(plan), **fate}]
    with pytest.raises(InputError, match=r"has no (result|usable run)\. Left out row 2"):
        scaleplan.verify(plan, table)
    assert scaleplan.verify(plan, table, where={"run": "extra"}).rows == (1,)


def test_nor_for_one_that_failed_in_a_ledger(plan, tmp_path):
    def train(params, tokens):
        assert params < 1e9
        return 1.69 + 406.4 / params**0.34 + 410.7 / tokens**0.28

    runs = [{name: run[name] for name in ("params", "tokens")} for run in (EXTRA, planned_run(plan))]
    scaleplan.sweep(runs, train, ledger=tmp_path / "runs.db", retries=0, quiet=True)
    with pytest.raises(InputError, match="has no result"):
        scaleplan.verify(plan, tmp_path / "runs.db")


def test_a_second_try_is_judged_and_a_small_failure_is_no_obstacle(plan):
    run = planned_run(plan)
    again = {**run, "run": "again", "tokens": 0.9 * run["tokens"]}
    table = [{**EXTRA, "loss": math.nan}, {**run, "run": "first", "loss": math.nan}, again]
    assert scaleplan.verify(plan, table).rows == (3,)


def test_a_saved_plan_knows_its_corpus(tmp_path):
    scaleplan.plan({**SMALL, "dataset": ["web"] * 35}, compute=1e22, draws=200).save(saved := tmp_path / "plan.json")
    plan = scaleplan.load_plan(saved)
    both = [{"dataset": "code", **planned_run(plan, 0.98)}, {"dataset": "web", **planned_run(plan)}]
    pl.DataFrame(both).write_csv(table := tmp_path / "large.csv")
    own = scaleplan.verify(saved, table)
    assert own.rows == (3,) and "another-kind" not in codes(own)
    assert "another-kind" in codes(scaleplan.verify(saved, table, where={"dataset": "code"}))


def test_a_longer_run_with_unevaluated_steps_is_judged(plan):
    run, step = planned_run(plan), np.arange(1, 41)
    tokens = run["tokens"] * step / 20
    loss = [None if at % 4 else hoffmann(run["params"], seen) for at, seen in zip(step, tokens, strict=True)]
    log = {"run": "large", "params": run["params"], "step": step, "tokens": tokens, "val_loss": loss}
    assert scaleplan.verify(plan, log).tokens.ratio == pytest.approx(2)
