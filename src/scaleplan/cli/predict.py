"""Forecast the loss that one run will reach.

example:
  scaleplan predict example:simulated --params 7B --tokens 1T
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.fitting import predict
from scaleplan.cli.fitting import add_fitting_options, add_source, assignments, fitting_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show


def add_options(parser: ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--params", metavar="N", help="the model's size, such as 7B")
    parser.add_argument("--tokens", metavar="TOKENS", help="its training tokens, such as 1.4T")
    parser.add_argument("--flops", metavar="FLOPS", help="its training compute, in place of either or both")
    parser.add_argument("--unique-tokens", metavar="TOKENS", help="for a law of repeats (default: none is repeated)")
    parser.add_argument("--active-params", metavar="N", help="for a law of experts, in place of --params")
    parser.add_argument("--experts", metavar="N", help="for a law of experts (default: 1, a dense model)")
    parser.add_argument("--at", action="append", metavar="NAME=VALUE,...", help="any further inputs of the law")
    add_json_option(parser)
    add_plot_options(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    named = ("params", "tokens", "flops", "unique_tokens", "active_params", "experts")
    scales = {name: getattr(arguments, name) for name in named}
    at = assignments(arguments.at, "--at")
    show(predict(arguments.source, **scales, at=at, **fitting_keywords(arguments)), arguments)
