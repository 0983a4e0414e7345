"""The runs of a design, and the intervals that they are expected to buy."""

from functools import partial
from typing import TYPE_CHECKING

from scaleplan.experiments.design.design import Design
from scaleplan.experiments.design.precision import Precision
from scaleplan.quantities import format_flops, format_quantity, format_times
from scaleplan.runs.places import counted
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import basis, figures, interval_heading

if TYPE_CHECKING:
    from scaleplan.views.charts.drawing import Drawable

_MOST_ROWS = 64


def describe(design: Design) -> Page:
    shown = design.table.tail(_MOST_ROWS).select("run", "params", "tokens", "flops", "purpose")
    rows = [
        (run, *map(format_quantity, (params, tokens)), format_quantity(tokens / params, 2), format_flops(flops, 2), why)
        for run, params, tokens, flops, why in shown.iter_rows()
    ]
    caption = f"The {_MOST_ROWS} largest:" if design.table.height > _MOST_ROWS else ""
    blocks: list[Table | Facts] = [Table(("Run", "Size", "Tokens", "Per parameter", "FLOPs", "Purpose"), rows, caption)]
    stages = [("Now", design.now), ("After this design", design.after)]
    stages += [(f"With {format_times(each.flops / design.flops)} the compute", each) for each in design.larger]
    if outlook := [_row(name, precision) for name, precision in stages if precision]:
        caption = f"The {interval_heading(design.level)}s at the target, {format_flops(design.target)} FLOPs:"
        blocks.append(Table(("", "New runs", "FLOPs", "Loss", "Best size"), outlook, caption))
    title = (
        f"Train {counted(design.table.height, 'run')} for {format_flops(design.flops)} FLOPs, "
        f"of a budget of {format_flops(design.budget)}"
    )
    return Page(title, [*blocks, Facts(_grounds(design))], design.findings, _in_vain(design.now, design.after))


def _in_vain(now: Precision | None, after: Precision | None) -> str:
    if now and after and after.loss_margin >= now.loss_margin and after.size_factor >= now.size_factor:
        return "These runs are expected to narrow neither interval. Raise the budget or loosen a limit, or buy none."
    return ""


def charts(design: Design) -> "Drawable":
    from scaleplan.views.charts import of_design

    return {"design": partial(of_design.runs, design), "returns": partial(of_design.returns, design)}


def _row(name: str, precision: Precision) -> tuple[str, ...]:
    loss, size = f"+/-{precision.loss_margin:.1%}", f"{format_times(precision.size_factor)} either way"
    if precision.loss:
        loss, size = f"{loss} ({figures(precision.loss)[1]})", f"{size} ({figures(precision.params)[1]})"
    cost = (str(precision.runs), format_flops(precision.flops, 2)) if precision.runs else ("", "")
    return name, *cost, loss, size


def _grounds(design: Design) -> list[tuple[str, str]]:
    belief = design.problem.belief
    pairs = [("Basis", "How a language model's loss usually falls.")] if belief.is_guess else basis(belief.fit)
    if "validate" in design.table["purpose"]:
        pairs.append(
            (
                "Validate",
                "`check` hides the runs of the largest scale and forecasts them from the rest. Fit all of them.",
            )
        )
    if design.after:
        moving = "" if belief.is_guess else " They are drawn around today's forecast, which the runs will move."
        noise = f"{100 * design.noise:.2g}%"
        pairs.append(
            ("Expected", f"Intervals to come are those of fits to simulated losses with {noise} noise.{moving}")
        )
    return pairs
