"""Choosing one of k recorded samples, by a verifier's scores or by a vote. Errors count as they really fell."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.estimate import Estimate, summarise
from scaleplan.forecasts.sampling.counts import all_wrong
from scaleplan.forecasts.sampling.curve import Curve, blurred, ladder

_BALLOTS = 400_000
_FEWEST_SHUFFLES, _MOST_SHUFFLES = 3, 2000


@dataclass(frozen=True, eq=False)
class Choice:
    """The accuracy at `k`: the k that was asked for, or all the samples if they are fewer. Nothing is forecast."""

    k: int
    accuracy: Estimate[float]
    curve: Curve


def by_score(problem: Ints, correct: Floats, score: Floats, k: Ints) -> Floats:
    """As (problem, k), the exact chance that the best scored of k samples is correct. Ties are broken at random."""
    order = np.lexsort((-score, problem))
    problem, score, samples = problem[order], score[order], np.bincount(problem)
    starts = np.flatnonzero(np.append(True, (problem[1:] != problem[:-1]) | (score[1:] != score[:-1])))
    tied, owner = np.diff(starts, append=len(problem)), problem[starts]
    share, above = np.add.reduceat(correct[order], starts) / tied, starts - (samples.cumsum() - samples)[owner]
    useful = share > 0
    tied, owner, share, above = tied[useful], owner[useful], share[useful], above[useful]
    columns, total = [], samples[owner]
    for count in k:
        taken = np.minimum(count, total)
        on_top = all_wrong(total, above, taken) - all_wrong(total, above + tied, taken)
        columns.append(np.bincount(owner, share * on_top, len(samples)))
    return np.column_stack(columns)


def by_vote(problem: Ints, correct: Floats, answer: Ints, k: Ints, random: np.random.Generator) -> Floats:
    """As (problem, k), the chance that the commonest of k answers is correct. Answer 0 is a blank, which has no vote.

    Each problem's samples are shuffled and dealt into as many polls of k as they fill. Ties share the win.
    """
    shuffles = min(max(_BALLOTS // len(problem), 1), _MOST_SHUFFLES)
    rounds = range(math.ceil(_FEWEST_SHUFFLES / shuffles))
    return np.asarray(np.mean([_polled(problem, correct, answer, k, shuffles, random) for _ in rounds], axis=0))


def _polled(
    problem: Ints, correct: Floats, answer: Ints, k: Ints, shuffles: int, random: np.random.Generator
) -> Floats:
    base, samples = int(answer.max()) + 1, np.bincount(problem)
    codes, candidate, support = np.unique(problem * base + answer, return_inverse=True, return_counts=True)
    right, counted = np.bincount(candidate, correct) / support, codes % base > 0
    ballots, piles = np.tile(np.repeat(np.arange(len(codes)), support), shuffles), np.tile(samples, shuffles)
    pile = np.repeat(np.arange(len(piles)), piles)
    ballots = ballots[np.argsort(pile + random.random(len(pile)) / 2)]
    place = np.arange(len(pile)) - (piles.cumsum() - piles)[pile]
    columns = []
    for count in k:
        size = np.minimum(count, piles)
        polls = piles // size
        own_poll = place // size[pile]
        cast = (own_poll < polls[pile]) & counted[ballots]
        poll = own_poll + (polls.cumsum() - polls)[pile]
        wins = _wins(poll[cast], ballots[cast], right, int(polls.sum()))
        columns.append((np.add.reduceat(wins, polls.cumsum() - polls) / polls).reshape(shuffles, -1).mean(axis=0))
    return np.column_stack(columns)


def _wins(poll: Ints, ballots: Ints, right: Floats, polls: int) -> Floats:
    """For each poll, the share of its leading answers that are right."""
    entries, votes = np.unique(poll * len(right) + ballots, return_counts=True)
    poll, candidate = np.divmod(entries, len(right))
    most = np.zeros(polls, dtype=np.int64)
    np.maximum.at(most, poll, votes)
    leads = votes == most[poll]
    return np.bincount(poll, leads * right[candidate], polls) / np.maximum(np.bincount(poll, leads, polls), 1)


def choice(rule: Callable[[Ints], Floats], samples: Ints, asked: int, normal: Floats, level: float) -> Choice:
    """The curve of a rule, up to the median number of samples."""
    most = int(np.sort(samples)[(len(samples) - 1) // 2])
    k = ladder(most, asked, steps=(1, 3))
    chances, used = rule(k), np.minimum(k / samples[:, None], 1)
    # An average over subsets of k varies at most k/n as much as one subset does (Hoeffding 1948). Past half of the
    # samples, the subsets overlap too much to show how one varies, so a smaller k stands in.
    smaller = np.minimum(np.arange(len(k)), np.maximum((used <= 0.5).sum(axis=1) - 1, 0)[:, None])
    known, seen = (np.take_along_axis(each, smaller, axis=1) for each in (chances, used))
    spread = np.where(seen < 1, np.maximum(known * (1 - known), 0) / np.maximum(1 - seen, 0.5), 0.25)
    value, variance = np.clip(chances.mean(axis=0), 0, 1), (used * spread).mean(axis=0) / len(samples)
    draws = blurred(value, variance, (1 / used).sum(axis=0), normal)
    curve = Curve(k, summarise(value, draws, level), np.zeros(len(k), dtype=bool))
    return Choice(min(asked, most), curve.at(min(asked, most)), curve)
