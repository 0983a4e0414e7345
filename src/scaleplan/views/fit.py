"""A fit: its coefficients, and how it accounts for the runs."""

from scaleplan.fitting.fit import Fit
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import basis, chance, figures, interval_heading, logged_flops

_EXPLANATIONS = {
    "usual": "The runs stray from the law as language models usually do, so priors from real studies apply",
    "unusual": "The runs stray from the law, and priors from language models are set aside",
    "exact": "The runs follow the law up to noise, so every run counts alike",
}


def describe(fit: Fit) -> Page:
    interval = interval_heading(fit.level)
    rows = [
        (name, f"{coefficient.value:g}", "pinned") if name in fit.law.pins else (name, *figures(coefficient))
        for name, coefficient in fit.coefficients.items()
    ]
    if fit.allocation_exponent:
        rows.append(("a in N ~ C^a", *figures(fit.allocation_exponent)))
    blocks: list[Table | Facts] = [Table(("", "Value", interval), rows)]
    if fit.changes:
        moved = [(name.replace("_", " ").capitalize(), *figures(ratio)) for name, ratio in fit.changes.items()]
        blocks.append(Table(("", "New / old", interval), moved, "What moved from the earlier fit:"))

    facts = basis(fit)
    if learned := logged_flops(fit):
        facts.append(("FLOPs", learned))
    if fit.explanations:
        likeliest = max(fit.explanations, key=fit.explanations.__getitem__)
        facts.append(("Reading", f"{_EXPLANATIONS[likeliest]} (chance {chance(fit.explanations[likeliest])})."))
    if fit.centre.discrepancy:
        facts.append(("Reuse", "Forecasts add a discrepancy to these coefficients. Save the fit to reproduce them."))
    elif fit.objective is not None:
        facts.append(("Objective", f"{fit.objective:.9g}"))
    variable = f", with x = {fit.law.inputs[0]}" if "/x^" in fit.law.formula else ""
    return Page(fit.law.formula + variable, [*blocks, Facts(facts)], fit.findings)
