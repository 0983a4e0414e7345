"""Choose the model size and token count that give the lowest loss for a budget.

example:
  scaleplan plan example:simulated --compute 1e22
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.planning import plan
from scaleplan.cli.fitting import add_fitting_options, add_source, fitting_keywords
from scaleplan.cli.output import add_json_option, show


def add_options(parser: ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--compute", required=True, metavar="FLOPS", help="the training budget, such as 1e23")
    add_json_option(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    show(plan(arguments.source, compute=arguments.compute, **fitting_keywords(arguments)), arguments)
