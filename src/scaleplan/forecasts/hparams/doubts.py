"""What casts doubt on the advice from a sweep."""

from collections.abc import Iterator

import numpy as np

from scaleplan.finding import Finding, cite_rows
from scaleplan.forecasts.hparams.advice import Adviser
from scaleplan.forecasts.hparams.power import PowerLaw
from scaleplan.forecasts.hparams.settings import Settings
from scaleplan.quantities import format_quantity, format_times
from scaleplan.runs.places import counted

_MANY_EDGES = 1 / 3
_MOSTLY_GUESSED = 0.25
_FAR, _FAR_BATCH = 100.0, 8.0
_LITTLE_HEADROOM = 1.2
_FEWEST_UPDATES = 1000


def doubts(adviser: Adviser, scales: dict[str, float], settings: Settings) -> list[Finding]:
    return [
        *_edges(adviser),
        *_reach(adviser, scales),
        *_shape(adviser),
        *of_batch(scales, settings, adviser.batch_law),
    ]


def of_batch(scales: dict[str, float], settings: Settings, law: PowerLaw | None) -> Iterator[Finding]:
    if not (settings.batch_size and law):
        return
    batch, usual = settings.batch_size.value, law.at(scales)
    if max(batch / usual, usual / batch) > _FAR_BATCH:
        message = (
            f"A batch of {format_quantity(batch)} tokens is far from the law's {format_quantity(usual)}, so its rate "
            "and cost are rough. Check that it counts tokens, not sequences."
        )
        yield Finding("far-batch", message)
    if (updates := scales.get("tokens", np.inf) / batch) < _FEWEST_UPDATES:
        message = f"This batch leaves only {counted(round(updates), 'update')}, and warm-up alone often takes more."
        yield Finding("few-updates", f"{message} Check the units, or take a smaller batch.")


def _edges(adviser: Adviser) -> Iterator[Finding]:
    trials = adviser.trials
    for beyond, code, name in zip(adviser.bowls.beyond.T, ("lr", "batch"), ("learning rate", "batch"), strict=False):
        for side, end, further in ((-1, "low", "lower"), (1, "high", "higher")):
            if not (rows := trials.rows[trials.best[beyond == side]].tolist()):
                continue
            message = (
                f"The best {name} is at the {end} end of those tried in {len(rows):,} of {len(beyond):,} sweeps "
                f"({cite_rows(rows)}). There it is placed from the slope, and counts for less. Try {further} ones."
            )
            serious = np.count_nonzero(beyond) >= _MANY_EDGES * len(beyond)
            yield Finding(f"{code}-edge", message, tuple(rows), "warning" if serious else "note")


def _reach(adviser: Adviser, scales: dict[str, float]) -> Iterator[Finding]:
    place = adviser.place(scales)
    if adviser.trend.guessed(place) > _MOSTLY_GUESSED:
        message = (
            "The sweep does not settle how the rate moves with size and tokens, so the advice leans on usual "
            "exponents, and its intervals are wide. Bracket the best rate for two sizes, each at two token counts."
        )
        yield Finding("exponents-assumed", message)
    for name in adviser.names:
        seen = adviser.trials.scales[name]
        if (ratio := max(scales[name] / seen.max(), seen.min() / scales[name])) > _FAR:
            message = (
                f"This has {format_quantity(scales[name])} {name}, {format_times(ratio)} outside the sweep, where "
                "the intervals are untested. Check the units, or sweep an intermediate scale."
            )
            yield Finding("far-extrapolation", message)
            return


def _shape(adviser: Adviser) -> Iterator[Finding]:
    if adviser.bowls.flat:
        message = "The losses show no clear valley in the learning rate, so its best is little more than a guess."
        yield Finding("no-valley", f"{message} Try a wider range of rates, or more seeds.")
    walled = np.isfinite(adviser.bowls.highest)
    if adviser.headroom and adviser.headroom < _LITTLE_HEADROOM and walled.mean() >= _MANY_EDGES:
        message = (
            "The best rates are the highest that still trained well: the next ones tried diverged or came close. "
            "Prefer the lower part of the interval."
        )
        yield Finding("near-divergence", message)
