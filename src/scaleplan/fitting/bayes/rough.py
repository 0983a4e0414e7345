"""The rough explanation, which real studies need: the law is only nearly right, and the best runs matter most."""

from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.fitting.bayes.chart import Chart
from scaleplan.fitting.bayes.constants import Constants
from scaleplan.fitting.bayes.draws import Explanation
from scaleplan.fitting.bayes.exact import RUN_OFFSET, UNIT_AMPLITUDE, Plain, Rival
from scaleplan.fitting.bayes.excuses import Excuse, excuse_rows, excuse_sizes
from scaleplan.fitting.bayes.marginal import Marginal, Modes, every_combination, log_total, normalised
from scaleplan.fitting.bayes.observations import Observations
from scaleplan.fitting.bayes.priors import Priors
from scaleplan.fitting.discrepancy import Discrepancy, choose_knots, place
from scaleplan.laws.law import Law
from scaleplan.laws.traits import sigmoid

_KNOTS = 32
_USUAL_SLOPE = 0.09  # of log loss, as N and D grow together
_STEEPEST_SLOPE = 0.2  # beyond language models: here heights in log loss are rescaled, or every run would be discounted
_STIFF_LAW = 5.0  # real runs stray this much farther from a law with no floor, or with no coupling
_REPEATED_DATA = 6.0  # runs that repeat data stray this much farther; benchmarks/repeats_and_experts.py has the cuts
_SHORT_TABLE = 8
_FEWEST_BEST, _MOST_BEST = 10, 100
_MEDIAN_MISS = 0.6745  # of a normal, in standard deviations
_AMPLITUDE_STEPS = np.array([0.5, 1.0, 2.0])


class Terrain(NamedTuple):
    """What a first fit says about where the runs lie, and so about their errors."""

    pilot: Floats
    discrepancy: Discrepancy
    scale: Floats
    features: Floats
    """The discrepancy's features, then the offsets of sizes and of runs."""
    amplitude: float


class Rough(NamedTuple):
    accounts: dict[str, tuple[Explanation, float]]
    """`usual`, where the experience of language models applies, and `unusual`, each with its chance."""
    rows: Excuse
    sizes: Excuse


def map_terrain(priors: Priors, plain: Plain) -> Terrain:
    chart, seen, constants = priors.chart, plain.modes.model.seen, priors.constants
    sound = seen.log_loss - plain.rows.offset
    height = (sound - sound.min()) / max(1.0, np.ptp(sound))
    scale = np.sqrt(np.exp(6 * height) / seen.counts + plain.rows.variance / 0.01**2)
    first = every_combination((priors.usual() or [priors.wide()])[:1], UNIT_AMPLITUDE, np.array([0.01]))
    start = plain.modes.best
    if chart.traits:
        start = np.where(first.precision[0, : chart.size] > 2, first.mean[0, : chart.size], start)
    pilot = Marginal(chart, seen, scale, np.zeros((len(seen), 0))).solve(first, start).best
    return terrain_around(chart, seen, pilot, constants)


def terrain_around(chart: Chart, seen: Observations, pilot: Floats, constants: Constants) -> Terrain:
    law, coefficients = chart.law, chart.coefficients(pilot[None])
    best_log_loss = float(np.log(law.loss(seen.points, coefficients)).min())
    slope = _slope(chart, seen, coefficients)
    flatten = min(1.0, _STEEPEST_SLOPE / slope) ** 2
    scale = np.exp(np.minimum(constants.discount * flatten * np.maximum(seen.log_loss - best_log_loss, 0), 30))
    scale /= np.sqrt(seen.counts)

    # Compute is a product of two inputs, so an e-fold of it is a shorter step.
    lengths = constants.length * np.array(
        [(seen.points[name].min() > 0) * (np.sqrt(2) if name == "flops" else 1.0) for name in law.inputs]
    )
    knots = choose_knots(place(law, seen.points, lengths), scale**-1.5, _KNOTS)
    discrepancy = Discrepancy(lengths, *knots, coefficients[0], best_log_loss, constants.growth * flatten)
    amplitude = constants.amplitude * max(1.0, slope / _USUAL_SLOPE)
    if "headroom" not in chart.quantities or (len(law.inputs) > 1 and "coupling" not in chart.quantities):
        amplitude *= _STIFF_LAW
    amplitude *= straying(law)
    return Terrain(pilot, discrepancy, scale, error_features(chart, seen, discrepancy, constants), amplitude)


def straying(law: Law) -> float:
    """How many times as far real runs stray from this law, for the data that they repeat."""
    return _REPEATED_DATA if "unique_tokens" in law.inputs else 1.0


