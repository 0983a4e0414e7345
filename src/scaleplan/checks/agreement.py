"""Which decisions stay the same under every plausible law."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scaleplan.checks.backtest import Backtest
from scaleplan.checks.optima import best_run, wasted
from scaleplan.checks.rivals import Rival
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.optimum import least_squares
from scaleplan.fitting.sample import Sample
from scaleplan.laws.law import Law
from scaleplan.quantities import format_quantity

_AS_GOOD = 2.0  # a law is plausible while its typical error is within this factor of the best law's
_LUCK = 0.003  # errors below this are luck, and count as this
_CLEARLY_WORSE = 10.0
_SAME_WASTE = 0.1
_SAME_LOSS = 0.03
_STEADY_EXPONENT = 0.04


@dataclass(frozen=True)
class Opinion:
    """One law's answer at the target."""

    law: str
    plausible: bool
    error: float
    """Its typical error in the backtests; or on the better half of the runs, where there are none."""
    loss: float
    params: float | None = None
    tokens_per_param: float | None = None
    allocation_exponent: float | None = None
    waste: float | None = None
    """The share of the compute that the fit's own plan wastes if this law is right."""


@dataclass(frozen=True)
class Decision:
    name: str
    stable: bool
    summary: str


def opinions(
    fit: Fit, sample: Sample, rivals: Sequence[Rival], backtests: Sequence[Backtest], compute: float, *, clean: bool
) -> list[Opinion]:
    """Where the residuals are `clean` noise, a law that fits the runs clearly worse is out, whatever its backtests."""
    fits = {rivals[0].name: fit} | {
        rival.name: rival.fit(fit, sample, 0) for rival in rivals[1:] if rival.can_fit(sample)
    }
    errors = _errors(fits, sample, backtests)
    bar = _AS_GOOD * max(min(errors.values()), _LUCK)
    laws = {each.law for each in fits.values()}
    criteria = {law: _information_criterion(law, sample) if clean else 0.0 for law in laws}
    best = {name: np.exp(best_run(each, compute)).tolist() for name, each in fits.items()}
    found = []
    for name, each in fits.items():
        (loss, size), split = best[name], {}
        if fit.law.splits_budget:
            split = {
                "params": size,
                "tokens_per_param": float(compute / each.flops_rule.per_token(size) / size),
                "waste": wasted(each, compute, best[rivals[0].name][1]),
            }
            if exponent := each.allocation_exponent:
                split["allocation_exponent"] = exponent.value
        plausible = errors[name] <= bar and criteria[each.law] <= min(criteria.values()) + _CLEARLY_WORSE
        found.append(Opinion(name, each is fit or plausible, errors[name], loss, **split))
    return found


def _information_criterion(law: Law, sample: Sample) -> float:
    """Schwarz's, for least squares on the log loss."""
    rows = sample.thinned(500)
    squares = max(float(least_squares(Coordinates(law), rows).cost[0]), 1e-10)
    return float(rows.run_count * np.log(squares) + len(law.free) * np.log(rows.run_count))


def _errors(fits: dict[str, Fit], sample: Sample, backtests: Sequence[Backtest]) -> dict[str, float]:
    """Laws are compared only on the cuts that all of them could be fitted to."""
    by_law = {name: {test.distance: test.error for test in backtests if test.law == name} for name in fits}
    if shared := set.intersection(*(set(errors) for errors in by_law.values())):
        return {name: _typical([errors[cut] for cut in sorted(shared)]) for name, errors in by_law.items()}
    better = sample.take(np.argsort(sample.loss, kind="stable")[: (len(sample) + 1) // 2])
    return {name: float(np.abs(fit.centre.law_alone().residuals(better)).mean()) for name, fit in fits.items()}


def _typical(errors: Sequence[float]) -> float:
    """The geometric mean, so that the farthest cut, where every law is poor, does not decide alone."""
    return float(np.exp(np.log(np.maximum(errors, _LUCK)).mean()))


def decisions(opinions: Sequence[Opinion]) -> list[Decision]:
    plausible = [opinion for opinion in opinions if opinion.plausible]
    if len(plausible) < 2:
        return []

    def span(name: str) -> tuple[float, float]:
        values = [value for opinion in plausible if (value := getattr(opinion, name)) is not None]
        return min(values, default=np.nan), max(values, default=np.nan)

    low, high = span("loss")
    off = max(high / plausible[0].loss - 1, 1 - low / plausible[0].loss)
    found = [
        Decision(
            "loss", off <= _SAME_LOSS, f"Forecasts run from {low:.3g} to {high:.3g}, within {off:.1%} of this fit's."
        )
    ]
    if plausible[0].params is None:
        return found
    smallest, largest = (format_quantity(size, 2) for size in span("params"))
    waste = span("waste")[1]
    summary = f"Best sizes run from {smallest} to {largest}, and this fit's wastes at most {waste:.0%} of the compute."
    found.append(Decision("size", waste <= _SAME_WASTE, summary))
    low, high = span("allocation_exponent")
    trends = {"grow": high < 0.5, "fall": low > 0.5, "stay level": max(high - 0.5, 0.5 - low) <= _STEADY_EXPONENT}
    trend = next((name for name in reversed(trends) if trends[name]), None)
    summary = f"Tokens per parameter {trend or 'may grow or fall'} with compute (a from {low:.2f} to {high:.2f})."
    return [*found, Decision("trend", trend is not None, summary)]
