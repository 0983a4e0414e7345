"""The options of every command that fits runs, or takes a fit."""

import runpy
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from typing import Any

from scaleplan.cli.reading import add_reading_options, reading_keywords
from scaleplan.costs.counting import PARAM_COUNTS
from scaleplan.errors import InputError, unknown
from scaleplan.fitting.methods import DEFAULT_DRAWS, METHODS
from scaleplan.laws import LAWS
from scaleplan.laws.law import Law


def add_source(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="*", metavar="SOURCE", help="a table of runs, a saved fit, preset:NAME or example:NAME"
    )
    parser.add_argument("--coefficients", metavar="NAME=VALUE,...", help="a law's coefficients, in place of SOURCE")


def add_runs(parser: ArgumentParser) -> None:
    parser.add_argument("source", nargs="+", metavar="RUNS", help="a table of runs, or example:simulated")


def add_fitting_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("fitting")
    group.add_argument("--law", help=f"{', '.join(LAWS)}, or your own as FILE.py:NAME (default: coupled)")
    group.add_argument("--method", choices=METHODS, help="default: bayes; the Chinchilla paper used huber")
    group.add_argument("--pin", action="append", metavar="NAME=VALUE,...", help="hold coefficients fixed")
    group.add_argument("--prior", metavar="SOURCE", help="recalibrate an earlier fit; three new runs are enough")
    group.add_argument("--draws", type=int, metavar="N", help=f"default: {DEFAULT_DRAWS}; 0 gives the point fit alone")
    group.add_argument("--seed", type=int, metavar="N", help="default: 0")
    group.add_argument("--level", type=float, metavar="P", help="the level of the intervals (default: 0.9)")
    group.add_argument("--param-count", choices=PARAM_COUNTS, help="what the parameter counts include")
    group.add_argument(
        "--flops-per-param-token", metavar="K", help="the k in C = kND (default: from logged FLOPs, or else 6)"
    )
    group.add_argument(
        "--leave-out", type=row_numbers, metavar="ROW,...", help="rows not to fit, as findings number them"
    )
    add_reading_options(parser)


def fitting_keywords(arguments: Namespace) -> dict[str, Any]:
    """The keywords of `fit`, and `coefficients` where the command takes them."""
    plain = ("method", "prior", "draws", "seed", "level", "param_count", "flops_per_param_token", "leave_out")
    keywords = {
        **{name: getattr(arguments, name) for name in plain},
        "law": arguments.law and law_named(arguments.law),
        "pin": assignments(arguments.pin, "--pin"),
        "coefficients": assignments(
            [typed] if (typed := vars(arguments).get("coefficients")) else [], "--coefficients"
        ),
    }
    return {name: value for name, value in keywords.items() if value is not None} | reading_keywords(arguments)


def assignments(written: list[str] | None, flag: str) -> dict[str, str] | None:
    """`E=0,A=1` as a dict."""
    found: dict[str, str] = {}
    for item in ",".join(written).split(",") if written else []:
        name, sign, value = (part.strip() for part in item.partition("="))
        if not (name and sign) or name in found:
            raise InputError(
                f"{flag} has {item!r}. Give each name once, with its value, as in {flag} E=1.7,alpha=0.34."
            )
        found[name] = value
    return found or None


def row_numbers(written: str) -> list[int]:
    try:
        return [int(row) for row in written.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{written!r} is no list of row numbers, such as 4,17") from None


def law_named(written: str) -> Law | str:
    path, _, name = written.rpartition(":")
    if not path:
        if written.endswith(".py"):
            raise InputError(f"Name the law in that file too, as in --law {written}:my_law.")
        return written
    try:
        defined = runpy.run_path(path)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot load a law from {path}: {type(error).__name__}: {error}") from error
    laws = {key: value for key, value in defined.items() if isinstance(value, Law)}
    if name not in laws:
        raise unknown(f"function marked @scaleplan.law in {path} named", name, laws)
    return replace(laws[name], origin=written)
