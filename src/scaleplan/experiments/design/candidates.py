"""The runs that could be bought: a grid of round sizes and lengths, or the rows of a pool."""

from typing import NamedTuple

import numpy as np
import polars as pl

from scaleplan.arrays import Bools, Floats
from scaleplan.experiments.design.belief import Belief, Spots
from scaleplan.experiments.design.brief import Brief

_RATIOS = (5.0, 160.0)
_CREDIBLE_RATIOS = (3.0, 500.0)
_MARGIN = 3.0
_LADDER = np.outer(10.0 ** np.arange(1, 19), [1, 2, 5]).ravel()
_DEPTH = 3000.0  # runs this much cheaper than the dearest say nothing more about it
_SAME_SIZE = 0.3  # e-folds within which a size that was already trained replaces a round one
_SAME_RUN = 0.01  # batches round a run's tokens
_CLOSE_RUN = 0.1  # and so does the grid
_MOST_SIZES = 64


class Candidates(NamedTuple):
    spots: Spots
    table: pl.DataFrame
    """`params`, `tokens` and `flops`, with whatever else a pool says of them."""

    def take(self, which: np.ndarray) -> "Candidates":
        index = np.arange(self.table.height)[which]
        return Candidates(self.spots.take(index), self.table[index])


def allowed(brief: Brief, belief: Belief, pool: Candidates | None) -> Candidates:
    """Those within the brief's limits that have not been run."""
    found = pool or _grid(brief, belief)
    size, tokens, flops = found.spots
    keep = (
        (flops <= brief.target)
        & (tokens <= (brief.unique_tokens or np.inf))
        & ~_near(found.spots, belief.done.joined(belief.swept), _SAME_RUN if pool else _CLOSE_RUN)
    )
    if pool:
        ratio = tokens / size
        keep &= (ratio >= brief.min_tokens_per_param) & (ratio <= (brief.max_tokens_per_param or np.inf))
        if brief.sizes:
            # People write 124M for 124,439,808.
            keep &= _gap(found.table["params"].to_numpy(), np.array(brief.sizes)) < 0.02
    return found.take(keep)


def _near(spots: Spots, others: Spots, within: float) -> Bools:
    """Which of `spots` have the size and tokens of one of `others`: surely if within half of `within` e-folds."""

    def cells(of: Spots, across: int = 0, up: int = 0) -> np.ndarray:
        size, tokens = np.rint(np.log([of.size, of.tokens]) / (within / 2)).astype(np.int64)
        return np.asarray((size + across << 32) + tokens + up)

    return np.isin(cells(spots), np.concatenate([cells(others, x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]))


def _grid(brief: Brief, belief: Belief) -> Candidates:
    least, most = _ratio_range(brief, belief)
    ratios = np.geomspace(least, most, min(round(2 * np.log2(most / least)), 40) + 1)
    sizes = np.array(brief.sizes) if brief.sizes else _ladder(belief.done.size)
    size, ratio = (axis.ravel() for axis in np.meshgrid(sizes, ratios, indexing="ij"))
    tokens = np.clip(_rounded(size * ratio), np.ceil(size * least), np.floor(size * most))
    size, tokens = np.unique([size, np.maximum(tokens, 1)], axis=1)
    spots = Spots(size, tokens, belief.fit.flops_rule.per_token(size) * tokens)
    within = (spots.flops <= min(brief.budget, brief.target)) & (tokens <= (brief.unique_tokens or np.inf))
    if not brief.sizes and within.any():
        spots = spots.take(spots.flops >= spots.flops[within].max() / _DEPTH)
    return Candidates(spots, pl.DataFrame({**spots.points, "flops": spots.flops}))


def _ratio_range(brief: Brief, belief: Belief) -> tuple[float, float]:
    """Tokens per parameter. An end that is not stated lies well beyond the best ratio, and beyond the other end."""
    best = belief.best_run(min(brief.budget, brief.target))
    ratio = float(np.clip(best.tokens[0] / best.size[0], *_CREDIBLE_RATIOS))
    least, most = brief.min_tokens_per_param, brief.max_tokens_per_param
    return (
        least or min(_RATIOS[0], ratio / _MARGIN, (most or np.inf) / _MARGIN),
        most or max(_RATIOS[1], ratio * _MARGIN, least * _MARGIN),
    )


def _ladder(trained: Floats) -> Floats:
    """Round sizes. One that has been trained is known to work, and so stands in for its neighbour."""
    trained = np.unique(trained.round())
    if not 0 < len(trained) <= _MOST_SIZES:
        return _LADDER
    return np.union1d(trained, _LADDER[_gap(_LADDER, trained) > _SAME_SIZE])


def _gap(sizes: Floats, others: Floats) -> Floats:
    return np.asarray(np.abs(np.log(sizes[:, None] / others)).min(axis=1))


def _rounded(values: Floats) -> Floats:
    """Whole numbers with two significant digits."""
    unit = 10.0 ** np.maximum(np.floor(np.log10(values)) - 1, 0)
    return np.asarray(np.round(values / unit) * unit)
