"""Runs that went wrong: a badly tuned model size, or a single outlier.

Each size and each row is either sound or has an offset of its own. The chance of that follows from how far it lies from
the fit to all the others. It is then given just the extra variance that makes the fit listen to it as much as it would
on average, so nothing is ever dropped, and a forecast moves smoothly with the data.
"""

from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.fitting.bayes.constants import Constants
from scaleplan.fitting.bayes.marginal import Modes, log_total
from scaleplan.laws.traits import log_sigmoid, sigmoid


class Excuse(NamedTuple):
    """For each size or row: the chance that it went wrong, by how much in log loss, and its extra variance."""

    chance: Floats
    offset: Floats
    variance: Floats


def excuse_sizes(modes: Modes, constants: Constants) -> Excuse:
    """Bad tuning can only raise a loss, so only sizes above the others' fit are excused."""
    model = modes.model
    members = model.seen.sizes / model.scale[:, None]
    offset, variance = _held_out(modes, modes.misfit @ members, model.basis.T @ members, np.square(members).sum(axis=0))
    slab = constants.bad_size_offset**2
    signal = offset / np.sqrt(variance * (1 + variance / slab))
    upward = np.log(2) + log_sigmoid(1.6 * signal + 0.07 * signal**3)  # twice the normal distribution function
    return _weigh(modes, offset, variance, slab, np.log(constants.bad_size_odds) + upward)


def excuse_rows(modes: Modes, constants: Constants, granted: Floats | float = 0.0) -> Excuse:
    """`granted` is the extra variance that each row already has, in units of the noise's."""
    model = modes.model
    offset, variance = _held_out(modes, modes.misfit / model.scale, model.basis.T / model.scale, model.scale**-2.0)
    variance = np.maximum(variance - granted * np.square(modes.hypotheses.noise)[:, None], 1e-3 * variance)
    # The tail is heavy: a far outlier is as far as it looks.
    slab = np.maximum(constants.outlier_offset**2, offset**2)
    return _weigh(modes, offset, variance, slab, np.log(constants.outlier_odds))


def _held_out(modes: Modes, misfit: Floats, projected: Floats, norms: Floats) -> tuple[Floats, Floats]:
    """(hypothesis, group): how far a group lies above the fit to the rest, and the variance of that."""
    model, precision = modes.model, modes.hypotheses.noise[:, None] ** -2.0
    shrinkage = model.shrinkage(modes.hypotheses)
    pull = (misfit - (modes.misfit @ model.basis * shrinkage[:, None]) @ projected) * precision[:, None]
    absorbed = (modes.covariance @ pull[:, :-1] * pull[:, :-1]).sum(axis=1)
    information = np.maximum((norms - shrinkage @ projected**2) * precision - absorbed, 1e-6)
    return -pull[:, -1] / information, 1 / information


def _weigh(modes: Modes, offset: Floats, variance: Floats, slab: Floats | float, log_odds: Floats | float) -> Excuse:
    """Average over hypotheses afresh for each group: without its outlier, a table may prefer far less noise."""
    taken = slab / (slab + variance)
    log_factor = (offset**2 / variance * taken - np.log1p(slab / variance)) / 2
    log_wrong = modes.log_posterior[:, None] + log_odds + log_factor
    log_any = np.logaddexp.reduce(log_wrong, axis=0)
    chance = sigmoid(log_any - log_total(modes.log_posterior))
    given_wrong = np.exp(log_wrong - log_any)
    offset, variance, taken = ((given_wrong * values).sum(axis=0) for values in (offset, variance, taken))
    share = np.minimum(chance * taken, 1 - 1e-9)
    return Excuse(chance, offset, variance * share / (1 - share))
