import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scaleplan
from scaleplan import Estimate, InputError
from scaleplan.quantities import format_flops, format_quantity, parse_quantity


@pytest.mark.parametrize(
    ("written", "value"),
    [("7B", 7e9), ("1.4T", 1.4e12), ("1e23", 1e23), ("350m", 3.5e8), (" 4.1 B ", 4_100_000_000), ("2,048,000", 2048e3)],
)
def test_quantities_are_read_as_people_write_them(written, value):
    assert parse_quantity(written) == value


@pytest.mark.parametrize("written", ["", "seven", "7X", "1,5B", "1,400B", "nan", "inf", "1e999", float("nan"), None])
def test_what_is_no_clear_number_is_refused(written):
    with pytest.raises(InputError, match="not a number"):
        parse_quantity(written)


@given(st.floats(1e-30, 1e30), st.integers(1, 8))
def test_a_printed_quantity_reads_back_to_its_digits(value, digits):
    assert parse_quantity(format_quantity(value, digits)) == pytest.approx(value, rel=5.01 * 10.0**-digits)


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(72.345e9, 41.2e9, 131.9e9), "72B (41B to 130B)"),
        (Estimate(1.97341, 1.9312, 2.0187), "1.97 (1.93 to 2.02)"),
        (Estimate(1.97341, 1.97312, 1.97387), "1.9734 (1.9731 to 1.9739)"),
        (Estimate(999.7e9, 0.9e12, 1.1e12), "1.00T (900B to 1.10T)"),
        (Estimate(1.97341), "1.973 (uncertainty unknown)"),
    ],
)
def test_uncertainty_decides_the_digits(estimate, text):
    assert str(estimate) == text


def test_flops_have_one_form_at_any_size():
    assert [format_flops(value) for value in (0, 600, 1e13, 1.234e23)] == ["0", "6e2", "1e13", "1.23e23"]
    assert Estimate(1.2e13, 0.9e13, 2.1e13).written("total_compute") == "1.2e13 (9.0e12 to 2.1e13)"


@pytest.mark.parametrize(
    "words",
    [
        "runs example:measured",
        "plan example:measured --compute 1e14 --max-tokens 10M --max-params 100K",
        "plan example:measured --target-loss 2 --inference-tokens 1M",
        "predict example:measured --flops 1e14 --params 100K",
        "frontier example:measured --compute 1e14",
        "isoflop example:measured --compute 1e14",
        "design example:measured --target 1e14 --budget 1e13 --count 3",
    ],
)
def test_the_flops_of_tiny_models_do_not_read_as_tokens(command, words):
    """These runs have millions of tokens, so any figure in billions or trillions would be FLOPs."""
    code, text, error = command(*words.split())
    assert code == 0, error
    assert re.search(r"\de1[0-4]\b", text) and re.findall(r"[\d.]+[BT]\b", text) == []


def test_a_chart_writes_flops_in_that_form_too():
    spec = scaleplan.chart(scaleplan.frontier("preset:chinchilla", compute=1e22, against="serving")).spec()
    assert "'1e9'" in spec["encoding"]["x"]["axis"]["labelExpr"]
    assert all(re.fullmatch(r"[\d.]+e\d+", row["tip"]["cost"]) for row in spec["layer"][-1]["data"]["values"])
