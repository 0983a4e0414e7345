"""Check whether a fit can be trusted: backtests, residuals, identification, influence and competing laws.

example:
  scaleplan check example:simulated --compute 1e22
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.checking import check
from scaleplan.checks.check import DEFAULT_REACH
from scaleplan.cli.fitting import add_fitting_options, add_runs, fitting_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show


def add_options(parser: ArgumentParser) -> None:
    add_runs(parser)
    parser.add_argument("--compute", metavar="FLOPS", help=f"the target (default: {DEFAULT_REACH:g}x the largest run)")
    add_json_option(parser)
    add_plot_options(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    show(check(arguments.source, compute=arguments.compute, **fitting_keywords(arguments)), arguments)
