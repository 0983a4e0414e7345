"""Count the parameters, FLOPs and KV cache of a Hugging Face configuration, and model its time and money.

example:
  scaleplan cost config.json --tokens 2T --devices 512 --price 2
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.costing import cost
from scaleplan.cli.options import SECTIONS, add_declared, declared_keywords
from scaleplan.cli.output import add_json_option, show
from scaleplan.costs.cost import OPTIONS
from scaleplan.costs.setup import Setup


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a config.json, or its folder")
    add_json_option(parser)
    add_declared(parser, OPTIONS, Setup._field_defaults, SECTIONS)


def run(arguments: Namespace) -> None:
    show(cost(arguments.config, **declared_keywords(arguments, OPTIONS)), arguments)
