"""muP's rules for Adam (Yang et al. 2022), and whether a sweep's best rate held across widths."""

from dataclasses import dataclass

import numpy as np

from scaleplan.estimate import Estimate, summarise
from scaleplan.finding import Finding
from scaleplan.forecasts.hparams.advice import PRIOR, Adviser
from scaleplan.forecasts.hparams.trend import Prior, fit_trend
from scaleplan.forecasts.hparams.trials import alike

_POWERS = {
    # Of the width ratio: in the rate, the initial standard deviation, the weight decay and the output.
    "embeddings": (0, 0, 0, 0),
    "biases and norms": (0, 0, 0, 0),
    "hidden matrices": (-1, -0.5, 1, 0),
    "readout": (0, 0, 0, -1),
}
_WIDTH_SPREAD = 1.0
_HARMLESS, _GRID_STEP = np.log(1.5), np.log(2)
"""However sharp the bowl, models of one family differ by the first, and sweeps step by the second."""
_RULED_OUT = 0.5
"""Close widths move the rate little even without muP, so a pass must also rule out this exponent."""


@dataclass(frozen=True)
class Group:
    """Factors on the base model's settings, and the rate itself where the base rate is known."""

    name: str
    lr_factor: float
    init_std_factor: float
    weight_decay_factor: float
    output_factor: float
    lr: float | None


@dataclass(frozen=True)
class Mup:
    base_width: int
    width: int
    base_lr: float | None
    groups: tuple[Group, ...]


@dataclass(frozen=True)
class Transfer:
    """The best rate goes as width to the power `exponent`, which is 0 under muP and about -1 without it.

    `drift` is the best rate at the widest over that at the narrowest, and `cost` the share of loss that ignoring it
    gives up. `verdict` is `transferred`, `drifted` or `unclear`.
    """

    widths: tuple[float, float]
    exponent: Estimate[float]
    drift: Estimate[float]
    cost: float
    verdict: str


def rules(base_width: int, width: int, base_lr: float | None) -> Mup:
    groups = []
    for name, powers in _POWERS.items():
        rate, init, decay, output = ((width / base_width) ** power for power in powers)
        groups.append(Group(name, rate, init, decay, output, base_lr and base_lr * rate))
    return Mup(base_width, width, base_lr, tuple(groups))


def check_transfer(adviser: Adviser, within: float) -> Transfer | None:
    """None unless several widths were swept. What longer training does to the rate is allowed for."""
    trials, bowls, drawing = adviser.trials, adviser.bowls, adviser.drawing
    if (width := trials.scales.get("width")) is None or not alike(width).any():
        return None
    places = np.column_stack([np.log(width), adviser.places[:, 1]])
    prior = Prior(np.array([[0, PRIOR.mean[0, 1]]]), np.array([[_WIDTH_SPREAD, PRIOR.spread[0, 1]]]))
    trend = fit_trend(places, bowls.centres[:, :1], bowls.covariances[:, :1, :1], prior, *drawing[1:])
    exponent, exponents, span = trend.coefficients[0, 1], trend.draws[:, 0, 1], np.ptp(places[:, 0])
    drift = drawing.of_logs(span * exponent, span * exponents)
    low, high = np.log([drift.low or 1, drift.high or 1])
    harmless = max(np.ptp(bowls.reach(within)[0]) / 2, _HARMLESS)
    verdict = "unclear"
    if low * high > 0 and abs(span * exponent) > harmless:
        verdict = "drifted"
    elif max(-low, high) < min(max(harmless, _GRID_STEP), _RULED_OUT * span) and not (
        bowls.flat or bowls.beyond[:, 0].all()
    ):
        verdict = "transferred"
    cost = float(np.expm1(bowls.excess(-span * exponent * np.eye(len(bowls.curvature))[0]).clip(max=1)))
    widths = float(width.min()), float(width.max())
    return Transfer(widths, summarise(exponent, exponents, drawing.level), drift, cost, verdict)


def base_rate(adviser: Adviser, transfer: Transfer | None) -> float | None:
    """The best rate of the widest and longest cell, unless rates may not carry over between the sweep's models."""
    if transfer.verdict == "drifted" if transfer else adviser.trials.model.any():
        return None
    width = adviser.trials.scales.get("width", adviser.places[:, 0])
    return float(np.exp(adviser.bowls.centres[np.lexsort((adviser.places[:, 1], width))[-1], 0]))


def doubts_of_transfer(transfer: Transfer | None) -> list[Finding]:
    if transfer is None:
        message = "The transfer is unchecked. To check it, give a sweep with a column `width` of two or more widths."
        return [Finding("transfer-unchecked", message, severity="note")]
    messages = {
        "drifted": "The best rate moved with width, so these runs do not follow muP, or something else changed with "
        "width. Check each group's rule in the trainer before you carry a rate to a wider model.",
        "unclear": "The sweep cannot tell whether the best rate held across widths. Add widths or rates, at equal "
        "depth and tokens.",
    }
    return [Finding(f"transfer-{transfer.verdict}", messages[transfer.verdict])] if transfer.verdict in messages else []
