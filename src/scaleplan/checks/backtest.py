"""Hide the largest runs, forecast them from smaller ones, and see how that went."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.checks.optima import run_scales
from scaleplan.checks.rivals import Rival
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.sample import Sample
from scaleplan.progress import tracked

_DISTANCES = (1.99, 10.0, 30.0, 100.0, 1000.0)
_MOST_HIDDEN = 500
_FEWEST_TOKENS_PER_PARAM = 4.9  # nobody plans a run with fewer, so such runs are poor stand-ins for a plan


@dataclass(frozen=True)
class Backtest:
    """`error` is the mean of |forecast / measured - 1|, and `bias` the same with its sign."""

    law: str
    distance: float
    """A typical hidden run as a multiple of the largest fitted one, in compute."""
    runs_fitted: int
    rows: tuple[int, ...]
    error: float
    bias: float
    coverage: float
    measured: tuple[float, ...]
    forecast: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


def backtest(fit: Fit, sample: Sample, rivals: Sequence[Rival]) -> list[Backtest]:
    scale = run_scales(fit, sample)
    cuts = _cuts(sample, scale, rivals[0])
    trials = [(rival, seen, hidden) for rival in rivals for seen, hidden in cuts if rival.can_fit(sample.take(seen))]
    results = []
    for rival, seen, hidden in tracked(trials, len(trials), "Backtesting"):
        shown, asked = sample.take(seen), sample.take(hidden).thinned(_MOST_HIDDEN)
        forecast = rival.fit(fit, shown, rival.draws).predict(level=fit.level, **asked.points)
        value, low, high = np.array([forecast.value, forecast.low, forecast.high])
        results.append(
            Backtest(
                law=rival.name,
                distance=float(np.exp(np.log(scale[hidden]).mean()) / scale[seen].max()),
                runs_fitted=shown.run_count,
                error=float(np.abs(value / asked.loss - 1).mean()),
                bias=float((value / asked.loss - 1).mean()),
                coverage=float(((low <= asked.loss) & (asked.loss <= high)).mean()),
                rows=tuple(asked.rows.tolist()),
                measured=tuple(asked.loss.tolist()),
                forecast=tuple(value.tolist()),
                low=tuple(low.tolist()),
                high=tuple(high.tolist()),
            )
        )
    return results


def _cuts(sample: Sample, scale: Floats, own: Rival) -> list[tuple[Bools, Bools]]:
    """The rows to fit and the rows to forecast, at each distance that leaves enough runs."""
    if scale.min() <= 0:
        return []
    # A run is hidden whole, or its early checkpoints would give it away. A lone curve can only be cut along its length.
    ends = np.zeros(sample.run_count)
    np.maximum.at(ends, sample.runs, scale)
    extent = ends[sample.runs] if sample.run_count > 2 else scale
    askable = np.ones(len(sample), dtype=bool)
    if {"params", "tokens"} <= sample.points.keys():
        sensible = sample.points["tokens"] >= _FEWEST_TOKENS_PER_PARAM * sample.points["params"]
        askable = sensible if (sensible & (scale > scale.max() / 10)).any() else askable
    # One run is a poor judge, so a table that can spare them hides its three largest at least.
    largest = np.sort(scale[askable])[::-1]
    top = largest[min(2, len(sample) // 15, len(largest) - 1)]
    hidden = askable & (scale > top / _DISTANCES[0])
    cuts: dict[int, tuple[Bools, Bools]] = {}
    for distance in _DISTANCES:
        seen = extent <= top / distance
        if own.can_fit(sample.take(seen)) and _still_varies(sample, seen):
            cuts.setdefault(int(seen.sum()), (seen, hidden))
    return list(cuts.values())


def _still_varies(sample: Sample, seen: Bools) -> bool:
    """Two sizes give a slope but no trend, and say nothing about a method."""
    scales = (values for name, values in sample.points.items() if name in ("params", "tokens", "flops"))
    return all(len(set(values[seen][:2000].tolist())) >= 3 for values in scales)
