"""The runs that a question allows. Every limit is a `Term`, and every term a cost that is linear in the tokens."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.costs.bill import Bill, Charge
from scaleplan.costs.family import Family
from scaleplan.fitting.fit import Fit
from scaleplan.planning.question import BUDGETS, Question
from scaleplan.planning.search import farthest

ENDLESS = 1e40
"""The FLOPs that stand in for a question's missing budget."""
USUAL_EXPERT_SHARE = 2 / 3  # the feed-forward blocks of a dense transformer
_LIMITED_FIGURES = {
    **{name: name for name in BUDGETS},
    **{f"max_{name}": name for name in ("days", "tokens", "epochs", "params", "latency")},
}


class Term(NamedTuple):
    """The option `name` allows this much of `figure`: one amount for each problem of a batch."""

    name: str
    figure: str
    allowed: Floats


def terms_of(question: Question) -> list[Term]:
    setup, stated = question.setup, question.stated
    limits = [(name, figure, getattr(question, name)) for name, figure in _LIMITED_FIGURES.items()]
    if question.max_memory:
        cached = "serving_memory" in question.figures
        limits.append(("max_memory", "serving_memory" if cached else "weight_memory", question.max_memory))
    if setup.devices:
        limits.append(("devices", "training_memory", setup.devices * setup.trainer.memory))
    if question.max_latency or "serving_devices" in stated:
        limits.append(("serving_devices", "serving_memory", setup.serving_devices * setup.server.memory))
    if not any(getattr(question, name) for name in BUDGETS):
        limits.append(("", "compute", ENDLESS))
    return [Term(name, figure, np.array([float(allowed)])) for name, figure, allowed in limits if allowed]


