"""`verify`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scaleplan.api.sources import can_read_again, is_fit, read_runs
from scaleplan.costs.options import amount, by_name
from scaleplan.errors import InputError, MixedRunsError, unknown
from scaleplan.experiments.outcome import Outcome, distances, outcome_in, refuse_stand_in
from scaleplan.experiments.verification import Verification, verify_outcome
from scaleplan.files import PathLike
from scaleplan.finding import Finding
from scaleplan.laws.law import Law
from scaleplan.planning.plan import Plan
from scaleplan.planning.question import accuracies
from scaleplan.planning.storage import load_plan
from scaleplan.quantities import Quantity

if TYPE_CHECKING:
    from scaleplan.runs.table import Runs


def verify(
    plan: Plan | PathLike,
    run: Any = None,
    *,
    loss: Quantity | Mapping[str, Quantity] | None = None,
    params: Quantity | None = None,
    tokens: Quantity | None = None,
    active_params: Quantity | None = None,
    experts: Quantity | None = None,
    unique_tokens: Quantity | None = None,
    flops: Quantity | None = None,
    hours: Quantity | None = None,
    money: Quantity | None = None,
    days: Quantity | None = None,
    accuracy: Mapping[str, Quantity] | str | None = None,
    law: Law | None = None,
    **reading: Any,
) -> Verification:
    """Hold a plan against the finished run: its loss, cost and accuracy. The result's `fit` has learned from the run.

        verify("plan.json", "large.db")
        verify(plan, loss=2.07, params="9B", tokens="190B", hours=8100)

    Args:
        plan: A `Plan`, or the path of a saved one.
        run: The run, in any form that `read_runs` takes. Of several, the nearest to the plan is judged.
        loss: This and the figures after it replace what `run` says. A plan of several losses takes a dict.
        hours: Accelerator-hours.
        accuracy: By task, as `{"acc_mmlu": 0.6}`.
        law: Your own law, if a saved plan rests on it.
        reading: Keywords of `read_runs`, such as `where` and `column`.
    """
    if run is not None and is_fit(run) and not (isinstance(plan, Plan) or is_fit(plan)):
        raise InputError("The plan comes first and the run second, as in: scaleplan verify plan.json runs.db")
    planned = plan if isinstance(plan, Plan) else load_plan(plan, law)
    sizes = {"params": params, "tokens": tokens, "active_params": active_params}
    inputs = _amounts({**sizes, "experts": experts, "unique_tokens": unique_tokens})
    costs = _amounts({"flops": flops, "hours": hours, "days": days, "money": money})
    costs = {name.replace("flops", "compute"): value for name, value in costs.items()}
    scores = _scores(accuracy) if accuracy else {}
    typed = Outcome(losses=_losses(planned, loss), inputs=inputs, costs=costs, accuracy=scores)
    if run is None and reading:
        raise InputError(f"Only a table of runs can use {', '.join(reading)}. Give the run's table too.")
    outcome = typed if run is None else _read(planned, run, reading, inputs).overruled_by(typed)
    _refuse_impossible(outcome.inputs)
    return verify_outcome(planned, outcome)


def _scores(given: Mapping[str, Quantity] | str) -> dict[str, float]:
    """An error rate is turned round, as its column is."""
    from scaleplan.forecasts.tasks.columns import is_error_rate

    return {name: 1 - share if is_error_rate(name) else share for name, share in accuracies(given, "accuracy").items()}


def _amounts(given: Mapping[str, Quantity | None]) -> dict[str, float]:
    return {name: amount(value, name) for name, value in given.items() if value is not None}


def _losses(plan: Plan, loss: Quantity | Mapping[str, Quantity] | None) -> dict[str, float]:
    if not (isinstance(loss, Mapping) or "=" in str(loss)):
        if loss is not None and len(plan.fits) > 1:
            raise InputError(f"The plan weighs several losses. Give each, as in --loss {'=2.1,'.join(plan.fits)}=2.1.")
        return _amounts(dict.fromkeys(plan.fits, loss))
    named = by_name(loss, "loss")
    if strange := sorted(named.keys() - plan.fits.keys()):
        raise unknown("loss in the plan named", strange[0], plan.fits)
    return _amounts(named)


def _refuse_impossible(inputs: Mapping[str, float]) -> None:
    if inputs.get("experts", 1) < 1 or inputs.get("active_params", 0) > inputs.get("params", float("inf")):
        raise InputError("A model has at least one expert, and no more active parameters than parameters.")


def _read(plan: Plan, source: Any, reading: Mapping[str, Any], typed: Mapping[str, float]) -> Outcome:
    runs = _of_the_plans_kind(plan, source, {"checkpoints": "drop", **reading}, typed)
    if "params" in runs and any(found.code in ("diverged", "untuned") for found in runs.findings):
        # Beside smaller runs, the audit may take a bad miss for a divergence. Among its own size it is judged.
        every = read_runs(runs, all_rows=True)
        if every.rows[nearest := distances(plan, every).argmin()] not in runs.rows:
            runs = read_runs(runs, where={"params": float(every.numbers("params")[nearest])})
    lead = next(name for name, fit in plan.fits.items() if fit is plan.fit)
    outcome = outcome_in(plan, runs, {name: "loss" if name == lead else name for name in plan.fits})
    refuse_stand_in(plan, runs)
    return replace(outcome, findings=(*outcome.findings, *_another_loss(plan, runs), *_another_kind(plan, runs)))


def _of_the_plans_kind(plan: Plan, source: Any, reading: Mapping[str, Any], typed: Mapping[str, float]) -> "Runs":
    """Of several corpora or tokenizers in one table, the plan's own."""
    try:
        return _under_the_plans_headers(plan, source, reading, typed)
    except MixedRunsError as mixed:
        where = reading.get("where") or {}
        own = next((value for value in plan.fit.kinds.values() if value in mixed.values), None)
        if own is None or mixed.column in where or not can_read_again(source):
            raise
        return _of_the_plans_kind(plan, source, {**reading, "where": {**where, mixed.column: own}}, typed)


