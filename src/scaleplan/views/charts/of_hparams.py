"""Charts of a sweep, of what a batch costs, and of muP."""

from itertools import cycle

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.estimate import summarise
from scaleplan.forecasts.hparams.advice import Adviser
from scaleplan.forecasts.hparams.critical import Critical, groups
from scaleplan.forecasts.hparams.hparams import Hparams
from scaleplan.forecasts.hparams.mup import Mup
from scaleplan.forecasts.hparams.power import PowerLaw
from scaleplan.forecasts.hparams.trials import alike
from scaleplan.quantities import format_quantity
from scaleplan.views.charts.drawing import Chart
from scaleplan.views.charts.marks import (
    BLUE,
    DASHES,
    GREEN,
    GREY,
    HUES,
    PURPLE,
    RED,
    Axis,
    Layer,
    band,
    dots,
    guide,
    line,
    marker,
    signpost,
)

_RATE, _BATCH = Axis("lr", "Learning rate", log=True), Axis("batch_size", "Batch size, tokens", log=True)
_SCALES = {"params": Axis("params", "Parameters", log=True), "tokens": Axis("tokens", "Tokens", log=True)}
_MOST_DOTS, _MOST_CURVES = 1500, 6


def optima(result: Hparams, adviser: Adviser, setting: int) -> Chart:
    """Against the scale that moves the setting most, with each cell shifted to the run's value of the other."""
    y, trend = (_RATE, _BATCH)[setting], adviser.trend
    target = adviser.place({name: getattr(result, name) for name in adviser.names})
    slopes = trend.coefficients[setting, 1:]
    moves = np.abs(slopes) * np.ptp([*adviser.places, target], axis=0)
    along = int(moves.argmax() if len(adviser.names) == 2 else adviser.names == ["tokens"])
    x, other = list(_SCALES.values())[along], 1 - along
    seen = adviser.places[:, along]
    grid = np.linspace(min(seen.min(), target[along]) - 0.3, max(seen.max(), target[along]) + 0.3, 24)
    places = np.where(np.arange(2) == along, grid[:, None], target)
    values, draws = (np.exp(part)[..., setting] for part in zip(*map(trend.at, places), strict=True))
    law = summarise(values, draws.T, result.level)
    shifted = adviser.bowls.centres[:, setting] + slopes[other] * (target[other] - adviser.places[:, other])
    cells = {"row": adviser.trials.rows[adviser.trials.best], x.field: np.exp(seen), y.field: np.exp(shifted)}
    edge, best = adviser.bowls.beyond[:, setting] != 0, np.exp(trend.at(target)[0][setting])
    layers = [
        band("Interval", {x.field: np.exp(grid), "low": law.low, "high": law.high}),
        line("Law", {x.field: np.exp(grid), y.field: law.value}),
        *(
            dots(name, {field: column[among][:_MOST_DOTS] for field, column in cells.items()}, colour, size=50)
            for name, among, colour in (("Best of a sweep", ~edge, GREY), ("At a grid's edge", edge, RED))
            if among.any()
        ),
        marker("This run", {x.field: np.exp(target[along]), y.field: best}),
    ]
    return Chart(
        f"The best {('learning rate', 'batch size')[setting]}",
        f"Each sweep's best, moved along the law to this run's {list(_SCALES)[other]}. The band is where one more "
        "model's best should lie.",
        "The band is not the range of good settings, and the law holds only for the sweep's own recipe.",
        x,
        y,
        layers,
    )


def published(result: Hparams, law: PowerLaw) -> Chart:
    if not (result.params and result.tokens):
        grid = np.geomspace(1e17, 1e25, 2)
        x, rates = Axis("compute", "Training FLOPs", log=True), [law.at({"compute": each}) for each in grid]
    else:
        x, grid, tokens = _SCALES["params"], result.params * np.geomspace(0.1, 10, 3), result.tokens
        rates = [law.at({"params": size, "tokens": tokens, "compute": 6 * size * tokens}) for size in grid]
    layers = [line("Law", {x.field: grid, "lr": rates}), guide("This run", {"lr": float(result.lr or 0)})]
    return Chart(
        "The published learning rate",
        "The preset's rate against scale. The dashed line is this run's.",
        "Its uncertainty on your recipe is unknown.",
        x,
        _RATE,
        layers,
    )


