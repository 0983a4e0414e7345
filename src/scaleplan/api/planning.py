"""`plan` and `frontier`."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from scaleplan.api.sources import as_fit, audited_fit, is_fit, runs_and_recipe
from scaleplan.checks.doubts import doubts_about
from scaleplan.errors import InputError, unknown
from scaleplan.files import PathLike
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import Recipe
from scaleplan.planning.answering import make_plan
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.plan import Plan
from scaleplan.planning.question import OPTIONS, Question, question_from, read_question
from scaleplan.quantities import Quantity

if TYPE_CHECKING:
    from scaleplan.planning.frontier import Frontier


def plan(
    source: Any = None,
    *,
    question: PathLike | None = None,
    coefficients: Mapping[str, Quantity] | None = None,
    **options: Any,
) -> Plan:
    """The size and token count that give the lowest loss within the budgets, or reach a target most cheaply.

        plan(fit, compute=1e23)
        plan(fit, total_compute=1e23, unique_tokens="300B", inference_tokens="2T")
        plan("runs.csv", target_accuracy={"acc_mmlu": 0.5}, tasks=["acc_piqa"])

    Args:
        source: A `Fit`, the path of a saved one, `preset:NAME`, or runs in any form that `fit` takes. With `losses`,
            also a dict of fits by the name of their loss. `tasks` and `target_accuracy` need the runs themselves.
        question: A TOML file of options. Those given here replace its own.
        coefficients: A law's coefficients, in place of a source.
        options: Budgets, limits and costs, as docs/planning.md lists them, and keywords of `fit`.
    """
    fits, asked, of_tasks = _basis(source, question, coefficients, options)
    outlook = Outlook(fits, asked)
    answer = make_plan(outlook)
    run = outlook.lead.points(np.array([answer.active_params.value]), np.array([answer.tokens.value]), answer.experts)
    return replace(answer, findings=(*answer.findings, *doubts_about(answer.fit, run), *of_tasks))


def frontier(
    source: Any = None,
    *,
    against: str | None = None,
    points: int | None = None,
    span: tuple[Quantity, Quantity] | str | None = None,
    within: Quantity | None = None,
    question: PathLike | None = None,
    coefficients: Mapping[str, Quantity] | None = None,
    **options: Any,
) -> "Frontier":
    """The lowest loss at each value of one cost, within the limits of a question. The other keywords are `plan`'s.

    Args:
        against: `compute` (the default), `hours` or `money` of training, the cost of `serving`, or `latency`.
        points: How many plans; 13 by default.
        span: The least and the most of that cost. By default it ends at the cost of the question's own plan.
        within: Choose the cheapest plan whose loss is within this share of the lowest.
    """
    from scaleplan.planning.frontier import trace

    own = {"against": against, "points": points, "span": span, "within": within}
    fits, asked, of_tasks = _basis(source, question, coefficients, options)
    traced = trace(fits, asked, own)
    lead = Outlook({"loss": traced.fit}, traced.question.changed(losses=None)).lead
    run = lead.points(traced.active_params, traced.tokens, float(traced.experts.max()))
    return replace(traced, findings=(*traced.findings, *doubts_about(traced.fit, run), *of_tasks))


def _basis(
    source: Any, path: PathLike | None, coefficients: Mapping[str, Quantity] | None, options: Mapping[str, Any]
) -> tuple[dict[str, Fit], Question, list[Finding]]:
    """The fits, the question, and any doubts about its tasks."""
    given = {name: value for name, value in options.items() if value is not None}
    asked = {name: given.pop(name) for name in OPTIONS if name in given}
    _refuse_unknown(given)
    question = question_from({**(read_question(path) if path else {}), **asked})
    if question.tasks or question.target_accuracy:
        return _with_tasks(source, coefficients, question, given)
    return *_fits(source, coefficients, question, given), []


def _are_fits(source: Any) -> bool:
    return isinstance(source, Mapping) and bool(source) and all(isinstance(each, Fit) for each in source.values())


def _fits(
    source: Any, coefficients: Mapping[str, Quantity] | None, question: Question, given: Mapping[str, Any]
) -> tuple[dict[str, Fit], Question]:
    if _are_fits(source):
        question = question.changed(losses=question.losses or dict.fromkeys(source, 1.0))
        if missing := [name for name in question.losses or () if name not in source]:
            raise unknown("fit of a loss named", missing[0], source)
        return {name: as_fit(source[name], coefficients, given) for name in question.losses or ()}, question
    if not question.losses:
        return {"loss": as_fit(source, coefficients, given)}, question
    if coefficients or is_fit(source) or "loss" in given.get("column", {}):
        raise InputError("losses names the columns to fit, so it needs a table of runs, with no other column as loss.")
    columns = {name: {**given.get("column", {}), "loss": name} for name in question.losses}
    return {name: as_fit(source, None, {**given, "column": column}) for name, column in columns.items()}, question


def _with_tasks(
    source: Any, coefficients: Mapping[str, Quantity] | None, question: Question, given: Mapping[str, Any]
) -> tuple[dict[str, Fit], Question, list[Finding]]:
    """Tasks are linked to the plan's own loss, or to the first of several."""
    from scaleplan.forecasts.tasks.columns import chosen_columns
    from scaleplan.forecasts.tasks.doubts import doubts_of_tasks
    from scaleplan.forecasts.tasks.fitting import fit_tasks

    absent = isinstance(source, list | None) and not source
    if absent or coefficients or is_fit(source) or _are_fits(source):
        option = "target_accuracy" if question.target_accuracy else "tasks"
        raise InputError(f"{option} names columns of accuracies, so it needs the table of runs. A fit has none.")
    if question.losses:
        fits, lead = _fits(source, None, question, given)[0], next(filter(question.losses.get, question.losses))
        runs, recipe = runs_and_recipe(source, {**given, "column": {**given.get("column", {}), "loss": lead}})
    else:
        runs, recipe = runs_and_recipe(source, given)
        fits, lead = {"loss": audited_fit(runs, recipe)}, "loss"
    chosen = question.tasks != ("all",)
    targets = {runs.sheet.require(name): share for name, share in (question.target_accuracy or {}).items()}
    shown = chosen_columns(runs, question.tasks) if question.tasks else []
    laws = fit_tasks(runs, [*targets, *shown], recipe, fit=fits[lead])
    question = question.changed(
        **{name: named for name, named in (("target_accuracy", targets), ("tasks", tuple(shown))) if named}
    )
    return fits, question._replace(laws=laws), doubts_of_tasks(laws, runs, chosen=chosen)


def _refuse_unknown(keywords: Mapping[str, Any]) -> None:
    known = [*OPTIONS, "leave_out", *(field.name for field in fields(Recipe))]
    if strange := [name for name in keywords if name not in known]:
        from scaleplan.runs.options import Options

        known += Options._fields
        for name in set(strange) - set(known):
            raise unknown("option of a plan named", name, known)
