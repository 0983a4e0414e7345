"""Several tasks at once: what each target needs alone, and the sizes between which the tasks disagree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.planning.accuracy import accuracy_at, at_runs, shortfall
from scaleplan.planning.optimiser import Answer, Optimiser, minimise

_STEPS = 5
_SAME_SIZE = 0.05  # e-folds
_NEGLIGIBLE = 1e-4  # of accuracy


@dataclass(frozen=True)
class Target:
    """One task's target, the planned run's chance of it, and the cheapest run that would meet it alone."""

    accuracy: float
    chance: float | None
    binds: bool
    params: float
    tokens: float
    cost: float


@dataclass(frozen=True)
class Tradeoff:
    """A run of the plan's cost. No other size does better on every task."""

    params: float
    tokens: float
    accuracy: dict[str, float]
    best_for: tuple[str, ...]


def task_fields(answer: Answer, figure: str) -> dict[str, Any]:
    """The fields of a `Plan` that speak of tasks. `figure` is the cost that is held equal along the frontier."""
    optimiser, (size, tokens) = answer.optimiser, answer.run
    return {
        "accuracy": accuracy_at(optimiser.question, size.reshape(()), tokens.reshape(()), optimiser.experts),
        "targets": _targets(answer),
        "task_frontier": _frontier(answer, figure),
    }


def _alone(optimiser: Optimiser, name: str, target: float) -> Optimiser:
    question = optimiser.question.changed(target_accuracy={name: target}, target_loss=None, loss_per_day=None)
    return Optimiser(optimiser.outlook, optimiser.experts, question)


def _targets(answer: Answer) -> dict[str, Target]:
    optimiser, found = answer.optimiser, {}
    targets = optimiser.question.target_accuracy or {}
    each = {name: _alone(optimiser, name, target) for name, target in targets.items()}
    gaps = {name: float(own.judge(*answer.run)[0, 0]) for name, own in each.items()}
    for name, own in each.items():
        alone = Answer(own, own.solve() if len(each) > 1 else answer.found)
        reached = shortfall(own.question, "new_runs", *answer.run, own.experts) <= 0
        found[name] = Target(
            targets[name],
            chance=float(reached.mean()) if optimiser.outlook.fit.draws else None,
            binds=gaps[name] >= max(gaps.values()) - _NEGLIGIBLE,
            params=alone.params,
            tokens=float(alone.run[1][0]),
            cost=alone.cost(own.question.cost),
        )
    return found


def _frontier(answer: Answer, figure: str) -> tuple[Tradeoff, ...]:
    optimiser = answer.optimiser
    laws = {name: law for name, law in optimiser.question.laws.items() if law.forecastable}
    if len(laws) < 2:
        return ()
    region = optimiser.region.capped(figure, np.array([[answer.cost(figure)]]))
    best = {name: minimise(region, _alone(optimiser, name, 1.0).centre) for name in laws}
    own_sizes = {name: float(np.log(found.size[0, 0])) for name, found in best.items()}
    between = np.linspace(min(own_sizes.values()), max(own_sizes.values()), _STEPS).tolist()
    # Tasks whose best sizes nearly coincide share a row, and the steps between fill only real gaps.
    places: list[float] = []
    for place in (*own_sizes.values(), *between):
        if all(abs(place - other) > _SAME_SIZE * (1 if place in own_sizes.values() else 3) for other in places):
            places.append(place)
    grid = np.sort(places)
    size = region.size(grid)
    # Where a task would stop early, as with data that is repeated too often, so do the sizes near it.
    order = sorted(laws, key=own_sizes.__getitem__)
    used = [float(best[name].tokens[0, 0] / region.tokens(best[name].size)[0, 0]) for name in order]
    tokens = region.tokens(size[:, None])[:, 0] * np.interp(grid, sorted(own_sizes.values()), used)
    log_loss = at_runs(optimiser.question, size, tokens, optimiser.experts)
    accuracy: dict[str, Floats] = {name: law.accuracy("centre", log_loss)[0] for name, law in laws.items()}
    if max(np.ptp(values) for values in accuracy.values()) < _NEGLIGIBLE:
        return ()
    return tuple(
        Tradeoff(
            float(size[row] * region.family.expansion),
            float(tokens[row]),
            {name: float(values[row]) for name, values in accuracy.items()},
            tuple(name for name, values in accuracy.items() if values.argmax() == row),
        )
        for row in range(len(grid))
    )
