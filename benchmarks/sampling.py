"""The forecast of pass@k against its peers, on real and simulated problems, and the command's speed.

python benchmarks/sampling.py [real] [simulated] [speed]
"""

import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import minimize, nnls
from scipy.special import betaln, expit
from studies import DATA, seconds, show

import scaleplan

COUNTS = DATA / "monkeys_pythia_math_counts.csv"
TAKEN, TARGETS, SUBSAMPLES, PROBLEMS = 100, np.array([1000, 10_000]), 200, 128
EVERY_K, SPACED_K = np.arange(1, TAKEN + 1), np.array([1, 2, 5, 10, 20, 50, 100])


def measured(samples, correct, k):
    drawn = np.arange(k.max())
    return 1 - np.cumprod(np.maximum(samples - correct[:, None] - drawn, 0) / (samples - drawn), axis=1).mean(0)[k - 1]


def line(correct, k):
    passed = measured(TAKEN, correct, k).clip(1e-9, 1 - 1e-9)
    return np.exp(-np.exp(np.polyval(np.polyfit(np.log(k), np.log(-np.log(passed)), 1), np.log(TARGETS))))


def beta_binomial(correct):
    def misfit(logs):
        a, b = np.exp(logs)
        return (betaln(a, b) - betaln(a + correct, b + TAKEN - correct)).sum()

    a, b = np.exp(minimize(misfit, [-1, 3], method="L-BFGS-B", bounds=[(-8, 12)] * 2).x)
    return 1 - np.exp(betaln(a, b + TARGETS) - betaln(a, b))


def scores(models, truths):
    """For each model: each method's error, coverage and width, and each peer's error, in points at each target."""
    table = {
        "model": np.repeat(np.arange(len(models)), PROBLEMS),
        "samples": TAKEN,
        "correct": np.concatenate(models),
    }
    results = (scaleplan.sampling(table, method=method).models for method in ("line", "bayes"))
    for *forecasts, correct, truth in zip(*results, models, truths, strict=True):
        figures = []
        for model in forecasts:
            value, low, high = np.array([list(vars(model.curve.at(k)).values()) for k in TARGETS]).T
            figures += [abs(value - truth), (low <= truth) & (truth <= high), high - low]
        peers = line(correct, EVERY_K), line(correct, SPACED_K), beta_binomial(correct)
        yield 100 * np.array([*figures, *abs(peers - truth)])


def report(names, figures):
    """`figures` runs over repeats, names, scores and targets."""
    show("", "default", "", "", "method bayes", "", "", "peers' error")
    show("", *("error", "coverage", "width") * 2, "line", "line 1,2,5", "beta")
    for name, own in zip(names, figures.mean(axis=(0, 3)), strict=True):
        show(name, *own.tolist())
    for k, own in zip(TARGETS, figures.mean(axis=(0, 1)).T, strict=True):
        show(f"All, k = {k:,}", *own.tolist())
    show("All", *figures.mean(axis=(0, 1, 3)).tolist())


def real():
    first = scaleplan.sampling(COUNTS, where={"model": "Pythia 12B"}, k=100).pass_at_k.value
    print(f"Pythia 12B, pass@100: {first:.6f} (published: 0.483429)")
    print(f"\nPythia on MATH, from {TAKEN} samples, over {SUBSAMPLES} subsamples")
    full = {
        name: own["correct"].to_numpy() for (name,), own in pl.read_csv(COUNTS).group_by("model", maintain_order=True)
    }
    truths, figures = [measured(10_000, correct, TARGETS) for correct in full.values()], []
    for seed in range(SUBSAMPLES):
        random = np.random.default_rng(seed)
        figures.append([*scores([random.hypergeometric(c, 10_000 - c, TAKEN) for c in full.values()], truths)])
    report(full, np.array(figures))
    show("Target", *("<= line", ">= 85", "<= 25") * 2)


