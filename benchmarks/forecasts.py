"""The default forecast on real runs larger than any that it was shown.

python benchmarks/forecasts.py
"""

import numpy as np
import polars as pl
from scipy.optimize import least_squares
from studies import DATA, OTHER_CUTS, cases, columns, other_losses, score, show, studies, table, untuned_recipes

import scaleplan

TABLES = studies()
HEADLINE = list(cases(TABLES))
OTHERS = list(cases(TABLES, OTHER_CUTS, fewest=6))


@scaleplan.law(E=(0, 20), A=(0, np.inf), B=(0, np.inf), alpha=(0, 2), beta=(0, 2))
def own_law(params, tokens, E, A, B, alpha, beta):
    return E + A / params**alpha + B / tokens**beta


def scored(fit, hidden, level=0.9):
    loss = fit.predict(params=hidden[:, 0], tokens=hidden[:, 1], level=level)
    return score(loss.low, loss.value, loss.high, hidden[:, 2], level)


def row(label, chosen, **recipe):
    figures = [scored(scaleplan.fit(columns(seen), **recipe), hidden) for _, seen, hidden in chosen]
    show(f"{label} ({len(figures)})", *np.mean(figures, axis=0))


def few_runs(count):
    """One of each case's three best runs, and others at random."""
    for index, (name, seen, hidden) in enumerate(HEADLINE):
        random, seen = np.random.default_rng(index), seen[np.unique(seen[:, :2], axis=0, return_index=True)[1]]
        order = np.argsort(seen[:, 2])
        if len(seen) >= count + 3:
            yield name, seen[[random.choice(order[:3]), *random.choice(order[3:], count - 1, replace=False)]], hidden


def compute_alone():
    """Each study's runs nearest 20 tokens per parameter, as loss against FLOPs."""
    figures = []
    for runs in TABLES.values():
        ladder = runs[np.abs(np.log(runs[:, 1] / runs[:, 0] / 20)) < 0.36]
        flops, loss = 6 * ladder[:, 0] * ladder[:, 1], ladder[:, 2]
        for cut in (10, 100):
            seen, hidden = flops <= flops.max(initial=0) / cut, flops >= flops.max(initial=0) / 2
            if len(set(flops[seen])) >= 4:
                found = scaleplan.fit({"flops": flops[seen], "loss": loss[seen]}).predict(flops=flops[hidden])
                figures.append(score(found.low, found.value, found.high, loss[hidden]))
    show(f"Loss against FLOPs alone ({len(figures)})", *np.mean(figures, axis=0))


def whole_files():
    """The files as they are, with run names and every other column, against their three bare columns."""
    files = [("gemstones_cooldown", {}), ("olmo_ladder_final", {})]
    files += [("gadre_overtraining", {"dataset": corpus}) for corpus in ("c4_original", "rpj", "rw_original")]
    whole, bare = [], []
    for name, where in files:
        frame = pl.read_csv(DATA / f"{name}.csv", infer_schema_length=None)
        frame, runs = frame.filter(**where) if where else frame, table(name, **where)
        for _, seen, hidden in cases({name: runs}):
            whole.append(scored(scaleplan.fit(frame.filter(np.isin(runs[:, 2], seen[:, 2]))), hidden))
            bare.append(scored(scaleplan.fit(columns(seen)), hidden))
    show(f"Whole files with run names ({len(whole)})", *np.mean(whole, axis=0))
    show("  the same cases as bare columns", *np.mean(bare, axis=0))


def levels():
    show("Coverage at each level", "50%", "80%", "90%", "95%")
    for label, chosen in (("headline cuts", HEADLINE), ("other cuts", OTHERS)):
        fits = [(scaleplan.fit(columns(seen)), hidden) for _, seen, hidden in chosen]
        held = [[scored(fit, hidden, level)[1] for level in (0.5, 0.8, 0.9, 0.95)] for fit, hidden in fits]
        show(f"  {label}", *np.mean(held, axis=0))


