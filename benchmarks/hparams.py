"""The advice on hidden real sweeps, the coverage of its intervals, and its speed.

python benchmarks/hparams.py [real] [simulated] [critical] [transfer] [speed]
"""

import subprocess
import sys
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from hparams_worlds import DESIGNS, World
from studies import DATA, seconds, show

import scaleplan

STEPLAW = DATA / "steplaw_dense.csv"
WORLDS = range(1000, 1150)
"""The method was chosen on the worlds below 100."""


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def regret(cell, advice):
    """Of the hidden run nearest to the advice, in percent."""
    apart = (cell["lr"] / advice.lr.value).log() ** 2 + (cell["batch_size_tokens"] / advice.batch_size.value).log() ** 2
    return 100 * (cell["loss"][apart.arg_min()] / cell["loss"].min() - 1)


def real():
    table, scores = pl.read_csv(STEPLAW), []
    for (params, tokens), cell in table.group_by("params", "tokens", maintain_order=True):
        advice = scaleplan.hparams(table.filter(pl.col("params") != params), params=params, tokens=tokens)
        presets = [
            scaleplan.hparams(f"preset:{name}", params=params, tokens=tokens) for name in ("deepseek", "steplaw")
        ]
        (own,), best = scaleplan.hparams(cell).optima, cell.sort("loss").row(0, named=True)
        held = [holds(advice.lr, own.lr), holds(advice.batch_size, own.batch_size)]
        held += [holds(advice.lr, best["lr"]), holds(advice.batch_size, best["batch_size_tokens"])]
        widths = [np.sqrt(each.high / each.low) for each in (advice.lr, advice.batch_size)]
        scores.append([params, *(regret(cell, each) for each in (advice, *presets)), *held, *widths])
    scores = np.array(scores)
    show("Size left out: % above the best loss", "ours", "target", "DeepSeek", "Step Law")
    sizes = {f"  {size / 1e6:,.0f}M": scores[:, 0] == size for size in np.unique(scores[:, 0])}
    for label, among in {**sizes, "  all 17 cells": scores[:, 0] > 0}.items():
        ours, *presets = (f"{mean:.3f}" for mean in scores[among, 1:4].mean(axis=0))
        show(label, ours, {"  1,074M": "0.2", "  all 17 cells": "0.1"}.get(label, ""), *presets)
    show("90% intervals, of 17", "rate", "batch")
    show("  hold the hidden cell's fitted best", *map(int, scores[:, 4:6].sum(axis=0)))
    show("  hold its single best run", *map(int, scores[:, 6:8].sum(axis=0)))
    show("  reach, as a factor either way", *scores[:, 8:].mean(axis=0))


def simulated():
    columns = ("% above", "rate held", "batch held", "rate factor", "% at low", "% at high")
    show("Simulated, at 4x the largest size", *columns)
    for name, design in DESIGNS.items():
        scores = []
        for world in map(World, WORLDS):
            table, (params, tokens, bowl, best) = world.sweep(design), world.target(design)
            advice = scaleplan.hparams(table, params=params, tokens=tokens, draws=1000)
            lr, batch = advice.lr, advice.batch_size
            lost = world.excess(lr.value, batch.value, bowl) - world.excess(*best, bowl)
            batch_held = holds(batch, best[1]) if design.batches > 1 else np.nan
            scores.append([100 * lost, holds(lr, best[0]), batch_held, np.sqrt(lr.high / lr.low)])
            ends = world.excess(best[0] * np.divide(advice.lr_range, lr.value), best[1], bowl)
            scores[-1] += list(100 * (ends - world.excess(*best, bowl)))
        median, mean = np.median(scores, axis=0), np.mean(scores, axis=0)
        show(f"  {name}", f"{median[0]:.3f}", *mean[1:3], *median[3:])
    print(f"  Medians over {len(WORLDS)} worlds. The last two are what the ends of the rate's 0.1% range really cost.")


def critical():
    random, batch, held = np.random.default_rng(0), 2.0 ** np.arange(17, 23), []
    for _ in range(200):
        size, noise = np.exp(random.uniform(np.log([3e5, 0.01]), np.log([2e6, 0.1])))
        steps = 1e9 * (1 / batch + 1 / size) * np.exp(random.normal(0, noise, len(batch)))
        pair = np.repeat(batch[[0, -1]], 30)
        norms = {"batch_tokens": pair, "grad_norm": np.sqrt((1 + size / pair) * random.gamma(25, 1 / 25, len(pair)))}
        params, tokens, lr, swept = np.array(list(product([1e8, 3e8], [1e9, 3e9, 9e9], [1e-3, 2e-3, 4e-3], batch))).T
        useful = tokens / (1 + swept / (size * np.sqrt(tokens / 3e9)))
        excess = 0.005 * np.log(lr / 2e-3) ** 2 + random.normal(0, noise / 100, len(lr))
        loss = (1.7 + 400 / params**0.34 + 410 / useful**0.28) * np.exp(excess)
        sweep = {"params": params, "tokens": tokens, "lr": lr, "batch_tokens": swept, "loss": loss}
        found = [
            scaleplan.hparams(steps=dict(zip(batch, steps, strict=True))),
            scaleplan.hparams(batches=norms),
            scaleplan.hparams(sweep, params=1e9, tokens=27e9, draws=1000),
        ]
        held.append([holds(each.critical.batch_size, size * k) for each, k in zip(found, (1, 1, 3), strict=True)])
    show("Critical batch, simulated", "steps", "norms", "sweep")
    show("  90% intervals hold", *np.mean(held, axis=0))


def transfer():
    verdicts = ("transferred", "unclear", "drifted")
    show("Transfer over four widths, simulated", *verdicts)
    width, lr = np.array(list(product([128, 256, 512, 1024], 2.0 ** np.arange(-12, -3)))).T
    for exponent in (0, -0.5, -1):
        found = []
        for world in map(World, WORLDS):
            best = np.log(6e-3) + exponent * np.log(width / 360) + np.repeat([world.model()[0] for _ in range(4)], 9)
            excess = world.excess(lr, 1.0, [best, 0]) + world.random.normal(0, world.noise, len(lr))
            table = {"width": width, "params": 96 * width**2, "lr": lr, "loss": 9 * width**-0.15 * np.exp(excess)}
            found.append(scaleplan.hparams(table, draws=1000).transfer.verdict)
        show(f"  best rate ~ width^{exponent}", *(found.count(verdict) / len(found) for verdict in verdicts))


def speed():
    def command(*words):
        return partial(subprocess.run, [sys.executable, "-m", "scaleplan", *words], check=True, capture_output=True)

    jobs = [command("hparams", STEPLAW, "--params", "1B", "--tokens", "100B")]
    jobs += [command("plan", path, "--compute", "1e23") for path in (STEPLAW, DATA / "chinchilla_240.csv")]
    ours, *plans = np.median([[seconds(job, 1)[0] for job in jobs] for _ in range(9)], axis=0)
    show("Whole command, seconds", "hparams", "plan", "ratio", "target")
    for label, plan in zip(("  plan on the same table", "  plan on chinchilla_240"), plans, strict=True):
        show(label, ours, plan, ours / plan, "2")
    for lengths in (2, 20, 200):
        table = World(0).sweep(DESIGNS["dense, 12 x 10"]._replace(lengths=1))
        scaled = [pl.DataFrame(table).with_columns(pl.col("tokens") * 1.05**step) for step in range(lengths)]
        show(f"  call on {480 * lengths:,} rows", f"{seconds(partial(scaleplan.hparams, pl.concat(scaled)), 3)[0]:.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, simulated, critical, transfer, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
