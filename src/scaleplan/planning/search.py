"""The lowest point of many curves at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Bools, Floats

_GRID = 41
_MOST_ROUNDS = 8


class Lowest(NamedTuple):
    place: Floats
    on_edge: Bools


def lowest(curves: Callable[[Floats], Floats], low: float, high: float, *, step: float) -> Lowest:
    """Where each curve is least, for a function from a grid to (curve, grid point).

    All curves share one grid, which closes in on their minima until its spacing is `step`, or they lie too far apart
    for that to matter. A parabola through each curve's lowest three points then gives its place.
    """
    grid = np.linspace(low, high, _GRID)
    for _ in range(_MOST_ROUNDS):
        values, spacing = curves(grid), grid[1] - grid[0]
        least = values.argmin(axis=1)
        first, last = max(int(least.min()) - 1, 0), min(int(least.max()) + 1, _GRID - 1)
        if spacing <= step or last - first > _GRID // 2:
            break
        grid = np.linspace(grid[first], grid[last], _GRID)
    middle = np.clip(least, 1, _GRID - 2)
    before, at, after = (np.take_along_axis(values, middle[:, None] + shift, axis=1)[:, 0] for shift in (-1, 0, 1))
    with np.errstate(all="ignore"):
        vertex = (before - after) / (2 * (before + after - 2 * at))
    place = np.where((least == middle) & np.isfinite(vertex), grid[middle] + spacing * vertex, grid[least])
    return Lowest(place, (grid[least] == low) | (grid[least] == high))
