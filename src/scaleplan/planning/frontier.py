"""`Frontier`: the lowest loss at each value of one cost. It shows a trade-off, and chooses only by a stated rule."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.costs.options import Option, amount, count, one_of, parse_options, several, share
from scaleplan.costs.setup import plain
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.planning.answering import feasible_answers, of_fits
from scaleplan.planning.optimiser import Answer, minimise
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.question import TARGETS, Question
from scaleplan.planning.suspicions import suspicions
from scaleplan.result import Result

AGAINST = ("compute", "hours", "money", "serving", "latency")
OPTIONS = {
    "against": Option(one_of(AGAINST), "COST", f"{', '.join(AGAINST)} (default: compute)"),
    "points": Option(count, "N", "how many plans (default: 13)"),
    "span": Option(several(amount), "LOW,HIGH", "the range of that cost (default: up to the best plan's)"),
    "within": Option(share, "SHARE", "choose the cheapest plan whose loss is within this share of the lowest"),
}
_MOST_POINTS = 1000
_TRAINING_SPAN, _SIZE_SPAN = 1000, 16


@dataclass(frozen=True, eq=False)
class Frontier(Result):
    """One entry for each plan, from the cheapest. `cost` is what it uses of `figure`."""

    view = "frontier"

    question: Question
    figure: str
    cost: Floats
    params: Floats
    active_params: Floats
    experts: Floats
    tokens: Floats
    loss: Estimate[Floats]
    within: float | None
    chosen: int | None
    """The place of the plan that the stated rule picks."""
    level: float
    findings: tuple[Finding, ...]
    fit: Fit = field(repr=False)
    accuracy: dict[str, Estimate[Floats]] = field(default_factory=dict)
    """On each task that the question names."""

    def public(self) -> dict[str, Any]:
        return {**super().public(), "question": plain(self.question.stated), "fit": self.fit.public()}


def trace(fits: Mapping[str, Fit], question: Question, given: Mapping[str, Any]) -> Frontier:
    options = parse_options(OPTIONS, given, "option of a frontier named")
    against, within = options.get("against", "compute"), options.get("within")
    if idle := sorted(question.stated.keys() & {*TARGETS, "loss_per_day", "versus"}):
        raise InputError(f"A frontier shows every trade-off, so it has no use for {idle[0]}. Choose with --within.")
    if against == "money" and not question.setup.price:
        raise InputError("A frontier against money needs price.")
    priced = question.setup.price or question.setup.serving_price
    figure = {"serving": "million_tokens" if priced else "serving_flops"}.get(against, against)
    if figure in ("latency", "million_tokens"):
        question = question._replace(stated={"serving_devices": question.setup.serving_devices, **question.stated})
    outlook = Outlook(fits, question)
    answers = feasible_answers(outlook)
    ceilings = _ceilings(answers[0], figure, options)

    # Each of these is (number of experts, plan).
    size, tokens, score = np.stack(
        [minimise(each.region.capped(figure, ceilings[:, None]), each.centre) for each, _ in answers], axis=1
    )[:, :, 0]
    kept = np.flatnonzero(score.min(axis=0) < np.inf)
    if not len(kept):
        raise InputError(f"No plan within the other limits costs as little as {ceilings[-1]:g}. Raise the span.")
    winners = score.argmin(axis=0)[kept]
    size, tokens = size[winners, kept], tokens[winners, kept]
    cost, params, experts, value, low, high = np.zeros((6, len(kept)))
    for place in set(winners.tolist()):
        own, region = winners == place, answers[place].optimiser.region
        cost[own], params[own] = region.cost(figure, size[own], tokens[own]), size[own] * region.family.expansion
        loss = outlook.predict(size[own], tokens[own], region.experts)
        experts[own], value[own], low[own], high[own] = region.experts, loss.value, loss.low, loss.high
    chosen = int((value <= value.min() * (1 + within)).argmax()) if within else None
    fit = outlook.fit
    findings = (*of_fits(outlook), *suspicions(answers[0], {}, fit.draw_count))
    loss = Estimate(value, low, high) if fit.draws else Estimate(value)
    traced = Frontier(
        question, figure, cost, params, size, experts, tokens, loss, within, chosen, fit.level, findings, fit
    )
    return replace(traced, accuracy=_accuracy(traced)) if question.laws else traced


def _accuracy(traced: Frontier) -> dict[str, Estimate[Floats]]:
    from scaleplan.planning.accuracy import accuracy_at

    ends = {name: np.zeros((3, len(traced.cost))) for name in traced.question.laws}
    for experts in set(traced.experts.tolist()):
        own = traced.experts == experts
        for name, each in accuracy_at(traced.question, traced.active_params[own], traced.tokens[own], experts).items():
            value, low, high = ends[name]
            value[own], low[own], high[own] = each.value, each.low, each.high
    return {name: Estimate(*each[: 3 if traced.fit.draws else 1]) for name, each in ends.items()}


def _ceilings(best: Answer, figure: str, options: Mapping[str, Any]) -> Floats:
    (size, tokens), region = best.run, best.optimiser.region
    points, most = options.get("points", 13), best.cost(figure)
    training = np.any(region.charges([figure], size)[0].per_token)
    least = most / _TRAINING_SPAN if training else float(region.cost(figure, size / _SIZE_SPAN, tokens)[0])
    span = options.get("span", (least, most))
    if len(span) != 2 or not 2 <= points <= _MOST_POINTS:
        raise InputError(f"A frontier needs 2 to {_MOST_POINTS:,} points, and a span of two values such as 1e20,1e23.")
    return np.geomspace(span[0], span[1], points)
