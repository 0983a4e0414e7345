"""The default method on simulated runs, where the truth is known and unlike a language model's.

python benchmarks/simulated.py
"""

import numpy as np
from studies import show

import scaleplan
from scaleplan.checks.residuals import residual_tests
from scaleplan.fitting.sample import Sample
from scaleplan.laws import LAWS


def additive(E, A, B, alpha, beta):
    return scaleplan.from_coefficients({"E": E, "A": A, "B": B, "alpha": alpha, "beta": beta})


TRUTHS = {
    "Kaplan's, with no floor": scaleplan.preset("kaplan"),
    "additive, with no floor": additive(0, 12, 20, 0.1, 0.12),
    "a high floor": additive(10, 400, 410, 0.34, 0.28),
    "steep": additive(0.02, 300, 900, 0.45, 0.45),
    "alpha 0.5, beta 0.23": additive(1.7, 6000, 150, 0.5, 0.23),
    "alpha 0.22, beta 0.52": additive(1.9, 60, 60_000, 0.22, 0.52),
    "Hoffmann's": scaleplan.preset("chinchilla"),
}
DESIGNS = {
    "35 runs, 0.5% noise": {"noise": 0.005},
    "35 runs, 1% noise": {"noise": 0.01},
    "16 runs, 0.5% noise": {"noise": 0.005, "params": np.geomspace(5e7, 8e8, 4), "tokens_per_param": [5, 20, 60, 200]},
}
TARGET, SEEDS = 1e23, range(1000, 1060)


def clear_data(truth, design):
    best = scaleplan.plan(truth, compute=TARGET)
    point, results = {"params": best.params.value, "tokens": best.tokens.value}, []
    for seed in SEEDS:
        runs = scaleplan.simulate(truth, seed=seed, **design)
        fit = scaleplan.fit(runs, draws=500)
        loss, size = fit.predict(**point), scaleplan.plan(fit, compute=TARGET).params
        true_form = scaleplan.fit(runs, law=truth.law, method="huber", draws=0).predict(**point)
        holds = loss.low <= best.loss.value <= loss.high, size.low <= best.params.value <= size.high
        results.append([*holds, *(abs(each.value / best.loss.value - 1) for each in (loss, true_form))])
    *coverage, error, true_error = 100 * np.mean(results, axis=0)
    return *coverage, error, error / true_error


def ladder(truth, noise):
    """Six runs at 20 tokens per parameter, forecast at a hundred times their compute."""
    errors = []
    for seed in SEEDS[:20]:
        runs = scaleplan.simulate(truth, params=np.geomspace(2e7, 1e9, 6), tokens_per_param=20, noise=noise, seed=seed)
        forecast, true = (fit.predict(params=1e10, tokens=2e11).value for fit in (scaleplan.fit(runs, draws=0), truth))
        errors.append(abs(forecast / true - 1))
    return 100 * np.mean(errors)


def alarms(tables=400):
    """How often each residual test fires at the 5% level, on 35 runs with 0.5% noise."""
    params, ratio = (grid.ravel() for grid in np.meshgrid(2e7 * 2.0 ** np.arange(7), 5 * 2.0 ** np.arange(5)))
    points = {"params": params, "tokens": params * ratio}
    plain, rows = scaleplan.preset("chinchilla").predict(**points).value, np.arange(35)
    knee = np.quantile(plain, 0.2)
    worlds = {
        "the law holds": (plain, 0.005),
        "it holds, and small runs are noisier": (plain, 0.005 * (plain / np.median(plain)) ** 3),
        "the best fifth gains half as much": (np.maximum(plain, (plain + knee) / 2), 0.005),
        "beta turns from 0.28 to 0.56": (1.69 + 406 / params**0.34 + _bent(points["tokens"]), 0.005),
        "Busbridge's coupled law": (scaleplan.preset("busbridge").predict(**points).value, 0.005),
    }
    show("Alarms, in percent", "saturation", "exponent", "interaction")
    for name, (loss, noise) in worlds.items():
        random = np.random.default_rng(0)
        samples = (Sample(points, loss * np.exp(noise * random.standard_normal(35)), rows, rows) for _ in range(tables))
        fired = [
            [test.alarming for test in residual_tests(sample, LAWS["coupled"], seed)]
            for seed, sample in enumerate(samples)
        ]
        show(f"  {name}", *(100 * np.mean(fired, axis=0)))


def _bent(tokens):
    """A data term whose exponent is 0.28 at first and 0.56 past 3B tokens."""
    return 411 / tokens**0.28 * np.minimum(3e9 / tokens, 1) ** 0.28


if __name__ == "__main__":
    for title, design in DESIGNS.items():
        show(title, "loss held", "size held", "error", "/ true form")
        for name, truth in TRUTHS.items():
            show(f"  {name}", *clear_data(truth, design))
    show("Six runs on a ladder: error", "no noise", "0.05%", "0.2%")
    for name, truth in TRUTHS.items():
        show(f"  {name}", *(ladder(truth, noise) for noise in (0, 0.0005, 0.002)))
    alarms()
