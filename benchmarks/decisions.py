"""What a plan gives up against the best size that was really trained.

    python benchmarks/decisions.py

The largest budget with several sizes is hidden, with everything above a twentieth (then a two-hundredth) of it. A
parabola through the hidden profile gives the loss at any size, and the study's own frontier turns loss into compute.
"""

import numpy as np
from studies import columns, show, studies, untuned_recipes

import scaleplan

WITH_PROFILES = ("chinchilla", "farseer", "porian")
RECIPES = {"default": {}, "usual": {"law": "chinchilla", "method": "huber"}}


def hidden_profile(runs):
    """The budget, the profile's log loss by log size, and the slope of the frontier's log loss by log compute."""
    log_size, log_compute, log_loss = np.log([runs[:, 0], 6 * runs[:, 0] * runs[:, 1], runs[:, 2]])
    for top in np.sort(log_compute)[::-1]:
        near = (log_compute <= top) & (log_compute > top - 0.25)
        best = log_size[near][log_loss[near].argmin()]
        if len(set(log_size[near].round(1))) >= 5 and log_size[near].min() < best < log_size[near].max():
            break
    budget = log_compute[near].mean()
    bands = [np.abs(log_compute - budget + step) < 0.3 for step in np.arange(0, 2.5, 0.35)]
    frontier = [np.flatnonzero(band)[log_loss[band].argmin()] for band in bands if band.any()]
    slope = np.polyfit(log_compute[frontier], log_loss[frontier], 1)[0]
    near &= np.abs(log_size - best) < np.log(4)
    return np.exp(budget), np.polyfit(log_size[near], (log_loss - slope * (log_compute - budget))[near], 2), slope


def smaller_runs(runs, budget):
    cuts = (runs[6 * runs[:, 0] * runs[:, 1] <= budget / cut] for cut in (20, 200))
    return [seen for seen in cuts if len(seen) >= 10]


def given_up(runs, choose):
    """The loss and the compute given up, in percent, by each size that `choose(seen, budget)` returns."""
    budget, profile, slope = hidden_profile(runs)
    least = np.polyval(profile, -profile[1] / 2 / profile[0])
    found = []
    for seen in smaller_runs(runs, budget):
        excess = np.polyval(profile, np.log(choose(seen, budget))) - least
        found.append(100 * np.array([np.expm1(excess), -np.expm1(excess / slope)]))
    return np.mean(found, axis=0)


def by_each_rule(seen, budget):
    plans = (scaleplan.plan(columns(seen), compute=budget, draws=0, **recipe) for recipe in RECIPES.values())
    return [*(plan.params.value for plan in plans), np.sqrt(budget / 120)]


def honesty(tables):
    """The cuts, those whose interval holds the hidden best size, and those that warn of a handicap."""
    counts = np.zeros(3, dtype=int)
    for runs in tables.values():
        budget, profile, _ = hidden_profile(runs)
        for seen in smaller_runs(runs, budget):
            plan = scaleplan.plan(columns(seen), compute=budget)
            held = plan.params.low <= np.exp(-profile[1] / 2 / profile[0]) <= plan.params.high
            counts += 1, held, any(finding.code == "short-runs-handicapped" for finding in plan.findings)
    return counts.tolist()


def report(title, tables):
    show(title, *RECIPES, "20 / param")
    results = {name: given_up(runs, by_each_rule) for name, runs in tables.items()}
    for name, (_, compute) in results.items():
        show(f"  {name}: compute", *compute)
    loss, compute = np.mean(list(results.values()), axis=0)
    show("  mean: compute", *compute)
    show("  mean: loss", *loss)
    show("  cuts, best size inside, warned", *honesty(tables))


if __name__ == "__main__":
    tuned = {name: runs for name, runs in studies().items() if name.split()[0] in WITH_PROFILES}
    report("Tuned studies, % given up", tuned)
    report("Untuned recipes, % given up", untuned_recipes())