def robustness():
    show("The forecast moves by, in percent", "mean", "median", "most")
    harms = {
        "the best size's losses 3% high": lambda runs: (
            1 + 0.03 * (np.abs(np.log(runs[:, 0] / runs[runs[:, 2].argmin(), 0])) < 0.05)
        ),
        "the best run 10% high": lambda runs: 1 + 0.1 * (runs[:, 2] == runs[:, 2].min()),
        "the best run 10% low": lambda runs: 1 - 0.1 * (runs[:, 2] == runs[:, 2].min()),
    }
    for label, harm in harms.items():
        moves = []
        for _, seen, hidden in HEADLINE:
            fits = (scaleplan.fit({**columns(seen), "loss": seen[:, 2] * by}, draws=0) for by in (1, harm(seen)))
            before, after = (fit.predict(params=hidden[:, 0], tokens=hidden[:, 1]).value for fit in fits)
            moves.append(100 * np.abs(after / before - 1).mean())
        show(f"  {label}", np.mean(moves), np.median(moves), np.max(moves))


def m4_forecast(x, y, beyond):
    """(y - floor) / (top - y)^alpha = beta x^c, by least squares (Alabdulmohsin et al. 2022)."""

    def residuals(theta):
        floor, top, alpha, log_beta, c = theta
        misfit = np.log(y - floor) - alpha * np.log(top - y) - log_beta - c * np.log(x / x.max())
        return misfit / (y / (y - floor) + alpha * y / (top - y))  # as an error in log loss

    bounds = [0, y.max() * 1.001, 0, -50, -5], [y.min() * 0.999, max(1, y.max() * 1.002), 1, 50, 0]
    starts = ([share * y.min(), np.mean(bounds, axis=0)[1], 0.1, -1, -0.3] for share in (0.1, 0.5, 0.8, 0.95))
    floor, top, alpha, log_beta, c = min(
        (least_squares(residuals, s, bounds=bounds) for s in starts), key=lambda r: r.cost
    ).x
    grid = np.linspace(floor, top, 200_001)[1:-1]
    return np.interp(log_beta + c * np.log(beyond / x.max()), np.log(grid - floor) - alpha * np.log(top - grid), grid)


def other_domains():
    show("Alabdulmohsin's 20 curves", "error", "M4's error", "coverage")
    found = {}
    for (domain, *_), curve in pl.read_csv(DATA / "alabdulmohsin_lang.csv").group_by("domain", "task", "model"):
        (x, y), (beyond, measured) = (
            curve.filter(is_train=part).select("examples", "loss").to_numpy().T for part in (1, 0)
        )
        loss = scaleplan.fit({"tokens": x, "loss": y}, all_rows=True).predict(tokens=beyond)
        error, coverage, *_ = score(loss.low, loss.value, loss.high, measured)
        found.setdefault(domain, []).append(
            [error, 100 * np.abs(m4_forecast(x, y, beyond) / measured - 1).mean(), coverage]
        )
    for domain, figures in sorted(found.items()):
        show(f"  {domain} ({len(figures)})", *np.mean(figures, axis=0))
    show("  all", *np.concatenate(list(found.values())).mean(axis=0))


if __name__ == "__main__":
    show("Cases, in percent", "error", "coverage", "width", "score")
    row("Headline cuts", HEADLINE)
    row("  the usual recipe", HEADLINE, law="chinchilla", method="huber")
    row("  the Chinchilla law", HEADLINE, law="chinchilla")
    row("  the same as a user's law", HEADLINE, law=own_law, draws=500)
    row("Other cuts", OTHERS)
    row("Six runs", few_runs(6))
    row("Twelve runs", few_runs(12))
    compute_alone()
    whole_files()
    row("Other losses, such as code and German", cases(other_losses()))
    row("Untuned recipes", cases(untuned_recipes()))
    levels()
    robustness()
    other_domains()
