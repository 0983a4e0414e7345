"""`Log`: what any tracker knows about one run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import chain, islice
from types import ModuleType
from typing import Any

from scaleplan.errors import InputError

MOST_SETTINGS = 2000


@dataclass
class Log:
    """One attempt at a run. A value that is logged again at the same step replaces the earlier one."""

    name: str
    id: str
    family: str = ""
    """Attempts that may continue one another share a family."""
    started: float = 0.0
    status: str | None = None
    settings: dict[str, object] = field(default_factory=dict)
    metrics: dict[str, dict[int, float]] = field(default_factory=dict)
    counts_calls: bool = False
    """Whether its steps count calls to the logger, and not updates of the model."""
    damage: str | None = None
    restarted: bool = False

    def record(self, steps: Sequence[int], rows: Sequence[Mapping[str, Any]], prefix: str = "") -> None:
        """Keep the numbers in rows of values. One metric at a time is several times faster than one row at a time."""
        for metric in dict.fromkeys(chain.from_iterable(rows)):
            values = {step: row[metric] for step, row in zip(steps, rows, strict=True) if metric in row}
            if not set(map(type, values.values())) <= {float, int}:
                # W&B marks its images and histograms with `_type`, and writes NaN as text.
                nested = [
                    (step, row[metric])
                    for step, row in zip(steps, rows, strict=True)
                    if isinstance(row.get(metric), dict)
                ]
                nested = [(step, inner) for step, inner in nested if "_type" not in inner]
                self.record([step for step, _ in nested], [inner for _, inner in nested], f"{prefix}{metric}.")
                values = {step: float(value) for step, value in values.items() if _is_number(value)}
            if values:
                self.metrics.setdefault(prefix + metric, {}).update(values)

    def configure(self, settings: Mapping[Any, Any]) -> None:
        self.settings.update(islice(_leaves(settings, "config."), MOST_SETTINGS))

    @property
    def steps(self) -> list[int]:
        return sorted(set().union(*self.metrics.values()))


Reader = Callable[[], Log]
"""A run that has been found but not yet read, so that reading can show progress."""


def _is_number(value: object) -> bool:
    return type(value) in (float, int) or value in ("NaN", "Infinity", "-Infinity")


def _leaves(settings: Mapping[Any, Any], prefix: str, depth: int = 6) -> Iterable[tuple[str, object]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.", depth - 1) if depth else [(f"{prefix}{key}", None)]
        elif isinstance(value, list):
            yield f"{prefix}{key}", ", ".join(str(item) for item in value[:100] if not isinstance(item, list | Mapping))
        else:
            yield f"{prefix}{key}", value


def optional(module: str, extra: str) -> ModuleType:
    """Import what an extra installs, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"Reading these runs needs the `{extra}` extra, for {module.partition('.')[0]}. "
            f'In a clone of scaleplan, install it with: pip install ".[{extra}]"'
        ) from error
