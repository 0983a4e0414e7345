"""A question in words."""

from scaleplan.planning.question import Question
from scaleplan.quantities import format_quantity

COSTS = {
    "compute": "training FLOPs",
    "total_compute": "FLOPs of training and serving",
    "hours": "accelerator-hours",
    "money": "of training money",
    "total_money": "of money for training and serving",
    "max_days": "days",
}
_LIMITS = {
    "max_tokens": "at most {} tokens",
    "unique_tokens": "{} unique tokens",
    "max_epochs": "at most {} epochs",
    "min_params": "at least {} parameters",
    "max_params": "at most {} parameters",
}


def budgets(question: Question) -> str:
    return " and ".join(
        f"{format_quantity(question.stated[name], 6, of=name)} {unit}"
        for name, unit in COSTS.items()
        if name in question.stated
    )


def goal(question: Question, flops_per_param_token: float) -> str:
    loss = "weighted mean loss" if question.losses else "loss"
    subject = "size and token count"
    if question.params:
        subject = f"token count, for {format_quantity(question.params, 6)} parameters,"
    s, spent = "s" * bool(question.params), budgets(question)
    aim = f"give{s} the lowest {loss}" + f" for {spent}" * bool(spent)
    if question.has_target:
        chance = f" with probability {question.probability:g}" if question.probability else ""
        target = " and ".join(f"{100 * share:g}% on {name}" for name, share in (question.target_accuracy or {}).items())
        target = target or f"a {loss} of {question.target_loss:g}"
        cost = question.cost.replace("total_", "lifetime ")
        aim = f"reach{'e' * len(s)}{s} {target}{chance} for the least {cost}"
        aim += f", within {spent}" * bool(spent)
    context = f" with a context of {question.setup.context:,}" if question.setup.context else ""
    return f"Which {subject} {aim}, at C = {flops_per_param_token:.3g}ND{context}?"


def conditions(question: Question) -> str:
    stated, setup = question.stated, question.setup
    limits = [words.format(format_quantity(stated[name], 6)) for name, words in _LIMITS.items() if name in stated]
    if question.max_memory:
        limits.append(f"at most {question.max_memory / 1e9:.4g} GB to serve in {setup.precision}")
    if question.max_latency:
        limits.append(f"at most {question.max_latency * 1000:.4g} ms per output token")
    if question.experts:
        limits.append(f"experts {'/'.join(f'{count:g}' for count in question.experts)}")
    limits += [f"{name} {format_quantity(value, 6)}" for name, value in (question.at or {}).items()]
    serving = "serving is not counted"
    if setup.traffic:
        requests = f" in {format_quantity(setup.requests, 6)} requests" if setup.requests else ""
        serving = f"the model serves {format_quantity(setup.traffic, 6)} tokens{requests}"
    unlimited = not (question.max_tokens or question.unique_tokens)
    sentences = [
        f"Limits: {', '.join(limits)}." * bool(limits),
        f"Data is unlimited, and {serving}." if unlimited else f"{serving[0].upper()}{serving[1:]}.",
        f"Each day counts as {question.loss_per_day:g} of loss." if question.loss_per_day else "",
    ]
    return " ".join(filter(None, sentences))
