"""Say which recipe is better at the target scale: the compute multiplier, the chance of winning, and any crossing.

example:
  scaleplan compare runs.csv --by optimiser --compute 1e23
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.comparing import OPTIONS, compare
from scaleplan.cli.fitting import add_fitting_options, add_runs, fitting_keywords
from scaleplan.cli.options import add_declared, declared_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show


def add_options(parser: ArgumentParser) -> None:
    add_runs(parser)
    add_declared(parser, OPTIONS)
    add_json_option(parser)
    add_plot_options(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    show(compare(arguments.source, **declared_keywords(arguments, OPTIONS), **fitting_keywords(arguments)), arguments)
