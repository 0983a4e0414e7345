"""`design`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from scaleplan.api.sources import as_fit, audited_fit, example_path, is_fit, parts_of, runs_and_recipe
from scaleplan.costs.counting import agreed_count
from scaleplan.costs.flops import FlopsRule
from scaleplan.errors import InputError
from scaleplan.experiments.design.belief import Belief, Spots, runs_of, typical
from scaleplan.experiments.design.brief import Brief, read_brief
from scaleplan.experiments.design.design import Design, Problem, make_design
from scaleplan.experiments.design.naming import Taken, taken_by
from scaleplan.experiments.design.pool import candidates_of, read_pool
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.further import working_size
from scaleplan.fitting.methods import METHODS, Recipe, TooFewRunsError, flops_rule_of, stated_rule
from scaleplan.laws.law import Law
from scaleplan.quantities import Quantity
from scaleplan.runs.options import Options
from scaleplan.runs.table import Runs
from scaleplan.runs.tried import tried

_FIRST_SHARE = 1e-3  # of the target: about as far as forecasts have been tested on real runs
_MOST_SHARE = 0.1
_TYPICAL_SHARE = 0.3  # of the budget: about where the best runs will lie
_JUDGED_AFRESH = ("split-not-identified", "narrow-range")  # the new runs may cure these


class _Start(NamedTuple):
    """What a design starts from. Without a `fit`, nothing is known of the loss."""

    recipe: Recipe
    fit: Fit | None = None
    rule: FlopsRule | None = None
    done: Spots = Spots()
    taken: Taken = Taken()
    findings: tuple[Finding, ...] = ()
    param_count: str | None = None
    swept: Spots = Spots()


def design(
    *,
    target: Quantity,
    budget: Quantity | None = None,
    runs: Any = None,
    pool: Any = None,
    sizes: Sequence[Quantity] | str | None = None,
    unique_tokens: Quantity | None = None,
    count: int | None = None,
    min_tokens_per_param: Quantity | None = None,
    max_tokens_per_param: Quantity | None = None,
    repeats: int | None = None,
    noise: float | None = None,
    seed: int = 0,
    **fitting: Any,
) -> Design:
    """Choose the small runs that teach most about the loss and the best size of a large one.

    Args:
        target: The training FLOPs of the large run.
        budget: The FLOPs of all the new runs together. By default as much as the runs so far have cost, up to a tenth
            of the target; with no fit of them, at least a thousandth of the target.
        runs: The runs so far, however few, in any form that `fit` takes. Or a fit, a saved fit or `preset:NAME`.
        pool: A table of candidates to choose from. Its losses are never read, and its other columns are carried.
        sizes: The only model sizes allowed.
        unique_tokens: The data that you have. No run is longer.
        count: At most this many runs; by default 32, or 64 of a pool.
        min_tokens_per_param: By default 5, or no limit in a pool.
        max_tokens_per_param: By default 160, or no limit in a pool.
        repeats: Further seeds of one run. By default 2; none in a pool, with under 12 runs, or if the runs have some.
        noise: The scatter of log loss that the expected intervals assume; by default the runs' own, or 0.005.
        seed: Of the fit and of the simulated losses behind the expected intervals.
        fitting: Keywords of `fit`. Those for reading apply to the pool too, where it has the column.
    """
    limits = {"target": target, "budget": budget, "sizes": sizes, "unique_tokens": unique_tokens, "count": count}
    ratios = {"min_tokens_per_param": min_tokens_per_param, "max_tokens_per_param": max_tokens_per_param}
    brief = read_brief({**limits, **ratios, "repeats": repeats, "noise": noise})
    given = {name: value for name, value in {**fitting, "seed": seed}.items() if value is not None}
    reading = {name: value for name, value in given.items() if name in Options._fields}
    has_table = runs is not None and not is_fit(runs)
    start = _from_table(runs, given) if has_table else _from_fit(runs, given, reading if pool is not None else {})
    brief = replace(brief, budget=brief.budget or _usual_budget(brief, start))

    rule, candidates = start.rule, None
    findings = tuple(found for found in start.findings if found.code not in _JUDGED_AFRESH)
    if pool is not None:
        listed = read_pool(example_path(pool) or pool, reading, shared=has_table)
        agreed_count(start.param_count, listed.param_count, listed.source)
        rule = rule or flops_rule_of(listed, start.recipe)
        candidates, passed_over = candidates_of(listed, rule)
        findings = (*findings, *(found for found in listed.findings if found.severity == "warning"), *passed_over)
    belief = _belief(brief, start, rule or FlopsRule())
    made = make_design(Problem(brief, belief, candidates), start.taken)
    return replace(made, findings=(*findings, *made.findings), sources=(*_paths(runs), *_paths(pool)))


def _belief(brief: Brief, start: _Start, rule: FlopsRule) -> Belief:
    fit = start.fit or typical(max(_TYPICAL_SHARE * brief.budget, start.done.flops.max(initial=0)), rule)
    belief = Belief(replace(fit, flops_rule=rule, level=start.recipe.level), start.done, start.recipe, start.swept)
    _require_size_and_tokens(belief.law)
    return belief


def _from_table(source: Any, options: Mapping[str, Any]) -> _Start:
    runs, recipe = runs_and_recipe(source, options)
    if "params" not in runs or "tokens" not in runs:
        raise InputError(f"A design needs two of params, tokens and flops, but {runs.source} has only one.")
    rule = flops_rule_of(runs, recipe)
    done = runs_of(working_size(runs), runs.numbers("tokens"), runs.run_ids, rule)
    fit = _fit_if_enough(runs, recipe)
    findings = (fit or runs).findings
    if fit is None:
        message = f"{runs.source} has too few different runs to fit, so only their sizes and tokens guide the design."
        findings = (*findings, Finding("not-fitted", message, severity="note"))
        fit = recipe.prior and replace(recipe.prior, sample=None, draws=None, noise=None)
    counted = agreed_count(recipe.param_count, runs.param_count, runs.source)
    return _Start(recipe, fit, rule, done, taken_by(runs), findings, counted, _swept(runs, rule))


def _swept(runs: Runs, rule: FlopsRule) -> Spots:
    if not (runs.provenance and any(sheet.attempts for sheet in runs.provenance.sheets)):
        return Spots()
    every = tried(runs)
    size, tokens = working_size(every), every.numbers("tokens")
    return Spots(size, tokens, rule.per_token(size) * tokens).take(size * tokens > 0)


def _fit_if_enough(runs: Runs, recipe: Recipe) -> Fit | None:
    if not recipe.prior and not (np.ptp(runs.numbers("params")) and np.ptp(runs.numbers("tokens"))):
        return None
    try:
        return audited_fit(runs, recipe)
    except TooFewRunsError:
        return None


def _from_fit(source: Any, options: Mapping[str, Any], for_pool: Mapping[str, Any]) -> _Start:
    """With a fit or with nothing, the reading options can only be meant for a pool."""
    own = {name: value for name, value in options.items() if name not in for_pool or name == "flops_per_param_token"}
    if source is None:
        if idle := sorted(own.keys() - {field.name for field in fields(Recipe)} | own.keys() & {"prior"}):
            raise InputError(f"Only a table of runs can use {', '.join(idle)}, and none was given.")
        recipe = Recipe(**own)
        rule = None if recipe.flops_per_param_token is None else stated_rule(recipe.flops_per_param_token)
        return _Start(recipe, rule=rule, param_count=recipe.param_count)
    fit = as_fit(source, None, own)
    _require_size_and_tokens(fit.law)
    method = fit.method if fit.method in METHODS else "bayes"
    prior = fit.prior or (fit if fit.changes else None)  # a saved recalibration has lost its own, and stands in for it
    recipe = Recipe(method=method, seed=own.get("seed", 0), prior=prior, level=fit.level)
    if fit.sample is None:
        return _Start(recipe, fit, None if fit.flops_rule.origin == "usual" else fit.flops_rule, findings=fit.findings)
    points, rule = fit.sample.points, fit.flops_rule
    done = runs_of(points[str(fit.law.size)], points["tokens"], fit.sample.runs, rule)
    return _Start(recipe, fit, rule, done, Taken(runs=len(done.flops)), fit.findings, fit.param_count)


def _require_size_and_tokens(law: Law) -> None:
    if not law.splits_budget:
        raise InputError(f"A design varies size and tokens, and the {law.name} law is not of both. Use one that is.")


def _usual_budget(brief: Brief, start: _Start) -> float:
    spent = min(float(start.done.flops.sum()), _MOST_SHARE * brief.target)
    return spent if start.fit and start.fit.sample else max(spent, _FIRST_SHARE * brief.target)


def _paths(source: Any) -> list[str]:
    return [os.fspath(part) for part in parts_of(source) if isinstance(part, str | os.PathLike)]
