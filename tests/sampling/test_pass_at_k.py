import json
from fractions import Fraction
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import scaleplan

METHODS = ("bayes", "line")


def counts(samples, correct, **options):
    return scaleplan.sampling({"samples": samples, "correct": correct}, **options)


def codes(result):
    return {finding.code for finding in result.findings}


@pytest.mark.parametrize(("k", "published"), [(1, 0.023191), (10, 0.156819), (100, 0.483429), (1000, 0.723253)])
def test_pythia_has_its_published_figures(command, data, k, published):
    path = data / "monkeys_pythia_math_counts.csv"
    result = json.loads(command("sampling", path, "--where", "model=Pythia 12B", "--k", k, "--json")[1])
    assert result["pass_at_k"]["value"] == pytest.approx(published, abs=5e-7)
    assert (result["forecast"], result["findings"]) == (False, [])


def test_the_estimator_at_its_edges():
    assert counts(10, [3], k=5).pass_at_k.value == pytest.approx(11 / 12)
    assert counts(4, [1], k=4).pass_at_k.value == 1
    beyond = counts(2, [0], k=5)
    assert beyond.forecast and 0 < beyond.pass_at_k.value < beyond.pass_at_k.high < 1
    assert {"forecast", "thin-evidence"} <= codes(beyond)


def test_none_or_all_correct_is_no_certainty():
    none, every = (counts(10, [correct] * 30, k=1).pass_at_k for correct in (0, 10))
    wilson = 1.645**2 / (300 + 1.645**2)
    assert (none.value, every.value) == (0, 1)
    assert (none.high, 1 - every.low) == pytest.approx((wilson, wilson), rel=0.2)


tables = st.lists(st.tuples(st.integers(0, 300), st.integers(0, 300)).filter(sum), min_size=1, max_size=12)


@given(tables, st.sampled_from(METHODS))
def test_any_curve_is_exact_where_measured_and_rises_beyond(rows, method):
    samples, correct = [sum(row) for row in rows], [row[0] for row in rows]
    curve = counts(samples, correct, draws=100, method=method).models[0].curve
    value, low, high = vars(curve.accuracy).values()
    assert ((low >= 0) & (low <= value) & (value <= high) & (high <= 1)).all()
    assert (np.diff(value) >= -1e-9).all()
    assert curve.forecast.tolist() == [k > min(samples) for k in curve.k]
    for k in curve.k[~curve.forecast].tolist():
        exact = 1 - sum(Fraction(comb(wrong, k), comb(right + wrong, k)) for right, wrong in rows) / len(rows)
        assert curve.at(k).value == pytest.approx(float(exact), abs=1e-10)


def test_intervals_hold_for_simulated_problems():
    random, ks = np.random.default_rng(1), np.array([1, 20, 100, 1000, 10_000])
    chances = [expit(random.normal(-5, 3.5, 128)) for _ in range(30)] + [random.beta(0.25, 10, 128) for _ in range(30)]
    table = {"model": np.repeat(range(60), 128), "samples": 100, "correct": random.binomial(100, np.ravel(chances))}
    held, errors, widths = [], [], []
    for model, chance in zip(scaleplan.sampling(table, draws=300, method="bayes").models, chances, strict=True):
        value, low, high = np.array([list(vars(model.curve.at(k)).values()) for k in ks]).T
        truth = 1 - ((1 - chance[:, None]) ** ks).mean(axis=0)
        held.append((low <= truth) & (truth <= high))
        errors.append(abs(value - truth))
        widths.append(high - low)
    assert (np.mean(held, axis=0) >= 0.8).all()
    assert (np.mean(errors, axis=0) < [0.003, 0.015, 0.03, 0.06, 0.07]).all()
    assert (np.mean(widths, axis=0) < [0.01, 0.05, 0.1, 0.22, 0.26]).all()


def test_a_beta_of_chances_is_forecast_near_its_closed_form():
    random = np.random.default_rng(0)
    result = counts(5, random.binomial(5, random.beta(0.5, 2, 20_000)), k=10, method="bayes")
    assert result.pass_at_k.value == pytest.approx(0.612235, abs=0.015)


def test_impossible_problems_are_not_promised():
    correct = [*np.random.default_rng(0).binomial(100, 0.4, 70), *[0] * 30]
    forecast = counts(100, correct, k=10_000, method="bayes").pass_at_k
    assert forecast.low <= 0.7 <= forecast.value < 0.76


def test_the_line_is_not_followed_past_what_the_counts_allow():
    correct = [*np.random.default_rng(0).binomial(100, 0.1, 70), *[0] * 30]
    model = counts(100, correct, k=10_000, method="bayes")
    assert counts(100, correct, k=10_000).pass_at_k.value == model.pass_at_k.high < model.models[0].line


def test_the_line_is_the_published_law():
    random = np.random.default_rng(0)
    correct, k = random.binomial(50, random.beta(0.3, 8, 200)).tolist(), np.arange(1, 51)
    passed = [1 - np.mean([comb(50 - c, each) / comb(50, each) for c in correct]) for each in k.tolist()]
    law = np.exp(-np.exp(np.polyval(np.polyfit(np.log(k), np.log(-np.log(passed)), 1), np.log(2000))))
    assert counts(50, correct, k=2000, method="line").pass_at_k.value == pytest.approx(law)
    assert counts(50, correct, k=2000, method="bayes").models[0].line == pytest.approx(law)


def test_models_are_never_pooled_and_do_not_move_one_another():
    together = scaleplan.sampling("example:simulated", k=1000)
    alone = [scaleplan.sampling("example:simulated", k=1000, where={"model": own.name}) for own in together.models]
    assert [own.name for own in together.models] == ["small", "medium", "large"]
    assert together.pass_at_k.value.tolist() == [result.pass_at_k.value for result in alone]
    assert together.pass_at_k.high.tolist() == [result.pass_at_k.high for result in alone]
    assert codes(together) == {"forecast"}


def test_very_many_different_counts_keep_the_exact_measure():
    random = np.random.default_rng(0)
    samples = random.integers(500, 2000, 4000)
    correct = random.binomial(samples, random.beta(0.4, 2, 4000))
    result = counts(samples, correct, k=1, false_positive=0.5, draws=100)
    assert result.pass_at_k.value == pytest.approx((correct / samples).mean())
    assert result.models[0].verifier.ceiling.value == pytest.approx(
        (2 * correct / (samples + correct)).mean(), abs=0.005
    )


def test_a_far_forecast_is_doubted_and_a_farther_one_refused():
    assert "far-forecast" in codes(scaleplan.sampling("example:simulated", k="1M"))
    with pytest.raises(scaleplan.InputError, match="at most 1,000,000 times"):
        scaleplan.sampling("example:simulated", k="1B")
