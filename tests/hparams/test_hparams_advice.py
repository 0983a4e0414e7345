import json
import subprocess
import sys

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import scaleplan
from scaleplan import InputError, hparams
from scaleplan.forecasts.hparams import has_sweep
from scaleplan.forecasts.hparams.hparams import settings_for
from scaleplan.forecasts.hparams.settings import Settings
from scaleplan.views.charts import catalogue
from scaleplan.views.hparams import plan_facts

from .sweeps import RATES, best_batch, best_lr, example, sweep

TARGET = {"params": 1e9, "tokens": 1e11}
LR, BATCH = best_lr(**TARGET), best_batch(1e11)


def warnings(result):
    return {finding.code for finding in result.findings if finding.severity == "warning"}


def same(first, second, rel=1e-6):
    return (first.lr.value, first.batch_size.value) == approx((second.lr.value, second.batch_size.value), rel=rel)


@pytest.fixture(scope="module")
def clean():
    return hparams(sweep(), **TARGET)


def test_a_known_law_is_recovered(clean):
    assert (clean.lr.value, clean.batch_size.value) == approx((LR, BATCH), rel=0.02)
    assert [each.value for each in clean.lr_law.exponents.values()] == approx([-0.4, 0.1], abs=0.01)
    assert clean.lr_law.at(TARGET) == approx(clean.lr.value)
    assert [each.lr for each in clean.optima] == approx([best_lr(o.params, o.tokens) for o in clean.optima], rel=0.01)
    assert not warnings(clean)


@pytest.mark.parametrize("within", [0.001, 0.005])
def test_the_near_best_range_follows_from_the_curvature(within):
    result = hparams(sweep(), within=within, **TARGET)
    for (low, high), curvature in ((result.lr_range, 0.01), (result.batch_range, 0.006 + 0.01 * 0.4**2)):
        assert np.log(high / low) / 2 == approx(np.sqrt(2 * within / curvature), rel=0.05)


def test_the_range_is_shorter_on_a_steeper_side():
    over = np.arange(-12, 13) / 6
    loss = 3 * np.exp(np.where(over > 0, 0.02, 0.005) * over**2 / 2)
    result = hparams({"params": [1e8] * 25, "tokens": [2e9] * 25, "lr": 1e-3 * np.exp(over), "loss": loss})
    low, high = np.log(np.divide(result.lr_range, 1e-3))
    assert 0.0008 < 0.005 * low**2 / 2 < 0.0012 and 0.0003 < 0.02 * high**2 / 2 < 0.001


def test_intervals_widen_with_distance_and_level(clean):
    def width(result):
        return result.lr.high / result.lr.low

    near, sure = hparams(sweep(), params=2e8, tokens=4e9), hparams(sweep(), level=0.99, **TARGET)
    assert width(near) < width(clean) < width(sure)
    assert near.loss_given_up.value < clean.loss_given_up.value
    assert "far-extrapolation" in warnings(hparams(sweep(), params=1e12, tokens=1e14))


@pytest.mark.parametrize(("params", "tokens"), [(214663680, 2e10), (536872960, 1e10), (1073741824, 2e10)])
def test_a_large_batch_gets_no_higher_rate_than_real_runs_bear(data, params, tokens):
    table = pl.read_csv(data / "steplaw_dense.csv")
    cell = table.filter(params=params, tokens=tokens, batch_size_tokens=2**21)
    advice = hparams(table, params=params, tokens=tokens, batch_size=2**21).lr
    nearest = cell["loss"][int(np.abs(np.log(cell["lr"].to_numpy() / advice.value)).argmin())]
    assert nearest < 1.003 * cell["loss"].min()


