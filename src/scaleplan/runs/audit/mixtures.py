"""Runs that do not lie on one law: other corpora, tokenizers, recipes or ways of counting parameters."""

import numpy as np
import polars as pl

from scaleplan.errors import InputError, MixedRunsError
from scaleplan.runs import cells, grouping, headers
from scaleplan.runs.audit.review import SWEPT, Review
from scaleplan.runs.places import listing, option, quoted
from scaleplan.runs.selecting import is_list

RECIPES = "recipes"
KINDS = {
    "corpora": "dataset datasetname datasets data corpus corpora datamix datamixture mix mixture traindata "
    "trainingdata traindataset trainingdataset pretrainingdata trainset trainingset",
    "tokenizers": "tokenizer tokeniser tokenizername tokenizertype vocab vocabsize vocabulary vocabularysize",
    RECIPES: "recipe optimizer optimiser optim opt optimizername optimizertype architecture arch modeltype family "
    "modelfamily variant method schedule",
    "ways of counting parameters": "paramcount",
    "kinds of loss": "losskind losstype evalset evaldataset",
}
_KIND_OF = {name: kind for kind, names in KINDS.items() for name in names.split()}
_ROLES = {"fit", "holdout", "held-out", "heldout", "target", "extra", "rerun", "pilot", "ladder", "extrapolation"}

_LABELS = (pl.String, pl.Boolean)

FEWEST_PAIRS = 4
CLEAR_DIFFERENCE = 0.01


def refuse_named(review: Review) -> None:
    """Columns whose name says that they tell kinds of run apart."""
    kinds = {name: kind for name in _undeclared(review) if (kind := _kind(name)) and len(review.labels(name)) > 1}
    if not kinds:
        return
    measured = review.sheet.take(np.isfinite(review.loss)).table
    mixed = {}
    for name, kind in kinds.items():
        values = measured[name].unique(maintain_order=True)
        values = values.filter(~cells.blank(values))
        if _one_kind(name, values):
            continue
        stated = measured.filter(pl.col(name).is_in(values.implode()))
        labels_sizes = kind == RECIPES and "params" in stated and _follows(stated, "params", [name])
        if not labels_sizes and not _follows(stated, name, _declared(review)):
            mixed[name] = (kind, values)
    if mixed:
        name = max(mixed, key=lambda name: name in ("dataset", "recipe"))
        others = [quoted(review.sheet.header(other)) for other in mixed if other != name]
        also = f" {listing(others)} {'varies' if len(others) == 1 else 'vary'} too." if others else ""
        raise _refusal(review, name, mixed[name][0], mixed[name][1], also)


def refuse_unnamed(review: Review) -> None:
    """Any other label or switch, or the file, that goes with consistently different losses at one size and length."""
    names = [name for name in _undeclared(review) if review.sheet[name].dtype in _LABELS and not _kind(name)]
    names = [name for name in names if name not in ("run", "run_id", "status", "finished", "diverged", "seed")]
    files = review.sheet.places
    by_file = len(files.sources) > 1 and not _declared(review)
    if not (names or by_file) or len(paired := np.flatnonzero(review.finals & review.crowded)) < 2 * FEWEST_PAIRS:
        return
    key = review.keys(review.cells, *SWEPT, *_declared(review), at=paired)
    table = pl.DataFrame({"cell": key, "loss": np.log(review.loss[paired])})
    for name in names:
        values = review.sheet[name].gather(paired)
        if values.n_unique() > 1 and _differs(table.with_columns(value=values).drop_nulls()):
            evidence = " At equal sizes and tokens their losses differ consistently."
            raise _refusal(review, name, "kinds of run", values.unique(maintain_order=True).drop_nulls(), evidence)
    file = files.source_of(review.sheet.rows[paired])
    if by_file and "seed" in review.sheet:
        seeds = pl.DataFrame({"seed": review.sheet["seed"].gather(paired), "file": file})
        by_file = not _follows(seeds, "file", ["seed"])  # a file for each seed
    if by_file and _differs(table.with_columns(value=file)):
        raise InputError(
            f"At equal sizes and tokens, the losses of {files} differ consistently, which one law does not describe. "
            "Read one file, or name each one's corpus or recipe in a column and use `scaleplan compare` or --mix."
        )


def sole_kinds(table: pl.DataFrame) -> dict[str, str]:
    """The corpus and the tokenizer, by their columns, where the table names one for all its rows."""
    columns = (table[name] for name in table.columns if _kind(name) in ("corpora", "tokenizers"))
    values = (column.filter(~cells.blank(column)).unique() for column in columns if column.dtype == pl.String)
    return {value.name: value[0].strip() for value in values if len(value) == 1}


def _one_kind(name: str, values: pl.Series) -> bool:
    """Values that differ only in spelling or padding, or that give amounts or roles."""
    spellings = {str(value).strip().lower() for value in values.head(1000)}
    if len(spellings) < 2 or spellings <= _ROLES:
        return True
    if values.dtype.is_numeric() and "vocab" in name.lower():
        return bool(np.ptp(values.to_numpy()) < 0.02 * values.to_numpy().max())
    return name.lower() == "data" and cells.looks_numeric(values)


def _differs(table: pl.DataFrame) -> bool:
    """A paired test of each value against the first in its cell."""
    means = table.group_by("cell", "value").agg(pl.col("loss").mean()).sort("value")
    first = pl.col("value", "loss").first().over("cell").name.prefix("first_")
    difference = pl.col("loss") - pl.col("first_loss")
    size = difference.mean().abs()
    clear = (pl.len() >= FEWEST_PAIRS) & (size > CLEAR_DIFFERENCE) & (size * pl.len().sqrt() > 6 * difference.std())
    return bool(means.with_columns(first).group_by("value", "first_value").agg(clear=clear)["clear"].any())


def _kind(column: str) -> str | None:
    parts = column.replace("/", ".").split(".")
    # `model.optimizer` and `optimizer.name` both name one.
    return _KIND_OF.get(headers.squash(parts[-1])) or _KIND_OF.get(headers.squash("".join(parts[-2:])))


def _declared(review: Review) -> list[str]:
    """Columns whose several values the user knows of: groups, those pooled on purpose, and those listed in --where."""
    listed = [review.sheet.find(name) for name, wanted in review.options.where if is_list(wanted)]
    return list(dict.fromkeys([*review.by, *review.mixed, *filter(None, listed)]))


def _undeclared(review: Review) -> list[str]:
    known = {*_declared(review), *review.inputs}
    return [name for name in review.sheet.table.columns if name not in known]


def _follows(table: pl.DataFrame, name: str, columns: list[str]) -> bool:
    """Whether `name` is the same wherever `columns` are."""
    coarse, fine = (
        grouping.keys((table[part] for part in parts), table.height) for parts in (columns, [*columns, name])
    )
    return grouping.count_distinct(coarse) == grouping.count_distinct(fine)


def _refusal(review: Review, name: str, kind: str, values: pl.Series, more: str) -> MixedRunsError:
    header = review.sheet.header(name)
    shown = listing([quoted(value) for value in values.head(8)], len(values), most=8)
    return MixedRunsError(
        f"{review.sheet.places} mixes {len(values)} {kind}, which one law does not describe: {quoted(header)} is "
        f"{shown}.{more} Choose one, as in {option('where', f'{header}={values[0]}')}, "
        f"compare them with `scaleplan compare {option('by', header)}`, or pool them with {option('mix', header)}.",
        header,
        [str(value) for value in values.head(8)],
    )
