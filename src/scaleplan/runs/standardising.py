"""From a source's own columns to the standard ones, as numbers."""

import re
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl

from scaleplan.errors import InputError, unknown
from scaleplan.quantities import positive_quantity
from scaleplan.runs import cells, headers
from scaleplan.runs.deriving import derive_columns
from scaleplan.runs.naming import SCALES, STANDARD, name_columns
from scaleplan.runs.options import Options
from scaleplan.runs.places import quoted
from scaleplan.runs.selecting import is_ordering, select
from scaleplan.runs.sheet import Sheet

NUMERIC = (*headers.NUMBERS, "loss", "perplexity")


def standardise(sheet: Sheet, options: Options) -> Sheet:
    sheet = name_columns(sheet, options)
    late = []
    for name, wanted in options.where:
        column = sheet.find(name)
        if not column or column in NUMERIC or is_ordering(wanted):
            late.append((name, wanted))
            wanted = tuple(value for value in wanted if str(value).startswith("!="))
        # Rows that the user leaves out may hold anything, so text is matched before any number is read.
        if column and wanted:
            sheet = select(sheet, name, wanted)
    sheet = derive_columns(_assumed(_typed(sheet, options), options), options)
    for name, wanted in late:
        sheet = select(sheet, name, [_in_headers_unit(sheet, name, value) for value in wanted])
    return _with_inputs(sheet, options)


def _in_headers_unit(sheet: Sheet, name: str, wanted: object) -> object:
    """`Params (M)>=100` speaks of millions, and the column has since been multiplied out."""
    bare = re.fullmatch(r"([<>]=?|!=|)\s*(\d+\.?\d*|\.\d+)", str(wanted).strip())
    if not bare or name in STANDARD or sheet.find(name) not in NUMERIC:
        return wanted
    return f"{bare[1]}{float(bare[2]) * headers.scale(name, mapped=True):.15g}"


def _typed(sheet: Sheet, options: Options) -> Sheet:
    numeric = [name for name in sheet.origins if name in NUMERIC]
    written = [name for name in numeric if sheet[name].dtype == pl.String]
    decimal = options.decimal or (cells.decimal_mark(sheet, numeric) if written else None)
    typed = []
    for column in sheet.table:
        name = column.name
        if name in numeric:
            values = _standard_numbers(sheet, name, decimal)
        elif name in sheet.origins and name in headers.LABELS and name != "seed":
            values = _labels(column)
        else:
            values = plain_numbers(sheet, name, decimal) if column.dtype == pl.String else column
        typed.append(values)
    return replace(sheet, table=pl.DataFrame(typed))


def _standard_numbers(sheet: Sheet, name: str, decimal: str | None) -> pl.Series:
    scale = headers.scale(sheet.origins[name], mapped=name not in ("loss", "perplexity"))
    try:
        # In one piece, NumPy can read a column with no copy.
        return cells.numbers(sheet, name, decimal, scale).rechunk()
    except InputError as error:
        if name in ("loss", "perplexity"):
            raise
        raise InputError(f"{error} If this column is not the {name}, add --column {name}= to pass over it.") from None


def _labels(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    blank = (text == "") | (text == "-")
    return text.set(blank.fill_null(False), None) if blank.any() else text


def plain_numbers(sheet: Sheet, name: str, decimal: str | None) -> pl.Series:
    """A further column as numbers, if that loses nothing: `2,5` is a number, but `007` and `190M` may be labels."""
    column = sheet[name]
    for part in (column.head(20), column):
        if not (part.str.contains(r"^\s*-?(?:0|[1-9]\d*)(?:[.,\s]\d+)*(?:[eE][+-]\d+)?\s*$") | cells.blank(part)).all():
            return column
    whole = column.str.strip_chars().cast(pl.Int64, strict=False)
    if whole.null_count() == cells.blank(column).sum():
        return whole
    try:
        return cells.numbers(sheet, name, decimal)
    except InputError:
        return column


def _assumed(sheet: Sheet, options: Options) -> Sheet:
    """Fill in what the user stated: `params` for every run, or `small-*:params` for those whose name or file fits."""
    for key, value in sorted(options.assume.items(), key=lambda item: ":" not in item[0]):
        pattern, _, name = key.rpartition(":")
        if name not in STANDARD and name not in options.inputs:
            raise unknown("standard column", name, STANDARD)
        stated = pl.lit(str(value) if name in headers.LABELS else positive_quantity(str(value), f"The assumed {name}"))
        if pattern and not fnmatchcase(Path(str(sheet.places)).name, pattern):
            names = sheet["run"].unique().drop_nulls().to_list() if "run" in sheet else []
            matching = [run for run in names if fnmatchcase(run, pattern)]
            stated = pl.when(pl.col("run").is_in(matching) if matching else False).then(stated)
        if name in NUMERIC and name in sheet and name not in sheet.derived and not sheet[name].has_nulls():
            unused = f"The assumed {name} is not used, since {quoted(sheet.header(name))} gives it for every row."
            sheet = sheet.report("assumed", f"{unused} Add --column {name}= to overrule that.", severity="warning")
        sheet = sheet.derive(name, stated, "--assume")
    return sheet


def _with_inputs(sheet: Sheet, options: Options) -> Sheet:
    """Give the law's inputs their own names, as numbers, or say what is missing."""
    for name in options.inputs:
        if name in headers.LABELS and name != "seed":
            raise InputError(f"A law's input cannot be called {name}, which labels runs. Give it another name.")
        if name in NUMERIC and name not in sheet:
            raise InputError(f"{sheet.places} has no column for {name}. {sheet.inventory()} {remedy_for(sheet, name)}")
        if name not in NUMERIC:
            column = sheet.require(name, f"Say which it is with --column {name}=HEADER.")
            header = sheet.header(column)
            sheet = sheet.with_columns(cells.numbers(sheet, column, options.decimal, headers.scale(header)).alias(name))
            sheet = replace(sheet, origins={name: header, **sheet.origins})
    known = [name for name in SCALES if name in sheet]
    if options.inputs or len(known) > 1:
        return sheet
    remedies = " ".join(remedy_for(sheet, name) for name in ("params", "tokens") if name not in sheet)
    if not known:
        raise InputError(f"{sheet.places} has no column for params, tokens or flops. {sheet.inventory()} {remedies}")
    if sheet.table.width > 2:
        return sheet.report(
            "one-variable", f"{sheet.places} gives only {known[0]}, so a plan is not possible. {remedies}"
        )
    return sheet


def remedy_for(sheet: Sheet, name: str) -> str:
    """How to supply a standard column that the source lacks."""
    if name == "batch_size" and "batch_sequences" in sheet:
        return "Its batches count sequences. State their length, as in --assume context=2048."
    if name == "tokens" and "step" in sheet:
        missing = "--assume batch_size=4M, the tokens in one step"
        if "batch_sequences" in sheet:
            missing = "--assume context=2048, the tokens in one sequence"
        elif "micro_batch" in sheet:
            missing = "--assume " + " --assume ".join(
                example for example in ("devices=8", "context=2048") if example.split("=")[0] not in sheet
            )
        return f"For tokens, name their column with --column tokens=HEADER, or count them from steps as in {missing}."
    return f"For {name}, name its column with --column {name}=HEADER, or state it with --assume {name}=VALUE."
