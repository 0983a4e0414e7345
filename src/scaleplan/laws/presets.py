"""Published coefficients, at the precision of their sources."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from scaleplan.laws import chinchilla, coupled, farseer, kaplan, muennighoff, power, routed, tied
from scaleplan.laws.law import Law


@dataclass(frozen=True)
class Preset:
    law: Law
    coefficients: Mapping[str, float]
    fitted_on: str
    param_count: str | None


def _additive(E: float, A: float, B: float, alpha: float, beta: float, fitted_on: str, count: str) -> Preset:
    return Preset(chinchilla.LAW, {"E": E, "A": A, "B": B, "alpha": alpha, "beta": beta}, fitted_on, count)


def _kaplan_line(column: str, scale: float, alpha: float, regime: str) -> Preset:
    coefficients = {"A": scale**alpha, "alpha": alpha}
    return Preset(power.LAW.over(column), coefficients, f"{_WEBTEXT}, {regime}", "non-embedding")


def _gadre(E: float, a: float, b: float, eta: float, corpus: str) -> Preset:
    """Their E + (a M^eta + b M^-eta) C^-eta, with M = D/N and C = 6ND, is the tied law."""
    coefficients = {"E": E, "A": a / 6**eta, "B": b / 6**eta, "alpha": 2 * eta}
    fitted_on = f"five runs trained on {corpus} and scored on C4, refitted from the data of Gadre et al. 2024"
    return Preset(tied.LAW, coefficients, fitted_on, "total")


_MASSIVETEXT = "DeepMind's runs on MassiveText"
_WEBTEXT = "OpenAI's runs on WebText2 (Kaplan et al. 2020)"
_PETAFLOP_DAY = 8.64e19

PRESETS = {
    "chinchilla": _additive(
        1.693374, 406.401, 410.723, 0.33917084, 0.2849083, f"{_MASSIVETEXT} (Hoffmann et al. 2022, unrounded)", "total"
    ),
    "chinchilla-rounded": _additive(
        1.69, 406.4, 410.7, 0.34, 0.28, f"{_MASSIVETEXT} (Hoffmann et al. 2022, as printed)", "total"
    ),
    "chinchilla-replication": _additive(
        1.81686, 482.006, 2085.434, 0.34781, 0.36585, f"{_MASSIVETEXT}, refitted by Besiroglu et al. 2024", "total"
    ),
    "sardana": _additive(1.69, 406.4, 410.7, 0.336, 0.283, f"{_MASSIVETEXT}, as used by Sardana et al. 2024", "total"),
    "muennighoff": Preset(
        muennighoff.LAW,
        {"E": math.exp(0.6254804), "A": math.exp(6.255414), "B": math.exp(7.3049974), "alpha": 0.3526596}
        | {"RD": 15.387756, "RN": 5.309743},
        "54 of DeepMind's runs on C4, and its decay on 182 runs that repeat C4 (Muennighoff et al. 2023)",
        "total",
    ),
    "clark": Preset(
        replace(routed.CLARK, settings={"tokens": 130e9}),
        {"a": -0.082, "b": -0.108, "c": 0.009, "d": 1.104, "start": 1.847, "most": 314.478},
        "DeepMind's runs with the S-BASE router, each on 130B tokens (Clark et al. 2022)",
        "non-embedding",
    ),
    "ludziejewski": Preset(
        routed.LUDZIEJEWSKI,
        {"E": 1.3637, "A": 35.91, "B": 35.98, "alpha": -0.1889, "beta": -0.1775, "delta": -0.2285, "gamma": 0.0098}
        | {"omega": 0.5529, "zeta": -0.0259, "start": 2.0732, "most": 290.4521},
        "the dense and sparse runs of Ludziejewski et al. 2025",
        None,
    ),
    "kaplan": Preset(
        kaplan.LAW, {"Nc": 6.4e13, "Dc": 1.8e13, "alpha_n": 0.076, "alpha_d": 0.103}, _WEBTEXT, "non-embedding"
    ),
    "kaplan-params": _kaplan_line("params", 8.8e13, 0.076, "with ample data"),
    "kaplan-tokens": _kaplan_line("tokens", 5.4e13, 0.095, "with an ample model"),
    "kaplan-flops": _kaplan_line("flops", 3.1e8 * _PETAFLOP_DAY, 0.050, "at the best size and a small batch"),
    "gadre-c4": _gadre(1.5083, 141.28, 189.52, 0.12124, "C4"),
    "gadre-redpajama": _gadre(1.8366, 212.24, 366.69, 0.13643, "RedPajama"),
    "gadre-refinedweb": _gadre(1.7345, 157.12, 246.21, 0.12720, "RefinedWeb"),
    "busbridge": Preset(
        coupled.LAW,
        {"E": 1.220, "A": 3355.0, "B": 18186.0, "alpha": 0.408, "beta": 0.431, "k": 0.452},
        "the supervised runs of Busbridge et al. 2025, on C4",
        "non-embedding",
    ),
    "krajewski-dense": _additive(
        0.47, 16.3, 26.7, 0.126, 0.127, "the dense runs of Krajewski et al. 2024, on C4", "non-embedding"
    ),
    "farseer": Preset(
        # Below about one token per parameter this formula turns down again, towards a loss of zero.
        replace(farseer.LAW, settings={"least_tokens_per_param": 1.0}),
        dict(zip(farseer.LAW.names, (-0.124, 0.123, 0.424, 88.01, -0.1, -6.287, -0.021, 0.169, -0.091), strict=True)),
        "the runs of Li et al. 2025, whose loss appears to be in bits per character",
        "non-embedding",
    ),
}
