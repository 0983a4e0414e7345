"""Charts of backtests, IsoFLOP profiles and comparisons."""

from itertools import cycle

import numpy as np

from scaleplan.checks.check import Check
from scaleplan.checks.comparison import Comparison, frontiers
from scaleplan.checks.isoflop import IsoFlop
from scaleplan.checks.optima import run_scales
from scaleplan.errors import InputError
from scaleplan.estimate import summarise_stack
from scaleplan.quantities import format_flops
from scaleplan.views.charts.drawing import Chart
from scaleplan.views.charts.marks import BLUE, DASHES, HUES, Axis, band, dots, guide, label, line, marker, signpost
from scaleplan.views.charts.of_fit import SIZE, scale_axis

_MOST_PROFILES = 9


def backtest(check: Check) -> Chart:
    if not check.backtests:
        raise InputError("There are too few runs for a backtest.")
    layers = [guide("No error", {"error": 0.0})]
    laws = dict.fromkeys(test.law for test in check.backtests)
    for place, (law, hue, dash) in enumerate(zip(laws, cycle(HUES), cycle(DASHES))):
        own = [test for test in check.backtests if test.law == law]
        curve = {"distance": [test.distance for test in own], "error": [test.bias for test in own]}
        if place == 0:
            ends = {
                end: [np.mean(np.divide(getattr(test, end), test.measured)) - 1 for test in own]
                for end in ("low", "high")
            }
            layers.append(band("Interval", {"distance": curve["distance"], **ends}))
        layers += [
            line(law, curve, hue, strokeDash=dash, strokeWidth=1.6 if place else 2.6),
            dots(law, curve, hue, opacity=1),
        ]
    return Chart(
        "The backtest",
        "The largest runs are hidden and forecast from smaller ones. The band is this fit's interval, which should "
        "hold the zero line.",
        "It tests only as far as your runs reach, and every point is judged on the same few runs.",
        Axis("distance", "Times beyond the runs that were fitted", log=True),
        Axis("error", "Forecast above the measured loss", form="+~%"),
        layers,
    )


def valleys(result: IsoFlop) -> Chart:
    profiles = sorted(result.profiles, key=lambda profile: -len(profile.rows))[:_MOST_PROFILES]
    if not profiles:
        raise InputError("No three sizes share a budget, so there are no profiles to chart.")
    layers, ceiling = [], 0.0
    for profile in profiles:
        runs = result.sample.take(np.isin(result.sample.rows, profile.rows)).thinned(100)
        order = np.argsort(runs.points["params"])
        curve = {
            "row": runs.rows[order],
            "flops": profile.compute,
            "params": runs.points["params"][order],
            "loss": runs.loss[order],
        }
        layers += [
            line("Runs of one budget", curve, strokeWidth=1.1, opacity=0.55),
            dots("Runs of one budget", curve, BLUE, size=22),
        ]
        ceiling = max(ceiling, float(runs.loss.min()))
    if found := [profile for profile in profiles if profile.params]:
        bottoms = {
            "flops": [profile.compute for profile in found],
            "params": [float(profile.params or 0) for profile in found],
            "loss": [profile.loss or 0 for profile in found],
        }
        names = [format_flops(profile.compute, 2) for profile in found]
        layers += [marker("Valleys", bottoms, size=90), label({**bottoms, "text": names}, dy=13)]
    floor = float(result.sample.loss.min())
    return Chart(
        "IsoFLOP profiles",
        "Measured runs that share a budget of FLOPs, and the bottom of each valley, for the fullest budgets.",
        "A valley needs sizes on both sides of it. A line through the valleys of small budgets can mislead.",
        SIZE,
        Axis("loss", "Loss", span=(0.97 * floor, 1.1 * ceiling)),
        layers,
    )


def recipes(comparison: Comparison) -> Chart:
    baseline = comparison.fits[comparison.baseline]
    smallest = max(float(run_scales(fit, fit.sample).min()) for fit in comparison.fits.values() if fit.sample)
    axis, budgets = scale_axis(baseline), np.geomspace(min(smallest, comparison.compute), 3 * comparison.compute, 24)
    reference, bands, lines = frontiers(baseline, budgets), [], []
    for (name, fit), hue, dash in zip(comparison.fits.items(), cycle(HUES), cycle(DASHES)):
        gaps = np.expm1(frontiers(fit, budgets) - reference)
        gap = summarise_stack(gaps, comparison.level)
        lines.append(line(name, {axis.field: budgets, "gap": gap.value}, hue, strokeDash=dash))
        if gap.low is not None and gap.high is not None:
            bands.append(band(f"Interval of {name}", {axis.field: budgets, "low": gap.low, "high": gap.high}, hue))
    return Chart(
        "Recipes compared",
        f"Each group's loss at its best size, against {comparison.baseline}'s. Lower is better, and a band that holds "
        "zero is no clear difference.",
        "It ranks the groups by this loss alone. Another loss may have another winner.",
        axis,
        Axis("gap", "Loss above the baseline", form="+~%"),
        [*bands, *signpost("Target", {axis.field: comparison.compute}, "target", "right"), *lines],
    )
