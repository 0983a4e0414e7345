"""Deciding which column of a source is which standard column."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from scaleplan.errors import InputError, unknown
from scaleplan.runs import headers
from scaleplan.runs.cells import looks_numeric
from scaleplan.runs.options import Options
from scaleplan.runs.places import listing, option, quoted
from scaleplan.runs.sheet import Sheet

SCALES = ("params", "tokens", "flops")
STANDARD = (*SCALES, "loss", "perplexity", *(name for name in headers.ALIASES if name not in SCALES))
_RESERVED = {headers.squash(name) for name in STANDARD if name != "perplexity"}
_SETTINGS = {
    alias: column for column in ("lr", "unique_tokens", "active_params", "experts") for alias in headers.ALIASES[column]
}

# These also head labels, such as a size called "small", so they count only above numbers.
_ONLY_IF_NUMERIC = {
    "size",
    "modelsize",
    "paramcount",
    "compute",
    "token",
    "datasetsize",
    "datasize",
    "data",
    "n",
    "d",
    "c",
}
# These may be something else, such as a width d, so they count only where the table cannot do without them.
_LAST_RESORT = {"size", "datasetsize", "datasize", "data", "n", "d", "c"}


def name_columns(sheet: Sheet, options: Options) -> Sheet:
    """Rename the columns that are recognised or that the user mapped, and record their origins."""
    chosen = _mapped_by_user(sheet, options)
    ignored = {name for name, header in options.column.items() if not header}
    if "batch_size" in sheet and "batch_sequences" in sheet:
        chosen.setdefault("batch_size", "batch_size")  # as `Runs.save` writes them
    free = [header for header in sheet.table.columns if header not in chosen.values()]
    free = [header for header in free if header in STANDARD or header not in options.inputs]
    meanings = {header: name for header in free if (name := headers.meaning(header))}
    for last_resort in (False, True):
        for column in headers.ALIASES:
            enough = sum(name in chosen for name in SCALES) >= 2
            if column in chosen or column in ignored or (last_resort and (enough or column not in SCALES)):
                continue
            if (header := _best_header(sheet, column, meanings, last_resort)) is not None:
                chosen[column] = header
                del meanings[header]
    if not {"loss", "perplexity"} & chosen.keys():
        header = _best_loss(sheet, [header for header in free if header not in chosen.values()], "step" in chosen)
        chosen["loss"] = header
    if "loss" in chosen and headers.is_perplexity(chosen["loss"]):
        chosen["perplexity"] = chosen.pop("loss")
    wordy = [
        header for header, name in meanings.items() if name in _SETTINGS and _SETTINGS[name] not in {*chosen, *ignored}
    ]
    if wordy := [quoted(header) for header in wordy if sheet[header].count()]:
        sheet = sheet.report("not-numbers", f"Passed over {listing(wordy)}, where the values are not numbers.")
    return _renamed(sheet, chosen)


def _mapped_by_user(sheet: Sheet, options: Options) -> dict[str, str]:
    chosen = {}
    for name, header in options.column.items():
        if name not in STANDARD and name not in options.inputs:
            raise unknown("standard column", name, STANDARD)
        if header:
            chosen[name] = sheet.require(header)
    return chosen


def _best_header(sheet: Sheet, column: str, meanings: Mapping[str, str], last_resort: bool) -> str | None:
    aliases = headers.ALIASES[column]
    ranks = {
        header: (header != column, _is_second_best(header, column), aliases.index(name), headers.squash(header) != name)
        for header, name in meanings.items()
        if name in aliases
        and (last_resort or name not in _LAST_RESORT)
        and _has_fitting_values(sheet[header], column, name)
    }
    filled = {header: rank for header, rank in ranks.items() if sheet[header].null_count() < len(sheet)}
    ranks = filled or {header: rank for header, rank in ranks.items() if header == column}
    best = [header for header, rank in ranks.items() if rank == min(ranks.values())]
    if column in SCALES:
        _refuse_rivals(sheet, column, best)
    return best[0] if best else None


def _has_fitting_values(cells: pl.Series, column: str, alias: str) -> bool:
    """Text under a size is an error to report. Under a setting, such as a batch of "auto", it is only no number."""
    if column in headers.LABELS:
        return column != "param_count" or not looks_numeric(cells)
    return (column in SCALES and alias not in _ONLY_IF_NUMERIC) or not cells.count() or looks_numeric(cells)


def _is_second_best(header: str, column: str) -> bool:
    """W&B's `_step` counts calls to its logger, and a count in the configuration is only what was planned."""
    return header == "_step" or (column in ("tokens", "flops", "step") and header.startswith(("config.", "params.")))


def _best_loss(sheet: Sheet, free: list[str], has_steps: bool) -> str:
    candidates = [header for header in free if headers.is_loss(header)]
    if len(candidates) > 1:
        candidates = [
            header for header in candidates if sheet[header].count() and looks_numeric(sheet[header])
        ] or candidates
    candidates = candidates or [header for header in free if headers.squash(header) == "l"]
    if not candidates:
        raise InputError(
            f"{sheet.places} has no column of losses. {sheet.inventory()} "
            "Say which holds the loss with --column loss=HEADER, or --column perplexity=HEADER."
        )
    ranks = {header: headers.loss_rank(header) for header in candidates}
    best = [header for header, rank in ranks.items() if rank == min(ranks.values())]
    # In a trainer's log a bare `loss` is the training loss; anywhere else it is the one that the user means.
    bare = [header for header in candidates if headers.squash(header) == "loss"]
    if bare and not (has_steps and headers.outranks_bare_loss(best[0])):
        best = bare
    _refuse_rivals(sheet, "loss", best, candidates)
    return best[0]


def _refuse_rivals(sheet: Sheet, column: str, best: list[str], candidates: list[str] | None = None) -> None:
    if any(not sheet[header].equals(sheet[best[0]]) for header in best[1:]):
        rivals = [quoted(header) for header in dict.fromkeys(best + (candidates or []))]
        raise InputError(
            f"{sheet.places} has several columns that could be the {column}: {listing(rivals, most=20)}. "
            f"Choose one, as in {option('column', f'{column}={best[0]}')}."
        )


def _renamed(sheet: Sheet, chosen: Mapping[str, str]) -> Sheet:
    """Standard columns come first. One that lost its name to another is kept as `loss_unused`, say."""
    columns = {name: sheet[chosen[name]] for name in dict.fromkeys((*STANDARD, *chosen)) if name in chosen}
    origins = {name: cells.name for name, cells in columns.items()}
    for cells in sheet.table:
        if cells.name not in chosen.values():
            name = cells.name
            while name in columns or headers.squash(name) in _RESERVED:
                name += "_unused"
            columns[name] = cells
    return replace(sheet, table=pl.DataFrame(columns), origins=origins)
