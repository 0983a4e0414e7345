"""Forecast hidden real runs that repeat their data or route to experts, beside the published forms refitted.

python benchmarks/repeats_and_experts.py
"""

import numpy as np
import polars as pl
from studies import DATA

import scaleplan

COMPUTE = 6.0 * pl.col("params") * pl.col("tokens")
ROUTERS = ("Hash", "S-Base", "RL-R")


def score(runs, hidden, inputs, **recipe):
    """Mean relative error, and the share of hidden losses inside the 90% interval."""
    seen, held = runs.filter(~hidden), runs.filter(hidden)
    fit = scaleplan.fit(seen.select(pl.col(*{"params", *inputs, "loss"})), **recipe)
    forecast, loss = fit.predict(**{name: held[name].to_numpy() for name in inputs}), held["loss"].to_numpy()
    inside = np.nan if forecast.low is None else np.mean((forecast.low <= loss) & (loss <= forecast.high))
    return np.array([np.mean(np.abs(forecast.value / loss - 1)), inside])


def repeats(hidden, among=True, **recipe):
    runs = pl.read_csv(DATA / "muennighoff_data_constrained.csv", infer_schema_length=None)
    return score(runs.filter(among), hidden, ("params", "tokens", "unique_tokens"), **recipe)


def inner_repeats(budgets, **recipe):
    """Cuts on which choices are made. They see no run above 1e21 FLOPs, and hide many that overfit badly."""
    return np.mean([repeats(COMPUTE.gt(budget), COMPUTE <= 1e21, **recipe) for budget in budgets], axis=0)


def experts(smallest_hidden, **recipe):
    """The mean over the routers, each fitted with the dense runs."""
    runs = pl.read_csv(DATA / "clark_moe_routing.csv", infer_schema_length=None).filter(in_notebook_fit=1)
    hidden = pl.col("active_params") >= smallest_hidden
    tables = (runs.filter(pl.col("router_type").is_in([router, "Dense"])) for router in ROUTERS)
    return np.mean([score(table, hidden, ("active_params", "experts"), **recipe) for table in tables], axis=0)


CUTS = {
    "Repeats: the 59 runs above 1e21 FLOPs": (repeats, COMPUTE > 1e21, "muennighoff"),
    "Repeats: the 7 largest runs": (repeats, COMPUTE > 5e21, "muennighoff"),
    "Repeats: inner cuts, below 1e21 FLOPs": (inner_repeats, (3e19, 1e20, 3e20), "muennighoff"),
    "Experts: the 1.3B size": (experts, 1e9, "clark"),
    "Experts: 370M and 1.3B": (experts, 3e8, "clark"),
}

if __name__ == "__main__":
    print(f"{'Hidden':40}{'default: error':>16}{'coverage':>10}{'published: error':>18}{'coverage':>10}")
    for name, (study, cut, form) in CUTS.items():
        ours, theirs = study(cut), study(cut, law=form, method="huber", draws=500)
        print(f"{name:40}{ours[0]:16.2%}{ours[1]:10.0%}{theirs[0]:18.2%}{theirs[1]:10.0%}")
