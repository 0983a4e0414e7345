"""What a finished run measured, and finding that run in a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.costs.counting import agreed_count
from scaleplan.errors import InputError
from scaleplan.finding import Finding
from scaleplan.planning.plan import Plan

if TYPE_CHECKING:
    from scaleplan.runs.table import Runs

SIZES = ("params", "active_params", "experts", "tokens", "unique_tokens")
_COST_HEADERS = {
    "hours": ("accelerator_hours", "gpu_hours", "hours"),
    "days": ("days",),
    "money": ("money",),
}
_SAME_RUN = 1e-3
_CLEARLY_NEARER = 0.5  # e-folds; a second try at about the planned size still tests the plan
_NO_RESULT = {"diverged", "failed", "unfinished", "blank"}
_OF_FITTING = {"one-variable", "checkpoints", "seeds", "flops-mismatch", "training-loss"}


@dataclass(frozen=True)
class Outcome:
    """Each mapping holds only what was measured."""

    source: str = "typed figures"
    losses: Mapping[str, float] = field(default_factory=dict)
    """By the names that the plan's fits have."""
    inputs: Mapping[str, float] = field(default_factory=dict)
    """`SIZES`, and any further inputs of the law."""
    costs: Mapping[str, float] = field(default_factory=dict)
    accuracy: Mapping[str, float] = field(default_factory=dict)
    rows: tuple[int, ...] = ()
    findings: tuple[Finding, ...] = ()

    def overruled_by(self, typed: "Outcome") -> "Outcome":
        losses, inputs = {**self.losses, **typed.losses}, {**self.inputs, **typed.inputs}
        costs, accuracy = {**self.costs, **typed.costs}, {**self.accuracy, **typed.accuracy}
        return replace(self, losses=losses, inputs=inputs, costs=costs, accuracy=accuracy)


def distances(plan: Plan, runs: "Runs") -> Floats:
    """How far each row lies from the planned run. A run that the plan was fitted to is no test of it: infinitely."""
    planned, fitted = _planned(plan, runs), np.zeros(len(runs), dtype=bool)
    if (sample := plan.fit.sample) is not None:
        shared = {name: sample.points[name] for name in planned if name in sample.points and name in runs}
        shared["loss"] = sample.loss
        seen = set(_fingerprints(list(shared.values())))
        fitted = np.array([row in seen for row in _fingerprints([runs.numbers(name) for name in shared])])
    return np.where(fitted, np.inf, _apart(planned, runs))


def _planned(plan: Plan, runs: "Runs") -> dict[str, float]:
    size = "active_params" if "active_params" in runs else "params"
    planned = {size: getattr(plan, size).value, "tokens": plan.tokens.value}
    return planned if planned.keys() & runs.origins.keys() else {"flops": plan.costs["compute"]}


def _apart(planned: Mapping[str, float], runs: "Runs") -> Floats:
    known = planned.keys() & runs.origins.keys()
    with np.errstate(all="ignore"):
        return np.sqrt(sum((np.log(runs.numbers(name) / planned[name]) ** 2 for name in known), np.zeros(len(runs))))


def refuse_stand_in(plan: Plan, runs: "Runs") -> None:
    """Where the planned run has no result, some other run in its table must not be judged in its place."""
    from scaleplan.runs.tried import tried

    if not (failures := [found for found in runs.findings if found.code in _NO_RESULT and found.rows]):
        return
    every = tried(runs)
    nearer = every.rows[_apart(_planned(plan, runs), every) < distances(plan, runs).min() - _CLEARLY_NEARER]
    lost = set(nearer.tolist()) - set(runs.rows.tolist())
    if reasons := [found.message for found in failures if lost & set(found.rows)]:
        remedy = "To judge another run, pick it with --where."
        raise InputError(" ".join([f"The run nearest to the plan in {runs.source} has no result.", *reasons, remedy]))


def _fingerprints(columns: list[Floats]) -> list[tuple[float, ...]]:
    """Coarse enough that a run is still known after a spreadsheet has rounded it."""
    return list(map(tuple, np.log(columns).round(3).T.tolist()))


