"""Every law and every call on simulated tables of several sizes, in seconds.

python benchmarks/sizes.py
"""

import time
from functools import partial

import numpy as np
from studies import show

import scaleplan

SIZES = (30, 300, 3_000, 30_000)


@scaleplan.law(E=(0, 20), A=(0, np.inf), B=(0, np.inf), alpha=(0, 2), beta=(0, 2))
def users_law(params, tokens, E, A, B, alpha, beta):
    return E + A / params**alpha + B / tokens**beta


def simulated(count):
    """Busbridge's law with 1% noise and a ripple, so that no law here is exact."""
    random = np.random.default_rng(count)
    params = np.exp(random.uniform(17, 22, count)).round()
    tokens = (params * np.exp(random.uniform(1, 5, count))).round()
    loss = scaleplan.preset("busbridge").predict(params=params, tokens=tokens).value
    loss *= np.exp(0.01 * (random.standard_normal(count) + np.sin(np.log(params))))
    return {"params": params, "tokens": tokens, "loss": loss, "group": np.arange(count) % 2}


def timed(label, call):
    figures = []
    for table in TABLES:
        started = time.perf_counter()
        call(table)
        figures.append(f"{time.perf_counter() - started:.3f}")
    show(label, *figures)


if __name__ == "__main__":
    TABLES = [simulated(count) for count in SIZES]
    scaleplan.plan(TABLES[0], compute=1e23)
    show("Rows", *SIZES)
    for law in ("coupled", "chinchilla", "tied", "kaplan", "power-floor", "power", "broken", users_law):
        for method, draws in (("bayes", 2000), ("huber", 200)):
            label = f"fit {getattr(law, 'name', law)}, {method}, {draws:,} draws"
            timed(label, partial(scaleplan.fit, law=law, method=method, draws=draws))
    timed("plan", partial(scaleplan.plan, compute=1e23))
    timed(
        "fit, and predict every row",
        lambda table: scaleplan.fit(table).predict(params=table["params"], tokens=table["tokens"]),
    )
    timed("check", scaleplan.check)
    timed("isoflop", scaleplan.isoflop)
    timed("compare", partial(scaleplan.compare, by="group"))
