"""`isoflop`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scaleplan.api.planning import plan
from scaleplan.api.sources import audited_fit, read_runs, runs_and_recipe
from scaleplan.checks.doubts import too_far
from scaleplan.checks.isoflop import IsoFlop, three_approaches
from scaleplan.checks.trend import Trend
from scaleplan.costs.flops import FlopsRule
from scaleplan.costs.options import amount
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.further import is_sparse, working_size
from scaleplan.fitting.methods import TooFewRunsError, flops_rule_of, sample_of
from scaleplan.fitting.sample import Sample
from scaleplan.laws import LAWS
from scaleplan.quantities import Quantity
from scaleplan.runs.table import Runs


def isoflop(runs: Any, *, compute: Quantity | None = None, **fitting: Any) -> IsoFlop:
    """How the best size grows with compute: from IsoFLOP valleys, from training curves, and from the fitted surface.

    With `compute`, each approach also gives its best size there. Other keywords are those of `fit`.
    """
    target = None if compute is None else amount(compute, "compute")
    left_out = () if (rows := fitting.pop("leave_out", None)) is None else rows
    whole, recipe = runs_and_recipe(runs, fitting)
    table = read_runs(whole, leave_out=left_out)
    if "params" not in table or "tokens" not in table:
        raise InputError(f"IsoFLOP profiles need two of params, tokens and flops, but {table.source} has only one.")
    rule = flops_rule_of(table, recipe)
    as_asked = fitting.get("checkpoints") or fitting.get("all_rows")
    with_checkpoints = table if as_asked else _without(read_runs(whole, checkpoints="keep"), left_out)
    try:
        fit = audited_fit(table, recipe)
    except TooFewRunsError:
        fit = None
    finished, curves = (_by_working_size(each, rule) for each in (table, with_checkpoints))
    found = three_approaches(finished, curves, fit, _surface(fit, target) if fit else None, rule, recipe, target)
    far = too_far(target / finished.points["flops"].max()) if target else []
    active = [Finding("active-sizes", "Sizes count the active parameters.", severity="note")] * is_sparse(table)
    return replace(found, findings=(*(fit or table).findings, *found.findings, *far, *active))


def _without(curves: Runs, rows: Sequence[int]) -> Runs:
    """A run that is left out takes its whole curve with it."""
    return curves.take(~np.isin(curves.run_ids, curves.run_ids[np.isin(curves.rows, rows)]))


def _by_working_size(runs: Runs, rule: FlopsRule) -> Sample:
    sample = sample_of(runs, LAWS["chinchilla"].over("params", "tokens", "flops"), rule)
    return replace(sample, points={**sample.points, "params": working_size(runs)}) if is_sparse(runs) else sample


def _surface(fit: Fit, compute: float | None) -> Trend | None:
    if (size := fit.allocation_exponent) is None:
        return None
    data = Estimate(1 - size.value)
    if size.low is not None and size.high is not None:
        data = Estimate(1 - size.value, 1 - size.high, 1 - size.low)
    if compute is None:
        return Trend(size, data)
    best = plan(fit, compute=compute)
    return Trend(size, data, best.active_params, best.tokens)
