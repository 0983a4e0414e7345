"""What can be asked of a table of outcomes."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np

from scaleplan.costs.options import (
    Option,
    amount,
    amount_or_none,
    count,
    declared,
    one_of,
    parse_options,
    several,
    share,
)
from scaleplan.costs.setup import Setup
from scaleplan.errors import InputError
from scaleplan.estimate import DEFAULT_LEVEL, check_draws, check_level, check_seed
from scaleplan.forecasts.sampling.passing import METHODS
from scaleplan.forecasts.sampling.verifier import Rates
from scaleplan.quantities import parse_quantity

DEFAULT_DRAWS, FEWEST_DRAWS, MOST_DRAWS = 1000, 100, 20_000
_USUAL = Setup()


def _rate(written: Any, name: str) -> float:
    return 0.0 if parse_quantity(str(written).removesuffix("%"), name) == 0 else share(written, name)


class Question(NamedTuple):
    k: Annotated[int | None, Option(count, "N", "samples for each problem (default: as many as were taken)")] = None
    method: Annotated[str, Option(one_of(METHODS), "NAME", "of the forecast: line or bayes")] = METHODS[0]
    true_positive: Annotated[float | None, Option(share, "SHARE", "of correct samples that a verifier accepts")] = None
    false_positive: Annotated[float | None, Option(_rate, "SHARE", "of wrong samples that it accepts")] = None
    spread: Annotated[int | None, Option(count, "N", "spread a mean of N samples a problem by difficulty")] = None
    train_tokens: Annotated[
        float | None, Option(amount_or_none, "TOKENS", "of each model, to weigh size against samples; 0 if paid for")
    ] = None
    requests: Annotated[
        tuple[float, ...] | None, Option(several(amount), "N,...", "problems answered over a model's life")
    ] = None
    total_compute: Annotated[
        float | None, Option(amount, "FLOPS", "over that life (default: the costliest model's, with one sample)")
    ] = None
    input_tokens: Annotated[int, Option(count, "TOKENS", "that one sample reads")] = _USUAL.input_tokens
    output_tokens: Annotated[int, Option(count, "TOKENS", "that one sample writes")] = _USUAL.output_tokens
    flops: Annotated[
        tuple[float, ...] | None, Option(several(amount), "FLOPS,...", "for one problem, to compare strategies at")
    ] = None
    level: float = DEFAULT_LEVEL
    draws: int = DEFAULT_DRAWS
    seed: int = 0

    @property
    def rates(self) -> Rates | None:
        """A verifier makes no error of a kind that is not stated."""
        stated = {name: rate for name in Rates._fields if (rate := getattr(self, name)) is not None}
        return Rates(**stated) if stated else None

    @property
    def weighs_models(self) -> bool:
        return any(stated is not None for stated in (self.train_tokens, self.requests, self.total_compute))

    def random(self) -> np.random.Generator:
        """A new stream, so that no figure depends on what else was asked."""
        return np.random.default_rng(self.seed)


OPTIONS = declared(Question)


def ask(given: Mapping[str, Any], level: float | None, draws: int | None, seed: int | None) -> Question:
    question = Question(
        **parse_options(OPTIONS, given, "option of sampling named"),
        level=check_level(DEFAULT_LEVEL if level is None else level),
        draws=check_draws(DEFAULT_DRAWS if draws is None else draws, FEWEST_DRAWS, MOST_DRAWS),
        seed=check_seed(seed or 0),
    )
    if (rates := question.rates) and rates.false_positive >= rates.true_positive:
        raise InputError(
            f"A verifier that accepts {rates.false_positive:g} of wrong samples and {rates.true_positive:g} of correct "
            "ones is no better than chance. Check that false_positive and true_positive are not swapped."
        )
    return question
