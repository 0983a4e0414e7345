"""From tables of counts or of single samples to `Outcomes`, one for each model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from scaleplan.arrays import Floats, Ints
from scaleplan.errors import InputError
from scaleplan.forecasts.sampling.columns import labels, typed_labels
from scaleplan.forecasts.sampling.counts import MOST_SAMPLES, Counts
from scaleplan.forecasts.sampling.names import BENCHMARKS, PARTS, SETTINGS
from scaleplan.forecasts.sampling.tallies import tallied
from scaleplan.quantities import parse_quantity
from scaleplan.runs.headers import squash
from scaleplan.runs.options import Options
from scaleplan.runs.places import Places, listing, option, quoted
from scaleplan.runs.sheet import Sheet

MOST_MODELS = 200
_SIZE_IN_NAME = re.compile(r"(?i)(?<![a-z\d.])\d+(?:\.\d+)?[mbt](?![a-z\d])")
_UNCLEAR_SIZE = re.compile(r"(?i)\d[_,x]\d+[mbt]\b|\ba\d[\d.]*[mbt]\b|moe|\d+e\b")
"""A mixture of experts, or a decimal mark that is not a point."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One model's samples of one benchmark. `problem`, `correct`, `answer` and `score` run over the table's rows."""

    name: str
    benchmark: str
    problems: pl.Series
    counts: Counts
    problem: Ints
    correct: Floats
    answer: Ints | None
    score: Floats | None
    difficulty: pl.Series | None
    params: float | None
    named_size: bool
    """Whether `params` was taken from the model's name."""
    train_tokens: float | None


def joined(sheets: Sequence[Sheet], options: Options) -> Sheet:
    """One under another. A table with no column for its model is a model of its own."""
    sheet = _stacked([tallied(each, options) for each in sheets])
    mixed = {sheet.require(name) for name in options.mix}
    for part in (name for name in sheet.table.columns if squash(name) in PARTS and name not in mixed):
        if _numbers_afresh(sheet.table, part):
            named = pl.concat_str(pl.lit(typed_labels(sheet[part])), "problem", separator=" ", ignore_nulls=True)
            message = f"Problems of one name are told apart by {quoted(part)}. If they are the same, add"
            sheet = sheet.with_columns(named.alias("problem")).report("parts", f"{message} {option('mix', part)}.")
    return sheet


def _numbers_afresh(table: pl.DataFrame, part: str) -> bool:
    """Whether one model has problems of one name in several parts."""
    table = table.drop_nulls(part)
    if table[["model", "problem", part]].n_unique() == table[["model", "problem"]].n_unique():
        return False
    if "sample" in table and not table[["model", "problem", "sample"]].is_duplicated().any():
        return False
    tells_outcome = squash(part) == "category" and table[[part, "correct"]].n_unique() == table[part].n_unique()
    return not (tells_outcome and (table["samples"] == 1).all())


def gather(sheet: Sheet, options: Options) -> list[Outcomes]:
    """In the order of the tables."""
    mixed = {sheet.require(name) for name in options.mix}
    known = [name for name in sheet.table.columns if name not in sheet.origins and squash(name) in SETTINGS]
    asked = [sheet.require(options.by)] if options.by else []
    possible = dict.fromkeys(["model", *known, "strategy", "params", "train_tokens", *asked])
    keys = [name for name in possible if name in sheet and name not in mixed]
    marks = pl.DataFrame([pl.Series("\0", np.arange(len(sheet))), *(labels(sheet[key]) for key in keys)])
    groups = marks.group_by(keys or [pl.lit(0)], maintain_order=True).agg("\0")
    if groups.height > MOST_MODELS:
        raise InputError(
            f"{sheet.places} has {groups.height:,} models or settings, by {listing([*map(sheet.header, keys)])}, and "
            f"the limit is {MOST_MODELS}. Choose some with --where, or pool a column with --mix."
        )
    found = []
    for name, rows in zip(group_names(groups.select(keys), sheet), groups["\0"], strict=True):
        own = replace(sheet, table=sheet.table[rows], rows=sheet.rows[rows.to_numpy()])
        # Files that are joined on purpose may hold further samples of the same problems.
        files = own.places.source_of(own.rows) * ("model" in mixed)
        for file in range(files.min(), files.max() + 1):
            _refuse_repeats(own.take(files == file), mixed)
        found.append(_outcomes(name, own))
    return found


