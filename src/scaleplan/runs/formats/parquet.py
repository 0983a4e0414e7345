"""Parquet files."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import polars as pl

from scaleplan.runs import limits
from scaleplan.runs.formats.content import Content
from scaleplan.runs.formats.frames import read_frame
from scaleplan.runs.sheet import Sheet

# Field numbers in the footer, from the format's parquet.thrift.
_ROW_GROUPS, _COLUMNS, _ROWS, _METADATA, _VALUES, _UNPACKED_BYTES = 4, 1, 3, 3, 5, 6


def read_parquet(content: Content) -> Sheet:
    _check_size(content)
    return read_frame(pl.read_parquet(content.data, glob=False, hive_partitioning=False), content.name)


def _check_size(content: Content) -> None:
    """Only the footer tells how far a file unpacks, and polars does not pass that on."""
    try:
        with BytesIO(content.data) if isinstance(content.data, bytes) else content.data.open("rb") as file:
            file.seek(-8, 2)
            length = int.from_bytes(file.read(4), "little")
            file.seek(-8 - length, 2)
            groups = _struct(iter(file.read(length))).get(_ROW_GROUPS, [])
        chunks = [column[_METADATA] for group in groups for column in group[_COLUMNS]]
        size, values = (sum(chunk[field] for chunk in chunks) for field in (_UNPACKED_BYTES, _VALUES))
        rows = sum(group[_ROWS] for group in groups)
    except (StopIteration, KeyError, TypeError, ValueError, OSError, RecursionError) as error:
        raise content.damaged(ValueError("it has no valid footer")) from error
    limits.check_bytes(content.name, size)
    limits.check_shape(content.name, rows, values // max(rows, 1))


def _struct(data: Iterator[int]) -> dict[int, Any]:
    """A struct in Thrift's compact protocol, by field number. Only integers, lists and structs are kept."""
    fields, number = {}, 0
    while header := next(data):
        number = number + (header >> 4) if header >> 4 else _value(data, 4)
        fields[number] = _value(data, header & 15) if header & 15 > 2 else None
    return fields


def _value(data: Iterator[int], kind: int) -> Any:
    if kind in (4, 5, 6):
        zigzag = _varint(data)
        return zigzag >> 1 ^ -(zigzag & 1)
    if kind == 12:
        return _struct(data)
    if kind in (9, 10):
        header = next(data)
        return [_value(data, header & 15) for _ in range(_varint(data) if header >> 4 == 15 else header >> 4)]
    for _ in range(_varint(data) if kind == 8 else {1: 1, 2: 1, 3: 1, 7: 8}[kind]):
        next(data)
    return None


def _varint(data: Iterator[int]) -> int:
    number = shift = 0
    while (byte := next(data)) & 128 and shift < 64:
        number, shift = number | (byte & 127) << shift, shift + 7
    return number | byte << shift
