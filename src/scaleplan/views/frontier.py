"""A frontier: one row for each plan."""

from typing import TYPE_CHECKING

from scaleplan.estimate import Estimate
from scaleplan.planning.frontier import Frontier
from scaleplan.quantities import format_quantity
from scaleplan.views.bill import LABELS, hardware, in_sentence, with_unit
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import basis, figures, interval_heading
from scaleplan.views.question import budgets, conditions

if TYPE_CHECKING:
    from scaleplan.views.charts.drawing import Drawable

_SHOWS = {"hours": "hours", "money": "hours", "latency": "latency", "million_tokens": "latency"}


def describe(frontier: Frontier) -> Page:
    question, loss, label = frontier.question, frontier.loss, LABELS[frontier.figure]
    sizes = {"Parameters": frontier.params}
    if (frontier.experts > 1).any():
        sizes |= {"Active": frontier.active_params, "Experts": frontier.experts}

    def row(place: int) -> tuple[str, ...]:
        ends = () if loss.low is None or loss.high is None else (loss.low[place], loss.high[place])
        return (
            with_unit(frontier.figure, frontier.cost[place]),
            *(format_quantity(values[place]) for values in (*sizes.values(), frontier.tokens)),
            *figures(Estimate(loss.value[place], *ends)),
            f"+{loss.value[place] / loss.value.min() - 1:.2%}" + "  <- chosen" * (place == frontier.chosen),
        )

    within = f" within {spent}" if (spent := budgets(question)) else ""
    if question.params:
        within += f" for {format_quantity(question.params, 6)} parameters"
    rule = "No plan is chosen. State a rule with --within."
    if frontier.within:
        rule = f"The cheapest plan whose loss is within {100 * frontier.within:g}% of the lowest."
    header = (label, *sizes, "Tokens", "Loss", interval_heading(frontier.level), "Above the lowest")
    assumed = hardware(question.setup, [*question.figures, _SHOWS.get(frontier.figure, "")])
    blocks: list[Table | Facts] = [
        Facts([("Question", f"What is the lowest loss at each cost{within}? {conditions(question)}")]),
        Table(header, [row(place) for place in range(len(frontier.cost))], "Costs are modelled." * bool(assumed)),
        *_accuracy(frontier, label),
        Facts([("Rule", rule), *assumed, *basis(frontier.fit)]),
    ]
    return Page(f"Loss against {in_sentence(frontier.figure)}", blocks, frontier.findings)


def charts(result: Frontier) -> "Drawable":
    from scaleplan.views.charts import of_plan

    return {"frontier": lambda: of_plan.frontier(result)}


def _accuracy(frontier: Frontier, label: str) -> list[Table]:
    def cell(name: str, place: int) -> str:
        accuracy = frontier.accuracy[name]
        value = f"{accuracy.value[place]:.1%}" if frontier.question.laws[name].forecastable else "?"
        if accuracy.low is None or accuracy.high is None:
            return value
        return f"{value} ({100 * accuracy.low[place]:.0f} to {100 * accuracy.high[place]:.0f})"

    rows = [
        (with_unit(frontier.figure, cost), *(cell(name, place) for name in frontier.accuracy))
        for place, cost in enumerate(frontier.cost)
    ]
    caption = f"The accuracy of each plan, with its {interval_heading(frontier.level)}:"
    return [Table((label, *frontier.accuracy), rows, caption)] if frontier.accuracy else []