def test_a_given_batch_moves_the_rate_along_the_valley_up_to_the_best(clean):
    assert hparams(sweep(), batch_size=BATCH / 4, **TARGET).lr.value == approx(LR / 4**0.4, rel=0.04)
    result = hparams(sweep(), batch_size=4 * BATCH, **TARGET)
    assert result.lr.value == clean.lr.value
    assert result.loss_given_up.value == approx(0.003 * np.log(4) ** 2, rel=0.2)
    assert result.batch_size == scaleplan.Estimate(4 * BATCH) and not warnings(result)
    for source in (sweep(), "preset:steplaw"):
        assert "far-batch" in warnings(hparams(source, batch_size=512, **TARGET))


@pytest.mark.parametrize("written", [float("nan"), float("inf"), 7.5, 1e300])
def test_diverged_runs_do_not_move_the_advice(clean, written):
    table = sweep(cliff=4)
    result = hparams(table.with_columns(pl.col("loss").fill_nan(written)), **TARGET)
    assert same(result, clean, 0.02)
    assert sum(cell.diverged for cell in result.optima) == table["loss"].is_nan().sum()
    assert 2 < result.headroom < 4 and not warnings(result)


def test_a_run_marked_as_diverged_needs_no_loss():
    table = sweep(cliff=4)
    status = pl.when(pl.col("loss").is_nan()).then(pl.lit("diverged")).otherwise(pl.lit("finished"))
    result = hparams(table.with_columns(pl.col("loss").fill_nan(None), status=status))
    assert result.optima == hparams(table).optima and not warnings(result)


def test_losses_without_a_valley_are_called_so():
    assert "no-valley" in warnings(hparams(sweep().with_columns(loss=3.0)))
    assert "no-valley" in warnings(hparams(sweep(sizes=[1e8], lengths=[2e9], rates=[3e-3, 3.2e-3, 3.4e-3], noise=1e-3)))


def test_the_advice_stays_below_a_cliff():
    table = sweep(rates=2.0 ** np.arange(-14, -5), batches=[2e5], lengths=[2e9], cliff=0.6)
    result = hparams(table, params=1e8, tokens=2e9)
    assert result.lr_range[1] < 0.6 * best_lr(1e8, 2e9)
    assert "near-divergence" in warnings(result)


def test_a_best_rate_past_the_grid_is_placed_from_the_slope():
    result = hparams(sweep(rates=2.0 ** np.arange(-13, -9)), params=1e8, tokens=4e9)
    assert result.lr.value == approx(best_lr(1e8, 4e9), rel=0.25)
    assert result.lr.low < best_lr(1e8, 4e9) < result.lr.high
    assert "high end" in next(finding.message for finding in result.findings if finding.code == "lr-edge")
    assert "lr-edge" in warnings(result)
    assert "batch-edge" in warnings(hparams(sweep(batches=[2e6, 4e6, 8e6]), **TARGET))


def test_rates_alone_are_advised_for_the_batch_that_was_used():
    result = hparams(sweep(batches=[2e5]), **TARGET)
    assert result.batch_size == scaleplan.Estimate(2e5) and result.batch_range is None
    assert result.lr.value == approx(LR * (2e5 / BATCH) ** 0.4, rel=0.03)
    assert hparams(sweep(batches=[2e5]), batch_size=5e4, **TARGET).lr.value == approx(result.lr.value / 2)
    assert hparams(sweep(batches=[2e5]), batch_size=32e5, **TARGET).lr.value == approx(2 * result.lr.value)
    assert hparams(sweep(batches=[2e5]).drop("batch_tokens"), **TARGET).batch_size is None


def test_a_cell_with_one_batch_still_informs_a_sweep_of_both(clean):
    table = sweep().filter((pl.col("params") < 2e8) | (pl.col("batch_tokens") == 2**21))
    assert same(hparams(table, **TARGET), clean, 0.1)


def test_a_large_run_at_one_setting_is_no_evidence(clean):
    result = hparams(pl.concat([sweep([1e9], [1e11], [1e-4], [4e6]), sweep()]), **TARGET)
    assert (result.lr, result.batch_size) == (clean.lr, clean.batch_size)
    assert [(finding.code, finding.rows) for finding in result.findings] == [("not-swept", (1,))]


