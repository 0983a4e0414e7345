"""What the page can ask for. Each answer is the library's, laid out by the views."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

import msgspec

from scaleplan.api.commands import as_typed
from scaleplan.api.planning import frontier
from scaleplan.api.reporting import assemble
from scaleplan.api.sampling import looks_like_outcomes, sampling
from scaleplan.checks.check import worst_of
from scaleplan.checks.comparison import Comparison
from scaleplan.costs.counting import PARAM_COUNTS
from scaleplan.costs.hardware import shipped
from scaleplan.costs.options import amount
from scaleplan.costs.setup import Setup
from scaleplan.errors import InputError, MixedRunsError
from scaleplan.experiments.design.design import Design
from scaleplan.fitting.methods import METHODS
from scaleplan.laws import LAWS
from scaleplan.planning.glance import glance, glance_at
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.plan import Plan
from scaleplan.planning.question import OF_COLUMNS, OPTIONS, TARGETS, Question, question_from
from scaleplan.planning.storage import load_plan
from scaleplan.quantities import format_quantity
from scaleplan.runs.writing import encode_table
from scaleplan.saved import kind_of
from scaleplan.views import check as check_view
from scaleplan.views import describe, html
from scaleplan.views.charts import of_plan, own_charts, possible
from scaleplan.views.charts.drawing import Chart
from scaleplan.views.decision import caption, decide, glance_tiles
from scaleplan.views.page import Facts
from scaleplan.web.tools import TOOLS, use_tool
from scaleplan.web.workspace import DEFAULT_SOURCE, GIVEN, Pairs, Selection, Workspace

_SLIDER_SIZES = 1e8, 7e10
_MOST_CELLS_SHOWN = 40
_NOT_OF_A_FRONTIER = (*TARGETS, "probability", "loss_per_day", "versus", "tasks")


class Ask(msgspec.Struct, forbid_unknown_fields=True):
    selection: Selection
    question: Pairs = ()
    about: str = ""
    """A size, a tab's name, a row's number, or for a report the outcomes to include."""
    options: Pairs = ()
    """Of a further question."""


def start(workspace: Workspace) -> dict[str, Any]:
    defaults = Question._field_defaults | Setup._field_defaults
    return {
        "source": GIVEN if GIVEN in workspace.sources else DEFAULT_SOURCE,
        "sources": {key: ", ".join(source.names) or "typed coefficients" for key, source in workspace.sources.items()},
        "options": {
            name: {"help": option.help, "usual": str(defaults.get(name) or "")} for name, option in OPTIONS.items()
        },
        "tools": {
            key: {"title": tool.title, "about": tool.about, "options": {name: tool.help(name) for name in tool.options}}
            for key, tool in TOOLS.items()
        },
        "choices": {
            "accelerator": list(shipped()),
            "serving_accelerator": list(shipped()),
            "law": list(LAWS),
            "method": list(METHODS),
            "param_count": list(PARAM_COUNTS),
        },
    }


def upload(workspace: Workspace, name: str, content: bytes) -> dict[str, Any]:
    key, outcomes = workspace.add(name, content), False
    with suppress(InputError):  # its reading will say what is wrong
        outcomes = looks_like_outcomes(workspace.headers(key, None))
    source = workspace.source(key)
    return {"source": key, "name": source.names[0], "outcomes": outcomes, "question": _saved_question(source.paths[0])}


def _saved_question(path: str) -> dict[str, str] | None:
    """Of a saved plan, as the form would hold it, but for what needs the table of runs."""
    if kind_of(path) != "plan":
        return None
    stated = load_plan(path).question.stated
    return {name: as_typed(value, name) for name, value in stated.items() if name not in OF_COLUMNS}


def reading(workspace: Workspace, ask: Ask) -> dict[str, Any]:
    """How the table was read. A table that cannot be fitted yet still gives its headers, to put that right with."""
    headers: list[str] = []
    try:
        headers = workspace.headers(ask.selection.source, ask.selection.sheet)
        runs, fit = workspace.loaded(ask.selection)
    except InputError as error:
        groups = {"column": error.column, "values": error.values} if isinstance(error, MixedRunsError) else None
        return {"headers": headers, "origins": {}, "problem": workspace.as_named(str(error)), "groups": groups}
    page = describe(fit if runs is None else runs)
    return {
        "headers": headers,
        "origins": fit.columns,
        "where": workspace.keywords(Selection(ask.selection.source)).get("where", {}),
        "title": page.title,
        "html": html.body(page),
    }


def is_plain(ask: Ask) -> bool:
    """Whether the question states its training compute and little else, so that a glance need not wait for a plan."""
    return {"compute"} <= dict(ask.question).keys() <= {"compute", "unique_tokens"}


def slide(workspace: Workspace, ask: Ask) -> dict[str, Any]:
    fit, size = workspace.loaded(ask.selection)[1], amount(ask.about, "The size")
    outlook = Outlook({"loss": fit}, question_from(dict(ask.question))) if is_plain(ask) else None
    if outlook and outlook.question.compute and len(outlook.experts) == 1:
        question = outlook.question
        seen = glance(outlook, outlook.question.compute, outlook.experts[0], size, _SLIDER_SIZES)
    else:
        answer = workspace.plan(ask.selection, ask.question)
        question, seen = answer.question, glance_at(answer, size, _SLIDER_SIZES)
    return {
        "tiles": glance_tiles(seen, fit.level),
        "chart": _drawn(of_plan.budget(seen, "Your size")),
        "values": {"size": size, "compute": seen.compute, "unique_tokens": question.unique_tokens},
        "range": seen.sizes[[0, -1]].tolist(),
    }


def plan(workspace: Workspace, ask: Ask) -> dict[str, Any]:
    answer = workspace.plan(ask.selection, ask.question)
    return {**decide(answer)._asdict(), "command": workspace.command("plan", ask.selection, ask.question)}


def evidence(workspace: Workspace, ask: Ask) -> dict[str, Any]:
    answer, verdict, text = workspace.plan(ask.selection, ask.question), "", ""
    if ask.about == "forecast":
        charts = possible(answer, ["scaling", "isoflops", "plane", "excess", "tasks"])
    elif ask.about == "tradeoffs":
        charts = [*possible(answer, ["inference", "task-frontier"]), *_frontiers(answer)]
    elif checked := worst_of((checks := workspace.checks(ask.selection, ask.question)).values()):
        charts = [*possible(checked, ["backtest", "residuals"]), *possible(answer, ["allocation", "exponents"])]
        verdict = html.body(check_view.verdict(checks, lambda check: check.findings))
        text = "".join(map(html.block, describe(checked).blocks))
    else:
        charts = []
        text = f"<p>{escape(answer.fit.source)} comes without its runs, so it cannot be checked. Open your own.</p>"
    return {"charts": [_drawn(chart) for chart in charts], "verdict": verdict, "html": text}


def _frontiers(answer: Plan) -> Iterator[Chart]:
    stated = answer.question.stated
    asked = {name: value for name, value in stated.items() if name not in _NOT_OF_A_FRONTIER}
    # A frontier has no target, so it runs up to what this plan spends.
    if stated.keys() & {*TARGETS, "loss_per_day"}:
        asked["compute"] = answer.costs["compute"]
    for against in ("compute", "serving", "latency"):
        with suppress(InputError):
            yield of_plan.frontier(frontier(answer.as_source(), against=against, **asked))


def tool(workspace: Workspace, ask: Ask) -> dict[str, Any]:
    result, command = use_tool(workspace, ask.about, ask.selection, ask.question, ask.options)
    page = describe(result)
    return {
        "title": page.title,
        "html": workspace.as_named(html.body(page)),
        "charts": [_drawn(chart) for chart in possible(result, own_charts(result))],
        "command": command,
        "file": {"name": "design.csv", "text": encode_table(result.table).decode()}
        if isinstance(result, Design)
        else None,
        "groups": {"column": result.by, "values": list(result.fits)} if isinstance(result, Comparison) else None,
    }


def run(workspace: Workspace, ask: Ask) -> dict[str, Any]:
    runs, fit = workspace.loaded(ask.selection)
    if runs is None:
        raise InputError("A saved fit does not keep the rest of a run's row. Open its table to see or leave out runs.")
    chosen = runs.table.filter(runs.rows.astype(str) == ask.about)
    if chosen.is_empty():
        raise InputError(f"{fit.source} has no usable row {ask.about}.")
    cells = [(name, value) for name, value in chosen.row(0, named=True).items() if value is not None]
    pairs = [
        (name, format_quantity(value, 5, of=name) if isinstance(value, float) else str(value)) for name, value in cells
    ]
    return {"html": html.block(Facts(pairs[:_MOST_CELLS_SHOWN]))}


def report(workspace: Workspace, ask: Ask) -> dict[str, Any]:
    answer, checks = workspace.plan(ask.selection, ask.question), workspace.checks(ask.selection, ask.question)
    files = [Path(path) for path in workspace.source(ask.selection.source).paths]
    command, sampled = workspace.command("report", ask.selection, ask.question), None
    if ask.about:
        outcomes, k = workspace.source(ask.about), dict(ask.options).get("k")
        sampled = sampling(list(outcomes.paths), k=k, level=answer.level)
        command = workspace.command("report", ask.selection, ask.question, outcomes=outcomes.names[0], k=k)
    made = assemble(answer, checks, workspace.loaded(ask.selection)[0], files, command, sampled)
    return {"html": workspace.as_named(made.html())}


def _drawn(chart: Chart) -> dict[str, Any]:
    above, below = caption(chart.title, chart.answers, chart.cannot)
    return {"spec": chart.spec(), "above": above, "below": below}


ANSWERS: dict[str, Callable[[Workspace, Ask], dict[str, Any]]] = {
    answer.__name__: answer for answer in (reading, slide, plan, evidence, tool, run, report)
}
