"""Columns with a standard name, whose cells show that they hold something else."""

from collections.abc import Mapping, Sequence

import polars as pl

from scaleplan.forecasts.sampling.names import SETTINGS, recognise
from scaleplan.runs import cells
from scaleplan.runs.headers import squash

_PROBLEMS_LOOKED_AT = 200


def recognise_by_cells(table: pl.DataFrame, free: Sequence[str], mapped: Mapping[str, str]) -> dict[str, str]:
    """The header of each standard column. The user's own choices, `mapped`, are never doubted."""
    found = recognise(free) | dict(mapped)
    for name, is_namesake in (("problem", _is_benchmark), ("correct", _is_flag), ("answer", _is_reference)):
        if name in found and name not in mapped:
            others = [header for header in free if header != found[name]]
            if is_namesake(table, found, recognise(others).get(name)):
                return recognise_by_cells(table, others, mapped)
    return found


def is_worded(column: pl.Series) -> bool:
    """Whether a column holds verdicts such as `true` or `failed`, and not numbers."""
    return column.dtype == pl.Boolean or (column.dtype == pl.String and not cells.looks_numeric(column))


def _is_benchmark(table: pl.DataFrame, found: Mapping[str, str], rival: str | None) -> bool:
    """A `task` beside an `id` that cannot be numbering its samples."""
    task = found["problem"]
    if not rival or squash(task) != "task":
        return False
    settings = [header for header in table.columns if squash(header) in SETTINGS or header == found.get("model")]
    tasks = table[task].n_unique()
    numbers_problems = squash(rival) == "id" and table[rival].n_unique() > tasks
    return tasks == 1 or (numbers_problems and table[[*settings, rival]].is_duplicated().any())


def _is_flag(table: pl.DataFrame, found: Mapping[str, str], rival: str | None) -> bool:
    """Whether a problem was solved at all, in a table that also has its count or its rate."""
    if "samples" not in found or not (rival or "accuracy" in found):
        return False
    correct, samples = table[found["correct"]], table[found["samples"]].cast(pl.Float64, strict=False)
    rows_each = table.height / table[found["problem"]].n_unique() if "problem" in found else 1
    models = table[found["model"]].n_unique() if "model" in found else 1
    if not (samples > 1.5 * rows_each / models).all():  # there is a row for most samples
        return False
    if rival and cells.passes_one(table[rival]) and not cells.passes_one(correct):
        return True
    return "accuracy" in found and is_worded(correct) and not correct.head(1).cast(pl.String).str.starts_with("[").any()


def _is_reference(table: pl.DataFrame, found: Mapping[str, str], _rival: str | None) -> bool:
    """The right answer, which stays the same whether a sample got it or not."""
    if not {"problem", "correct"} <= found.keys():
        return False
    problem = table[found["problem"]]
    some = table.filter(problem.is_in(problem.unique(maintain_order=True).head(_PROBLEMS_LOOKED_AT).implode()))
    kinds = some.group_by(problem.name).agg(pl.col(found["answer"], found["correct"]).n_unique())
    return bool((kinds[found["answer"]] == 1).all() and (kinds[found["correct"]] > 1).any())
