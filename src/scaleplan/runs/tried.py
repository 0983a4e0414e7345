"""Every run that was set out on, at the size and length that it was meant to have."""

import polars as pl

from scaleplan.runs.ledger import SETTLED
from scaleplan.runs.reading import standardised
from scaleplan.runs.table import Runs

_SCALES = ("params", "active_params", "tokens", "flops")


def tried(runs: Runs) -> Runs:
    """Only the scales, but also of the rows that the audit left out and of a ledger's attempts that have no row."""
    if runs.provenance is None:
        return runs
    sheets = runs.provenance.sheets
    selected = standardised(sheets, runs.provenance.options)
    table = selected.table.select(*filter(selected.__contains__, _SCALES), row=pl.Series(selected.rows))
    if "planned_tokens" in selected and "tokens" in selected:
        table = table.with_columns(tokens=selected["planned_tokens"].fill_null(selected["tokens"]))
    kept = set(selected.rows.tolist()) if any(sheet.attempts for sheet in sheets) else set()
    unfiltered = not runs.provenance.options.where  # a filter cannot be held against an attempt that has no row
    attempts = [
        {name: attempt.settings.get(name) for name in _SCALES} | {"flops": attempt.planned_flops, "row": row}
        for sheet in sheets
        for attempt in sheet.attempts
        if (row := attempt.id + sheet.places.offsets[0]) in kept or (unfiltered and attempt.status not in SETTLED)
    ]
    planned = pl.DataFrame(attempts, schema=table.schema)
    table = pl.concat([table.join(planned, on="row", how="anti"), planned])
    return Runs(table.drop("row"), table["row"].to_numpy(), runs.source, runs.origins)
