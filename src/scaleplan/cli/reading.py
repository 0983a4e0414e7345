"""The options of every command that reads runs."""

from argparse import ArgumentParser, Namespace
from typing import Any


def add_reading_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading runs")
    group.add_argument("--column", action="append", default=[], metavar="NAME=HEADER", help="say what a column holds")
    group.add_argument("--where", action="append", default=[], metavar="COLUMN=VALUE", help="keep only these rows")
    group.add_argument("--all-rows", action="store_true", help="take every row as a finished run")


def reading_keywords(arguments: Namespace) -> dict[str, Any]:
    """The keywords of `read_runs` that the user gave."""
    given = {
        "column": dict(pair.split("=", 1) for pair in arguments.column),
        "where": dict(pair.split("=", 1) for pair in arguments.where),
        "all_rows": arguments.all_rows,
    }
    return {name: value for name, value in given.items() if value}