def lawful(random):
    """Chances whose pass@k is exp(-a k^-b), as nearly as any can be."""
    a = np.exp(random.uniform(np.log(0.7), np.log(8)))
    k, chances = np.geomspace(1, 1e6, 40)[:, None], expit(np.arange(-24, 5, 0.5))
    law = np.exp(-a * k ** -random.uniform(0.08, min(0.5, 1.4 / a)))
    terms = np.vstack([(1 - (1 - chances) ** k) / np.sqrt(law), np.full(len(chances), 10), 0.03 * np.eye(len(chances))])
    weights = nnls(terms, np.concatenate([np.sqrt(law[:, 0]), [10], np.zeros(len(chances))]))[0]
    return random.choice(chances, PROBLEMS, p=weights / weights.sum())


def shapes(random):
    """Each problem's chance of success, under difficulties of many shapes."""
    among, centre = random.uniform, random.uniform(-9, -3)
    easy = random.random(PROBLEMS) < among(0.2, 0.6)
    clusters = random.normal(among(-4, -1), 1.2, PROBLEMS), random.normal(among(-11, -6), 2, PROBLEMS)
    possible = random.random(PROBLEMS) > among(0.05, 0.3)
    return {
        "The line is right": lawful(random),
        "Beta": random.beta(among(0.08, 0.6), np.exp(among(1, 4.5)), PROBLEMS),
        "Scaled beta": random.beta(among(0.1, 0.6), among(1.5, 5), PROBLEMS) * np.exp(among(-4, -0.5)),
        "Normal log odds": expit(random.normal(centre, among(1.5, 4), PROBLEMS)),
        "Logistic log odds": expit(random.logistic(centre, among(1, 2.5), PROBLEMS)),
        "Gumbel log odds": expit(centre - random.gumbel(0, among(1.5, 4), PROBLEMS)),
        "Uniform log odds": expit(among(among(-18, -8), among(-4, 0), PROBLEMS)),
        "Student log odds": expit(centre + among(1.2, 3) * random.standard_t(3, PROBLEMS)),
        "Two clusters": expit(np.where(easy, *clusters)),
        "Some impossible": expit(random.normal(centre + 1, among(1.5, 3), PROBLEMS)) * possible,
        "Easy or impossible": random.beta(2, 3, PROBLEMS) * ~easy,
        "All alike": np.full(PROBLEMS, np.exp(among(-8, -2))),
    }


def simulated():
    print("\nSimulated problems, 30 sets of each shape")
    random, figures = np.random.default_rng(100), []
    for _ in range(30):
        chances = shapes(random)
        truths = [1 - ((1 - each[:, None]) ** TARGETS).mean(axis=0) for each in chances.values()]
        figures.append([*scores([random.binomial(TAKEN, each) for each in chances.values()], truths)])
    report(chances, np.array(figures))


def command(*words):
    work = partial(
        subprocess.run, [sys.executable, "-m", "scaleplan", *map(str, words)], check=True, capture_output=True
    )
    return seconds(work, 5)[0]


def single_samples(rows):
    random = np.random.default_rng(0)
    problem = np.arange(rows) // 1000
    correct = random.random(rows) < random.beta(0.4, 2, rows // 1000)[problem]
    answer, score = np.where(correct, 0, random.geometric(0.2, rows)), correct + random.standard_normal(rows)
    return pl.DataFrame({"problem": problem, "correct": correct, "answer": answer, "verifier": score})


def speed():
    print()
    show("Whole command", "seconds", "x main job", "target")
    main = command("plan", DATA / "chinchilla_240.csv", "--compute", "1e23")
    show("plan, the main job", main)
    for label, words in (("one model", ("--where", "model=Pythia 12B")), ("seven models", ())):
        for k in (100, 100_000):
            taken = command("sampling", COUNTS, "--k", k, *words)
            show(f"sampling, {label}, k = {k:,}", taken, taken / main, "<= 2")
    show("A CSV file with a row for each sample", "seconds", "per million", "arrays, MB")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (250_000, 1_000_000):
            table, path = single_samples(rows), Path(folder) / "samples.csv"
            for label, columns in (("pass@k", table.columns[:2]), ("with votes and scores", table.columns)):
                table[columns].write_csv(path)
                taken = seconds(partial(scaleplan.sampling, path), 1)[0]
                tracemalloc.start()
                scaleplan.sampling(path)
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                show(f"{rows:,} samples, {label}", taken, taken * 1e6 / rows, peak / 1e6)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("real", "simulated", "speed"):
        {"real": real, "simulated": simulated, "speed": speed}[part]()
