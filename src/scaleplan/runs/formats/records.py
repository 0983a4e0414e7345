"""JSON and JSON Lines."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from scaleplan.errors import InputError
from scaleplan.runs.formats.content import Content
from scaleplan.runs.formats.frames import from_columns, from_records, read_frame
from scaleplan.runs.headers import is_loss
from scaleplan.runs.places import quoted
from scaleplan.runs.sheet import Sheet


def read_json(content: Content) -> Sheet:
    """Rows are numbered by line in JSON Lines, and from 1 in JSON."""
    text = content.as_text(whole=True).read().decode("utf-8-sig")
    try:
        return read_frame(_table(json.loads(text), content.name), content.name)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise _invalid(content.name, error.lineno, error) from error
    except RecursionError as error:
        raise content.damaged(error) from error
    return _read_lines(text, content.name)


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
