"""The valley of each IsoFLOP profile (approach 2 of Hoffmann et al. 2022).

As in Porian et al. 2024, each profile is shaken by its noise many times, and the bottom is interpolated each time. A
profile is lopsided unless alpha equals beta, so a parabola would misplace it. The curve used here is
E + A/N^alpha + B N^beta, which is a Chinchilla surface's own profile.
"""

from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.checks.trend import line_through
from scaleplan.costs.flops import FlopsRule
from scaleplan.estimate import Estimate, summarise
from scaleplan.fitting.sample import Sample, size_groups

BUDGET_TOLERANCE = 0.15
"""Runs whose compute differs by less than this are of one budget."""

_FULL_PROFILE = 5
_SHAKES = 500
_USUAL_NOISE = 0.003
_GAP_SHARE = 1 / 3  # a bottom that lies in a wide gap between sizes counts as uncertain by this share of the gap


@dataclass(frozen=True)
class Profile:
    """One budget. Where it has no valley, `reason` says why."""

    compute: float
    rows: tuple[int, ...]
    params: Estimate[float] | None = None
    tokens: float | None = None
    loss: float | None = None
    reason: str | None = None


def group_budgets(log_compute: Floats, log_size: Floats) -> list[Ints]:
    """The rows of each budget that has three sizes. The tightest crowds are taken first, so strays cannot chain."""
    left, groups, width = np.argsort(log_compute, kind="stable"), [], np.log1p(BUDGET_TOLERANCE)
    while len(left) >= 3:
        values = log_compute[left]
        ends = np.searchsorted(values, values + width, side="right")
        start = int(np.argmax(ends - np.arange(len(left)) - (values[ends - 1] - values)))
        members, left = left[start : ends[start]], np.delete(left, slice(start, ends[start]))
        if len(members) < 3:
            break
        if _sizes(log_size[members]).max() >= 2:
            groups.append(members)
    # Beside full profiles, a few runs that happen to share a budget are no profile.
    sizes = [_sizes(log_size[members]).max() + 1 for members in groups]
    full = [
        members for members, count in zip(groups, sizes, strict=True) if count >= min(_FULL_PROFILE, max(sizes) / 3)
    ]
    return sorted(full, key=lambda members: log_compute[members[0]])


def _sizes(log_size: Floats) -> Ints:
    """Shapes of nearly one size are one size, or the difference between them would pose as a slope."""
    return size_groups(log_size, max(float(np.ptp(log_size)) / 25, 1e-3))


class Valley:
    """One profile. `log_loss` has already been moved to the profile's common budget."""

    def __init__(self, log_size: Floats, log_loss: Floats, exponents: tuple[float, float]) -> None:
        size, (self.alpha, self.beta) = _sizes(log_size), exponents
        self.counts = np.bincount(size)
        self.sizes = np.bincount(size, log_size) / self.counts
        self.loss = np.exp(np.bincount(size, log_loss) / self.counts)
        self.lowest = int(self.loss.argmin())
        self.at_edge = self.lowest in (0, len(self.sizes) - 1)
        # The five sizes around the bottom show whether it is a valley at all, and how noisy the profile is.
        near = np.abs(size - np.clip(self.lowest, 2, max(len(self.sizes) - 3, 2))) <= 2
        design, loss = self._terms(log_size[near] - self.sizes[self.lowest]), np.exp(log_loss[near])
        fitted = np.linalg.lstsq(design, loss)[0]
        self.convex = bool(self.alpha**2 * fitted[1] + self.beta**2 * fitted[2] > 0)
        self.squares, self.spare = float(np.square(design @ fitted / loss - 1).sum()), len(loss) - 3

    def _terms(self, offsets: Floats) -> Floats:
        return np.stack([np.ones_like(offsets), np.exp(-self.alpha * offsets), np.exp(self.beta * offsets)], axis=-1)

    def bottoms(self, noise: float, random: np.random.Generator) -> tuple[Floats, Floats]:
        """The log size and the loss at the bottom of each shaken profile that is not lowest at its edge."""
        shakes = noise / np.sqrt(self.counts) * random.standard_normal((_SHAKES, len(self.loss)))
        losses = self.loss * np.exp(np.vstack([shakes, -shakes]))
        lowest = losses.argmin(axis=1)
        inside = (lowest > 0) & (lowest < len(self.loss) - 1)
        three, origin = lowest[inside, None] + np.arange(-1, 2), self.sizes[lowest[inside]]
        design = self._terms(self.sizes[three] - origin[:, None])
        measured = np.take_along_axis(losses[inside], three, axis=1)
        curve = np.linalg.solve(design, measured[:, :, None])[:, :, 0]
        offset = np.log(self.alpha * curve[:, 1] / (self.beta * curve[:, 2])) / (self.alpha + self.beta)
        bottom = np.vecdot(self._terms(offset), curve)
        # On an even grid a bottom lies at most an eighth of the rise below the best run. Far more is invention.
        sound = measured[:, 1] - bottom <= 0.5 * (measured.max(axis=1) - measured[:, 1])
        return (origin + offset)[sound], bottom[sound]

    @property
    def gap(self) -> float:
        return float(np.diff(self.sizes[self.lowest - 1 : self.lowest + 2]).max())


