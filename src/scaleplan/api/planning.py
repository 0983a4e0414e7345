"""`plan` and `frontier`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from scaleplan.api.sources import as_fit, audited_fit, is_fit, only, read_runs, runs_and_recipe
from scaleplan.checks.doubts import doubts_about
from scaleplan.errors import InputError, unknown
from scaleplan.files import PathLike
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import Recipe
from scaleplan.forecasts.hparams import has_sweep
from scaleplan.planning.answering import make_plan
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.plan import Plan
from scaleplan.planning.question import OF_COLUMNS, OPTIONS, Question, question_from, read_question
from scaleplan.quantities import Quantity
from scaleplan.saved import kind_of

if TYPE_CHECKING:
    from scaleplan.planning.frontier import Frontier
    from scaleplan.runs.table import Runs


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
    return plan_and_runs(source, question, coefficients, **options)[0]


def plan_and_runs(
    source: Any, question: PathLike | None = None, coefficients: Mapping[str, Quantity] | None = None, **options: Any
) -> tuple[Plan, "Runs | None"]:
    """With the table as it was read for the plan, since a pipe cannot be read again."""
    if kind_of(only(source)) == "plan" and all(each is None for each in (question, coefficients, *options.values())):
        from scaleplan.planning.storage import load_plan

        return load_plan(only(source)), None
    basis = _basis(source, question, coefficients, options)
    outlook = Outlook(basis.fits, basis.question)
    answer = make_plan(outlook)
    size, tokens = answer.active_params.value, answer.tokens.value
    run = outlook.lead.points(np.array([size]), np.array([tokens]), answer.experts)
    findings = (*answer.findings, *doubts_about(answer.fit, run), *basis.findings)
    if basis.runs is None or not has_sweep(basis.runs):
        return replace(answer, findings=findings), basis.runs
    from scaleplan.forecasts.hparams.hparams import settings_for

    settings, of_settings = settings_for(basis.runs, answer.params.value, tokens, answer.level, answer.fit.seed or 0)
    return replace(answer, settings=settings, findings=(*findings, *of_settings)), basis.runs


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
    basis = _basis(source, question, coefficients, options)
    traced = trace(basis.fits, basis.question, own)
    lead = Outlook({"loss": traced.fit}, traced.question.changed(losses=None)).lead
    run = lead.points(traced.active_params, traced.tokens, float(traced.experts.max()))
    return replace(traced, findings=(*traced.findings, *doubts_about(traced.fit, run), *basis.findings))


class _Basis(NamedTuple):
    fits: dict[str, Fit]
    question: Question
    runs: "Runs | None" = None
    """Behind the first loss that has any weight."""
    findings: Sequence[Finding] = ()


def _basis(
    source: Any, path: PathLike | None, coefficients: Mapping[str, Quantity] | None, options: Mapping[str, Any]
) -> _Basis:
    given = {name: value for name, value in options.items() if value is not None}
    asked = {name: given.pop(name) for name in OPTIONS if name in given}
    _refuse_unknown(given)
    question = question_from({**(read_question(path) if path else {}), **asked})
    if isinstance(source, Mapping) and source and all(isinstance(each, Fit) for each in source.values()):
        _refuse_columns(question, "tasks", "target_accuracy")
        question = question.changed(losses=question.losses or dict.fromkeys(source, 1.0))
        if missing := [name for name in question.losses or () if name not in source]:
            raise unknown("fit of a loss named", missing[0], source)
        return _Basis({name: as_fit(source[name], coefficients, given) for name in question.losses or ()}, question)
    if coefficients is not None or only(source) is None or is_fit(source):
        _refuse_columns(question, *OF_COLUMNS)
        return _Basis({"loss": as_fit(source, coefficients, given)}, question)
    return _of_table(source, question, given)


def _refuse_columns(question: Question, *options: str) -> None:
    if option := next((name for name in options if name in question.stated), None):
        raise InputError(f"{option} names columns, so it needs a table of runs. A fit has none.")


def _of_table(source: Any, question: Question, given: Mapping[str, Any]) -> _Basis:
    if question.losses:
        lead = next(filter(question.losses.get, question.losses))
        tables, recipe = _by_loss(source, [lead, *question.losses], given)
    else:
        lead, (runs, recipe) = "loss", runs_and_recipe(source, given)
        tables = {lead: runs}
    fits = {name: audited_fit(tables[name], recipe) for name in question.losses or tables}
    basis = _Basis(fits, question, tables[lead])
    return _with_tasks(basis, tables[lead], fits[lead], recipe) if question.tasks or question.target_accuracy else basis


def _by_loss(source: Any, losses: Sequence[str], given: Mapping[str, Any]) -> tuple[dict[str, "Runs"], Recipe]:
    """The source is read once, and audited for each loss."""
    if "loss" in (column := given.get("column", {})):
        raise InputError("losses names the columns to fit, so it needs a table of runs, with no other column as loss.")
    whole, recipe = runs_and_recipe(source, {**given, "column": {**column, "loss": losses[0]}, "leave_out": None})
    left_out = given.get("leave_out", ())
    return {name: read_runs(whole, column={"loss": name}, leave_out=left_out) for name in dict.fromkeys(losses)}, recipe


def _with_tasks(basis: _Basis, runs: "Runs", fit: Fit, recipe: Recipe) -> _Basis:
    from scaleplan.forecasts.tasks.columns import chosen_columns
    from scaleplan.forecasts.tasks.doubts import doubts_of_tasks
    from scaleplan.forecasts.tasks.fitting import fit_tasks

    question = basis.question
    targets = {runs.sheet.require(name): share for name, share in (question.target_accuracy or {}).items()}
    shown = tuple(chosen_columns(runs, question.tasks)) if question.tasks else ()
    laws = fit_tasks(runs, [*targets, *shown], recipe, fit=fit)
    named = question.changed(**{name: own for name, own in (("target_accuracy", targets), ("tasks", shown)) if own})
    doubts = doubts_of_tasks(laws, runs, chosen=question.tasks != ("all",))
    return basis._replace(question=named._replace(laws=laws), findings=doubts)


def _refuse_unknown(keywords: Mapping[str, Any]) -> None:
    known = [*OPTIONS, "leave_out", *(field.name for field in fields(Recipe))]
    if strange := [name for name in keywords if name not in known]:
        from scaleplan.runs.options import Options

        known += Options._fields
        for name in set(strange) - set(known):
            raise unknown("option of a plan named", name, known)
