"""A plan, laid out as a decision."""

from scaleplan.planning.optimiser import TOLERATED_WASTE
from scaleplan.planning.plan import Plan
from scaleplan.quantities import format_quantity
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import basis, figures, interval_heading, logged_flops, reach


def describe(plan: Plan) -> Page:
    answer = {
        "Parameters": plan.params,
        "Tokens": plan.tokens,
        "Tokens per parameter": plan.tokens_per_param,
        "Loss": plan.loss,
        "Exponent a in N ~ C^a": plan.fit.allocation_exponent,
    }
    question = (
        f"Which size and token count give the lowest loss for {format_quantity(plan.question.compute, 6)} training "
        f"FLOPs, at C = {plan.flops_per_param_token:.3g}ND? Data is unlimited, and serving is not counted."
    )
    smallest, largest = (format_quantity(size, 2) for size in plan.near_best_params)
    facts = [
        ("Leeway", f"Any size from {smallest} to {largest} wastes under {TOLERATED_WASTE:.0%} of the compute."),
        *reach(plan.beyond_runs),
        *basis(plan.fit),
    ]
    if learned := logged_flops(plan.fit):
        facts.append(("FLOPs", f"{learned} The plan follows that trend, to {plan.flops_per_param_token:.1f}N."))
    rows = [(name, *figures(estimate)) for name, estimate in answer.items() if estimate]
    return Page(
        f"Train {figures(plan.params)[0]} parameters on {figures(plan.tokens)[0]} tokens",
        [Facts([("Question", question)]), Table(("", "Plan", interval_heading(plan.level)), rows), Facts(facts)],
        plan.findings,
    )
