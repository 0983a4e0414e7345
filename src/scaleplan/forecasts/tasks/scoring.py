"""A jump that comes from scoring alone (Schaeffer et al. 2023).

An answer of n tokens that are each right with probability exp(-loss) is wholly right with probability exp(-n loss):
next to nothing for long, and then a sudden rise, though the loss falls steadily throughout.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.forecasts.tasks.evidence import FEWEST_ROWS, Evidence

_JUMP = 10.0  # the best runs' accuracy over the worst runs'
_LEAST_LEVEL = 0.02
_EXPLAINED = 0.9
_FEWEST_TOKENS = 1.5


@dataclass(frozen=True)
class ExactMatch:
    """ln(accuracy) = `offset` - `tokens` x the loss in `column`, which explains this share of the variance."""

    column: str
    tokens: float
    offset: float
    explained: float

    def accuracy(self, loss: Floats) -> Floats:
        return np.exp(np.minimum(self.offset - self.tokens * loss, 0))


def exact_match(by_loss: Mapping[str, Evidence]) -> ExactMatch | None:
    """The account of a jump from near zero as all-or-nothing scoring, if there is a jump and that explains it."""
    general = by_loss["loss"]
    if general.level < max(_JUMP * general.extremes[0], _LEAST_LEVEL):
        return None
    accounts = filter(None, (_account(column, seen) for column, seen in by_loss.items()))
    return max(accounts, key=lambda account: account.explained, default=None)


def _account(column: str, seen: Evidence) -> ExactMatch | None:
    loss, accuracy, scored = np.exp(seen.log_loss), seen.accuracy, seen.accuracy > 0
    if len(set(loss[scored].tolist())) < FEWEST_ROWS - 1:
        return None
    # The root of a rare success's rate has an even noise, so it both weighs the fit and judges it.
    root = np.sqrt(accuracy)
    slope, offset = np.polyfit(loss[scored], np.log(accuracy[scored]), 1, w=root[scored]).tolist()
    missed = np.sqrt(ExactMatch(column, -slope, offset, 0.0).accuracy(loss)) - root
    explained = float(1 - np.mean(missed**2) / root.var())
    return ExactMatch(column, -slope, offset, explained) if explained > _EXPLAINED and -slope > _FEWEST_TOKENS else None
