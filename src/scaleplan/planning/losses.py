"""Several losses at once: each one's forecast, and those that do not follow the mean."""

from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.planning.optimiser import Answer
from scaleplan.planning.outlook import Outlook

_FLAT = 1 / 3  # of the mean's pace
_FEWEST_RUNS = 5


@dataclass(frozen=True)
class Loss:
    """A pace is the share by which this loss falls, over the share by which the mean does."""

    weight: float
    loss: Estimate[float]
    forecast_pace: float | None
    """Over the last tenfold of compute up to the plan."""
    measured_pace: float | None
    """Among the best third of the runs. A law can only fall, so a loss that reverses shows here alone."""


def each_loss(answer: Answer) -> tuple[dict[str, Loss], list[Finding]]:
    outlook, experts = answer.optimiser.outlook, answer.optimiser.experts
    size, tokens = (part * np.array([10**-0.5, 1.0]) for part in answer.run)
    mean_fall = float(-np.diff(outlook.log_loss("centre", size, tokens, experts)[0])[0])
    measured, losses, findings = _measured_paces(outlook), {}, []
    for name, forecaster in outlook.forecasters.items():
        fall = float(-np.diff(forecaster.log_loss("centre", size, tokens, experts)[0])[0])
        forecast = fall / mean_fall if mean_fall > 1e-6 else None
        loss = forecaster.predict(size[1], tokens[1], experts)
        losses[name] = Loss(outlook.weights.get(name, 0.0), loss, forecast, measured.get(name))
        paces = {"Among the best runs": measured.get(name), "In the forecast": forecast}
        pace, where = min(((pace, where) for where, pace in paces.items() if pace is not None), default=(1.0, ""))
        if pace < _FLAT:
            trend = "rises" if pace < 0 else f"falls at only {pace:.0%} of the mean's pace"
            message = (
                f"{where}, {name} {trend} while the mean improves. Scale alone will not bring it down: change the "
                "data that it depends on."
            )
            findings.append(Finding("loss-reverses" if pace < 0 else "loss-flattens", message))
    return losses, findings


def _measured_paces(outlook: Outlook) -> dict[str, float]:
    by_row = {
        name: dict(zip(fit.sample.rows.tolist(), fit.sample.loss.tolist(), strict=True))
        for name, fit in outlook.fits.items()
        if fit.sample and fit.source == outlook.fit.source
    }
    rows = sorted(set.intersection(*map(set, by_row.values()))) if len(by_row) == len(outlook.fits) else []
    if len(rows) < _FEWEST_RUNS:
        return {}
    losses: dict[str, Floats] = {name: np.array([values[row] for row in rows]) for name, values in by_row.items()}
    mean = np.log(sum(weight * losses[name] for name, weight in outlook.weights.items()))
    best = np.argsort(mean)[: max(len(rows) // 3, _FEWEST_RUNS)]
    spread = mean[best] - mean[best].mean()
    if not np.ptp(spread):
        return {}
    return {name: float(spread @ np.log(values[best]) / (spread @ spread)) for name, values in losses.items()}
