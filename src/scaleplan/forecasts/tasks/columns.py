"""Which columns of a table are accuracies, in what unit, and which loss belongs to each."""

from collections.abc import Sequence

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.errors import InputError
from scaleplan.finding import Finding, cite_rows
from scaleplan.forecasts.tasks.evidence import FEWEST_ROWS
from scaleplan.runs import cells, headers
from scaleplan.runs.naming import STANDARD
from scaleplan.runs.table import Runs

_ACCURACY = {"acc", "accuracy", "em", "exact", "pass"}
_CHANCES = {
    **dict.fromkeys(("mmlupro",), 0.1),
    **dict.fromkeys(("csqa", "commonsenseqa"), 0.2),
    **dict.fromkeys(("mmlu", "hellaswag", "arc", "openbookqa", "obqa", "sciq"), 0.25),
    **dict.fromkeys(("siqa", "socialiqa"), 1 / 3),
    **dict.fromkeys(("piqa", "winogrande", "winograd", "boolq", "copa"), 0.5),
    **dict.fromkeys(("lambada", "squad", "coqa", "jeopardy", "triviaqa", "gsm", "humaneval", "mbpp"), 0.0),
}
_ERROR = {"err", "error"}
_BESIDE = {"stderr", "std", "se", "sem", "ci", "lower", "upper", "grad", "gradient", "steps", "time", "count", "shots"}
_OF_ANY_TASK = {"match", "norm", "len", "none", "task", "eval", "val", "test", "downstream", "percent", "%", "loss"}
_OF_ANY_TASK |= {"bpb", "bpc", "nll", "ce", "ppl", "perplexity", *_ACCURACY, *_ERROR}


def usual_chance(column: str) -> float | None:
    """What guessing scores on the well-known benchmark that a header names, however it is spaced."""
    words = headers.words(column)
    spelled = {"".join(words[start : start + length]) for start in range(len(words)) for length in (1, 2, 3)}
    return next((chance for name, chance in _CHANCES.items() if name in spelled), None)


def accuracy_columns(runs: Runs) -> list[str]:
    """Those whose header names an accuracy or a well-known benchmark."""

    def named(column: str) -> bool:
        words = set(headers.words(column))
        return (bool(words & _ACCURACY) or usual_chance(column) is not None) and not words & (_BESIDE | _ERROR)

    others = (column for column in runs.table.columns if column not in STANDARD and not headers.is_loss(column))
    found = (runs.table[column] for column in others if named(column))
    return [column.name for column in found if cells.looks_numeric(column) or cells.blank(column).all()]


def chosen_columns(runs: Runs, metrics: str | Sequence[str] | None) -> list[str]:
    """The columns that `metrics` names: a list, or text with commas. None and `all` stand for every accuracy."""
    names = [metrics] if isinstance(metrics, str) else ["all"] if metrics is None else list(metrics)
    if not names:
        raise InputError("metric names no column. Name one, or leave it out to forecast every accuracy.")
    if names == ["all"] and "all" not in runs:
        if not (found := accuracy_columns(runs)):
            raise InputError(
                f"No column of {runs.source} is named like an accuracy, as acc_mmlu is. Name one with --metric. "
                f"{runs.sheet.inventory()}"
            )
        return [column for column in found if _scored(runs, column) >= FEWEST_ROWS] or found
    # A header may hold a comma itself, as lm-evaluation-harness's `acc,none` does.
    names = [part.strip() for name in map(str, names) for part in ([name] if name in runs else name.split(","))]
    columns = list(dict.fromkeys(runs.sheet.require(name) for name in names))
    if wrong := [column for column in columns if column in STANDARD or headers.is_loss(column)]:
        raise InputError(f"{wrong[0]} is not an accuracy. To forecast a loss, use `predict --column loss=HEADER`.")
    return columns


def _scored(runs: Runs, column: str) -> int:
    return int(np.isfinite(runs.numbers(column)).sum())


def passed_over(runs: Runs) -> list[Finding]:
    """The accuracies that too few runs have for any forecast."""
    if not (sparse := [column for column in accuracy_columns(runs) if _scored(runs, column) < FEWEST_ROWS]):
        return []
    message = f"Fewer than {FEWEST_ROWS} runs have a score for {', '.join(sparse)}, which is too few to forecast."
    return [Finding("too-few-scores", message, severity="note")]


