"""The exact explanation: the law is right as it stands, every run counts alike, and only noise is left."""

from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.fitting.bayes.draws import Explanation
from scaleplan.fitting.bayes.excuses import Excuse, excuse_rows, excuse_sizes
from scaleplan.fitting.bayes.marginal import Marginal, Modes, every_combination, log_total, normalised
from scaleplan.fitting.bayes.observations import Observations
from scaleplan.fitting.bayes.priors import Prior, Priors
from scaleplan.laws.traits import sigmoid

UNIT_AMPLITUDE = np.ones(1)
"""Features here are stated directly in log loss."""
RUN_OFFSET = 0.005
"""What the rows of one training run share, in log loss."""

_NOISES = np.geomspace(1e-4, 0.2, 36)
_RIVAL_AMPLITUDES = np.array([0.025, 0.07, 0.2])  # far above the rough account's, since the small runs count too
_RIVAL_NOISES = _NOISES[_NOISES > 1e-3][::2]  # real runs are never quieter
_UNSEEN_AMPLITUDE = 0.015  # a law that is exact on the runs is still unproven beyond them
_CLEAN_NOISE = 0.012  # noise above this could hide the misfit that real studies show
_ENOUGH_RUNS = 30  # with fewer, a misfit has little room to show, so not seeing one proves less
_BEST_ODDS = 3.0
_EXCUSE_ODDS = 0.03  # each run that has to be excused is itself a sign of roughness
_HOPELESS = -15.0


class Plain(NamedTuple):
    """The law with a wide prior and no discrepancy, over a grid of noise levels."""

    modes: Modes
    rows: Excuse
    sizes: Excuse

    @property
    def noises(self) -> Floats:
        """The 10th, 50th and 90th percentiles of the noise."""
        shares = normalised(self.modes.log_posterior)
        return np.exp(np.interp([0.1, 0.5, 0.9], np.cumsum(shares) - shares / 2, np.log(_NOISES)))


def fit_plainly(priors: Priors, seen: Observations, start: Floats) -> Plain:
    """Only what is plainly wrong is excused here: the worst row or size at a time, while there is a clear one."""
    chart, wide, constants = priors.chart, [priors.wide()], priors.constants
    rows, sizes = (Excuse(*np.zeros((3, count))) for count in (len(seen), seen.sizes.shape[1]))
    noise = 0.003
    # With only a few rows to spare, leaving any one out makes the rest look exact.
    for remaining in range(min(2, max(len(seen) - chart.size - 4, 0)), -1, -1):
        scale = np.sqrt(1 / seen.counts + rows.variance / noise**2)
        features = np.hstack([RUN_OFFSET * seen.runs, (seen.sizes * np.sqrt(sizes.variance))[:, sizes.chance > 0]])
        model = Marginal(chart, seen, scale, features)
        start = model.solve(every_combination(wide, UNIT_AMPLITUDE, np.array([noise])), start).best
        plain = Plain(model.survey(every_combination(wide, UNIT_AMPLITUDE, _NOISES), start), rows, sizes)
        if not remaining or not _excuse_worst(
            plain, excuse_rows(plain.modes, constants), excuse_sizes(plain.modes, constants)
        ):
            break
        noise = float(plain.noises[0])
    return plain


def _excuse_worst(plain: Plain, rows: Excuse, sizes: Excuse) -> bool:
    offers = [
        (found.variance[index] * members[index], granted, found, index)
        for granted, found, members in (
            (plain.rows, rows, np.ones(len(rows.chance))),
            (plain.sizes, sizes, plain.modes.model.seen.sizes.sum(axis=0)),
        )
        for index in np.flatnonzero((found.chance > 0.99) & (granted.chance == 0))
    ]
    if not offers:
        return False
    _, granted, found, index = max(offers, key=lambda offer: offer[0])
    granted.chance[index], granted.offset[index] = found.chance[index], found.offset[index]
    granted.variance[index] = 4 * found.offset[index] ** 2
    return True


class Rival(NamedTuple):
    """The log evidence for a law with a discrepancy when every run counts alike, by prior."""

    wide: float
    usual: float


def survey_rival(priors: Priors, plain: Plain, misfits: Floats, pilot: Floats) -> Rival:
    """The fair rival of the exact explanation. The rough one discounts small runs, so it would lose on any table."""
    model, usual = plain.modes.model, priors.usual()
    rival = Marginal(model.chart, model.seen, model.scale, np.hstack([misfits, model.features / _RIVAL_AMPLITUDES[1]]))

    def evidence(among: list[Prior], point: Floats) -> float:
        return log_total(rival.survey(every_combination(among, _RIVAL_AMPLITUDES, _RIVAL_NOISES), point).log_posterior)

    wide = evidence([priors.wide()], plain.modes.best)
    return Rival(wide, evidence(usual, pilot) if usual else wide)


def explain_exactly(priors: Priors, plain: Plain, rival: Rival, run_count: int) -> tuple[Explanation | None, float]:
    """This explanation, and its chance."""
    model, start, usual = plain.modes.model, plain.modes.best, priors.usual()
    against = np.logaddexp(rival.usual, rival.wide + np.log(priors.constants.unusual_odds))
    log_factor = log_total(plain.modes.log_posterior) - against
    if log_factor < _HOPELESS:
        return None, 0.0

    forms = [priors.wide(), *priors.simpler_forms(), *(prior._replace(odds=0.6) for prior in usual)]
    hypotheses = every_combination(forms, UNIT_AMPLITUDE, plain.noises)
    size = model.chart.size
    # A form that fixes a trait starts on it. The chart's traits lead the quantities.
    fixed = (hypotheses.precision[:, :size] > 40) & (model.chart.traits is not None)
    modes = model.solve(hypotheses, np.where(fixed, hypotheses.mean[:, :size], start))
    by_form = np.array([log_total(modes.log_posterior[hypotheses.prior == index]) for index in range(len(forms))])
    log_factor += log_total(by_form) - by_form[0] - np.log(sum(form.odds for form in forms))

    odds = _BEST_ODDS * min(run_count / _ENOUGH_RUNS, 1) ** 1.5 * min(_CLEAN_NOISE / plain.noises[1], 1) ** 3
    odds *= _EXCUSE_ODDS ** (np.count_nonzero(plain.rows.chance) + np.count_nonzero(plain.sizes.chance))
    chance = float(sigmoid(log_factor + np.log(odds)))
    shares = normalised(by_form)[hypotheses.prior] / len(plain.noises)
    scatter = np.hypot(hypotheses.noise, RUN_OFFSET * model.seen.runs.any())
    return Explanation(modes, shares, 0, np.full(len(shares), _UNSEEN_AMPLITUDE), scatter), chance
