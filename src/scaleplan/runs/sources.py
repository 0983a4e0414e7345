"""From whatever the user passed to sheets, and from several sheets to one."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scaleplan.errors import InputError
from scaleplan.files import PathLike, expanded, refuse_to_overwrite
from scaleplan.finding import Finding
from scaleplan.runs import headers, limits
from scaleplan.runs.formats import read_file
from scaleplan.runs.layouts import one_row_per_point
from scaleplan.runs.naming import SCALES
from scaleplan.runs.options import Options
from scaleplan.runs.places import Places, listing, quoted
from scaleplan.runs.sheet import Sheet

# Only these names are worth importing the trackers for.
_LOG_NAMES = r"^trainer_state\.json$|^metrics\.csv$|\.tfevents\.|\.(wandb|db|sqlite3?)$"
_TABLE_NAMES = r"(?i)[^.~].*\.(csv|tsv|json|jsonl|ndjson|parquet|xlsx)(\.gz|\.bz2|\.xz)?"


def load(source: Any, options: Options) -> tuple[Sheet, ...]:
    """One sheet for each file or frame, with rows numbered on from one to the next."""
    several = isinstance(source, list | tuple) and not all(isinstance(row, Mapping) for row in source[:1])
    if isinstance(source, list | tuple) and not source:
        raise InputError("No runs were given. Name at least one file.")
    sheets: list[Sheet] = []
    offset = 0
    for number, part in enumerate(source if several else [source], start=1):
        for sheet in _read(part, f"table {number}" if several else "the table", options):
            if not len(sheet):
                raise InputError(f"{sheet.places} has no rows. It needs a header and one row for each run.")
            sheets.append(_shifted(one_row_per_point(sheet), offset))
            offset += max([int(sheet.rows.max()), *(row for finding in sheet.findings for row in finding.rows)])
            limits.check_shape(str(sheet.places), sum(map(len, sheets)), 1)
    return tuple(sheets)


def _read(source: Any, name: str, options: Options) -> list[Sheet]:
    if not isinstance(source, str | os.PathLike):
        from scaleplan.runs.formats.frames import read_frame

        return [read_frame(source, name)]
    if source == "-":
        return [read_file(None, options)]
    path = expanded(source)
    try:
        is_file, is_folder = path.is_file(), path.is_dir()
    except OSError as error:
        raise InputError(f"Cannot read {quoted(str(source))}: {error.strerror}. Check the path.") from error
    if not (is_file or is_folder) and re.match(r"wandb:|mlflow:|\w\w+://", str(source)):
        from scaleplan.runs.trackers import read_address

        return [read_address(str(source), options)]
    if is_folder or (is_file and re.search(_LOG_NAMES, path.name) and not _is_ledger(path)):
        from scaleplan.runs.trackers import read_logs

        if (sheet := read_logs(path, options)) is not None:
            return [sheet]
    if not is_folder:
        return [read_file(path, options)]
    if tables := [file for file in sorted(path.iterdir()) if re.fullmatch(_TABLE_NAMES, file.name) and file.is_file()]:
        return [read_file(file, options) for file in tables]
    raise InputError(f"{path} holds no table, and no logs of W&B, MLflow, TensorBoard, Trainer or Lightning.")


def _is_ledger(path: Path) -> bool:
    from scaleplan.runs.ledger import is_ledger

    return is_ledger(path)


def refuse_to_replace(output: PathLike, sources: Sequence[str]) -> None:
    """A slip of the hand must not replace a source, or a tracker's log, with what was made from it."""
    refuse_to_overwrite(output, sources)
    if re.search(_LOG_NAMES, Path(output).name) and expanded(output).exists():
        raise InputError(f"{output} is a tracker's log, and is never replaced. Choose another path.")