def test_one_size_admits_that_it_cannot_reach_another():
    table = sweep(sizes=[1e8], lengths=[4e9])
    assert hparams(table).lr.value == approx(best_lr(1e8, 4e9), rel=0.01)
    assert not warnings(hparams(table))
    far = hparams(table, **TARGET)
    assert "exponents-assumed" in warnings(far) and far.lr.high / far.lr.low > 20


def test_every_way_to_give_the_batch_agrees(clean):
    sequences = sweep().with_columns(batch_size=pl.col("batch_tokens") / 2048).drop("batch_tokens")
    assert same(hparams(sequences, assume={"context": 2048}, **TARGET), clean)
    counted = sequences.with_columns(steps=(pl.col("tokens") / pl.col("batch_size") / 2048).round())
    assert same(hparams(counted, **TARGET), clean, 0.01)
    assert same(hparams(counted.drop("tokens"), assume={"context": 2048}, **TARGET), clean, 0.01)
    with pytest.raises(InputError, match="--assume context=2048"):
        hparams(sequences, **TARGET)


def test_logs_give_the_same_advice_as_their_ends():
    ends = sweep(sizes=[1e8, 2e8], lengths=[1e9, 4e9], batches=[2e5])
    share = pl.col("share")
    logs = (
        ends.with_columns(run=pl.format("run-{}", pl.int_range(pl.len())))
        .join(pl.DataFrame({"share": np.arange(1, 31) / 30}), how="cross")
        .with_columns(
            tokens=pl.col("tokens") * share, loss=pl.col("loss") + 1 - share, lr=pl.col("lr") * (31 / 30 - share)
        )
    )
    assert same(hparams(logs.drop("share"), **TARGET), hparams(ends, **TARGET))


def test_rows_can_be_left_out_and_runs_narrowed():
    result = hparams(sweep(), leave_out=np.array([1, 2]))
    assert sum(cell.runs for cell in result.optima) == len(sweep()) - 2
    runs = scaleplan.read_runs(sweep())
    assert same(hparams(runs.take(runs["params"] < 4e8), **TARGET), hparams(sweep(sizes=[5e7, 1e8, 2e8]), **TARGET))


@given(st.floats(0.01, 100), st.floats(0.1, 10), st.integers(0, 99))
def test_units_and_row_order_do_not_matter(rate_unit, loss_unit, seed):
    table = sweep(sizes=[1e8, 4e8], lengths=[1e9, 4e9], noise=1e-3, seed=seed)
    changed = table.with_columns(pl.col("lr") * rate_unit, pl.col("loss") * loss_unit).sample(
        fraction=1, shuffle=True, seed=0
    )
    first, second = (hparams(each, draws=100, **TARGET) for each in (table, changed))
    assert second.lr.value == approx(rate_unit * first.lr.value, rel=1e-5)


@given(st.integers(0, 10_000), st.integers(3, 60), st.sampled_from([0, 1e-3, 0.05, 1]))
def test_any_scrap_of_a_sweep_gives_an_answer_or_a_message(seed, rows, noise):
    table = sweep(sizes=[1e8, 4e8], lengths=[1e9, 4e9], noise=noise, seed=seed, cliff=3).sample(rows, seed=seed)
    try:
        result = hparams(table, draws=100, **TARGET)
    except InputError:
        return
    assert 0 < result.lr.low <= result.lr.value <= result.lr.high < np.inf
    assert str(result) and all(draw().spec() for draw in catalogue(result).values())


