"""A plain power law in one variable: a straight line on log-log axes."""

from scaleplan.arrays import Floats
from scaleplan.laws import power_floor
from scaleplan.laws.law import EXPONENT, POSITIVE, define
from scaleplan.laws.traits import LEVEL, SLOPE, Traits


def power(x: Floats, A: Floats, alpha: Floats) -> Floats:
    """L = A/x^alpha"""
    return A / x**alpha


LAW = define(
    power,
    {"A": POSITIVE, "alpha": EXPONENT},
    traits=Traits((LEVEL, SLOPE), power_floor.to_coefficients, power_floor.from_coefficients),
)
