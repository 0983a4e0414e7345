"""A table that measures the critical batch size: steps to a loss, training curves, or gradient norms."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from scaleplan.arrays import Bools, Floats
from scaleplan.errors import InputError
from scaleplan.finding import Finding
from scaleplan.forecasts.hparams.advice import Drawing
from scaleplan.forecasts.hparams.critical import Measure, from_norms, from_steps, groups, tokens_to_reach
from scaleplan.forecasts.hparams.trials import alike, batch_in_tokens
from scaleplan.runs import cells, headers
from scaleplan.runs.options import Options
from scaleplan.runs.reading import standardised
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.sources import load
from scaleplan.runs.standardising import remedy_for

_NORMS = {"grad", "gradient", "gradnorm"}
_SQUARED = {"sq", "squared", "square"}


def measure_table(source: Any, reading: Mapping[str, Any], target_loss: float | None, drawing: Drawing) -> Measure:
    options = Options().updated({**reading, "inputs": "loss"})
    sheet = standardised([_with_loss(each, options) for each in load(source, options)], options)
    if (batch := batch_in_tokens(sheet)) is None:
        raise InputError(f"{sheet.places} does not give its batches in tokens. {remedy_for(sheet, 'batch_size')}")
    if (
        "params" in sheet
        and len(sizes := sheet["params"].filter(sheet["params"] > 0))
        and alike(sizes.to_numpy()).any()
    ):
        raise InputError(f"{sheet.places} has several model sizes. Choose one, as in --where params={sizes[0]:.0f}.")
    loss, norm = sheet["loss"].to_numpy(), next(filter(_is_norm, sheet.table.columns), None)
    has_curves = np.isfinite(loss).any() and np.nanmin(loss) < np.nanmax(loss)
    if target_loss and not has_curves:
        raise InputError(f"{sheet.places} has no curves of loss to compare at target_loss. Leave that out.")
    # A trainer's log has norms too, but each batch's come from other weights, and may be clipped.
    if norm and not has_curves:
        norms = cells.numbers(sheet, norm, options.decimal).to_numpy()
        squared = norms if _is_squared(norm) else norms**2
        known = _stated(sheet, {"batch_size": batch, norm: norms})
        return _without(sheet, ~known, from_norms(batch[known], squared[known], drawing))
    if "tokens" not in sheet:
        raise InputError(f"{sheet.places} needs a column of steps, tokens or gradient norms beside its batch sizes.")
    tokens = sheet["tokens"].to_numpy()
    if not has_curves:
        known = _stated(sheet, {"batch_size": batch, "step" if "step" in sheet else "tokens": tokens})
        best = _at_best_rates(sheet, batch, tokens, known)
        return _without(sheet, ~known, from_steps(batch[best], tokens[best], drawing))
    known = (batch > 0) & (tokens > 0) & np.isfinite(batch * tokens * loss)
    return _from_curves(sheet, batch[known], tokens[known], loss[known], target_loss, drawing)


def _from_curves(
    sheet: Sheet, batch: Floats, tokens: Floats, loss: Floats, target: float | None, drawing: Drawing
) -> Measure:
    if not len(batch):
        raise InputError(f"{sheet.places} has no row with a batch size, tokens and a loss.")
    target = target or max(float(loss[rows].min()) for rows in groups(alike(batch), np.arange(len(batch))))
    sizes, needed = tokens_to_reach(batch, tokens, loss, target)
    if len(sizes) < 2:
        raise InputError(
            f"In {sheet.places}, fewer than two batch sizes have losses on both sides of {target:.4g}. Give training "
            "curves and a --target-loss that they pass, or only the steps that each batch needed, with no loss column."
        )
    measure = from_steps(sizes, needed, drawing)
    message = (
        f"The critical batch is for reaching a loss of {target:.4g}, which {len(sizes)} of {alike(batch).max() + 1} "
        "batch sizes pass. It grows as the loss falls."
    )
    return measure._replace(findings=(*measure.findings, Finding("critical-loss", message, severity="note")))


def _without(sheet: Sheet, blank: Bools, measure: Measure) -> Measure:
    message = "The critical batch leaves out {rows}, for a blank."
    found = replace(sheet, findings=()).report("blank-measurement", message, blank).findings
    return measure._replace(findings=(*measure.findings, *found))


def _with_loss(sheet: Sheet, options: Options) -> Sheet:
    """The reader of runs insists on a loss, which these tables need not have."""
    if "loss" in options.column or any(map(headers.is_loss, sheet.table.columns)):
        return sheet
    return sheet.with_columns(pl.lit(None, pl.Float64).alias("loss"))


def _is_norm(header: str) -> bool:
    return bool(_NORMS.intersection(headers.words(header))) and "norm" in headers.squash(header)


def _is_squared(header: str) -> bool:
    """The 2 of `grad_l2_norm` names the kind of norm."""
    if re.search(r"(?i)norm[\s_]?2$", header):
        raise InputError(f"{header!r} may be a 2-norm or its square. Call it grad_norm or grad_norm_squared.")
    return bool(_SQUARED.intersection(headers.words(header)) or re.search(r"(\^|\*\*)2|\u00b2", header))


def _at_best_rates(sheet: Sheet, batch: Floats, tokens: Floats, known: Bools) -> Bools:
    """Each batch is judged at the learning rate that needed the fewest tokens, over its seeds."""
    if "lr" not in sheet:
        return known
    tried = pl.DataFrame({"batch": alike(batch[known]), "lr": sheet["lr"].filter(known), "cost": np.log(tokens[known])})
    tried = tried.with_columns(pl.col("cost").mean().over("batch", "lr"))
    best = known.copy()
    best[known] = tried.select(pl.col("cost") == pl.col("cost").min().over("batch")).to_series().to_numpy()
    return best


def _stated(sheet: Sheet, columns: Mapping[str, Floats]) -> Bools:
    """The rows with no blank. Any other value that is not a measurement is refused."""
    for name, values in columns.items():
        if name in sheet and (bad := (values <= 0) | (values > 1e30)).any():
            raise sheet.refuse(name, bad, "but must be a finite number above zero", "Correct it, or leave it blank.")
        if not (values > 0).any():
            raise InputError(f"{sheet.places} has no value for {name}. Fill that column in.")
    return np.asarray(np.logical_and.reduce([values > 0 for values in columns.values()]))
