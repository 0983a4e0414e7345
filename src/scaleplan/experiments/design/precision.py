"""How well the target is known: now, and once a design has been run.

The second is found by rehearsal. Losses are simulated for the new runs, and the whole table is really fitted.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.estimate import Estimate, summarise
from scaleplan.experiments.design.belief import Belief, Spots
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import fit_sample, is_enough
from scaleplan.fitting.sample import Sample
from scaleplan.planning.optimiser import Budget

USUAL_NOISE = 0.005
REHEARSALS = 3
_DRAWS = 600
_MOST_ROWS = 3000


@dataclass(frozen=True)
class Precision:
    """The intervals that `plan` gives at the target. An expected one is drawn around today's forecast."""

    runs: int
    flops: float
    """The new runs and their compute; zero for the runs so far."""
    loss_margin: float
    """Half the width of the interval on the loss, as a share of it: 0.03 is 3% either way."""
    size_factor: float
    """The interval on the best size reaches this many times either way."""
    loss: Estimate[float] | None
    """None where there is neither a fit nor a preset to give the level of the loss."""
    params: Estimate[float]


def precision_of(fit: Fit, target: float) -> Precision | None:
    """None for a fit without draws."""
    if fit.draws is None:
        return None
    budget = Budget(fit, target)
    size = budget.best(fit.centre).place
    points = budget.points(size)
    with np.errstate(over="ignore"):
        loss = summarise(fit.expected(points)[0], np.exp(fit.new_runs(points)[:, 0]), fit.level)
    params = summarise(np.exp(size[0]), np.exp(budget.best(fit.draws).place), fit.level)
    return Precision(0, 0.0, _half_width(loss), float(np.exp(_half_width(params))), loss, params)


def expected_precision(
    belief: Belief, new: Spots, target: float, noise: float, rehearsals: int = REHEARSALS
) -> Precision | None:
    """The median of a few rehearsals, or None if there would still be too few runs to fit."""
    fit, law, recipe = belief.fit, belief.law, replace(belief.recipe, draws=_DRAWS)
    random, found = np.random.default_rng(recipe.seed), []
    for rehearsal in range(rehearsals):
        sample = _rehearsed(belief, new, rehearsal, noise, random)
        if not is_enough(sample, law, recipe):
            return None
        refitted = precision_of(fit.refitted(fit_sample(sample, law, recipe), sample), target)
        assert refitted
        found.append((refitted.loss_margin, np.log(refitted.size_factor)))
    margin, log_factor = np.sort(found, axis=0)[rehearsals // 2].tolist()
    best = belief.best_run(target)
    forecast = fit.expected(belief.points(fit.law, best.size, best.tokens))[0]
    loss, size = None if belief.is_guess else _around(forecast, margin), _around(best.size[0], log_factor)
    return Precision(len(new.flops), float(new.flops.sum()), margin, float(np.exp(log_factor)), loss, size)


def noise_of(fit: Fit) -> float:
    """How far a new run's log loss falls from the surface. A mean of sizes is not ruled by a rare, noisy account."""
    return USUAL_NOISE if fit.noise is None else float(np.abs(fit.noise).mean() * np.sqrt(np.pi / 2))


def _rehearsed(belief: Belief, new: Spots, rehearsal: int, noise: float, random: np.random.Generator) -> Sample:
    """The runs that were fitted, with simulated ones after them. Runs too few to fit are simulated too."""
    fit = belief.fit
    spots = new if fit.sample else belief.done.joined(new)
    points, count = belief.points(belief.law, spots.size, spots.tokens), len(spots.size)
    surface = fit.draws.log_loss(points)[rehearsal] if fit.draws else belief.log_loss(spots.size, spots.tokens)
    loss = np.exp(surface + noise * random.permutation(_even_normals(count)))
    simulated = Sample(points, loss, np.arange(count), np.arange(count))
    return fit.sample.thinned(_MOST_ROWS).joined(simulated) if fit.sample else simulated


def _even_normals(count: int) -> Floats:
    """Evenly spaced quantiles, so that no rehearsal is lucky in the size of its noise."""
    return np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)])


def _half_width(estimate: Estimate[float]) -> float:
    assert estimate.low is not None and estimate.high is not None
    return float(np.log(estimate.high / estimate.low) / 2)


def _around(value: float, half_width: float) -> Estimate[float]:
    return Estimate(*(value * np.exp([0, -half_width, half_width])).tolist())
