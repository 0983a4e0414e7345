"""Looking in on running attempts, and deciding which must be stopped."""

import time
from typing import Any

from scaleplan.experiments.sweep import traces
from scaleplan.experiments.sweep.budget import projected
from scaleplan.experiments.sweep.endings import AT_THE_END
from scaleplan.runs.ledger import Attempt, sizes_in

LAST_LINES_BYTES = 64 << 10
# A run that is this near to its planned tokens is about to end, and stopping it would save nothing.
ENDING = (AT_THE_END, 1.05)


class Watch:
    def __init__(self, attempt: Attempt, stem: str, time_limit: float | None, stall: float | None) -> None:
        self.attempt, self._stem, self._time_limit, self._stall = attempt, stem, time_limit, stall
        self.report: dict[str, Any] = {}
        self._written, self._heard = 0, time.monotonic()

    def look(self) -> str | None:
        """The status to stop it with, if its time is up."""
        if (written := traces.bytes_written(self._stem)) != self._written:
            self._written, self._heard = written, time.monotonic()
            if curve := traces.read_reports(self._stem, LAST_LINES_BYTES).curve:
                self.report = sizes_in([self.report, *curve]) | curve[-1]
        if self._time_limit and time.time() - (self.attempt.started or time.time()) > self._time_limit:
            return "timed-out"
        return "hung" if self._stall and time.monotonic() - self._heard > self._stall else None

    @property
    def cost(self) -> float:
        """What the whole run now looks like costing."""
        return projected(self.attempt, self.report)

    @property
    def overrun(self) -> float:
        """What stopping it now could save."""
        share = self.report.get("tokens", 0) / self.attempt.planned_tokens
        return 0.0 if ENDING[0] <= share <= ENDING[1] else self.cost - self.attempt.planned_flops
