"""The runs that are bought, and what can still be afforded."""

import math

import numpy as np

from scaleplan.arrays import Bools, Floats

_HAIR = 1e-12  # held back, so that the total is within the budget in whatever order it is summed


class Basket:
    """`bought` holds places among the candidates, once for each seed."""

    def __init__(self, flops: Floats, budget: float, count: int) -> None:
        self.flops, self.budget, self.count = flops, budget, count
        self.bought: list[int] = []
        self.open: Bools = np.ones(len(flops), dtype=bool)
        self._cheapest = np.argsort(flops, kind="stable")
        self._small, self._owed = self.open.copy(), 0

    @property
    def left(self) -> float:
        return self.budget - math.fsum(self.flops[self.bought]) * (1 + _HAIR)

    @property
    def slots(self) -> int:
        return self.count - len(self.bought)

    def owe(self, runs: int, ceiling: float) -> None:
        """Keep room for this many more runs of at most `ceiling` FLOPs, or for as many as can be had."""
        self._small = self.flops <= ceiling
        self._owed = min(int((np.cumsum(self._cheapest_small(runs)) <= self.left).sum()), self.slots)

    def affordable(self, copies: int = 1) -> Bools:
        owed = self._cheapest_small(self._owed)
        # A small run is itself one of those that are owed.
        reserve = owed.sum() - self._small * np.minimum(self.flops, owed.max(initial=0))
        places = copies + np.maximum(len(owed) - self._small, 0)
        return np.asarray(self.open & (copies * self.flops + reserve <= self.left) & (places <= self.slots))

    def buy(self, run: int, copies: int = 1) -> None:
        self.bought += [run] * copies
        self.open[run] = False
        self._owed -= int(self._small[run])

    def give_back(self, run: int) -> None:
        self.bought.remove(run)
        self.open[run] = True

    def _cheapest_small(self, runs: int) -> Floats:
        return self.flops[self._cheapest[(self.open & self._small)[self._cheapest]][: max(runs, 0)]]
