"""Revision, search and plain sampling, compared at equal FLOPs for one problem."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scaleplan.arrays import Floats
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate, summarise
from scaleplan.forecasts.sampling.columns import decimal_mark, numbers, shares, typed_labels
from scaleplan.forecasts.sampling.curve import blurred
from scaleplan.forecasts.sampling.lifetime import EVERY_PROBLEM, lifetime_flops
from scaleplan.forecasts.sampling.model import Model
from scaleplan.forecasts.sampling.names import SETTINGS
from scaleplan.forecasts.sampling.outcomes import MOST_MODELS, group_names
from scaleplan.forecasts.sampling.question import Question
from scaleplan.runs.headers import squash
from scaleplan.runs.options import Options
from scaleplan.runs.sheet import Sheet

_BUDGETS = 5


@dataclass(frozen=True, eq=False)
class Strategy:
    """Measured accuracy at rising `flops` for one problem. An `oracle` needs the right answers, and cannot win."""

    name: str
    difficulty: str
    flops: Floats
    accuracy: Estimate[Floats]
    oracle: bool = False

    def at(self, flops: float) -> Estimate[float] | None:
        """Between its measurements, along a line in log FLOPs. Outside them nothing is known."""
        if not self.flops[0] * (1 - 1e-9) <= flops <= self.flops[-1] * (1 + 1e-9):
            return None
        ends = (self.accuracy.value, self.accuracy.low, self.accuracy.high)
        return Estimate(
            *(float(np.interp(math.log(flops), np.log(self.flops), end)) for end in ends if end is not None)
        )


@dataclass(frozen=True)
class Match:
    """The strategies that were measured round `flops`. `clear` says whether the best one's interval stands alone."""

    flops: float
    difficulty: str
    accuracy: dict[str, Estimate[float]]
    best: str | None
    clear: bool | None


def stated(sheet: Sheet, options: Options, question: Question) -> Iterator[Strategy]:
    """The strategies of a table with a row for each strategy and cost."""
    decimal = decimal_mark(sheet, options)
    flops, accuracy = _flops(sheet, decimal, question), shares(sheet, "accuracy", decimal)
    problems = _positive(sheet, "problems", decimal or ".") if "problems" in sheet else None
    settings = [name for name in sheet.table.columns if squash(name) in SETTINGS or name in ("params", options.by)]
    marks = pl.DataFrame([typed_labels(sheet[key]) for key in ("strategy", *settings)])
    bands = (
        typed_labels(sheet["difficulty"]).fill_null(EVERY_PROBLEM) if "difficulty" in sheet else pl.lit(EVERY_PROBLEM)
    )
    table = marks.with_columns(difficulty=bands).with_row_index("\0")
    groups = table.group_by(*marks.columns, "difficulty", maintain_order=True).agg("\0")
    if groups.height > MOST_MODELS:
        raise InputError(f"{sheet.places} has {groups.height:,} strategies, and the limit is {MOST_MODELS}.")
    normal = question.random().standard_normal((question.draws, 1))
    for name, band, index in zip(group_names(groups[marks.columns], sheet), *groups["difficulty", "\0"], strict=True):
        rows = index.to_numpy()[np.argsort(flops[index.to_numpy()], kind="stable")]
        if len(again := np.flatnonzero(np.diff(flops[rows]) == 0)):
            raise InputError(
                f"{sheet.places}: {name} has one cost twice, in {sheet.cite(rows[again[0] : again[0] + 2])}. "
                "Give one row for each cost, or name the column that tells them apart with --by."
            )
        own, draws = accuracy[rows], None
        if problems is not None:
            draws = blurred(own, own * (1 - own) / problems[rows], problems[rows], normal)
        yield Strategy(name, band, flops[rows], summarise(own, draws, question.level))


def _flops(sheet: Sheet, decimal: str | None, question: Question) -> Floats:
    if "flops" in sheet:
        return _positive(sheet, "flops", decimal)
    if "tokens" not in sheet or "params" not in sheet:
        raise InputError(
            f"{sheet.places} does not say what a strategy costs. {sheet.inventory()} It needs the flops for one "
            "problem, or its tokens and the model's params."
        )
    per_token = lifetime_flops(1, 0, 1, question) / (question.input_tokens + question.output_tokens)
    return per_token * _positive(sheet, "params", decimal) * _positive(sheet, "tokens", decimal)


def _positive(sheet: Sheet, name: str, decimal: str | None) -> Floats:
    values = numbers(sheet, name, decimal)
    if (bad := (values < 1) | (values > 1e36)).any():
        raise sheet.refuse(name, bad, "but must lie between 1 and 1e36", "Correct it, or leave the row out.")
    return values


def sampled(model: Model, question: Question) -> Iterator[Strategy]:
    """What a model of known size was measured to do by sampling alone."""
    if not model.params:
        return
    cost = lifetime_flops(model.params, 0, 1, question)
    for way, curve in model.curves.items():
        ends = (curve.accuracy.value, curve.accuracy.low, curve.accuracy.high)
        measured = Estimate(*(end[~curve.forecast] for end in ends if end is not None))
        flops = cost * curve.k[~curve.forecast].astype(np.float64)
        yield Strategy(f"{model.name}, {way.lower()}", EVERY_PROBLEM, flops, measured, curve is model.curve)


def matches(strategies: Sequence[Strategy], budgets: Sequence[float] | None) -> tuple[Match, ...]:
    found = []
    for band in dict.fromkeys(strategy.difficulty for strategy in strategies):
        rivals = [strategy for strategy in strategies if strategy.difficulty == band]
        real = [rival for rival in rivals if not rival.oracle]
        for flops in budgets or _shared_budgets(real):
            figures = {rival.name: figure for rival in rivals if (figure := rival.at(flops))}
            ranked = sorted((each.name for each in real if each.name in figures), key=lambda at: -figures[at].value)
            best = ranked[0] if len(ranked) > 1 else None
            found.append(Match(flops, band, figures, best, _stands_alone([figures[name] for name in ranked])))
    return tuple(found)


def _shared_budgets(rivals: Sequence[Strategy]) -> list[float]:
    """A few of the measured costs, among those that two strategies reach if there are any."""
    if not rivals:
        return []
    costs = np.array(sorted({cost for rival in rivals for cost in rival.flops.tolist()}))
    shared = costs[np.sum([(rival.flops[0] <= costs) & (costs <= rival.flops[-1]) for rival in rivals], axis=0) > 1]
    costs = shared if len(shared) else costs
    return sorted({float(costs[round(place)]) for place in np.linspace(0, len(costs) - 1, _BUDGETS)})


def _stands_alone(ranked: Sequence[Estimate[float]]) -> bool | None:
    highs = [figure.high for figure in ranked[1:] if figure.high is not None]
    if not highs or len(highs) < len(ranked) - 1 or ranked[0].low is None:
        return None
    return ranked[0].low > max(highs)
