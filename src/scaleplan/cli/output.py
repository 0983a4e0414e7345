"""Printing a result."""

import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from scaleplan import views
from scaleplan.errors import InputError
from scaleplan.files import refuse_to_overwrite
from scaleplan.result import Result

if TYPE_CHECKING:
    from scaleplan.views.charts.drawing import Chart

_WIDEST = 100


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object, at full precision")


def add_plot_options(parser: ArgumentParser) -> None:
    parser.add_argument("--plot", metavar="FILE", help="save a chart as .svg, .png or .pdf, or its numbers as .csv")
    parser.add_argument("--chart", metavar="NAME", help="which chart, such as plane or residuals")


def show(result: Result, arguments: Namespace, save: Callable[[str], None] | None = None) -> None:
    """Print the result, and write what was asked for. `save` writes it to the path of -o."""
    chart = _chart(result, arguments)  # first, so that a chart that cannot be drawn leaves every file as it was
    if save and arguments.output:
        refuse_to_overwrite(arguments.output, _inputs(arguments))
        save(arguments.output)
    if chart:
        chart.save(arguments.plot)
    if arguments.json:
        sys.stdout.buffer.write(result.to_json() + b"\n")
        return
    terminal = sys.stdout.isatty()
    width = min(shutil.get_terminal_size().columns, _WIDEST) if terminal else _WIDEST
    colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text, encoding = views.as_text(result, width=width, colour=colour), sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _chart(result: Result, arguments: Namespace) -> "Chart | None":
    path, name = vars(arguments).get("plot"), vars(arguments).get("chart")
    if not path:
        if name:
            raise InputError("--chart needs --plot FILE, to say where the chart goes.")
        return None
    from scaleplan.views.charts import chart
    from scaleplan.views.charts.drawing import check_ending

    check_ending(path)
    refuse_to_overwrite(path, _inputs(arguments))
    return chart(result, name)


def _inputs(arguments: Namespace) -> list[str]:
    return [*arguments.source, *filter(None, map(vars(arguments).get, ("question", "outcomes", "prior", "batches")))]
