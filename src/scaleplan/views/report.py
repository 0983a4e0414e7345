"""The report: a decision and its evidence, as one HTML file that needs no script and no network."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scaleplan.checks.check import Check, worst_of
from scaleplan.errors import InputError
from scaleplan.files import PathLike, write_atomically
from scaleplan.planning.plan import Plan
from scaleplan.quantities import format_quantity
from scaleplan.result import Result
from scaleplan.views import check as check_view
from scaleplan.views import describe as page_of
from scaleplan.views import html
from scaleplan.views.charts import own_charts, possible
from scaleplan.views.charts.drawing import Chart
from scaleplan.views.decision import caption, decide
from scaleplan.views.page import Facts, Page

if TYPE_CHECKING:
    from scaleplan.runs.table import Runs

ASSETS = Path(__file__).with_name("assets")
_FURTHER = {"hparams": "The learning rate and batch size", "sampling": "What more samples buy"}
_NO_CHARTS = '<p class="quiet">These charts need runs that vary both size and tokens.</p>'
_NO_RUNS = '<p class="quiet">This law came without its runs, so there is nothing to show here.</p>'


@dataclass(frozen=True, eq=False)
class Report(Result):
    view = "report"

    record: Mapping[str, str]
    """What it takes to make this report again: the input's hash, the version, the seed and the command."""
    plan: Plan = field(repr=False)
    checks: Mapping[str, Check] = field(repr=False)
    """By the name of their loss."""
    runs: "Runs | None" = field(repr=False)
    rehearsal: Plan | None = field(repr=False)
    """A run between the largest one and the plan, which would test the forecast."""
    further: Mapping[str, Result] = field(repr=False)
    """The results of `hparams` and `sampling`, where there was a table for them."""

    @property
    def check(self) -> Check | None:
        return worst_of(self.checks.values())

    def html(self) -> str:
        return _document(self)

    def save(self, path: PathLike) -> None:
        check_ending(path)
        write_atomically(path, self.html().encode(errors="backslashreplace"))

    def public(self) -> dict[str, Any]:
        verdict = self.check.verdict if self.check else None
        further = {name: result.public() for name, result in self.further.items()}
        return {**self.plan.public(), **further, "verdict": verdict, "record": self.record}


def check_ending(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm", ""):
        raise InputError(f"A report is HTML, so end {path} with .html. For a PDF, print it from a browser.")


def describe(report: Report) -> Page:
    verdict = _verdict(report)
    return page_of(report.plan)._replace(
        findings=(*report.plan.findings, *verdict.findings), conclusion=verdict.conclusion
    )


def _verdict(report: Report) -> Page:
    """The checks' verdict, with the warnings that the plan has not already given."""
    return check_view.verdict(
        report.checks,
        lambda check: (
            found
            for found in check.findings
            if found.severity == "warning" and found not in (*check.fit.findings, *report.plan.findings)
        ),
    )


def _document(report: Report) -> str:
    plan, check, decision = report.plan, report.check, decide(report.plan)
    steps = {
        "The question, and what was counted": f"<p>{escape(decision.question)}</p>{decision.details}",
        "The grid of runs": _figures(possible(plan, ["plane", "isoflops"])) + _NO_RUNS * (check is None),
        "What was recorded, and what was left out": _recorded(report),
        "Competing laws and residuals": _laws(plan, check) if check else _NO_RUNS,
        "How uncertain the allocation is": _uncertainty(plan, check) if check else _NO_RUNS,
        **({"Accuracy on the tasks": _figures(possible(plan, ["tasks", "task-frontier"]))} if plan.accuracy else {}),
        **{_FURTHER[name]: _whole(result) for name, result in report.further.items()},
        "What to verify next": f"<ol>{''.join(f'<li>{escape(step)}</li>' for step in _next_steps(report))}</ol>",
    }
    verdict = html.body(_verdict(report))
    style = "".join((ASSETS / name).read_text(encoding="utf-8") for name in ("base.css", "report.css"))
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<title>{escape(decision.title)}</title><style>{style}</style></head><body><main>"
        f'<header><p class="eyebrow">Training plan</p><h1>{escape(decision.title)}</h1>'
        f'<p class="quiet">{escape(decision.question)}</p>{decision.summary}{verdict}'
        f"{_figures(possible(plan, ['scaling', 'budget']))}</header>"
        + "".join(f"<section><h2>{title}</h2>{content}</section>" for title, content in steps.items())
        + f"<footer>{html.block(Facts(list(report.record.items())))}</footer></main></body></html>\n"
    )


def _figures(charts: list[Chart], otherwise: str = _NO_CHARTS) -> str:
    def figure(chart: Chart) -> str:
        above, below = caption(chart.title, chart.answers, chart.cannot)
        return f"<figure>{above}{chart.svg(width=450, height=320, framed=False)}{below}</figure>"

    if not charts:
        return otherwise
    return f'<div class="charts">{"".join(map(figure, charts))}</div>'


def _whole(result: Result) -> str:
    page = page_of(result)
    return f"<p>{escape(page.title)}.</p>{html.body(page)}{_figures(possible(result, own_charts(result)), '')}"


def _recorded(report: Report) -> str:
    return html.body(page_of(report.plan.fit)) if report.runs is None else _whole(report.runs)


def _laws(plan: Plan, check: Check) -> str:
    charts = [*possible(check.fit, ["residuals"]), *possible(plan, ["excess"])]
    return "".join(map(html.block, check_view.about_laws(check))) + _figures(charts)


def _uncertainty(plan: Plan, check: Check) -> str:
    charts = [
        *possible(plan, ["allocation", "exponents"]),
        *possible(check, ["backtest"]),
        *possible(plan, ["inference"]),
    ]
    return _figures(charts) + "".join(map(html.block, check_view.about_forecasts(check)))


def _next_steps(report: Report) -> list[str]:
    plan, steps = report.plan, []
    if report.check is None:
        steps.append("Train small runs on your own data and recipe, and plan again. `scaleplan design` chooses them.")
    elif report.check.verdict != "trust":
        steps.append("Settle the warnings at the top of this report. Each names its remedy.")
    if trial := report.rehearsal:
        share = trial.costs["compute"] / plan.costs["compute"]
        steps.append(
            f"Rehearse with {format_quantity(trial.params.value, 2)} parameters on "
            f"{format_quantity(trial.tokens.value, 2)} tokens, for {share:.1%} of the plan's compute. Its loss should "
            f"be {trial.loss}. Add it to the table and plan again."
        )
    return [
        *steps,
        "Keep the data mix, tokenizer and recipe of the fitted runs, and tune the learning rate and batch for the new "
        "size. After any other change, recalibrate with three small runs and --prior.",
        f"Hold the finished run against its forecast loss of {plan.loss}, with `scaleplan verify`.",
    ]
