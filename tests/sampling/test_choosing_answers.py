from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import scaleplan


def only(table, **options):
    return scaleplan.sampling(table, draws=200, **options).models[0]


@pytest.mark.parametrize(("t", "q", "k"), [(0.9, 0.1, 1), (0.9, 0.1, 8), (1, 0.02, 50), (0.6, 0, 5)])
def test_a_stated_verifier_has_its_closed_form(t, q, k):
    p = np.array([0.02, 0.3, 0.9])
    verifier = only({"samples": 1e6, "correct": 1e6 * p}, k=k, true_positive=t, false_positive=q).verifier
    r = t * p + q * (1 - p)
    accepted, else_any = t * p / r * (1 - (1 - r) ** k), (1 - r) ** k * (1 - t) * p / (1 - r)
    assert verifier.accuracy.value == pytest.approx((accepted + else_any).mean(), abs=1e-4)
    assert verifier.ceiling.value == pytest.approx((t * p / r).mean(), abs=1e-4) if q else verifier.ceiling is None


def test_stated_rates_and_recorded_verdicts_agree_with_the_truth():
    random = np.random.default_rng(0)
    p = random.beta(0.5, 3, 400)
    correct = random.random((400, 30)) < p[:, None]
    accepted = random.random((400, 30)) < np.where(correct, 0.8, 0.1)
    table = {"problem": np.repeat(range(400), 30), "correct": correct.ravel(), "accepted": accepted.ravel()}
    model, r = only(table, k=10, true_positive="80%", false_positive="10%"), 0.8 * p + 0.1 * (1 - p)
    truth = (0.8 * p / r * (1 - (1 - r) ** 10) + 0.2 * p * (1 - r) ** 9).mean()
    assert (model.verifier.accuracy.value, model.best_of_k.accuracy.value) == pytest.approx((truth, truth), abs=0.015)
    assert model.verifier.ceiling.value == pytest.approx((0.8 * p / r).mean(), abs=0.015)


def test_a_perfect_verifier_is_pass_at_k():
    model = only("example:simulated", k=500, false_positive=0)
    assert model.verifier.accuracy.value == model.pass_at_k.value
    assert model.verifier.ceiling is None


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3)), min_size=3, max_size=8))
def test_the_best_score_is_the_mean_over_all_subsets(samples):
    def picked(subset):
        return np.mean([right for right, score in subset if score == max(score for _, score in subset)])

    table = {"problem": "a", "correct": [right for right, _ in samples], "reward": [score for _, score in samples]}
    assert only(table, k=3).best_of_k.accuracy.value == pytest.approx(np.mean([*map(picked, combinations(samples, 3))]))


@given(st.lists(st.sampled_from(["right", "near", "far", None]), min_size=4, max_size=9).filter(any))
def test_a_vote_is_the_mean_over_all_subsets(answers):
    def won(subset):
        votes = Counter(filter(None, subset))
        return np.mean([answer == "right" for answer in votes if votes[answer] == max(votes.values())] or [0])

    table = {"problem": "a", "correct": [answer == "right" for answer in answers], "answer": answers}
    exact = np.mean([*map(won, combinations(answers, 4))])
    assert only(table, k=4).majority.accuracy.value == pytest.approx(exact, abs=0.04)


def test_errors_that_agree_outvote_the_truth_and_scattered_ones_do_not():
    correct = np.random.default_rng(0).random(60_000) < 0.4
    table = {"problem": np.arange(60_000) // 200, "correct": correct}
    agreeing = only({**table, "answer": np.where(correct, 0, 1)}, k=15).majority.accuracy
    scattered = only({**table, "answer": np.where(correct, -1, np.arange(60_000))}, k=15).majority.accuracy
    assert agreeing.value == pytest.approx(binom.sf(7, 15, 0.4), abs=0.01)
    assert agreeing.low < binom.sf(7, 15, 0.4) < agreeing.high
    assert scattered.value == pytest.approx(binom.sf(1, 15, 0.4) + binom.pmf(1, 15, 0.4) / 15, abs=0.003)


def test_a_vote_is_not_forecast():
    vote = only({"problem": "a", "correct": [1, 1, 0], "answer": ["x", "x", "y"]}, k=100).majority
    assert (vote.k, vote.accuracy.value) == (3, 1)
