"""Reading a pool of candidates. Whatever it says of their outcomes is dropped before anything else is read."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from scaleplan.costs.flops import FlopsRule
from scaleplan.errors import InputError
from scaleplan.experiments.design.belief import Spots
from scaleplan.experiments.design.candidates import Candidates
from scaleplan.experiments.design.naming import COLUMNS
from scaleplan.finding import Finding
from scaleplan.fitting.further import working_size
from scaleplan.runs import headers
from scaleplan.runs.audit import audit
from scaleplan.runs.designs import as_finished, planned_rows
from scaleplan.runs.options import Options
from scaleplan.runs.reading import standardised
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.sources import load
from scaleplan.runs.table import Runs, stated_param_count

_OUTCOMES = ("loss", "perplexity", "status", "finished", "diverged")


def read_pool(source: Any, reading: Mapping[str, Any], *, shared: bool) -> Runs:
    """The pool as runs whose loss is 1. If `reading` is `shared` with real runs, only what the pool has applies."""
    options = Options().updated({**reading, "all_rows": True})
    if isinstance(source, Runs):
        sheets: tuple[Sheet, ...] = (Sheet(source.sheet.for_saving(), source.rows, source.sheet.places),)
    else:
        sheets = load(source, options)
    sheets = tuple(_blinded(sheet, options) for sheet in planned_rows(sheets))

    def applies(header: str) -> bool:
        return not shared or (not _is_outcome(header) and sheets[0].find(header) is not None)

    options = options._replace(
        column={name: header for name, header in options.column.items() if name not in _OUTCOMES and applies(header)},
        where=tuple(condition for condition in options.where if applies(condition[0])),
        mix=tuple(filter(applies, options.mix)),
    )
    sheet = audit(standardised(sheets, options), options)[0]
    if "params" not in sheet or "tokens" not in sheet:
        raise InputError(f"A pool needs two of params, tokens and flops, but {sheet.places} has only one.")
    counted = stated_param_count(sheet.table)
    origins = {name: header for name, header in sheet.origins.items() if name not in sheet.derived}
    table = sheet.table.drop(sheet.derived - {"params", "tokens", "param_count"}, strict=False)
    if any(map(sheet.follows_rule, ("params", "tokens"))):
        table = table.drop("flops")
    return Runs(table, sheet.rows, str(sheet.places), origins, sheet.findings, counted)


def candidates_of(pool: Runs, rule: FlopsRule) -> tuple[Candidates, list[Finding]]:
    """A candidate costs what the pool says, or else what the rule does."""
    size, tokens = working_size(pool), pool.numbers("tokens")
    flops = pool.numbers("flops") if "flops" in pool and rule.origin != "stated" else rule.per_token(size) * tokens
    table = _as_written(pool).with_columns(flops=pl.Series(flops))
    apart = [name for name in ("params", "active_params", "experts", "tokens", "seed") if name in pool.table]
    first = pool.table.select(pl.struct(apart).is_first_distinct()).to_series().to_numpy()
    found = Candidates(Spots(size, tokens, flops), table).take(first)
    if first.all():
        return found, []
    message = (
        f"Passed over {pool.cite(~first)} of {pool.source}: an earlier candidate has the same size and tokens. "
        "A design does not tune settings, so list the tuned one first."
    )
    return found, [Finding("same-candidate", message, tuple(pool.rows[~first].tolist()), "note")]


def _as_written(pool: Runs) -> pl.DataFrame:
    """A trainer knows a setting by the pool's own header. A label such as `model` is no name for one run."""
    own = {name: header for name, header in pool.origins.items() if name not in COLUMNS and headers.scale(header) == 1}
    if pool.sheet.names_models:
        own["run"] = pool.origins["run"]
    table = pool.table.drop("loss", "purpose", *(cells.name for cells in pool.table if not cells.count()), strict=False)
    return table.rename({name: header for name, header in own.items() if name in table and header not in table})


def _is_outcome(header: str) -> bool:
    named = any(headers.meaning(header) in headers.ALIASES.get(name, ()) for name in _OUTCOMES)
    return named or headers.is_loss(header) or headers.squash(header) == "l"


def _blinded(sheet: Sheet, options: Options) -> Sheet:
    mapped = {sheet.find(header) for name, header in options.column.items() if name in _OUTCOMES}
    return as_finished(sheet, [name for name in sheet.table.columns if name in mapped or _is_outcome(name)])
