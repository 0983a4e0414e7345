"""The critical batch size of McCandlish et al. 2018, and what a batch costs.

To reach one loss, a batch B takes 1 + B/critical times the fewest tokens, and 1 + critical/B times the fewest updates.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints, middle
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.forecasts.hparams.advice import Adviser, Drawing
from scaleplan.forecasts.hparams.trend import Prior, fit_trend
from scaleplan.forecasts.hparams.trials import alike
from scaleplan.quantities import format_quantity

_USUAL_ERROR = 0.05
"""Of a token count at which a loss is reached. It counts as one more point."""
_SEARCHED = np.log(100)
_GRID = np.linspace(0, 1, 201)
_STRAIGHTENING = -0.3
"""Loss is nearly linear in tokens to this power."""
_PRIOR = Prior(np.array([[0.0, 0.5]]), np.array([[0.2, 0.3]]))
_MOST_LEVELS = 8


@dataclass(frozen=True)
class BatchCost:
    """To reach one loss. The ratios are to the fewest that any batch needs."""

    batch_size: float
    tokens_ratio: Estimate[float]
    updates_ratio: Estimate[float]
    tokens: float | None
    updates: float | None


@dataclass(frozen=True)
class Critical:
    """`method` is `sweep`, `steps` or `gradient-norms`. `measured` pairs batches with the tokens that they needed."""

    batch_size: Estimate[float]
    method: str
    least_tokens: float | None
    least_updates: float | None
    costs: tuple[BatchCost, ...]
    measured: tuple[tuple[float, float], ...] = ()


class Measure(NamedTuple):
    """A log critical batch, with draws of it where its uncertainty is known."""

    method: str
    value: float
    draws: Floats | None
    least_tokens: float | None = None
    measured: tuple[tuple[float, float], ...] = ()
    findings: tuple[Finding, ...] = ()

    def priced(self, batches: list[float], drawing: Drawing) -> Critical:
        size, least = float(np.exp(self.value)), self.least_tokens
        whole = Estimate(size) if self.draws is None else drawing.of_logs(self.value, self.draws)

        def cost(batch: float) -> BatchCost:
            ends = [end for end in (whole.low, whole.high) if end]
            tokens = least and least * (1 + batch / size)
            return BatchCost(
                batch,
                Estimate(1 + batch / size, *(1 + batch / end for end in reversed(ends))),
                Estimate(1 + size / batch, *(1 + end / batch for end in ends)),
                tokens,
                tokens and tokens / batch,
            )

        costs = tuple(map(cost, sorted(set(batches))))
        return Critical(whole, self.method, least, least and least / size, costs, self.measured)


def from_steps(batch: Floats, tokens: Floats, drawing: Drawing) -> Measure:
    """From the tokens that each batch needed to reach one loss."""
    _require_two(batch)
    value, least, grid, odds = _knee(batch, tokens)
    if not grid[1] < value < grid[-2]:
        cause = "tokens do not rise with the batch, so every batch is far below the critical one. Add larger batches"
        if value <= grid[1]:
            cause = "steps do not fall with the batch, so every batch is far above the critical one. Add smaller ones"
        raise InputError(f"No critical batch size can be placed: the {cause}.")
    draws = np.random.default_rng(drawing.seed).choice(grid, drawing.draws, p=odds)
    findings = []
    if not batch.min() <= np.exp(value) <= batch.max():
        span = f"{format_quantity(batch.min())} to {format_quantity(batch.max())}"
        message = f"The critical batch lies outside those measured, {span}. Measure one on its other side."
        findings.append(Finding("critical-outside", message))
    measured = tuple(sorted(zip(batch.tolist(), tokens.tolist(), strict=True)))
    return Measure("steps", value, draws, least, measured, tuple(findings))


def from_norms(batch: Floats, squared: Floats, drawing: Drawing) -> Measure:
    """The simple noise scale. A gradient's expected squared norm is the true one's, plus its noise over the batch."""
    _require_two(batch)
    group = alike(batch)
    counts = np.bincount(group)
    sizes, means = np.bincount(group, batch) / counts, np.bincount(group, squared) / counts
    design = np.column_stack([np.ones(len(sizes)), sizes[0] / sizes])
    weights = np.sqrt(counts) / means
    solver = np.linalg.pinv(design * weights[:, None]) * weights
    signal, noise = solver @ means
    if noise <= 1e-9 * signal:
        raise InputError("The gradient norms do not fall as the batch grows, so they show no noise. Check the order.")
    if signal <= 1e-9 * noise:
        raise InputError(
            "The squared gradient norms fall as fast as the batch grows, so they show nothing but noise. "
            "Measure a larger batch, or average more steps."
        )
    value = float(np.log(sizes[0] * noise / signal))
    if (freedom := len(batch) - 2) < 1:
        return Measure("gradient-norms", value, None)
    # Each batch's own spread where all were measured often, since small batches are the noisier.
    random, fitted = np.random.default_rng(drawing.seed), design @ [signal, noise]
    misses = np.bincount(group, (squared / fitted[group] - 1) ** 2)
    if counts.min() > 2:
        errors = np.sqrt(misses / (counts - 1)) * random.standard_t(counts - 1, (drawing.draws, len(counts)))
    else:
        errors = random.normal(size=(drawing.draws, len(counts)))
        errors *= np.sqrt(misses.sum() / random.chisquare(freedom, (drawing.draws, 1)))
    signals, noises = np.maximum(solver @ (means + fitted * errors / np.sqrt(counts)).T, 1e-9 * signal)
    draws = np.log(sizes[0] * noises / signals).clip(value - _SEARCHED, value + _SEARCHED)
    return Measure("gradient-norms", value, draws)


def from_sweep(adviser: Adviser, scales: dict[str, float]) -> Measure | None:
    """Where one model was swept at several token counts: measured at each shorter run's loss, and carried on."""
    trials, found = adviser.trials, []
    if trials.batch is None or not adviser.batch_swept or "tokens" not in scales:
        return None
    lengths, model = trials.scales["tokens"], trials.model[trials.cell]
    for runs in groups(model, np.flatnonzero(trials.stable)):
        shorter = sorted(set(trials.cell[runs].tolist()), key=lengths.__getitem__)[:-1]
        for cell in shorter[:: len(shorter) // _MOST_LEVELS + 1]:
            curves = trials.batch[runs], lengths[trials.cell[runs]], trials.loss[runs]
            batch, tokens = tokens_to_reach(*curves, trials.loss[trials.best[cell]])
            # Batches below the best one lose for other reasons, which this law does not describe.
            if len(batch) and len(batch) - (first := int(tokens.argmin())) >= 3:
                value, _, grid, odds = _knee(batch[first:], tokens[first:])
                if grid[1] < value < grid[-2]:
                    found.append([*adviser.places[cell], value, odds @ (grid - value) ** 2])
    if not found:
        return None
    table = np.array(found)
    trend = fit_trend(table[:, :2], table[:, 2:3], table[:, 3:, None], _PRIOR, *adviser.drawing[1:])
    (value,), draws = trend.at(adviser.place(scales))
    best = adviser.trend.at(adviser.place(scales))[0][1]
    return Measure("sweep", value, draws[:, 0], scales["tokens"] / (1 + float(np.exp(best - value))))


def tokens_to_reach(batch: Floats, tokens: Floats, loss: Floats, target: float) -> tuple[Floats, Floats]:
    """Each batch whose losses pass through `target`, in rising order, and the tokens at which they first do."""
    found = []
    for rows in groups(alike(batch), np.lexsort((loss, tokens))):
        rows = rows[np.diff(tokens[rows], prepend=0) > 0]
        first = int(np.argmax(loss[rows] <= target))
        around = rows[[first, max(first - 1, 0)]]
        if loss[around[0]] <= target <= loss[around[1]]:
            reached = np.interp(target, loss[around], tokens[around] ** _STRAIGHTENING) ** (1 / _STRAIGHTENING)
            found.append((middle(batch[rows]), reached))
    sizes, needed = np.reshape(found, (-1, 2)).T
    return sizes, needed


def groups(labels: Ints, rows: Ints) -> list[Ints]:
    """`rows` split by their labels, each part in its given order."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1)


def _knee(batch: Floats, tokens: Floats) -> tuple[float, float, Floats, Floats]:
    """The best log critical batch, the fewest tokens, and a grid of log critical batches with their odds."""

    def misfit(low: float, high: float) -> tuple[Floats, Floats, Floats]:
        grid = low + (high - low) * _GRID
        least = np.log(tokens) - np.log1p(batch / np.exp(grid[:, None]))
        return grid, least.mean(axis=1), least.var(axis=1) * len(batch)

    grid, least, squares = misfit(np.log(batch.min()) - _SEARCHED, np.log(batch.max()) + _SEARCHED)
    whole, odds = grid, ((squares.min() + _USUAL_ERROR**2) / (squares + _USUAL_ERROR**2)) ** (len(batch) / 2)
    for _ in range(3):
        at = int(squares.argmin())
        grid, least, squares = misfit(grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)])
    return float(grid[squares.argmin()]), float(np.exp(least[squares.argmin()])), whole, odds / odds.sum()


def _require_two(batch: Floats) -> None:
    if not len(batch) or not alike(batch).any():
        raise InputError("A critical batch size needs measurements at two or more batch sizes, best 8x or more apart.")
