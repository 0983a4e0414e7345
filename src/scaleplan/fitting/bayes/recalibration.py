"""A new fit from an earlier one and a few new runs, after a change of data, tokenizer or recipe.

The new surface is the old one, discrepancy and all, with its traits moved. The new runs say how far they moved, and
what was uncertain about the old surface stays uncertain.
"""

from dataclasses import replace

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.estimate import Estimate, summarise
from scaleplan.finding import Finding
from scaleplan.fitting.bayes.chart import Chart
from scaleplan.fitting.bayes.conflict import contradicts
from scaleplan.fitting.bayes.constants import TUNED
from scaleplan.fitting.bayes.marginal import Marginal, every_combination, normalised
from scaleplan.fitting.bayes.method import infer
from scaleplan.fitting.bayes.mixture import mix
from scaleplan.fitting.bayes.observations import observe
from scaleplan.fitting.bayes.priors import Prior
from scaleplan.fitting.bayes.rough import error_features, straying, terrain_around, with_discrepancy
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.sample import Sample
from scaleplan.fitting.surfaces import Posterior, Surfaces

_DRIFT = {"level": 0.05, "headroom": 0.15, "slope": 0.1, "balance": 0.2, "tilt": 0.05, "coupling": 0.1}
"""How far a trait moves after a modest change."""
_OTHER_DRIFT = 0.1
_CHANGES = (
    # how many times as far the level moves, and the other traits; the odds
    (1.0, 1.0, 1.0),
    (8.0, 1.0, 0.1),  # a new tokenizer rescales every loss and little else
    (8.0, 4.0, 0.2),  # another kind of data moves everything
)
_AMPLITUDES = np.array([0.003, 0.008])
_JUDGING_DRAWS = 400
_NOISES = np.array([0.003, 0.01, 0.03])


def recalibrate(earlier: Fit, sample: Sample, *, can_stand_alone: bool, draws: int, seed: int) -> Posterior:
    """Runs that could be fitted by themselves overrule an earlier fit that they contradict."""
    moved = _moved(earlier, sample, draws, seed)
    judge = infer(earlier.law, sample, draws=_JUDGING_DRAWS, seed=0).draws if can_stand_alone else None
    if judge is None or not contradicts(judge, moved.centre, sample):
        return moved
    own, chart = (
        infer(earlier.law, sample, draws=draws, seed=seed),
        Chart(earlier.law, (earlier.sample or sample).reference),
    )
    origin, drawn = chart.locate(earlier.centre.coefficients[:1])[0], own.draws.coefficients if own.draws else None
    message = "These runs differ in shape from the fit that they were to follow, so they were fitted by themselves."
    return own._replace(
        changes=_changes(chart, origin, own.centre.coefficients[:1], drawn, earlier.level),
        findings=(*own.findings, Finding("prior-set-aside", message, severity="note")),
    )


def _moved(earlier: Fit, sample: Sample, draws: int, seed: int) -> Posterior:
    chart, seen = Chart(earlier.law, (earlier.sample or sample).reference), observe(sample)
    old = earlier.centre
    origin = chart.locate(old.coefficients[:1])[0]
    own = terrain_around(chart, seen, origin, TUNED)
    discrepancy = old.discrepancy or own.discrepancy
    # The law is moved from its leading mode, so the rest of the old surface is a known offset.
    leading = Surfaces(old.law, old.coefficients[:1])
    offset = (old.log_loss(seen.points) - leading.log_loss(seen.points))[0]
    height = seen.log_loss - seen.log_loss.min()
    scale = (1 + discrepancy.growth * height) / np.sqrt(seen.counts)
    features = error_features(chart, seen, discrepancy, TUNED)
    model = Marginal(chart, replace(seen, log_loss=seen.log_loss - offset), scale, features)

    priors = _drifts(chart, origin, model)
    amplitudes = _AMPLITUDES * straying(old.law) * (1 if old.discrepancy else 2)
    modes = model.solve(every_combination(priors, amplitudes, _NOISES), origin)
    shares = normalised(modes.log_posterior - np.log(modes.hypotheses.noise))
    moved = mix([(with_discrepancy(modes, shares, discrepancy, TUNED), 1.0)], discrepancy, draws, seed)

    def carried(surfaces: Surfaces, base: Surfaces, rows: Ints) -> Surfaces:
        """These rows of an old batch, each moved as far as a row of `surfaces` lies from the origin."""
        assert surfaces.weights is not None
        points = chart.locate(base.coefficients[rows]) + chart.locate(surfaces.coefficients) - origin
        weights = surfaces.weights + (0 if base.weights is None else base.weights[rows])
        coefficients = chart.coefficients(np.clip(points, chart.low, chart.high))
        return Surfaces(old.law, coefficients, discrepancy, weights, base.shares)

    assert moved.centre.shares is not None and moved.centre.weights is not None
    count, blend = len(old.coefficients), np.tile(moved.centre.shares, (len(old.coefficients), 1))
    mean_move = chart.coefficients(blend @ chart.locate(moved.centre.coefficients))
    centre = carried(Surfaces(old.law, mean_move, discrepancy, blend @ moved.centre.weights), old, np.arange(count))
    if moved.draws is None:
        return moved._replace(centre=centre, changes=_changes(chart, origin, mean_move[:1], None, earlier.level))
    base = earlier.draws or leading
    return moved._replace(
        centre=centre,
        draws=carried(moved.draws, base, np.arange(draws) % len(base)),
        changes=_changes(chart, origin, mean_move[:1], moved.draws.coefficients, earlier.level),
    )


def _drifts(chart: Chart, origin: Floats, model: Marginal) -> list[Prior]:
    mean = chart.linearise(model.inputs, origin[None])[1][0, -1]
    if traits := chart.law.traits:
        spread = np.array(
            [_DRIFT.get(name, _OTHER_DRIFT) if name in traits.names else np.inf for name in chart.quantities]
        )
    else:
        spread = np.full(len(mean), np.inf)
        spread[: chart.size] = np.where(chart.plain.is_scale, 0.5, _OTHER_DRIFT * np.maximum(np.abs(origin), 0.05))
    is_level = np.array(chart.quantities) == "level"
    return [Prior(mean, 1 / (spread * np.where(is_level, level, other)), odds) for level, other, odds in _CHANGES]


def _changes(
    chart: Chart, origin: Floats, centre: Floats, drawn: Floats | None, level: float
) -> dict[str, Estimate[float]]:
    """Ratios of new to old, near the earlier fit's best runs."""
    law, before = chart.law, chart.coefficients(origin[None])

    def figures(coefficients: Floats) -> dict[str, Floats]:
        named = dict(zip(law.names, coefficients.T, strict=True))
        if law.traits is None:
            return {name: values for name, values in named.items() if name not in law.pins}
        traits = law.traits.from_coefficients(named, chart.reference)
        found = {"loss": np.exp(traits["level"]), "slope": np.exp(traits["slope"])}
        if "E" in named:
            found["floor"] = named["E"]
        if "balance" in traits:
            found["gain_from_size_over_data"] = np.exp(traits["balance"])
        return found

    with np.errstate(all="ignore"):
        old, new, spread = figures(before), figures(centre), None if drawn is None else figures(drawn)
    return {
        name: summarise(float(new[name][0] / was[0]), spread[name] / was if spread else None, level)
        for name, was in old.items()
        if abs(was[0]) > 1e-4
    }
