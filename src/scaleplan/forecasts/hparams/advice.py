"""From a sweep to the settings for one run."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, middle
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate, summarise
from scaleplan.forecasts.hparams.bowls import Bowls, fit_bowls
from scaleplan.forecasts.hparams.power import PowerLaw
from scaleplan.forecasts.hparams.settings import Settings
from scaleplan.forecasts.hparams.trend import Prior, Trend, fit_trend
from scaleplan.forecasts.hparams.trials import SAME, Trials, alike

SCALES = ("params", "tokens")
PRIOR = Prior(np.array([[-0.3, 0.0], [0.0, 0.4]]), np.array([[0.4, 0.3], [0.2, 0.3]]))
"""Wide enough for theory and the published laws alike. It decides only what a sweep does not vary."""
SQUARE_ROOT = 0.5
"""How Adam's rate follows the batch, where no sweep says."""
_RIDGE_DOUBT = 0.2


class Drawing(NamedTuple):
    level: float
    draws: int
    seed: int

    def of_logs(self, value: float, draws: Floats) -> Estimate[float]:
        return summarise(float(np.exp(value)), np.exp(draws), self.level)


@dataclass(frozen=True, eq=False)
class Adviser:
    trials: Trials
    bowls: Bowls
    drawing: Drawing

    @property
    def batch_swept(self) -> bool:
        return len(self.bowls.curvature) == 2

    @property
    def names(self) -> list[str]:
        return [name for name in SCALES if name in self.trials.scales]

    @cached_property
    def places(self) -> Floats:
        """Each cell's log size and tokens. A scale that the table lacks is 0 throughout."""
        return np.log([self.trials.scales.get(name, np.ones(len(self.trials.best))) for name in SCALES]).T

    @cached_property
    def trend(self) -> Trend:
        prior = Prior(*(part[: len(self.bowls.curvature)] for part in PRIOR))
        return fit_trend(self.places, self.bowls.centres, self.bowls.covariances, prior, *self.drawing[1:])

    def place(self, scales: dict[str, float]) -> Floats:
        return np.log([scales[name] if name in self.names else 1.0 for name in SCALES])

    def law(self, setting: int) -> PowerLaw:
        trend = self.trend
        exponents = {
            name: summarise(trend.coefficients[setting, at], trend.draws[:, setting, at], self.drawing.level)
            for at, name in enumerate(SCALES, start=1)
            if name in self.names
        }
        return PowerLaw(float(np.exp(trend.at(np.zeros(2))[0][setting])), exponents)

    @cached_property
    def batch_law(self) -> PowerLaw | None:
        """Where the batch was not swept, the rates are the best for the batches that the runs used."""
        if self.batch_swept:
            return self.law(1)
        if self.trials.batch is None:
            return None
        used, centre = self.trials.batch[self.trials.best], self.places.mean(axis=0)
        if not alike(used).any():
            return PowerLaw(middle(used), {})
        # The ridge keeps rounding in the tokens from passing for a second direction.
        offsets, logs = self.places - centre, np.log(used)
        slopes = np.linalg.solve(offsets.T @ offsets + len(used) * SAME**2 * np.eye(2), offsets.T @ logs)
        exponents = {name: Estimate(float(slopes[SCALES.index(name)])) for name in self.names}
        return PowerLaw(float(np.exp(logs.mean() - centre @ slopes)), exponents)

    @cached_property
    def headroom(self) -> float | None:
        """How many times the best rate was still usable, in the middle one of the cells that met a wall."""
        room = (self.bowls.highest - self.bowls.centres[:, 0])[np.isfinite(self.bowls.highest)]
        return float(np.exp(middle(room))) if len(room) else None

    @property
    def _valley(self) -> float:
        """The power of the batch that the best rate follows, up to the best batch."""
        curvature = self.bowls.curvature
        return float(-curvature[0, 1] / curvature[0, 0]) if self.batch_swept else SQUARE_ROOT

    def settings(self, scales: dict[str, float], within: float, batch: float | None = None) -> Settings:
        """The best settings, or the best rate for a `batch` that is given.

        The rate stops rising past the best batch. A batch that was not swept may lie on either side of that.
        """
        best, draws = self.trend.at(self.place(scales))
        reach = np.exp(self.bowls.reach(within)).tolist()
        rate, rates, batch_range = best[0], draws[:, 0], None
        size = Estimate(self.batch_law.at(scales)) if self.batch_law else None
        if self.batch_swept:
            size = self.drawing.of_logs(best[1], draws[:, 1])
            batch_range = size.value * reach[1][0], size.value * reach[1][1]
        if batch is not None:
            if size is None:
                raise InputError(
                    f"{self.trials.source} does not say what batch its rates were tuned for. "
                    "State it in tokens, as in --assume batch_size=512K."
                )
            above = np.log(batch / size.value)
            slope = self._valley if above < 0 else 0.0 if self.batch_swept else SQUARE_ROOT / 2
            slopes = np.random.default_rng([self.drawing.seed, 1]).normal(slope, _RIDGE_DOUBT, len(rates))
            rate += slope * above
            rates = rates + slopes * (np.log(batch) - (draws[:, 1] if self.batch_swept else np.log(size.value)))
            size = Estimate(batch)
        lr = self.drawing.of_logs(rate, rates)
        lr_range = lr.value * reach[0][0], lr.value * min(reach[0][1], self.headroom or np.inf)
        return Settings(lr, size, lr_range, batch_range, within, self.drawing.level)

    def given_up(self, scales: dict[str, float], settings: Settings) -> Estimate[float]:
        """The share of loss by which these settings miss the best ones, whose place is uncertain."""
        best, draws = self.trend.at(self.place(scales))
        if self.batch_swept and settings.batch_size:
            # The bowl's valley is straight, so a large batch is priced on it and not at the rate that was advised.
            above = max(np.log(settings.batch_size.value) - best[1], 0)
            best = np.log([settings.lr.value, settings.batch_size.value]) + np.array([self._valley * above, 0])
        shares = np.expm1(np.minimum(self.bowls.excess(best - draws), 1))
        return summarise(middle(shares), shares, self.drawing.level)


def adviser_of(trials: Trials, drawing: Drawing) -> Adviser:
    most = int(trials.tried(trials.lr).max())
    if most < 3:
        only = "only one learning rate" if most == 1 else "at most two learning rates"
        if not alike(trials.lr).any():
            only += f", {trials.lr[0]:g},"
        raise InputError(
            f"{trials.source} has {only} for each size and token count, so it cannot show which is best. "
            "Train at least three rates, a factor of 2 apart, or use a published law, as in preset:steplaw."
        )
    swept = trials.swept()
    return Adviser(swept, fit_bowls(swept), drawing)
