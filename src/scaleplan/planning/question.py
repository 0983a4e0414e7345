"""The question: what is optimised, which costs count, and what is feasible."""

import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from scaleplan.costs import options
from scaleplan.costs.bill import figures_for
from scaleplan.costs.options import Option, amount, by_name, byte_count, count, seconds, several, share
from scaleplan.costs.setup import Setup, setup_from
from scaleplan.errors import InputError
from scaleplan.files import PathLike, expanded

if TYPE_CHECKING:
    from scaleplan.forecasts.tasks.law import TaskLaw

Number = float | None
Numbers = tuple[float, ...]
Named = dict[str, float] | None
Names = tuple[str, ...]


def column_names(written: Any, name: str) -> Names:
    """Text with commas stays whole, since only the table can say whether a comma belongs to a header."""
    names = tuple(written) if isinstance(written, Iterable) and not isinstance(written, str) else (written,)
    if not names or not all(isinstance(each, str) and each.strip() for each in names):
        raise InputError(f"{name} is {written!r}. Give the names of columns, as in acc_mmlu,acc_piqa, or all.")
    return names


def accuracies(written: Any, name: str) -> dict[str, float]:
    """Shares by column. Each may be written as 0.6, 60% or 60."""
    if isinstance(written, str):
        written = re.findall(r"[^=]+=[^,=]*(?:,|$)|.+", written)  # a header may hold a comma
        written = [re.sub(r"\s*%$", "e-2", pair.strip(", ")) for pair in written]
    elif isinstance(written, Mapping):
        written = {key: re.sub(r"\s*%$", "e-2", str(value)) for key, value in written.items()}
    shares = {key: value / 100 if value > 1 else value for key, value in by_name(written, name).items()}
    if wrong := [key for key, value in shares.items() if not 0 <= value < 1]:
        raise InputError(f"{name} needs an accuracy from 0 up to but not 1 for {wrong[0]!r}, as in acc_mmlu=0.6.")
    return shares


class Question(NamedTuple):
    """Make one with `question_from`. `stated` holds just the options that were given, the setup's among them."""

    stated: Mapping[str, Any] = {}
    setup: Setup = Setup()
    laws: Mapping[str, "TaskLaw"] = {}
    """Of the tasks that `tasks` and `target_accuracy` name, once a table has given them a meaning."""
    target_loss: Annotated[Number, Option(amount, "LOSS", "find the cheapest way to this loss")] = None
    target_accuracy: Annotated[Named, Option(accuracies, "COLUMN=SHARE,...", "or to these task accuracies")] = None
    probability: Annotated[Number, Option(share, "P", "the chance with which a run must reach the target")] = None
    loss_per_day: Annotated[Number, Option(amount, "LOSS", "what finishing a day sooner is worth")] = None
    losses: Annotated[Named, Option(by_name, "COLUMN=WEIGHT,...", "optimise a weighted mean of losses")] = None
    tasks: Annotated[Names, Option(column_names, "COLUMN,...", "also forecast these accuracies, or all")] = ()
    compute: Annotated[Number, Option(amount, "FLOPS", "for training, such as 1e23")] = None
    total_compute: Annotated[Number, Option(amount, "FLOPS", "for training and serving together")] = None
    hours: Annotated[Number, Option(amount, "HOURS", "accelerator-hours for training")] = None
    money: Annotated[Number, Option(amount, "MONEY", "for training")] = None
    total_money: Annotated[Number, Option(amount, "MONEY", "for training and serving together")] = None
    max_days: Annotated[Number, Option(amount, "DAYS", "the deadline for training")] = None
    max_tokens: Annotated[Number, Option(amount, "TOKENS", "a hard cap")] = None
    unique_tokens: Annotated[Number, Option(amount, "TOKENS", "past these, data is repeated and worth less")] = None
    max_epochs: Annotated[Number, Option(amount, "N", "passes over the unique tokens")] = None
    params: Annotated[Number, Option(amount, "N", "judge this size against the best")] = None
    min_params: Annotated[Number, Option(amount, "N", "counting every expert")] = None
    max_params: Annotated[Number, Option(amount, "N", "counting every expert")] = None
    max_memory: Annotated[Number, Option(byte_count, "BYTES", "for the served model, such as 80GB")] = None
    max_latency: Annotated[Number, Option(seconds, "TIME", "per output token, such as 20ms")] = None
    versus: Annotated[Numbers, Option(several(amount), "N,...", "smaller sizes, for their break-even traffic")] = ()
    experts: Annotated[Numbers, Option(several(count), "N,...", "the counts to choose among; 1 is dense")] = ()
    expert_share: Annotated[Number, Option(share, "SHARE", "one expert over the active size (default: 2/3)")] = None
    vocab: Annotated[int, Option(count, "N", "the size of the vocabulary")] = 32_000
    kv_heads: Annotated[int, Option(count, "N", "heads in the KV cache")] = 8
    measured_params: Annotated[Number, Option(amount, "N", "the dense model that a throughput was measured on")] = None
    at: Annotated[Named, Option(by_name, "NAME=VALUE,...", "any further inputs of your own law")] = None

    @property
    def figures(self) -> list[str]:
        """The costs that this question speaks of."""
        return figures_for(self.stated, timed=self.hours is not None, served=self.max_latency is not None)

    @property
    def has_target(self) -> bool:
        return bool(self.target_loss or self.target_accuracy)

    @property
    def threshold(self) -> float:
        """What the optimiser's objective must come down to: a log loss, or no shortfall in accuracy."""
        return math.log(self.target_loss) if self.target_loss else 0.0

    @property
    def cost(self) -> str:
        """What "cheapest" means: money where there is a price, and over the model's life where there is traffic."""
        return ("total_" if self.setup.traffic else "") + ("money" if self.setup.price else "compute")

    def changed(self, **changes: Any) -> "Question":
        """With some of its own options replaced, or dropped by None."""
        stated = {name: value for name, value in {**self.stated, **changes}.items() if value is not None}
        return self._replace(stated=stated, **changes)


