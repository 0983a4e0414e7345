"""The table of a design: each run with a name and a seed of its own."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from scaleplan.quantities import format_quantity
from scaleplan.runs.cells import whole_numbers

if TYPE_CHECKING:
    from scaleplan.runs.table import Runs

COLUMNS = ("run", "params", "tokens", "flops", "seed", "purpose")


class Taken(NamedTuple):
    """The names and seeds of earlier runs, as text. `runs` counts them, for those whose seeds are unknown."""

    names: frozenset[str] = frozenset()
    seeds: frozenset[str] = frozenset()
    runs: int = 0


def taken_by(runs: "Runs") -> Taken:
    """Runs that failed or were filtered out keep their names too."""
    sheets = [runs.sheet, *(runs.provenance.sheets if runs.provenance else ())]

    def used(name: str) -> frozenset[str]:
        found = ((sheet, sheet.find(runs.origins.get(name, name)) or sheet.find(name)) for sheet in sheets)
        columns = (whole_numbers(sheet[column].unique().drop_nulls()) for sheet, column in found if column)
        return frozenset(value.strip() for cells in columns for value in cells.cast(pl.String))

    return Taken(used("run"), used("seed"), runs.run_count)


def labelled(chosen: pl.DataFrame, purposes: Sequence[str], taken: Taken) -> pl.DataFrame:
    """A pool's own names and seeds are kept, except on a repeat."""
    own_seeds = whole_numbers(chosen["seed"]).to_list() if "seed" in chosen else [None] * len(purposes)
    own_names = chosen["run"].to_list() if "run" in chosen else [None] * len(purposes)
    used = taken.seeds | set(map(str, own_seeds))
    fresh = (seed for seed in count(taken.runs) if str(seed) not in used)
    seeds = [
        next(fresh) if seed is None or purpose == "repeat" else seed
        for seed, purpose in zip(own_seeds, purposes, strict=True)
    ]
    names, unavailable = [], set(taken.names)
    for own, params, tokens, seed in zip(own_names, chosen["params"], chosen["tokens"], seeds, strict=True):
        stem = own or f"n{format_quantity(params)}-d{format_quantity(tokens)}-s{seed}"
        names.append(next(name for name in _variants(stem) if name not in unavailable))
        unavailable.add(names[-1])
    table = chosen.with_columns(
        run=pl.Series(names),
        seed=pl.Series(seeds, strict=False),
        purpose=pl.Series(purposes),
    )
    # A trainer wants a width of 256, not 256.0.
    carried = [whole_numbers(cells) for cells in table if cells.name != "flops"]
    return table.with_columns(carried).select(*COLUMNS, pl.exclude(COLUMNS))


def _variants(stem: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))
