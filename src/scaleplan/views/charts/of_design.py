"""Charts of a design."""

import numpy as np

from scaleplan.errors import InputError
from scaleplan.experiments.design.design import Design
from scaleplan.quantities import format_times
from scaleplan.views.charts.drawing import Chart
from scaleplan.views.charts.marks import BLUE, GREEN, PURPLE, Axis, dots, guide, label, line, marker
from scaleplan.views.charts.of_fit import SIZE, TOKENS

_MOST_DONE = 1000
_PURPOSES = {
    "fit": ("New runs", BLUE, 55),
    "repeat": ("Repeated seeds", GREEN, 130),
    "validate": ("Validation", PURPLE, 160),
}


def runs(design: Design) -> Chart:
    belief = design.problem.belief
    target = {**belief.best_run(design.target).points, "flops": design.target}
    done = belief.done.take(np.argsort(-belief.done.flops)[:_MOST_DONE])
    layers = [dots("Runs so far", {**done.points, "flops": done.flops}, opacity=0.5)] if len(done.flops) else []
    for purpose, (name, hue, area) in _PURPOSES.items():
        if (which := (design.table["purpose"] == purpose).to_numpy()).any():
            spots = design.spots.take(which)
            columns = {"run": design.table["run"].to_numpy()[which], **spots.points, "flops": spots.flops}
            layers.append(dots(name, columns, hue, size=area, opacity=0.9))
    return Chart(
        "The runs to buy",
        "Where the new runs lie among sizes and token counts, and how far the target is from them.",
        "The target's size is today's guess, which these runs are there to correct.",
        SIZE,
        TOKENS,
        [*layers, marker("Target", target)],
    )


def returns(design: Design) -> Chart:
    stages = [each for each in (design.after, *design.larger) if each]
    if not stages:
        raise InputError("These runs are too few to fit, so there is no interval to chart.")
    curve = {"flops": [each.flops for each in stages], "margin": [each.loss_margin for each in stages]}
    sizes = [f"size {format_times(each.size_factor)}" for each in stages]
    layers = [line("Expected", curve), dots("Expected", curve, BLUE, opacity=1), label({**curve, "text": sizes}, dy=14)]
    if design.after:
        layers.append(marker("This design", {"flops": design.after.flops, "margin": design.after.loss_margin}))
    widest = max(curve["margin"])
    if design.now:
        now = {"margin": design.now.loss_margin}
        layers += [guide("Now", now), label({**now, "flops": stages[-1].flops, "text": "now"}, dy=-8)]
        widest = max(widest, design.now.loss_margin)
    return Chart(
        "What a larger budget would buy",
        "The expected interval on the target's loss, against the compute of the new runs. Each label says how far "
        "the interval on the best size reaches either way.",
        "Each point is the median of a few fits to simulated losses. Noisier runs give wider intervals.",
        Axis("flops", "FLOPs of the new runs", log=True, span=(stages[0].flops / 1.5, stages[-1].flops * 1.5)),
        Axis("margin", "Interval on the loss, either way", span=(0, 1.15 * widest), form="~%"),
        layers,
    )
