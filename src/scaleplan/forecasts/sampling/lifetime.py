"""A larger model or more samples? The models compared at equal lifetime FLOPs, by traffic and by difficulty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from scaleplan.arrays import Floats, Ints
from scaleplan.costs.architecture import Footprint
from scaleplan.costs.bill import Bill
from scaleplan.costs.setup import Setup
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate, summarise
from scaleplan.forecasts.sampling.counts import Counts
from scaleplan.forecasts.sampling.curve import entry
from scaleplan.forecasts.sampling.difficulty import MOST_REACH, infer
from scaleplan.forecasts.sampling.outcomes import Outcomes
from scaleplan.forecasts.sampling.question import Question
from scaleplan.forecasts.sampling.verifier import Rates, best_of_k
from scaleplan.progress import tracked
from scaleplan.quantities import format_flops
from scaleplan.runs.places import listing

EVERY_PROBLEM = "all"
_REQUESTS = (1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12)
_THIRDS = ("easy", "medium", "hard")
_RANKING_SHARE = 5  # one sample in this many ranks the problems
_MOST_LABELS = 12


@dataclass(frozen=True)
class Entrant:
    """A model with the `k` samples that it can afford. `chance_best` is the share of draws in which it wins."""

    model: str
    k: int
    accuracy: Estimate[float]
    forecast: bool
    chance_best: float


@dataclass(frozen=True)
class Contest:
    """The models that can afford a sample, the best first."""

    requests: float
    total_compute: float
    difficulty: str
    problems: int
    entrants: tuple[Entrant, ...]


def lifetime_flops(params: float, train_tokens: float, samples: float, question: Question) -> float:
    """As a plan counts them, with each sample as one request."""
    setup = Setup(requests=samples, input_tokens=question.input_tokens, output_tokens=question.output_tokens)
    return float(Bill(setup, params, _no_shape).charge("total_compute").at(train_tokens))


def _no_shape() -> Footprint:
    raise InputError("A table of outcomes gives a model's size, but not its shape.")


def contests(models: Sequence[Outcomes], question: Question) -> tuple[Contest, ...]:
    requests = np.array(question.requests or _REQUESTS)
    sizes = _sizes(models, question)
    training = np.array([[lifetime_flops(params, tokens, 0, question)] for params, tokens in sizes])
    serving = np.outer([lifetime_flops(params, 0, 1, question) for params, _ in sizes], requests)
    total = np.full(len(requests), question.total_compute or (training + serving).max(axis=0))
    # The costliest model affords exactly one sample, which rounding must not take from it.
    affordable = np.maximum((total * (1 + 1e-14) - training) // serving, 0)
    if not affordable.any():
        least = format_flops((training + serving).min())
        raise InputError(f"No model can be trained and answer once within total_compute. The least is {least} FLOPs.")
    random, rates, found = question.random(), question.rates or Rates(), []
    bands = list(_bands(models, random))
    for band, counts in tracked(bands, len(bands), "Weighing the models"):
        k = np.minimum(affordable, [[MOST_REACH * own.typical] for own in counts]).astype(np.int64)
        figures = [
            best_of_k(own, infer(own, question.draws, random), np.maximum(ks, 1), rates, question.method, random)
            for own, ks in zip(counts, k, strict=True)
        ]
        for place in np.flatnonzero(k.any(axis=0)):
            value, draws = (np.stack([each[part][..., place] for each in figures], axis=-1) for part in (0, 1))
            entrants = _ranked(models, counts, k[:, place], value, draws, question.level)
            found.append(Contest(float(requests[place]), float(total[place]), band, counts[0].problems, entrants))
    return tuple(found)


def _ranked(
    models: Sequence[Outcomes], counts: Sequence[Counts], k: Ints, value: Floats, draws: Floats, level: float
) -> tuple[Entrant, ...]:
    leads = (able := np.where(k > 0, draws, -1)) == able.max(axis=1)[:, None]
    wins, accuracy = (leads / leads.sum(axis=1)[:, None]).mean(axis=0), summarise(value, draws, level)
    entrants = [
        Entrant(model.name, int(k[at]), entry(accuracy, at), bool(k[at] > counts[at].samples.min()), float(wins[at]))
        for at, model in enumerate(models)
        if k[at]
    ]
    return tuple(sorted(entrants, key=lambda entrant: (-entrant.accuracy.value, -entrant.chance_best)))


def _sizes(models: Sequence[Outcomes], question: Question) -> list[tuple[float, float]]:
    if len(models) < 2:
        raise InputError(f"Weighing size against samples needs two models, and there is only {models[0].name}.")
    if len(benchmarks := list(dict.fromkeys(model.benchmark for model in models))) > 1:
        raise InputError(f"The models are compared on one benchmark, not {listing(benchmarks)}. Choose with --where.")
    sizes = []
    for model in models:
        tokens = model.train_tokens if question.train_tokens is None else question.train_tokens
        if not model.params:
            raise InputError(f"The size of {model.name} is not known. Add a column `params`.")
        if tokens is None:
            raise InputError(
                f"The training of {model.name} has no cost yet. Give --train-tokens or a column `train_tokens`, or "
                "--train-tokens 0 if the training is paid for."
            )
        sizes.append((model.params, tokens))
    return sizes


def _bands(models: Sequence[Outcomes], random: np.random.Generator) -> Iterator[tuple[str, list[Counts]]]:
    """Each model's counts on the problems that all have: together, and then by difficulty."""
    shared = reduce(lambda ours, theirs: ours.filter(ours.is_in(theirs.implode())), (each.problems for each in models))
    if shared.is_empty():
        raise InputError("The models have no problem in common, so they cannot be compared. Name problems alike.")
    places = [_where(model.problems.is_in(shared.implode())) for model in models]
    counts = [model.counts.take(own) for model, own in zip(models, places, strict=True)]
    yield EVERY_PROBLEM, counts
    stated = [
        labels.gather(own)
        for model, own in zip(models, places, strict=True)
        if (labels := model.difficulty) is not None and labels.n_unique() <= _MOST_LABELS
    ]
    if stated:
        marks = max(stated, key=pl.Series.count)
        for mark in marks.drop_nulls().unique().sort():
            yield mark, [own.take(_where(marks == mark)) for own in counts]
    elif len(shared) >= len(_THIRDS) and min(own.samples.min() for own in counts) > 1:
        # Samples that called a problem hard would also score low on it, so those that rank are not scored.
        parts = [own.split(np.maximum(own.samples // _RANKING_SHARE, 1), random) for own in counts]
        ease = sum(_ease(ranking) for ranking, _ in parts)
        order = np.lexsort((random.random(len(shared)), -np.asarray(ease)))
        for third, members in zip(_THIRDS, np.array_split(order, len(_THIRDS)), strict=True):
            yield third, [scored.take(members) for _, scored in parts]


def _where(marks: pl.Series) -> Ints:
    return marks.fill_null(False).arg_true().to_numpy().astype(np.int64)


def _ease(counts: Counts) -> Floats:
    """Each problem's log pass rate, with half a success added so that none is minus infinity."""
    return np.asarray(np.log((counts.correct + 0.5) / (counts.samples + 1))[counts.of_problem])
