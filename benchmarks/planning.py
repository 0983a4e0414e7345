"""A plan with several limits against a SciPy solve for each draw, and a frontier against one plan.

python benchmarks/planning.py
"""

import os

import numpy as np
from scipy.optimize import minimize
from studies import DATA, seconds, show

import scaleplan
from scaleplan.fitting.surfaces import Surfaces

LIMITS = {"total_compute": 1e24, "inference_tokens": 5e12, "max_tokens": 3e12, "max_params": 1e11}
QUESTIONS = {
    "plain": {"compute": 1e24},
    "four limits": LIMITS,
    "and borrowed repeats": {**LIMITS, "unique_tokens": 1e12},
    "and latency, money": {**LIMITS, "unique_tokens": 1e12, "max_latency": 0.01, "money": 1e6, "price": 2},
}


def scipy_sizes(log_losses, start):
    """SLSQP in the logarithms, each draw starting from the plan itself."""

    def left(at):
        return np.log(LIMITS["total_compute"] / (np.exp(at[0]) * (6 * np.exp(at[1]) + 2 * LIMITS["inference_tokens"])))

    bounds = [(0, np.log(LIMITS["max_params"])), (0, np.log(LIMITS["max_tokens"]))]
    settings = {"method": "SLSQP", "bounds": bounds, "constraints": {"type": "ineq", "fun": left}, "tol": 1e-9}
    return np.exp([minimize(log_loss, start, **settings).x[0] for log_loss in log_losses])


def each_draw(draws):
    """A draw of the default method is a whole surface. One of the bare law is a formula, which SciPy gets as such."""
    for index, row in enumerate(draws.coefficients):
        if draws.discrepancy is None:
            E, A, B, alpha, beta = row
            yield lambda at, E=E, A=A, B=B, a=alpha, b=beta: np.log(E + A * np.exp(-a * at[0]) + B * np.exp(-b * at[1]))
        else:
            one = Surfaces(draws.law, row[None], draws.discrepancy, draws.weights[[index]])
            yield lambda at, one=one: one.log_loss({"params": np.exp(at[:1]), "tokens": np.exp(at[1:])})[0, 0]


def against_scipy(name, fit):
    ours, plan = seconds(lambda: scaleplan.plan(fit, **LIMITS), 9)
    start = np.log([plan.params.value, plan.tokens.value])
    theirs, sizes = seconds(lambda: scipy_sizes(each_draw(fit.draws), start), 1)
    apart = np.abs(np.quantile(sizes, [0.05, 0.95]) / [plan.params.low, plan.params.high] - 1).max()
    show(name, 1000 * ours, 1000 * theirs, f"{theirs / ours:.0f}x", f"{apart:.1%}")


def against_one_plan(name, fit, question):
    one = seconds(lambda: scaleplan.plan(fit, **question), 9)[0]
    many = seconds(lambda: scaleplan.frontier(fit, points=200, **question), 5)[0]
    show(name, 1000 * many, 1000 * one, f"{many / one:.1f}x")


if __name__ == "__main__":
    runs = DATA / "chinchilla_240.csv"
    default = scaleplan.fit(runs, draws=1000)
    print(f"Load average {os.getloadavg()[0]:.1f}")
    show("Four limits, 1,000 draws", "plan, ms", "SciPy, ms", "ratio", "ends apart")
    against_scipy("default fit", default)
    against_scipy("Chinchilla law, Huber", scaleplan.fit(runs, law="chinchilla", method="huber", draws=1000))
    show("A frontier of 200 plans", "all, ms", "one, ms", "ratio")
    for name, question in QUESTIONS.items():
        against_one_plan(name, default, question)
