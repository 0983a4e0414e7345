"""The checks of a fit, ending in the verdict."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from scaleplan.checks.check import Check, worst_of
from scaleplan.checks.optima import scale_unit
from scaleplan.finding import Finding, cite_rows
from scaleplan.quantities import format_quantity, format_times
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import basis

if TYPE_CHECKING:
    from scaleplan.views.charts.drawing import Drawable

_VERDICTS = {
    "trust": "Verdict: trust this fit, within its intervals. No check found a reason for doubt.",
    "caution": "Verdict: use this fit with caution. Settle the warnings above before you spend on it.",
    "distrust": "Verdict: do not spend on this fit until the warnings above are settled.",
}


def describe(check: Check) -> Page:
    unit = scale_unit(check.fit)
    return Page(
        f"Can this fit be trusted at {format_quantity(check.compute, 2, of=unit)} {unit}?",
        [Facts(basis(check.fit)), *about_forecasts(check), *about_laws(check)],
        check.findings,
        _VERDICTS[check.verdict],
    )


def charts(result: Check) -> "Drawable":
    from scaleplan.views.charts import of_checks

    return {"backtest": lambda: of_checks.backtest(result)}


def verdict(checks: Mapping[str, Check], findings: Callable[[Check], Iterable[Finding]]) -> Page:
    """The gravest verdict on several losses, under these findings of each."""
    found = [
        replace(finding, message=f"For {name}: " * (len(checks) > 1) + finding.message)
        for name, check in checks.items()
        for finding in findings(check)
    ]
    if not (worst := worst_of(checks.values())):
        return Page("", [])
    shown = f" The evidence shown is for {worst.fit.columns.get('loss', 'that loss')}." * (len(checks) > 1)
    return Page("", [], found, _VERDICTS[worst.verdict] + shown)


def about_forecasts(check: Check) -> list[Table]:
    return [table for table in (_backtests(check), _influences(check)) if table.rows]


def about_laws(check: Check) -> list[Table | Facts]:
    decisions = [
        (decision.name.capitalize(), f"{'Stable' if decision.stable else 'Not stable'}. {decision.summary}")
        for decision in check.decisions
    ]
    return [*(table for table in (_residuals(check), _laws(check)) if table.rows), Facts(decisions)]


def _backtests(check: Check) -> Table:
    distances = sorted({test.distance for test in check.backtests})
    cells = {(test.law, test.distance): f"{test.error:.1%} ({test.coverage:.0%})" for test in check.backtests}
    laws = dict.fromkeys(test.law for test in check.backtests)
    return Table(
        ("Forecast from", *(f"{format_times(distance)} below" for distance in distances)),
        [(law, *(cells.get((law, distance), "") for distance in distances)) for law in laws],
        f"Largest runs hidden: the error, and in brackets the share inside the {100 * check.fit.level:g}% interval.",
    )


def _residuals(check: Check) -> Table:
    rows = [
        (
            test.name.capitalize(),
            test.law,
            f"{test.p_value:.3f}",
            f"found, up to {test.effect:.1%}" if test.alarming else "not found",
        )
        for test in check.residual_tests
    ]
    allowed = " The default method allows for them." if check.fit.centre.discrepancy else ""
    return Table(("Pattern", "Law", "p", ""), rows, f"Patterns that a plain law leaves in the residuals.{allowed}")


def _influences(check: Check) -> Table:
    rows = [
        (
            cite_rows(pull.rows),
            f"{pull.loss_change:+.2%}",
            *([] if pull.params_change is None else [f"{pull.params_change:+.0%}"]),
        )
        for pull in check.influences
    ]
    header = ("Without", "Loss", *(["Size"] if check.fit.law.splits_budget else []))
    return Table(header, rows, "The runs that move the answer most.")


def _laws(check: Check) -> Table:
    rows = []
    for opinion in check.laws:
        split = [format_quantity(figure, 2) for figure in (opinion.params, opinion.tokens_per_param) if figure]
        rows.append((opinion.law, "yes" if opinion.plausible else "no", f"{opinion.loss:#.3g}", *split))
    header = ("Law", "Plausible", "Loss", *(["Size", "Tokens per parameter"] if check.fit.law.splits_budget else []))
    return Table(header, rows, "Each law's answer. A plausible law does about as well as the best on your runs.")
