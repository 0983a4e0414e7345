"""Whether new runs contradict the fit that they were meant to recalibrate."""

import numpy as np

from scaleplan.arrays import middle
from scaleplan.estimate import summarise
from scaleplan.fitting.sample import Sample
from scaleplan.fitting.surfaces import Surfaces

_STEP = 1.7  # e-folds: about 30 times the compute
_GROWING = ("params", "active_params", "tokens", "flops")


def contradicts(own_draws: Surfaces, recalibrated: Surfaces, sample: Sample) -> bool:
    """Whether, a little beyond the runs, the recalibrated forecast leaves the interval that the runs alone give."""
    best = sample.take(np.array([sample.loss.argmin()]))
    growing = [name for name in best.points if name in _GROWING] or list(best.points)
    # All the inputs grow together, and then each leads in turn.
    shifts = _STEP * np.hstack([np.ones((len(growing), 1)), 2 * np.eye(len(growing))])
    probes = {name: np.repeat(values, shifts.shape[1]) for name, values in best.points.items()}
    probes |= {name: probes[name] * np.exp(shift) for name, shift in zip(growing, shifts, strict=True)}
    if "unique_tokens" in probes:
        probes["unique_tokens"] = probes["tokens"]
    drawn, claimed = own_draws.log_loss(probes), recalibrated.log_loss(probes)[0]
    allowed = summarise(middle(drawn), drawn, 0.9)
    return bool(np.any((claimed < allowed.low) | (claimed > allowed.high)))
