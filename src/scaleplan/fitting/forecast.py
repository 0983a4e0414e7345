"""`Forecast`: a prediction together with what it rests on."""

from dataclasses import dataclass, field
from typing import Any

from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.result import Result


@dataclass(frozen=True, eq=False)
class Forecast(Result):
    view = "forecast"

    at: dict[str, float]
    loss: Estimate[float]
    beyond_runs: dict[str, float] | None
    level: float
    findings: tuple[Finding, ...]
    fit: Fit = field(repr=False)

    def public(self) -> dict[str, Any]:
        return {**super().public(), "fit": self.fit.public()}
