"""`Sampling`: what more samples buy, for each model of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scaleplan.errors import InputError
from scaleplan.estimate import Estimate
from scaleplan.finding import Finding
from scaleplan.forecasts.sampling import doubts
from scaleplan.forecasts.sampling.columns import read_sheets
from scaleplan.forecasts.sampling.lifetime import Contest, contests
from scaleplan.forecasts.sampling.model import Model, study
from scaleplan.forecasts.sampling.names import are_strategies
from scaleplan.forecasts.sampling.outcomes import gather, joined
from scaleplan.forecasts.sampling.question import OPTIONS, Question
from scaleplan.forecasts.sampling.strategies import Match, Strategy, matches, sampled, stated
from scaleplan.progress import tracked
from scaleplan.result import Result
from scaleplan.runs.options import Options
from scaleplan.runs.places import listing


@dataclass(frozen=True, eq=False)
class Sampling(Result):
    """`pass_at_k` holds numbers for one model, and for several it holds arrays in the order of `models`.

    It is None, as `k` is, only where every table was one of strategies.
    """

    view = "sampling"

    k: int | None
    pass_at_k: Estimate[Any] | None
    forecast: bool
    """Whether k is more than the samples of some problem."""
    models: tuple[Model, ...]
    lifetime: tuple[Contest, ...]
    strategies: tuple[Strategy, ...]
    matches: tuple[Match, ...]
    level: float
    source: str
    findings: tuple[Finding, ...]
    question: Question = field(repr=False)

    def public(self) -> dict[str, Any]:
        return {**super().public(), "question": self.question._asdict()}


def answer(source: Any, question: Question, options: Options) -> Sampling:
    sheets = read_sheets(source, options)
    costed = [sheet for sheet in sheets if are_strategies(sheet.table.columns)]
    sampled_sheets = [sheet for sheet in sheets if sheet not in costed]
    _refuse_idle(question, bool(sampled_sheets), bool(costed))
    together = [joined(sampled_sheets, options)] if sampled_sheets else []
    outcomes = [own for sheet in together for own in gather(sheet, options)]
    k = question.k or min((own.counts.typical for own in outcomes), default=0)
    lifetime = contests(outcomes, question) if question.weighs_models else ()
    models = tuple(study(own, k, question) for own in tracked(outcomes, len(outcomes), "Studying the models"))
    strategies = [strategy for sheet in costed for strategy in stated(sheet, options, question)]
    if costed or question.flops:
        strategies += [strategy for model in models for strategy in sampled(model, question)]
    if len({(strategy.name, strategy.difficulty) for strategy in strategies}) < len(strategies):
        raise InputError("Two tables name the same strategy. Put its rows in one table, or name the two apart.")
    compared = matches(strategies, question.flops)
    findings = (
        *(finding for sheet in (*together, *costed) for finding in sheet.findings),
        *doubts.of_models(models, k),
        *doubts.of_costs(outcomes, lifetime, compared),
    )
    return Sampling(
        k or None,
        _together([model.pass_at_k for model in models]),
        any(model.forecast for model in models),
        models,
        lifetime,
        tuple(strategies),
        compared,
        question.level,
        listing([str(sheet.places) for sheet in sheets]),
        findings,
        question,
    )


def _refuse_idle(question: Question, has_outcomes: bool, has_strategies: bool) -> None:
    asked = [name for name in OPTIONS if getattr(question, name) != Question._field_defaults[name] and name != "flops"]
    if asked and not has_outcomes:
        raise InputError(f"{asked[0]} needs a table of outcomes, and this is one of strategies. Give both tables.")
    priced = has_strategies or question.weighs_models or question.flops
    if not priced and (idle := [name for name in asked if name in ("input_tokens", "output_tokens")]):
        raise InputError(
            f"{idle[0]} prices a sample, so it needs train_tokens, requests, flops or a table of strategies."
        )


def _together(estimates: Sequence[Estimate[float]]) -> Estimate[Any] | None:
    if len(estimates) < 2:
        return next(iter(estimates), None)
    return Estimate(*np.array([(each.value, each.low, each.high) for each in estimates]).T)
