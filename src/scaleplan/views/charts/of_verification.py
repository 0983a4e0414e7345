"""The measured run against the forecast that was made for it."""

import numpy as np

from scaleplan.checks.optima import run_scales
from scaleplan.experiments.verification import Verification
from scaleplan.planning.outlook import Outlook
from scaleplan.views.charts.drawing import Chart
from scaleplan.views.charts.marks import GREEN, Axis, band, dots, line, marker
from scaleplan.views.charts.of_fit import COMPUTE, MOST_DOTS

_BEFORE, _AFTER = 100.0, 10.0  # times the run's compute


def verification(result: Verification) -> Chart:
    plan, size, tokens = result.earlier, result.active_params.trained, result.tokens.trained
    before, after = (Outlook(fits, result.question) for fits in (plan.fits, result.fits))
    rule, sample = plan.fit.flops_rule, None if result.losses else plan.fit.sample
    reach = max(_BEFORE, 5 * (result.beyond_runs or {}).get("flops", 1))
    growth = np.sqrt(np.geomspace(1 / reach, _AFTER, 48))
    flops = rule.per_token(size * growth) * tokens * growth
    old, new = (each.predict(size * growth, tokens * growth, result.experts) for each in (before, after))
    layers = [
        line("The plan's forecast", {"flops": flops, "loss": old.value}),
        line("Updated fit", {"flops": flops, "loss": new.value}, GREEN, strokeDash=[6, 3]),
        marker("Measured", {"flops": float(rule.per_token(size)) * tokens, "loss": result.loss.measured}),
    ]
    if old.low is not None and old.high is not None:
        layers.insert(0, band("Interval", {"flops": flops, "low": old.low, "high": old.high}))
    if sample is not None and "tokens" in sample.points:
        scales, top = run_scales(plan.fit, sample), max(float(old.value.max()), result.loss.measured)
        shown = sample.take((scales >= flops[0]) & (sample.loss <= 1.03 * top)).thinned(MOST_DOTS)
        if len(shown):
            layers.insert(0, dots("Small runs", {"flops": run_scales(plan.fit, shown), "loss": shown.loss}))
    return Chart(
        "The run against its forecast",
        "The lines follow runs with this one's tokens per parameter. The measured loss should lie in the band, the "
        "interval that the plan's fit gave before the run.",
        "One run inside the band does not prove the law, and the updated fit has already seen it.",
        COMPUTE,
        Axis("loss", "Mean loss" if result.losses else "Loss"),
        layers,
    )
