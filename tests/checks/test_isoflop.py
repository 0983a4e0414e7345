import json

import numpy as np
import pytest
from synthetic import codes, hoffmann, holds

import scaleplan

EXPONENT = 0.28 / 0.62


def profiles(width, centre=1.0, jitter=0.0, noise=0.0, seed=0):
    """Five budgets of fifteen sizes on Hoffmann's rounded surface."""
    random = np.random.default_rng(seed)
    compute, spread = (
        axis.ravel() for axis in np.meshgrid(np.geomspace(1e17, 1e21, 5), np.geomspace(1 / width, width, 15))
    )
    params = (0.34 * 406.4 / (0.28 * 410.7)) ** (1 / 0.62) * (compute / 6) ** EXPONENT * spread * centre
    tokens = compute / 6 / params * random.uniform(1 - jitter, 1 + jitter, 75)
    return {"params": params, "tokens": tokens, "loss": hoffmann(params, tokens) * random.lognormal(0, noise, 75)}


@pytest.mark.parametrize(
    "grid", [{"width": 2}, {"width": 16}, {"width": 16, "centre": 3}, {"width": 8, "jitter": 0.05}]
)
def test_the_valleys_have_none_of_the_parabolas_bias(grid):
    """A parabola misses these tokens by 0.3% to 5.1%, and by more when off centre."""
    result = scaleplan.isoflop(profiles(**grid), compute=1e24)
    assert [len(profile.rows) for profile in result.profiles] == [15] * 5
    assert result.exponent.value == pytest.approx(EXPONENT, abs=2e-4)
    assert result.valleys.tokens.value == pytest.approx(4.03583475e12, rel=0.002 if "jitter" in grid else 1e-5)
    assert result.surface.exponent.value == pytest.approx(EXPONENT, abs=0.002)


def test_the_interval_on_the_exponent_holds():
    found = [scaleplan.isoflop(profiles(8, noise=0.003, seed=seed), draws=200).exponent for seed in range(15)]
    assert np.mean([holds(exponent, EXPONENT) for exponent in found]) >= 0.8
    assert np.median([exponent.high - exponent.low for exponent in found]) < 0.15


@pytest.mark.parametrize(
    ("loss", "reason"), [([1.54, 1.51, 1.66, 1.54], "concave"), ([1.7, 1.6, 1.55, 1.54], "lowest at its edge")]
)
def test_no_valley_is_reported_where_there_is_none(loss, reason):
    result = scaleplan.isoflop({"params": [5e6, 12e6, 28e6, 50e6], "flops": [1e17] * 4, "loss": loss})
    assert [(profile.params, profile.reason) for profile in result.profiles] == [(None, reason)]
    assert result.exponent is None and {"no-valley", "too-few-valleys"} <= set(codes(result))
    assert reason in str(result)


def test_the_envelope_of_training_curves():
    sizes = np.geomspace(1e7, 1e10, 25)
    params, tokens = np.repeat(sizes, 40), np.outer(sizes, np.geomspace(1, 500, 40)).ravel()
    runs = {
        "run": np.repeat(np.arange(25), 40).astype(str),
        "params": params,
        "tokens": tokens,
        "loss": hoffmann(params, tokens),
    }
    exponent = scaleplan.isoflop(runs).envelope.exponent
    assert exponent.value == pytest.approx(EXPONENT, abs=0.01) and holds(exponent, EXPONENT)


@pytest.mark.parametrize(
    ("recipe", "refinedweb", "openwebtext"),
    [
        ("1_kaplan_reproduction", 0.835, 0.8635),
        ("2_count_head_flops", 0.706, 0.6985),
        ("3_short_warmup", 0.602, 0.6032),
        ("4_cosine_decay", 0.571, 0.5743),
        ("5_tuned_no_decay", 0.497, 0.5185),
    ],
)
def test_porians_published_exponents(data, command, recipe, refinedweb, openwebtext):
    for corpus, published in (("rw", refinedweb), ("owt2", openwebtext)):
        words = ("isoflop", data / "porian_isoflops.csv", "--where", f"dataset={corpus}", "--where", f"recipe={recipe}")
        assert json.loads(command(*words, "--json")[1])["exponent"]["value"] == pytest.approx(published, abs=0.02)


def test_the_chinchilla_papers_three_approaches_agree(data):
    result = scaleplan.isoflop(data / "chinchilla.csv")
    assert holds(result.exponent, 0.49) and holds(result.envelope.exponent, 0.5) and holds(result.surface.exponent, 0.5)


def test_shapes_of_nearly_one_size_dig_no_false_valley(data):
    runs = scaleplan.read_runs(data / "gemstones_cooldown.csv")
    valleys = [profile for profile in scaleplan.isoflop(runs).profiles if profile.params]
    assert valleys
    for profile in valleys:
        assert profile.loss > 0.98 * runs["loss"][np.isin(runs.rows, profile.rows)].min()
