"""The runs that a design asks for, and what each may use."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from scaleplan.errors import InputError
from scaleplan.quantities import format_quantity, positive_quantity

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Resources(NamedTuple):
    """`gpus`, `cpus` and `memory` are for each node, and `time_limit` is in seconds."""

    gpus: int | None = None
    nodes: int | None = None
    cpus: int | None = None
    memory: str | None = None
    time_limit: float | None = None

    def updated(self, given: Mapping[str, Any], place: str = "") -> "Resources":
        stated: dict[str, Any] = {}
        for name in self._fields:
            if (value := given.get(name)) is None:
                continue
            if name == "time_limit":
                stated[name] = duration(value, place + name)
            elif name == "memory":
                if not (size := re.fullmatch(r"(\d+) ?([MGT])I?B?", str(value).strip().upper())):
                    raise InputError(f"{place}memory is {value!r}. Write it with its unit, like 64G or 500M.")
                stated[name] = size[1] + size[2]
            else:
                stated[name] = count(value, place + name, least=int(name != "gpus"))
        return self._replace(**stated) if stated else self


class Row(NamedTuple):
    """`run_id` is the same wherever the name and the settings are, so a design may be reordered or extended."""

    run_id: str
    settings: dict[str, Any]
    resources: Resources

    @property
    def run(self) -> str:
        return str(self.settings["run"])

    @property
    def flops(self) -> float:
        return float(self.settings["flops"])

    @property
    def values(self) -> dict[str, Any]:
        """With what it asks of Slurm, which a launcher such as torchrun must be told."""
        asked = {name: getattr(self.resources, name) for name in ("gpus", "nodes", "cpus")}
        return self.settings | {name: value for name, value in asked.items() if value is not None}


# Changing these does not make it another run.
_INCIDENTAL = {"purpose", "flops", *Resources._fields}


def rows_of(records: Iterable[tuple[str, Mapping[str, Any]]], resources: Resources) -> list[Row]:
    """Each record comes with its place, for messages. Rows that are alike and have no seed get 0, 1, 2, ..."""
    rows, places, repeats = [], dict[str, str](), Counter[str]()
    for place, record in records:
        settings = {_header(name): plain for name, value in record.items() if (plain := _plain(value)) is not None}
        params, tokens = settings["params"], settings["tokens"] = round(record["params"]), round(record["tokens"])
        settings["flops"] = float(settings.get("flops") or 6 * settings.get("active_params", params) * tokens)
        if "seed" not in settings:
            settings["seed"] = repeats[alike := _identity(settings)]
            repeats[alike] += 1
        settings["run"] = str(
            settings.get("run", "") or f"{format_quantity(params)}-{format_quantity(tokens)}-s{settings['seed']}"
        )
        run_id = _identity(settings)
        if run_id in places:
            raise InputError(f"{place} repeats {places[run_id]}. Give it another seed, or remove it.")
        places[run_id] = place
        rows.append(Row(run_id, settings, resources.updated(settings, f"{place}: ")))
    return rows


def _identity(settings: Mapping[str, Any]) -> str:
    telling = sorted(item for item in settings.items() if item[0] not in _INCIDENTAL)
    return hashlib.sha256(json.dumps(telling).encode()).hexdigest()[:12]


@cache
def _header(name: str) -> str:
    """`GPUs` and `Time limit` are the columns that they look like."""
    usual = re.sub("[ -]", "_", name.lower())
    return usual if usual in _INCIDENTAL else name


def _plain(value: Any) -> Any:
    """The same value whichever format it was read from."""
    if isinstance(value, float):
        return None if not math.isfinite(value) else int(value) if value.is_integer() and abs(value) < 1e18 else value
    if isinstance(value, str):
        return value.strip() or None
    return value if isinstance(value, int | None) else str(value)


def count(written: Any, name: str, least: int) -> int:
    if not re.fullmatch(r"\d{1,9}(\.0)?", str(written)) or float(written) < least:
        raise InputError(f"{name} is {written!r}, but must be a whole number, at least {least}.")
    return int(float(written))


def duration(written: Any, name: str) -> float:
    """Seconds. A bare number is refused, since Slurm would take it for minutes and most programs for seconds."""
    text = str(written).strip().lower()
    if clock := re.fullmatch(r"(?:(\d+)(?:-| days?, ))?(\d+):(\d\d):(\d\d(?:\.\d+)?)", text):
        text = "{}d{}h{}m{}s".format(*clock.groups("0"))
    part = r"(\d+(?:\.\d+)?) ?(s|m|h|d)(?:ec(?:ond)?s?|in(?:ute)?s?|(?:ou)?rs?|ays?)? ?"
    if not re.fullmatch(f"(?:{part})+", text):
        raise InputError(f"{name} is {written!r}. Write it with its unit, like 90s, 45m, 2h, 1d or 2:30:00.")
    return positive_quantity(sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text)), name)
