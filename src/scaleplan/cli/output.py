"""Printing a result."""

import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from scaleplan import views
from scaleplan.errors import InputError
from scaleplan.result import Result

_WIDEST = 100


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object, at full precision")


def show(result: Result, arguments: Namespace) -> None:
    if arguments.json:
        sys.stdout.buffer.write(result.to_json() + b"\n")
        return
    terminal = sys.stdout.isatty()
    width = min(shutil.get_terminal_size().columns, _WIDEST) if terminal else _WIDEST
    colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text, encoding = views.as_text(result, width=width, colour=colour), sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def refuse_to_overwrite(output: str | None, sources: list[str]) -> None:
    """A slip of the hand must not replace the runs with their own result."""
    if (
        output
        and Path(output).exists()
        and any(Path(name).exists() and Path(name).samefile(output) for name in sources)
    ):
        raise InputError(f"{output} is the input as well as the output. Choose another path for -o.")