def test_presets_give_their_published_values():
    step = hparams("preset:steplaw", params="1B", tokens="100B")
    assert (step.lr.value, step.batch_size.value) == approx((1.6325e-3, 1.1077e6), rel=1e-4)
    deep = hparams("preset:deepseek", compute=8.49e22)
    assert (deep.lr.value, deep.batch_size.value) == approx((4.244e-4, 9.235e6), rel=1e-3)
    assert step.lr.low is None and "unknown" in str(step)
    assert same(hparams("preset:deepseek", params=1e9, tokens=8.49e22 / 6e9), deep)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (sweep(rates=[1e-3]), TARGET, "only one learning rate, 0.001,"),
        (sweep(rates=RATES[:2]), TARGET, "at most two learning rates"),
        ("example:simulated", TARGET, "no column of learning rates"),
        (sweep(), {"params": 1e9}, "depend on tokens"),
        (sweep(lengths=[1e9]).drop("tokens"), TARGET, "no column for tokens"),
        (sweep(), {"params": -1, "tokens": 1}, "above zero"),
        (sweep().rename({"tokens": "flops"}).drop("params"), {}, "only flops"),
        (sweep(), {"seed": -1}, "seed"),
        (sweep(), {"draws": 0}, "draws"),
        (sweep(), {"parms": 1}, "Did you mean params"),
        (sweep(), {"leave_out": [9999]}, "no run in row 9999"),
        ("preset:chinchilla", TARGET, "steplaw, deepseek"),
        ("preset:steplaw", {}, "needs both"),
        ("preset:steplaw", {**TARGET, "within": 0.01}, "Only a sweep"),
        ("preset:steplaw", {**TARGET, "where": {"a": 1}}, "Only a table"),
        (None, TARGET, "Give a source"),
        (None, {"width": 4096}, "needs base_width"),
    ],
)
def test_bad_input_names_its_cause(source, options, cause):
    with pytest.raises(InputError, match=cause):
        hparams(source, **options)


def test_a_plan_gets_the_same_settings_without_the_file(tmp_path, clean):
    sweep().write_csv(path := tmp_path / "sweep.csv")
    runs = scaleplan.read_runs(path)
    path.unlink()
    settings, findings = settings_for(runs, 1e9, 1e11, 0.9, 0)
    assert has_sweep(runs) and not findings and same(settings, clean)
    assert msgspec.json.decode(msgspec.json.encode(settings), type=Settings) == settings
    assert str(settings.lr) in plan_facts(settings)[0][1]
    assert not has_sweep(scaleplan.read_runs("example:simulated"))
    nothing, (why,) = settings_for(scaleplan.read_runs(sweep(rates=[1e-3])), 1e9, 1e11)
    assert nothing is None and "only one learning rate" in why.message


def test_asking_for_a_sweep_imports_nothing_heavy():
    code = "import sys, scaleplan.forecasts.hparams.settings; assert 'polars' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_command_and_its_example(command):
    assert scaleplan.read_runs("example:sweep")["loss"] == approx(scaleplan.read_runs(example())["loss"])
    words = ("hparams", "example:sweep", "--params", "1B", "--tokens", "100B")
    found = json.loads(command(*words, "--json")[1])
    assert found["lr"]["low"] < LR < found["lr"]["high"] and found["batch_size"]["value"] == approx(BATCH, rel=0.05)
    assert command(*words) == command(*words) and "Warning" not in command(*words)[1]
    assert command("plan", "example:sweep", "--compute", "1e21")[0] == 0
    assert command("hparams")[0] == 2


def test_hidden_real_sizes(data):
    table, regrets = pl.read_csv(data / "steplaw_dense.csv"), {}
    for (params, tokens), cell in table.group_by("params", "tokens"):
        advice = hparams(table.filter(pl.col("params") != params), params=params, tokens=tokens, draws=100)
        tried = np.log(cell.select("lr", "batch_size_tokens").to_numpy() / [advice.lr.value, advice.batch_size.value])
        regret = cell["loss"][int((tried**2).sum(axis=1).argmin())] / cell["loss"].min() - 1
        regrets.setdefault(params, []).append(regret)
    assert np.concatenate(list(regrets.values())).mean() < 0.001
    assert np.mean(regrets[max(regrets)]) < 0.002
