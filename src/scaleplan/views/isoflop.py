"""The valleys of IsoFLOP profiles, and the three approaches side by side."""

from typing import TYPE_CHECKING

from scaleplan.checks.isoflop import IsoFlop
from scaleplan.checks.trend import Trend
from scaleplan.checks.valleys import Profile
from scaleplan.quantities import format_flops, format_quantity
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import basis, figures

if TYPE_CHECKING:
    from scaleplan.views.charts.drawing import Drawable


def describe(result: IsoFlop) -> Page:
    approaches = {
        "Envelope of curves": result.envelope,
        "IsoFLOP valleys": result.valleys,
        "Fitted surface": result.surface,
    }
    at_target = [f"Size at {format_flops(result.compute)}", "Tokens"] if result.compute else []
    header = ("Approach", "a in N ~ C^a", "b in D ~ C^b", *at_target)
    rows = [(name, *_cells(trend, len(header) - 1)) for name, trend in approaches.items()]
    blocks: list[Table | Facts] = [Table(header, rows, f"Brackets hold {100 * result.level:g}% intervals.")]
    if result.profiles:
        columns = ("FLOPs", "Runs", "Best size", "Tokens", "Per parameter", "Loss")
        blocks.append(Table(columns, [_row(profile) for profile in result.profiles]))
    title = "Too few valleys to say how the best size grows"
    if result.exponent:
        title = f"The best size grows as compute to the power {figures(result.exponent)[0]}"
    return Page(title, [*blocks, Facts(basis(result.fit) if result.fit else [])], result.findings)


def charts(result: IsoFlop) -> "Drawable":
    from scaleplan.views.charts import of_checks

    return {"valleys": lambda: of_checks.valleys(result)}


def _cells(trend: Trend | None, count: int) -> list[str]:
    if trend is None:
        return ["too few runs", *[""] * (count - 1)]
    return [
        str(estimate) for estimate in (trend.exponent, trend.tokens_exponent, trend.params, trend.tokens) if estimate
    ]


def _row(profile: Profile) -> tuple[str, ...]:
    start = format_flops(profile.compute), str(len(profile.rows))
    if profile.params is None or profile.tokens is None:
        return (*start, f"none: {profile.reason}", "", "", "")
    tokens, ratio = (format_quantity(value, 2) for value in (profile.tokens, profile.tokens / profile.params.value))
    return (*start, str(profile.params), tokens, ratio, f"{profile.loss:#.4g}")
