"""A power law N = G C^a through the best sizes of several budgets."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.costs.flops import FlopsRule
from scaleplan.estimate import Estimate, summarise_stack


@dataclass(frozen=True)
class Trend:
    """`params` and `tokens` are the best pair at the target compute, where one was given."""

    exponent: Estimate[float]
    tokens_exponent: Estimate[float]
    params: Estimate[float] | None = None
    tokens: Estimate[float] | None = None


def line_through(log_compute: Floats, log_size: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The slope and the intercept for each row of `log_size` and of `weights`, by weighted least squares."""
    with np.errstate(all="ignore"):
        weights = weights / weights.sum(axis=-1, keepdims=True)
        centre = np.vecdot(weights, log_compute)
        offsets = log_compute - np.expand_dims(centre, -1)
        slope = np.vecdot(weights * offsets, log_size) / np.vecdot(weights * offsets, offsets)
    return slope, np.vecdot(weights, log_size) - slope * centre


def trend_of(slopes: Floats, intercepts: Floats, rule: FlopsRule, compute: float | None, level: float) -> Trend:
    """The first line is the estimate, and the others are its draws."""
    estimate = partial(summarise_stack, level=level)
    if compute is None:
        return Trend(estimate(slopes), estimate(1 - slopes))
    params = np.exp(np.clip(intercepts + slopes * np.log(compute), -100, 100))
    return Trend(estimate(slopes), estimate(1 - slopes), estimate(params), estimate(compute / rule.per_token(params)))
