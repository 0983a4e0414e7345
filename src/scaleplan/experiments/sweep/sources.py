"""What a design can be: a table in any form, a `Design`, or a plan, which is a design of one run."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from scaleplan.errors import InputError
from scaleplan.saved import kind_of

if TYPE_CHECKING:
    from scaleplan.planning.plan import Plan


def records_of(design: Any, reading: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each run's settings, after its place in the source."""
    if design is None:
        raise InputError("Give a design: a table of params and tokens, or a saved plan. `scaleplan design` makes one.")
    if kind_of(design) == "plan":
        from scaleplan.planning.storage import load_plan

        design = load_plan(design)
    if getattr(type(design), "view", None) == "plan":
        yield "the plan", _planned(design)
        return
    from scaleplan.runs.designs import read_design
    from scaleplan.runs.options import Options

    table = design.table if hasattr(type(design), "view") and hasattr(design, "table") else design
    for sheet in read_design(table, Options().updated(reading)):
        source, offset = str(sheet.places), sheet.places.offsets[0]
        yield from zip(
            (f"{source}, row {row - offset}" for row in sheet.rows), sheet.table.iter_rows(named=True), strict=True
        )


def _planned(plan: "Plan") -> dict[str, Any]:
    record = {"run": "plan", "params": plan.params.value, "tokens": plan.tokens.value, "flops": plan.costs["compute"]}
    if plan.experts > 1:
        record |= {"active_params": round(plan.active_params.value), "experts": plan.experts}
    if plan.epochs and plan.epochs.value > 1:
        record["unique_tokens"] = round(plan.tokens.value / plan.epochs.value)
    return record | {"purpose": "target"}