def is_error_rate(column: str) -> bool:
    words = set(headers.words(column))
    return bool(words & _ERROR) and not words & _ACCURACY


def read_accuracies(runs: Runs, columns: Sequence[str]) -> dict[str, tuple[Floats, list[Finding]]]:
    """Each as shares from 0 to 1 with NaN for blanks, and what was assumed of it."""
    numeric = [runs.table[column] for column in accuracy_columns(runs) if runs.table[column].dtype.is_numeric()]
    in_percent = 2 * sum((column.drop_nans() > 1).any() for column in numeric) > sum(
        column.count() > 0 for column in numeric
    )
    return {column: _read(runs, column, in_percent) for column in columns}


def _read(runs: Runs, column: str, others_in_percent: bool) -> tuple[Floats, list[Finding]]:
    values, findings = runs.numbers(column), []
    stated = cells.states_unit(column, runs.table[column])
    if (wrong := (values < 0) | (values > (1 if stated else 100))).any():
        remedy = "Give shares from 0 to 1, or percent from 0 to 100."
        raise runs.sheet.refuse(column, wrong, "which no accuracy can be", remedy)
    if (large := values > 1).any():
        if (odd := _in_another_unit(values, large)).any():
            remedy = "Use one unit throughout. If all are in percent, end the header with (%)."
            raise runs.sheet.refuse(column, odd, "so the column seems to mix shares and percent", remedy)
        values = values / 100
        findings.append(Finding("accuracy-in-percent", "Accuracies above 1 show percent, and are read so.", (), "note"))
    elif not stated and (values > 0).any() and (doubt := _unit_in_doubt(runs, column, values, others_in_percent)):
        values = values / doubt[0]
        findings.append(Finding("unit-in-doubt", f"{column} never passes 1, but {doubt[1]}"))
    if is_error_rate(column):
        values = 1 - values
        findings.append(Finding("error-rate", f"{column} is an error rate. Its accuracy is forecast.", (), "note"))
    if len(blank := tuple(runs.rows[np.isnan(values)].tolist())):
        message = f"{column} is blank in {cite_rows(blank)}, which inform the loss alone."
        findings.append(Finding("accuracy-blank", message, blank, "note"))
    return values, findings


def _unit_in_doubt(runs: Runs, column: str, values: Floats, others_in_percent: bool) -> tuple[int, str] | None:
    """For a column that looks like shares: what to divide it by, and why."""
    too = "are in percent, so it is read as percent too. If it holds shares, multiply it by 100."
    if others_in_percent:
        return 100, f"most accuracies of this table {too}"
    sheets = runs.provenance.sheets if runs.provenance else ()
    written = (cells.bare_numbers(sheet[found]).to_numpy() for sheet in sheets if (found := sheet.find(column)))
    every = np.concatenate([values, *written])
    if not (large := every > 1).any():
        return None
    if usual_chance(column) or _in_another_unit(every, large).any():
        return 1, "its rows that were left out do. It is read as shares. If it is percent, end its header with (%)."
    return 100, f"its rows that were left out {too}"


def _in_another_unit(values: Floats, large: Bools) -> Bools:
    """The fewer of the cells above and below 1, if no steady rise in percent could have left such a gap."""
    small = (values > 0) & (values <= 1)
    apart = small.any() and values[small].min() > 0.1 and values[large].min() > 10 * values[small].max()
    if apart or (large.sum() == 1 and small.sum() > 1 and values[small].min() > 0.2):
        return large if large.sum() <= small.sum() else small
    return np.zeros_like(large)


def own_loss_column(runs: Runs, metric: str) -> str | None:
    """The loss that is named for the same task, as `bpb_mmlu` is for `acc_mmlu`."""
    task = set(headers.words(metric)) - _OF_ANY_TASK
    losses = (column for column in runs.table.columns if column not in STANDARD and headers.is_loss(column))
    own = (column for column in losses if set(headers.words(column)) - _OF_ANY_TASK == task)
    return min(own, key=headers.is_perplexity, default=None)


def read_loss(runs: Runs, column: str) -> Floats:
    """With NaN where there is none."""
    values, least = runs.numbers(column), 1 if headers.is_perplexity(column) else 0
    if (wrong := (values <= least) | np.isinf(values)).any():
        raise runs.sheet.refuse(column, wrong, "which no such loss can be", "Correct it, or leave the cell blank.")
    return np.log(values) if least else values
