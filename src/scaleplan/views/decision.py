"""A plan as the head of the explorer and the report: what must always be seen, and the rest."""

from html import escape
from typing import NamedTuple

from scaleplan.planning.glance import Glance
from scaleplan.planning.plan import Plan
from scaleplan.quantities import format_quantity
from scaleplan.views import html
from scaleplan.views.bill import LABELS, with_unit
from scaleplan.views.page import Facts, Table
from scaleplan.views.phrases import figures
from scaleplan.views.plan import describe

_ALWAYS_SEEN = ("Proposal", "Chance", "Unspent", "Leeway", "Shape", "Settings", "Reach")
_NOTES_SEEN = ("preset", "borrowed")  # these say whose law it is
_SPENT = ("hours", "days", "money", "total_money")


class Decision(NamedTuple):
    title: str
    question: str
    rows: list[tuple[str, str, str]]
    """Each figure of the answer: its name, its value and its interval."""
    essentials: list[tuple[str, str]]
    summary: str
    """HTML of the figures, the binding limits, the reach and the warnings."""
    details: str
    """HTML of everything else that the printed plan says."""


def decide(plan: Plan) -> Decision:
    page = describe(plan)
    answer, *tables = (part for part in page.blocks if isinstance(part, Table))
    (_, question), *facts = (pair for part in page.blocks if isinstance(part, Facts) for pair in part.pairs)
    rows = [
        (name, value, _interval(interval, plan.level)) for name, value, interval in answer.rows if "N ~" not in name
    ]
    facts += [("Exponent", f"The best size grows as compute to the power {plan.fit.allocation_exponent}.")] * (
        len(rows) < len(answer.rows)
    )
    spent = [(LABELS[name], with_unit(name, plan.costs[name]), "modelled") for name in _SPENT if name in plan.costs]
    binding = ", ".join(name.replace("_", " ") for name in plan.binding) or "no limit"
    essentials = [("Bound by", f"{binding.capitalize()}."), *(pair for pair in facts if pair[0] in _ALWAYS_SEEN)]
    if plan.beyond_runs is None:
        essentials.append(("Reach", "Unknown: this law comes without its runs."))
    seen = [found for found in plan.findings if found.severity == "warning" or found.code.startswith(_NOTES_SEEN)]
    tiles = html.tiles(rows) + html.tiles(spent) * bool(spent)
    summary = tiles + html.block(Facts(essentials)) + html.findings(seen)
    others = Facts([pair for pair in facts if pair[0] not in _ALWAYS_SEEN])
    notes = html.findings([found for found in plan.findings if found not in seen])
    details = "".join(map(html.block, tables)) + html.block(others) + notes
    return Decision(page.title, question, rows + spent, essentials, summary, details)


def glance_tiles(glance: Glance, level: float) -> str:
    loss, interval = figures(glance.loss)
    epochs = "No limit" if glance.epochs is None else f"{format_quantity(glance.epochs, 2)}x"
    reuse = (
        "set the unique tokens" if glance.epochs is None else "data is repeated" if glance.epochs > 1 else "no repeats"
    )
    above = max(glance.loss.value / glance.best_loss - 1, 0)
    return html.tiles(
        [
            ("Trainable tokens", format_quantity(glance.tokens), f"for {format_quantity(glance.params)} parameters"),
            ("Tokens per parameter", format_quantity(glance.tokens / glance.params, 2), "20 is a reference"),
            ("Epochs", epochs, reuse),
            ("Loss", loss, _interval(interval, level)),
            ("Above the lowest", f"{above:.2%}", f"which is at {format_quantity(glance.best_params, 2)}"),
        ]
    )


def caption(title: str, answers: str, cannot: str) -> tuple[str, str]:
    """HTML for above and below a figure."""
    return (
        f"<h3>{escape(title)}</h3>",
        f'<figcaption>{escape(answers)} <span class="cannot">{escape(cannot)}</span></figcaption>',
    )


def _interval(text: str, level: float) -> str:
    return f"{100 * level:g}%: {text}" if " to " in text else "interval unknown" if text == "unknown" else text
