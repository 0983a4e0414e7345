"""Quantities as people write them: `7B`, `1.4T`, `1e23`."""

import math
import re
from decimal import Decimal

from scaleplan.errors import InputError

Quantity = float | str

SUFFIX_POWERS = {"k": 3, "m": 6, "b": 9, "g": 9, "t": 12}
_WRITTEN = re.compile(r"([+-]?(?:(?:\d{1,3}(?:,\d{3})+|\d+(?:_\d+)*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?)\s*([kmbgt]?)")
_SHOWN_SUFFIXES = {3: "K", 6: "M", 9: "B", 12: "T"}
_IN_FLOPS = ("flops", "compute", "total_compute", "serving_flops")


def parse_quantity(written: Quantity, name: str = "A quantity") -> float:
    """The finite number that `written` stands for. `name` says in an error what it was meant to be."""
    if isinstance(written, str):
        match = _WRITTEN.fullmatch(written.strip().lower())
        # 1,400B is a thousand times larger to some readers than to others.
        if match and not (match[1].count(",") == 1 and "." not in match[1] and match[2]):
            # Decimal keeps 4.1B at exactly 4,100,000,000.
            value = float(Decimal(match[1].replace(",", "")).scaleb(SUFFIX_POWERS.get(match[2], 0)))
        else:
            value = math.nan
    else:
        try:
            value = float(written)
        except (TypeError, OverflowError):
            value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{name} is {written!r}, which is not a number. Write it like 7B, 1.4T, 350M or 1e23.")
    return value


def positive_quantity(written: Quantity, name: str) -> float:
    """As `parse_quantity`, for what must be above zero."""
    value = parse_quantity(written, name)
    if value <= 0:
        raise InputError(f"{name} is {written!r}, but must be above zero.")
    return value


def format_quantity(value: float, digits: int = 3, *, zeros: bool = False, of: str = "") -> str:
    """`value` to `digits` significant digits, as `7B`, `0.25` or `1e23`. `zeros` keeps those that end it: `7.00B`.

    `of` is the name of the figure, for a caller that does not know whether it is in FLOPs.
    """
    if value == 0 or not math.isfinite(value):
        return f"{value or 0:g}"
    rounded = Decimal(f"{value:.{digits - 1}e}")
    power = rounded.adjusted()
    if -4 <= power < 15 and of.lower() not in _IN_FLOPS:
        shift = power // 3 * 3 if power >= 4 else 0
        ending = _SHOWN_SUFFIXES.get(shift, "")
    else:
        shift, ending = power, f"e{power}"
    figure = rounded.scaleb(-shift)
    return f"{figure if zeros else figure.normalize():f}{ending}"


def format_flops(value: float, digits: int = 3) -> str:
    """Always as `1e13`, since `10T` reads as tokens."""
    return format_quantity(value, digits, of="flops")


def format_times(ratio: float) -> str:
    """A ratio to two digits: `2.6x`, `13,000x`."""
    return f"{float(f'{ratio:.2g}'):,.0f}x" if 1e3 <= ratio < 1e12 else f"{format_quantity(ratio, 2)}x"


def format_interval(value: float, interval: tuple[float, float] | None, of: str = "") -> tuple[str, str]:
    """A value and its interval, with no more digits than the width of the interval supports."""
    if interval is None:
        return format_quantity(value, 4 if 1 <= abs(value) < 10 else 3, zeros=True, of=of), "unknown"
    low, high = interval
    if 0 < high - low < math.inf and math.isfinite(value):
        # The last digit shown is between a fifth and a fiftieth of the width.
        last = math.floor(math.log10((high - low) / 5))
        shown = [format_quantity(each, _digits_to(each, last), zeros=True, of=of) for each in (value, low, high)]
    else:
        shown = [format_quantity(each, 4, of=of) for each in (value, low, high)]
    return shown[0], f"{shown[1]} to {shown[2]}"


def _digits_to(number: float, last: int) -> int:
    """How many significant digits reach down to the power `last` of ten, but from two to six."""
    first = math.floor(math.log10(abs(round(number, -last) or number) or 1))
    return min(max(first - last + 1, 2), 6)
