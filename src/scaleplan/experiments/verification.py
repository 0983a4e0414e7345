"""`Verification`: a plan held against the run that followed it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from scaleplan.errors import InputError
from scaleplan.estimate import Estimate
from scaleplan.experiments import surprises
from scaleplan.experiments.outcome import Outcome
from scaleplan.experiments.tallies import Scored, Spent, Trained, scored
from scaleplan.experiments.updating import agrees, updated
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.reach import beyond_runs
from scaleplan.planning.accuracy import accuracy_at
from scaleplan.planning.outlook import Forecaster, Outlook
from scaleplan.planning.plan import Plan
from scaleplan.planning.question import Question
from scaleplan.planning.region import Region
from scaleplan.result import Result

_SCALINGS = np.geomspace(0.01, 100, 81)  # of size and tokens alike


@dataclass(frozen=True, eq=False)
class Verification(Result):
    """Every forecast is the plan's own fit, asked about the size and tokens that were really trained."""

    view = "verification"

    source: str
    rows: tuple[int, ...]
    """The rows of the source that were judged."""
    params: Trained
    active_params: Trained
    experts: float
    tokens: Trained
    loss: Scored
    planned_loss: Estimate[float]
    """What the plan said of the run as it was planned."""
    percentile: float | None
    """The share of the forecast that lay below the measured loss."""
    compute_equivalent: float | None
    """The measured loss is what the law expects of this many times the run's compute."""
    recalibrate: bool
    """Whether the run contradicts the plan's law, so that later plans must start from `fit`."""
    update: Literal["refitted", "recalibrated"]
    """Whether `fit` is of the old runs and this one together, or the old law moved to this run."""
    updated_loss: Estimate[float]
    """What `fit` forecasts for the same run."""
    losses: dict[str, Scored] | None
    """Each loss, where the plan weighs several."""
    costs: dict[str, Spent]
    accuracy: dict[str, Scored]
    beyond_runs: dict[str, float] | None
    level: float
    findings: tuple[Finding, ...]
    fit: Fit = field(repr=False)
    """The updated fit."""
    fits: Mapping[str, Fit] = field(repr=False)
    """By the name of their loss, as in a plan."""
    earlier: Plan = field(repr=False)
    question: Question = field(repr=False)
    """The plan's, with the data and the experts that the run had."""

    def public(self) -> dict[str, Any]:
        return {**super().public(), "fit": self.fit.public()}


def verify_outcome(plan: Plan, outcome: Outcome) -> Verification:
    if missing := [name for name in plan.fits if name not in outcome.losses]:
        example = ",".join(f"{name}=2.1" for name in plan.fits) if len(plan.fits) > 1 else "2.1"
        raise InputError(f"The run's {missing[0]} is not known. Give its table, ledger or logs, or --loss {example}.")
    experts = outcome.inputs.get("experts", plan.experts)
    region = Region(plan.question, plan.fit, experts)
    params, size = _sizes(plan, outcome.inputs, region.family.expansion)
    if "tokens" not in outcome.inputs and "compute" in outcome.costs:  # as in a table, any two give the third
        per_token = float(region.cost("compute", np.array(size), np.array(1.0)))
        outcome = replace(outcome, inputs={**outcome.inputs, "tokens": outcome.costs["compute"] / per_token})
    outlook, tokens = _as_trained(plan, outcome, experts), outcome.inputs.get("tokens", plan.tokens.value)
    run = np.array(size), np.array(tokens), experts

    measured = sum(weight * outcome.losses[name] for name, weight in outlook.weights.items())
    loss = scored(outlook.predict(*run), measured)
    surprises.refuse_another_unit(loss)
    each = {
        name: scored(forecaster.predict(size, tokens, experts), outcome.losses[name])
        for name, forecaster in outlook.forecasters.items()
    }
    fits = {
        name: _updated(forecaster, size, tokens, experts, outcome.losses[name], outcome.source)
        for name, forecaster in outlook.forecasters.items()
    }
    after = Outlook(fits, outlook.question)
    drawn = outlook.log_loss("new_runs", *run) if outlook.fit.draws else None
    tasks = accuracy_at(outlook.question, *run)
    costs = {
        name: Spent(plan.costs.get(name), float(region.cost(name, *run[:2])) if name in plan.costs else None, value)
        for name, value in outcome.costs.items()
    }
    result = Verification(
        outcome.source,
        outcome.rows,
        params=Trained(plan.params.value, params),
        active_params=Trained(plan.active_params.value, size),
        experts=experts,
        tokens=Trained(plan.tokens.value, tokens),
        loss=loss,
        planned_loss=plan.loss,
        percentile=None if drawn is None else float(np.mean(drawn < np.log(measured))),
        compute_equivalent=_compute_equivalent(outlook, size, tokens, experts, measured),
        recalibrate=not all(agrees(score.forecast, score.measured) for score in each.values() if score.forecast),
        update="recalibrated" if after.fit.prior is outlook.fit else "refitted",
        updated_loss=after.predict(*run),
        losses=each if plan.losses else None,
        costs=costs,
        accuracy={name: scored(tasks.get(name), value) for name, value in outcome.accuracy.items()},
        beyond_runs=beyond_runs(outlook.fit, outlook.lead.points(*run)),
        level=plan.level,
        findings=(),
        fit=after.fit,
        fits=fits,
        earlier=plan,
        question=outlook.question,
    )
    return replace(result, findings=(*outcome.findings, *surprises.findings(result, outcome)))


