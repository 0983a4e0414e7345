"""The suite that every law passes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares
from synthetic import grid, holds

import scaleplan
from scaleplan.fitting.bayes.chart import Chart
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.laws.traits import Reference


@scaleplan.law(E=(0, 10), A=(0, np.inf), B=(0, np.inf), alpha=(0, 2), beta=(0, 2), drag=(-1, 1))
def dragged(params, tokens, E, A, B, alpha, beta, drag):
    return E + A / params**alpha + B / tokens**beta * (params / 1e8) ** drag


# Each law's formula stands here again, with coefficients to recover.
KNOWN = {
    "chinchilla": (
        lambda n, d, E, A, B, alpha, beta: E + A * n**-alpha + B * d**-beta,
        {"E": 1.69, "A": 406.4, "B": 410.7, "alpha": 0.34, "beta": 0.28},
    ),
    "tied": (
        lambda n, d, E, A, B, alpha: E + A * n**-alpha + B * d**-alpha,
        {"E": 1.87, "A": 520.0, "B": 1490.0, "alpha": 0.353},
    ),
    "kaplan": (
        lambda n, d, Nc, Dc, alpha_n, alpha_d: ((Nc / n) ** (alpha_n / alpha_d) + Dc / d) ** alpha_d,
        {"Nc": 6.4e13, "Dc": 1.8e13, "alpha_n": 0.076, "alpha_d": 0.103},
    ),
    "coupled": (
        lambda n, d, E, A, B, alpha, beta, k: E + (A * n**-alpha + B * d**-beta) ** k,
        {"E": 1.22, "A": 3355.0, "B": 18186.0, "alpha": 0.408, "beta": 0.431, "k": 0.452},
    ),
    "power": (lambda x, A, alpha: A * x**-alpha, {"A": 26.0, "alpha": 0.05}),
    "power-floor": (lambda x, E, A, alpha: E + A * x**-alpha, {"E": 1.7, "A": 1100.0, "alpha": 0.155}),
    "broken": (
        lambda x, E, A, alpha, beta, knee, width: (
            E + A * x**-alpha * (1 + (x / knee) ** (1 / width)) ** (-(beta - alpha) * width)
        ),
        {"E": 1.0, "A": 60.0, "alpha": 0.07, "beta": 0.3, "knee": 2e18, "width": 0.5},
    ),
    "dragged": (
        lambda n, d, E, A, B, alpha, beta, drag: E + A * n**-alpha + B * d**-beta * (n / 1e8) ** drag,
        {"E": 1.5, "A": 300.0, "B": 900.0, "alpha": 0.31, "beta": 0.33, "drag": -0.05},
    ),
}
every_law = pytest.mark.parametrize("name", KNOWN)


def law_named(name):
    return dragged if name == "dragged" else scaleplan.laws.find_law(name)


def table(name, noise):
    formula, coefficients = KNOWN[name]
    if len(law_named(name).inputs) == 2:
        return grid(lambda n, d: formula(n, d, **coefficients), noise)
    flops = np.geomspace(1e15, 1e22, 35)
    return {"flops": flops, "loss": formula(flops, **coefficients) * np.exp(noise * np.sin(np.arange(35) ** 2))}


def values(fit):
    return {name: estimate.value for name, estimate in fit.coefficients.items()}


@every_law
@pytest.mark.parametrize("method", ["huber", "least-squares"])
def test_known_coefficients_are_recovered(name, method):
    fit = scaleplan.fit(table(name, 0), law=law_named(name), method=method, draws=0)
    assert fit.converged
    assert values(fit) == pytest.approx(KNOWN[name][1], rel=1e-4)


@every_law
@pytest.mark.parametrize("method", ["huber", "least-squares"])
def test_the_optimum_matches_scipy_started_at_the_truth(name, method):
    formula, truth = KNOWN[name]
    runs, start = table(name, 0.004), np.array(list(truth.values()))
    inputs = [column for key, column in runs.items() if key != "loss"]

    def residuals(log_ratios):
        predicted = formula(*inputs, *(start * np.exp(log_ratios)))
        return np.log(predicted / runs["loss"]) if method == "huber" else predicted - runs["loss"]

    robust = {"loss": "huber", "f_scale": 1e-3} if method == "huber" else {}
    reference = least_squares(
        residuals, np.zeros(len(start)), xtol=1e-14, ftol=1e-14, gtol=1e-14, max_nfev=5000, **robust
    )
    fit = scaleplan.fit(runs, law=law_named(name), method=method, draws=0)
    assert fit.objective == pytest.approx(reference.cost * (1 if method == "huber" else 2), rel=1e-5)


@every_law
@pytest.mark.parametrize("method", ["bayes", "huber"])
def test_every_method_forecasts_with_every_law(name, method):
    formula, truth = KNOWN[name]
    point = {"params": 4e9, "tokens": 8e10} if len(law_named(name).inputs) == 2 else {"flops": 1e23}
    loss = scaleplan.fit(table(name, 0.002), law=law_named(name), method=method, draws=200).predict(**point)
    assert loss.value == pytest.approx(formula(*point.values(), **truth), rel=0.015)
    assert loss.low < loss.value < loss.high < 1.15 * loss.low


@every_law
def test_any_coefficient_can_be_pinned(name):
    truth = KNOWN[name][1]
    for pinned, value in truth.items():
        fit = scaleplan.fit(table(name, 0), law=law_named(name), method="huber", pin={pinned: value}, draws=0)
        assert values(fit) == pytest.approx(truth, rel=1e-3)
        assert values(fit)[pinned] == value


@pytest.mark.parametrize("method", ["bayes", "huber"])
@pytest.mark.parametrize("pin", [{"E": 1.69}, {"alpha": 0.34, "k": 1}, {"A": 406.4, "k": 1}])
def test_a_pin_holds_in_every_draw(method, pin):
    fit = scaleplan.fit(grid(), method=method, pin=pin, draws=200)
    for name, value in pin.items():
        assert (fit.coefficients[name].low, fit.coefficients[name].high, fit.coefficients[name].se) == (value, value, 0)
    assert holds(
        fit.predict(params=4e9, tokens=8e10, level=0.98), KNOWN["chinchilla"][0](4e9, 8e10, **KNOWN["chinchilla"][1])
    )


@pytest.mark.parametrize("name", [name for name in KNOWN if law_named(name).gradient])
def test_the_gradient_matches_finite_differences(name):
    law, runs = law_named(name), table(name, 0)
    points = dict(zip(law.inputs, runs.values(), strict=False))
    found = []
    for coordinates in (Coordinates(law), Coordinates(replace(law, gradient=None))):
        at = coordinates.encode(np.array([list(KNOWN[name][1].values())]))
        loss, derivatives = coordinates.linearise(coordinates.prepare(points), at)
        found.append(np.broadcast_arrays(loss, *derivatives))
    np.testing.assert_allclose(*found, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", [name for name in KNOWN if law_named(name).traits])
def test_traits_map_one_to_one_to_coefficients(name):
    law = law_named(name)
    chart = Chart(law, Reference((20.0, 23.0) if len(law.inputs) == 2 else (45.0,), 1.0))
    coefficients = np.array([list(KNOWN[name][1].values())])
    np.testing.assert_allclose(chart.coefficients(chart.locate(coefficients)), coefficients, rtol=1e-9)


def test_a_users_law_is_planned_with_no_other_change():
    formula, truth = KNOWN["dragged"]
    sizes = np.geomspace(1e8, 1e12, 100_001)
    best = sizes[formula(sizes, 1e22 / 6 / sizes, **truth).argmin()]
    plan = scaleplan.plan(table("dragged", 0.001), law=dragged, compute=1e22, draws=400)
    assert plan.params.value == pytest.approx(best, rel=0.15)
    assert holds(plan.params, best)


@pytest.mark.parametrize("method", ["bayes", "huber"])
def test_a_law_may_have_other_inputs(method):
    @scaleplan.law(E=(0, 5), A=(0, np.inf), alpha=(0, 2), cost=(-1, 1))
    def by_shape(E, width, A, alpha, dropout, cost):
        return E + A / width**alpha + cost * dropout

    width, dropout = (axis.ravel() for axis in np.meshgrid(2.0 ** np.arange(6, 12), [0, 0.1, 0.2]))
    runs = {"width": width, "dropout": dropout, "loss": 2 + 30 / width**0.6 + 0.4 * dropout}
    loss = scaleplan.fit(runs, law=by_shape, method=method, draws=100).predict(width=8192, dropout=0)
    assert loss.value == pytest.approx(2 + 30 / 8192**0.6, rel=1e-3)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [({"E": (0, 1), "alpah": (0, 1)}, "Did you mean alpha"), ({"E": (1, 0)}, "low below high"), ({}, "at least one")],
)
def test_a_badly_declared_law_is_refused(bounds, message):
    with pytest.raises(scaleplan.InputError, match=message):
        scaleplan.law(**bounds)(lambda params, E, alpha: E + params**-alpha)


def test_a_law_that_is_never_positive_is_refused():
    negative = scaleplan.law(A=(0, 1))(lambda params, A: -A - 1 + 0 * params)
    with pytest.raises(scaleplan.InputError, match="no positive, finite loss"):
        scaleplan.fit(grid(), law=negative)


def in_place(params, A):
    params /= 1e6
    return A / params


@pytest.mark.parametrize("function", [in_place, lambda params, A: A if params > 1 else 1])
def test_a_law_that_is_not_written_for_arrays_is_named(function):
    with pytest.raises(scaleplan.InputError, match="read-only arrays"):
        scaleplan.fit(grid(), law=scaleplan.law(A=(0, 9))(function))


def test_an_argument_with_a_default_is_no_input():
    assert scaleplan.law(A=(0, 9))(lambda params, A, unit=1e6: A * unit / params).inputs == ("params",)
