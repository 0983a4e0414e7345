"""Where a run departed from its plan: the cause, and what to do before the next one."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scaleplan.errors import InputError
from scaleplan.experiments.outcome import Outcome
from scaleplan.experiments.tallies import Scored
from scaleplan.experiments.updating import agrees
from scaleplan.finding import Finding
from scaleplan.quantities import format_quantity, format_times

if TYPE_CHECKING:
    from scaleplan.experiments.verification import Verification

AS_PLANNED = 1.1
"""Shapes come in steps, so a size within this factor is the planned one. Costs get the same room."""
RARE = 0.005
"""A loss this far into either tail is no bad luck."""
_ANOTHER_RUN = 3.0
_PAST_PEAK = 2.0  # in FP8, a run can reach twice the usual peak
_OVER_BUDGET = 1.01
_BUDGETS = {"compute": "compute", "hours": "hours", "money": "money", "days": "max_days"}


def findings(result: "Verification", outcome: Outcome) -> list[Finding]:
    adjusted = [found for found in result.fit.findings if found.code == "adjusted-run"]
    return [*_of_size(result, outcome), *_of_loss(result), *_of_costs(result), *_of_accuracy(result), *adjusted]


def differs(ratio: float | None, factor: float = AS_PLANNED) -> bool:
    return ratio is not None and not 1 / factor <= ratio <= factor


def refuse_another_unit(loss: Scored) -> None:
    """Recalibrating to it would spoil the law."""
    assert loss.forecast is not None
    measured, forecast = loss.measured, loss.forecast.value
    units = {"a perplexity": math.log(measured), "in bits": measured * math.log(2), "in nats": measured / math.log(2)}
    for unit, converted in units.items():
        if abs(converted / forecast - 1) < 0.05 and differs(measured / forecast, 1.25):
            raise InputError(
                f"A loss of {measured:.4g} is far from the forecast of {forecast:.3g}, but would fit if it were "
                f"{unit}, unlike the fitted runs. If so, give --loss {converted:.4g}. If not, the run has failed."
            )


def _of_size(result: "Verification", outcome: Outcome) -> Iterator[Finding]:
    unstated = ["params"] * outcome.inputs.keys().isdisjoint({"params", "active_params"})
    if unstated := unstated + ["tokens"] * ("tokens" not in outcome.inputs):
        options = " and ".join(f"--{name}" for name in unstated)
        message = f"The run's {' and '.join(unstated)} are taken to be the plan's. If they differ, give {options}."
        yield Finding("assumed-as-planned", message, severity="note")
    size, tokens = result.active_params.ratio, result.tokens.ratio
    if differs(size) or differs(tokens):
        message = (
            f"The run has {format_times(size)} the planned size and {format_times(tokens)} the planned tokens. It is "
            f"judged as it was trained, and not against the plan's loss of {result.planned_loss}."
        )
        if another := differs(size, _ANOTHER_RUN) or differs(tokens, _ANOTHER_RUN):
            message += " That tests the law, but hardly this plan: check that it is the right run, and the units."
        elif tokens < 1 / AS_PLANNED:
            message += " If it stopped before its learning rate had decayed, its loss lies too high."
        yield Finding("not-as-planned", message, result.rows, "warning" if another else "note")


def _of_loss(result: "Verification") -> Iterator[Finding]:
    forecast, measured, share = result.loss.forecast, result.loss.measured, result.percentile
    assert forecast is not None
    for name, loss in (result.losses or {}).items():
        if loss.forecast and not agrees(loss.forecast, loss.measured):
            message = f"{name} is {loss.measured:.4g}, against a forecast of {loss.forecast}. Recalibrate its law."
            yield Finding("one-loss-missed", message, result.rows)
    if agrees(forecast, measured):
        return
    side = "above" if measured > forecast.value else "below"
    miss = f"The loss lies {abs(measured / forecast.value - 1):.1%} {side} the forecast."
    if share is not None and RARE < share < 1 - RARE:
        advice = f"That is a near miss, as {100 * (1 - result.level):.3g}% of sound forecasts are."
    else:
        advice = "Before you blame the law, check that data, tokenizer and evaluation were those of the small runs"
        advice += ", and look for instability or a learning rate that did not transfer." if side == "above" else "."
    yield Finding("loss-missed", f"{miss} {advice}", result.rows)


def _of_costs(result: "Verification") -> Iterator[Finding]:
    question, costs = result.earlier.question, result.costs
    for name, spent in costs.items():
        if (budget := getattr(question, _BUDGETS[name])) and spent.measured > _OVER_BUDGET * budget:
            excess, allowed = spent.measured / budget - 1, format_quantity(budget, of=name)
            yield Finding("over-budget", f"The run took {excess:.0%} more {name} than the {allowed} allowed.")
    explained = 1.0  # hours follow FLOPs, and days and money follow hours, so one cause is named once
    for name in _BUDGETS:
        ratio = costs[name].ratio if name in costs else None
        if ratio and differs(ratio) and differs(ratio / explained):
            message = f"The {name} came to {format_times(ratio)} the forecast for this run."
            yield Finding("cost-missed", f"{message} {_remedy(result, name, ratio / explained)}")
        if ratio and (name == "hours" or (name == "compute" and differs(ratio))):
            explained = ratio


def _remedy(result: "Verification", name: str, slowness: float) -> str:
    setup, costs, size = result.earlier.question.setup, result.costs, result.active_params.trained
    measured, tokens = costs[name].measured, result.tokens.trained
    if name == "compute":
        counted = f"--flops-per-param-token {measured / size / tokens:.3g}"
        return f"Check that both count FLOPs alike. To count as the run did, plan with {counted}, and no --context."
    if name == "money" and "hours" in costs:
        return f"Plan with --price {measured / costs['hours'].measured:.3g}."
    if name == "money":
        return "Give --hours too, to tell the price from the speed."
    if name == "days" and "hours" in costs:
        return f"On average {format_quantity(costs['hours'].measured / 24 / measured)} accelerators were at work."
    if not setup.training_throughput and setup.utilisation > _PAST_PEAK * slowness:
        return "No accelerator is that fast. Hours count every accelerator; for wall-clock time give --days."
    if not setup.training_throughput and result.experts == 1 and setup.utilisation <= slowness:
        return f"Plan with --utilisation {setup.utilisation / slowness:.2g}."
    hours = measured if name == "hours" else measured * 24 * (setup.devices or 1)
    speed = format_quantity(tokens / hours / 3600)
    return f"Plan with --training-throughput {speed} --measured-params {format_quantity(size)}."


def _of_accuracy(result: "Verification") -> Iterator[Finding]:
    forecast = result.earlier.accuracy
    if missed := [name for name, score in result.accuracy.items() if score.inside is False]:
        cause = "The loss held, so the fault lies in the evaluation, or in how accuracy was taken to follow loss."
        cause = "So did the loss that the forecast rests on." if result.recalibrate else cause
        message = f"{', '.join(missed)} fell outside the interval. {cause} Add this run to the table, and plan again."
        yield Finding("accuracy-missed", message, result.rows)
    if unmeasured := [name for name in forecast if name not in result.accuracy]:
        message = f"The run has no {', '.join(unmeasured)} to check. Give it as in --accuracy {unmeasured[0]}=0.6."
        yield Finding("not-measured", message, severity="note")
    if unforeseen := [name for name in result.accuracy if name not in forecast]:
        known = f"It has {', '.join(forecast)}." if forecast else "A plan has them if it is made with --tasks."
        yield Finding("not-forecast", f"The plan has no forecast of {', '.join(unforeseen)}. {known}", severity="note")