def find_valleys(
    sample: Sample,
    log_compute: Floats,
    groups: list[Ints],
    exponents: tuple[float, float],
    slopes: Floats,
    rule: FlopsRule,
    *,
    draws: int,
    level: float,
    random: np.random.Generator,
) -> tuple[list[Profile], tuple[Floats, Floats] | None]:
    """The profiles, and lines through their valleys. `slopes` is each row's d ln L / d ln D, to even out budgets."""
    log_size, budgets = np.log(sample.points["params"]), [float(log_compute[members].mean()) for members in groups]
    log_loss = np.log(sample.loss)
    valleys = [
        Valley(log_size[rows], log_loss[rows] + slopes[rows] * (budget - log_compute[rows]), exponents)
        for rows, budget in zip(groups, budgets, strict=True)
    ]
    levels = sorted(valley.squares / valley.spare for valley in valleys if valley.spare and not valley.at_edge)
    usual = levels[len(levels) // 2] if levels else _USUAL_NOISE**2

    profiles, points = [], []
    for rows, budget, valley in zip(groups, budgets, valleys, strict=True):
        # A profile has few runs to show its noise, so it borrows four runs' worth from the others.
        places, losses = valley.bottoms(float(np.sqrt((valley.squares + 4 * usual) / (valley.spare + 4))), random)
        compute, cited = float(np.exp(budget)), tuple(sample.rows[rows].tolist())
        faults = {
            "lowest at its edge": valley.at_edge,
            "concave": not valley.convex,
            "too noisy or too uneven": len(places) < _SHAKES,
        }
        if reason := next((fault for fault, present in faults.items() if present), None):
            profiles.append(Profile(compute, cited, reason=reason))
            continue
        place = float(np.median(places))
        params = summarise(float(np.exp(place)), np.exp(places) if draws else None, level)
        profiles.append(
            Profile(compute, cited, params, compute / float(rule.per_token(params.value)), float(np.median(losses)))
        )
        points.append((budget, place, float(places.std()) * 2 * _SHAKES / len(places), _GAP_SHARE * valley.gap))
    return profiles, _lines(np.array(points), draws, random) if len(points) >= 2 else None


def _lines(points: Floats, draws: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """The valleys' line, then draws of it, which spread as far as the noise or the scatter about the line demands."""
    budgets, places, errors, gaps = points.T
    weights, spare = 1 / (errors**2 + gaps**2), len(places) - 2
    slope, intercept = line_through(budgets, places, weights)
    misfit = float(weights @ np.square(places - intercept - slope * budgets))
    scatter = np.sqrt(misfit / random.chisquare(spare, (draws, 1)) / weights) if spare else 0.0
    shaken = places + np.maximum(errors, scatter) * random.standard_normal((draws, len(places)))
    return line_through(budgets, np.vstack([places, shaken]), weights)
