"""`Log`: what any tracker knows about one run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from itertools import islice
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

    def record(self, step: int, values: Mapping[str, Any]) -> None:
        for metric, value in values.items():
            if type(value) in (float, int) or value in ("NaN", "Infinity", "-Infinity"):
                self.metrics.setdefault(metric, {})[step] = float(value)
            elif isinstance(value, dict) and "_type" not in value:
                self.record(step, {f"{metric}.{key}": inner for key, inner in value.items()})

    def configure(self, settings: Mapping[Any, Any]) -> None:
        self.settings.update(islice(_leaves(settings, "config."), MOST_SETTINGS))

    @property
    def steps(self) -> list[int]:
        return sorted(set().union(*self.metrics.values()))


Reader = Callable[[], Log]
"""A run that has been found but not yet read, so that reading can show progress."""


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
