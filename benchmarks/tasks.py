"""Task forecasts: on the studies that the method was chosen on, on the OLMo ladder's targets, and their speed.

python benchmarks/tasks.py [development] [targets] [speed]
"""

import subprocess
import sys
import warnings

import numpy as np
import polars as pl
from scipy.optimize import curve_fit
from studies import DATA, seconds, show

import scaleplan
from scaleplan.fitting.methods import Recipe
from scaleplan.forecasts.tasks.fitting import fit_tasks
from scaleplan.forecasts.tasks.law import at_points, mean_accuracy

LADDER = DATA / "olmo_ladder_final.csv"
NAMES = ("mmlu", "hellaswag", "arc_challenge", "arc_easy", "piqa", "csqa", "socialiqa", "openbookqa")
EIGHT = [f"acc_{name}" for name in NAMES]
SIZE, TOKENS = pl.col("params"), pl.col("tokens")
DRAWS, TIMED_DRAWS = 1000, 50


def cuts():
    """(study, the runs that are fitted, the runs that are forecast, the tasks). None holds a 7B or 13B OLMo."""
    ladder, multiple = pl.read_csv(LADDER).filter(pl.col("role") != "target"), pl.col("chinchilla_multiple")
    large = ladder.filter(SIZE > 2e9, multiple >= 2)
    for size, most in ((2e9, 10), (1e9, 10), (5e8, 10), (1e9, 2), (2e9, 2), (1e9, 5)):
        yield "OLMo, to 3B", ladder.filter(SIZE.lt(size), multiple <= most, role="fit"), large, EIGHT
    for runs in pl.read_csv(DATA / "gadre_overtraining.csv").partition_by("dataset"):
        for most in (640, 80):
            yield "Gadre", runs.filter(SIZE < 1e9, pl.col("token_multiplier") <= most), runs.filter(SIZE > 1e9), None
    runs = pl.read_csv(DATA / "gemstones_checkpoints.csv")
    large = runs.filter(SIZE > 1.5e9, pl.col("step") == pl.col("step").max())
    for size, tokens in ((6e8, 1.1e11), (2e8, 4e11), (6e8, 4.1e10), (1.2e9, 1.1e11)):
        yield "Gemstones", runs.filter(SIZE.lt(size), TOKENS.lt(tokens)), large, None


def scored(laws, hidden):
    """(run, figure), for the mean of these tasks: the error, whether the interval holds, and its half-width."""
    points = {name: hidden[name].cast(float).to_numpy() for name in ("params", "tokens")}
    forecast = mean_accuracy(laws, at_points(points), (len(hidden),))
    measured = hidden.select(law.metric for law in laws).to_numpy().mean(axis=1)
    inside = (forecast.low <= measured) & (measured <= forecast.high)
    return 100 * np.stack([forecast.value - measured, inside, (forecast.high - forecast.low) / 2], axis=1)


def summary(label, scores):
    error, inside, width = np.concatenate(scores).T
    show(label, len(error), np.abs(error).mean(), error.mean(), inside.mean(), width.mean())


def development():
    show("In points, on the studies it was chosen on", "forecasts", "error", "bias", "% inside", "half-width")
    scores = {}
    for study, fitted, hidden, metrics in cuts():
        laws = list(fit_tasks(scaleplan.read_runs(fitted), metrics, Recipe(draws=DRAWS)).values())
        for law in laws:
            kind = "forecastable" if law.forecastable else "not forecastable"
            scores.setdefault(f"{study}: {kind}", []).append(scored([law], hidden))
        scores.setdefault(f"{study}: mean of all tasks", []).append(scored(laws, hidden))
    for label in sorted(scores):
        summary(label, scores[label])


def targets():
    hidden = pl.read_csv(LADDER).filter(role="target").sort("params")
    laws = fit_tasks(scaleplan.read_runs(LADDER, where={"role": "fit"}), EIGHT)
    scores = {name: scored([law], hidden) for name, law in laws.items()}
    show("In points, on OLMo's targets", "error 7B", "error 13B", "inside", "half-width")
    for name, own in scores.items():
        show(name, *own[:, 0].tolist(), f"{own[:, 1].sum() / 100:.0f} of 2", own[:, 2].mean())
    error, inside, width = np.concatenate(list(scores.values())).T
    show("", "measured", "target")
    show("Mean error (the paper's is 4.0)", np.abs(error).mean(), "<= 3.3")
    show("Inside their 90% intervals, of 16", round(inside.sum() / 100), ">= 13")
    show("Mean half-width", width.mean(), "<= 7")


def curve_fit_loop(runs, draws):
    """The paper's two steps for each task, refitted to resamples from a warm start."""

    def law(x, a, b, alpha, beta, floor):
        return np.exp(a - alpha * x[0]) + np.exp(b - beta * x[1]) + floor

    def link(loss, height, middle, slope, chance):
        return height / (1 + np.exp(slope * (loss - middle))) + chance

    def fitted(function, x, y, start, bounds):
        try:
            return curve_fit(function, x, y, start, bounds=bounds, max_nfev=200)[0]
        except RuntimeError:
            return start

    random, scales = np.random.default_rng(0), np.log([runs.numbers("params"), runs.numbers("tokens")])
    for metric in (name for name in runs.table.columns if name.startswith("acc_")):
        loss, accuracy = runs.numbers(metric.replace("acc_", "bpb_")), runs.numbers(metric)
        starts, bounds = [[3, 5, 0.2, 0.3, 0.4], [0.6, loss.min(), 4, 0.25]], [(0, np.inf), (0, [1, 10, 100, 1])]
        for draw in range(draws):
            rows = random.integers(len(loss), size=len(loss)) if draw else np.arange(len(loss))
            first = fitted(law, scales[:, rows], loss[rows], starts[0], bounds[0])
            second = fitted(link, loss[rows], accuracy[rows], starts[1], bounds[1])
            starts = starts if draw else [first, second]


def speed():
    def command(*words):
        line = [sys.executable, "-m", "scaleplan", words[0], LADDER, "--where", "role=fit", *words[1:]]
        return seconds(lambda: subprocess.run(line, check=True, capture_output=True), 7)[0]

    main, point = command("plan", "--compute", "1e23"), ("--params", "7B", "--tokens", "4T")
    show("Speed", "seconds", "ratio", "target")
    show("The main job", main)
    for label, words in {"one task": ("--metric", "acc_mmlu"), "ten tasks": ()}.items():
        own = command("tasks", *point, *words)
        show(f"The command, {label}", own, own / main, "<= 2")
    runs = scaleplan.read_runs(LADDER, where={"role": "fit"})
    own = seconds(lambda: scaleplan.tasks(runs, params="7B", tokens="4T", draws=DRAWS), 5)[0]
    with warnings.catch_warnings(action="ignore"):
        loop = seconds(lambda: curve_fit_loop(runs, TIMED_DRAWS), 1)[0] * DRAWS / TIMED_DRAWS
    show(f"A curve_fit loop, scaled up from {TIMED_DRAWS} draws", loop)
    show(f"Ten tasks with {DRAWS:,} draws each", own, loop / own, ">= 20")


if __name__ == "__main__":
    for part in (development, targets, speed):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
            print()
