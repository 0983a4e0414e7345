from itertools import permutations

import numpy as np
import polars as pl
import pytest
from synthetic import grid, hoffmann, holds, write_csv

import scaleplan


def three_runs(truth):
    return grid(truth, noise=0.001, seed=1, sizes=[8e7, 3e8, 1.2e9], ratios=[20])


@pytest.mark.parametrize("method", ["bayes", "huber"])
def test_a_new_tokenizer_moves_the_loss_and_not_the_plan(method):
    earlier = scaleplan.fit(grid(noise=0.002), method=method, draws=500)
    fit = scaleplan.fit(three_runs(lambda n, d: 0.85 * hoffmann(n, d)), prior=earlier)
    assert fit.runs_used == 3
    assert fit.changes["loss"].value == pytest.approx(0.85, abs=0.01) and not holds(fit.changes["loss"], 1)
    assert holds(fit.changes["slope"], 1)
    assert holds(fit.predict(params=2e10, tokens=4e11), 0.85 * hoffmann(2e10, 4e11))
    before, after = (scaleplan.plan(each, compute=1e23).params.value for each in (earlier, fit))
    assert after == pytest.approx(before, rel=0.1)


def test_a_preset_can_be_the_prior(command, tmp_path):
    runs = write_csv(tmp_path / "new.csv", three_runs(lambda n, d: 1.1 * hoffmann(n, d)))
    code, text, _ = command("fit", runs, "--prior", "preset:chinchilla-rounded", "-o", tmp_path / "fit.json")
    assert code == 0 and "What moved" in text
    assert holds(scaleplan.load(tmp_path / "fit.json").predict(params=7e9, tokens=2e11), 1.1 * hoffmann(7e9, 2e11))


def test_many_new_runs_overrule_the_prior():
    def steeper(n, d):
        return 1.2 + 1500 / n**0.4 + 1500 / d**0.33

    fit = scaleplan.fit(grid(steeper, noise=0.002), prior=scaleplan.fit(grid()))
    assert fit.predict(params=7e9, tokens=2e11).value == pytest.approx(steeper(7e9, 2e11), rel=0.01)
    assert fit.changes["slope"].low > 1


def test_two_runs_are_too_few():
    with pytest.raises(scaleplan.InputError, match="needs 3"):
        scaleplan.fit(grid(sizes=[1e8, 1e9], ratios=[20]), prior="preset:chinchilla")


def test_from_one_real_corpus_to_another(data):
    corpora = pl.read_csv(data / "gadre_overtraining.csv").partition_by("dataset")
    errors, unchanged = [], []
    for old, new in permutations(corpora, 2):
        earlier, hidden = scaleplan.fit(old, draws=200), new.filter(pl.col("params") > 1e9)
        few = new.filter(pl.col("params").is_between(5e7, 1e9), token_multiplier=20)
        assert len(few) == 3
        for found, fit in ((errors, scaleplan.fit(few, prior=earlier, draws=0)), (unchanged, earlier)):
            found.extend(
                fit.predict(params=hidden["params"], tokens=hidden["tokens"]).value / hidden["loss"].to_numpy() - 1
            )
    assert np.abs(errors).mean() < min(0.017, np.abs(unchanged).mean() / 2)
