"""`Comparison`: which of several recipes is better at the target scale, and by how much compute."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.checks.optima import frontier, run_scales
from scaleplan.estimate import Estimate, summarise
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.result import Result

MULTIPLIER_LIMIT = 1000.0
"""Multipliers are followed this far up and down. At the limit, the baseline may never catch up."""

_CLEAR_WIN = 0.8
_CLEAR_GAP = 0.005  # curves cross only if each is somewhere ahead by this much log loss
_STEPS = 25


@dataclass(frozen=True)
class Contender:
    """One group at its best size for the target. All but `name`, `runs` and `loss` are against the baseline."""

    name: str
    runs: int
    loss: Estimate[float]
    multiplier: Estimate[float]
    """The compute that the baseline needs to match this group, over the target."""
    win_probability: float | None
    best_probability: float | None
    """The chance that it beats every other group."""
    crossover: Estimate[float] | None
    """The compute at which the two curves cross, if they do between the smallest run and far past the target."""
    crossover_probability: float | None


@dataclass(frozen=True)
class Outcome:
    """The winner by one loss."""

    loss: str
    winner: str
    probability: float | None


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    view = "comparison"

    by: str
    compute: float
    baseline: str
    winner: str
    groups: tuple[Contender, ...]
    outcomes: tuple[Outcome, ...]
    """By the main loss first, then by each other loss in the table."""
    shared: tuple[str, ...]
    level: float
    findings: tuple[Finding, ...]
    fits: Mapping[str, Fit] = field(repr=False)


def contenders(fits: Mapping[str, Fit], baseline: str, compute: float) -> list[Contender]:
    """Row 0 of each frontier is the point forecast, and the other rows are the paired draws."""
    level, shifts = fits[baseline].level, np.linspace(-1, 1, _STEPS) * np.log(MULTIPLIER_LIMIT)
    smallest = max(float(run_scales(fit, fit.sample).min()) for fit in fits.values() if fit.sample)
    lower = np.arange(shifts[0], np.log(smallest / compute), shifts[0] - shifts[2])[:0:-1]
    grid = np.concatenate([lower, shifts])
    curves = {name: frontiers(fit, compute * np.exp(grid)) for name, fit in fits.items()}
    at_target = {name: curve[:, len(lower) + _STEPS // 2] for name, curve in curves.items()}
    leader = np.argmin(list(at_target.values()), axis=0)
    in_range, found = grid >= min(np.log(smallest / compute), 0), []

    def estimate(values: Floats) -> Estimate[float]:
        return summarise(float(values[0]), values[1:] if len(values) > 1 else None, level)

    def chance(events: Bools) -> float | None:
        return float(np.mean(events[1:])) if len(events) > 1 else None

    for index, (name, fit) in enumerate(fits.items()):
        catch_up = _first_zero(curves[baseline][:, len(lower) :] - at_target[name][:, None], shifts)
        ahead = at_target[name] < at_target[baseline]
        multiplier = np.exp(np.where(np.isnan(catch_up), np.where(ahead, shifts[-1], shifts[0]), catch_up))
        gaps = (curves[name] - curves[baseline])[:, in_range]
        crossing, rival = compute * np.exp(_first_zero(gaps, grid[in_range])), name != baseline
        crosses = (gaps.min(axis=1) < -_CLEAR_GAP) & (gaps.max(axis=1) > _CLEAR_GAP)
        found.append(
            Contender(
                name,
                fit.sample.run_count if fit.sample else 0,
                estimate(np.exp(at_target[name])),
                estimate(multiplier) if rival else Estimate(1.0, 1.0, 1.0),
                chance(ahead) if rival else None,
                chance(leader == index),
                estimate(crossing[crosses]) if rival and crosses[0] else None,
                chance(crosses) if rival else None,
            )
        )
    return found


def outcome(loss: str, fits: Mapping[str, Fit], compute: float) -> Outcome:
    leader = np.argmin([frontiers(fit, np.array([compute]))[:, 0] for fit in fits.values()], axis=0)
    return Outcome(loss, list(fits)[leader[0]], float(np.mean(leader[1:] == leader[0])) if len(leader) > 1 else None)


def changing_winner(outcomes: Sequence[Outcome]) -> list[Finding]:
    """Only a clear win by another group counts, or a tie would change its winner with every loss."""
    main = outcomes[0]
    others = [each for each in outcomes[1:] if each.winner != main.winner and (each.probability or 1) >= _CLEAR_WIN]
    if not others:
        return []
    wins = "; ".join(
        f"{winner} on {', '.join(each.loss for each in others if each.winner == winner)}"
        for winner in dict.fromkeys(each.winner for each in others)
    )
    message = f"The winner changes with the loss: {main.winner} on {main.loss}; {wins}. Go by the one you need."
    return [Finding("winner-changes", message)]


def frontiers(fit: Fit, budgets: Floats) -> Floats:
    """The point forecast's frontier, and then each draw's."""
    return np.concatenate([frontier(fit, surfaces, budgets) for surfaces in (fit.centre, fit.draws) if surfaces])


def _first_zero(curves: Floats, grid: Floats) -> Floats:
    """Where each row first changes sign; NaN where it never does."""
    with np.errstate(all="ignore"):
        changes = curves[:, :-1] * curves[:, 1:] <= 0
        step, rows = changes.argmax(axis=1), np.arange(len(curves))
        before, after = curves[rows, step], curves[rows, step + 1]
        place = grid[step] + np.nan_to_num(before / (before - after)) * np.diff(grid)[step]
    return np.where(changes.any(axis=1), place, np.nan)
