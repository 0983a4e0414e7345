import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaleplan import Estimate, InputError
from scaleplan.quantities import format_quantity, parse_quantity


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
