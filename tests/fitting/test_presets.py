import pytest

import scaleplan


@pytest.mark.parametrize(
    ("name", "ratio"), [("chinchilla-rounded", 92.65), ("chinchilla", 58.93), ("chinchilla-replication", 18.34)]
)
def test_published_tokens_per_parameter(name, ratio):
    assert scaleplan.plan(f"preset:{name}", compute=5.76e23).tokens_per_param.value == pytest.approx(ratio, abs=0.005)


@pytest.mark.parametrize(
    ("name", "point", "loss"),
    [
        ("sardana", {"params": 70e9, "tokens": 1e12}, 1.94727),
        ("farseer", {"params": 1e9, "tokens": 2e10}, 0.52722),
        ("kaplan-params", {"params": 8.8e12}, 10**0.076),
        ("kaplan-tokens", {"tokens": 5.4e12}, 10**0.095),
        ("kaplan-flops", {"flops": 3.1e7 * 8.64e19}, 10**0.05),
        (
            "gadre-c4",
            {"params": 1e9, "tokens": 4e10},
            1.5083 + (141.28 * 40**0.12124 + 189.52 / 40**0.12124) / 2.4e20**0.12124,
        ),
    ],
)
def test_published_losses(name, point, loss):
    assert scaleplan.preset(name).predict(**point).value == pytest.approx(loss, abs=1e-5)


@pytest.mark.parametrize("name", ["chinchilla", "kaplan", "gadre-redpajama", "busbridge", "farseer"])
def test_a_preset_says_what_it_was_fitted_on_and_that_its_uncertainty_is_unknown(name, command):
    text = " ".join(command("plan", f"preset:{name}", "--compute", "1e22")[1].split())
    assert "was fitted on" in text and "no promise for another corpus" in text
    assert "unknown" in text and "Counts" in text
    assert scaleplan.plan(f"preset:{name}", compute=1e22).loss.low is None


def test_two_ways_of_counting_parameters_are_never_mixed():
    with pytest.raises(scaleplan.InputError, match="counts non-embedding"):
        scaleplan.plan("preset:kaplan", compute=1e22, param_count="total")