def _as_trained(plan: Plan, outcome: Outcome, experts: float) -> Outlook:
    """The plan's fits, with the data and the model that the run really had."""
    question, inputs = plan.question, outcome.inputs
    unique, tokens = inputs.get("unique_tokens", question.unique_tokens), inputs.get("tokens", plan.tokens.value)
    # A run that repeated nothing does not say how much more data there was.
    fresh = min(unique or np.inf, question.unique_tokens or np.inf) >= tokens
    changes: dict[str, Any] = {
        "unique_tokens": question.unique_tokens if fresh else unique,
        "at": question.at and {name: inputs.get(name, value) for name, value in question.at.items()},
        "experts": question.experts if experts == plan.experts else (experts,),
    }
    return Outlook(plan.fits, question.changed(**changes))


def _sizes(plan: Plan, inputs: Mapping[str, float], expansion: float) -> tuple[float, float]:
    """All the parameters, and the active ones. Either gives the other."""
    size = inputs.get("active_params") or inputs.get("params", plan.active_params.value * expansion) / expansion
    return inputs.get("params", size * expansion), size


def _updated(forecaster: Forecaster, size: float, tokens: float, experts: float, loss: float, source: str) -> Fit:
    run = np.array([size]), np.array([tokens]), experts
    # The fit's own law knows nothing of repeats or experts that the plan borrowed, so it must not be blamed for them.
    borrowed = float(np.exp(forecaster.log_loss("centre", *run) - forecaster.own("centre", *run))[0, 0])
    fit = updated(forecaster.fit, forecaster.points(*run), loss / borrowed, source)
    if abs(borrowed - 1) < 1e-4:
        return fit
    message = (
        f"The loss from {source} is fitted as {loss / borrowed:.4g}, without the borrowed effect of "
        f"{' and '.join(forecaster.borrowed)}. One run cannot tell an error in that effect from one in the law."
    )
    return replace(fit, findings=(*fit.findings, Finding("adjusted-run", message, severity="note")))


def _compute_equivalent(outlook: Outlook, size: float, tokens: float, experts: float, loss: float) -> float | None:
    curve = outlook.log_loss("centre", size * _SCALINGS, tokens * _SCALINGS, experts)[0]
    curve = np.minimum.accumulate(curve)  # with repeated data, more of both can do harm
    if not curve[-1] < np.log(loss) < curve[0]:
        return None
    return float(np.exp(2 * np.interp(-np.log(loss), -curve, np.log(_SCALINGS))))
