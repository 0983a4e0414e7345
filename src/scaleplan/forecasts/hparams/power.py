"""`PowerLaw`: a setting against size and tokens, fitted or published."""

from dataclasses import dataclass
from typing import NamedTuple

from scaleplan.errors import unknown
from scaleplan.estimate import Estimate


@dataclass(frozen=True)
class PowerLaw:
    """`constant` times each scale to the power of its exponent."""

    constant: float
    exponents: dict[str, Estimate[float]]

    def at(self, scales: dict[str, float]) -> float:
        value = self.constant
        for name, exponent in self.exponents.items():
            value *= scales[name] ** exponent.value
        return value


class Preset(NamedTuple):
    lr: PowerLaw
    batch_size: PowerLaw
    credit: str


def _published(constant: float, **exponents: float) -> PowerLaw:
    return PowerLaw(constant, {name: Estimate(value) for name, value in exponents.items()})


PRESETS = {
    "steplaw": Preset(
        _published(1.79, params=-0.713, tokens=0.307),
        _published(0.58, tokens=0.571),
        "Step Law (Li et al. 2025), whose sizes count no embeddings or head",
    ),
    "deepseek": Preset(
        _published(0.3118, compute=-0.125),
        _published(0.2920, compute=0.3271),
        "DeepSeek LLM (Bi et al. 2024), whose compute counts attention and no embeddings",
    ),
}


def preset(name: str) -> Preset:
    if (key := name.lower().replace("-", "").replace("_", "")) not in PRESETS:
        raise unknown("preset of learning rate and batch size named", name, PRESETS)
    return PRESETS[key]
