"""`Design`: the runs to buy, and what they are expected to teach."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from scaleplan.errors import InputError
from scaleplan.experiments.design.belief import Belief, Spots
from scaleplan.experiments.design.brief import Brief
from scaleplan.experiments.design.candidates import Candidates, allowed
from scaleplan.experiments.design.choice import GAP, choose
from scaleplan.experiments.design.constants import IN_A_POOL, ON_A_GRID
from scaleplan.experiments.design.doubts import doubts_of_design, nothing_to_buy
from scaleplan.experiments.design.naming import Taken, labelled
from scaleplan.experiments.design.precision import REHEARSALS, Precision, expected_precision, noise_of, precision_of
from scaleplan.files import PathLike
from scaleplan.finding import Finding
from scaleplan.result import Result
from scaleplan.runs.sources import refuse_to_lose_runs, refuse_to_replace
from scaleplan.runs.writing import write_table

_RUNS = 32  # from 30 on, the default method lets clean runs overrule its priors
_RUNS_OF_A_POOL = 64
_REPEATS = 2
_FEWEST_WITH_REPEATS = 12
_LARGER = (3, 10)
_STEADY_TABLE = 100  # with more real rows than this, rehearsals are slow and differ less


class NothingToBuyError(InputError):
    """No candidate is both allowed and affordable. A loop of designs ends here."""


class Problem(NamedTuple):
    brief: Brief
    belief: Belief
    pool: Candidates | None = None


@dataclass(frozen=True, eq=False)
class Design(Result):
    """The expected intervals take a few fits each, and are worked out when they are first asked for."""

    view = "design"

    budget: float
    target: float
    flops: float
    """Of all the runs together. It never exceeds the budget."""
    findings: tuple[Finding, ...]
    table: pl.DataFrame = field(repr=False)
    """`run`, `params`, `tokens`, `flops`, `seed`, `purpose` (fit, repeat or validate), and a pool's other columns."""
    spots: Spots = field(repr=False)
    problem: Problem = field(repr=False)
    sources: tuple[str, ...] = field(default=(), repr=False)

    @property
    def level(self) -> float:
        return self.problem.belief.fit.level

    @property
    def noise(self) -> float:
        """The scatter of log loss that the expected intervals assume."""
        return self.problem.brief.noise or noise_of(self.problem.belief.fit)

    @cached_property
    def now(self) -> Precision | None:
        """What the runs so far give, if they can be fitted."""
        return precision_of(self.problem.belief.fit, self.target)

    @cached_property
    def after(self) -> Precision | None:
        """What a fit is expected to give with the new runs, unless they are still too few."""
        return expected_precision(self.problem.belief, self.spots, self.target, self.noise)

    @cached_property
    def larger(self) -> tuple[Precision, ...]:
        """The same for 3 and 10 times the budget, as far as the limits let that be spent. They may be no narrower."""
        belief, found, spent = self.problem.belief, [], self.flops
        rehearsals = 1 if belief.fit.runs_used > _STEADY_TABLE else REHEARSALS
        for times in _LARGER:
            brief = replace(self.problem.brief, budget=times * self.budget)
            spots = _chosen(self.problem._replace(brief=brief))[0].spots
            if spots.flops.sum() > 1.2 * spent:
                found.append(expected_precision(belief, spots, self.target, self.noise, rehearsals))
                spent = spots.flops.sum()
        return tuple(filter(None, found))

    def save(self, path: PathLike) -> None:
        """Write the table as CSV, or as the path's ending says: .tsv, .json, .jsonl, .parquet or .xlsx."""
        refuse_to_replace(path, self.sources)
        refuse_to_lose_runs(path)
        write_table(self.table, path)

    def public(self) -> dict[str, Any]:
        derived = {name: getattr(self, name) for name in ("level", "noise", "now", "after", "larger")}
        return {"runs": self.table.to_dicts(), **derived, **super().public()}


def make_design(problem: Problem, taken: Taken) -> Design:
    chosen, purposes = _chosen(problem)
    brief, spots = problem.brief, chosen.spots
    findings = tuple(doubts_of_design(brief, problem.belief, spots))
    table = labelled(chosen.table, purposes, taken)
    return Design(brief.budget, brief.target, float(spots.flops.sum()), findings, table, spots, problem)


def _chosen(problem: Problem) -> tuple[Candidates, list[str]]:
    """Cheapest first, so that a fault in the trainer shows before much is spent."""
    brief, belief, pool = problem
    candidates, count = allowed(*problem), brief.count or (_RUNS_OF_A_POOL if pool else _RUNS)
    repeats = brief.repeats
    if repeats is None:
        has_repeats = belief.done.distinct < len(belief.done.flops)
        repeats = 0 if pool or count < _FEWEST_WITH_REPEATS or has_repeats else _REPEATS
    bought = choose(
        belief, candidates.spots, brief.budget, brief.target, count, repeats, IN_A_POOL if pool else ON_A_GRID
    )
    if not bought:
        raise NothingToBuyError(nothing_to_buy(brief, candidates.spots))
    places = np.array(sorted(bought, key=lambda run: (candidates.spots.flops[run], run)))
    chosen = candidates.take(places)
    largest = chosen.spots.flops > belief.done.joined(chosen.spots).flops.max() / GAP
    purposes = np.where(np.diff(places, prepend=-1) == 0, "repeat", np.where(largest, "validate", "fit"))
    return chosen, purposes.tolist()
