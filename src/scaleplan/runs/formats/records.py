"""JSON and JSON Lines."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from scaleplan.errors import InputError
from scaleplan.runs import limits
from scaleplan.runs.cells import whole_numbers
from scaleplan.runs.formats.content import Content
from scaleplan.runs.formats.frames import flattened, from_columns, from_records, read_frame
from scaleplan.runs.headers import is_loss
from scaleplan.runs.places import quoted
from scaleplan.runs.sheet import Sheet

LARGE = 100_000
SAMPLE_LINES = 2000


def read_json(content: Content) -> Sheet:
    """Rows are numbered by line in JSON Lines, and from 1 in JSON."""
    data = content.read().removeprefix(b"\xef\xbb\xbf")
    if len(data) > LARGE and (sheet := _read_large(data, content.name)) is not None:
        return sheet
    text = content.as_text(whole=True).read().decode("utf-8-sig")
    text = re.sub(r"(?m)^(?:#|//|```).*", "", text.replace("\r\n", "\n").replace("\r", "\n"))
    try:
        return read_frame(_table(json.loads(text), content.name), content.name)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _invalid(content.name, error.lineno, error) from error
    except RecursionError as error:
        raise content.damaged(error) from error
    return _read_lines(text, content.name)


def _read_large(data: bytes, name: str) -> Sheet | None:
    """The fast way, by polars. None for what only Python reads: NaN, changing types, or another layout."""
    try:
        if re.match(rb"\s*\[\s*\{", data):
            return read_frame(pl.read_json(data, infer_schema_length=None), name)
        count = data.count(b"\n") + (not data.endswith(b"\n"))
        if count < 2:
            return None
        table = _read_all_keys(data, name, count)
    except pl.exceptions.PolarsError:
        return None
    lines = np.arange(1, table.height + 1)
    if table.height != count:
        lines = np.flatnonzero([bool(line.strip()) for line in data.split(b"\n")]) + 1
    sheet = read_frame(table, name)
    return replace(sheet, rows=lines[sheet.rows - 1])


def _read_all_keys(data: bytes, name: str, lines: int) -> pl.DataFrame:
    """polars drops the keys that its sample lacks, and is four times slower with no sample. So the keys are counted."""

    def read(sample: int | None) -> pl.DataFrame:
        schema = pl.scan_ndjson(data, infer_schema_length=sample).collect_schema()
        limits.check_shape(name, lines, len(schema))
        # A fraction past the sample must not be cut to an integer.
        table = pl.read_ndjson(data, schema={key: _widened(dtype) for key, dtype in schema.items()})
        return pl.DataFrame([whole_numbers(cells) for cells in flattened(table, name)])

    with suppress(pl.exceptions.PolarsError):
        table = read(SAMPLE_LINES)
        unread = data.count(b'":') - sum(cells.count() for cells in table)
        if unread == 0 or unread == sum(map(data.count, (b'":null', b'": null', b'":{', b'": {'))):
            return table
    return read(None)


def _widened(dtype: Any) -> Any:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _widened(field.dtype) for field in dtype.fields})
    return pl.Float64 if dtype.is_integer() else dtype


def _read_lines(text: str, name: str) -> Sheet:
    records = {}
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            try:
                records[number] = json.loads(line)
            except json.JSONDecodeError as error:
                raise _invalid(name, number, error) from error
            if not isinstance(records[number], dict):
                raise InputError(f"{name}, row {number}: {quoted(line)} is not an object. Give one on each line.")
    sheet = read_frame(list(records.values()), name)
    return replace(sheet, rows=np.array(list(records), dtype=np.int64)[sheet.rows - 1])


def _invalid(name: str, line: int, error: json.JSONDecodeError) -> InputError:
    near = quoted(error.doc[max(error.pos - 30, 0) : error.pos + 30])
    return InputError(f"{name}, line {line}: not valid JSON near {near} ({error.msg}). Correct or remove it.")


def _table(document: Any, name: str) -> pl.DataFrame:
    """The table in a list of rows or a dict of columns, or in any of the layouts that pandas and W&B write."""
    if isinstance(document, list):
        if all(isinstance(row, dict) for row in document):
            return from_records(document, name)
        if all(isinstance(row, list) and len(row) == len(document[0]) for row in document):
            return from_columns(((header, cells) for header, *cells in zip(*document, strict=True)), name)
        raise InputError(f"{name} is not a table. Give a list of objects, one for each run.")
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _table([document["columns"], *document["data"]], name)
    lists = [rows for rows in document.values() if isinstance(rows, list) and rows and isinstance(rows[0], dict)]
    if len(lists) == 1:
        return _table(lists[0], name)
    if document and all(isinstance(value, dict) for value in document.values()):
        if any(map(is_loss, document)) and not any(is_loss(key) for value in document.values() for key in value):
            index = dict.fromkeys(key for cells in document.values() for key in cells)
            return from_columns(((header, [*map(cells.get, index)]) for header, cells in document.items()), name)
        return from_records([{"run": run, **record} for run, record in document.items()], name)
    if sum(isinstance(value, list) for value in document.values()) > 1:
        return from_columns(document.items(), name)
    return from_records([document], name)
