"""The serious findings that every answer carries unasked. They must cost next to nothing."""

import numpy as np

from scaleplan.arrays import Points, middle
from scaleplan.checks.identification import on_bounds, on_one_diagonal, too_narrow
from scaleplan.checks.optima import best_log_size, run_scales
from scaleplan.finding import Finding, cite_rows
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.reach import beyond_runs
from scaleplan.fitting.sample import Sample
from scaleplan.quantities import format_quantity, format_times

_TESTED_REACH = 10_000.0
_FAR_BELOW = 30.0
_POOR_FIT = 0.05
_STALL_SHARE = 0.3
_FEWEST_FLOPS = 1e9  # below this, sizes and tokens are in other units
_STARVING_RATIO = 60.0  # tokens per parameter: three times the usual best


def doubts_of_runs(fit: Fit) -> list[Finding]:
    """What casts doubt on everything that this fit says."""
    if fit.sample is None:
        return []
    return [
        *on_one_diagonal(fit.sample),
        *too_narrow(fit.sample),
        *_stalled(fit, fit.sample),
        *_handicapped(fit, fit.sample),
        *on_bounds(fit),
        *_misfit(fit, fit.sample),
    ]


def doubts_about(fit: Fit, points: Points) -> list[Finding]:
    """What casts doubt on an answer at `points`."""
    beyond = beyond_runs(fit, points)
    if fit.sample is None or not beyond:
        return []
    for name in ("params", "active_params", "tokens", "flops"):
        if name in points and _FAR_BELOW * points[name].max() < (least := fit.sample.points[name].min()):
            message = (
                f"This has {format_quantity(points[name].max(), of=name)} {name}, and the smallest run had "
                f"{format_quantity(least, of=name)}. The law says nothing so far below its runs: check the units."
            )
            return [Finding("far-below-runs", message)]
    return too_far(next(iter(beyond.values())))


def too_far(reach: float) -> list[Finding]:
    if reach <= _TESTED_REACH:
        return []
    message = (
        f"This is {format_times(reach)} beyond the largest run, farther than these intervals have been tested "
        "on real runs. Train one at an intermediate scale first."
    )
    return [Finding("far-extrapolation", message)]


def _misfit(fit: Fit, sample: Sample) -> list[Finding]:
    """Whether the fit misses the very runs that a forecast sets out from."""
    best = sample.take(sample.best_fifth).thinned(200)
    miss = middle(np.abs(np.expm1(fit.centre.law_alone().residuals(best))))
    if miss <= _POOR_FIT:
        return []
    remedy = "Free the pinned coefficients" if fit.law.pins else "Try another law, or look for runs that do not belong"
    return [Finding("poor-fit", f"The {fit.law.name} law misses the best runs by about {miss:.0%}. {remedy}.")]


def _handicapped(fit: Fit, sample: Sample) -> list[Finding]:
    """A warm-up that is too long for short runs makes data look far more valuable than size, and the loss too steep."""
    if fit.law.inputs != ("params", "tokens") or (fit.explanations or {}).get("unusual", 0) <= 0.5:
        return []
    if (compute := float(run_scales(fit, sample).max())) < _FEWEST_FLOPS:
        return []
    size = np.exp(best_log_size(fit, compute))
    if (ratio := compute / fit.flops_rule.per_token(size) / size) <= _STARVING_RATIO:
        return []
    message = (
        f"These runs do not scale as tuned language models do, and favour {format_quantity(ratio, 2)} tokens per "
        "parameter. A warm-up or batch that is too large for short runs has this effect: the plan is then far too "
        "small, and its loss too low. Scale both with the run, or add larger runs."
    )
    return [Finding("short-runs-handicapped", message)]


def _stalled(fit: Fit, sample: Sample) -> list[Finding]:
    """Whether the best loss stops falling in the last decade of scale, which no law here would carry forward."""
    scale = run_scales(fit, sample)
    if scale.min() <= 0 or scale.max() < 10 * scale.min():
        return []
    top, below = scale > scale.max() / 3, scale <= scale.max() / 10
    law = fit.centre.law_alone()
    expected, before = (law.log_loss(sample.take(part).thinned(500).points).min() for part in (top, below))
    gained = np.log(sample.loss[below].min() / sample.loss[top].min())
    rows = tuple(sample.rows[top].tolist())
    if gained <= 0 and sample.loss[top].min() >= sample.loss[scale <= 3 * scale.min()].min():
        message = (
            f"The largest runs ({cite_rows(rows)}) are no better than the smallest. Check that the column is a loss."
        )
        return [Finding("no-improvement", message, rows)]
    if gained < _STALL_SHARE * (before - expected) - 0.005:
        message = (
            f"The largest runs ({cite_rows(rows)}) gained {gained:.1%} on runs a tenth their scale, where the law "
            f"expects {before - expected:.1%}. If that is saturation, the forecast is too low. Look for repeated data "
            "or poor tuning, and rerun them."
        )
        return [Finding("saturation", message, rows)]
    return []
