"""Designs replayed on published runs, their expected intervals against real fits, and their speed.

python benchmarks/design.py [replay] [others] [intervals] [speed]

`others` replays the tables that the constants were chosen on, and runs only when it is named.
"""

import sys

import numpy as np
from studies import columns, seconds, show, studies

import scaleplan
from scaleplan.fitting.methods import TooFewRunsError

SCORED = ("farseer", "chinchilla")
RIVALS = ("whole pool", "random", "cheapest", "nearest 20")


def compute(runs):
    return 6 * runs[:, 0] * runs[:, 1]


def pools(runs, count):
    """Each is a random 80% of the runs below 1/20 of the top compute, in random order."""
    small = runs[compute(runs) < compute(runs).max() / 20]
    return [np.random.default_rng(seed).permutation(small)[: round(0.8 * len(small))] for seed in range(count)]


def designed(pool, target, share=0.1, bought=None):
    """The design for a share of the pool's compute, and the runs that it buys. It is not shown their losses."""
    offered = {"params": pool[:, 0], "tokens": pool[:, 1], "place": np.arange(len(pool))}
    known = {} if bought is None else {"runs": columns(bought), "all_rows": True, "draws": 0}
    design = scaleplan.design(budget=share * compute(pool).sum(), target=target, pool=offered, **known)
    return design, pool[design.table["place"].to_numpy()]


def in_two_rounds(pool, target):
    """A fifth of the budget first, and the rest once those losses are known."""
    first = designed(pool, target, 0.02)[1]
    return np.vstack([first, designed(pool, target, 0.1 - compute(first).sum() / compute(pool).sum(), first)[1]])


def in_order(pool, order):
    """Every run that a tenth of the pool's compute can still pay for when its turn comes."""
    costs, bought = compute(pool), []
    for place in order:
        if costs[[*bought, place]].sum() <= costs.sum() / 10:
            bought.append(place)
    return pool[bought]


def error(bought, hidden):
    """In percent. A rival that buys too few runs to fit is excused."""
    try:
        fit = scaleplan.fit(columns(bought), draws=0, all_rows=True)
    except TooFewRunsError:
        return np.nan
    return 100 * np.abs(fit.predict(params=hidden[:, 0], tokens=hidden[:, 1]).value / hidden[:, 2] - 1).mean()


def replayed(runs, count):
    top, errors = compute(runs).max(), []
    hidden = runs[compute(runs) > top / 10]
    for pool in pools(runs, count):
        orders = np.arange(len(pool)), compute(pool).argsort(), np.abs(np.log(pool[:, 1] / pool[:, 0] / 20)).argsort()
        choices = designed(pool, top)[1], in_two_rounds(pool, top), pool, *(in_order(pool, order) for order in orders)
        errors.append([error(bought, hidden) for bought in choices])
    errors = np.array(errors)
    if np.isnan(errors).any():
        show("  pools with too few runs to fit, below", *np.isnan(errors).sum(axis=0).tolist())
    return *errors[:, :2].mean(axis=0), *np.nanmean(errors[:, 2:], axis=0)


def replay(names=SCORED, count=40):
    show(f"Error on the hidden runs, %, over {count} pools", "design", "two rounds", *RIVALS)
    tables, means = studies(), []
    for name in names:
        means.append(replayed(tables[name], count))
        show(f"  {name}", *means[-1])
    own, twice, *rivals = np.exp(np.log(means).mean(axis=0))
    show("  design / rival, geometric mean", "", "", *(own / rival for rival in rivals))
    show("  two rounds / rival", "", "", *(twice / rival for rival in rivals))
    if names == SCORED:
        show("  at most", "", "", 1.2, 0.9, 0.9, 0.9)


def others():
    replay([name for name in studies() if name not in SCORED], 20)


def widths(runs, target):
    plan = scaleplan.plan(runs, compute=target, draws=500)
    return [np.log(estimate.high / estimate.low) / 2 for estimate in (plan.loss, plan.params)]


def stated(design):
    return np.array([design.after.loss_margin, np.log(design.after.size_factor)])


def simulated_widths(design, truth, earlier=None):
    params, tokens = (design.table[name].to_numpy() for name in ("params", "tokens"))
    found = []
    for seed in range(100, 112):
        scatter = np.exp(0.005 * np.random.default_rng(seed).standard_normal(len(params)))
        runs = np.column_stack([params, tokens, truth.predict(params=params, tokens=tokens).value * scatter])
        found.append(widths(columns(runs if earlier is None else np.vstack([earlier, runs])), design.target))
    return np.median(found, axis=0)


def intervals():
    show("Half-width of the interval", "stated, %", "fitted, %", "fit/stated", "on size")

    def compare(label, expected, fitted):
        show(f"  {label}", 100 * expected[0], 100 * fitted[0], *(fitted / expected))

    busbridge, chinchilla = scaleplan.preset("busbridge"), scaleplan.preset("chinchilla")
    ladder = scaleplan.simulate(busbridge).table.select("params", "tokens", "loss").to_numpy()
    tiny = {"budget": 1e13, "target": 1e14, "sizes": "10K,30K,100K,300K,1M"}
    questions = {
        "from nothing; Busbridge's law": (busbridge, {"budget": 1e20}),
        "from nothing; Hoffmann's law": (chinchilla, {"budget": 1e20}),
        "from Hoffmann's law itself": (chinchilla, {"budget": 1e20, "runs": chinchilla}),
        "12 runs for 1e21": (busbridge, {"budget": 1e21, "count": 12}),
        "10K to 1M, from nothing": (busbridge, tiny),
        "10K to 1M, from the true law": (busbridge, {**tiny, "runs": busbridge}),
        "3 more after 35": (busbridge, {"count": 3, "runs": columns(ladder)}),
    }
    for label, (truth, question) in questions.items():
        design = scaleplan.design(**{"target": 1e23, **question})
        compare(f"simulated: {label}", stated(design), simulated_widths(design, truth, ladder if design.now else None))
    for name in ("gemstones", "gadre rpj", "porian rw", "olmo", *SCORED):
        runs = studies()[name]
        top = compute(runs).max()
        pairs = [designed(pool, top) for pool in pools(runs, 5)]
        found = [(stated(design), widths(columns(bought), top)) for design, bought in pairs]
        compare(f"real: {name}", *np.median(found, axis=0))


def speed():
    random = np.random.default_rng(0)
    params = np.exp(random.uniform(np.log(2e7), np.log(2e9), 1000)).round()
    pool = {"params": params, "tokens": (params * np.exp(random.uniform(np.log(3), np.log(300), 1000))).round()}
    runs = columns(studies()["chinchilla"])
    question = {"budget": 1e21, "target": 1e24, "pool": pool}
    one_fit = seconds(lambda: scaleplan.fit(runs), 9)[0]
    show("Choosing from 1,000 candidates", "ms", "fits", "at most")
    show("  one default fit of 245 runs", 1000 * one_fit)
    for label, work in {
        "from nothing": lambda: scaleplan.design(**question),
        "after those 245 runs, with their fit": lambda: scaleplan.design(**question, runs=runs),
        "from nothing, with the expected interval": lambda: scaleplan.design(**question).after,
        "the same, with larger budgets too": lambda: scaleplan.design(**question).to_json(),
        "after 245 runs, with all of those": lambda: scaleplan.design(**question, runs=runs).to_json(),
    }.items():
        taken = seconds(work, 5)[0]
        show(f"  {label}", 1000 * taken, taken / one_fit, 10)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("replay", "intervals", "speed"):
        {"replay": replay, "others": others, "intervals": intervals, "speed": speed}[part]()