def _under_the_plans_headers(plan: Plan, source: Any, reading: Mapping[str, Any], typed: Mapping[str, float]) -> "Runs":
    """A table of several losses or sizes must be read as the plan's own runs were."""
    stated = reading.get("column") or {}
    headers = {name: _header(plan.fit.columns.get(name, name)) for name in ("loss", "params", "active_params")}
    headers = {name: header for name, header in headers.items() if header != name and name not in stated}
    if "perplexity" in stated:
        headers.pop("loss", None)
    try:
        runs = read_runs(source, **reading)
    except InputError as unreadable:
        # It may have rival columns, or no size at all. Sizes are assumed only then, lest they hide the table's own.
        assume = {**typed, **(reading.get("assume") or {})}
        if not headers and not typed:
            raise
        try:
            return read_runs(source, **{**reading, "column": {**headers, **stated}, "assume": assume})
        except InputError as still:
            raise (unreadable if headers else still) from None
    return read_runs(runs, column={name: header for name, header in headers.items() if header in runs})


def _header(origin: str) -> str:
    return re.sub(r"^ln\((.*)\)$", r"\1", origin)  # of a perplexity


def _another_loss(plan: Plan, runs: "Runs") -> list[Finding]:
    from scaleplan.runs.headers import loss_kind

    fitted, measured = _header(plan.fit.columns.get("loss", "loss")), _header(runs.origins["loss"])
    if loss_kind(measured) in (loss_kind(fitted), frozenset()):
        return []
    message = (
        f"The plan is of {fitted!r}, and this run's loss is {measured!r}. If those are not one measure, "
        "the verdict means nothing: choose the column with --column loss=HEADER."
    )
    return [Finding("another-loss", message)]


def _another_kind(plan: Plan, runs: "Runs") -> list[Finding]:
    return [
        Finding(
            "another-kind",
            f"The plan rests on runs whose {column} is {fitted!r}, and this run's is {measured!r}. If those differ, "
            "neither the verdict nor the updated fit holds. To move a law to other data, use `fit --prior`.",
        )
        for column, measured in runs.kinds.items()
        if (fitted := plan.fit.kinds.get(column, measured)).lower() != measured.lower()
    ]
