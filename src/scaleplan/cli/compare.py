"""Say which recipe is better at the target scale: the compute multiplier, the chance of winning, and any crossing.

example:
  scaleplan compare runs.csv --by optimiser --compute 1e23
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.comparing import compare
from scaleplan.checks.check import DEFAULT_REACH
from scaleplan.cli.fitting import add_fitting_options, add_runs, fitting_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show


def add_options(parser: ArgumentParser) -> None:
    add_runs(parser)
    parser.add_argument("--by", default="recipe", metavar="COLUMN", help="what names the groups (default: recipe)")
    parser.add_argument("--compute", metavar="FLOPS", help=f"the target (default: {DEFAULT_REACH:g}x the largest run)")
    parser.add_argument("--baseline", metavar="GROUP", help="what the others are measured against (default: the first)")
    parser.add_argument(
        "--share", type=_names, default=[], metavar="NAME,...", help="coefficients common to all groups"
    )
    parser.add_argument("--losses", type=_names, metavar="COLUMN,...", help="other losses to compare (default: all)")
    add_json_option(parser)
    add_plot_options(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    question = {name: getattr(arguments, name) for name in ("by", "compute", "baseline", "share", "losses")}
    show(compare(arguments.source, **question, **fitting_keywords(arguments)), arguments)


def _names(written: str) -> list[str]:
    return [name.strip() for name in written.split(",") if name.strip()]
