"""What the runs show of one task against one loss, before any curve is fitted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from scaleplan.arrays import Bools, Floats, Ints, middle
from scaleplan.forecasts.tasks.constants import CHANCE_SPREAD, MEMORY

Trend = Literal["rising", "flat", "falling"]

PER_ROW = ("log_loss", "accuracy", "rows", "run_ids")
FEWEST_ROWS = 5
CLEAR = 3.0
"""How many standard errors make a trend."""
_LEAST_GAIN = 0.02  # of what is left to learn; guessing improves by this much with no skill at the task
_LEAST_NOISE = 0.002
_MOST_SCREENED, _NEIGHBOURS = 60, 4
_FAR, _LEAST_SLUMP = 4.0, 0.1


@dataclass(frozen=True, eq=False)
class Evidence:
    """One entry per row, from the lowest loss to the highest."""

    log_loss: Floats
    accuracy: Floats
    rows: Ints
    run_ids: Ints
    stretch: float = 1.0
    """Turns this log loss into steps of the general one, in which the constants are stated."""
    stated_chance: float | None = None
    usual_chance: float | None = None
    """What guessing scores on the benchmark that the column is named for."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, keep: Bools | Ints) -> "Evidence":
        columns: dict[str, Any] = {name: getattr(self, name)[keep] for name in PER_ROW}
        return replace(self, **columns)

    def against(self, loss: Floats, stretch: float = 1.0) -> "Evidence":
        """The rows that have both this loss and an accuracy, in its order."""
        usable = np.flatnonzero(np.isfinite(loss + self.accuracy))
        order = usable[np.lexsort((self.accuracy[usable], loss[usable]))]
        return replace(self, log_loss=np.log(loss), stretch=stretch).take(order)

    def progress(self, log_loss: Floats) -> Floats:
        """How far a loss lies beyond the best run's; negative among the runs."""
        return np.asarray(np.maximum(self.stretch * (self.log_loss[0] - log_loss), -30.0))

    @cached_property
    def weights(self) -> Floats:
        """Checkpoints of one run share part of their error, so they count for more than one run and less than many."""
        runs = len(set(self.run_ids.tolist()))
        return np.asarray(np.exp(self.progress(self.log_loss) / self._memory) * np.sqrt(runs / len(self)))

    @property
    def _memory(self) -> float:
        """Longer where the runs lie so far apart that only one or two would count."""
        return max(MEMORY, -float(self.progress(self.log_loss[min(FEWEST_ROWS, len(self)) - 1])) / 2)

    @cached_property
    def noise(self) -> float:
        """From how far each row lies off the line between its neighbours (Gasser et al. 1986), so it needs no link."""
        x, y = self.log_loss, self.accuracy
        share = (x[2:] - x[1:-1] + 1e-9) / (x[2:] - x[:-2] + 2e-9)
        squares = (y[1:-1] - share * y[:-2] - (1 - share) * y[2:]) ** 2 / (1 + share**2 + (1 - share) ** 2)
        return max(float(np.sqrt(np.average(squares, weights=self.weights[1:-1]))), _LEAST_NOISE)

    @cached_property
    def level(self) -> float:
        """The accuracy of the best fifth of the runs."""
        return float(self.accuracy[: max(2, len(self) // 5)].mean())

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest accuracy, but for a tenth of the rows at each end."""
        ordered = np.sort(self.accuracy)
        return float(ordered[len(self) // 10]), float(ordered[-1 - len(self) // 10])

    @cached_property
    def slope(self) -> tuple[float, float]:
        """Accuracy gained per unit of progress, and that in standard errors."""
        progress = self.progress(self.log_loss)
        centred = progress - np.average(progress, weights=self.weights)
        spread = float(self.weights @ centred**2) + 1e-12
        slope = float(self.weights @ (centred * (self.accuracy - self.level))) / spread
        return slope, slope * spread**0.5 / self.noise

    @property
    def chance(self) -> float | None:
        """Runs that score well below a benchmark's usual chance level show that it is scored in some other way."""
        if self.stated_chance is not None or self.usual_chance is None:
            return self.stated_chance
        return self.usual_chance if self.extremes[0] > self.usual_chance - CHANCE_SPREAD else None

    @property
    def trend(self) -> Trend:
        (low, high), sureness, chance = self.extremes, self.slope[1], self.chance
        if sureness > CLEAR and self.level - max(low, chance or 0.0) > _LEAST_GAIN * (1 - self.level):
            return "rising"
        return "falling" if sureness < -CLEAR and high - self.level > _LEAST_GAIN else "flat"

    def slumps(self) -> Ints:
        """Rows among the best that score far below their neighbours in loss, as a failed evaluation does.

        A row is held against the line through those neighbours, but never against more than they mostly reached.
        """
        if (count := min(len(self), _MOST_SCREENED)) <= 2 * _NEIGHBOURS:
            return self.rows[:0]
        x, y, place = self.log_loss[:count], self.accuracy[:count], np.arange(count)
        near = np.clip(place - _NEIGHBOURS // 2, 0, count - _NEIGHBOURS - 1)[:, None] + np.arange(_NEIGHBOURS)
        near += near >= place[:, None]
        first, second = np.triu_indices(_NEIGHBOURS, 1)
        runs, rises = (values[near[:, second]] - values[near[:, first]] for values in (x, y))
        slope = middle(rises / (runs + 1e-9), axis=1)
        line = middle(y[near] + slope[:, None] * (x[:, None] - x[near]), axis=1)
        scatter = middle(np.abs(y - line)) / 0.6745
        short = np.minimum(line, np.sort(y[near], axis=1)[:, -2]) - y
        least = np.maximum(np.ptp(y[near], axis=1), max(_FAR * scatter, _LEAST_SLUMP))
        return np.asarray(self.rows[:count][short > least])

    def pooled(self, count: int) -> Floats:
        """Progress, accuracy and precision of `count` groups of neighbours. Spare groups have no precision."""
        group = np.arange(len(self)) * min(count, len(self)) // len(self)
        total, progress, accuracy = (
            np.bincount(group, self.weights * values, count)
            for values in (1.0, self.progress(self.log_loss), self.accuracy)
        )
        divisor = np.where(total > 0, total, 1.0)
        return np.stack([progress / divisor, accuracy / divisor, total / self.noise**2])
