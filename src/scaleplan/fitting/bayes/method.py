"""The default method from end to end."""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.finding import Finding, cite_rows
from scaleplan.fitting.bayes.chart import Chart
from scaleplan.fitting.bayes.constants import RIVAL, TUNED, Constants
from scaleplan.fitting.bayes.exact import explain_exactly, fit_plainly, survey_rival
from scaleplan.fitting.bayes.excuses import Excuse
from scaleplan.fitting.bayes.mixture import mix
from scaleplan.fitting.bayes.observations import Observations, observe
from scaleplan.fitting.bayes.priors import Priors
from scaleplan.fitting.bayes.rough import explain_roughly, map_terrain, terrain_around
from scaleplan.fitting.optimum import global_optimum
from scaleplan.fitting.regression import HUBER
from scaleplan.fitting.sample import Sample
from scaleplan.fitting.surfaces import Posterior
from scaleplan.laws.law import Law
from scaleplan.quantities import format_quantity


def infer(law: Law, sample: Sample, *, draws: int, seed: int, constants: Constants = TUNED) -> Posterior:
    chart, seen = Chart(law, sample.reference), observe(sample)
    start = first_guess(chart, sample)
    priors = Priors(chart, constants, start)
    plain = fit_plainly(priors, seen, start)
    terrain = map_terrain(priors, plain)
    misfits = terrain_around(chart, seen, terrain.pilot, RIVAL).features
    rival = survey_rival(priors, plain, misfits, terrain.pilot)
    rough = explain_roughly(priors, plain, terrain, rival)
    exact, exactly = explain_exactly(priors, plain, rival, sample.run_count)

    accounts = {name: (account, chance * (1 - exactly)) for name, (account, chance) in rough.accounts.items()}
    if exact is not None:
        accounts["exact"] = exact, exactly
    judge = plain if exactly > 0.5 else rough
    return mix(list(accounts.values()), terrain.discrepancy, draws, seed)._replace(
        explanations={name: accounts[name][1] if name in accounts else 0.0 for name in ("usual", "unusual", "exact")},
        findings=(*_outliers(judge.rows, seen, sample), *_badly_tuned(judge.sizes, seen, sample)),
    )


def first_guess(chart: Chart, sample: Sample) -> Floats:
    """With a prior on smooth traits, any curve through the reference run will do. Other laws need a search."""
    if chart.traits and not chart.traits.rugged:
        return np.array([trait.usual for trait in chart.traits.members])
    optimum = chart.plain.decode(global_optimum(chart.plain, sample.thinned(300), HUBER).point)
    if chart.traits is None:
        return np.asarray(chart.locate(optimum)[0])
    usual, spread = np.array([(trait.usual, trait.spread) for trait in chart.traits.members]).T
    return np.asarray(np.clip(np.nan_to_num(chart.locate(optimum)[0]), usual - 3 * spread, usual + 3 * spread))


def _outliers(rows: Excuse, seen: Observations, sample: Sample) -> list[Finding]:
    wrong = (rows.chance > 0.95)[seen.pooled_into]
    if not wrong.any():
        return []
    worst, cited = np.abs(np.expm1(rows.offset[rows.chance > 0.95])).max(), tuple(sample.rows[wrong].tolist())
    message = f"The loss in {cite_rows(cited)} lies up to {worst:.1%} off the trend of the rest, and counts for little."
    return [Finding("outliers", message, cited, "note")]


def _badly_tuned(sizes: Excuse, seen: Observations, sample: Sample) -> list[Finding]:
    wrong = np.flatnonzero((sizes.chance > 0.95) & (sizes.offset > 0.01))
    if not len(wrong):
        return []
    size = seen.points.get("active_params", seen.points.get("params"))
    assert size is not None
    named = ", ".join(
        f"{format_quantity(size[seen.sizes[:, index].argmax()], 2)} (+{np.expm1(sizes.offset[index]):.1%})"
        for index in wrong
    )
    message = (
        f"Losses at {named} parameters lay above the trend of other sizes, and counted for less. Check the tuning."
    )
    rows = sample.rows[seen.sizes[:, wrong].sum(axis=1)[seen.pooled_into] > 0]
    return [Finding("size-off-trend", message, tuple(rows.tolist()), "note")]
