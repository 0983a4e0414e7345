"""The options of every command that reads runs."""

import re
from argparse import ArgumentParser, Namespace
from typing import Any

from scaleplan.errors import InputError


def add_reading_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading runs")

    def repeatable(flag: str, metavar: str, meaning: str) -> None:
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=meaning)

    repeatable("--column", "NAME=HEADER", "say which column holds the loss, params, tokens or another standard column")
    repeatable("--where", "COLUMN=VALUE", "keep only these rows; also !=, <, <=, > and >=")
    repeatable("--assume", "NAME=VALUE", "state what the table lacks, as context=2048 or 'small-*:params=125M'")
    repeatable("--mix", "COLUMN", "pool runs that differ in this column, such as the corpus")
    group.add_argument("--all-rows", action="store_true", help="take every row as a finished run")
    group.add_argument(
        "--checkpoints",
        choices=["auto", "keep", "drop"],
        help="points before the end of a run (default: left out where the ends are enough to fit)",
    )
    group.add_argument("--decimal", metavar="MARK", help="the decimal mark, . or , where the table does not show it")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--tracker", metavar="NAME", help="whose logs to read, in a folder that holds several kinds")


def reading_keywords(arguments: Namespace) -> dict[str, Any]:
    """The keywords of `read_runs` that the user gave."""
    given = {
        "column": named_values(arguments.column, "--column", "loss=eval/loss"),
        "where": _conditions(arguments.where),
        "assume": named_values(arguments.assume, "--assume", "context=2048"),
        **{
            name: getattr(arguments, name) for name in ("mix", "all_rows", "checkpoints", "decimal", "sheet", "tracker")
        },
    }
    return {name: value for name, value in given.items() if value}


def named_values(written: list[str], flag: str, example: str) -> dict[str, str]:
    pairs = {}
    for pair in written:
        name, sign, value = pair.partition("=")
        if not sign or not name.strip():
            raise InputError(f"{flag} {pair!r} needs a name and a value, as in {flag} {example}.")
        pairs[name.strip()] = value.strip()
    return pairs


def _conditions(written: list[str]) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for condition in written:
        match = re.fullmatch(r"(.+?)(?:==?|(!=|[<>]=?))(.*)", condition, flags=re.DOTALL)
        if not match:
            raise InputError(f"--where {condition!r} is no condition. Write it like dataset=c4 or 'params<=1B'.")
        conditions.setdefault(match[1].strip(), []).append((match[2] or "") + match[3].strip())
    return conditions
