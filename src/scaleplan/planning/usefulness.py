"""How many tokens are of use to each size, where more can do harm: by overfitting, or by the time that they take."""

from collections.abc import Callable, Iterable

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.fitting.fit import Fit
from scaleplan.laws import BUILT_IN
from scaleplan.planning.question import Question
from scaleplan.planning.region import ENDLESS, Region
from scaleplan.planning.search import lowest

THRIFT = 1e-9
"""An e-fold of size or of tokens has to gain this much log loss, or a level curve would have no lowest point."""

_ANYWHERE = 33
_NEAR_THE_DATA = np.geomspace(1e-4, 1e3, 113)  # parameters per unique token, where the best epochs change fast
_USUAL_DATA = 1e10
_MOST_EPOCHS = 1e5


def more_may_harm(question: Question, fits: Iterable[Fit]) -> bool:
    """Of a user's own law nothing is known."""
    return bool(question.unique_tokens or question.loss_per_day or any(fit.law.name not in BUILT_IN for fit in fits))


def useful_tokens(region: Region, objective: Callable[[Floats, Floats], Floats]) -> Callable[[Floats], Floats]:
    """The tokens at which `objective` is lowest, whatever the limits, as a function of the size."""
    unique, ends = region.question.unique_tokens, (region.smallest, region.largest)
    sizes = np.sort(np.append(np.geomspace(*ends, _ANYWHERE), np.clip((unique or _USUAL_DATA) * _NEAR_THE_DATA, *ends)))
    fewest, most = region.least_tokens(sizes), np.full(len(sizes), ENDLESS)
    if unique and not region.question.loss_per_day:
        fewest, most = np.maximum(fewest, unique), np.maximum(fewest, unique * _MOST_EPOCHS)

    def thrifty(log_tokens: Floats) -> Floats:
        return objective(sizes, np.exp(log_tokens)) + THRIFT * log_tokens

    best = lowest(thrifty, np.log(fewest), np.log(most), step=0.05, points=13).place[0]
    return lambda size: np.exp(np.interp(np.log(size), np.log(sizes), best))
