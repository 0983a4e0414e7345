"""Runs whose loss is so high that they can only have diverged. A merely poor run is the fit's to weigh."""

import numpy as np

from scaleplan.arrays import Bools, Floats, Ints, middle
from scaleplan.runs import grouping
from scaleplan.runs.audit.review import FURTHER_INPUTS, Review

FAR_ABOVE = 1.5
"""Bad tuning costs a few percent of the loss, and divergence doubles it."""

WIDEST_RUNG = 5.0
"""A ladder's steps are no wider. Across a wider gap, a term that the other runs hardly show can come to rule."""

FEWEST_RUNS = 6
NEIGHBOURS = 5
MOST_PEERS = 500
BLOCK = 16_000


def leave_out_blown_up(review: Review) -> None:
    if not review.midway.any():
        return
    lowest = grouping.least(review.runs, review.loss, review.kept)
    risen = review.finals & review.logged & (review.loss > FAR_ABOVE * lowest) & ~_repeats_data(review)
    review.blew_up |= risen
    review.leave_out(risen, "diverged", "the run ended far above its own best loss, so it diverged.")


def leave_out_far_above_trend(review: Review) -> None:
    # Of a user's own inputs nothing is known, not even whether more is better.
    if set(review.inputs) - {"params", "tokens", "flops", *FURTHER_INPUTS}:
        return
    axes = [review.numbers(name) for name in review.scales]
    if "active_params" in review.sheet and "params" in review.sheet:
        axes.append(np.fmin(review.numbers("active_params"), review.numbers("params")))
    judged = review.finals & ~_repeats_data(review)
    diverged = np.zeros_like(judged)
    if not (review.by or review.mixed) and judged.all():
        diverged = _far_above_trend(axes, review.loss)
    else:
        index = np.flatnonzero(judged)
        groups = grouping.labels(review.keys(*review.by, *review.mixed)[index])
        for members in np.split(index[np.argsort(groups, kind="stable")], np.cumsum(np.bincount(groups))[:-1]):
            diverged[members] = _far_above_trend([axis[members] for axis in axes], review.loss[members])
    reason = "the loss is far above that of similar runs, so the run diverged. If it did not, add --all-rows."
    review.leave_out(diverged, "diverged", reason)


def _repeats_data(review: Review) -> Bools:
    """After many epochs a healthy run's loss does rise."""
    if "unique_tokens" not in review.sheet or "tokens" not in review.sheet:
        return np.zeros_like(review.kept)
    return review.numbers("tokens") > 4 * review.numbers("unique_tokens")


def _far_above_trend(axes: list[Floats], loss: Floats) -> Bools:
    """Far above a robust power law, and either beaten by smaller runs or alone among its neighbours."""
    diverged = np.zeros(len(loss), dtype=bool)
    if len(loss) < FEWEST_RUNS or loss.max() < FAR_ABOVE * loss.min():
        return diverged
    gap = np.log(FAR_ABOVE)
    peers = np.linspace(0, len(loss) - 1, min(len(loss), MOST_PEERS)).astype(np.int64)
    at, level = np.log([axis[peers] for axis in axes]).T, np.log(loss[peers])
    intercept, slopes = _trend(at, level)
    excess = level - intercept - at @ slopes
    bar = max(gap, 5 * 1.48 * middle(np.abs(excess)))

    def excess_of(rows: slice | Ints, precision: type = np.float64) -> Floats:
        terms = zip((loss, *axes), (1.0, *(-slopes).tolist()), strict=True)
        return np.asarray(sum(weight * np.log(axis[rows].astype(precision)) for axis, weight in terms) - intercept)

    # Single precision, in blocks that fit the cache, is five times faster at a million rows.
    with np.errstate(all="ignore"):
        blocks = [excess_of(slice(start, start + BLOCK), np.float32) > bar for start in range(0, len(loss), BLOCK)]
    suspects = np.flatnonzero(np.concatenate(blocks))
    for chunk in np.array_split(suspects, len(suspects) // 2000 + 1) if len(suspects) else ():
        offsets = at - np.log([axis[chunk] for axis in axes]).T[:, None]
        smaller = (offsets <= 0.01).all(axis=2) & (excess <= bar)
        beaten = (smaller & (level < np.log(loss[chunk, None]) - gap)).any(axis=1)
        distance = np.where(peers == chunk[:, None], np.inf, (offsets**2).sum(axis=2))
        nearby = excess[np.argsort(distance, axis=1)[:, :NEIGHBOURS]]
        # A bend in the law lifts the neighbours too and spreads them, and has more room the farther off they are.
        bend = 5 * np.ptp(nearby, axis=1) + (0.1 + 2 * np.abs(slopes.sum())) * np.sqrt(distance.min(axis=1))
        alone = excess_of(chunk) > nearby.max(axis=1) + np.maximum(gap, bend)
        shortfall = np.where(peers == chunk[:, None], np.inf, offsets.max(axis=2).clip(0))
        alone &= ~_starved(np.log(loss[chunk, None]) - level, shortfall)
        diverged[chunk] = (beaten | alone) & (excess_of(chunk) > bar)
    return diverged


def _starved(rise: Floats, shortfall: Floats) -> Bools:
    """Far short of every peer in size or data, and no higher than an exponent of one and 10% of noise would put it."""
    return np.asarray(((shortfall > np.log(WIDEST_RUNG)) & (rise < shortfall + 0.1)).all(axis=1))


def _trend(at: Floats, level: Floats) -> tuple[float, Floats]:
    """A plane through the three quarters of the points that lie lowest against it."""
    centre = at.mean(axis=0)
    design = np.column_stack([np.ones(len(at)), at - centre])
    residual, count = level, len(level) - len(level) // 4
    for _ in range(3):
        lowest = np.argsort(residual)[:count]
        # The ridge settles the slopes where all runs lie on one diagonal.
        gram = design[lowest].T @ design[lowest] + 1e-6 * np.eye(design.shape[1])
        plane = np.linalg.solve(gram, design[lowest].T @ level[lowest])
        residual = level - design @ plane
    return float(plane[0] - centre @ plane[1:]), plane[1:]
