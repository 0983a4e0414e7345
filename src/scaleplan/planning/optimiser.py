"""The one optimiser. It only evaluates surfaces, so it serves every law.

Its one step is to find the best size when all that the limits allow is spent on tokens. Where more tokens can do harm,
the best number of them for each size is one more limit. For a target, it searches over a ceiling on the cost.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Bools, Floats, Points
from scaleplan.errors import InputError
from scaleplan.fitting.fit import Fit, Part
from scaleplan.fitting.surfaces import Surfaces
from scaleplan.planning.outlook import Forecaster, Outlook
from scaleplan.planning.question import Question
from scaleplan.planning.region import Region
from scaleplan.planning.search import Lowest, farthest, lowest, refined
from scaleplan.planning.usefulness import THRIFT, more_may_harm, useful_tokens
from scaleplan.quantities import format_flops

Objective = Callable[[Floats, Floats], Floats]
"""From sizes and tokens to one row for each surface."""

# The last spacing of a grid of log sizes: for the plan, where only the lowest value matters, and for the draws.
_FINE, _ROUGH, _COARSE = 3e-4, 0.01, 0.151
_NEARBY = np.array([[-3.0], [3.0]])  # e-folds of size
_POINTS, _POINTS_FOR_TWO_VALLEYS = 41, 121
_SQUEEZED = 0.4  # e-folds of size
_STRETCHES = (0.1, 1.0, 10.0)  # a draw's useful tokens, as multiples of the forecast's
_WINDOW = 0.35 * np.sinh(np.linspace(-4.2, 4.2, 15))  # e-folds of cost about the plan's, where draws' optima lie


class Found(NamedTuple):
    """Each is (surface, problem). A lower `score` is better, and an infinite one is no answer."""

    size: Floats
    tokens: Floats
    score: Floats


def _best_sizes(region: Region, objective: Objective, step: float, near: Floats | None = None) -> Lowest:
    """With `near`, a size to look around first. The whole span is searched only if too many minima lie outside."""

    def along_limits(grid: Floats) -> Floats:
        size = np.exp(grid)
        return objective(size, region.tokens(size)) + thrift * grid

    def search(low: Floats, high: Floats, points: int = _POINTS) -> Lowest:
        best = lowest(along_limits, low, high, step=step, points=points, cornered=region.cornered)
        return best._replace(value=best.value - thrift * best.place)

    (low, high, _), thrift = region.span, THRIFT if region.useful else 0.0
    if near is not None:
        best = search(*np.clip(np.log(near) + _NEARBY, low, high))
        # Those in the far tails of an interval keep their rank, which is all that counts.
        if np.mean(best.on_edge & (low < best.place) & (best.place < high)) < (1 - region.fit.level) / 4:
            return best
    if not region.useful or step == _COARSE:
        return search(low, high)
    # Repeated data can make two valleys: a large model that sees it once, and a small one that sees it often.
    best = search(low, high, _POINTS_FOR_TWO_VALLEYS)
    if not region.question.setup.traffic:
        return best
    # Where serving takes nearly all of a budget, the first of them is squeezed against the largest size.
    squeezed = search(np.maximum(high - _SQUEEZED, low), high)
    return Lowest(*(np.where(squeezed.value < best.value - THRIFT, *pair) for pair in zip(squeezed, best, strict=True)))


def spend_all(region: Region, objective: Objective, step: float = _FINE, near: Floats | None = None) -> Found:
    best = _best_sizes(region, objective, step, near)
    size = region.size(best.place)
    return Found(size, region.tokens(size), np.where(region.span[2], best.value, np.inf))


def spend_up_to(region: Region, objective: Objective, figure: str, log_ceilings: Floats, step: float = _FINE) -> Found:
    """The answers under ceilings of (ceiling, problem), as (surface, ceiling, problem)."""
    found = spend_all(region.capped(figure, np.exp(log_ceilings)), objective, step)
    return Found(*(part.reshape(-1, *log_ceilings.shape) for part in found))


def _log_costs(region: Region, figure: str, found: Found) -> tuple[Floats, Floats]:
    """Of the least run that there is, and of the one that was found."""
    least = region.cost(figure, np.exp(region.span[0]), np.array(region.fewest_tokens))
    return np.log(least), np.log(region.cost(figure, found.size[0], found.tokens[0]))


def minimise(region: Region, objective: Objective, near: Floats | None = None) -> Found:
    """The lowest point of one surface.

    `near` is the size that answered a similar question, for a caller that wants only the score.
    """
    return spend_all(region, objective, _FINE if near is None else _ROUGH, near)


def cheapest(region: Region, objective: Objective, figure: str, judge: Objective, target: float) -> Found:
    """The least `figure` at which the best run is judged to reach `target`. The score is its logarithm."""

    def reaches(found: Found) -> Bools:
        return np.asarray((judge(found.size[0], found.tokens[0])[0] <= target - 1e-13) & np.isfinite(found.score[0]))

    best = minimise(region, objective)
    if not (reached := reaches(best)).any():
        return best._replace(score=np.full_like(best.score, np.inf))
    least, spent = _log_costs(region, figure, best)
    ceiling = farthest(
        lambda grid: reaches(spend_up_to(region, objective, figure, grid)), spent, least, rounds=8, points=13
    )
    size, tokens, _ = (part[:, 0] for part in spend_up_to(region, objective, figure, ceiling[None]))
    return Found(size, tokens, np.where(reached, np.log(region.cost(figure, size, tokens)), np.inf))


def resized(region: Region, figure: str, judge: Objective, target: float, found: Found) -> Found:
    """A cheaper way to `target`: by turns, the best size by `judge` at this cost, and the fewest tokens there."""
    for _ in range(2):
        size, tokens, _score = (part[0] for part in spend_up_to(region, judge, figure, found.score, _COARSE))

        def reaches(grid: Floats, size: Floats = size) -> Bools:
            return np.asarray(judge(size, np.exp(grid))[0] <= target - 1e-13)

        fewest = np.log(region.least_tokens(size[0]))
        tokens = np.exp(farthest(reaches, np.log(tokens[0]), fewest, rounds=6, points=13))[None]
        if reaches(np.log(tokens)).all() and (score := np.log(region.cost(figure, size, tokens))) < found.score:
            found = Found(size, tokens, score)
    return found


def each_optimum(region: Region, draws: Objective, figure: str, near: Found, target: Floats | None = None) -> Found:
    """Each draw's own cheapest way to its `target`, or without one its lowest point, at a cost `near` the plan's."""
    ceilings = _log_costs(region, figure, near)[1] + _WINDOW[:, None]
    size, tokens, value = spend_up_to(region, draws, figure, ceilings, _COARSE)
    rows, cost = np.arange(len(value)), ceilings[:, 0]
    if target is None:
        thrifty = value + 1e-5 * ceilings  # past the limits all ceilings give one answer, up to the grid's error
        ceiling, score = refined(ceilings, thrifty, thrifty.argmin(axis=1))
        position = np.interp(ceiling[:, 0], cost, np.arange(len(cost)))
    else:
        gap = value[:, :, 0] - target
        after = np.maximum((gap <= 0).argmax(axis=1), 1)
        with np.errstate(all="ignore"):
            back = np.nan_to_num(gap[rows, after] / (gap[rows, after] - gap[rows, after - 1]))
        position = after - np.clip(back, 0, 1)
    before = np.minimum(position.astype(int), len(cost) - 2)
    share = (position - before)[:, None]
    size, tokens = (part[rows, before] ** (1 - share) * part[rows, before + 1] ** share for part in (size, tokens))
    if target is not None:
        score = np.where(gap.min(axis=1, keepdims=True) <= 0, np.log(region.cost(figure, size, tokens)), np.inf)
    return Found(size, tokens, score)


class Optimiser:
    """A question put to the steps above, for models with one number of experts."""

    def __init__(self, outlook: Outlook, experts: float, question: Question) -> None:
        self.outlook, self.experts, self.question = outlook, experts, question
        self.centre, self.draws = partial(self.objective, "centre"), partial(self.objective, "draws")
        self.region = Region(question, outlook.fit, experts)
        if more_may_harm(question, outlook.fits.values()):
            self.region.useful = useful_tokens(self.region, self.centre)
        # At one size, the fewest tokens are the cheapest by any measure.
        self.cost = "compute" if question.params else question.cost
        # To meet several targets at once with some chance, the size must favour the tasks that are less sure.
        self.hedges = bool(question.probability) and len(question.target_accuracy or ()) > 1

    def objective(self, part: Part, size: Floats, tokens: Floats) -> Floats:
        if self.question.target_accuracy:
            from scaleplan.planning.accuracy import shortfall

            return shortfall(self.question, part, size, tokens, self.experts)
        log_loss = self.outlook.log_loss(part, size, tokens, self.experts)
        if price := self.question.loss_per_day:
            return np.asarray(np.logaddexp(log_loss, np.log(price * self.region.cost("days", size, tokens))))
        return log_loss

    def judge(self, size: Floats, tokens: Floats) -> Floats:
        """What is held against a target: the forecast, or the figure that a run beats with the stated probability."""
        if not (chance := self.question.probability):
            return self.centre(size, tokens)
        runs = np.sort(self.objective("new_runs", size, tokens), axis=0)
        return runs[[int(np.ceil(chance * len(runs) - 1e-9)) - 1]]

    def solve(self, near: Floats | None = None) -> Found:
        if not self.question.has_target:
            return minimise(self.region, self.centre, near)
        found = cheapest(self.region, self.centre, self.cost, self.judge, self.question.threshold)
        if self.hedges and np.isfinite(found.score[0, 0]):
            found = resized(self.region, self.cost, self.judge, self.question.threshold, found)
        return self._priced(found)

    def solve_draws(self, near: Found) -> Found:
        region, overfits = self.region, self._nearly_overfits(near)
        if self.question.has_target:
            target = np.array([self.question.threshold])
            regions = [region.stretched(times) for times in _STRETCHES] if overfits else [region]
            tries = [each_optimum(each, self.draws, self.cost, near, target) for each in regions]
            best = np.argmin([found.score for found in tries], axis=0)
            return self._priced(Found(*(np.choose(best, parts) for parts in zip(*tries, strict=True))))
        if overfits:
            return each_optimum(region.stretched(np.inf), self.draws, "compute", near)
        return spend_all(region, self.draws, _COARSE, near.size)

    def _nearly_overfits(self, near: Found) -> bool:
        """Whether enough draws to move an interval would gain nothing from twice these tokens."""
        if not self.region.useful:
            return False
        some, more = self.draws(near.size[0], near.tokens[0] * np.array([1.0, 2.0])).T
        return bool(np.mean(more > some - THRIFT) > (1 - self.outlook.fit.level) / 4)

    def _priced(self, found: Found) -> Found:
        cost = np.log(self.region.cost(self.question.cost, found.size, found.tokens))
        return found._replace(score=np.where(np.isfinite(found.score), cost, np.inf))


class Answer(NamedTuple):
    optimiser: Optimiser
    found: Found

    @property
    def score(self) -> float:
        return float(self.found.score[0, 0])

    @property
    def run(self) -> tuple[Floats, Floats]:
        """The size and the tokens, each as an array of one."""
        return self.found.size[0], self.found.tokens[0]

    @property
    def params(self) -> float:
        """With every expert."""
        total = float(self.found.size[0, 0] * self.optimiser.region.family.expansion)
        return self.optimiser.question.params or total

    def cost(self, figure: str) -> float:
        return float(self.optimiser.region.cost(figure, *self.run)[0])

    def log_loss(self, part: Part) -> Floats:
        return self.optimiser.outlook.log_loss(part, *self.run, self.optimiser.experts)[:, 0]


def answers_to(outlook: Outlook, question: Question) -> list[Answer]:
    """One for each number of experts, the best first."""
    optimisers = (Optimiser(outlook, experts, question) for experts in outlook.experts)
    return sorted((Answer(each, each.solve()) for each in optimisers), key=lambda answer: answer.score)


class Budget:
    """The plain question for any surfaces: the runs that spend `compute` exactly, by the logarithm of their size."""

    def __init__(self, fit: Fit, compute: float) -> None:
        question = Question(compute=compute)
        self._forecaster = Forecaster(fit, question)
        self._region = Region(question, fit, self._forecaster.usual_experts)
        if not self._region.allows(np.array([self._region.smallest]))[0]:
            raise too_small(compute)

    def points(self, log_size: Floats) -> Points:
        size = np.exp(log_size)
        return self._forecaster.points(size, self._region.tokens(size), self._region.experts)

    def best(self, surfaces: Surfaces) -> Lowest:
        def objective(size: Floats, tokens: Floats) -> Floats:
            return surfaces.log_loss(self._forecaster.points(size, tokens, self._region.experts))[:, :, None]

        best = _best_sizes(self._region, objective, _FINE if len(surfaces) == 1 else _COARSE)
        return Lowest(best.place[:, 0], best.on_edge[:, 0], best.value[:, 0])


def too_small(compute: float) -> InputError:
    return InputError(
        f"A budget of {format_flops(compute)} FLOPs cannot train one parameter on one token. "
        "Give the budget in FLOPs, such as 1e23."
    )
