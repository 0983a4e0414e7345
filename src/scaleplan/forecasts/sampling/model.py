"""`Model`: everything that one model's outcomes say."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from scaleplan.errors import InputError
from scaleplan.estimate import Estimate, summarise
from scaleplan.forecasts.sampling.allocation import Allocation, allocate
from scaleplan.forecasts.sampling.choosing import Choice, by_score, by_vote, choice
from scaleplan.forecasts.sampling.counts import all_wrong
from scaleplan.forecasts.sampling.curve import Curve, ladder
from scaleplan.forecasts.sampling.difficulty import MOST_REACH, infer
from scaleplan.forecasts.sampling.outcomes import Outcomes
from scaleplan.forecasts.sampling.passing import Backtest, backtest, passing
from scaleplan.forecasts.sampling.question import Question
from scaleplan.forecasts.sampling.verifier import Verifier, best_of_k, ceiling

TESTED_REACH = 100
"""How many times the samples taken the forecast has been tested to, and is drawn to."""


@dataclass(frozen=True, eq=False)
class Model:
    """`samples` is the fewest that a problem had. `solved` counts the problems with a correct sample.

    `line` is what the published law forecasts for k.

    Intervals are for new samples of these problems. `problems_error` is the standard error that the choice of problems
    adds, for those who care about others like them.
    """

    name: str
    params: float | None
    problems: int
    solved: int
    samples: int
    most_samples: int
    pass_at_k: Estimate[float]
    forecast: bool
    line: float | None
    problems_error: float
    curve: Curve
    backtest: Backtest | None
    verifier: Verifier | None
    best_of_k: Choice | None
    majority: Choice | None
    allocation: Allocation | None

    @property
    def curves(self) -> dict[str, Curve]:
        """pass@k, and each way of choosing an answer that there is a figure for."""
        ways = {"Stated verifier": self.verifier, "Best score": self.best_of_k, "Majority vote": self.majority}
        return {"pass@k": self.curve} | {name: way.curve for name, way in ways.items() if way}


def study(outcomes: Outcomes, k: int, question: Question) -> Model:
    counts, level, method = outcomes.counts, question.level, question.method
    fewest, most = int(counts.samples.min()), int(counts.samples.max())
    if k > MOST_REACH * counts.typical:
        raise InputError(
            f"k is {k:,}, but a forecast goes at most {MOST_REACH:,} times as far as the {counts.typical:,} samples "
            f"that {outcomes.name} took of a problem. Lower k."
        )
    random, ks = question.random(), ladder(max(k, TESTED_REACH * counts.typical), k, fewest)
    difficulty = infer(counts, question.draws, random)
    curve = Curve(ks, summarise(*passing(counts, difficulty, ks, method, random), level), ks > fewest)

    verifier = None
    if rates := question.rates:
        checked = Curve(ks, summarise(*best_of_k(counts, difficulty, ks, rates, method, random), level), curve.forecast)
        verifier = Verifier(*rates, checked.at(k), ceiling(counts, difficulty, rates, level, random), checked)
    normal = question.random().standard_normal((question.draws, 1))
    chosen = partial(choice, samples=counts.samples[counts.of_problem], asked=k, normal=normal, level=level)
    rows, answer, score = (outcomes.problem, outcomes.correct), outcomes.answer, outcomes.score
    names, budget = outcomes.problems, question.spread
    return Model(
        outcomes.name,
        outcomes.params,
        counts.problems,
        int(counts.size[counts.correct > 0].sum()),
        fewest,
        most,
        curve.at(k),
        k > fewest,
        float(difficulty.line.at(np.array([k]))[0]) if k > counts.typical else None,
        _problems_error(outcomes, k, curve.at(k).value),
        curve,
        backtest(counts, method, question.draws, level, question.random()) if k > fewest else None,
        verifier,
        None if score is None else chosen(partial(by_score, *rows, score)),
        None if answer is None else chosen(partial(by_vote, *rows, answer, random=question.random())),
        allocate(counts, names.to_list(), budget, normal, level, question.seed) if budget else None,
    )


def _problems_error(outcomes: Outcomes, k: int, passed: float) -> float:
    """From how the problems differ. Past half of the samples that cannot be seen, and its largest value stands in."""
    counts = outcomes.counts
    if 2 * k > counts.samples.min():
        return math.sqrt(passed * (1 - passed) / counts.problems)
    square = counts.size @ all_wrong(counts.samples, counts.correct, np.array([2 * k])) / counts.problems
    return math.sqrt(max(float(square) - (1 - passed) ** 2, 0) / counts.problems)