class Region:
    """For models with this many experts. Sizes are active parameters, and an array's last axis runs over problems.

    `useful` gives, for each size, the tokens past which training does harm. It caps them as a limit would.
    """

    def __init__(
        self,
        question: Question,
        fit: Fit,
        experts: float,
        terms: list[Term] | None = None,
        useful: Callable[[Floats], Floats] | None = None,
    ) -> None:
        self.question, self.fit, self.experts, self.useful = question, fit, experts, useful
        self.terms = terms_of(question) if terms is None else terms
        share = question.expert_share or fit.law.settings.get("expert_share", USUAL_EXPERT_SHARE)
        self.family = Family(fit.param_count or "total", question.vocab, question.kv_heads, experts, share)
        # One parameter and one token are the least, unless the runs are in larger units.
        seen = fit.sample.points if fit.sample else {}
        self.fewest_params, self.fewest_tokens = (
            min(1.0, seen[name].min() / 1e4) if name in seen else 1.0 for name in (fit.law.size or "", "tokens")
        )
        expansion = self.family.expansion
        self.smallest = (question.params or question.min_params or 0) / expansion or self.fewest_params
        self.largest = max((question.params or question.max_params or ENDLESS) / expansion, self.smallest)

    def with_terms(self, terms: list[Term]) -> "Region":
        return Region(self.question, self.fit, self.experts, terms, self.useful)

    def stretched(self, times: float) -> "Region":
        """Allowing this many times the useful tokens, for surfaces that may put them elsewhere."""
        if (useful := self.useful) is None:
            return self
        return Region(self.question, self.fit, self.experts, self.terms, lambda size: times * useful(size))

    def capped(self, figure: str, ceilings: Floats) -> "Region":
        """A problem for each of the (ceiling, problem), with one more limit."""
        repeated = [term._replace(allowed=np.broadcast_to(term.allowed, ceilings.shape).ravel()) for term in self.terms]
        return self.with_terms([*repeated, Term("", figure, ceilings.ravel())])

    def charges(self, figures: list[str], size: Floats) -> list[Charge]:
        question = self.question
        own = {
            "tokens": Charge(0.0, 1.0),
            "epochs": Charge(0.0, 1 / (question.unique_tokens or np.inf)),
            "params": Charge(size * self.family.expansion),
        }
        bill = self._bill(size, self.family, self._measured)
        return [own[figure] if figure in own else bill.charge(figure) for figure in figures]

    def cost(self, figure: str, size: Floats, tokens: Floats) -> Floats:
        return np.asarray(self.charges([figure], size)[0].at(tokens))

    def excess(self, size: Floats, tokens: Floats | float) -> Floats:
        """(term, ...): each cost over what is allowed."""
        pairs = zip(self.terms, self._charges(size), strict=True)
        return np.stack(np.broadcast_arrays(size, *(charge.at(tokens) / term.allowed for term, charge in pairs))[1:])

    def least_tokens(self, size: Floats) -> Floats:
        return np.maximum(size * self.fit.law.settings.get("least_tokens_per_param", 0.0), self.fewest_tokens)

    def allows(self, size: Floats) -> Bools:
        return np.asarray((self.excess(size, self.least_tokens(size)) <= 1 + 1e-12).all(axis=0))

    @cached_property
    def span(self) -> tuple[Floats, Floats, Bools]:
        """The logarithms of the least and the greatest size, and whether there is any. Costs rise with size."""
        low, high = (np.full(len(self.terms[0].allowed), np.log(end)) for end in (self.smallest, self.largest))
        # An optimum can lie at the end only where size has a cost of its own.
        exactly = any(np.any(charge.fixed) for charge in self._charges(np.exp(low)))
        high = farthest(lambda grid: self.allows(np.exp(grid)), low, high, rounds=9 if exactly else 2)
        return low, high, self.allows(np.exp(low))

    def size(self, log_size: Floats) -> Floats:
        """A stated bound comes back exactly."""
        inside = np.where(log_size >= np.log(self.largest), self.largest, np.exp(log_size))
        return np.where(log_size <= np.log(self.smallest), self.smallest, inside)

    def tokens(self, size: Floats) -> Floats:
        """The most that the limits allow, and that are of use."""
        return np.asarray(self._caps(size).min(axis=0))

    def cornered(self, grid: Floats) -> tuple[Floats, Bools]:
        """The grid of log sizes with a point moved to wherever one limit takes over from another, and those points."""
        corners = np.zeros(grid.shape, dtype=bool)
        if len(self.terms) == 1 and not self.useful:
            return grid, corners
        caps = np.log(self._caps(np.exp(grid)))
        tightest = caps.argmin(axis=0)
        cell, problem = np.nonzero(tightest[1:] != tightest[:-1])
        left, right = (
            caps[tightest[cell, problem], at, problem] - caps[tightest[cell + 1, problem], at, problem]
            for at in (cell, cell + 1)
        )
        crossing = right - left > 1e-12  # two limits that coincide swap places by rounding alone
        cell, problem, share = cell[crossing], problem[crossing], left[crossing] / (left - right)[crossing]
        nearest, moved = np.clip(cell + (share > 0.5), 1, len(grid) - 2), grid.copy()
        moved[nearest, problem] = grid[cell, problem] + share * (grid[cell + 1, problem] - grid[cell, problem])
        corners[nearest, problem] = True
        return moved, corners

    def _caps(self, size: Floats) -> Floats:
        pairs = zip(self.terms, self._charges(size), strict=True)
        caps = [(term.allowed - charge.fixed) / charge.per_token for term, charge in pairs if np.any(charge.per_token)]
        caps += [self.useful(size)] if self.useful else []
        return np.asarray(np.maximum(np.broadcast_arrays(size, *caps)[1:], self.fewest_tokens / 2))

    def _charges(self, size: Floats) -> list[Charge]:
        return self.charges([term.figure for term in self.terms], size)

    @cached_property
    def _measured(self) -> Bill | None:
        size = self.question.measured_params
        return self._bill(np.array(size), self.family._replace(experts=1), None) if size else None

    def _bill(self, size: Floats, family: Family, measured: Bill | None) -> Bill:
        footprint, rule = partial(family.footprint, size), self.fit.flops_rule
        return Bill(self.question.setup, size, footprint, sparse=family.experts > 1, rule=rule, measured=measured)
