"""Where the limits keep a design from doing its job. It is cheaper to hear this before the runs than after."""

import numpy as np

from scaleplan.checks.doubts import too_far
from scaleplan.checks.identification import on_one_diagonal, too_narrow
from scaleplan.experiments.design.belief import USUAL_TOKENS_PER_PARAM, Belief, Spots
from scaleplan.experiments.design.brief import Brief
from scaleplan.experiments.design.choice import GAP
from scaleplan.finding import Finding
from scaleplan.fitting.methods import fewest_runs
from scaleplan.fitting.sample import Sample
from scaleplan.quantities import format_flops, format_quantity

_LEAST_TARGET = 1e13  # above any count of parameters
_WELL_SPENT = 0.7
_WIDEN = "Raise the budget or the count, or allow more sizes and tokens per parameter."


def doubts_of_design(brief: Brief, belief: Belief, new: Spots) -> list[Finding]:
    every = belief.done.joined(new)
    return [
        *_swapped(brief),
        *_small_target(brief, belief),
        *_no_best_size(brief, belief),
        *_too_little(belief, every),
        *too_far(brief.target / every.flops.max()),
        *_unrepeated(brief, new),
        *_unspent(brief, new),
        *_beyond_the_data(brief, belief),
    ]


def nothing_to_buy(brief: Brief, candidates: Spots) -> str:
    if not len(candidates.flops):
        return (
            "No candidate is left: each has been run, costs more than the target, or breaks a limit on size, tokens "
            "or tokens per parameter. Loosen a limit, and check that the target is in FLOPs."
        )
    return (
        f"The budget is {format_flops(brief.budget)} FLOPs, and the cheapest run that is allowed costs "
        f"{format_flops(candidates.flops.min())}. Raise the budget, or allow smaller runs."
    )


def _swapped(brief: Brief) -> list[Finding]:
    if brief.budget <= brief.target:
        return []
    message = "The budget for the small runs is more than the target, which is the large run. Check their order."
    return [Finding("budget-above-target", message)]


def _small_target(brief: Brief, belief: Belief) -> list[Finding]:
    largest = belief.done.flops.max(initial=0 if brief.sizes else _LEAST_TARGET)
    if brief.target >= largest:
        return []
    cause = "which is too little for the large run. Give its training compute, about 6ND, and not its size."
    if brief.target >= _LEAST_TARGET:
        cause = f"and a run of {format_flops(largest)} has been trained already. Give the FLOPs of the run to come."
    return [Finding("small-target", f"The target is {format_flops(brief.target)} FLOPs, {cause}")]


def _no_best_size(brief: Brief, belief: Belief) -> list[Finding]:
    if belief.best_size(brief.target):
        return []
    message = (
        f"The law from {belief.fit.source} has no best size at the target, so the design aims at "
        f"{USUAL_TOKENS_PER_PARAM:g} tokens per parameter. Do not rely on the expected intervals."
    )
    return [Finding("no-best-size", message)]


def _too_little(belief: Belief, every: Spots) -> list[Finding]:
    """The tests that `fit` and `check` will apply, as far as they need no losses."""
    needed = fewest_runs(belief.law, belief.recipe)
    if len(every.flops) < needed or every.distinct < needed - 1:
        message = f"That makes {every.distinct} different runs in all, and a fit needs {needed}. {_WIDEN}"
        return [Finding("too-few-runs", message)]
    rows = np.arange(len(every.flops))
    sample = Sample(every.points, 1 / every.flops, rows, rows)
    if on_one_diagonal(sample):
        message = (
            f"The runs lie on one line, so they cannot tell how to split a budget between size and tokens. {_WIDEN}"
        )
        return [Finding("split-not-identified", message)]
    if too_narrow(sample):
        return [Finding("narrow-range", f"The runs span too little to show how the curve bends. {_WIDEN}")]
    smaller = every.take(every.flops <= every.flops.max() / GAP)
    if len(smaller.flops) < needed or min(len(set(values.tolist())) for values in smaller[:2]) < 3:
        message = f"Too few runs or sizes lie below the largest for `check` to forecast it from them. {_WIDEN}"
        return [Finding("no-backtest", message)]
    return []


def _unrepeated(brief: Brief, new: Spots) -> list[Finding]:
    if not brief.repeats or new.distinct < len(new.flops):
        return []
    return [
        Finding("no-repeats", "There is no room for the repeats that were asked for. Raise the budget or the count.")
    ]


def _unspent(brief: Brief, new: Spots) -> list[Finding]:
    if (share := new.flops.sum() / brief.budget) >= _WELL_SPENT:
        return []
    message = (
        f"Only {share:.0%} of the budget is used. To use more, allow more runs, or loosen a limit on size, "
        "data or tokens per parameter."
    )
    return [Finding("unspent", message, severity="note")]


def _beyond_the_data(brief: Brief, belief: Belief) -> list[Finding]:
    if not brief.unique_tokens or (tokens := belief.best_run(brief.target).tokens[0]) <= brief.unique_tokens:
        return []
    message = (
        f"The target would like about {format_quantity(tokens, 2)} tokens, more than the data holds. These runs "
        "repeat none, so the intervals leave out the cost of repeating, which `plan` borrows from published runs."
    )
    return [Finding("target-repeats-data", message, severity="note")]
