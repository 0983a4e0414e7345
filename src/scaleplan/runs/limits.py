"""How large a source may be. The largest public study has 2,000 runs, and a long history a million rows."""

from scaleplan.errors import InputError

MOST_BYTES = 1_000_000_000
MOST_ROWS = 10_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 200_000_000

_REMEDY = "Keep only the columns that matter and the rows that have a loss, or gather logs with `scaleplan collect`."


def check_bytes(source: str, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{source} holds more than the limit of {MOST_BYTES / 1e9:g} GB, unpacked. {_REMEDY}")


def most_rows(columns: int) -> int:
    return min(MOST_ROWS, MOST_CELLS // max(columns, 1))


def check_shape(source: str, rows: int, columns: int) -> None:
    limits = [(rows, MOST_ROWS, "rows"), (columns, MOST_COLUMNS, "columns"), (rows * columns, MOST_CELLS, "cells")]
    for count, most, noun in limits:
        if count > most:
            raise InputError(f"{source} has {count:,} {noun}, and the limit is {most:,}. {_REMEDY}")
