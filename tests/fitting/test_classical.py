"""The solver, and the methods that fit a law alone."""

import json
import os
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from synthetic import codes, grid, hoffmann, holds

import scaleplan
from scaleplan.fitting import optimum, refits, solver
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.fitting.regression import HUBER

PAPER = {"law": "chinchilla", "method": "huber"}


def rosenbrock(points, which, caution):
    x, y = points.T
    residuals = np.stack([10 * (y - x**2), 1 - x], axis=1)
    jacobian = np.moveaxis(np.array([[-20 * x, 10 + 0 * x], [-1 + 0 * x, 0 * x]]), 2, 0)
    return solver.Quadratic(
        (residuals**2).sum(1) / 2, np.einsum("brp,br->bp", jacobian, residuals), jacobian.mT @ jacobian
    )


@pytest.mark.parametrize(("highest", "expected"), [(5.0, [1, 1]), (0.5, [0.5, 0.25])])
def test_the_solver_finds_rosenbrocks_minimum_from_every_start(highest, expected):
    starts = np.random.default_rng(0).uniform(-3, 3, (50, 2))
    found = solver.minimise(rosenbrock, starts, np.array([-5.0, -5.0]), np.array([highest, 5.0]))
    assert found.converged.all()
    np.testing.assert_allclose(found.point, np.tile(expected, (50, 1)), atol=1e-5)


def test_a_fit_says_when_it_did_not_converge(monkeypatch):
    monkeypatch.setattr(
        optimum, "minimise", lambda *given, **named: solver.minimise(*given, **{**named, "max_steps": 2})
    )
    fit = scaleplan.fit(grid(), **PAPER, draws=0)
    assert not fit.converged and "not-converged" in codes(fit, "warning")


def test_the_chinchilla_replication(data, command):
    words = ("fit", data / "chinchilla_240.csv", "--law", "chinchilla", "--method", "huber", "--draws", 4000, "--json")
    fit = json.loads(command(*words)[1])
    assert fit["runs_used"] == 240 and fit["converged"]
    assert 0.00101827 < fit["objective"] <= 0.00101827404
    for name, value, precision, error in [
        ("E", 1.817, 5e-4, 0.0257),
        ("alpha", 0.3473, 5e-5, 0.0154),
        ("beta", 0.3672, 5e-5, 0.0206),
    ]:
        assert fit["coefficients"][name]["value"] == pytest.approx(value, abs=precision)
        assert fit["coefficients"][name]["se"] == pytest.approx(error, rel=0.15)
    assert fit["allocation_exponent"]["value"] == pytest.approx(0.36718 / (0.34731 + 0.36718), abs=1e-4)


def test_the_gemstones_fit(data):
    fit = scaleplan.fit(data / "gemstones_checkpoints.csv", **PAPER, all_rows=True, draws=0)
    assert fit.runs_used == 770
    assert 0.0065 < fit.objective <= 0.00659254


def test_gadres_least_squares_fit(data):
    runs = pl.read_csv(data / "gadre_overtraining.csv").filter(dataset="rpj").filter(pl.col("params") < 1e9)
    five = runs.filter(
        (pl.col("token_multiplier") == 20) | (pl.col("token_multiplier") == 320) & (pl.col("params") < 2e7)
    )
    fit = scaleplan.fit(five.select("params", "tokens", "loss"), law="tied", method="least-squares", draws=0)
    assert fit.runs_used == 5
    assert fit.coefficients["E"].value == pytest.approx(1.8366, abs=1e-3)
    assert fit.coefficients["alpha"].value == pytest.approx(2 * 0.13643, abs=1e-4)


def test_the_units_of_size_move_no_exponent_and_no_error(data):
    runs = pl.read_csv(data / "chinchilla_240.csv")
    raw, millions = (scaleplan.fit(runs.with_columns(pl.col("params") / unit), **PAPER, draws=400) for unit in (1, 1e6))
    assert millions.coefficients["alpha"].value == pytest.approx(raw.coefficients["alpha"].value, rel=1e-5)
    assert millions.coefficients["alpha"].se == pytest.approx(raw.coefficients["alpha"].se, rel=0.01)


def test_the_scale_of_the_weights_moves_nothing():
    fit = scaleplan.fit(grid(), **PAPER, draws=0)
    coordinates = Coordinates(fit.law)
    whole, weights = (
        optimum.regression_on(coordinates, fit.sample, HUBER),
        np.random.default_rng(0).poisson(1, (20, 35)),
    )
    starts = np.repeat(coordinates.encode(fit.centre.coefficients), 20, axis=0)
    plain, tiny = (
        solver.minimise(replace(whole, weights=weights * scale), starts, coordinates.low, coordinates.high).point
        for scale in (1.0, 1e-6)
    )
    assert plain[:, 3].std() > 0.005
    np.testing.assert_allclose(tiny, plain, atol=1e-4)


def test_a_batched_fold_equals_a_fit_without_the_row():
    runs = grid()
    fit = scaleplan.fit(runs, **PAPER, draws=0)
    folds = refits.leave_out(fit.centre, fit.sample, ~np.eye(35, dtype=bool), HUBER)
    for row in (0, 17, 34):
        alone = scaleplan.fit({name: np.delete(values, row) for name, values in runs.items()}, **PAPER, draws=0)
        np.testing.assert_allclose(folds[row].coefficients, alone.centre.coefficients, rtol=2e-3)


def test_the_draws_depend_on_the_seed_and_not_on_the_threads(monkeypatch):
    def drawn(seed, cores):
        monkeypatch.setattr(os, "cpu_count", lambda: cores)
        return scaleplan.fit(grid(), **PAPER, draws=6000, seed=seed).draws.coefficients

    first = drawn(1, 1)
    assert np.array_equal(first, drawn(1, 4)) and not np.array_equal(first, drawn(2, 1))


@pytest.mark.parametrize("design", [{}, {"sizes": [5e7, 2e8, 8e8], "ratios": [5, 20, 80]}], ids=["35 runs", "9 runs"])
def test_the_intervals_hold_when_the_law_is_right(design):
    fits = [scaleplan.fit(grid(seed=seed, **design), **PAPER, draws=100) for seed in range(30)]
    assert np.mean([holds(fit.predict(params=4e9, tokens=8e10), hoffmann(4e9, 8e10)) for fit in fits]) >= 0.8


@pytest.mark.parametrize("method", ["bayes", "huber", "least-squares"])
def test_loss_that_barely_bends_gets_no_negative_floor(method):
    flops = np.geomspace(1e17, 1e19, 12)
    fit = scaleplan.fit({"flops": flops, "loss": 8 - 0.11 * np.log(flops)}, method=method, draws=200)
    assert fit.coefficients["E"].low >= 0
    assert fit.predict(flops=1e60, level=0.99).low > 0


@pytest.mark.parametrize("method", ["bayes", "huber"])
def test_large_integers_and_read_only_arrays(method):
    runs = grid(sizes=2e8 * 2.0 ** np.arange(7))
    integers = {name: values.astype(np.int64) if name != "loss" else values.copy() for name, values in runs.items()}
    for values in integers.values():
        values.flags.writeable = False
    assert int(integers["params"].max()) * int(integers["tokens"].max()) > 2**63
    plans = [scaleplan.plan(table, compute=10**24, method=method, draws=0) for table in (integers, runs)]
    assert plans[0].params == plans[1].params
