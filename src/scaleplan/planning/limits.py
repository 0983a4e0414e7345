"""Which limits bind an answer, and how much room it leaves."""

from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.planning.optimiser import Answer, Optimiser, minimise
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.question import BUDGETS
from scaleplan.planning.search import farthest

RELAXATION = 0.1
TOLERATED_WASTE = 0.05
_TIGHT = 1 - 1e-4


@dataclass(frozen=True)
class Limit:
    """The option `name` allows this much of `figure`.

    Where it binds, `gain` is what a tenth more would bring: a fall in the loss, or for a target a share of the cost.
    """

    name: str
    figure: str
    allowed: float
    used: float
    binds: bool
    gain: float | None = None


def limits_at(answer: Answer) -> list[Limit]:
    region, question = answer.optimiser.region, answer.optimiser.question
    shares = region.excess(*answer.run)[:, 0].tolist()
    limits = [
        Limit(term.name, term.figure, float(term.allowed[0]), share * float(term.allowed[0]), share >= _TIGHT)
        for term, share in zip(region.terms, shares, strict=True)
        if term.name
    ]
    if unique := question.unique_tokens:
        tokens = float(answer.run[1][0])
        limits.append(Limit("unique_tokens", "tokens", unique, min(tokens, unique), tokens >= _TIGHT * unique))
    if least := question.min_params:
        limits.append(Limit("min_params", "params", least, answer.params, _TIGHT * answer.params <= least))
    return limits


def gain_from(answer: Answer, limit: Limit) -> float:
    """What relaxing one limit would bring, for the same number of experts."""
    outlook, question = answer.optimiser.outlook, answer.optimiser.question
    factor = 1 - RELAXATION if limit.name == "min_params" else 1 + RELAXATION
    if limit.name in question.setup._fields:
        question = question._replace(
            setup=question.setup._replace(**{limit.name: factor * getattr(question.setup, limit.name)})
        )
    else:
        question = question.changed(**{limit.name: factor * limit.allowed})
    optimiser = Optimiser(Outlook(outlook.fits, question), answer.optimiser.experts, question)
    relaxed = optimiser.solve(near=answer.found.size).score[0, 0]
    gained = max(float(-np.expm1(relaxed - answer.score)), 0.0)
    return gained if question.has_target else gained * float(np.exp(answer.score))


def scarce_cost(answer: Answer, limits: list[Limit]) -> str:
    """The cost that waste is counted in: that of a budget which binds, or else the question's own."""
    binding = (limit.figure for limit in limits if limit.binds and limit.name in BUDGETS)
    question = answer.optimiser.question
    return question.cost if question.has_target else next(binding, "compute")


def near_best(answer: Answer, figure: str) -> tuple[float, float]:
    """The sizes that do as well as the best would with the tolerated share of its cost thrown away."""
    optimiser, spent = answer.optimiser, np.array([[answer.cost(figure)]])
    thrifty = optimiser.region.capped(figure, spent * (1 - TOLERATED_WASTE))
    merit = optimiser.judge if optimiser.hedges else optimiser.centre
    allowed = minimise(thrifty, merit, near=answer.found.size).score[0, 0]
    region = optimiser.region.capped(figure, spent)

    def good_enough(grid: Floats) -> Bools:
        size = np.exp(grid)
        return np.asarray(merit(size, region.tokens(size))[0] <= allowed)

    ends = farthest(good_enough, np.log(answer.run[0]).repeat(2), np.concatenate(region.span[:2]), rounds=3, points=65)
    smallest, largest = (region.size(ends) * region.family.expansion).tolist()
    return smallest, largest