def bowls(result: Hparams, adviser: Adviser) -> Chart:
    trials, fitted = adviser.trials, adviser.bowls
    offsets = np.log(trials.lr) - fitted.centres[trials.cell, 0]
    shown = np.ones(len(offsets), dtype=bool)
    if trials.batch is not None:
        shown = np.abs(np.log(trials.batch / trials.batch[trials.best][trials.cell])) < 0.2
    shown &= np.cumsum(shown) % (shown.sum() // _MOST_DOTS + 1) == 0
    top = max(10 * result.within, 0.02)
    runs = {"row": trials.rows, "ratio": np.exp(offsets), "excess": np.minimum(np.expm1(trials.excess), top)}
    grid = np.linspace(offsets[shown].min(), offsets[shown].max(), 120)
    bowl = np.expm1(np.minimum(fitted.excess(np.outer(grid, np.eye(len(fitted.curvature))[0])), 1))
    kinds = (
        ("Runs", runs["excess"] < top, GREY),
        ("Off the chart", trials.stable & (runs["excess"] >= top), PURPLE),
        ("Diverged", ~trials.stable, RED),
    )
    layers = [
        guide("Near the best", {"excess": result.within}),
        line("Bowl", {"ratio": np.exp(grid), "excess": bowl}),
        *(
            dots(name, {field: column[shown & among] for field, column in runs.items()}, colour)
            for name, among, colour in kinds
            if (shown & among).any()
        ),
    ]
    return Chart(
        "What a wrong learning rate costs",
        "Every sweep's runs at its best batch, against its own best rate. Below the dashed line is near the best.",
        "The bowl is fitted near its bottom. Farther out, too high a rate can cost much more.",
        Axis("ratio", "Times the best rate", log=True),
        Axis("excess", "Loss above the sweep's best", span=(-0.02 * top, 1.04 * top), form=".1~%"),
        layers,
    )


def transfer(adviser: Adviser) -> Chart:
    """Of each width, the sweep whose tokens are nearest to the usual ones."""
    trials, width = adviser.trials, adviser.trials.scales["width"]
    apart = np.abs(adviser.places[:, 1] - np.median(adviser.places[:, 1]))
    chosen = [int(cells[0]) for cells in groups(alike(width), np.argsort(apart, kind="stable"))]
    layers: list[Layer] = []
    for cell, hue, dash in zip(chosen[:: -(-len(chosen) // _MOST_CURVES)], cycle(HUES), cycle(DASHES)):
        by_loss = np.argsort(trials.loss)
        own = by_loss[(trials.stable & (trials.cell == cell))[by_loss]]
        runs = np.array([each[0] for each in groups(alike(trials.lr), own)])
        curve = {"row": trials.rows[runs], "lr": trials.lr[runs], "loss": trials.loss[runs]}
        name, best = f"Width {width[cell]:,.0f}", np.exp(adviser.bowls.centres[cell, 0])
        bottom = {"lr": best, "loss": curve["loss"].min()}
        layers += [line(name, curve, hue, strokeDash=dash), dots(name, curve, hue)]
        layers.append(marker(f"Best of {name.lower()}", bottom, hue, legend=False, size=110))
    return Chart(
        "The best rate across widths",
        "Loss against the rate for each width, at the best batch. Under muP the diamonds stand above one another.",
        "Widths that were trained for different lengths can differ for that reason alone.",
        _RATE,
        Axis("loss", "Loss"),
        layers,
    )


def critical(found: Critical) -> Chart:
    size, priced = found.batch_size, [cost.batch_size for cost in found.costs]
    ends = [*priced, size.value, *(batch for batch, _ in found.measured)]
    grid = np.geomspace(min(ends) / 1.2, max(ends) * 1.2, 60)
    layers = signpost("Critical", {"batch_size": size.value}, "critical")

    def ratio(batch: float | None, power: int) -> Floats:
        return np.asarray(1 + (grid / (batch or size.value)) ** power)

    for name, power, hue, dash in (("Tokens", 1, BLUE, DASHES[0]), ("Updates", -1, GREEN, DASHES[1])):
        low, high = np.sort([ratio(size.low, power), ratio(size.high, power)], axis=0)
        layers.append(band(f"Interval of {name.lower()}", {"batch_size": grid, "low": low, "high": high}, hue))
        layers.append(line(name, {"batch_size": grid, "ratio": ratio(size.value, power)}, hue, strokeDash=dash))
    if found.measured and found.least_tokens:
        batch, tokens = np.array(found.measured[:_MOST_DOTS]).T
        layers.append(dots("Measured", {"batch_size": batch, "ratio": tokens / found.least_tokens}, GREY, size=55))
    return Chart(
        "What a batch costs",
        f"Tokens and updates to reach one loss. At the critical batch, {format_quantity(size.value, 2)} tokens, both "
        "are twice the fewest.",
        "It takes the rate to be tuned for each batch, and says nothing of how fast a batch runs.",
        _BATCH,
        Axis("ratio", "Times the fewest possible", log=True),
        layers,
    )


def mup(rules: Mup) -> Chart:
    widths, layers = np.array([rules.base_width, rules.width], dtype=float), []
    hidden = next(group for group in rules.groups if group.lr_factor != 1 or group is rules.groups[-1])
    for name, factor, hue in (("Hidden matrices", hidden.lr_factor, BLUE), ("All other groups", 1.0, GREEN)):
        curve = {"width": widths, "lr": (rules.base_lr or 1) * np.array([1, factor])}
        layers += [line(name, curve, hue), dots(name, curve, hue, opacity=1)]
    return Chart(
        "Learning rates under muP",
        "With Adam, only the hidden matrices' rate changes with width.",
        "The rules cover width alone, not depth, tokens or batch size.",
        Axis("width", "Width", log=True),
        _RATE if rules.base_lr else _RATE._replace(title="Times the base rate"),
        layers,
    )
