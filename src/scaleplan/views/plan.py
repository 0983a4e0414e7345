"""A plan, laid out as a decision."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from scaleplan.estimate import Estimate
from scaleplan.planning.limits import TOLERATED_WASTE
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.plan import Plan
from scaleplan.quantities import format_quantity
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import basis, figures, interval_heading, logged_flops, reach
from scaleplan.views.question import conditions, goal

if TYPE_CHECKING:
    from scaleplan.views.charts.drawing import Drawable


def describe(plan: Plan) -> Page:
    question, sparse, plain = plan.question, plan.experts > 1, plan.question.stated.keys() == {"compute"}
    answer = {
        "Parameters": plan.params,
        "Active parameters": plan.active_params if sparse else None,
        "Tokens": plan.tokens,
        f"Tokens per {'active ' * sparse}parameter": plan.tokens_per_param,
        "Epochs": plan.epochs,
        "Mean loss" if plan.losses else "Loss": plan.loss,
    }
    rows = [(name, *_cells(estimate)) for name, estimate in answer.items() if estimate]
    if plan.cost:
        rows.append((question.cost.replace("total_", "lifetime ").capitalize(), *_cells(plan.cost, question.cost)))
    rows += _accuracy(plan) if plan.accuracy else []
    if (exponent := plan.fit.allocation_exponent) and not (question.params or plan.losses or plan.targets):
        rows.append(("Exponent a in N ~ C^a", *figures(exponent)))
    blocks: list[Table | Facts] = [
        Facts([("Question", f"{goal(question, plan.flops_per_param_token)} {conditions(question)}")]),
        Table(("", "Plan", interval_heading(plan.level)), rows),
    ]
    facts: list[tuple[str, str]] = []
    if not plain or plan.candidates or plan.unspent:
        from scaleplan.views import tradeoffs

        blocks, facts = [*blocks, *tradeoffs.tables(plan)], tradeoffs.facts(plan)
    if not question.params:
        smallest, largest = (format_quantity(size, 2) for size in plan.near_best_params)
        waste = f"wastes under {TOLERATED_WASTE:.0%} of the {'compute' if plain else 'cost'}"
        facts.append(("Leeway", f"Any size from {smallest} to {largest} {waste}."))
    facts += [*_shape(plan), *_settings(plan), *reach(plan.beyond_runs), *basis(plan.fit)]
    if (learned := logged_flops(plan.fit)) and not question.setup.context:
        facts.append(("FLOPs", f"{learned} The plan follows that trend, to {plan.flops_per_param_token:.1f}N."))
    routing = f", {_cells(plan.active_params)[0]} active with {plan.experts:.3g} experts," * sparse
    title = f"Train {_cells(plan.params)[0]} parameters{routing} on {_cells(plan.tokens)[0]} tokens"
    return Page(title, [*blocks, Facts(facts)], plan.findings)


def charts(plan: Plan) -> "Drawable":
    from scaleplan.planning.glance import glance_at
    from scaleplan.views.charts import of_plan

    own: Drawable = {
        "budget": lambda: of_plan.budget(glance_at(plan)),
        "allocation": partial(of_plan.allocation, plan),
        "inference": partial(of_plan.inference, plan),
    }
    return own | (_task_charts(plan) if plan.accuracy else {})


def _task_charts(plan: Plan) -> "Drawable":
    from scaleplan.views.charts import of_tasks

    size, tokens = np.array([plan.active_params.value]), np.array([plan.tokens.value])
    points = Outlook(plan.fits, plan.question).lead.points(size, tokens, plan.experts)
    run = {name: float(values[0]) for name, values in points.items()}
    return {
        "tasks": partial(of_tasks.against_scale, plan.question.laws, plan.accuracy, run),
        "task-frontier": partial(of_tasks.task_frontier, plan),
    }


def _accuracy(plan: Plan) -> list[tuple[str, str, str]]:
    from scaleplan.views.tasks import forecast_cells

    laws = plan.question.laws
    return [(name, *forecast_cells(accuracy, laws[name].forecastable)) for name, accuracy in plan.accuracy.items()]


def _cells(estimate: Estimate[float], of: str = "") -> tuple[str, str]:
    if estimate.low and estimate.high and 0 <= estimate.high - estimate.low < 1e-4 * estimate.value:
        return format_quantity(estimate.value, of=of), "set by the limits"
    return figures(estimate, of)


def _settings(plan: Plan) -> list[tuple[str, str]]:
    if not plan.settings:
        return []
    from scaleplan.views.hparams import plan_facts

    return plan_facts(plan.settings)


def _shape(plan: Plan) -> list[tuple[str, str]]:
    if not (shape := plan.shape):
        return []
    ffn = f"FFN {shape.ffn}" + f" beside experts of {shape.expert_ffn}" * bool(shape.expert_ffn)
    size = f"{format_quantity(shape.params)} with a vocabulary of {format_quantity(shape.vocab)}"
    return [("Shape", f"Width {shape.width}, {shape.depth} layers, {shape.heads} heads, {ffn}: {size}.")]
