"""`Cost`: what one stated architecture costs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scaleplan.costs.bill import FIGURES, Bill, figures_for, overfull
from scaleplan.costs.config import Config
from scaleplan.costs.counting import PARAM_COUNTS
from scaleplan.costs.options import Option, amount, declared, parse_options
from scaleplan.costs.setup import Setup, plain, setup_from
from scaleplan.errors import InputError
from scaleplan.finding import Finding
from scaleplan.result import Result

OPTIONS = {
    "tokens": Option(amount, "TOKENS", "the training tokens (default: 20 per active parameter)"),
    **declared(Setup),
}
USUAL_TOKENS_PER_PARAM = 20
_USUAL_CONTEXT = 4096  # a configuration's own maximum is mostly reached in a short last stage


@dataclass(frozen=True, eq=False)
class Cost(Result):
    """The counts are exact, and `costs` are modelled."""

    view = "cost"

    source: str
    model_type: str
    params: int
    active_params: int
    params_by_count: dict[str, int]
    """All parameters in each way of counting them, to match a fit's own."""
    flops_per_token: float
    """In training, at `context`."""
    flops_parts: dict[str, float]
    kv_bytes_per_token: int
    context: int
    tokens: float
    costs: dict[str, float]
    stated: dict[str, Any]
    findings: tuple[Finding, ...]
    setup: Setup = field(repr=False)


def cost_of(config: Config, given: Mapping[str, Any]) -> Cost:
    stated, model = parse_options(OPTIONS, given, "option of cost named"), config.architecture()
    if "expert_overhead" in stated and not model.experts:
        raise InputError(f"expert_overhead is for a mixture of experts, and {config.place} is dense. Leave it out.")
    longest = config.number("max_position_embeddings", "n_positions", default=_USUAL_CONTEXT)
    context, active = stated.get("context", min(longest, _USUAL_CONTEXT)), model.count(active=True)
    setup = setup_from({**stated, "context": context})
    tokens = stated.get("tokens", float(USUAL_TOKENS_PER_PARAM * active))
    bill = Bill(setup, active, model.footprint, sparse=bool(model.experts))
    figures = {*figures_for(stated, timed=True, served=True), "training_memory"}
    costs = {name: float(bill.charge(name).at(tokens)) for name in FIGURES if name in figures}
    return Cost(
        config.place,
        config.model_type,
        model.count(),
        active,
        {convention: model.count(convention) for convention in PARAM_COUNTS},
        float(bill.training_flops),
        {name: float(flops) for name, flops in bill.flops_parts(context).items()},
        int(bill.kv_bytes_per_token),
        context,
        tokens,
        costs,
        plain(stated),
        (*_left_out(config, max(context, setup.request_tokens)), *overfull(setup, costs)),
        setup,
    )


def _left_out(config: Config, context: int) -> list[Finding]:
    omissions = {
        "text-only": config.nested and "Only the language model is counted, without its encoders of other media.",
        "sliding-window": 0 < config.window() < context
        and f"A sliding window of {config.window():,} tokens is not modelled, so attention and cache are upper bounds.",
        "next-token-only": config.number("num_nextn_predict_layers", default=0)
        and "The layers for multi-token prediction are not counted.",
    }
    return [Finding(code, message, severity="note") for code, message in omissions.items() if isinstance(message, str)]
