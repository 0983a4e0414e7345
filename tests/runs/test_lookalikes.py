"""Tables that resemble another kind."""

import numpy as np
import polars as pl
import pytest
from synthetic import codes, grid, hoffmann

import scaleplan
from scaleplan import read_runs

RUNS = pl.DataFrame(grid())


@pytest.mark.parametrize("batch", ["gbs", "grad_accum", "unheard_of"])
def test_a_sweep_of_batches_is_no_log_and_keeps_its_tokens(batch):
    sweep = RUNS.join(pl.DataFrame({batch: [2, 4, 8]}), how="cross").with_columns(
        model=pl.col("params").cast(str), steps=(pl.col("tokens") / pl.col(batch) / 1e5).round()
    )
    assert set(read_runs(sweep)["tokens"]) == set(RUNS["tokens"])


@pytest.mark.parametrize("header", ["router_loss", "mtp_loss", "attn_entropy", "lb_loss"])
def test_an_auxiliary_loss_is_not_the_loss(header):
    table = RUNS.rename({"loss": "train_loss"}).with_columns(pl.lit(1.3).alias(header))
    assert read_runs(table).origins["loss"] == "train_loss"


@pytest.mark.parametrize(("wanted", "kept"), [(">=100", 2), (100, 1), ("!=50", 2), ("<150M", 2)])
def test_a_bare_bound_takes_its_headers_unit(wanted, kept):
    table = {"Params (M)": [50, 100, 200], "tokens": 1e9, "loss": [3.2, 3.1, 3.0]}
    assert len(read_runs(table, where={"Params (M)": wanted})) == kept


def test_a_growing_batch_is_summed():
    log = {"params": 1e8, "step": 100 * np.arange(1, 7), "batch_tokens": np.repeat([1e5, 4e5], 3)}
    log["val_loss"] = np.linspace(4, 3, 6)
    runs = read_runs(log | {"run": "a"}, checkpoints="keep")
    assert runs["tokens"].tolist() == [1e7, 2e7, 3e7, 7e7, 11e7, 15e7] and "batch-ramp" in codes(runs)
    for finished in (read_runs(log | {"run": "a"}, all_rows=True), read_runs(log | {"model": "a"})):
        assert finished["tokens"].max() == 600 * 4e5


def test_evenly_spaced_steps_under_one_total_are_a_log():
    log = {"model": "a", "params": 1e8, "steps": [100, 200, 300, 400], "total_tokens": 4e8, "loss": [4, 3.6, 3.3, 3.2]}
    assert read_runs(log, checkpoints="keep")["tokens"].tolist() == [1e8, 2e8, 3e8, 4e8]


def test_files_of_two_corpora_are_not_pooled_but_two_seeds_are():
    with pytest.raises(scaleplan.InputError, match="table 1 and table 2 differ consistently"):
        read_runs([RUNS, RUNS.with_columns(pl.col("loss") * 0.9)])
    assert len(read_runs([RUNS, pl.DataFrame(grid(seed=1))])) == 2 * len(RUNS)
    unlucky = RUNS.with_columns(pl.col("loss") * 1.012, seed=1)
    assert len(read_runs([RUNS.with_columns(seed=0), unlucky])) == 2 * len(RUNS)


def test_a_switch_that_moves_the_loss_is_a_mixture():
    table = pl.concat([RUNS.with_columns(pl.col("loss") * (1 - 0.05 * on), use_muon=on) for on in (False, True)])
    with pytest.raises(scaleplan.InputError, match="'use_muon' is False and True"):
        read_runs(table)


def test_leaving_a_run_out_of_profiles_keeps_the_other_curves():
    curves = (
        RUNS.with_row_index("run")
        .join(pl.DataFrame({"done": np.arange(1, 21) / 20}), how="cross")
        .select("run", "params", pl.col("tokens") * pl.col("done"))
    )
    curves = curves.with_columns(loss=hoffmann(pl.col("params"), pl.col("tokens")))
    envelope = scaleplan.isoflop(curves, leave_out=[20], draws=0).envelope
    assert envelope.exponent.value == pytest.approx(0.28 / 0.62, abs=0.06)


def test_epochs_give_the_unique_tokens_unless_every_run_states_the_same():
    table = {"params": 1e8, "tokens": [5e8, 1e9, 4e9], "epochs": [0.5, 1, 4], "loss": [3.4, 3.2, 3.0]}
    assert read_runs(table)["unique_tokens"].tolist() == [5e8, 1e9, 1e9]
    assert "unique_tokens" not in read_runs(table, column={"unique_tokens": ""})
    assert "unique_tokens" not in read_runs(table | {"epochs": 3})
    assert "unique_tokens" not in read_runs(table | {"max_steps": [500, 1000, 4000]})
