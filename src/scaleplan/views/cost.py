"""What one architecture costs."""

from scaleplan.costs.cost import USUAL_TOKENS_PER_PARAM, Cost
from scaleplan.quantities import format_quantity
from scaleplan.views.bill import cost_table, hardware
from scaleplan.views.page import Facts, Page, Table


def describe(cost: Cost) -> Page:
    counts = {
        "Parameters": cost.params,
        "Active parameters": cost.active_params,
        "Without input embeddings": cost.params_by_count["with-head"],
        "Without embeddings or head": cost.params_by_count["non-embedding"],
        "Training FLOPs per token": round(cost.flops_per_token),
        "KV bytes per token": cost.kv_bytes_per_token,
    }
    whole = sum(cost.flops_parts.values())
    parts = ", ".join(f"{name} {flops / whole:.0%}" for name, flops in cost.flops_parts.items())
    ratio = cost.flops_per_token / cost.active_params
    assumed = (
        "" if "tokens" in cost.stated else f", {USUAL_TOKENS_PER_PARAM} per active parameter; set them with --tokens"
    )
    facts = [
        ("FLOPs", f"{ratio:.2f} per active parameter at a context of {cost.context:,}: {parts}."),
        ("Tokens", f"Trained on {format_quantity(cost.tokens)}{assumed}."),
        *hardware(cost.setup, cost.costs),
    ]
    active = f", {format_quantity(cost.active_params)} of them active" if cost.active_params < cost.params else ""
    return Page(
        f"A {cost.model_type} model of {format_quantity(cost.params)} parameters{active}",
        [
            Table(("", "Counted"), [(name, f"{n:,}") for name, n in counts.items()]),
            cost_table(cost.costs),
            Facts(facts),
        ],
        cost.findings,
    )
