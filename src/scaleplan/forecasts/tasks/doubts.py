"""What casts doubt on a task's forecast."""

import math
from collections.abc import Mapping

from scaleplan.finding import Finding, cite_rows
from scaleplan.forecasts.tasks.columns import accuracy_columns, passed_over
from scaleplan.forecasts.tasks.law import TaskLaw
from scaleplan.forecasts.tasks.validation import has_failed
from scaleplan.runs.table import Runs

_MANY = 5
_BY_LUCK = 0.01
_WIDE = "Its interval is wide on purpose, and its value is only where the best runs stand."


def doubts_of_task(law: TaskLaw) -> list[Finding]:
    findings = [] if law.forecastable else [_not_forecastable(law)]
    if law.validation and has_failed(law.validation, law.fit.level):
        message = (
            f"Fitted without the best runs ({cite_rows(law.validation.rows)}), the link for {law.metric} missed them "
            f"by {100 * law.validation.error:.1f} points. The interval is widened by that, but the curve may change "
            "course again. Add a larger run."
        )
        findings.append(Finding("link-misses", message, law.validation.rows))
    if scoring := law.exact_match:
        message = (
            f"The jump in {law.metric} needs no new ability: its logarithm rises in step with the fall in "
            f"{scoring.column}, as exact match over about {scoring.tokens:.2g} tokens would make it. Scoring alone "
            "can give that. A score per token would show steady progress."
        )
        findings.append(Finding("jump-from-scoring", message, severity="note"))
    return findings


def _not_forecastable(law: TaskLaw) -> Finding:
    seen, chance = law.seen, law.seen.chance
    if seen.trend == "falling":
        cause = f"it falls with scale, to {seen.level:.1%}, and such tasks often turn round later"
        remedy = "Check that the column is an accuracy."
    else:
        state = "is still at chance" + " or lost in noise" * (chance is None)
        if seen.level > (0.7 if chance is None else chance + 0.05):
            state = "has stalled or is lost in noise"
        cause = f"it {state}, near {seen.level:.1%}, with no clear rise as the loss falls"
        remedy = "Add larger runs, or score the task in a way that small models can show, such as by cloze."
    return Finding("not-forecastable", f"{law.metric} is not forecastable: {cause}. {_WIDE} {remedy}")


def _doubts_of_choice(laws: Mapping[str, TaskLaw], offered: int) -> list[Finding]:
    """Among `offered` tasks, some rise by luck. A table cannot show when the choice was made, so it is always said."""
    if offered < _MANY or 2 * len(laws) > offered:
        return []
    lucky = [name for name, law in laws.items() if law.forecastable and offered * _chance_of_rise(law) > _BY_LUCK]
    message = (
        f"{', '.join(laws)} {'is' if len(laws) == 1 else 'are'} picked from {offered} tasks in the table. A task "
        "that is picked after seeing the results tends to fall short of its forecast."
    )
    if not lucky:
        return [Finding("picked-from-many", f"{message} Choose beforehand, or forecast them all.", (), "note")]
    message += f" Among so many, luck alone could give a rise like that of {', '.join(lucky)}. Confirm it on new runs."
    return [Finding("picked-from-many", message)]


def _chance_of_rise(law: TaskLaw) -> float:
    """Student's tail, by Wallace's normal approximation: the noise comes from few runs, and is uncertain itself."""
    sureness = max(route.seen.slope[1] for route in law.routes)
    freedom = 2 * (len(law.seen) - 2) / 3  # neighbouring differences overlap
    normal = (8 * freedom + 1) / (8 * freedom + 3) * math.sqrt(freedom * math.log1p(sureness**2 / freedom))
    return math.erfc(normal / math.sqrt(2)) / 2


def doubts_of_tasks(laws: Mapping[str, TaskLaw], runs: Runs, *, chosen: bool) -> list[Finding]:
    """Of the tasks that were `chosen` by name, or else of all. What several of them say alike stands once."""
    own = dict.fromkeys(finding for law in laws.values() for finding in law.findings)
    if len(flat := [name for name, law in laws.items() if not law.forecastable]) >= _MANY:
        message = (
            f"{len(flat)} of the {len(laws)} tasks show no clear rise as the loss falls, and are not forecastable. "
            "Their intervals are wide on purpose, and the mean takes them where the best runs stand. Ask for one by "
            "name to see why."
        )
        others = (finding for finding in own if finding.code != "not-forecastable")
        own = dict.fromkeys([Finding("not-forecastable", message), *others])
    return [*own, *(_doubts_of_choice(laws, len(accuracy_columns(runs))) if chosen else passed_over(runs))]