def outcome_in(plan: Plan, runs: "Runs", losses: Mapping[str, str]) -> Outcome:
    """The run nearest to the plan, averaged with its other seeds. `losses` gives each fit's column."""
    agreed_count(runs.param_count, plan.fit.param_count, "the plan")
    apart = distances(plan, runs)
    if not np.isfinite(apart).any():
        left_out = [found.message for found in runs.findings if set(found.rows) - set(runs.rows.tolist())]
        reason = f"{runs.source} has no finished run but those that the plan was fitted to, which cannot test it."
        raise InputError(" ".join([reason, *(left_out or ["Give the table or ledger of the planned run."])]))
    chosen = np.isfinite(apart)
    for name in filter(runs.__contains__, (*SIZES, *(plan.question.at or ()), *["flops"] * ("tokens" not in runs))):
        values = runs.numbers(name)
        chosen &= np.isclose(values, values[apart.argmin()], rtol=_SAME_RUN, equal_nan=True)
    run = runs.take(chosen)
    inputs = _means(run, {name: name for name in (*SIZES, *(plan.question.at or ()))})
    if "active_params" not in inputs and "params" in inputs and _sizes_are_active(plan):
        inputs["active_params"] = inputs.pop("params")
    return Outcome(
        runs.source,
        _losses(run, losses),
        inputs,
        _costs(plan, run),
        _accuracy(plan, runs, chosen),
        tuple(run.rows.tolist()),
        _findings(runs, run, int(np.isfinite(apart).sum()) - len(run)),
    )


def _sizes_are_active(plan: Plan) -> bool:
    """As the table that the plan was fitted to was read."""
    return any(finding.code == "size-taken-as-active" for finding in plan.fit.findings)


def _means(run: "Runs", columns: Mapping[str, str]) -> dict[str, float]:
    return _known({name: run.numbers(column) for name, column in columns.items() if column in run})


def _losses(run: "Runs", columns: Mapping[str, str]) -> dict[str, float]:
    from scaleplan.runs.headers import is_perplexity

    found = _means(run, columns)
    if wrong := [name for name, value in found.items() if value <= is_perplexity(columns[name])]:
        raise InputError(f"{run.source}: {wrong[0]} is {found[wrong[0]]:g}, which no run can reach. Correct it.")
    return {name: float(np.log(value)) if is_perplexity(columns[name]) else value for name, value in found.items()}


def _known(found: Mapping[str, Floats]) -> dict[str, float]:
    return {name: float(np.nanmean(values)) for name, values in found.items() if np.isfinite(values).any()}


def _accuracy(plan: Plan, runs: "Runs", chosen: Bools) -> dict[str, float]:
    from scaleplan.forecasts.tasks.columns import read_accuracies

    columns = {name: runs.sheet.require(name) for name in plan.accuracy if name in runs}
    shares = read_accuracies(runs, list(columns.values()))
    return _known({name: shares[column][0][chosen] for name, column in columns.items()})


def _costs(plan: Plan, run: "Runs") -> dict[str, float]:
    """Of those that the plan forecasts. A ledger has the wall time, which the plan's devices turn into hours."""
    costs = _means(run, {"compute": "flops"}) if run.logs_flops or "tokens" not in run else {}
    clock = _means(run, {"seconds": "wall_seconds", "devices": "devices", "nodes": "nodes"})
    if run.origins.get("devices") == "gpus" and "devices" in clock:
        clock["devices"] *= clock.get("nodes", 1)  # a sweep counts them on each node
    if "seconds" in clock:
        costs["days"] = clock["seconds"] / 86400
        if devices := clock.get("devices", plan.question.setup.devices):
            costs["hours"] = devices * clock["seconds"] / 3600
    for name, headers in _COST_HEADERS.items():
        costs |= _means(run, {name: next((header for header in headers if header in run), name)})
    return {name: value for name, value in costs.items() if name in plan.costs and value > 0}


def _findings(runs: "Runs", run: "Runs", passed_over: int) -> tuple[Finding, ...]:
    """What the audit says of this run, and how it was picked."""
    rows, usable = tuple(run.rows.tolist()), set(runs.rows.tolist())
    findings = [
        found
        for found in runs.findings
        if found.code not in _OF_FITTING and (set(found.rows) & set(rows) or not set(found.rows) & usable)
    ]
    if passed_over:
        message = (
            f"Judged {run.cite(np.arange(len(run)))}, the nearest to the plan of {len(run) + passed_over:,} new runs. "
            "To judge another, pick it with --where."
        )
        findings.append(Finding("nearest-run", message, rows, "note"))
    if len(run) > 1:
        losses = run.numbers("loss")
        message = (
            f"{len(run)} runs have this size and length, with losses from {losses.min():.4g} to {losses.max():.4g}. "
            "Their mean is judged as one run."
        )
        findings.append(Finding("several-seeds", message, rows, "note"))
    return tuple(findings)
