"""What a model is trained and served on, and the traffic that it serves."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from scaleplan.costs.options import Option, amount, amount_or_none, count, one_of, require, share

if TYPE_CHECKING:
    from scaleplan.costs.hardware import Accelerator

BYTES_PER_WEIGHT = {"bf16": 2.0, "fp8": 1.0, "int8": 1.0, "int4": 0.5}
TRAINING_HARDWARE = ("accelerator", "devices", "price", "utilisation", "training_throughput")
SERVING_HARDWARE = (
    *("input_tokens", "output_tokens", "batch", "serving_accelerator", "serving_devices", "serving_price"),
    *("serving_utilisation", "decode_utilisation", "serving_throughput"),
)
_CLASHES = (
    ("inference_tokens", "requests"),
    ("utilisation", "training_throughput"),
    ("serving_utilisation", "serving_throughput"),
    ("decode_utilisation", "serving_throughput"),
)


def _accelerator(written: Any, option: str) -> "Accelerator":
    from scaleplan.costs.hardware import find_accelerator

    return find_accelerator(written, option)


class Setup(NamedTuple):
    context: Annotated[int | None, Option(count, "TOKENS", "the training context; attention is then counted")] = None
    expert_overhead: Annotated[float, Option(amount_or_none, "SHARE", "further training FLOPs of a sparse model")] = 0.0
    accelerator: Annotated[Any, Option(_accelerator, "NAME", "as h100 or v5p, or yours as FILE.toml:NAME")] = "h100"
    devices: Annotated[int | None, Option(count, "N", "how many accelerators train at once")] = None
    price: Annotated[float | None, Option(amount, "MONEY", "of one accelerator for one hour")] = None
    utilisation: Annotated[float, Option(share, "SHARE", "of peak FLOP/s in training")] = 0.4
    training_throughput: Annotated[float | None, Option(amount, "TOKENS/S", "measured, per accelerator")] = None
    inference_tokens: Annotated[float | None, Option(amount_or_none, "TOKENS", "served over the model's life")] = None
    requests: Annotated[float | None, Option(amount_or_none, "N", "served over the model's life")] = None
    input_tokens: Annotated[int, Option(count, "TOKENS", "of one request")] = 1000
    output_tokens: Annotated[int, Option(count, "TOKENS", "of one request")] = 250
    batch: Annotated[int, Option(count, "N", "requests that one replica decodes together")] = 64
    precision: Annotated[str, Option(one_of(BYTES_PER_WEIGHT), "NAME", "in serving: bf16, fp8, int8 or int4")] = "bf16"
    serving_accelerator: Annotated[Any, Option(_accelerator, "NAME", "if not the one that trains")] = None
    serving_devices: Annotated[int, Option(count, "N", "accelerators in one replica")] = 8
    serving_price: Annotated[float | None, Option(amount, "MONEY", "if not the price in training")] = None
    serving_utilisation: Annotated[float, Option(share, "SHARE", "of the roofline that serving reaches")] = 0.5
    decode_utilisation: Annotated[float | None, Option(share, "SHARE", "of peak FLOP/s; replaces the roofline")] = None
    serving_throughput: Annotated[float | None, Option(amount, "TOKENS/S", "measured output, per accelerator")] = None

    @property
    def trainer(self) -> "Accelerator":
        return _accelerator(self.accelerator, "accelerator")

    @property
    def server(self) -> "Accelerator":
        return self.serving_accelerator or self.trainer

    @property
    def request_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def traffic(self) -> float:
        """The tokens served over the model's life, input and output together."""
        return self.inference_tokens or (self.requests or 0.0) * self.request_tokens


def setup_from(stated: Mapping[str, Any]) -> Setup:
    """The setup among parsed options."""
    # One accelerator's price says nothing about another's.
    priced_apart = {"serving_accelerator": ["serving_price"]} if "price" in stated else {}
    require(stated, priced_apart, _CLASHES)
    return Setup(**{name: stated[name] for name in Setup._fields if name in stated})


def plain(stated: Mapping[str, Any]) -> dict[str, Any]:
    """Parsed options as JSON holds them, and as they can be parsed again."""
    return {name: value._asdict() if name.endswith("accelerator") else value for name, value in stated.items()}
