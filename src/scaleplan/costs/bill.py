"""What a model costs to train and to serve. All of it is modelled, unless a measured throughput is given."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from scaleplan.costs.architecture import Footprint
from scaleplan.costs.flops import FlopsRule
from scaleplan.costs.setup import BYTES_PER_WEIGHT, SERVING_HARDWARE, TRAINING_HARDWARE, Setup
from scaleplan.finding import Finding

TRAINING_BYTES = 16
"""For each parameter: bf16 weights and gradients, and Adam's three fp32 copies. Activations come on top."""
_ACTIVATION_BYTES = 2
_HOUR, _DAY = 3600, 86400


class Charge(NamedTuple):
    """Every cost has this form, which is what lets one optimiser take any mix of them."""

    fixed: Any = 0.0
    per_token: Any = 0.0
    """For each training token."""

    def at(self, tokens: Any) -> Any:
        return self.fixed + self.per_token * tokens


class Bill:
    """The costs of a model of `size` active parameters, or of an array of them.

    `measured` is the model that the setup's throughputs were measured on, if that is another one.
    """

    def __init__(
        self,
        setup: Setup,
        size: Any,
        footprint: Callable[[], Footprint],
        *,
        sparse: bool = False,
        rule: FlopsRule | None = None,
        measured: "Bill | None" = None,
    ) -> None:
        self.setup, self.size, self._footprint, self._sparse = setup, size, footprint, sparse
        self._rule, self._measured = rule or FlopsRule(), measured

    @cached_property
    def model(self) -> Footprint:
        return self._footprint()

    def flops_parts(self, context: int) -> dict[str, Any]:
        """Training FLOPs per token: a forward pass, and a backward pass of twice that. Looking up costs nothing."""
        model = self.model
        return {
            "layers": 6 * model.layer_weights,
            "attention": 3 * model.attention * context,
            "head": 6 * model.head_weights,
        }

    @cached_property
    def training_flops(self) -> Any:
        context = self.setup.context
        flops = sum(self.flops_parts(context).values()) if context else self._rule.per_token(self.size)
        return flops * (1 + self.setup.expert_overhead) if self._sparse else flops

    @cached_property
    def training_seconds(self) -> Any:
        """Accelerator-seconds per token."""
        if throughput := self.setup.training_throughput:
            return self._modelled_training() / (self._measured or self)._modelled_training() / throughput
        return self._modelled_training()

    def _modelled_training(self) -> Any:
        chip = self.setup.trainer
        # Tokens travel to their experts once forwards and once backwards.
        travel = 2 * self.model.routed * _ACTIVATION_BYTES / chip.link if self._sparse else 0.0
        return self.training_flops / (chip.bf16 * self.setup.utilisation) + travel

    @cached_property
    def serving_seconds(self) -> tuple[Any, Any]:
        """Accelerator-seconds for one request: to read its input, and to write its output."""
        prefill, decode = self._modelled_serving()
        if throughput := self.setup.serving_throughput:
            slowness = self.setup.output_tokens / throughput / sum((self._measured or self)._modelled_serving())
            return prefill * slowness, decode * slowness
        return prefill, decode

    def _modelled_serving(self) -> tuple[Any, Any]:
        setup, model, chip = self.setup, self.model, self.setup.server
        peak, reached = chip.peak(setup.precision), setup.serving_utilisation
        if setup.decode_utilisation:  # the model of Sardana et al. 2024
            ideal = 2 * self.size / peak
            return setup.input_tokens * ideal / reached, setup.output_tokens * ideal / setup.decode_utilisation
        multiplying = 2 * (model.layer_weights + model.head_weights) / peak
        travel = model.routed * (1 - 1 / setup.serving_devices) * _ACTIVATION_BYTES / chip.link
        prefill = (multiplying + model.attention * setup.input_tokens / 2 / peak) / reached + travel
        # The roofline of Austin et al. 2025. A step reads every cache, and every expert that any request chose.
        unread = model.expert_params * (1 - model.expert_chance) ** setup.batch
        reading = (model.params - unread) * BYTES_PER_WEIGHT[setup.precision] / chip.bandwidth / setup.batch
        cache = self.kv_bytes_per_token * (setup.input_tokens + setup.output_tokens / 2) / chip.bandwidth
        decode = (cache + np.maximum(multiplying, reading)) / reached + travel
        return setup.input_tokens * prefill, setup.output_tokens * decode

    @property
    def kv_bytes_per_token(self) -> Any:
        return self.model.cached * max(BYTES_PER_WEIGHT[self.setup.precision], 1)

    def charge(self, figure: str) -> Charge:
        return FIGURES[figure](self)

    def serving_hours(self, tokens: float) -> Any:
        return sum(self.serving_seconds) * tokens / self.setup.request_tokens / _HOUR

    def serving_money(self, tokens: float) -> Any:
        return self.serving_hours(tokens) * (self.setup.serving_price or self.setup.price)

    def memory(self, requests: int) -> Any:
        weights = self.model.params * BYTES_PER_WEIGHT[self.setup.precision]
        return weights + requests * self.setup.request_tokens * self.kv_bytes_per_token