OPTIONS = options.declared(Question) | options.declared(Setup)
BUDGETS = ("total_money", "money", "total_compute", "hours", "compute", "max_days")
OF_COLUMNS = ("losses", "tasks", "target_accuracy")
"""The options that name columns, and so need a table of runs."""
TARGETS = ("target_loss", "target_accuracy")
_NEEDS = {
    "probability": TARGETS,
    "max_epochs": ["unique_tokens"],
    **dict.fromkeys(("money", "total_money"), ("price",)),
    **dict.fromkeys(("max_days", "loss_per_day"), ("devices",)),
    **dict.fromkeys(("training_throughput", "serving_throughput"), ("measured_params",)),
    "measured_params": ["training_throughput", "serving_throughput"],
}
_CLASHES = (TARGETS, ("target_loss", "loss_per_day"), ("target_accuracy", "loss_per_day"), ("params", "min_params"))


def question_from(given: Mapping[str, Any]) -> Question:
    stated = options.parse_options(OPTIONS, given, "option of a plan named")
    options.require(stated, _NEEDS, _CLASHES)
    if not stated.keys() & {*BUDGETS, *TARGETS, "loss_per_day", "max_tokens", "max_epochs"}:
        raise InputError(
            "A plan needs a budget or a target. Give --compute 1e23, --total-compute, --hours, --money, --max-days "
            "or --target-loss."
        )
    if stated.get("probability") == 1:
        raise InputError("probability is 1, but no forecast is certain. Give one below 1, such as 0.9.")
    weights = stated.get("losses", {"loss": 1}).values()
    if min(weights) < 0 or not max(weights):
        raise InputError(f"losses is {given['losses']!r}. No weight may be negative, and one must be above zero.")
    return Question(stated, setup_from(stated), **{name: stated[name] for name in Question._fields if name in stated})


def read_question(path: PathLike) -> dict[str, Any]:
    """The options in a TOML file. A key is an option's name, with dashes or underscores."""
    given: dict[str, Any] = {}
    for key, value in options.read_toml(path).items():
        if (name := key.replace("-", "_")) in given:
            raise InputError(f"{path} gives {name} twice. Keep one.")
        # A file of accelerators is found beside the question that names it.
        beside = name.endswith("accelerator") and isinstance(value, str) and ":" in value
        given[name] = str(Path(path).parent / expanded(value)) if beside else value
    try:
        return options.parse_options(OPTIONS, given, "key")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
