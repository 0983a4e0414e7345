"""A simulated mixture of experts that does the work of a dense model twice its active size."""

import numpy as np
import polars as pl
import pytest
from synthetic import codes, grid, hoffmann, holds

import scaleplan

DENSE = pl.DataFrame(grid()).with_columns(active_params="params", experts=1)
SPARSE = pl.DataFrame(grid(lambda params, tokens: hoffmann(2 * params, tokens), seed=1)).with_columns(
    params=5 * pl.col("params"), active_params="params", experts=8
)


def best(size_factor, compute):
    size = np.geomspace(1e7, 1e12, 20_001)
    losses = hoffmann(size_factor * size, compute / 6 / size)
    return losses.min(), size[losses.argmin()]


@pytest.mark.parametrize("name", ["dense", "standard"])
def test_the_order_of_the_groups_names_does_not_pick_the_law(name):
    table = pl.concat([DENSE.with_columns(arch=pl.lit(name)), SPARSE.with_columns(arch=pl.lit("moe"))])
    found = scaleplan.compare(table, by="arch", compute=1e22, draws=300)
    assert found.winner == "moe" and holds(found.groups[1].multiplier, 2)
    assert [scaleplan.plan(fit, compute=1e22).experts for fit in found.fits.values()] == [1, 8]


def test_a_small_pilot_of_experts_leans_on_the_dense_law():
    table = pl.concat([DENSE.with_columns(arch=pl.lit("dense")), SPARSE[2::8].with_columns(arch=pl.lit("moe"))])
    found = scaleplan.compare(table, by="arch", compute=1e22, draws=300)
    assert found.fits["moe"].law.inputs == ("active_params", "tokens") and holds(found.groups[1].multiplier, 2)


def test_a_group_with_several_counts_of_experts_is_refused():
    both = pl.concat([DENSE, SPARSE])
    with pytest.raises(scaleplan.InputError, match="several counts of experts"):
        scaleplan.compare(pl.concat([both.with_columns(dataset=pl.lit(name)) for name in "ab"]), draws=0)


def test_a_dense_prior_is_moved_onto_the_active_size():
    plan = scaleplan.plan(SPARSE, prior=scaleplan.fit(grid(), draws=300), compute=1e22, draws=300)
    loss, size = best(2, 1e22)
    assert plan.experts == 8 and holds(plan.loss, loss) and holds(plan.active_params, size)


def test_a_total_count_that_stands_for_the_active_one_is_a_warning():
    table = SPARSE.select("experts", "tokens", "loss", total_params="params")
    assert "size-taken-as-active" in codes(scaleplan.fit(table, draws=0), "warning")


def test_profiles_spend_their_flops_on_the_active_size():
    compute = np.repeat([1e18, 1e19, 1e20], 7)
    size = np.concatenate([best(2, each)[1] * np.geomspace(0.25, 4, 7) for each in compute[::7]])
    tokens = compute / 6 / size
    table = {"params": 5 * size, "active_params": size, "tokens": tokens, "loss": hoffmann(2 * size, tokens)}
    valleys = scaleplan.isoflop(table, compute=1e21, draws=0).valleys
    assert valleys.tokens.value == pytest.approx(1e21 / 6 / best(2, 1e21)[1], rel=0.05)