def refuse_to_lose_runs(output: PathLike, is_old_output: Callable[[list[str]], bool] | None = None) -> None:
    """An earlier design is where people note what its runs reached. `is_old_output` goes by the headers."""
    from scaleplan.runs.ledger import refuse_to_replace_ledger

    refuse_to_replace_ledger(output)
    try:
        sheets = load(output, Options()) if expanded(output).is_file() else ()
    except InputError:
        return
    others = (sheet.table for sheet in sheets if not (is_old_output and is_old_output(sheet.table.columns)))
    columns = (column for table in others for column in table)
    if any(headers.is_loss(column.name) and column.count() for column in columns):
        raise InputError(f"{output} holds measured losses, and is not replaced. Choose another path.")


def _shifted(sheet: Sheet, offset: int) -> Sheet:
    if not offset:
        return sheet
    findings = tuple(replace(finding, rows=tuple(row + offset for row in finding.rows)) for finding in sheet.findings)
    return replace(sheet, rows=sheet.rows + offset, places=Places(sheet.places.sources, (offset,)), findings=findings)


def _named(sheet: Sheet, name: str) -> Sheet:
    """A file of one model's steps is one run's log."""
    if "run" in sheet or "step" not in sheet or sheet.counts_steps:
        return sheet
    if "params" in sheet and not sheet.follows_rule("params") and sheet["params"].drop_nulls().n_unique() > 1:
        return sheet
    return sheet.derive("run", pl.lit(name), "the file's name")


def stack(sheets: Sequence[Sheet]) -> Sheet:
    """Standardised sheets, one under another."""
    if len(sheets) == 1:
        return sheets[0]
    for name in SCALES[:2]:
        having, lacking = ([sheet for sheet in sheets if (name in sheet) == has] for has in (True, False))
        if having and lacking:
            raise InputError(
                f"{lacking[0].places} has no column for {name}, though {having[0].places} has. "
                f"{lacking[0].inventory()} Add it, or state it with --assume {name}=VALUE."
            )
    _refuse_unstated_counts(sheets)
    stems = [Path(str(sheet.places)).stem for sheet in sheets]
    labels = stems if len(set(stems)) == len(stems) else [str(sheet.places) for sheet in sheets]
    sheets = [_named(sheet, label) for sheet, label in zip(sheets, labels, strict=True)]
    names = dict.fromkeys(name for sheet in sheets for name in sheet.origins)
    origins = {name: dict.fromkeys(sheet.origins[name] for sheet in sheets if name in sheet.origins) for name in names}
    # `Dataset` in one file and `dataset` in the next are one column.
    spelling: dict[str, str] = {}
    tables = []
    for sheet in sheets:
        alike = {name: spelling.setdefault(name.lower(), name) for name in sheet.table.columns}
        tables.append(sheet.table.rename({old: new for old, new in alike.items() if new not in sheet}, strict=False))
    return Sheet(
        pl.concat(tables, how="diagonal_relaxed"),
        np.concatenate([sheet.rows for sheet in sheets]),
        Places(tuple(str(sheet.places) for sheet in sheets), tuple(sheet.places.offsets[0] for sheet in sheets)),
        {name: ", ".join(sources) for name, sources in origins.items()},
        frozenset().union(*(sheet.derived for sheet in sheets)),
        (*dict.fromkeys(finding for sheet in sheets for finding in sheet.findings), *_unlike_losses(sheets)),
    )


def _refuse_unstated_counts(sheets: Sequence[Sheet]) -> None:
    """A plain count of parameters usually includes the embeddings."""
    bare = [sheet for sheet in sheets if "params" in sheet and "param_count" not in sheet]
    stated = [sheet for sheet in sheets if bare and "param_count" in sheet and "non-embedding" in sheet["param_count"]]
    if stated:
        raise InputError(
            f"{stated[0].places} counts non-embedding parameters, and {bare[0].places} does not say how it counts. "
            "If it counts the same way, add --assume param_count=non-embedding."
        )


def _unlike_losses(sheets: Sequence[Sheet]) -> list[Finding]:
    named = [sheet.origins.get("perplexity") or sheet.origins.get("loss") for sheet in sheets]
    kinds = {headers.loss_kind(header): quoted(header) for header in named if header}
    message = f"The files give different losses: {listing([*kinds.values()])}. One law fits only one kind of loss."
    return [Finding("unlike-losses", message)] if len(kinds) > 1 else []