def _stacked(sheets: list[Sheet]) -> Sheet:
    stems = [Path(str(sheet.places)).stem for sheet in sheets]
    names = stems if len(set(stems)) == len(stems) else [str(sheet.places) for sheet in sheets]
    tables = [
        sheet.table.with_columns(model=labels(sheet["model"]) if "model" in sheet else pl.lit(name))
        for sheet, name in zip(sheets, names, strict=True)
    ]
    return Sheet(
        pl.concat(tables, how="diagonal_relaxed"),
        np.concatenate([sheet.rows for sheet in sheets]),
        Places(tuple(str(sheet.places) for sheet in sheets), tuple(sheet.places.offsets[0] for sheet in sheets)),
        {name: header for sheet in sheets for name, header in sheet.origins.items()},
        frozenset().union(*(sheet.derived for sheet in sheets)),
        tuple(finding for sheet in sheets for finding in sheet.findings),
    )


def group_names(groups: pl.DataFrame, sheet: Sheet) -> list[str]:
    """Each group's model, and as many of its settings as tell the groups apart."""
    telling: list[str] = []
    for key in groups.columns:
        if not telling or groups[[*telling, key]].n_unique() > groups[telling].n_unique():
            telling.append(key)

    def part(key: str, value: str | None) -> str:
        return (value or "unnamed") if key in ("model", "strategy") else f"{sheet.header(key)} {value}"

    return [", ".join(map(part, telling, row)) for row in groups[telling].iter_rows()] or ["all samples"]


def _refuse_repeats(sheet: Sheet, mixed: set[str]) -> None:
    """A problem or sample that is there twice is a copy, or comes from another model. Neither may be added up."""
    single = "samples" in sheet.derived and bool((sheet["samples"] == 1).all())
    if single and ("sample" not in sheet or sheet["sample"].has_nulls()):
        return
    key = list(dict.fromkeys(["problem", *["sample"] * single, *mixed]))
    if not (again := sheet.table[key].is_duplicated()).any():
        return
    first = sheet.table[key].slice(int(again.arg_max() or 0), 1)
    twins = sheet.table.select(pl.all_horizontal(pl.col(name).eq_missing(first[name][0]) for name in key)).to_series()
    outcomes = ("samples", "correct", "accuracy", "answer", "verifier", "sample")
    differing = [own.name for own in sheet.table.filter(twins) if own.n_unique() > 1 and own.name not in outcomes]
    remedy = "Keep one row, or add a column that tells them apart."
    if differing:
        header = sheet.header(differing[0])
        remedy = f"Keep them apart with {option('by', header)}, or add them up with {option('mix', header)}."
    what = f"sample {quoted(first['sample'][0])} of problem" if single else "problem"
    raise InputError(
        f"{sheet.places}: {what} {quoted(first['problem'][0])} is in {sheet.cite(twins.to_numpy())}. {remedy}"
    )


def _outcomes(name: str, sheet: Sheet) -> Outcomes:
    problem = sheet["problem"].rank("dense").to_numpy().astype(np.int64) - 1
    samples, correct = (
        np.bincount(problem, sheet[each].to_numpy()).astype(np.int64) for each in ("samples", "correct")
    )
    if samples.max() > MOST_SAMPLES:
        raise InputError(f"A problem of {name} has {samples.max():,} samples, and the limit is {MOST_SAMPLES:,}.")
    row = np.empty(len(samples), dtype=np.int64)
    row[problem] = np.arange(len(problem))
    single = bool((sheet["samples"] == 1).all())

    def filled(column: str) -> bool:
        return column in sheet and sheet[column].count() > 0

    def stated(column: str) -> float | None:
        return float(sheet[column].drop_nulls()[0]) if filled(column) else None

    model = sheet["model"][0] or ""
    in_name = [] if filled("params") or _UNCLEAR_SIZE.search(model) else _SIZE_IN_NAME.findall(model)
    tests = [column for column in sheet.table.columns if squash(column) in BENCHMARKS]
    return Outcomes(
        name,
        ", ".join(str(sheet[column][0]) for column in tests),
        sheet["problem"].gather(row),
        Counts.of(samples, correct),
        problem,
        sheet["correct"].to_numpy(),
        sheet["answer"].rank("dense").fill_null(0).to_numpy().astype(np.int64) if single and filled("answer") else None,
        sheet["verifier"].fill_null(-np.inf).to_numpy() if single and filled("verifier") else None,
        typed_labels(sheet["difficulty"].gather(row)) if filled("difficulty") else None,
        parse_quantity(in_name[0]) if len(in_name) == 1 else stated("params"),
        len(in_name) == 1,
        stated("train_tokens"),
    )
