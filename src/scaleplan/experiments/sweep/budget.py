"""What the attempts have been charged, and whether another fits."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterable

from scaleplan.experiments.sweep.rows import Row
from scaleplan.runs.ledger import Attempt

# Sums of floats must not turn away the last run of a design that costs exactly its budget.
ROUNDING = 1 + 1e-12


class Budget:
    """An attempt is charged before it starts, and the charge is corrected when it ends."""

    def __init__(self, limit: float | None, attempts: Iterable[Attempt]) -> None:
        self.limit = math.inf if limit is None else limit * ROUNDING
        self.charged = 0.0
        self._sizes: list[float] = []
        self._overruns: dict[float, float] = {}
        for attempt in attempts:
            self.charged += attempt.charged_flops
            self.learn(attempt)

    @property
    def exceeded(self) -> bool:
        return self.charged > self.limit

    def price(self, row: Row) -> float:
        return row.flops * self._overrun(row.settings["params"])

    def reserve(self, attempts: Iterable[Attempt]) -> float:
        """What open attempts would add to their charges, if they overran as those that have ended since did."""
        if not self._overruns:
            return 0.0
        return sum(
            max(attempt.planned_flops * self._overrun(attempt.settings["params"]) - attempt.charged_flops, 0.0)
            for attempt in attempts
        )

    def _overrun(self, size: float) -> float:
        """How far models of this size overran their planned FLOPs, or else the nearest smaller and larger ones."""
        at = bisect_left(self._sizes, size)
        nearest = [size] if size in self._overruns else self._sizes[max(at - 1, 0) : at + 1]
        return max((self._overruns[each] for each in nearest), default=1.0)

    def allows(self, flops: float) -> bool:
        return self.charged + flops <= self.limit

    def charge(self, attempt: Attempt, flops: float) -> None:
        """In place of its earlier charge."""
        self.charged += flops - attempt.charged_flops
        attempt.charged_flops = flops

    def learn(self, attempt: Attempt) -> None:
        if attempt.result and attempt.tokens and self.limit < math.inf:
            if (size := attempt.settings["params"]) not in self._overruns:
                insort(self._sizes, size)
            overrun = projected(attempt, attempt.result) / attempt.planned_flops
            self._overruns[size] = max(self._overruns.get(size, 1.0), overrun)


def projected(attempt: Attempt, report: dict[str, float]) -> float:
    """What the whole run will cost, going by a report on the way."""
    if not report.get("tokens"):
        return attempt.planned_flops
    return attempt.flops_at(report) * max(attempt.planned_tokens / report["tokens"], 1.0)
