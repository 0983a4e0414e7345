"""Where a question and a fit do not go together: what is refused, and what is only flagged."""

from collections.abc import Mapping

from scaleplan.costs.bill import overfull
from scaleplan.errors import InputError
from scaleplan.finding import Finding
from scaleplan.planning.optimiser import Answer
from scaleplan.planning.outlook import Outlook
from scaleplan.quantities import format_quantity

_CHOSEN = ("params", "active_params", "tokens", "unique_tokens", "experts")
_FEW_DRAWS = 0.05


def refuse_idle(outlook: Outlook) -> None:
    question, fit = outlook.question, outlook.fit
    if (chance := question.probability) and min(chance, 1 - chance) * fit.draw_count < 1:
        raise InputError(
            f"A probability of {chance:g} needs more than the {fit.draw_count:,} draws of this fit; a preset has none. "
            "Fit runs with enough --draws, or leave out probability."
        )
    if question.target_accuracy:
        from scaleplan.planning.accuracy import refuse_hopeless

        refuse_hopeless(question)
    if max(outlook.experts) == 1 and (idle := sorted(question.stated.keys() & {"expert_share", "expert_overhead"})):
        raise InputError(f"{idle[0]} is for a mixture of experts, and this plan is dense. Add --experts 1,8,64.")
    if question.setup.context and fit.flops_rule.origin == "stated":
        raise InputError("Give context or flops_per_param_token, but not both: each sets the FLOPs per token.")
    if chosen := [name for name in question.at or () if name in _CHOSEN]:
        raise InputError(f"at gives {chosen[0]}, which the plan chooses. Limit it with the plan's own options.")
    if len({(each.draw_count, each.param_count) for each in outlook.fits.values()}) > 1:
        raise InputError("The fits differ in their draws or in how they count parameters. Fit them alike.")


def suspicions(best: Answer, costs: Mapping[str, float], solved_draws: int) -> list[Finding]:
    outlook, question = best.optimiser.outlook, best.optimiser.question
    fit, size, tokens = outlook.fit, float(best.run[0][0]), float(best.run[1][0])
    findings = overfull(question.setup, costs)
    if outlook.lead.borrowed:
        from scaleplan.planning.borrowing import label

        epochs = tokens / (question.unique_tokens or tokens)
        findings += label(outlook.lead, epochs)
        if question.laws:
            from scaleplan.planning.accuracy import label_repeats

            findings += label_repeats(outlook.lead, epochs)
    if question.has_target and (lost := 1 - solved_draws / (fit.draw_count or 1)) > _FEW_DRAWS and fit.draws:
        message = (
            f"In {lost:.0%} of the draws the target is out of reach, within these limits or at 100,000 times this "
            "cost. The intervals cover only the others. Choose an easier target, or add larger runs."
        )
        findings.append(Finding("target-in-doubt", message))
    if question.setup.context and fit.flops_rule.origin == "logged":
        message = "FLOPs are counted from the stated context, in place of those that the runs logged."
        findings.append(Finding("flops-from-context", message, severity="note"))
    if not question.setup.traffic and (whole := sorted(question.stated.keys() & {"total_compute", "total_money"})):
        message = f"No traffic is stated, so all of {whole[0]} goes to training. Give --inference-tokens or --requests."
        findings.append(Finding("no-traffic", message, severity="note"))
    if fit.sample and 3 * size < (smallest := fit.sample.points[fit.law.size or ""].min()):
        message = (
            f"This model is far smaller than the smallest run, of {format_quantity(smallest, 2)} parameters. "
            "Check the units of the budget and the limits."
        )
        findings.append(Finding("below-runs", message))
    return findings
