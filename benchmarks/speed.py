"""The engine against its peers, side by side in one run.

    python benchmarks/speed.py

It needs Python 3.12 or later, with scipy, simple-scaling-laws==0.2.0 and chinchilla==0.2.0 beside scaleplan.
"""

import compileall
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import minimize
from studies import DATA, columns, seconds, show, table

import scaleplan

DRAWS, DELTA = 4000, 1e-3
RUNS = table("chinchilla_240")
PAPER = {"law": "chinchilla", "method": "huber"}


def huber_and_gradient(theta, log_n, log_d, log_loss):
    log_e, log_a, log_b, alpha, beta = theta
    floor, size, data = np.exp(log_e), np.exp(log_a - alpha * log_n), np.exp(log_b - beta * log_d)
    loss = floor + size + data
    residual = np.log(loss) - log_loss
    clipped = np.clip(residual, -DELTA, DELTA)
    pull = clipped / loss
    gradient = [floor * pull.sum(), pull @ size, pull @ data, -pull @ (size * log_n), -pull @ (data * log_d)]
    return clipped @ (residual - clipped / 2), np.array(gradient)


def as_theta(coefficients):
    return np.array([*(np.log(coefficients[name]) for name in "EAB"), coefficients["alpha"], coefficients["beta"]])


def scipy_refits(start):
    logs, random = np.log(RUNS).T, np.random.default_rng(0)
    resamples = (tuple(logs[:, random.integers(len(RUNS), size=len(RUNS))]) for _ in range(DRAWS))
    return [minimize(huber_and_gradient, start, args=rows, jac=True, method="BFGS").x for rows in resamples]


def simple_scaling_laws_refits():
    import simple_scaling_laws

    names = ("model_size__n_params", "dataset_size__n_tokens", "test_loss__cross_entropy")
    frame = pl.DataFrame(dict(zip(names, RUNS.T, strict=True)))
    frame = frame.with_columns(training_run_id=pl.int_range(len(RUNS)).cast(pl.String))
    return partial(simple_scaling_laws.fit, frame, law="separable-power", n_draws=DRAWS, seed=0)


def chinchilla_fit(folder):
    from chinchilla import Chinchilla
    from chinchilla._metrics import log_huber

    params, tokens, loss = RUNS.T
    pl.DataFrame({"C": 6 * params * tokens, "N": params, "D": tokens, "loss": loss}).write_csv(Path(folder) / "df.csv")
    scales, exponents = np.linspace(1, 10, 5), np.linspace(0.1, 0.7, 5)
    grid = {"E": np.linspace(1, 2, 5), "a": scales, "b": scales, "alpha": exponents, "beta": exponents}
    peer = Chinchilla(folder, param_grid=grid, loss_fn=partial(log_huber, delta=DELTA), log_level=50)
    peer.fit()
    return peer.params


def process(*words):
    return partial(subprocess.run, [sys.executable, *map(str, words)], check=True, capture_output=True)


def compare(label, ours, theirs):
    show(label, f"{ours:.4f}", f"{theirs:.3f}", f"{theirs / ours:.1f}x")


def against_peers():
    fit = partial(scaleplan.fit, columns(RUNS))
    show("", "ours, s", "peer, s", "speed-up")
    one, best = seconds(partial(fit, **PAPER, draws=0), 41)
    start = as_theta({name: estimate.value for name, estimate in best.coefficients.items()})
    refits, default = seconds(partial(fit, **PAPER, draws=DRAWS), 11)[0], seconds(partial(fit, draws=DRAWS), 21)[0]
    compare("4,000 refits: SciPy BFGS loop", refits, seconds(partial(scipy_refits, start), 1)[0])
    peer = seconds(simple_scaling_laws_refits(), 3)[0]
    compare("4,000 refits: simple-scaling-laws", refits, peer)
    compare("4,000 default draws: simple-scaling-laws", default, peer)
    with tempfile.TemporaryDirectory() as folder:
        peer, found = seconds(partial(chinchilla_fit, folder), 1)
    compare("One fit: chinchilla", one, peer)
    theirs = huber_and_gradient(as_theta(found), *np.log(RUNS).T)[0]
    show("  its objective", f"{best.objective:.9f}", f"{theirs:.9f}")


def whole_process():
    compileall.compile_dir(Path(scaleplan.__file__).parent, quiet=1)  # as pip does when it installs
    plan = process("-m", "scaleplan", "plan", DATA / "chinchilla_240.csv", "--compute", "5.76e23")
    pairs = [(seconds(plan, 1)[0], seconds(process("-c", "import numpy"), 1)[0]) for _ in range(21)]
    ours, numpy = np.median(pairs, axis=0)
    show("`scaleplan plan`, and `import numpy`", f"{ours:.3f}", f"{numpy:.3f}", f"{ours / numpy:.1f}x")


def large_tables():
    """Each in a process of its own, for its peak memory."""
    script = (
        "import resource, sys, time, scaleplan; started = time.perf_counter();"
        "fit = scaleplan.fit(sys.argv[1], law=sys.argv[2], method=sys.argv[3], draws=1000);"
        "scaleplan.plan(fit, compute=1e23);"
        "peak = open('/proc/self/status').read().split('VmHWM:')[1].split()[0];"
        "print(time.perf_counter() - started, int(peak) / 1024, fit.runs_used)"
    )
    show("Simulated rows, 1,000 draws", "seconds", "peak MB", "rows used")
    for count in (1_000, 10_000, 100_000):
        random = np.random.default_rng(count)
        params = np.exp(random.uniform(17, 22, count)).round()
        tokens = (params * np.exp(random.uniform(1, 5, count))).round()
        loss = scaleplan.preset("chinchilla").predict(params=params, tokens=tokens).value
        loss *= np.exp(0.01 * random.standard_normal(count))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "runs.csv"
            pl.DataFrame({"params": params, "tokens": tokens, "loss": loss}).write_csv(path)
            for law, method in (("coupled", "bayes"), ("chinchilla", "huber")):
                elapsed, peak, used = process("-c", script, path, law, method)().stdout.decode().split()
                show(f"  {count:,} by {method}", float(elapsed), round(float(peak)), used)


if __name__ == "__main__":
    parts = {"peers": against_peers, "process": whole_process, "large": large_tables}
    for name in sys.argv[1:] or parts:
        parts[name]()
