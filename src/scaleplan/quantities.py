"""Quantities as people write them: `7B`, `1.4T`, `1e23`."""

import math
import re
from decimal import Decimal

from scaleplan.errors import InputError

Quantity = float | str

SUFFIX_POWERS = {"k": 3, "m": 6, "b": 9, "g": 9, "t": 12}
_WRITTEN = re.compile(r"([+-]?(?:(?:\d{1,3}(?:,\d{3})+|\d+(?:_\d+)*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?)\s*([kmbgt]?)")
_SHOWN_SUFFIXES = {3: "K", 6: "M", 9: "B", 12: "T"}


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


def format_quantity(value: float, digits: int = 3, *, zeros: bool = False) -> str:
    """`value` to `digits` significant digits, as `7B`, `0.25` or `1e23`. `zeros` keeps those that end it: `7.00B`."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    rounded = Decimal(f"{value:.{digits - 1}e}")
    power = rounded.adjusted()
    if -4 <= power < 15:
        shift = power // 3 * 3 if power >= 4 else 0
        ending = _SHOWN_SUFFIXES.get(shift, "")
    else:
        shift, ending = power, f"e{power}"
    figure = rounded.scaleb(-shift)
    return f"{figure if zeros else figure.normalize():f}{ending}"


def format_times(ratio: float) -> str:
    """A ratio to two digits: `2.6x`, `13,000x`."""
    return f"{float(f'{ratio:.2g}'):,.0f}x" if 1e3 <= ratio < 1e12 else f"{format_quantity(ratio, 2)}x"


def format_interval(value: float, interval: tuple[float, float] | None) -> tuple[str, str]:
    """A value and its interval, with no more digits than the width of the interval supports."""
    if interval is None:
        return _rounded(value, 4 if 1 <= abs(value) < 10 else 3), "unknown"
    low, high = interval
    if not (0 < high - low < math.inf and math.isfinite(value)):
        return format_quantity(value, 4), f"{format_quantity(low, 4)} to {format_quantity(high, 4)}"
    # The last digit shown is between a fifth and a fiftieth of the width.
    last = math.floor(math.log10((high - low) / 5))
    middle, low_end, high_end = (
        _rounded(number, min(max(math.floor(math.log10(abs(round(number, -last) or number) or 1)) - last + 1, 2), 6))
        for number in (value, low, high)
    )
    return middle, f"{low_end} to {high_end}"


def _rounded(value: float, digits: int) -> str:
    return format_quantity(value, digits, zeros=True) if value else "0"
