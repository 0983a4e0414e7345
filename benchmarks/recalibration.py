"""Recalibration from one of Gadre's corpora to another, with three new runs.

    python benchmarks/recalibration.py

The earlier fit has all the runs of one corpus. The new runs are of another, whose 1.4B and 6.9B runs are hidden.
"""

from itertools import permutations

import numpy as np
from studies import columns, score, show, table

import scaleplan

CORPORA = ("c4_original", "rpj", "rw_original")
NEW_RUNS = {"79M to 411M at 20 tokens per parameter": (20, 20, 20), "the same sizes at 80, 10 and 40": (80, 10, 40)}


def three_runs(runs, ratios):
    sizes = np.unique(runs[:, 0])[1:4]
    picks = [
        np.abs(np.log(runs[:, :2] / [size, size * ratio])).sum(axis=1).argmin()
        for size, ratio in zip(sizes, ratios, strict=True)
    ]
    return runs[picks]


def backtest(loss, ratios):
    results = []
    for old, new in permutations(CORPORA, 2):
        earlier = scaleplan.fit(columns(table("gadre_overtraining", loss, dataset=old)))
        runs = table("gadre_overtraining", loss, dataset=new)
        few, hidden = three_runs(runs, ratios), runs[runs[:, 0] > 1e9]
        kept, moved = (
            fit.predict(params=hidden[:, 0], tokens=hidden[:, 1])
            for fit in (earlier, scaleplan.fit(columns(few), prior=earlier))
        )
        ratio = np.exp(np.log(few[:, 2] / earlier.predict(params=few[:, 0], tokens=few[:, 1]).value).mean())
        forecasts = ((moved, 1), (kept, ratio), (kept, 1))
        results.append([score(f.low * by, f.value * by, f.high * by, hidden[:, 2]) for f, by in forecasts])
    return np.mean(results, axis=0)


if __name__ == "__main__":
    for loss in ("loss", "loss_paloma_redpajama"):
        for design, ratios in NEW_RUNS.items():
            print(f"{loss}; {design}")
            show("", "error", "coverage", "width", "score")
            labels = ("--prior", "the earlier fit, rescaled", "the earlier fit as it is")
            for label, figures in zip(labels, backtest(loss, ratios), strict=True):
                show(f"  {label}", *figures)
