"""What a design is asked to do, and within which limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from scaleplan.costs import options
from scaleplan.costs.options import Option, amount, declared, parse_options, several
from scaleplan.errors import InputError

MOST_RUNS = 500
_MOST_NOISE = 0.2


def _whole(written: Any, name: str) -> int:
    return options.count(written, name) if options.amount_or_none(written, name) else 0


@dataclass(frozen=True)
class Brief:
    """The keywords of `scaleplan.design` that are numbers. Zero stands for a default or for no limit."""

    target: Annotated[float, Option(amount, "FLOPS", "the training compute of the large run")]
    budget: Annotated[float, Option(amount, "FLOPS", "for all new runs (default: as much as the runs so far)")] = 0.0
    count: Annotated[int, Option(options.count, "N", "at most this many runs (default: 32, or 64 of a pool)")] = 0
    sizes: Annotated[tuple[float, ...], Option(several(options.count), "A,B,...", "the only model sizes allowed")] = ()
    unique_tokens: Annotated[float, Option(amount, "TOKENS", "the data that you have; no run repeats it")] = 0.0
    min_tokens_per_param: Annotated[float, Option(amount, "N", "default: 5, or no limit in a pool")] = 0.0
    max_tokens_per_param: Annotated[float, Option(amount, "N", "default: 160, or no limit in a pool")] = 0.0
    repeats: Annotated[int | None, Option(_whole, "N", "further seeds of one run (default: 2, or 0 in a pool)")] = None
    noise: Annotated[float, Option(options.share, "SD", "of log loss (default: the runs', or 0.005)")] = 0.0


OPTIONS = declared(Brief)


def read_brief(given: Mapping[str, Any]) -> Brief:
    stated = parse_options(OPTIONS, given, "option of a design")
    if "target" not in stated:
        raise InputError("A design needs the compute of the large run that it is for, as in --target 1e23.")
    brief = Brief(**stated)
    if max(brief.count, brief.repeats or 0) > MOST_RUNS:
        raise InputError(f"A design has at most {MOST_RUNS} runs. Ask for fewer.")
    if brief.repeats and brief.count and brief.repeats >= brief.count:
        raise InputError(
            f"{brief.repeats} repeats and the run that they repeat are more than the count, {brief.count}."
        )
    if brief.min_tokens_per_param > (brief.max_tokens_per_param or float("inf")):
        raise InputError("min_tokens_per_param is above max_tokens_per_param. Swap them.")
    if brief.noise > _MOST_NOISE:
        raise InputError(f"The noise is {brief.noise:g}, but is a share of the loss. For 0.5% give 0.005.")
    return brief
