"""Searches along one axis, for many problems and many surfaces at once.

A grid is (point, problem), and what is found on it is (surface, point, problem). All surfaces share the grid, since
evaluating one more surface at a point costs far less than a new point does.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Bools, Floats, Ints

_MOST_ROUNDS = 12
_SHARP = 1e-3  # a second difference in log loss past which a valley is too narrow for its grid


class Lowest(NamedTuple):
    place: Floats
    on_edge: Bools
    value: Floats


def lowest(
    curves: Callable[[Floats], Floats],
    low: Floats,
    high: Floats,
    *,
    step: float,
    points: int = 41,
    cornered: Callable[[Floats], tuple[Floats, Bools]] | None = None,
) -> Lowest:
    """Where each curve is least, as (surface, problem).

    The grid closes in on a problem's minima until its spacing is at most `step` and resolves their valleys, or they lie
    too far apart for that to matter.
    `cornered` moves points of a grid onto the corners of the curves, and marks them.
    """
    start, end, problems = low, high, np.arange(len(low))
    for _ in range(_MOST_ROUNDS):
        grid = np.linspace(start, end, points)
        grid, corners = cornered(grid) if cornered else (grid, np.zeros(grid.shape, dtype=bool))
        values = curves(grid)
        least = values.argmin(axis=1)
        first, last = np.maximum(least.min(axis=0) - 1, 0), np.minimum(least.max(axis=0) + 1, points - 1)
        bend = _second_difference(values, least)
        resolved = (end - start <= step * (points - 1)) & ((bend > _SHARP).mean(axis=0) < 0.1)
        done = resolved | (last - first > points // 2)
        if done.all():
            break
        start, end = np.where(done, start, grid[first, problems]), np.where(done, end, grid[last, problems])
    # A parabola through a wall would dip far below the curve.
    kinked = corners[np.clip(least, 1, points - 2), problems] | (bend > 5 * _SHARP)
    place, value = refined(grid, values, least, kinked)
    return Lowest(place, (place <= low) | (place >= high), value)


def _around(values: Floats, least: Ints) -> list[Floats]:
    """Each curve's three values about its lowest."""
    middle = np.clip(least, 1, values.shape[1] - 2)
    return [values[np.arange(len(values))[:, None], middle + shift, np.arange(values.shape[2])] for shift in (-1, 0, 1)]


def _second_difference(values: Floats, least: Ints) -> Floats:
    before, at, after = _around(values, least)
    with np.errstate(invalid="ignore"):
        return before + after - 2 * at


def refined(grid: Floats, values: Floats, least: Ints, kinked: Bools | bool = False) -> tuple[Floats, Floats]:
    """Each curve's lowest point and value, from a parabola through three points unless it is `kinked` there."""
    surfaces, problems = np.arange(len(values))[:, None], np.arange(grid.shape[1])
    middle = np.clip(least, 1, len(grid) - 2)
    x0, x1, x2 = (grid[middle + shift, problems] for shift in (-1, 0, 1))
    y0, y1, y2 = _around(values, least)
    with np.errstate(all="ignore"):
        slope = (y1 - y0) / (x1 - x0)
        bend = ((y2 - y1) / (x2 - x1) - slope) / (x2 - x0)
        vertex = np.clip((x0 + x1 - slope / bend) / 2, x0, x2)
        bottom = y0 + (vertex - x0) * (slope + bend * (vertex - x1))
    smooth = (bend > 0) & np.isfinite(bottom) & np.logical_not(kinked)
    return np.where(smooth, vertex, grid[least, problems]), np.where(smooth, bottom, values[surfaces, least, problems])


def farthest(
    holds: Callable[[Floats], Bools], inside: Floats, outside: Floats, *, rounds: int, points: int = 33
) -> Floats:
    """For each problem, how far one can go from `inside` towards `outside` while something `holds`."""
    problems = np.arange(len(inside))
    for _ in range(rounds):
        grid = np.linspace(inside, outside, points)
        fails = ~holds(grid[1:])
        last = np.where(fails.any(axis=0), fails.argmax(axis=0), points - 1)
        inside, outside = grid[last, problems], grid[np.minimum(last + 1, points - 1), problems]
    return inside
