"""From logs to one table, with a row for each evaluation of each run."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from scaleplan.arrays import Floats, Ints
from scaleplan.errors import InputError
from scaleplan.runs import headers, limits
from scaleplan.runs.formats.frames import from_records
from scaleplan.runs.options import Options
from scaleplan.runs.places import listing, quoted
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.trackers.credentials import redact, without_credentials
from scaleplan.runs.trackers.log import Log

_COUNTERS = {*headers.ALIASES["tokens"], *headers.ALIASES["flops"]}


def tabulate(logs: Sequence[Log], source: str, options: Options) -> Sheet:
    """Rows are numbered as they will be in a CSV of the table."""
    measured = [log for log in logs if log.metrics]
    if not measured:
        raise InputError(f"{source} has no run that logged a number. Check the path or the project's name.")
    metrics = list(dict.fromkeys(metric for log in measured for metric in log.metrics))
    losses = _losses(metrics, options)
    steps = [_evaluated_steps(log, losses) for log in measured]
    lengths = list(map(len, steps))
    described = without_credentials(from_records([_description(log) for log in measured], source))
    limits.check_shape(source, sum(lengths), len(metrics) + described.width)

    mapped = {headers.squash(header): name for name, header in options.column.items()}
    columns = [pl.Series("step", np.concatenate(steps))]
    for metric in metrics:
        meaning = mapped.get(headers.squash(metric)) or headers.meaning(metric)
        if metric not in ("step", *described.columns):
            parts = [_at_steps(log, metric, meaning, at) for log, at in zip(measured, steps, strict=True)]
            columns.append(pl.concat(parts).alias(metric))
    owner = np.repeat(np.arange(len(measured)), lengths)
    described = described[owner]
    named = [name for name in ("run", "run_id", "status") if name in described]
    table = pl.DataFrame([*described[named], *columns, *described.drop(named)])
    sheet = Sheet.of(table[[cells.name for cells in table if cells.count()]], source, first_row=2)
    return _with_findings(sheet, logs, owner)


def _losses(metrics: Sequence[str], options: Options) -> list[str]:
    """The metrics whose steps become rows: the user's loss, else the held-out ones, else any."""
    wanted = {headers.squash(options.column.get(name, "")) for name in ("loss", "perplexity")}
    losses = [metric for metric in metrics if headers.is_loss(metric)]
    evaluated = [metric for metric in losses if not _is_of_training(metric)]
    return [metric for metric in metrics if headers.squash(metric) in wanted] or evaluated or losses


def _is_of_training(metric: str) -> bool:
    """Only a loss: in half precision, a healthy run's `train/grad_norm` is infinite now and then."""
    return metric == "loss" or (headers.is_loss(metric) and headers.is_training_loss(metric))


def _evaluated_steps(log: Log, losses: Sequence[str]) -> Ints:
    """A run with no evaluation keeps one row, so that the audit can name it."""
    steps = set().union(*(log.metrics.get(loss, ()) for loss in losses))
    return np.array(sorted(steps) or log.steps[-1:], dtype=np.int64)


def _description(log: Log) -> dict[str, object]:
    last = [values[max(values)] for metric, values in log.metrics.items() if _is_of_training(metric)]
    status = log.status if all(map(math.isfinite, last)) else "diverged"
    return {"run": log.name, "run_id": log.id, "status": status, **log.settings}


def _at_steps(log: Log, metric: str, meaning: str | None, at: Ints) -> pl.Series:
    """A measurement counts only at its own step. Counters and settings also hold between the steps that log them."""
    values = log.metrics.get(metric)
    if not values:
        return pl.Series([None] * len(at), dtype=pl.Float64)
    if meaning is None or headers.is_loss(metric) or meaning in ("loss", "perplexity"):
        return pl.Series(list(map(values.get, at.tolist())), dtype=pl.Float64, strict=False)
    steps, known = np.fromiter(values, np.int64), np.fromiter(values.values(), np.float64)
    order = np.argsort(steps, kind="stable")
    steps, known = steps[order], known[order]
    if meaning in _COUNTERS and not log.counts_calls and (len(steps) > 1 or steps[0] > 0):
        return pl.Series(_counter(steps, known, at))
    return pl.Series(known[np.maximum(np.searchsorted(steps, at, side="right") - 1, 0)])


def _counter(steps: Ints, counts: Floats, at: Ints) -> Floats:
    """Tokens grow from zero along straight lines, and past their last entry at its last rate."""
    if steps[0] > 0:
        steps, counts = np.append(0, steps), np.append(0, counts)
    rate = (counts[-1] - counts[-2]) / (steps[-1] - steps[-2])
    return np.asarray(np.interp(at, steps, counts) + rate * np.maximum(at - steps[-1], 0))


def _with_findings(sheet: Sheet, logs: Sequence[Log], owner: Ints) -> Sheet:
    measured = [log for log in logs if log.metrics]
    if silent := [quoted(redact(log.name)) for log in logs if not log.metrics]:
        sheet = sheet.report("no-metrics", f"Left out {listing(silent)}: no number was logged.")
    if restarted := [index for index, log in enumerate(measured) if log.restarted]:
        names = listing([quoted(redact(measured[index].name)) for index in restarted])
        message = f"Joined the restarts of {names} in {{rows}}. Where steps repeat, the later values count."
        sheet = sheet.report("restart", message, np.isin(owner, restarted))
    for log in logs:
        if log.damage:
            message = (
                f"{quoted(log.damage)} is cut short or damaged, and was read up to there. Its run may be unfinished."
            )
            sheet = sheet.report("damaged-log", message, severity="warning")
    return sheet
