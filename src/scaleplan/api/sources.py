"""What a source can be: runs in any form, a shipped example, a saved fit, a preset or typed coefficients."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scaleplan.checks.doubts import doubts_of_runs
from scaleplan.costs.counting import agreed_count
from scaleplan.errors import InputError, unknown
from scaleplan.estimate import check_level
from scaleplan.files import expanded
from scaleplan.finding import Finding, cite_rows
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import Recipe, fit_runs, stated_rule
from scaleplan.fitting.points import SCALE_INPUTS
from scaleplan.laws.law import Law
from scaleplan.quantities import Quantity
from scaleplan.saved import kind_of

if TYPE_CHECKING:
    from scaleplan.runs.table import Runs

EXAMPLES = Path(__file__).parent.parent / "examples"
_FOR_ANY_FIT = {"law", "seed", "level", "param_count", "flops_per_param_token"}


def read_runs(source: Any, *, leave_out: Sequence[int] = (), **reading: Any) -> "Runs":
    """Read a table of runs and audit it. docs/reading.md lists the sources and the keywords."""
    runs = _read(source, reading)
    if not len(leave_out):
        return runs
    rows = tuple(sorted(set(leave_out)))
    # In a sweep, the next best setting takes a winner's place. The end of a curve has no such successor.
    codes = {finding.code for finding in runs.findings}
    whole = runs.provenance and not runs.provenance.narrowed
    swept = whole and "untuned" in codes and not codes & {"checkpoints", "checkpoints-kept"}
    beaten = [row for finding in runs.findings if swept and finding.code == "untuned" for row in finding.rows]
    if absent := sorted(set(rows) - {*runs.rows.tolist(), *beaten}):
        raise InputError(f"{runs.source} has no usable run in {cite_rows(absent)}, so there is none to leave out.")
    if len(rows) == len(runs) + len(beaten):
        raise InputError(f"That leaves out every run of {runs.source}.")
    if swept:
        from scaleplan.runs.reading import audited_without

        runs = replace(audited_without(runs, rows), source=runs.source)
    else:
        runs = runs.take(~np.isin(runs.rows, rows))
    finding = Finding("left-out", f"Left out on request: {cite_rows(rows)}.", rows, "note")
    return replace(runs, findings=(*runs.findings, finding))


def _read(source: Any, reading: Mapping[str, Any]) -> "Runs":
    # The table library takes longer to import than a plan takes to make, so only a table pays for it.
    from scaleplan.runs import reading as reader
    from scaleplan.runs.options import Options

    if strange := reading.keys() - Options._fields:
        raise unknown("keyword", min(strange), [*Options._fields, *(field.name for field in fields(Recipe))])
    source = only(source)
    if is_fit(source):
        raise InputError(
            f"{getattr(source, 'source', source)} is a fit, but this needs the runs themselves. Give a table."
        )
    if shipped := example_path(source):
        return replace(reader.read_runs(shipped, **reading), source=source)
    try:
        runs = reader.read_runs(source, **reading)
    except InputError as error:
        # The other kinds of error come from a table that was understood as runs.
        if type(error) is InputError and _holds_outcomes(source, reading):
            raise InputError(f"{error} If its rows are the outcomes of samples, use `scaleplan sampling`.") from error
        raise
    return replace(runs, source=source.source) if isinstance(source, type(runs)) else runs


def _holds_outcomes(source: Any, reading: Mapping[str, Any]) -> bool:
    from scaleplan.forecasts.sampling.names import looks_like_outcomes

    files = all(isinstance(part, str | os.PathLike) for part in parts_of(source)) and can_read_again(source)
    if not files or "loss" in (reading.get("column") or {}):
        return False
    try:
        return looks_like_outcomes(headers_of(source, reading.get("sheet")))
    except InputError:
        return False


def can_read_again(source: Any) -> bool:
    """A pipe can be read only once, and a tracker is slow."""
    named = [part for part in parts_of(source) if isinstance(part, str | os.PathLike)]
    paths = (example_path(name) or expanded(name) for name in named)
    return all(os.path.isfile(path) for path in paths)  # noqa: PTH113 - a long name is no file


def headers_of(source: Any, sheet: str | None) -> list[str]:
    """A table's own headers, which it has even where its runs cannot be read."""
    from scaleplan.runs.options import Options
    from scaleplan.runs.sources import load

    sheets = load(source, Options(sheet=sheet))
    return list(dict.fromkeys(header for each in sheets for header in each.table.columns))


