"""The sources that the page may use, and the work already done on them."""

import hashlib
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from scaleplan.api.checking import check_plan
from scaleplan.api.commands import command_line
from scaleplan.api.planning import plan
from scaleplan.api.sources import EXAMPLES, as_fit, audited_fit, example_path, headers_of, is_fit, runs_and_recipe
from scaleplan.checks.check import Check
from scaleplan.costs.hardware import shipped
from scaleplan.errors import InputError, unknown
from scaleplan.fitting.fit import Fit
from scaleplan.forecasts.hparams import has_sweep
from scaleplan.laws.presets import PRESETS
from scaleplan.planning.plan import Plan
from scaleplan.planning.question import OF_COLUMNS, OPTIONS
from scaleplan.result import Result
from scaleplan.runs.table import Runs

DEFAULT_SOURCE = "preset:chinchilla-replication"
GIVEN = "given"

Pairs = tuple[tuple[str, str], ...]


class Selection(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the page may say about runs. None of it can name a file or an address."""

    source: str
    column: Pairs = ()
    where: Pairs = ()
    assume: Pairs = ()
    leave_out: tuple[Annotated[int, msgspec.Meta(ge=0, le=2**53)], ...] = ()
    all_rows: bool = False
    mix: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    law: str | None = None
    method: str | None = None
    param_count: str | None = None


class Source(NamedTuple):
    names: Sequence[str]
    """As the user would type them."""
    paths: Sequence[str]
    keywords: Mapping[str, Any] = {}

    @property
    def has_runs(self) -> bool:
        return bool(self.paths) and not is_fit(list(self.paths))


def _need_runs(runs: Runs, question: Pairs) -> bool:
    """Whether a plan asks more of the table than its fit holds."""
    return has_sweep(runs) or bool(dict(question).keys() & set(OF_COLUMNS))


class Workspace:
    def __init__(self, folder: Path, given: Sequence[str], keywords: Mapping[str, Any]) -> None:
        planned = [name for name, preset in PRESETS.items() if len(preset.law.inputs) > 1]
        named = [*(f"example:{path.stem}" for path in EXAMPLES.glob("*.csv")), *(f"preset:{name}" for name in planned)]
        self.folder, self.sources = folder, {name: Source([name], [name]) for name in named}
        if given or keywords:
            given = given if given or "coefficients" in keywords else [DEFAULT_SOURCE]
            # Standard input can be read only once, and the page reads its source many times.
            paths = [self._keep("standard input", sys.stdin.buffer.read()) if path == "-" else path for path in given]
            self.sources = {GIVEN: Source(given, [str(path) for path in paths], keywords), **self.sources}
        self._loaded = lru_cache(8)(self._load)
        self.latest: Selection | None = None
        """The selection that was last asked for and has its fit ready."""
        self.answered: dict[tuple[str, str], Result] = {}
        """Of the further questions, by their source and command."""
        self.headers = lru_cache(8)(self._headers)
        self.plan = lru_cache(8)(self._plan)
        self.checks = lru_cache(8)(self._checks)

    def add(self, name: str, content: bytes) -> str:
        path = self._keep(name, content)
        self.sources[path.parent.name] = Source([path.name], [str(path)])
        return path.parent.name

    def _keep(self, name: str, content: bytes) -> Path:
        """An upload goes under its content's hash, so that a link to it stays true."""
        name = re.sub(r"[/\\\x00-\x1f]", "_", name)[-60:].lstrip(".") or "runs.csv"
        path = self.folder / hashlib.sha256(name.encode(errors="replace") + content).hexdigest()[:16] / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        return path

    def source(self, key: str) -> Source:
        if key not in self.sources:
            raise InputError("This link is to a file that the page does not have. Drop that file on the page again.")
        return self.sources[key]

    def as_named(self, text: str) -> str:
        """A message with uploads called by their own names."""
        return re.sub(re.escape(str(self.folder)) + r"[/\\]\w{16}[/\\]", "", text)

    def keywords(self, selection: Selection) -> dict[str, Any]:
        """The page's choices, which replace those that the server was started with, column by column."""
        keywords, chosen = dict(self.source(selection.source).keywords), msgspec.structs.asdict(selection)
        where: dict[str, list[str]] = {}
        for name, value in selection.where:
            where.setdefault(name, []).append(value)
        chosen |= {name: {**keywords.get(name, {}), **dict(chosen[name])} for name in ("column", "assume")}
        chosen |= {
            "where": {**keywords.get("where", {}), **where},
            "leave_out": [*keywords.get("leave_out", ()), *selection.leave_out],
            "source": None,
        }
        return keywords | {name: value for name, value in chosen.items() if value}

    def command(self, name: str, selection: Selection, question: Pairs, **more: Any) -> str:
        keywords = {**dict(question), **self.keywords(selection), **more}
        return command_line(name, self.source(selection.source).names, keywords)

    def _headers(self, key: str, sheet: str | None) -> list[str]:
        if not (source := self.source(key)).has_runs:
            return []
        return headers_of([example_path(path) or path for path in source.paths], sheet or source.keywords.get("sheet"))

    def loaded(self, selection: Selection) -> tuple[Runs | None, Fit]:
        found, self.latest = self._loaded(selection), selection
        return found

    def _load(self, selection: Selection) -> tuple[Runs | None, Fit]:
        source, keywords = self.source(selection.source), self.keywords(selection)
        if not source.has_runs:
            return None, as_fit(list(source.paths), keywords.pop("coefficients", None), keywords)
        runs, recipe = runs_and_recipe(list(source.paths), keywords)
        findings = tuple(replace(found, message=self.as_named(found.message)) for found in runs.findings)
        runs = replace(runs, source=self.as_named(runs.source), findings=findings)
        return runs, audited_fit(runs, recipe)

    def _plan(self, selection: Selection, question: Pairs) -> Plan:
        for name, value in question:
            if name not in OPTIONS:
                raise unknown("option of a plan named", name, OPTIONS)
            # The library would take FILE.toml:NAME here, and the page must not make it read files.
            if name.endswith("accelerator") and value.lower() not in shipped():
                raise unknown("accelerator", value, shipped())
        (runs, fit), keywords = self.loaded(selection), self.keywords(selection)
        asked: dict[str, Any] = dict(question)
        if runs is None or not _need_runs(runs, question):
            return plan(fit, **asked)
        fitting = {name: value for name, value in keywords.items() if name not in ("leave_out", "column")}
        return plan(runs, **(fitting | asked))

    def _checks(self, selection: Selection, question: Pairs) -> dict[str, Check]:
        return check_plan(self.plan(selection, question))