FIGURES: dict[str, Callable[[Bill], Charge]] = {
    "compute": lambda bill: Charge(0.0, bill.training_flops),
    "total_compute": lambda bill: Charge(2 * bill.size * bill.setup.traffic, bill.training_flops),
    "hours": lambda bill: Charge(0.0, bill.training_seconds / _HOUR),
    "days": lambda bill: Charge(0.0, bill.training_seconds / bill.setup.devices / _DAY),
    "money": lambda bill: Charge(0.0, bill.training_seconds / _HOUR * bill.setup.price),
    "training_memory": lambda bill: Charge(TRAINING_BYTES * bill.model.params),
    "serving_flops": lambda bill: Charge(2 * bill.size),
    "weight_memory": lambda bill: Charge(bill.memory(0)),
    "serving_memory": lambda bill: Charge(bill.memory(bill.setup.batch)),
    "first_token": lambda bill: Charge(bill.serving_seconds[0] / bill.setup.serving_devices),
    "latency": lambda bill: Charge(
        bill.serving_seconds[1] / bill.setup.output_tokens * bill.setup.batch / bill.setup.serving_devices
    ),
    "serving_hours": lambda bill: Charge(bill.serving_hours(bill.setup.traffic)),
    "million_tokens": lambda bill: Charge(bill.serving_money(1e6)),
    "total_money": lambda bill: Charge(bill.serving_money(bill.setup.traffic), bill.charge("money").per_token),
}
"""Each cost by its name. Memory is in bytes, and `first_token` and `latency` (per output token) are in seconds."""


def figures_for(stated: Collection[str], *, timed: bool = False, served: bool = False) -> list[str]:
    """The costs that these options speak of. `timed` and `served` ask for the hardware's figures in any case."""
    traffic = "inference_tokens" in stated or "requests" in stated
    timed = timed or any(name in stated for name in TRAINING_HARDWARE)
    served = served or (traffic and timed) or any(name in stated for name in SERVING_HARDWARE)
    wanted = {
        "compute": True,
        "total_compute": traffic,
        "hours": timed,
        "days": "devices" in stated,
        "money": "price" in stated,
        "training_memory": "devices" in stated,
        "serving_flops": False,
        "weight_memory": served or "precision" in stated or "max_memory" in stated,
        **dict.fromkeys(("serving_memory", "first_token", "latency"), served),
        "serving_hours": served and traffic,
        "million_tokens": served and ("price" in stated or "serving_price" in stated),
        "total_money": traffic and "price" in stated,
    }
    return [name for name in FIGURES if wanted[name]]


def overfull(setup: Setup, costs: Mapping[str, float]) -> list[Finding]:
    """Where a model needs more memory than the accelerators that its time was worked out for."""
    findings = []
    for job, option in (("training", "devices"), ("serving", "serving_devices")):
        if (devices := getattr(setup, option)) and (needed := costs.get(f"{job}_memory")):
            chip = setup.trainer if job == "training" else setup.server
            if (fewest := math.ceil(needed / chip.memory - 1e-9)) > devices:
                message = (
                    f"{job.capitalize()} needs {needed / 1e9:,.0f} GB, more than {devices:,} x {chip.name} hold. "
                    f"Set {option} to at least {fewest:,}."
                )
                findings.append(Finding(f"{job}-memory", message))
    return findings