def example_path(source: Any) -> Path | None:
    if not (name := name_after(source, "example")):
        return None
    shipped = {path.stem: path for path in EXAMPLES.glob("*.csv")}
    if name not in shipped:
        raise unknown("example", name, shipped)
    return shipped[name]


def runs_and_recipe(source: Any, options: Mapping[str, Any], **reading: Any) -> tuple["Runs", Recipe]:
    """Split a call's keywords between the reader and the fit. None stands for a default."""
    given = {name: value for name, value in {**reading, **options}.items() if value is not None}
    fitting = {field.name: given.pop(field.name) for field in fields(Recipe) if field.name in given}
    if "prior" in fitting:
        fitting["prior"] = as_fit(fitting["prior"], None, {"law": fitting.pop("law", None)})
    recipe = Recipe(**fitting)
    law = recipe.prior.law if recipe.prior else recipe.law
    if isinstance(law, Law) and not set(law.inputs) <= {*SCALE_INPUTS, "x"}:
        given["inputs"] = [name for name in law.inputs if name != "flops"]
    if recipe.flops_per_param_token is not None:
        given["flops_per_param_token"] = recipe.flops_per_param_token
    return read_runs(source, **given), recipe


def audited_fit(runs: "Runs", recipe: Recipe) -> Fit:
    """A fit that carries the serious findings of the checks."""
    fit = fit_runs(runs, recipe)
    return replace(fit, findings=runs.located((*fit.findings, *doubts_of_runs(fit))))


def is_fit(source: Any) -> bool:
    source = only(source)
    return isinstance(source, Fit) or bool(name_after(source, "preset")) or kind_of(source) is not None


def as_fit(source: Any, coefficients: Mapping[str, Quantity] | None, options: Mapping[str, Any]) -> Fit:
    """The fit that `source` is or names, or else a new fit of its runs."""
    given = {name: value for name, value in options.items() if value is not None}
    fit = _ready_fit(only(source), coefficients, given.get("law"))
    if fit is None:
        return audited_fit(*runs_and_recipe(source, given))
    if idle := sorted(given.keys() - _FOR_ANY_FIT):
        raise InputError(f"Only a table of runs can use {', '.join(idle)}, and this source is already a fit.")
    if (law := given.get("law")) and getattr(law, "name", law) != fit.law.name:
        raise InputError(f"This source is already a fit of the {fit.law.name} law. Leave out the law, or give runs.")
    stated = given.get("flops_per_param_token")
    adjusted: dict[str, Any] = {
        "level": check_level(given.get("level", fit.level)),
        "param_count": agreed_count(given.get("param_count"), fit.param_count, fit.source),
        "flops_rule": fit.flops_rule if stated is None else stated_rule(stated),
    }
    return replace(fit, **adjusted) if given else fit


def _ready_fit(source: Any, coefficients: Mapping[str, Quantity] | None, law: Law | str | None) -> Fit | None:
    if (source is None) == (coefficients is None):
        raise InputError(
            "Give one source: a table of runs, a saved fit, preset:NAME, example:simulated, or else --coefficients."
        )
    if isinstance(source, Fit):
        return source
    if coefficients is not None or name_after(source, "preset"):
        from scaleplan.fitting.given import from_coefficients, preset

        return preset(name_after(source, "preset")) if coefficients is None else from_coefficients(coefficients, law)
    if (saved := kind_of(source)) == "plan":  # which stands for the fit that it holds
        from scaleplan.planning.storage import load_plan

        return load_plan(source, law if isinstance(law, Law) else None).fit
    if saved == "fit":
        from scaleplan.fitting.storage import load

        return load(source, law if isinstance(law, Law) else None)
    return None


def parts_of(source: Any) -> list[Any]:
    return [] if source is None else list(source) if isinstance(source, list | tuple) else [source]


def names_of(source: Any, unnamed: str) -> list[str]:
    return [os.fspath(part) if isinstance(part, str | os.PathLike) else unnamed for part in parts_of(source)[:100]]


def only(source: Any) -> Any:
    """A list of one path is that path, as the command line gives it."""
    if isinstance(source, list) and len(source) <= 1 and all(isinstance(item, str | os.PathLike) for item in source):
        return source[0] if source else None
    return source


def name_after(source: Any, scheme: str) -> str:
    return source.removeprefix(f"{scheme}:") if isinstance(source, str) and source.startswith(f"{scheme}:") else ""
