"""Which candidates to buy: one large run, a few seeds of a small one, and then whatever teaches most for its price."""

import math

import numpy as np

from scaleplan.arrays import Bools
from scaleplan.experiments.design.basket import Basket
from scaleplan.experiments.design.belief import Belief, Spots
from scaleplan.experiments.design.constants import Constants
from scaleplan.experiments.design.information import Uncertainty, linearised

FEWEST_SMALLER = 7
"""Six runs for `check` to forecast the largest from, and one to spare."""
GAP = 2.0
"""`check` forecasts from runs that are this many times smaller."""

_SEED_SHARE = 0.03  # of the budget, for all the seeds of the repeated run
_MOST_DONE = 2000


def choose(
    belief: Belief, spots: Spots, budget: float, target: float, count: int, repeats: int, constants: Constants
) -> list[int]:
    """Places among `spots`, once for each seed."""
    done = belief.done.take(np.argsort(-belief.done.flops)[:_MOST_DONE])
    runs, offered, basket = spots.joined(done), len(spots.flops), Basket(spots.flops, budget, count)
    expected = belief.log_loss(runs.size, runs.tokens)

    def lowest(within: Bools, most: float) -> int:
        """The best run that costs no more than `most`, or else the cheapest."""
        within = within & (spots.flops <= max(most, spots.flops[within].min()))
        return int(np.flatnonzero(within)[expected[:offered][within].argmin()])

    basket.owe(FEWEST_SMALLER + 1 - done.distinct, np.inf)
    if not (within := basket.affordable()).any():
        return []
    lead = lowest(within, budget * max(constants.lead_share, 1 / math.sqrt(count)))
    leads = expected[lead] < expected[offered:].min(initial=np.inf)
    if leads:
        basket.buy(lead)
        ceiling = spots.flops[lead] / GAP
        basket.owe(FEWEST_SMALLER - done.take(done.flops <= ceiling).distinct, ceiling)
    if repeats and (within := basket.affordable(1 + repeats)).any():
        basket.buy(lowest(within, budget * _SEED_SHARE / (1 + repeats)), 1 + repeats)

    best = lead if leads else offered + int(expected[offered:].argmin())
    held = np.bincount([*basket.bought, *range(offered, len(expected))], minlength=len(expected))
    # The mean of these three gives the target's loss, and their differences give its best size.
    valley = belief.best_run(target, (-constants.spread, 0, constants.spread))
    uncertainty = Uncertainty(linearised(belief, runs, best, valley, constants), held)
    while (within := basket.affordable()).any():
        # A run uses up a share of the compute that is left, and one of the places.
        price = spots.flops / basket.left + 1 / basket.slots
        worth = uncertainty.gains[:offered] / price**constants.thrift
        pick = int(np.where(within, worth, -np.inf).argmax())
        basket.buy(pick)
        uncertainty.add(pick)
    if leads:
        # What is left over goes to the largest run.
        basket.give_back(lead)
        basket.buy(lowest(basket.open, max(basket.left, spots.flops[lead])))
    return basket.bought
