"""Why a question has no answer, and the nearest one that has."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.errors import InputError
from scaleplan.planning.limits import Limit, limits_at
from scaleplan.planning.optimiser import Answer, Optimiser, minimise, too_small
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.question import BUDGETS, Question
from scaleplan.planning.region import ENDLESS, Term
from scaleplan.planning.search import farthest
from scaleplan.quantities import format_quantity

_FAR = 30.0  # e-folds: as far as a limit is relaxed in the search for one that works


def explain(answers: list[Answer]) -> InputError:
    possible = [answer.optimiser for answer in answers if answer.optimiser.region.span[2][0]]
    if possible and possible[0].question.target_loss:
        return _out_of_reach(possible)
    if possible and possible[0].question.target_accuracy:
        return _accuracy_out_of_reach(possible)
    if possible:
        return InputError("The law gives no positive, finite loss within these limits. Ask nearer to the runs.")
    return _no_room(min((answer.optimiser for answer in answers), key=lambda each: _excess(each).max()))


def _excess(optimiser: Optimiser) -> Floats:
    region = optimiser.region
    size = np.array([region.smallest])
    return region.excess(size, region.least_tokens(size))[:, 0]


def _no_room(optimiser: Optimiser) -> InputError:
    """Even the smallest model that is allowed breaks some limit."""
    region, question = optimiser.region, optimiser.question
    broken = [(term, share) for term, share in zip(region.terms, _excess(optimiser).tolist(), strict=True) if share > 1]
    floor = next((name for name in ("params", "min_params") if name in question.stated), None)
    if not floor and question.compute and [term.name for term, _ in broken] == ["compute"]:
        return too_small(question.compute)
    names = [term.name for term, _ in broken]
    # A bound on size may be met exactly, but a budget has to leave something for the tokens.
    margin = 1 + (1e-9 if set(names) & set(BUDGETS) else -1e-9)
    raised = " and ".join(_offer(term.name, margin * share * _value(question, term.name)) for term, share in broken)
    remedy = f"Raise {raised}, or more."
    free = Optimiser(optimiser.outlook, optimiser.experts, question.changed(params=None, min_params=None)).region
    if floor and free.span[2][0]:
        low, high = free.span[0], np.log([region.smallest])
        largest = float(np.exp(farthest(lambda grid: free.allows(np.exp(grid)), low, high, rounds=9))[0])
        remedy = f"Raise {raised}, or lower {_offer(floor, largest * free.family.expansion / margin, math.floor)}."
    if floor:
        return InputError(f"{_listed(question, [floor, *names])} cannot hold together. {remedy}")
    return InputError(f"No model is small enough for {_listed(question, names)}. {remedy}")


def _with_no_limits(optimisers: list[Optimiser], **target: Any) -> float:
    """The best that any budget could reach."""
    kept = {name: getattr(optimisers[0].question, name) for name in ("probability", "experts", "losses", "at", "laws")}
    endless = Question(**kept, **target)
    unlimited = Outlook(optimisers[0].outlook.fits, endless)
    return min(_best_loss(Optimiser(unlimited, each.experts, endless))[0] for each in optimisers)


def _within_the_limits(optimisers: list[Optimiser]) -> tuple[float, list[str], list[str]]:
    """The best that can be reached, the options that bind there, and values of them that would be enough."""
    reached, best = min(map(_best_loss, optimisers), key=lambda pair: pair[0])
    binding = [limit for limit in limits_at(best) if limit.binds]
    names = [limit.name for limit in binding] + ["params"] * bool(optimisers[0].question.params)
    return reached, names, [offer for limit in binding if (offer := _enough(best, limit))]


def _out_of_reach(optimisers: list[Optimiser]) -> InputError:
    question = optimisers[0].question
    assert question.target_loss
    goal = f"{question.target_loss:g}" + (f" with probability {question.probability:g}" if question.probability else "")
    floor = _with_no_limits(optimisers)
    if floor > question.target_loss:
        return InputError(
            f"No budget reaches a loss of {goal}: it lies below the floor of this fit, which is still "
            f"{floor:.5g} at {ENDLESS:g} FLOPs. Choose a higher target, or change the data or the recipe."
        )
    loss, names, offers = _within_the_limits(optimisers)
    remedies = [_offer("target_loss", loss * (1 + 1e-9)), *offers]
    return InputError(
        f"target_loss {goal} cannot be reached with {_listed(question, names)}. Raise {', or '.join(remedies)}."
    )


def _accuracy_out_of_reach(optimisers: list[Optimiser]) -> InputError:
    question = optimisers[0].question
    targets = question.target_accuracy or {}
    surely = f" with probability {question.probability:g}" if question.probability else ""
    for name, target in targets.items():
        if (short := math.log(_with_no_limits(optimisers, target_accuracy={name: target}))) > 0:
            return InputError(
                f"No budget takes {name} to {target:g}{surely}: as the loss nears its floor, the forecast levels off "
                f"at {target - short:.3f}. Choose a lower target, add larger runs, or change the data or the recipe."
            )
    judged, names, offers = _within_the_limits(optimisers)
    asked, lower = (
        ",".join(
            f"{name}={max(math.floor(1e4 * (target - short) + 1e-9), 0) / 1e4:g}" for name, target in targets.items()
        )
        for short in (0.0, math.log(judged) + 1e-9)
    )
    raised = [f"raise {offer}" for offer in offers]
    return InputError(
        f"target_accuracy {asked}{surely} cannot be reached with {_listed(question, names) or 'any one model'}. "
        f"{', or '.join([f'Lower it to {lower}', *raised])}."
    )


def _best_loss(optimiser: Optimiser) -> tuple[float, Answer]:
    best = Answer(optimiser, minimise(optimiser.region, optimiser.centre))
    return float(np.exp(optimiser.judge(*best.run)[0, 0])), best


def _enough(best: Answer, limit: Limit) -> str | None:
    """The least value of this one limit that reaches the target, if there is any."""
    optimiser, question = best.optimiser, best.optimiser.question
    others = [term for term in optimiser.region.terms if term.name != limit.name]
    if len(others) == len(optimiser.region.terms):
        return None
    free = Optimiser(optimiser.outlook, optimiser.experts, question.changed(max_params=None)).region
    region = free.with_terms([*others, Term("", "compute", np.array([ENDLESS]))])

    def reaches(grid: Floats) -> Bools:
        found = minimise(region.capped(limit.figure, np.exp(grid)), optimiser.centre)
        return np.asarray(question.threshold >= optimiser.judge(found.size[0], found.tokens[0]).T)

    now = np.log([limit.allowed])
    if not reaches(now[None] + _FAR)[0, 0]:
        return None
    factor = float(np.exp(farthest(reaches, now + _FAR, now, rounds=5, points=13) - now)[0])
    return _offer(limit.name, factor * _value(question, limit.name))


def _value(question: Question, name: str) -> float:
    return float(getattr(question if name in question._fields else question.setup, name))


def _listed(question: Question, names: list[str]) -> str:
    return " and ".join(f"{name} {_written(name, _value(question, name))}" for name in names)


def _offer(name: str, value: float, rounding: Callable[[float], int] = math.ceil) -> str:
    """A value for an option, rounded to the side that works."""
    unit = 10.0 ** (math.floor(math.log10(value)) - (4 if name == "target_loss" else 2))
    unit = 1.0 if name.endswith("devices") else unit
    return f"{name} to {_written(name, unit * rounding(value / unit))}"


def _written(name: str, value: float) -> str:
    """As it can be typed."""
    scale, suffix = {"max_memory": (1e9, "GB"), "max_latency": (1e-3, "ms")}.get(name, (1, ""))
    return f"{value / scale:.9g}{suffix}" if suffix else format_quantity(value, 9, of=name)
