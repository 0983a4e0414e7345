"""Grouping rows by hashed keys, which stays fast at a million rows and cheap at ten."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scaleplan.arrays import Bools, Floats, Ints

Keys = NDArray[np.uint64]


def keys(columns: Iterable[pl.Series | NDArray[Any]], length: int) -> Keys:
    """One number for each row, equal where all the columns are. Two of ten million collide once in 300,000 tables."""
    table = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    return table.hash_rows().to_numpy() if table.width else np.zeros(length, dtype=np.uint64)


def count_distinct(values: NDArray[Any]) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(values))


def repeated(values: NDArray[Any]) -> Bools:
    """Rows whose value some other row has too."""
    ordered = np.sort(values)
    again = ordered[1:][ordered[1:] == ordered[:-1]]
    return pl.Series(values).is_in(pl.Series(again).implode()).to_numpy() if len(again) else np.zeros(len(values), bool)


def labels(values: NDArray[Any]) -> Ints:
    """0, 1, ... in order of first appearance."""
    if not len(values):
        return np.zeros(0, dtype=np.int64)
    # Logs hold long stretches of one run, so only the start of each stretch is sorted.
    starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    _, first, inverse = np.unique(values[starts], return_index=True, return_inverse=True)
    return np.repeat(np.argsort(np.argsort(first))[inverse], np.diff(starts, append=len(values)))


def occurrence(values: NDArray[Any]) -> Ints:
    """How many earlier rows have the same value."""
    order = np.argsort(values, kind="stable")
    position = np.arange(len(values))
    fresh = np.concatenate([[True], values[order][1:] != values[order][:-1]])[: len(values)]
    counts = np.empty(len(values), dtype=np.int64)
    counts[order] = position - np.maximum.accumulate(position * fresh)
    return counts


def most(groups: Ints, values: Floats, among: Bools) -> Floats:
    """For each row, the largest of its group's values `among` some rows; -inf if there is none."""
    largest = np.full(groups.max(initial=0) + 1, -np.inf)
    np.maximum.at(largest, *((groups, values) if among.all() else (groups[among], values[among])))
    return largest[groups]


def least(groups: Ints, values: Floats, among: Bools) -> Floats:
    return -most(groups, -values, among)


def count(groups: Ints, among: Bools) -> Ints:
    """For each row, how many of its group are `among` some rows."""
    return np.bincount(groups[among], minlength=groups.max(initial=0) + 1)[groups]
