"""Effects that a fit's runs did not vary, taken from published laws."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Part
from scaleplan.laws.muennighoff import worth
from scaleplan.laws.presets import PRESETS
from scaleplan.quantities import format_quantity

if TYPE_CHECKING:
    from scaleplan.planning.outlook import Forecaster

_REPEATS, _ROUTING = PRESETS["muennighoff"].coefficients, PRESETS["ludziejewski"]
_PARAMS_PER_TOKEN = (_REPEATS["A"] / _REPEATS["B"]) ** (1 / _REPEATS["alpha"])
_DOUBT = 0.5
"""The spread of the logarithm of an effect's strength: in nine draws of ten it is 0.44 to 2.3 times as published."""
_SAFE_EPOCHS = 4


def with_borrowed(forecaster: "Forecaster", part: Part, size: Floats, tokens: Floats, experts: float) -> Floats:
    """(surface, point): the log loss with the borrowed effects. Each draw has its own strength of each."""
    borrowed, unique = forecaster.borrowed, forecaster.question.unique_tokens
    run = _after_repeats(size, tokens, unique) if unique and "repeats" in borrowed else (size, tokens)
    effects = np.zeros((2, len(size)))
    if borrowed != ["repeats"]:
        as_run = forecaster.fit.law.settings.get("tokens", run[1])
        routed = forecaster.usual_experts if "experts" in borrowed else experts
        effects[0] = _routing(*run, experts) - _routing(run[0], as_run, routed)
    log_loss = forecaster.own(part, *run, experts) + effects[0]
    if len(log_loss) == 1:
        return np.asarray(log_loss)
    if "repeats" in borrowed and np.any(tokens > (unique or np.inf)):
        worn, fresh = forecaster.own("centre", np.append(run[0], size), np.append(run[1], tokens), experts).reshape(
            2, -1
        )
        effects[1] = worn - fresh
        if "tokens" in borrowed:
            effects[1] += _routing(run[0], run[1], experts) - _routing(run[0], tokens, experts)
    return np.asarray(log_loss + _errors(len(log_loss)) @ effects)


def _after_repeats(size: Floats, tokens: Floats, unique: float) -> tuple[Floats, Floats]:
    """The size and new tokens that do as well. Only what repeating adds to the waste of parameters is charged."""
    seen = np.minimum(tokens, unique)
    worn, fresh = (worth(size, _PARAMS_PER_TOKEN * data, _REPEATS["RN"]) for data in (seen, tokens))
    return size * (worn / fresh), worth(tokens, seen, _REPEATS["RD"])


def _routing(size: Floats, tokens: Floats | float, experts: float) -> Floats:
    law = _ROUTING.law
    return np.asarray(np.log(law.function(size, tokens, experts, *(_ROUTING.coefficients[name] for name in law.names))))


@cache
def _errors(draws: int) -> Floats:
    return np.expm1(_DOUBT * np.random.default_rng(0).standard_normal((draws, 2)))


def label(forecaster: "Forecaster", epochs: float) -> list[Finding]:
    """What the answer owes to other people's runs."""
    widened = ", and the intervals are widened for it" if forecaster.fit.draws else ""
    findings = []
    for effect in forecaster.borrowed:
        if effect == "repeats" and epochs > 1:
            message = f"The worth of repeated tokens is borrowed from Muennighoff et al. 2023{widened}."
            remedy = " It leaves out overfitting. Add runs that repeat your data, with a unique_tokens column."
            risky = epochs > _SAFE_EPOCHS
            findings.append(Finding("borrowed-repeats", message + remedy * risky, (), "warning" if risky else "note"))
        elif effect != "repeats":
            same = forecaster.fit.law.settings.get(effect, 1)
            had = "is dense" if same == 1 else f"holds at {format_quantity(same)} {effect}"
            message = (
                f"This fit {had}, so the effect of {effect} is borrowed from Ludziejewski et al. 2025{widened}. "
                f"Add runs that vary their {effect} before you spend on it."
            )
            findings.append(Finding(f"borrowed-{effect}", message))
    return findings
