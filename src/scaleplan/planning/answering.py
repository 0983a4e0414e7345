"""From a question to a `Plan`."""

from dataclasses import replace
from typing import Any

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate, summarise
from scaleplan.finding import Finding
from scaleplan.fitting.reach import beyond_runs
from scaleplan.planning.limits import gain_from, limits_at, near_best, scarce_cost
from scaleplan.planning.optimiser import Answer, answers_to
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.plan import Plan
from scaleplan.planning.question import BUDGETS, TARGETS
from scaleplan.planning.region import ENDLESS
from scaleplan.planning.suspicions import refuse_idle, suspicions
from scaleplan.quantities import format_flops


def feasible_answers(outlook: Outlook) -> list[Answer]:
    """The best first. A question without any is an error that says why."""
    refuse_idle(outlook)
    answers = answers_to(outlook, outlook.question)
    if answers[0].score == np.inf:
        from scaleplan.planning.conflicts import explain

        raise explain(answers)
    _refuse_degenerate(answers[0])
    return [answer for answer in answers if answer.score < np.inf]


def make_plan(outlook: Outlook) -> Plan:
    question, fit, answers = outlook.question, outlook.fit, feasible_answers(outlook)
    best = answers[0]
    (size, tokens), experts = (float(part[0]) for part in best.run), best.optimiser.experts
    drawn, winners = own_optima(answers) if fit.draws else ({}, None)

    def spanned(value: float, name: str, unit: float = 1.0) -> Estimate[float]:
        return summarise(value / unit, drawn[name] / unit if len(drawn.get(name, ())) else None, fit.level)

    limits = [replace(limit, gain=gain_from(best, limit)) if limit.binds else limit for limit in limits_at(best)]
    scarce, costs = scarce_cost(best, limits), {figure: best.cost(figure) for figure in question.figures}
    target = question.has_target
    reached = best.optimiser.objective("new_runs", *best.run) <= question.threshold if target and fit.draws else None
    plan = Plan(
        question,
        params=spanned(best.params, "params"),
        active_params=spanned(size, "size"),
        experts=experts,
        tokens=spanned(tokens, "tokens"),
        tokens_per_param=spanned(tokens / size, "tokens_per_param"),
        epochs=spanned(tokens, "tokens", question.unique_tokens) if question.unique_tokens else None,
        loss=outlook.predict(np.array(size), np.array(tokens), experts),
        cost=spanned(best.cost(question.cost), "cost") if target else None,
        chance=None if reached is None else float(reached.mean()),
        costs=costs,
        binding=(*(limit.name for limit in limits if limit.binds), *["params"] * bool(question.params)),
        limits=tuple(limits),
        unspent={each.name: each.allowed - each.used for each in limits if each.name in BUDGETS and not each.binds},
        near_best_params=near_best(best, scarce),
        shape=best.optimiser.region.family.shape(size),
        flops_per_param_token=costs["compute"] / size / tokens,
        beyond_runs=beyond_runs(fit, outlook.lead.points(*best.run, experts)),
        level=fit.level,
        findings=(*of_fits(outlook), *suspicions(best, costs, len(drawn.get("size", ())))),
        fit=fit,
        fits=outlook.fits,
    )
    return _with_comparisons(plan, answers, winners, scarce)


def of_fits(outlook: Outlook) -> list[Finding]:
    """What all the fits say stands once. What only some say is put down to their loss."""
    shared = [found for found in outlook.fit.findings if all(found in fit.findings for fit in outlook.fits.values())]
    own = (
        replace(found, message=f"For {name}: {found.message}")
        for name, fit in outlook.fits.items()
        for found in fit.findings
        if found not in shared
    )
    return [*shared, *own]


def own_optima(answers: list[Answer]) -> tuple[dict[str, Floats], Ints]:
    """The best run of each draw that has one, and the place among `answers` of its number of experts."""
    size, tokens, score = np.stack([answer.optimiser.solve_draws(answer.found) for answer in answers], axis=1)[..., 0]
    solved = np.flatnonzero(score.min(axis=0) < np.inf)
    winners = score.argmin(axis=0)[solved]
    size, tokens, score = (part[winners, solved] for part in (size, tokens, score))
    expansions = np.array([answer.optimiser.region.family.expansion for answer in answers])
    proposed = answers[0].optimiser.question.params
    params = np.full_like(size, proposed) if proposed else size * expansions[winners]
    return {
        "params": params,
        "size": size,
        "tokens": tokens,
        "tokens_per_param": tokens / size,
        "cost": np.exp(score),
    }, winners


def _with_comparisons(plan: Plan, answers: list[Answer], winners: Ints | None, scarce: str) -> Plan:
    question, best = plan.question, answers[0]
    # Where serving is not in the budget or the cost, nothing has yet weighed a smaller model against it.
    unweighed = question.setup.traffic and not (scarce.startswith("total") or question.params)
    added: dict[str, Any] = {}
    if question.params or question.versus or unweighed or len(answers) > 1:
        from scaleplan.planning import comparisons

        added["proposal"] = comparisons.judge_proposal(best, scarce) if question.params else None
        added["smaller"] = comparisons.smaller_models(best) if question.versus or unweighed else ()
        added["candidates"] = comparisons.candidates(answers, winners) if len(answers) > 1 else ()
    if question.losses:
        from scaleplan.planning.losses import each_loss

        added["losses"], findings = each_loss(best)
        added["findings"] = (*plan.findings, *findings)
    if question.laws:
        from scaleplan.planning.disagreement import task_fields

        added |= task_fields(best, scarce)
    return replace(plan, **added)


def _refuse_degenerate(best: Answer) -> None:
    region, question, (size, tokens) = best.optimiser.region, best.optimiser.question, best.run
    if best.cost("compute") > 1e-6 * ENDLESS and not question.stated.keys() & {*BUDGETS, *TARGETS}:
        raise InputError("Nothing limits the size of the model. Give a budget such as --compute, or --max-params.")
    if size[0] <= region.fewest_params or tokens[0] < 1.2 * region.least_tokens(size)[0]:
        budget = f"{format_flops(question.compute)} FLOPs" if question.compute else "this question"
        if "least_tokens_per_param" in region.fit.law.settings and size[0] > region.fewest_params:
            raise InputError(
                f"The {region.fit.law.name} law has no best size for {budget}: this far beyond its runs, its formula "
                "favours ever larger models on ever less data. Lower the budget, or choose another law."
            )
        raise InputError(
            f"This fit has no best size for {budget}: the answer shrinks to a single parameter or token. Check that "
            "a budget is in FLOPs and a target in the unit of the loss, and that loss falls with both size and data."
        )
