from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import least_squares

from scaleplan import InputError, chart, hparams

from .sweeps import tuned_loss

BATCHES = 2.0 ** np.arange(16, 24)


def steps_to_loss(critical, least=1e9):
    return least / BATCHES + least / critical


@given(st.floats(1e5, 5e6), st.floats(1e8, 1e12))
def test_steps_on_the_hyperbola_give_its_corner(size, least):
    found = hparams(steps=dict(zip(BATCHES, steps_to_loss(size, least), strict=True))).critical
    assert (found.batch_size.value, found.least_tokens) == approx((size, least), rel=1e-5)
    for cost in found.costs:
        assert (cost.updates / found.least_updates - 1) * (cost.tokens / found.least_tokens - 1) == approx(1)
        assert cost.tokens_ratio.value == approx(cost.tokens / least, rel=1e-5)
        assert cost.updates_ratio.low <= cost.updates_ratio.value <= cost.updates_ratio.high


def test_noisy_steps_agree_with_scipy():
    steps = steps_to_loss(1e6) * np.exp(np.random.default_rng(0).normal(0, 0.1, len(BATCHES)))
    fitted = least_squares(lambda at: np.log((np.exp(at[0]) / BATCHES + np.exp(at[1])) / steps), [20, 7]).x
    found = hparams(batches={"batch_tokens": BATCHES, "steps": steps}).critical
    assert (found.least_tokens, found.least_updates) == approx(np.exp(fitted), rel=1e-3)
    assert chart(hparams(batches={"batch_tokens": BATCHES, "steps": steps})).title == "What a batch costs"


def test_two_norms_give_the_closed_form_and_no_interval():
    size = hparams(squared_norms="4=2,64=1.0625").critical.batch_size
    assert size.value == approx(4) and size.low is None


@pytest.mark.parametrize(("header", "power"), [("grad_norm", 0.5), ("grad_norm_squared", 1), ("train/gradNorm", 0.5)])
def test_norms_of_simulated_gradients(header, power):
    """A true gradient of norm 1, and noise of variance 5 in each of 40 directions: the scale is 200 sequences."""
    batch = np.repeat([32, 1024], 400)
    gradients = 40**-0.5 + np.random.default_rng(0).normal(size=(800, 40)) * np.sqrt(5 / batch[:, None])
    table = {"batch_size": batch, header: (gradients**2).sum(axis=1) ** power}
    size = hparams(batches=table, assume={"context": 1000}).critical.batch_size
    assert size.low < 200_000 < size.high < 1.2 * size.low


def test_training_curves_are_compared_at_one_loss():
    batch, tokens = np.array(list(product(BATCHES, np.geomspace(1e8, 3e10, 40)))).T
    table = {"batch_tokens": batch, "tokens": tokens, "loss": tuned_loss(1e8, tokens / (1 + batch / 1e6))}
    found = hparams(batches=table, target_loss=tuned_loss(1e8, 1e9)).critical
    assert (found.batch_size.value, found.least_tokens) == approx((1e6, 1e9), rel=0.005)
    assert hparams(batches=table).critical.batch_size.value == approx(1e6, rel=0.005)
    with pytest.raises(InputError, match="both sides of 1"):
        hparams(batches=table, target_loss=1)


def test_a_sweep_carries_its_critical_batch_to_the_run():
    grid = product([1e8, 3e8], [1e9, 2e9, 4e9, 8e9], [1e-3, 2e-3, 4e-3], BATCHES)
    params, tokens, lr, batch = np.array(list(grid)).T
    # The fewest tokens that are worth as much, where the critical batch is 40 times their root.
    root = np.sqrt((batch / 80) ** 2 + tokens) - batch / 80
    loss = tuned_loss(params, root**2) * np.exp(0.005 * np.log(lr / 2e-3) ** 2)
    table = pl.DataFrame({"params": params, "tokens": tokens, "lr": lr, "batch_tokens": batch, "loss": loss})
    size = hparams(table, params=1e9, tokens=1e11).critical.batch_size
    assert size.value == approx(40 * 1e11**0.5, rel=0.1) and size.low < 40 * 1e11**0.5 < size.high
    assert hparams(table.filter(pl.col("tokens") == 1e9)).critical is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": "1M=100"}, "two or more batch sizes"),
        ({"steps": "1M,2M"}, "with its figure"),
        ({"steps": "1M=1000,2M=500,4M=250"}, "far below the critical"),
        ({"steps": "1M=1000,2M=1000,4M=1100"}, "far above the critical"),
        ({"squared_norms": "4=1,64=2"}, "do not fall"),
        ({"squared_norms": "4=16,64=1"}, "nothing but noise"),
        ({"steps": "1M=9,2M=6", "squared_norms": "4=2,8=1.5"}, "not both"),
        ({"batches": {"batch_size": [32, 64], "steps": [9, 6]}}, "--assume context"),
        ({"batches": {"batch_tokens": [1e5, 1e6], "steps": [-9, 6]}}, "above zero"),
        ({"batches": {"batch_tokens": [1e5, 1e6], "other": [9, 6]}}, "steps, tokens or gradient norms"),
        ({"batches": {"batch_tokens": [1e5, 1e6], "steps": [9, 6], "params": [1e8, 1e9]}}, "several model sizes"),
        ({"batches": {"batch_tokens": [1e5, 1e6], "steps": [9, 6]}, "target_loss": 3}, "no curves"),
    ],
)
def test_what_cannot_place_a_critical_batch_says_why(options, cause):
    with pytest.raises(InputError, match=cause):
        hparams(**options)


def test_a_blank_measurement_is_named():
    result = hparams(batches={"batch_tokens": [1e5, 1e6, 2e6, 4e6], "steps": [11_000, 2000, None, 1250]})
    assert result.critical.batch_size.value == approx(1e6, rel=1e-4) and result.findings[0].rows == (3,)


def test_a_chart_never_replaces_the_measurements(command, tmp_path):
    (path := tmp_path / "steps.csv").write_text(text := "batch_tokens,steps\n256K,9000\n1M,3000\n4M,1500\n")
    assert command("hparams", "--batches", path, "--plot", path)[0] == 2 and path.read_text() == text


@pytest.mark.parametrize(
    ("header", "power"), [("grad_l2_norm", 1), ("grad_2.0_norm_total", 1), ("grad_norm_sq", 2), ("grad_norm^2", 2)]
)
def test_the_kind_of_norm_is_not_its_power(header, power):
    table = {"batch_tokens": BATCHES, header: (1 + 1e6 / BATCHES) ** (power / 2)}
    assert hparams(batches=table).critical.batch_size.value == approx(1e6)


def test_a_header_that_may_be_either_is_refused():
    with pytest.raises(InputError, match="a 2-norm or its square"):
        hparams(batches={"batch_tokens": BATCHES, "grad_norm_2": 1 + 1e6 / BATCHES})


def test_each_batch_counts_at_its_best_rate():
    steps = np.append(steps_to_loss(1e6), steps_to_loss(1e5))
    table = {"batch_tokens": np.tile(BATCHES, 2), "lr": np.repeat([1e-3, 1e-4], len(BATCHES)), "steps": steps}
    assert hparams(batches=table).critical.batch_size.value == approx(1e6, rel=1e-4)
