"""Charts of what more samples buy."""

from itertools import cycle

import numpy as np

from scaleplan.forecasts.sampling.curve import Curve
from scaleplan.forecasts.sampling.lifetime import EVERY_PROBLEM
from scaleplan.forecasts.sampling.model import Model
from scaleplan.forecasts.sampling.sampling import Sampling
from scaleplan.views.charts.drawing import Chart
from scaleplan.views.charts.marks import DASHES, HUES, Axis, Layer, band, dots, guide, label, line, signpost

_SAMPLES = Axis("k", "Samples for each problem", log=True)
_SOLVED = Axis("accuracy", "Problems solved", form="~%")
_HUES = (*HUES, "#3fb5d6", "#a39a1f")  # a family of models often has more than six sizes


def coverage(result: Sampling) -> Chart:
    layers = [
        layer for model, hue in zip(result.models, cycle(_HUES)) for layer in _curve(model.name, model.curve, hue)
    ]
    taken = {"k": min(model.samples for model in result.models)}
    return Chart(
        "pass@k",
        "The share of problems with a correct sample among k. Solid lines are measured and dashed ones are forecast.",
        "A correct sample still has to be picked out, which takes a verifier. No sample can confirm the forecast.",
        _SAMPLES,
        _SOLVED,
        [*signpost("Samples taken", taken, "forecast"), *layers],
    )


def choosing(result: Sampling) -> Chart:
    model = _best([model for model in result.models if len(model.curves) > 1])
    layers = [layer for way, hue in zip(model.curves.items(), _HUES, strict=False) for layer in _curve(*way, hue)]
    if model.verifier and model.verifier.ceiling:
        ceiling = {"accuracy": model.verifier.ceiling.value}
        words = label({**ceiling, "k": 1, "text": "the verifier's ceiling"}, align="left", dy=-8)
        layers += [guide("Ceiling", ceiling), words]
    return Chart(
        f"Choosing one answer: {model.name}",
        "How often the answer that is picked from k samples is correct. pass@k is what a perfect verifier would reach.",
        "Votes and scores are measured only as far as the samples go. A stated verifier errs alike on every problem.",
        _SAMPLES,
        _SOLVED._replace(title="Correct answers"),
        layers,
    )


def spread(result: Sampling) -> Chart:
    model = _best([model for model in result.models if model.allocation])
    assert model.allocation
    pairs = sorted(set(zip(model.allocation.pass_at_1.tolist(), model.allocation.samples.tolist(), strict=True)))
    rate, samples = np.array(pairs).T
    columns = {"rate": np.maximum(rate, 0.5 / model.most_samples), "samples": samples}
    even = {"samples": model.allocation.budget}
    return Chart(
        f"A budget spread by difficulty: {model.name}",
        "Easy problems need few samples and hopeless ones repay none. Those never solved stand at half a success.",
        "It holds for problems whose difficulty is already known. Finding that out costs samples too.",
        Axis("rate", "Measured pass@1 of a problem", log=True),
        Axis("samples", "Samples that it gets", form=",~f"),
        [
            guide("Even split", even),
            label({**even, "rate": columns["rate"].max(), "text": "even split"}, align="right", dy=-8),
            dots("Problems", columns, HUES[0], size=50),
        ],
    )


def lifetime(result: Sampling) -> Chart:
    overall, layers = [contest for contest in result.lifetime if contest.difficulty == EVERY_PROBLEM], []
    for model, hue in zip(result.models, cycle(_HUES)):
        own = [(contest.requests, each) for contest in overall for each in contest.entrants if each.model == model.name]
        if own:
            requests = {"requests": [traffic for traffic, _ in own]}
            value, low, high = zip(*(vars(each.accuracy).values() for _, each in own), strict=True)
            layers += [
                band(f"Interval of {model.name}", {**requests, "low": low, "high": high}, hue),
                line(model.name, {**requests, "accuracy": value}, hue),
                dots(model.name, {**requests, "accuracy": value, "k": [each.k for _, each in own]}, hue, opacity=1),
            ]
    return Chart(
        "A larger model or more samples?",
        "At each traffic every model gets the same lifetime FLOPs, and spends on samples what its training leaves.",
        "It counts FLOPs and not waiting time, and the verifier is free. Large numbers of samples are forecast.",
        Axis("requests", "Problems answered over the model's life", log=True),
        _SOLVED,
        layers,
    )


def strategies(result: Sampling) -> Chart:
    layers, styles = [], [(hue, dash) for dash in DASHES for hue in _HUES]
    for own, (hue, dash) in zip(result.strategies, cycle(styles)):
        name = own.name if own.difficulty == EVERY_PROBLEM else f"{own.name}, {own.difficulty}"
        if own.accuracy.low is not None:
            ends = {"flops": own.flops, "low": own.accuracy.low, "high": own.accuracy.high}
            layers.append(band(f"Interval of {name}", ends, hue))
        curve = {"flops": own.flops, "accuracy": own.accuracy.value}
        layers += [line(name, curve, hue, strokeDash=dash), dots(name, curve, hue, opacity=1)]
    return Chart(
        "Strategies at equal FLOPs",
        "Measured accuracy against the cost of one problem. Read upwards from a cost to compare.",
        "Nothing is known beyond a line's ends. pass@k needs the right answers, so it is a bound and not a strategy.",
        Axis("flops", "FLOPs for one problem", log=True),
        _SOLVED,
        layers,
    )


def _best(models: list[Model]) -> Model:
    return max(models, key=lambda model: model.pass_at_k.value)


def _curve(name: str, curve: Curve, hue: str) -> list[Layer]:
    last, value = int((~curve.forecast).sum()), curve.accuracy.value
    layers = [
        band(f"Interval of {name}", {"k": curve.k, "low": curve.accuracy.low, "high": curve.accuracy.high}, hue),
        line(name, {"k": curve.k[:last], "accuracy": value[:last]}, hue),
    ]
    if curve.forecast.any():
        ahead = {"k": curve.k[last - 1 :], "accuracy": value[last - 1 :]}
        layers.append(line(f"Forecast of {name}", ahead, hue, legend=False, strokeDash=DASHES[1]))
    return layers
