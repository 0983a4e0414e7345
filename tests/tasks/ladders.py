"""Simulated runs with task accuracies whose true values are known. `example:tasks` is `ladder()`."""

import numpy as np
import polars as pl

QUESTIONS = 5000


def loss(params, tokens):
    return 1.7 + 480 / params**0.35 + 2085 / tokens**0.37


def quiz_loss(params, tokens):
    """Facts need parameters."""
    return 0.45 + 400 / params**0.35 + 700 / tokens**0.37


def story_loss(params, tokens):
    """Fluency needs data."""
    return 0.5 + 90 / params**0.35 + 1100 / tokens**0.37


TRUTH = {
    "acc_quiz": lambda n, d: 0.25 + 0.65 / (1 + np.exp(4 * (quiz_loss(n, d) - 0.75))),
    "acc_story": lambda n, d: 0.25 + 0.65 / (1 + np.exp(8 * (story_loss(n, d) - 0.75))),
    "acc_sums": lambda n, d: np.exp(-3 * (loss(n, d) - 1.7)),
    "acc_logic": lambda n, d: 0.25 + 0 * n,
}


def ladder(seed=0, **truths):
    """Five sizes at four ratios of tokens to parameters. `truths` replace the usual tasks."""
    random = np.random.default_rng(seed)
    params = np.array([8e7, 1.6e8, 3.2e8, 6.4e8, 1.3e9]).repeat(4)
    tokens = params * np.tile([10, 20, 60, 200], 5)
    losses = {"loss": loss} | ({} if truths else {"bpb_quiz": quiz_loss, "bpb_story": story_loss})
    columns = {name: law(params, tokens) * np.exp(0.002 * random.standard_normal(20)) for name, law in losses.items()}
    for name, truth in (truths or TRUTH).items():
        columns[name] = random.binomial(QUESTIONS, truth(params, tokens)) / QUESTIONS
    return pl.DataFrame({"params": params.astype(int), "tokens": tokens.astype(int), **columns}).with_columns(
        pl.col(pl.Float64).round(4)
    )
