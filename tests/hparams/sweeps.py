"""Simulated sweeps with a known answer. `example:sweep` is `example()`, saved as CSV."""

from itertools import product

import numpy as np
import polars as pl

RATES, BATCHES = 2.0 ** np.arange(-11, -5), 2.0 ** np.arange(16, 22)


def best_lr(params, tokens):
    return 3e-3 * (params / 1e8) ** -0.4 * (tokens / 2e9) ** 0.1


def best_batch(tokens):
    return 2e5 * (tokens / 2e9) ** 0.5


def tuned_loss(params, tokens):
    return 1.82 + 482 / params**0.348 + 2085 / tokens**0.366


def sweep(
    sizes=(5e7, 1e8, 2e8, 4e8),
    lengths=(1e9, 4e9, 16e9),
    rates=RATES,
    batches=BATCHES,
    noise=0.0,
    seed=0,
    cliff=np.inf,
    rate_of=best_lr,
):
    """A tilted parabola of curvature 0.01 in the rate and 0.006 in the batch. Past `cliff` times the best, NaN."""
    params, tokens, lr, batch = np.array(list(product(sizes, lengths, rates, batches))).T
    up = np.log(batch / best_batch(tokens))
    over = np.log(lr / rate_of(params, tokens)) - 0.4 * up
    excess = 0.01 * over**2 / 2 + 0.006 * up**2 / 2 + np.random.default_rng(seed).normal(0, noise, len(lr))
    loss = np.where(over > np.log(cliff), np.nan, tuned_loss(params, tokens) * np.exp(excess))
    return pl.DataFrame({"params": params, "tokens": tokens, "lr": lr, "batch_tokens": batch, "loss": loss})


def example():
    table = sweep(sizes=(2.5e7, 5e7, 1e8, 2e8, 4e8), rates=5e-4 * 2.0 ** np.arange(7), noise=4e-4, cliff=9)
    return table.select(
        run=pl.format("simulated-{}", pl.int_range(1, pl.len() + 1)),
        params=pl.col("params").cast(int),
        tokens=pl.col("tokens").cast(int),
        lr="lr",
        batch_tokens=pl.col("batch_tokens").cast(int),
        loss=pl.col("loss").fill_nan(7.0).round(4),
    )
