"""What the runs cannot tell, and which runs would tell it."""

import numpy as np

from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.sample import Sample
from scaleplan.quantities import format_quantity

_LEAST_RATIO_SPAN = 1.6  # how far the runs must stray from one line in the N-D plane, as a factor end to end
_LEAST_SPAN = {"flops": 10.0, "params": 3.0, "tokens": 3.0}


def on_one_diagonal(sample: Sample) -> list[Finding]:
    """If tokens follow from size, no fit can tell which of the two lowered the loss."""
    if not {"params", "tokens"} <= sample.points.keys():
        return []
    params, tokens = sample.points["params"], sample.points["tokens"]
    logs = np.log([params, tokens])
    logs -= logs.mean(axis=1, keepdims=True)
    across = np.linalg.eigh(logs @ logs.T)[1][:, 0]
    if np.ptp(across @ logs) * np.sqrt(2) > np.log(_LEAST_RATIO_SPAN) or across[0] * across[1] >= 0:
        return []
    best = int(sample.loss.argmin())
    size, data = params[best] / 2, tokens[best] / 2
    cure = " and ".join(
        f"{format_quantity(size * shift, 2)} parameters on {format_quantity(data / shift, 2)} tokens"
        for shift in (0.5, 2.0)
    )
    message = (
        f"The runs lie on one line, near {format_quantity(data / size, 2)} tokens per parameter. Loss along that line "
        f"is forecast well, but the split of a budget between size and tokens is not identified. Add runs off the "
        f"line, such as {cure}."
    )
    return [Finding("split-not-identified", message)]


def too_narrow(sample: Sample) -> list[Finding]:
    """A short range shows a slope but no curvature, so the floor is guesswork."""
    scales = dict(sample.points)
    if {"params", "tokens"} <= scales.keys():
        scales = {"flops": 6 * scales["params"] * scales["tokens"], **scales}
    for name, values in scales.items():
        if name in _LEAST_SPAN and (span := values.max() / values.min()) < _LEAST_SPAN[name] * 0.99:
            wider = format_quantity(values.max() / _LEAST_SPAN[name] ** 1.5, 2, of=name)
            message = (
                f"The runs span only {span:.2g}x in {name}, too little to show how the curve bends, so forecasts "
                f"rest on assumptions. Add runs near {wider} {name}, which are cheap, and larger ones if you can."
            )
            return [Finding("narrow-range", message)]
    return []


def on_bounds(fit: Fit) -> list[Finding]:
    findings = []
    for parameter, value in zip(fit.law.parameters, fit.centre.coefficients[0], strict=True):
        reached = [end for end in (parameter.low, parameter.high) if np.isclose(value, end, rtol=1e-9, atol=0)]
        if parameter.name in fit.law.pins or not reached:
            continue
        if parameter.name == "E" and value == 0:
            message = (
                "The floor E sits on its bound, 0: the loss does not bend enough to show one, so far forecasts may be "
                "too low. Larger runs would settle it."
            )
        else:
            message = (
                f"{parameter.name} sits on its bound, {reached[0]:g}, so the runs do not fix it or the law does not "
                "suit them. Add runs over a wider range, pin it, or try another law."
            )
        findings.append(Finding("on-bound", message))
    return findings
