"""The published studies that the benchmarks read, and the ways of hiding their largest runs.

Each benchmark takes the folder of published runs from SCALEPLAN_DATA; docs/figures.md lists the files.
"""

import os
import time
from pathlib import Path

import numpy as np
import polars as pl

DATA = Path(os.environ.get("SCALEPLAN_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))

# Each cut is (what is cut on, fit at or below, forecast from, forecast up to), as shares of the study's largest.
HEADLINE_CUTS = [("compute", 1 / 20, 1 / 2, 1), ("compute", 1 / 200, 1 / 2, 1), ("size", 1 / 6, 2 / 3, 1)]
OTHER_CUTS = [
    ("compute", 1 / 8, 1 / 2, 1),
    ("compute", 1 / 60, 1 / 2, 1),
    ("compute", 1 / 1000, 1 / 2, 1),
    ("compute", 1 / 100, 1 / 20, 1 / 5),
    ("compute", 1 / 1000, 1 / 100, 1 / 20),
    ("size", 1 / 3, 2 / 3, 1),
    ("size", 1 / 15, 2 / 3, 1),
    ("size", 1 / 15, 0.15, 0.4),
]


def table(name, loss="loss", **where):
    frame = pl.read_csv(DATA / f"{name}.csv", infer_schema_length=None)
    frame = frame.filter(**where) if where else frame
    return frame.select("params", "tokens", loss).drop_nulls().cast(pl.Float64).to_numpy()


def columns(runs):
    return dict(zip(("params", "tokens", "loss"), runs.T, strict=True))


def studies():
    """Ten tables from seven papers. A name starts with its paper, up to the first space."""
    repeats = pl.read_csv(DATA / "muennighoff_data_constrained.csv", infer_schema_length=None)
    return {
        "chinchilla": table("chinchilla"),
        "farseer": table("farseer"),
        "gemstones": table("gemstones_cooldown"),
        "olmo": table("olmo_ladder_final"),
        "muennighoff": table("muennighoff_data_constrained")[repeats["epochs"].to_numpy() <= 1.01],
        **{
            f"gadre {name}": table("gadre_overtraining", dataset=name) for name in ("c4_original", "rpj", "rw_original")
        },
        **{
            f"porian {name}": table("porian_isoflops", dataset=name, recipe="5_tuned_no_decay")
            for name in ("rw", "owt2")
        },
    }


def other_losses():
    """Two of those papers' runs again, scored on code, German and other text that they were not trained on."""
    losses = ("loss_openlm", "loss_paloma_dolma_100_programing_languages", "loss_paloma_ptb", "loss_val_de_en_100")
    return {
        **{
            f"gadre {corpus} {loss}": table("gadre_overtraining", loss, dataset=corpus)
            for corpus in ("c4_original", "rpj", "rw_original")
            for loss in losses
        },
        **{f"olmo {loss}": table("olmo_ladder_final", loss) for loss in ("loss_pile", "loss_wikitext103", "bpb_mmlu")},
    }


def untuned_recipes():
    return {
        f"porian {corpus} {recipe}": table("porian_isoflops", dataset=corpus, recipe=recipe)
        for corpus in ("rw", "owt2")
        for recipe in ("2_count_head_flops", "3_short_warmup", "4_cosine_decay")
    }


def cases(tables, cuts=HEADLINE_CUTS, fewest=10):
    """(study, fitted runs, hidden runs). Runs with under five tokens per parameter are not asked about."""
    for name, runs in tables.items():
        params, tokens, _ = runs.T
        for kind, fit_below, start, end in cuts:
            scale = params * tokens if kind == "compute" else params
            scale = scale / scale.max()
            seen, hidden = runs[scale <= fit_below], runs[(scale >= start) & (scale <= end) & (tokens >= 4.9 * params)]
            if len(seen) >= fewest and len(hidden) and all(len(set(values)) >= 3 for values in seen.T[:2]):
                yield name, seen, hidden


def score(low, value, high, measured, level=0.9):
    """Error, coverage, width and Gneiting and Raftery's interval score, each in percent."""
    low, high = np.log(low / measured), np.log(high / measured)
    miss = np.maximum(low, 0) + np.maximum(-high, 0)
    figures = [np.abs(value / measured - 1), miss == 0, high - low, high - low + 2 / (1 - level) * miss]
    return 100 * np.mean(figures, axis=1)


def seconds(work, repeats):
    """The median time, and the last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return float(np.median(times)), result


def show(label, *figures):
    cells = (f"{figure:12.2f}" if isinstance(figure, float) else f"{figure:>12}" for figure in figures)
    print(f"{label:44}{''.join(cells)}", flush=True)
