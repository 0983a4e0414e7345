"""Recipes compared at the target scale."""

import re
from typing import TYPE_CHECKING

from scaleplan.checks.comparison import MULTIPLIER_LIMIT, Comparison, Contender
from scaleplan.checks.optima import scale_unit
from scaleplan.estimate import Estimate
from scaleplan.quantities import format_quantity
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import METHOD_NAMES, chance

if TYPE_CHECKING:
    from scaleplan.views.charts.drawing import Drawable

_LIKELY = 0.9
_AT_LIMIT = 0.99 * MULTIPLIER_LIMIT


def describe(comparison: Comparison) -> Page:
    fit, baseline, main = comparison.fits[comparison.baseline], comparison.baseline, comparison.outcomes[0]
    unit = scale_unit(fit)
    target = f"{format_quantity(comparison.compute, 2, of=unit)} {unit}"
    rows = [
        (
            group.name,
            str(group.runs),
            str(group.loss),
            *(["baseline", ""] if group.name == baseline else _against(group)),
        )
        for group in comparison.groups
    ]
    caption = (
        f"A multiplier is how many times {target} {baseline} needs to match the group. "
        f"Brackets hold {100 * comparison.level:g}% intervals."
    )
    blocks: list[Table | Facts] = [
        Table((comparison.by, "Runs", "Loss", "Multiplier", "Beats baseline"), rows, caption)
    ]
    if len(comparison.outcomes) > 1:
        outcomes = [
            (each.metric, each.winner, chance(each.probability), each.runner_up, _times(each.multiplier))
            for each in comparison.outcomes
        ]
        header = ("Metric", "Winner", "Chance", "Runner-up", "Lead")
        blocks.append(
            Table(header, outcomes, "The lead is how many times the target the runner-up needs to match the winner.")
        )
    facts = [("Crossing", _crossing(group, baseline, unit)) for group in comparison.groups if group.name != baseline]
    multipliers = [each.multiplier for each in comparison.groups] + [each.multiplier for each in comparison.outcomes]
    if any(max(each.high or each.value, 1 / (each.low or each.value)) > _AT_LIMIT for each in multipliers):
        facts.append(
            ("Limit", f"Multipliers stop at {MULTIPLIER_LIMIT:g}x either way; one curve may never reach the other.")
        )
    sharing = f", sharing {', '.join(comparison.shared)}" if comparison.shared else ""
    basis = f"The {fit.law.name} law, fitted to each group by {METHOD_NAMES[fit.method]}{sharing}."
    if fit.method == "bayes":
        basis += " The groups share a shape unless their runs say otherwise, so a plan of one alone can differ."
    facts.append(("Basis", basis))
    verb = "leads" if main.probability is None else "wins" if main.probability >= _LIKELY else "leads, but not clearly,"
    odds = "" if main.probability is None else f" (chance {chance(main.probability)})"
    return Page(f"{comparison.winner} {verb} at {target}{odds}", [*blocks, Facts(facts)], comparison.findings)


def charts(result: Comparison) -> "Drawable":
    from scaleplan.views.charts import of_checks

    return {"recipes": lambda: of_checks.recipes(result)}


def _times(multiplier: Estimate[float]) -> str:
    if (multiplier.low or multiplier.value) > _AT_LIMIT:
        return f"over {MULTIPLIER_LIMIT:g}"
    return re.sub(rf"\b{MULTIPLIER_LIMIT:g}\b", r"\g<0>+", str(multiplier))


def _against(group: Contender) -> list[str]:
    return [_times(group.multiplier), chance(group.win_probability)]


def _crossing(group: Contender, baseline: str, unit: str) -> str:
    odds = (
        ""
        if group.crossover_probability is None
        else f" The chance of a crossing is {chance(group.crossover_probability)}."
    )
    if group.crossover is None:
        verb = "is not expected to cross" if (group.crossover_probability or 0) < 0.5 else "may cross"
        return f"{group.name} {verb} {baseline}.{odds}"
    verb = "crosses" if (group.crossover_probability or 1) >= _LIKELY else "may cross"
    return f"{group.name} {verb} {baseline} at {group.crossover.written(unit)} {unit}.{odds}"
