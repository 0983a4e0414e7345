"""`compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from scaleplan.api.sources import can_read_again, read_runs, runs_and_recipe
from scaleplan.checks.check import DEFAULT_REACH
from scaleplan.checks.comparison import Comparison, Outcome, changing_winner, contenders, frontiers, outcome
from scaleplan.checks.doubts import doubts_of_runs, too_far
from scaleplan.checks.optima import run_scales
from scaleplan.costs.options import Option, amount, names, parse_options, text
from scaleplan.errors import InputError, MixedRunsError, unknown
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.further import carried_to, further_law, is_sparse, overlooked
from scaleplan.fitting.groups import fit_groups
from scaleplan.fitting.methods import Recipe, fit_runs, flops_rule_of, require_enough, sample_of
from scaleplan.forecasts.tasks.columns import accuracy_columns, chosen_columns
from scaleplan.progress import tracked
from scaleplan.quantities import Quantity
from scaleplan.runs.headers import is_loss, is_training_loss
from scaleplan.runs.table import Runs

MOST_GROUPS = 30
_DRAWS = 1000
OPTIONS = {
    "by": Option(text, "COLUMN", "what names the groups (default: the corpus or recipe)"),
    "compute": Option(amount, "FLOPS", f"the target (default: {DEFAULT_REACH:g}x the largest run)"),
    "baseline": Option(text, "GROUP", "what the others are measured against (default: the first)"),
    "share": Option(names, "NAME,...", "coefficients common to all groups"),
    "losses": Option(names, "COLUMN,...", "other losses to compare (default: all)"),
    "tasks": Option(names, "COLUMN,...", "accuracies to compare (default: all)"),
}


def compare(
    runs: Any,
    *,
    by: str | None = None,
    compute: Quantity | None = None,
    baseline: str | None = None,
    share: str | Sequence[str] = (),
    losses: str | Sequence[str] | None = None,
    tasks: str | Sequence[str] | None = None,
    **fitting: Any,
) -> Comparison:
    """Which group of runs is best at the target scale, and how much compute that is worth.

    Args:
        by: The column that names each run's group; by default the one that keeps `fit` from pooling them.
        compute: The target in training FLOPs; by default 30 times the largest run.
        baseline: The group that the others are measured against; by default the first in the table.
        share: Coefficients that all groups have in common, fitted jointly. The method then defaults to `huber`.
        losses: Other loss columns to find the winner of; by default every one that the table has.
        tasks: Columns of accuracies to find the winner of; by default every one that the table has.
        fitting: Keywords of `fit`.
    """
    given = {"compute": compute, "baseline": baseline, "share": share, "losses": losses, "tasks": tasks}
    asked = parse_options(OPTIONS, given, "option of a comparison")
    shared = asked.get("share", ())
    defaults = {"draws": _DRAWS, "method": "huber" if shared else None}
    by = by or _mixed_column(runs, fitting)
    table, recipe = runs_and_recipe(runs, fitting, by=by, **defaults)
    if shared and recipe.method == "bayes":
        raise InputError("The default method shares the groups' shape by itself. Leave out either share or method.")
    groups = _groups(table, by)
    fits = _fit_each(groups, recipe, shared)
    baseline = str(asked.get("baseline", next(iter(fits))))
    if baseline not in fits:
        raise unknown(f"group in {by} named", baseline, fits)
    largest = max(float(run_scales(fit, fit.sample).max()) for fit in fits.values() if fit.sample)
    target = asked.get("compute", DEFAULT_REACH * largest)

    outcomes = [_by_loss(table.origins.get("loss", "loss"), fits, target, recipe.level)]
    others = (
        _other_losses(table) if losses is None else [name for name in asked["losses"] if name != outcomes[0].metric]
    )
    for name in tracked(others, len(others), "Comparing losses"):
        try:
            rescored = _fit_each(_groups(read_runs(table, column={"loss": name}), by), recipe, shared)
        except InputError:
            if losses is not None:
                raise
            continue  # a column that was only guessed to be a loss, and that some group lacks
        if rescored.keys() == fits.keys():
            outcomes.append(_by_loss(name, rescored, target, recipe.level))
    by_tasks, of_tasks = _by_tasks(table, groups, fits, asked.get("tasks"), recipe, target)
    outcomes += by_tasks
    doubts = [
        replace(doubt, message=f"{name}: {doubt.message}")
        for name, fit in fits.items()
        for doubt in (*fit.findings, *doubts_of_runs(fit))
        if doubt.severity == "warning" or doubt.code in ("prior-set-aside", "size-off-trend")
    ]
    findings = (*table.findings, *doubts, *of_tasks, *too_far(target / largest), *changing_winner(outcomes))
    if "unique_tokens" in fits[baseline].law.inputs:
        message = (
            "Some runs repeat their data, but the groups are compared as if each had fresh data at the target. "
            "If one runs out, set its `plan --unique-tokens` beside the others'."
        )
        findings = (*findings, Finding("compared-on-fresh-data", message))
    ranked = tuple(contenders(fits, baseline, target))
    return Comparison(
        by, target, baseline, outcomes[0].winner, ranked, tuple(outcomes), shared, recipe.level, findings, fits
    )


def _mixed_column(source: Any, fitting: Mapping[str, Any]) -> str:
    if not can_read_again(source):
        return "recipe"
    try:
        runs = runs_and_recipe(source, fitting)[0]
    except MixedRunsError as error:
        return error.column
    if runs.provenance and runs.provenance.options.by:
        return runs.provenance.options.by
    if "recipe" not in runs:
        raise InputError(f"No column of {runs.source} names several corpora or recipes. Name one with --by COLUMN.")
    return "recipe"


def _by_tasks(
    table: Runs,
    groups: Mapping[str, Runs],
    fits: Mapping[str, Fit],
    named: Sequence[str] | None,
    recipe: Recipe,
    compute: float,
) -> tuple[list[Outcome], list[Finding]]:
    if not (columns := accuracy_columns(table) if named is None else named and chosen_columns(table, named)):
        return [], []
    from scaleplan.checks.task_contest import task_outcomes

    try:
        return task_outcomes(groups, fits, columns, recipe, compute)
    except InputError as error:
        if named is not None:
            raise
        return [], [Finding("tasks-not-compared", f"The tasks are not compared. {error}", severity="note")]


def _by_loss(loss: str, fits: Mapping[str, Fit], compute: float, level: float) -> Outcome:
    return outcome(loss, {name: partial(frontiers, fit) for name, fit in fits.items()}, compute, level)


def _other_losses(table: Runs) -> list[str]:
    columns = [name for name in table.table.columns if name not in table.origins and name not in table.origins.values()]
    return [name for name in columns if is_loss(name) and not is_training_loss(name)]


def _fit_each(listed: Mapping[str, Runs], recipe: Recipe, shared: Sequence[str]) -> dict[str, Fit]:
    groups = dict(sorted(listed.items()))  # so that the order of the rows changes nothing
    # A law of repeats also serves plain runs, but not the other way round.
    lead = max(groups.values(), key=lambda group: (further_law(group) is not None, len(group)))
    base = fit_runs(replace(lead, findings=()), replace(recipe, draws=recipe.draws * (recipe.method == "bayes")))
    if sparse := next(filter(is_sparse, groups.values()), None):
        base = base.under(carried_to(sparse, base.law))
    if "experts" in base.law.inputs:
        raise InputError(
            f"{lead.source} has several counts of experts, and a group is compared at one. Choose with --where, "
            "compare them with --by experts, or let `plan --experts` choose."
        )
    if not base.law.splits_budget and len(base.law.inputs) > 1:
        raise InputError(
            f"A comparison needs a law of params and tokens, or of one variable; {base.law.name} is neither."
        )
    rules = [flops_rule_of(group, recipe) for group in groups.values()]
    samples = [sample_of(group, base.law, rule) for group, rule in zip(groups.values(), rules, strict=True)]
    # Groups that lean on each other need as few runs as a recalibration does.
    each = Recipe(prior=base) if shared or recipe.method == "bayes" else recipe
    for group, sample in zip(groups.values(), samples, strict=True):
        require_enough(sample, base.law, each, group.source)
    laws, fits = [carried_to(group, base.law) for group in groups.values()], {}
    posteriors = fit_groups(base, laws, samples, recipe, shared)
    for (name, group), sample, rule, posterior in zip(groups.items(), samples, rules, posteriors, strict=True):
        fit = base.refitted(posterior, sample, source=group.source, flops_rule=rule, kinds=group.kinds)
        fits[name] = replace(fit, findings=(*overlooked(group, fit.law), *fit.findings))
    return {name: fits[name] for name in listed}


def _groups(table: Runs, by: str) -> Mapping[str, Runs]:
    labels = np.array(["(blank)" if value is None else str(value) for value in table[by].tolist()])
    names = list(dict.fromkeys(labels.tolist()))
    if not 2 <= len(names) <= MOST_GROUPS:
        raise InputError(f"The column {by} of {table.source} must name 2 to {MOST_GROUPS} groups, not {len(names):,}.")
    return {name: replace(table.take(labels == name), source=f"{table.source} where {by}={name}") for name in names}
