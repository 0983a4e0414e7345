"""A sweep's ledger as a table of runs. A row's number is its attempt's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scaleplan.errors import InputError
from scaleplan.finding import Finding
from scaleplan.runs import ledger
from scaleplan.runs.formats.content import Content
from scaleplan.runs.formats.frames import from_records
from scaleplan.runs.headers import outranks_bare_loss
from scaleplan.runs.ledger import OPEN, SETTLED, Attempt, sizes_in
from scaleplan.runs.places import Places
from scaleplan.runs.sheet import Sheet


def read_ledger(content: Content) -> Sheet:
    """One row for each run that has its answer. The findings name every other attempt."""
    name = content.name
    with ledger.opened(content.data, name) as connection:
        attempts = ledger.attempts_in(connection, name)
    settled = [attempt for attempt in attempts if attempt.status in SETTLED]
    findings = tuple(_left_out(attempts, Places((name,))))
    if not settled:
        raise InputError(" ".join([f"{name} has no finished run yet.", *(finding.message for finding in findings)]))

    def with_curves() -> Sheet:
        with ledger.opened(content.data, name) as connection:
            curves = dict(connection.execute("SELECT id, curve FROM attempts WHERE status = 'finished'").fetchall())
        earlier = {number: ledger.decoded(curve, name)[:-1] for number, curve in curves.items()}
        return _sheet(settled, earlier, name)

    return replace(_sheet(settled, {}, name), findings=findings, with_curves=with_curves, attempts=tuple(attempts))


def _sheet(attempts: Sequence[Attempt], earlier: Mapping[int, list[dict[str, Any]]], name: str) -> Sheet:
    points = [(attempt, report) for attempt in attempts for report in (*earlier.get(attempt.id, ()), attempt.result)]
    table = from_records([_record(attempt, report) for attempt, report in points], name)
    if "step" in table:
        # By the contract, `loss` is the loss. In any other log of steps it would be taken for a training loss.
        table = table.rename({header: f"{header}_unused" for header in table.columns if outranks_bare_loss(header)})
    return Sheet(table, np.array([attempt.id for attempt, _ in points], dtype=np.int64), Places((name,)))


def _record(attempt: Attempt, report: dict[str, Any]) -> dict[str, Any]:
    record = attempt.settings | sizes_in([attempt.result]) | report
    # What 6ND gives would pass for a measurement.
    by_rule = 6 * (attempt.settings.get("active_params") or attempt.settings["params"]) * attempt.planned_tokens
    if "flops" in attempt.result or not math.isclose(attempt.planned_flops, by_rule, rel_tol=0.01):
        record["flops"] = attempt.flops_at(report if "flops" in report else attempt.result)
        if "flops" not in report and attempt.result["tokens"]:
            record["flops"] *= report["tokens"] / attempt.result["tokens"]
    else:
        record.pop("flops", None)
    if attempt.backend == "slurm" and (gpus := attempt.settings.get("gpus")):
        record.setdefault("devices", gpus * attempt.settings.get("nodes", 1))
    return record | {
        "run": attempt.run,
        "run_id": attempt.run_id,
        "loss": math.nan if report["loss"] is None else report["loss"],
        "tokens": report["tokens"] if attempt.status == "finished" else attempt.planned_tokens,
        "planned_tokens": attempt.planned_tokens,
        "status": attempt.status,
        "wall_seconds": attempt.wall_seconds,
    }


def _left_out(attempts: Sequence[Attempt], places: Places) -> Iterator[Finding]:
    answered = {attempt.run_id for attempt in attempts if attempt.status in SETTLED + OPEN}
    groups: dict[tuple[str, bool], list[Attempt]] = {}
    for attempt in attempts:
        if attempt.status not in SETTLED:
            status = "running" if attempt.status in OPEN else attempt.status
            groups.setdefault((status, attempt.run_id in answered), []).append(attempt)
    for (status, retried), group in groups.items():
        rows = tuple(attempt.id for attempt in group)
        start = f"Left out {places.cite(np.array(rows), [attempt.run for attempt in group[:3]])}"
        if status == "running":
            reason = "still queued or running. If the sweep has stopped, its command resumes it."
            yield Finding("unfinished", f"{start}: {reason}", rows, "note")
        elif retried:
            yield Finding(
                "retried", f"{start}: {status}, and tried again. Only the later attempt counts.", rows, "note"
            )
        else:
            yield Finding("failed", f"{start}: {status} ({group[-1].note}). The sweep's command tries again.", rows)
