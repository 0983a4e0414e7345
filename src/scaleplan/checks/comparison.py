"""`Comparison`: which of several recipes is better at the target scale, and by how much compute."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.checks.optima import frontier, run_scales
from scaleplan.estimate import Estimate, summarise_stack
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.result import Result

MULTIPLIER_LIMIT = 1000.0
"""Multipliers are followed this far up and down. At the limit, the baseline may never catch up."""

_CLEAR_WIN = 0.8
_CLEAR_MULTIPLIER = 1.5  # stands in where there are no draws
_CLEAR_GAP = 0.005  # curves cross only if each is somewhere ahead by this much log loss
_STEPS = 25
_SHIFTS = np.linspace(-1, 1, _STEPS) * np.log(MULTIPLIER_LIMIT)

Curves = Callable[[Floats], Floats]
"""From budgets to what a group reaches with each, lower being better: the point forecast, and then each draw."""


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
    """The winner by one column: a loss or a task."""

    metric: str
    winner: str
    probability: float | None
    runner_up: str
    multiplier: Estimate[float]
    """The compute that the runner-up needs to match the winner, over the target."""


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    view = "comparison"

    by: str
    compute: float
    baseline: str
    winner: str
    groups: tuple[Contender, ...]
    outcomes: tuple[Outcome, ...]
    """By the main loss first, then by each other loss in the table, then by its tasks."""
    shared: tuple[str, ...]
    level: float
    findings: tuple[Finding, ...]
    fits: Mapping[str, Fit] = field(repr=False)


def contenders(fits: Mapping[str, Fit], baseline: str, compute: float) -> list[Contender]:
    """Row 0 of each frontier is the point forecast, and the other rows are the paired draws."""
    level = fits[baseline].level
    smallest = max(float(run_scales(fit, fit.sample).min()) for fit in fits.values() if fit.sample)
    lower = np.arange(_SHIFTS[0], np.log(smallest / compute), _SHIFTS[0] - _SHIFTS[2])[:0:-1]
    grid = np.concatenate([lower, _SHIFTS])
    curves = {name: frontiers(fit, compute * np.exp(grid)) for name, fit in fits.items()}
    at_target = {name: curve[:, len(lower) + _STEPS // 2] for name, curve in curves.items()}
    leader = np.argmin(list(at_target.values()), axis=0)
    in_range, found = grid >= min(np.log(smallest / compute), 0), []

    for index, (name, fit) in enumerate(fits.items()):
        multiplier = _multipliers(at_target[name], curves[baseline][:, len(lower) :])
        gaps = (curves[name] - curves[baseline])[:, in_range]
        crossing, rival = compute * np.exp(_first_zero(gaps, grid[in_range])), name != baseline
        crosses = (gaps.min(axis=1) < -_CLEAR_GAP) & (gaps.max(axis=1) > _CLEAR_GAP)
        found.append(
            Contender(
                name,
                fit.sample.run_count if fit.sample else 0,
                summarise_stack(np.exp(at_target[name]), level),
                summarise_stack(multiplier, level) if rival else Estimate(1.0, 1.0, 1.0),
                _chance(at_target[name] < at_target[baseline]) if rival else None,
                _chance(leader == index),
                summarise_stack(crossing[crosses], level) if rival and crosses[0] else None,
                _chance(crosses) if rival else None,
            )
        )
    return found


def outcome(metric: str, groups: Mapping[str, Curves], compute: float, level: float) -> Outcome:
    names, reached = list(groups), np.array([curves(np.array([compute]))[:, 0] for curves in groups.values()])
    first, second = np.argsort(reached[:, 0], kind="stable")[:2]
    multiplier = _multipliers(reached[first], groups[names[second]](compute * np.exp(_SHIFTS)))
    chance = _chance(reached.argmin(axis=0) == first)
    return Outcome(metric, names[first], chance, names[second], summarise_stack(multiplier, level))


def _multipliers(reached: Floats, chasing: Floats) -> Floats:
    """How many times the target it takes the `chasing` curves, which are over `_SHIFTS`, to match what was reached."""
    catch_up, behind = _first_zero(chasing - reached[:, None], _SHIFTS), chasing[:, _STEPS // 2] > reached
    return np.exp(np.where(np.isnan(catch_up), np.where(behind, _SHIFTS[-1], _SHIFTS[0]), catch_up))


def _chance(events: Bools) -> float | None:
    return float(np.mean(events[1:])) if len(events) > 1 else None


def changing_winner(outcomes: Sequence[Outcome]) -> list[Finding]:
    """Only a clear win by another group counts, or a tie would change its winner with every loss."""
    main = outcomes[0]
    others = [each for each in outcomes[1:] if each.winner != main.winner and _is_clear(each)]
    if not others:
        return []
    wins = "; ".join(
        f"{winner} on {', '.join(each.metric for each in others if each.winner == winner)}"
        for winner in dict.fromkeys(each.winner for each in others)
    )
    message = f"The winner changes with the metric: {main.winner} on {main.metric}; {wins}. Go by the one you need."
    return [Finding("winner-changes", message)]


def _is_clear(win: Outcome) -> bool:
    return win.multiplier.value >= _CLEAR_MULTIPLIER if win.probability is None else win.probability >= _CLEAR_WIN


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
