"""An answer beside others: a proposal against the best, smaller models, and other numbers of experts."""

from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Ints
from scaleplan.estimate import Estimate, summarise, summarise_stack
from scaleplan.planning.optimiser import Answer, Optimiser, answers_to, cheapest, each_optimum, minimise
from scaleplan.planning.question import BUDGETS, TARGETS

_USUAL_FRACTIONS = (0.5, 0.25)


@dataclass(frozen=True)
class Proposal:
    """The best run that the other limits allow, and what the proposed size gives up against it."""

    best_params: float
    best_tokens: float
    loss_given_up: Estimate[float]
    compute_given_up: float
    """The share of the proposal's cost that the best size would not need for the same loss."""


@dataclass(frozen=True)
class Smaller:
    """A smaller model, first on the plan's own training compute, then trained until it matches the plan's loss."""

    params: float
    tokens: float
    loss_given_up: Estimate[float]
    serving_saved: float
    """The share of the cost of each served token."""
    lifetime_saved: float
    """The share of the cost of training and serving together."""
    matching_tokens: float | None
    """None where no amount of the available data is enough."""
    break_even: Estimate[float] | None
    """The lifetime tokens of traffic past which the matching model is the cheaper."""


@dataclass(frozen=True)
class Candidate:
    """The best model with this many experts. `chance` is the share of the draws in which it wins."""

    experts: float
    params: float
    active_params: float
    tokens: float
    loss: float
    cost: float
    memory: float
    chance: float | None


def judge_proposal(answer: Answer, figure: str) -> Proposal:
    optimiser = answer.optimiser
    best = answers_to(optimiser.outlook, optimiser.question.changed(params=None))[0]
    free, reached = best.optimiser, float(optimiser.judge(*answer.run)[0, 0])
    matching = cheapest(free.region, free.centre, figure, free.judge, reached)
    given_up = max(1 - float(np.exp(matching.score[0, 0])) / answer.cost(figure), 0.0)
    return Proposal(best.params, float(best.run[1][0]), _loss_given_up(answer, best), given_up)


def smaller_models(answer: Answer) -> tuple[Smaller, ...]:
    sizes = answer.optimiser.question.versus[::-1] or [answer.params * fraction for fraction in _USUAL_FRACTIONS]
    return tuple(_smaller(answer, params) for params in sizes)


def _smaller(answer: Answer, params: float) -> Smaller:
    """Only the limits on data carry over: the point is to show what lies beyond the others."""
    question, outlook = answer.optimiser.question, answer.optimiser.outlook
    lifted = dict.fromkeys((*BUDGETS, "min_params", "max_params", *TARGETS, "probability", "loss_per_day"))
    per_token = question.setup._replace(inference_tokens=1.0)
    other = Optimiser(
        outlook, answer.optimiser.experts, question.changed(**lifted, params=params)._replace(setup=per_token)
    )
    region = other.region.with_terms(
        [term for term in other.region.terms if term.figure in ("tokens", "epochs", "compute")]
    )
    same = Answer(other, minimise(region.capped("compute", np.array([[answer.cost("compute")]])), other.centre))

    figure = "total_money" if per_token.price else "total_compute"
    large, small = (region.charges([figure], each.run[0])[0] for each in (answer, same))
    training, traffic = large.per_token * answer.run[1], question.setup.traffic
    lifetime = (traffic * small.fixed + small.per_token * same.run[1]) / (traffic * large.fixed + training)

    matching = cheapest(region, other.centre, "compute", other.centre, answer.log_loss("centre")[0])
    tokens, break_even = float(matching.tokens[0, 0]) if np.isfinite(matching.score[0, 0]) else None, None
    if tokens and small.fixed < large.fixed:
        needed = matching.tokens[0]
        if outlook.fit.draws:
            drawn = each_optimum(region, other.draws, "compute", matching, answer.log_loss("draws")[:, None])
            needed = np.append(needed, drawn.tokens[np.isfinite(drawn.score)])
        even = np.maximum((small.per_token * needed - training) / (large.fixed - small.fixed), 0)
        break_even = summarise_stack(even, outlook.fit.level)
    serving_saved, lifetime_saved = float(1 - (small.fixed / large.fixed)[0]), float(1 - lifetime[0])
    given_up = _loss_given_up(same, answer)
    return Smaller(params, float(same.run[1][0]), given_up, serving_saved, lifetime_saved, tokens, break_even)


def candidates(answers: list[Answer], winners: Ints | None) -> tuple[Candidate, ...]:
    """`winners` gives, for each draw, the place of its best among `answers`."""
    found = (
        Candidate(
            answer.optimiser.experts,
            answer.params,
            active_params=float(answer.run[0][0]),
            tokens=float(answer.run[1][0]),
            loss=float(np.exp(answer.log_loss("centre")[0])),
            cost=answer.cost(answer.optimiser.question.cost),
            memory=answer.cost("weight_memory"),
            chance=None if winners is None else float(np.mean(winners == place)),
        )
        for place, answer in enumerate(answers)
    )
    return tuple(sorted(found, key=lambda candidate: candidate.experts))


def _loss_given_up(worse: Answer, better: Answer) -> Estimate[float]:
    """The same draws judge both, so their shared error cancels."""
    fit = worse.optimiser.outlook.fit
    value, drawn = (np.exp(worse.log_loss(part)) - np.exp(better.log_loss(part)) for part in ("centre", "draws"))
    return summarise(value[0], drawn if fit.draws else None, fit.level)