def error_features(chart: Chart, seen: Observations, discrepancy: Discrepancy, constants: Constants) -> Floats:
    offsets = np.hstack([constants.size_share * seen.sizes, RUN_OFFSET / constants.amplitude * seen.runs])
    strength = discrepancy.strength(chart.law, seen.points)[:, None]
    return np.hstack([discrepancy.features(chart.law, seen.points)[:, :-1], strength * offsets])


def _slope(chart: Chart, seen: Observations, coefficients: Floats) -> float:
    """How fast log loss falls at the best fifth of the runs, as size and data grow together."""
    best = np.argsort(seen.log_loss, kind="stable")[: max(1, len(seen) // 5)]
    here = {name: values[best] for name, values in seen.points.items()}
    growth = {"flops": 0.02, "experts": 0.0}
    there = {name: values * np.exp(growth.get(name, 0.01)) for name, values in here.items()}
    fall = np.log(chart.law.loss(here, coefficients) / chart.law.loss(there, coefficients)).mean() / 0.01
    return max(abs(float(np.nan_to_num(fall))), 1e-6)


def explain_roughly(priors: Priors, plain: Plain, terrain: Terrain, rival: Rival) -> Rough:
    chart, seen, constants = priors.chart, plain.modes.model.seen, priors.constants
    amplitudes, noises, usual = terrain.amplitude * _AMPLITUDE_STEPS, np.array(constants.noises), priors.usual()
    scouts = every_combination((usual or [priors.wide()])[:1], amplitudes, noises)

    def model(rows: Floats, sizes: Floats) -> Marginal:
        excused = (seen.sizes * np.sqrt(sizes) / terrain.amplitude)[:, sizes > (0.05 * terrain.amplitude) ** 2]
        return Marginal(chart, seen, np.sqrt(terrain.scale**2 + rows), np.hstack([terrain.features, excused]))

    granted = plain.rows.variance / noises[0] ** 2
    modes = model(granted, np.zeros(seen.sizes.shape[1])).solve(scouts, terrain.pilot)
    sizes = excuse_sizes(modes, constants)
    modes = model(granted, sizes.variance).solve(scouts, modes.point)
    rows = excuse_rows(modes, constants, granted)
    granted = rows.variance / scouts.noise[modes.log_posterior.argmax()] ** 2

    hypotheses = every_combination([*usual, priors.wide(constants.unusual_odds)], amplitudes, noises)
    modes = model(granted, sizes.variance).solve(hypotheses, np.tile(modes.point, (len(usual) + 1, 1)))

    wide = hypotheses.prior == len(usual)
    unusual = 1.0
    if usual:
        # A short table has little left once its small runs are discounted, so there all of its runs are heard.
        heard = min(1.0, _SHORT_TABLE / len(seen))
        log_odds = (1 - heard) * (log_total(modes.log_posterior[wide]) - log_total(modes.log_posterior[~wide]))
        log_odds += heard * (rival.wide - rival.usual + np.log(constants.unusual_odds))
        unusual = float(sigmoid(np.array(log_odds)))
    softened = modes.log_evidence / constants.temperature + hypotheses.log_odds - np.log(hypotheses.noise)
    accounts = {
        name: (
            with_discrepancy(modes, normalised(np.where(members, softened, -np.inf)), terrain.discrepancy, constants),
            chance,
        )
        for name, members, chance in (("usual", ~wide, 1 - unusual), ("unusual", wide, unusual))
        if members.any()
    }
    return Rough(accounts, rows, sizes)


def with_discrepancy(modes: Modes, shares: Floats, discrepancy: Discrepancy, constants: Constants) -> Explanation:
    hypotheses = modes.hypotheses
    own_offset = np.hypot(constants.size_share, RUN_OFFSET / constants.amplitude * modes.model.seen.runs.any())
    scatter = np.maximum(np.hypot(hypotheses.noise, own_offset * hypotheses.amplitude), _scatter_of_best(modes))
    return Explanation(modes, shares, len(discrepancy.knots), hypotheses.amplitude, scatter)


def _scatter_of_best(modes: Modes) -> Floats:
    """For each hypothesis, the scatter of the best fifth of the runs about its surface, by their median.

    Noise is taken to fall steeply towards the best runs. Where it does not, the many small runs would set it too low.
    """
    model, above = modes.model, modes.misfit[:, -1]
    if (count := min(len(model.seen) // 5, _MOST_BEST)) < _FEWEST_BEST:
        return np.zeros(len(above))
    above = (above - (above @ model.basis * model.shrinkage(modes.hypotheses)) @ model.basis.T) * model.scale
    fitted = model.seen.log_loss + above[modes.log_posterior.argmax()]
    best = np.argsort(fitted, kind="stable")[:count]
    misses = np.sort(np.abs(above[:, best]) * np.sqrt(model.seen.counts[best]), axis=1)
    return np.asarray(misses[:, (count - 1) // 2] / _MEDIAN_MISS)
