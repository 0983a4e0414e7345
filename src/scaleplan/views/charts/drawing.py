"""`Chart`: one definition for the page, the report, notebooks and files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scaleplan.errors import InputError
from scaleplan.files import PathLike, write_atomically
from scaleplan.views.charts.marks import Axis, Layer, records, specification

FORMATS = (".svg", ".png", ".pdf", ".csv")


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    answers: str
    cannot: str
    """What a reader must not conclude from it."""
    x: Axis = field(repr=False)
    y: Axis = field(repr=False)
    layers: Sequence[Layer] = field(repr=False)

    def spec(self) -> dict[str, Any]:
        """The chart in Vega-Lite, with no size or title."""
        return {**specification(self.x, self.y, self.layers), "description": f"{self.title}. {self.answers}"}

    def svg(self, *, width: int = 640, height: int = 400, framed: bool = True) -> str:
        """`framed` adds the title and a white ground. Without it, the text takes the colour of the page."""
        import vl_convert

        frame = {"title": self.title, "background": "white", "padding": 18} if framed else {}
        size = {"width": width, "height": height, "autosize": {"type": "fit", "contains": "padding"}}
        drawn = vl_convert.vegalite_to_svg({**self.spec(), **size, **frame}, allowed_base_urls=[])
        return drawn.replace('"currentColor"', '"#1b1f27"') if framed else drawn

    def csv(self) -> bytes:
        """Every number that is drawn, with the `series` that it belongs to."""
        import polars as pl

        from scaleplan.runs.writing import encode_table

        rows = [{"series": layer.name, **row} for layer in self.layers if layer.name for row in records(layer)]
        return encode_table(pl.DataFrame(rows, infer_schema_length=None))

    def save(self, path: PathLike) -> None:
        """Write SVG, PNG, PDF, or the numbers as CSV, by the path's ending."""
        ending = check_ending(path)
        if ending in (".png", ".pdf"):
            import vl_convert

            svg = self.svg()
            write_atomically(
                path, vl_convert.svg_to_png(svg, scale=2) if ending == ".png" else vl_convert.svg_to_pdf(svg)
            )
        elif ending == ".csv":
            from scaleplan.runs.sources import refuse_to_lose_runs

            numbers = self.csv()
            own = numbers.partition(b"\n")[0].decode().split(",")
            refuse_to_lose_runs(path, lambda old: old == own or (old[0] == "series" and ("row" in old or "low" in old)))
            write_atomically(path, numbers)
        else:
            write_atomically(path, self.svg().encode())

    def _repr_svg_(self) -> str:
        return self.svg()


Drawable = dict[str, Callable[[], Chart]]
"""Charts by name, each drawn when it is called."""


def check_ending(path: PathLike) -> str:
    if (ending := Path(path).suffix.lower()) not in FORMATS:
        raise InputError(f"Cannot tell what to write to {path}. End its name with one of {', '.join(FORMATS)}.")
    return ending
