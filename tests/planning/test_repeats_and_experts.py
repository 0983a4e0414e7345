"""The laws for repeated data and for experts."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pytest import approx

import scaleplan
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.laws import LAWS

DENSE = {"E": 1.7, "A": 2e4, "B": 1e5, "alpha": 0.55, "beta": 0.55, "k": 0.5}
REPEATS = {**DENSE, "R": 9.0, "P": 0.08, "kappa": 1.2, "delta": 2.5}
EXPERTS = {**DENSE, "gamma": 0.45, "onset": 3.0, "saturation": 150.0, "omega": -0.1}
FURTHER = {"repeats": (REPEATS, "unique_tokens", [2e8, 1e9, 1e12]), "experts": (EXPERTS, "experts", [1, 4, 32, 256])}


def simulated(law, noise):
    truth, name, values = FURTHER[law]
    grids = np.meshgrid(np.geomspace(2e7, 1e9, 5), np.geomspace(1e9, 3e10, 4), values)
    points = dict(
        zip(("active_params" if law == "experts" else "params", "tokens", name), map(np.ravel, grids), strict=True)
    )
    loss = scaleplan.from_coefficients(truth).predict(**points).value
    if law == "repeats":
        points[name] = np.minimum(points[name], points["tokens"])
    else:
        points["params"] = points["active_params"] * (0.5 + 0.5 * points[name])
    return {**points, "loss": loss * np.exp(noise * np.random.default_rng(1).standard_normal(len(loss)))}


def error(fit, held, inputs):
    forecast = fit.predict(**{name: held[name].to_numpy() for name in inputs})
    return np.mean(np.abs(forecast.value / held["loss"].to_numpy() - 1))


@pytest.mark.parametrize("law", FURTHER)
def test_known_coefficients_are_recovered(law):
    fit = scaleplan.fit(simulated(law, 0), method="huber", draws=0)
    assert fit.law.name == law
    assert {name: each.value for name, each in fit.coefficients.items()} == approx(FURTHER[law][0], rel=1e-3)


@pytest.mark.parametrize(
    ("law", "point"),
    [("repeats", {"params": 5e9, "unique_tokens": 1e10}), ("experts", {"active_params": 5e9, "experts": 64})],
)
def test_the_default_forecasts_simulated_runs_and_survives_saving(tmp_path, law, point):
    scaleplan.fit(simulated(law, 0.003), draws=400).save(tmp_path / "fit.json")
    fit, truth = scaleplan.load(tmp_path / "fit.json"), scaleplan.from_coefficients(FURTHER[law][0])
    for run in ({**point, "tokens": 2e11}, {"params": 5e9, "tokens": 2e11}):
        forecast, expected = fit.predict(**run), truth.predict(**run).value
        assert forecast.low < expected < forecast.high
        assert forecast.value == approx(expected, rel=0.015)
    assert fit.law.settings == ({"expert_share": approx(0.5)} if law == "experts" else {})


@pytest.mark.parametrize("law", FURTHER)
def test_one_epoch_and_one_expert_are_the_coupled_law(law):
    run = {"params": 3e9, "tokens": 1e11}
    expected = scaleplan.from_coefficients(DENSE).predict(**run).value
    assert scaleplan.from_coefficients(FURTHER[law][0]).predict(**run).value == approx(expected, rel=1e-14)


@pytest.mark.parametrize("law", FURTHER)
def test_gradients_match_differences(law):
    exact, points = LAWS[law], simulated(law, 0)
    at = Coordinates(exact).encode(np.array([[FURTHER[law][0][name] for name in exact.names]]))
    (loss, derivatives), (expected, differences) = (
        each.linearise(each.prepare(points), at) for each in map(Coordinates, (exact, replace(exact, gradient=None)))
    )
    assert loss == approx(expected)
    for derivative, difference in zip(derivatives, differences, strict=True):
        assert derivative + 0 * loss == approx(difference, rel=1e-4, abs=1e-6)


def test_columns_that_do_not_vary_leave_the_default_law():
    runs = scaleplan.simulate("preset:chinchilla").table.select("params", "tokens", "loss")
    labelled = runs.with_columns(unique_tokens="tokens", experts=1, active_params="params")
    assert scaleplan.fit(labelled, draws=0).coefficients == scaleplan.fit(runs, draws=0).coefficients


@pytest.mark.parametrize("law", FURTHER)
def test_a_law_that_overlooks_them_says_so(law):
    fit = scaleplan.fit(simulated(law, 0), law="chinchilla", draws=0)
    assert f"{law}-overlooked" in {finding.code for finding in fit.findings}


def test_total_and_active_parameters_are_never_confused(experts_fit):
    with pytest.raises(scaleplan.InputError, match="Give active_params"):
        experts_fit.predict(params=1e10, experts=64)
    with pytest.raises(scaleplan.InputError, match="had 130B tokens"):
        experts_fit.predict(params=1e9, tokens=1e12)
    described = experts_fit.predict(params=2e10, active_params=1e9, experts=64, tokens=130e9)
    assert described == experts_fit.predict(active_params=1e9, experts=64)


def test_ludziejewskis_law_at_eight_experts():
    listed = 21.833 * 1e9**-0.1676 + 119.91 * 1e11**-0.2338 + 1.3637
    at_eight = scaleplan.preset("ludziejewski").predict(active_params=1e9, tokens=1e11, experts=8)
    assert at_eight.value == approx(listed, rel=1e-3)


def test_clarks_preset_describes_their_runs(data):
    runs = pl.read_csv(data / "clark_moe_routing.csv", infer_schema_length=None)
    runs = runs.filter(in_notebook_fit=1, router_type="S-Base")
    assert error(scaleplan.preset("clark"), runs, ("active_params", "experts")) < 0.02


def test_muennighoffs_decay_is_refitted(data):
    pins = {name: scaleplan.preset("muennighoff").coefficients[name].value for name in ("E", "A", "B", "alpha")}
    recipe = {"law": "muennighoff", "method": "huber", "pin": pins, "draws": 0}
    fit = scaleplan.fit(data / "muennighoff_paper_fit.csv", **recipe)
    assert fit.runs_used == 182
    assert fit.objective <= 0.015826


def test_hidden_real_runs_that_repeat_data(data):
    runs = pl.read_csv(data / "muennighoff_data_constrained.csv", infer_schema_length=None)
    hidden = 6.0 * pl.col("params") * pl.col("tokens") > 1e21
    fit = scaleplan.fit(runs.filter(~hidden), draws=0)
    assert (fit.law.name, runs.filter(hidden).height) == ("repeats", 59)
    assert error(fit, runs.filter(hidden), ("params", "tokens", "unique_tokens")) <= 0.025


def test_hidden_real_mixtures_of_experts(data):
    runs = pl.read_csv(data / "clark_moe_routing.csv", infer_schema_length=None).filter(in_notebook_fit=1)
    errors = []
    for router in ("Hash", "S-Base", "RL-R"):
        table = runs.filter(pl.col("router_type").is_in([router, "Dense"]))
        for hidden in (pl.col("active_params") > 1e9, pl.col("active_params") > 3e8):
            fit = scaleplan.fit(table.filter(~hidden), draws=0)
            errors.append(error(fit, table.filter(hidden), ("active_params", "experts")))
    assert np.reshape(errors, (3, 2)).mean(axis=0).max() <= 0.012
