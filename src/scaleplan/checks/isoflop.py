"""`IsoFlop`: the Chinchilla paper's three estimates of how the best size grows, side by side."""

from dataclasses import dataclass, field

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.checks.envelope import envelope_lines
from scaleplan.checks.trend import Trend, trend_of
from scaleplan.checks.valleys import BUDGET_TOLERANCE, Profile, find_valleys, group_budgets
from scaleplan.costs.flops import FlopsRule
from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import Recipe
from scaleplan.fitting.optimum import global_optimum
from scaleplan.fitting.regression import HUBER
from scaleplan.fitting.sample import Sample
from scaleplan.laws import LAWS
from scaleplan.quantities import format_flops
from scaleplan.result import Result

_USUAL_EXPONENT = 0.33
_CLEAR_GAP = 0.05


@dataclass(frozen=True, eq=False)
class IsoFlop(Result):
    """An approach that the runs cannot support is None."""

    view = "isoflop"

    exponent: Estimate[float] | None
    """The valleys' estimate of a in N ~ C^a."""
    valleys: Trend | None
    envelope: Trend | None
    surface: Trend | None
    profiles: tuple[Profile, ...]
    compute: float | None
    level: float
    findings: tuple[Finding, ...]
    fit: Fit | None = field(repr=False)
    sample: Sample = field(repr=False)


def three_approaches(
    finished: Sample,
    curves: Sample,
    fit: Fit | None,
    surface: Trend | None,
    rule: FlopsRule,
    recipe: Recipe,
    compute: float | None,
) -> IsoFlop:
    """`curves` also has the checkpoints. Both samples have `flops` among their points."""
    random, level, log_compute = np.random.default_rng(recipe.seed), recipe.level, np.log(finished.points["flops"])
    groups = group_budgets(log_compute, np.log(finished.points["params"]))
    profiles, lines = find_valleys(
        finished, log_compute, groups, *_shape(finished), rule, draws=recipe.draws, level=level, random=random
    )
    crossings = envelope_lines(curves, np.log(curves.points["flops"]), draws=recipe.draws, random=random)
    valleys, envelope = (trend_of(*found, rule, compute, level) if found else None for found in (lines, crossings))
    findings = (*_missing(profiles, valleys), *_disagreement(valleys, surface))
    exponent = valleys.exponent if valleys else None
    return IsoFlop(exponent, valleys, envelope, surface, tuple(profiles), compute, level, findings, fit, finished)


def _shape(sample: Sample) -> tuple[tuple[float, float], Floats]:
    """The exponents that make a profile lopsided, and how loss falls with tokens at each row."""
    coordinates = Coordinates(LAWS["chinchilla"])
    if len(sample) <= 6 or np.ptp(np.log(sample.points["flops"])) < 1:
        return (_USUAL_EXPONENT, _USUAL_EXPONENT), np.full(len(sample), -0.05)
    pairs = Sample(
        {name: sample.points[name] for name in coordinates.law.inputs}, sample.loss, sample.rows, sample.run_ids
    )
    coefficients = coordinates.decode(global_optimum(coordinates, pairs.thinned(2000), HUBER).point)
    *_, B, alpha, beta = coefficients[0]
    slopes = -beta * B / sample.points["tokens"] ** beta / coordinates.law.loss(pairs.points, coefficients)[0]
    return (float(np.clip(alpha, 0.05, 1.5)), float(np.clip(beta, 0.05, 1.5))), slopes


def _missing(profiles: list[Profile], valleys: Trend | None) -> list[Finding]:
    findings = []
    if flat := [profile for profile in profiles if profile.reason]:
        budgets = ", ".join(format_flops(profile.compute, 2) for profile in flat[:6]) + ", ..." * (len(flat) > 6)
        message = f"No valley is reported at {budgets} FLOPs. Add sizes on both sides of the best one there."
        findings.append(Finding("no-valley", message, tuple(row for profile in flat for row in profile.rows), "note"))
    if valleys is None:
        message = (
            "An exponent needs valleys at two budgets or more. A budget is three or more sizes whose compute agrees "
            f"within {BUDGET_TOLERANCE:.0%}, with the best size between the others."
        )
        findings.append(Finding("too-few-valleys", message))
    return findings


def _disagreement(valleys: Trend | None, surface: Trend | None) -> list[Finding]:
    if valleys is None or surface is None:
        return []
    lower, upper = sorted((valleys.exponent, surface.exponent), key=float)
    if upper.value - lower.value < _CLEAR_GAP or lower.high is None or upper.low is None or upper.low <= lower.high:
        return []
    message = (
        f"The valleys give a = {valleys.exponent.value:.2f} over all budgets, and the surface gives "
        f"{surface.exponent.value:.2f} at the largest runs. The best size follows no single power law, as when small "
        "runs have too long a warm-up or untuned rates. Do not extend the valleys' line."
    )
    return [Finding("approaches-disagree", message)]
