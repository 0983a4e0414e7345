"""The parts of a plan that only a richer question has."""

from scaleplan.planning.limits import RELAXATION, Limit
from scaleplan.planning.plan import Plan
from scaleplan.quantities import format_quantity
from scaleplan.views.bill import LABELS, cost_table, hardware, with_unit
from scaleplan.views.page import Table
from scaleplan.views.phrases import brief, figures, interval_heading
from scaleplan.views.question import COSTS


def tables(plan: Plan) -> list[Table]:
    found = [*_tasks(plan), _limits(plan), _losses(plan), _candidates(plan), *_smaller(plan)]
    return [table for table in found if table.rows] + [cost_table(plan.costs)] * (len(plan.costs) > 1)


def facts(plan: Plan) -> list[tuple[str, str]]:
    found = []
    if proposal := plan.proposal:
        best = f"{format_quantity(proposal.best_params)} on {format_quantity(proposal.best_tokens)} tokens"
        loss = "" if plan.question.has_target else f"{brief(proposal.loss_given_up)} of loss, or "
        found.append(
            ("Proposal", f"The best is {best}. This gives up {loss}{proposal.compute_given_up:.1%} of its cost.")
        )
    if plan.chance is not None:
        target = "every target" if len(plan.targets) > 1 else "the target"
        found.append(("Chance", f"This run reaches {target} with probability {plan.chance:.2f}."))
    if sum(law.forecastable for law in plan.question.laws.values()) > 1 and not (plan.task_frontier or plan.proposal):
        found.append(("Tasks", "They agree on the best size. Only tasks with a loss of their own can disagree."))
    if plan.unspent:
        left = " and ".join(
            f"{format_quantity(amount, of=name)} {COSTS[name]}" for name, amount in plan.unspent.items()
        )
        found.append(("Unspent", f"{left}, because {_why_unspent(plan)}."))
    return found + hardware(plan.question.setup, plan.costs)


def _why_unspent(plan: Plan) -> str:
    if plan.question.has_target:
        return "the target is reached for less"
    capping = ("max_tokens", "max_epochs", *COSTS)
    if any(name in capping for name in plan.binding):
        return f"more would break {' or '.join(name for name in plan.binding if name != 'unique_tokens')}"
    if plan.question.loss_per_day:
        return "another day would gain less than it costs"
    return "more training would no longer lower the loss"


def _tasks(plan: Plan) -> list[Table]:
    targets = [
        (
            name,
            f"{each.accuracy:.1%}" + ", binds" * each.binds,
            _share(each.chance),
            *map(format_quantity, (each.params, each.tokens)),
            with_unit(plan.question.cost, each.cost),
        )
        for name, each in plan.targets.items()
    ]
    header = ("Task", "Target", "Chance", "Parameters", "Tokens", LABELS[plan.question.cost])
    alone = Table(header, targets * (len(targets) > 1), "Each target, and the cheapest run that would meet it alone:")
    if not plan.task_frontier:
        return [alone]
    tokens = ("Tokens", *(format_quantity(row.tokens) for row in plan.task_frontier))
    rows = [
        (name, *(f"{row.accuracy[name]:.1%}" + "*" * (name in row.best_for) for row in plan.task_frontier))
        for name in plan.task_frontier[0].accuracy
    ]
    sizes = ("Parameters", *(format_quantity(row.params) for row in plan.task_frontier))
    return [alone, Table(sizes, [tokens, *rows], "Where the tasks disagree, at the plan's cost (* is a task's best):")]


def _limits(plan: Plan) -> Table:
    def relaxed(limit: Limit) -> str:
        if limit.gain is None:
            return "does not bind"
        if limit.gain < 1e-6:
            return "binds; gains nothing alone"
        gain = f"{limit.gain:.1%} of the cost" if plan.question.has_target else f"{limit.gain:.2g} of loss"
        return f"binds; gains {gain}"

    rows = [
        (limit.name, with_unit(limit.figure, limit.allowed), with_unit(limit.figure, limit.used), relaxed(limit))
        for limit in plan.limits
    ]
    return Table(("Limit", "Allowed", "Used", f"If relaxed by {RELAXATION:.0%}"), rows)


def _losses(plan: Plan) -> Table:
    rows = [
        (name, f"{each.weight:.0%}", *figures(each.loss), _share(each.measured_pace), _share(each.forecast_pace))
        for name, each in (plan.losses or {}).items()
    ]
    header = ("", "Weight", "Loss", interval_heading(plan.level), "Pace in runs", "At the plan")
    return Table(header, rows, "Each loss, and how fast it falls against the mean:")


def _candidates(plan: Plan) -> Table:
    rows = [
        (
            "dense" if each.experts == 1 else f"{each.experts:g}",
            *map(format_quantity, (each.params, each.active_params, each.tokens)),
            with_unit("memory", each.memory),
            with_unit(plan.question.cost, each.cost) if plan.cost else f"{each.loss:.4g}",
            _share(each.chance),
        )
        for each in plan.candidates
    ]
    merit = LABELS[plan.question.cost] if plan.cost else "Loss"
    header = ("Experts", "Parameters", "Active", "Tokens", "Weights", merit, "Wins")
    return Table(header, rows, "The best model of each kind that fits the limits:")


def _smaller(plan: Plan) -> list[Table]:
    same = [
        (
            *map(format_quantity, (each.params, each.tokens)),
            brief(each.loss_given_up),
            _share(each.serving_saved),
            _share(each.lifetime_saved),
        )
        for each in plan.smaller
    ]
    longer = [
        (
            format_quantity(each.params),
            format_quantity(each.matching_tokens) if each.matching_tokens else "out of reach",
            brief(each.break_even) if each.break_even else "never",
        )
        for each in plan.smaller
    ]
    header = ("Parameters", "Tokens", "Loss given up", "Serving saved", "Lifetime cost saved")
    return [
        Table(header, same, "Smaller models on the same training compute:"),
        Table(("Parameters", "Tokens", "Cheaper past this many served tokens"), longer, "Trained on to the same loss:"),
    ]


def _share(share: float | None) -> str:
    return "-" if share is None else f"{round(100 * share)}%"
