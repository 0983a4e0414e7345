"""`Check`: every check of a fit, ending in a plain verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from scaleplan.checks.agreement import Decision, Opinion, decisions, opinions
from scaleplan.checks.backtest import Backtest, backtest
from scaleplan.checks.doubts import too_far
from scaleplan.checks.influence import Influence, influences
from scaleplan.checks.optima import frontier, run_scales
from scaleplan.checks.residuals import ResidualTest, residual_tests
from scaleplan.checks.rivals import rivals
from scaleplan.errors import InputError
from scaleplan.finding import Finding, cite_rows
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import Recipe
from scaleplan.result import Result

DEFAULT_REACH = 30.0
"""Without a stated target, the checks look this many times beyond the largest run."""

_MOST_ROWS = 1000  # the checks refit some fifty times, and more rows than this tell them nothing new
_POOR_ERROR = 0.03
_USELESS_ERROR = 0.1
_LARGE_PATTERN = 0.01
_LARGE_LOSS_PULL = 0.02
_LARGE_WASTE = 0.1
_GRAVE = {"not-converged", "poor-fit", "split-not-identified", "no-improvement", "backtest-failed"}
_REMEDIES = {
    "saturation": "The best runs improve more slowly than the {law} law says. Look for repeated data or poor tuning.",
    "interaction": "The worth of data depends on size, which the {law} law leaves out. The coupled law allows for it.",
    "changing exponent": "An exponent of the {law} law drifts with scale. Prefer the larger runs.",
}


@dataclass(frozen=True, eq=False)
class Check(Result):
    view = "check"

    verdict: Literal["trust", "caution", "distrust"]
    compute: float
    """The target of the checks: training FLOPs, or the input of a one-variable law."""
    backtests: tuple[Backtest, ...]
    residual_tests: tuple[ResidualTest, ...]
    influences: tuple[Influence, ...]
    laws: tuple[Opinion, ...]
    decisions: tuple[Decision, ...]
    findings: tuple[Finding, ...]
    fit: Fit = field(repr=False)

    def public(self) -> dict[str, Any]:
        return {**super().public(), "fit": self.fit.public()}


def check_fit(fit: Fit, recipe: Recipe, compute: float | None) -> Check:
    sample = fit.sample
    if sample is None:
        raise InputError(f"{fit.source} has no runs to check. Give a table of runs, or a fit that was saved from one.")
    largest, competing = float(run_scales(fit, sample).max()), rivals(fit, recipe)
    compute = compute or DEFAULT_REACH * largest
    sample = sample.thinned(_MOST_ROWS)
    backtests, tests = backtest(fit, sample, competing), residual_tests(sample, fit.law, recipe.seed)
    has_target = fit.law.splits_budget or len(fit.law.inputs) == 1
    pulls = influences(fit, sample, competing[0], compute) if has_target else []
    clean = all(test.p_value > 0.01 for test in tests if test.law == fit.law.name)
    laws = opinions(fit, sample, competing, backtests, compute, clean=clean) if has_target else []
    decided = decisions(laws)
    findings = (
        *fit.findings,
        *too_far(compute / largest),
        *_from_backtests([test for test in backtests if test.law == competing[0].name]),
        *_from_residuals(fit, tests),
        *_from_influences(fit, compute, pulls),
        *_from_decisions(decided),
    )
    warnings = {finding.code for finding in findings if finding.severity == "warning"}
    verdict: Any = "distrust" if warnings & _GRAVE else "caution" if warnings else "trust"
    return Check(
        verdict, compute, tuple(backtests), tuple(tests), tuple(pulls), tuple(laws), tuple(decided), findings, fit
    )


def worst_of(checks: Iterable[Check]) -> Check | None:
    """The first of those with the gravest verdict."""
    return min(checks, key=lambda check: ("distrust", "caution", "trust").index(check.verdict), default=None)


def _from_backtests(own: Sequence[Backtest]) -> list[Finding]:
    if not own:
        return [Finding("no-backtest", "Too few runs are left to forecast the largest from. Add a smaller scale.")]
    # Far cuts fit only the smallest runs, and may rightly be vague. It is a miss outside the interval that counts.
    missed = [test for test in own if test.error > _POOR_ERROR and test.coverage < 0.5]
    if 2 * len(missed) < len(own) and own[0].error <= _POOR_ERROR:
        return []
    worst = (missed or own)[0]
    message = (
        f"From runs {worst.distance:.0f}x smaller, the largest were forecast {worst.error:.1%} too "
        f"{'high' if worst.bias > 0 else 'low'}, and {worst.coverage:.0%} lay inside the interval. Expect as much "
        "that far beyond them, and check that the largest runs were trained and scored like the rest."
    )
    failed = any(test.error > _USELESS_ERROR for test in missed) and own[0] in missed
    return [Finding("backtest-failed" if failed else "backtest-missed", message, worst.rows)]


def _from_residuals(fit: Fit, tests: Sequence[ResidualTest]) -> list[Finding]:
    """A discrepancy term exists to take up such patterns, so only a fit without one is warned of them."""
    return [
        Finding(
            f"residual-{test.name.replace(' ', '-')}",
            f"{_REMEDIES[test.name].format(law=test.law)} The pattern reaches {test.effect:.1%} of the loss.",
        )
        for test in tests
        if test.p_value <= 0.01 and test.effect > _LARGE_PATTERN and fit.centre.discrepancy is None
    ]


def _from_influences(fit: Fit, compute: float, pulls: Sequence[Influence]) -> list[Finding]:
    """A move of the loss within its own interval is no surprise."""
    if not pulls:
        return []
    loss = fit.estimate(lambda surfaces: np.exp(frontier(fit, surfaces, np.array([compute]))[:, 0]))
    down = min((loss.low or loss.value) / loss.value - 1, -_LARGE_LOSS_PULL)
    up = max((loss.high or loss.value) / loss.value - 1, _LARGE_LOSS_PULL)
    strong = [pull for pull in pulls if not down <= pull.loss_change <= up or (pull.waste or 0) > _LARGE_WASTE]
    if not strong:
        return []
    message = (
        f"The answer hangs on {cite_rows(strong[0].rows)}. Repeat that run with another seed, or add one beside it."
    )
    return [Finding("influential-run", message, strong[0].rows)]


def _from_decisions(decided: Sequence[Decision]) -> list[Finding]:
    return [
        Finding(
            f"laws-disagree-on-{decision.name}",
            f"Plausible laws disagree. {decision.summary} A larger run would decide.",
        )
        for decision in decided
        if not decision.stable and decision.name != "trend"
    ]
