"""Costs and hardware in words."""

from collections.abc import Collection, Mapping

from scaleplan.costs.setup import Setup
from scaleplan.quantities import format_quantity
from scaleplan.views.page import Table

LABELS = {
    "compute": "Training FLOPs",
    "total_compute": "Lifetime FLOPs",
    "hours": "Training accelerator-hours",
    "days": "Training days",
    "money": "Training money",
    "training_memory": "Training memory, without activations",
    "serving_flops": "FLOPs per served token",
    "weight_memory": "Weights in serving",
    "serving_memory": "Weights and KV cache",
    "first_token": "Time to the first token",
    "latency": "Time per output token",
    "serving_hours": "Serving accelerator-hours",
    "million_tokens": "Money per million tokens",
    "total_money": "Lifetime money",
}


def with_unit(name: str, value: float) -> str:
    """A cost, or a limit on one."""
    if name.endswith("memory"):
        power = min(max((len(f"{value:.0f}") - 1) // 3, 2), 4)
        return f"{format_quantity(value / 1e3**power)} {'MGT'[power - 2]}B"
    if name.endswith(("latency", "first_token")):
        return f"{format_quantity(value * 1000)} ms" if value < 1 else f"{format_quantity(value)} s"
    return format_quantity(value, of=name)


def in_sentence(name: str) -> str:
    """A cost's label, to follow other words."""
    label = LABELS[name]
    return label if label.startswith("FLOPs") else label[0].lower() + label[1:]


def cost_table(costs: Mapping[str, float]) -> Table:
    return Table(("", "Modelled"), [(LABELS[name], with_unit(name, value)) for name, value in costs.items()])


def hardware(setup: Setup, figures: Collection[str]) -> list[tuple[str, str]]:
    """The assumptions behind these figures."""
    facts = []
    if "hours" in figures:
        speed = _speed(setup.training_throughput, "tokens") or f"{setup.utilisation:.0%} of its peak"
        chips = f"{setup.devices:,} x " if setup.devices else ""
        facts.append(("Training", f"On {chips}{setup.trainer.name}, at {speed}{_price(setup.price)}."))
    if "latency" in figures:
        reached = f"{setup.serving_utilisation:.0%} of its roofline"
        if setup.decode_utilisation:
            reached = (
                f"{setup.serving_utilisation:.0%} of its peak on input and {setup.decode_utilisation:.0%} on output"
            )
        speed = _speed(setup.serving_throughput, "output tokens") or reached
        sentence = (
            f"Requests of {setup.input_tokens:,} tokens in and {setup.output_tokens:,} out, {setup.batch:,} at a time, "
            f"in {setup.precision} on {setup.serving_devices:,} x {setup.server.name}, at "
            f"{speed}{_price(setup.serving_price or setup.price)}."
        )
        facts.append(("Serving", sentence))
    return facts


def _speed(throughput: float | None, unit: str) -> str:
    return f"a measured {format_quantity(throughput)} {unit} a second each" if throughput else ""


def _price(price: float | None) -> str:
    return f" and a price of {price:g} an hour" if price else ""
