"""Which candidates to buy: one large run, a few seeds of a small one, and then whatever teaches most for its price."""

import math

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.checks.optima import best_log_size
from scaleplan.experiments.design.belief import Belief, Spots
from scaleplan.experiments.design.constants import CHOSEN, Constants
from scaleplan.experiments.design.information import Uncertainty, linearised

FEWEST_RUNS = 8
"""Six to fit, one to forecast from them, and one to spare."""

_SEED_SHARE = 0.05  # of the budget, for all the seeds of the repeated run
_MOST_DONE = 2000


class Basket:
    """The runs that are bought, each with its purpose, and what can still be afforded."""

    def __init__(self, flops: Floats, budget: float, count: int, needed: int) -> None:
        self.flops, self.budget, self.count = flops, budget, count
        self.bought: list[tuple[int, str]] = []
        self.open: Bools = np.ones(len(flops), dtype=bool)
        self._cheapest = np.argsort(flops, kind="stable")
        # A budget that cannot buy enough for a fit buys as many as it can.
        self._needed = min(needed, count, int((np.cumsum(flops[self._cheapest[:needed]]) <= budget).sum()))

    @property
    def left(self) -> float:
        # A hair is held back, so that the total is within the budget in whatever order it is summed.
        spent = math.fsum(self.flops[run] for run, _ in self.bought)
        return self.budget - spent * (1 + 1e-12)

    @property
    def slots(self) -> int:
        return self.count - len(self.bought)

    def affordable(self, copies: int = 1) -> Bools:
        """Those that leave enough for the cheapest of the runs that a fit still needs."""
        owed = max(self._needed - int((~self.open).sum()) - 1, 0)
        cheapest = self.flops[self._cheapest[self.open[self._cheapest]][: owed + 1]]
        reserve = cheapest.sum() - np.minimum(self.flops, cheapest.max(initial=0))
        return np.asarray(self.open & (copies * self.flops + reserve <= self.left) & (copies + owed <= self.slots))

    def buy(self, run: int, purpose: str) -> None:
        self.bought.append((run, purpose))
        self.open[run] = False


def choose(
    belief: Belief, spots: Spots, budget: float, target: float, count: int, repeats: int, constants: Constants = CHOSEN
) -> list[tuple[int, str]]:
    """Places among `spots`, each with its purpose."""
    done = belief.done.take(np.argsort(-belief.done.flops)[:_MOST_DONE])
    runs, offered = spots.joined(done), len(spots.flops)
    expected = belief.log_loss(runs.size, runs.tokens)
    basket = Basket(spots.flops, budget, count, FEWEST_RUNS - len(done.flops))
    if not basket.affordable().any():
        return []

    def lowest(within: Bools, most: float) -> int:
        """The best run that costs no more than `most`, or else the cheapest."""
        within = within & (spots.flops <= max(most, spots.flops[within].min()))
        return int(np.flatnonzero(within)[expected[:offered][within].argmin()])

    lead = lowest(basket.affordable(), budget * max(constants.lead_share, 1 / math.sqrt(count)))
    ceiling = np.inf
    if spots.flops[lead] > constants.gap * done.flops.max(initial=0):
        basket.buy(lead, "validate")
        ceiling = spots.flops[lead] / constants.gap
    if repeats and (within := basket.affordable(1 + repeats)).any():
        repeated = lowest(within, min(budget * _SEED_SHARE / (1 + repeats), ceiling))
        for purpose in ("fit", *["repeat"] * repeats):
            basket.buy(repeated, purpose)

    held = np.bincount([*(run for run, _ in basket.bought), *range(offered, len(expected))], minlength=len(expected))
    best = min([lead, *range(offered, len(held))], key=lambda run: expected[run])
    uncertainty = Uncertainty(linearised(belief, runs, best, _valley(belief, target, constants), constants), held)
    while (within := basket.affordable()).any():
        if (smaller := within & (spots.flops <= ceiling)).any():
            within = smaller
        elif len(basket.bought) + len(done.flops) >= FEWEST_RUNS:
            break
        # A run uses up a share of the compute that is left, and one of the places.
        price = spots.flops / basket.left + 1 / basket.slots
        worth = uncertainty.gains[:offered] / price**constants.thrift
        pick = int(np.where(within, worth, -np.inf).argmax())
        basket.buy(pick, "fit")
        uncertainty.add(pick)
    if basket.bought[0] == (lead, "validate"):
        # What is left over goes to the largest run.
        basket.bought.pop(0)
        basket.open[lead] = True
        basket.bought.append((lowest(basket.open, max(basket.left, spots.flops[lead])), "validate"))
    return basket.bought


def _valley(belief: Belief, target: float, constants: Constants) -> Spots:
    """The target's best run and one on either side. Their mean gives the loss, and their difference the best size."""
    size = np.exp(best_log_size(belief.fit, target) + constants.spread * np.array([-1.0, 0.0, 1.0]))
    return Spots(size, target / belief.fit.flops_rule.per_token(size), np.full(3, target))
