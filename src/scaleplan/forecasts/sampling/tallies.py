"""Every layout of outcomes as one: each row has a problem, its samples, and how many of them were correct."""

from dataclasses import replace

import numpy as np
import polars as pl

from scaleplan.arrays import Floats
from scaleplan.errors import InputError
from scaleplan.forecasts.sampling.columns import decimal_mark, labels, numbers, shares, verdicts
from scaleplan.forecasts.sampling.counts import MOST_SAMPLES
from scaleplan.forecasts.sampling.names import are_outcomes
from scaleplan.forecasts.sampling.namesakes import is_worded
from scaleplan.runs.options import Options
from scaleplan.runs.places import quoted
from scaleplan.runs.sheet import Sheet

_POINTS = "If points group thousands, add --decimal ,"
_ROUNDING = 0.0051  # of a rate that was written to two decimals


def tallied(sheet: Sheet, options: Options) -> Sheet:
    """`samples` is among the derived columns where a row is one sample."""
    if not are_outcomes(sheet.table.columns):
        raise InputError(
            f"{sheet.places} has no column that says which samples were correct. {sheet.inventory()} It needs problem, "
            "samples and correct, or a row for each sample with problem and correct. Name one with --column "
            "correct=HEADER."
        )
    decimal = decimal_mark(sheet, options)
    listed = "correct" in sheet and _holds_lists(sheet["correct"])
    counted = "samples" in sheet and not listed and not ("correct" in sheet and is_worded(sheet["correct"]))
    if "problem" not in sheet and (counted or listed):
        sheet = sheet.with_columns(_numbered(sheet))
    sheet.require("problem", "Name the column that tells the problems apart with --column problem=HEADER.")
    sheet = sheet.with_columns(labels(sheet["problem"]))
    if sheet["problem"].has_nulls():
        raise sheet.refuse("problem", sheet["problem"].is_null().to_numpy(), "an empty cell", "Name every problem.")
    for name in ("params", "train_tokens"):
        if name in sheet:
            sheet = sheet.with_columns(_sizes(sheet, name, decimal))
    return _counted(sheet, decimal) if counted else _single(_unrolled(sheet) if listed else sheet, decimal)


def _numbered(sheet: Sheet) -> pl.Expr:
    """Each model's rows in order, so that the first of one model is the first of the next."""
    number = pl.int_range(1, pl.len() + 1)
    return (number.over(pl.lit(labels(sheet["model"]))) if "model" in sheet else number).alias("problem")


def _sizes(sheet: Sheet, name: str, decimal: str | None) -> pl.Series:
    values = numbers(sheet, name, decimal, blanks=True)
    if (bad := (values < 1e4) | (values > 1e18)).any():
        raise sheet.refuse(name, bad, "which is no model's count", "Write it in full or with its unit, as in 7B.")
    return pl.Series(name, values, nan_to_null=True)


def _counted(sheet: Sheet, decimal: str | None) -> Sheet:
    samples = _whole(sheet, "samples", 1, decimal)
    if "correct" in sheet:
        correct = _whole(sheet, "correct", 0, decimal)
        if (bad := correct > samples).any():
            problem = f"which is more correct samples than the {samples[bad][0]:,.0f} that were taken"
            raise sheet.refuse("correct", bad, problem, f"Check that the columns are not swapped. {_POINTS}")
        if "accuracy" in sheet and correct.max() == 1 < samples.min():
            _refuse_flag(sheet, correct / samples, decimal)
    else:
        rate = shares(sheet, "accuracy", decimal)
        correct = np.rint(rate * samples)
        if (
            samples.max() > 100
            and "%" not in sheet.header("accuracy")
            and 0 < numbers(sheet, "accuracy", decimal).max() <= 1
        ):
            message = f"The highest pass rate is read as {rate.max():.2%}. If that is wrong, end the header with (%)."
            sheet = sheet.report("rate-unit", message)
        if (bad := np.abs(correct / samples - rate) > _ROUNDING).any():
            problem = f"which no count of {samples[bad][0]:,.0f} samples gives"
            raise sheet.refuse("accuracy", bad, problem, "Give the number of correct samples in a column `correct`.")
    table = sheet.table.drop("answer", "verifier", strict=False)
    return replace(sheet, table=table).with_columns(pl.Series("samples", samples), pl.Series("correct", correct))


def _refuse_flag(sheet: Sheet, counted: Floats, decimal: str | None) -> None:
    """Zeros and ones may count correct samples, or only say whether there was one."""
    rate = numbers(sheet, "accuracy", decimal, blanks=True)
    if all((np.abs(rate / unit - counted) > _ROUNDING).any() for unit in (1, 100)):
        count, share = (quoted(sheet.header(name)) for name in ("correct", "accuracy"))
        raise InputError(
            f"{sheet.places}: {count} is only 0 or 1, and disagrees with {share}. If it says whether a problem was "
            "solved at all, add --column correct= to pass over it. If it counts samples, add --column accuracy="
        )


def _whole(sheet: Sheet, name: str, least: int, decimal: str | None) -> Floats:
    # Counts have no decimals, so 10,000 is ten thousand unless the table shows otherwise.
    values = numbers(sheet, name, decimal or ".")
    if (bad := (values % 1 > 0) | (values < least) | (values > MOST_SAMPLES)).any():
        rates = name == "correct" and values.max() <= 100
        remedy = "For a pass rate, use --column accuracy=HEADER." if rates else _POINTS
        raise sheet.refuse(name, bad, f"but must be a whole number from {least} to {MOST_SAMPLES:,}", remedy)
    return values


def _single(sheet: Sheet, decimal: str | None) -> Sheet:
    correct = numbers(verdicts(sheet, "correct"), "correct", decimal)
    if (bad := (correct != 0) & (correct != 1)).any():
        remedy = "For counts, add a column `samples`, or state it with --assume samples=N."
        raise sheet.refuse("correct", bad, "but one sample is either right (1) or wrong (0)", remedy)
    columns = [pl.Series("correct", correct), pl.Series("samples", np.ones(len(sheet)))]
    if "verifier" in sheet:
        scores = numbers(verdicts(sheet, "verifier"), "verifier", decimal, blanks=True)
        columns.append(pl.Series("verifier", scores, nan_to_null=True))
    if "answer" in sheet:
        columns.append(labels(sheet["answer"]))
    return replace(sheet.with_columns(*columns), derived=frozenset({"samples"}))


def _holds_lists(column: pl.Series) -> bool:
    return column.dtype == pl.String and bool(column.head(100).str.starts_with("[").any())


def _unrolled(sheet: Sheet) -> Sheet:
    """A row for each verdict in cells such as `[true, false]`."""
    each = sheet["correct"].str.extract_all(r"""[^\s,\[\]'"]+""")
    if (empty := (each.list.len().fill_null(0) == 0).to_numpy()).any():
        raise sheet.refuse("correct", empty, "which holds no sample", "Leave the row out.")
    index = np.repeat(np.arange(len(sheet)), each.list.len().to_numpy())
    table = sheet.table.drop("answer", "verifier", "sample", strict=False)[index]
    return replace(sheet, table=table.with_columns(each.explode()), rows=sheet.rows[index])
