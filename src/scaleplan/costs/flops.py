"""Training FLOPs per token, as a function of model size."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from scaleplan.arrays import Floats

USUAL_RATIO = 6.0
"""Two FLOPs per parameter and token forwards, and four backwards."""

_ATTENTION_DECAY = 1 / 3  # attention's share of the FLOPs falls as 1/width, and width grows as N^(1/3)


@dataclass(frozen=True)
class FlopsRule:
    """FLOPs per parameter and token: `limit` x exp(`overhead` x (`smallest`/N)^`decay`), level below `smallest`."""

    origin: Literal["usual", "stated", "logged"] = "usual"
    limit: float = USUAL_RATIO
    overhead: float = 0.0
    decay: float = 0.0
    smallest: float = 1.0

    def ratio(self, params: Floats | float) -> Floats:
        return self.limit * np.exp(self.overhead * np.minimum(self.smallest / params, 1.0) ** self.decay)

    def per_token(self, params: Floats | float) -> Floats:
        return self.ratio(params) * params

    def size_at(self, per_token: Floats) -> Floats:
        """The inverse of `per_token`, by bisection of the logarithm."""
        size = per_token / self.limit
        for step in abs(self.overhead) / 2.0 ** np.arange(1, 50):
            size = size * np.exp(np.where(self.per_token(size) > per_token, -step, step))
        return size


def learn_flops_rule(params: Floats, tokens: Floats, flops: Floats) -> FlopsRule:
    """The rule that logged FLOPs follow.

    Either an overhead fades towards 6ND at a pace that the runs show, or it fades as attention's does towards a
    multiple that they show, as with recomputed activations. Each has two constants, and the closer fit is taken.
    """
    logged = np.isfinite(flops)
    sizes, size_of_row = np.unique(params[logged], return_inverse=True)
    excess = np.bincount(size_of_row, np.log(flops / params / tokens / USUAL_RATIO)[logged]) / np.bincount(size_of_row)
    if not logged.any() or np.abs(excess).max() < 1e-3:
        return FlopsRule()
    smallest = float(sizes[0])
    rules = [FlopsRule("logged", USUAL_RATIO * float(np.exp(excess.mean())))]
    if np.ptp(excess) < 1e-3 or sizes[-1] < 2 * smallest:
        return rules[0]
    for decay in np.linspace(0.02, 1, 50).tolist():
        fading = (smallest / sizes) ** decay
        rules.append(FlopsRule("logged", USUAL_RATIO, float(fading @ excess / (fading @ fading)), decay, smallest))
    overhead, rest = np.polyfit((smallest / sizes) ** _ATTENTION_DECAY, excess, 1).tolist()
    rules.append(FlopsRule("logged", USUAL_RATIO * float(np.exp(rest)), overhead, _ATTENTION_DECAY, smallest))
    return min(rules, key=lambda rule: float(np.square(np.log(rule.ratio(sizes) / USUAL_RATIO) - excess).sum()))
