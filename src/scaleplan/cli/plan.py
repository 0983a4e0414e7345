"""Choose the model size and token count: the lowest loss within your budgets, or the cheapest way to a target.

examples:
  scaleplan plan example:simulated --compute 1e22
  scaleplan plan example:simulated --total-compute 1e23 --unique-tokens 300B --inference-tokens 2T
  scaleplan plan example:simulated --target-loss 2.1 --devices 256 --price 2
  scaleplan plan example:tasks --target-accuracy acc_quiz=0.55 --probability 0.8 --tasks all
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from scaleplan.api.planning import plan
from scaleplan.cli.fitting import add_fitting_options, add_source, fitting_keywords
from scaleplan.cli.options import SECTIONS, add_declared, declared_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show
from scaleplan.costs.setup import Setup
from scaleplan.planning.question import OPTIONS, Question


def add_question(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s SOURCE [OPTION ...]"
    add_source(parser)
    parser.add_argument("--question", metavar="FILE", help="a TOML file of the options below, up to fitting")
    add_json_option(parser)
    add_plot_options(parser)
    add_declared(parser, OPTIONS, Question._field_defaults | Setup._field_defaults, SECTIONS)
    add_fitting_options(parser)


def question_keywords(arguments: Namespace) -> dict[str, Any]:
    return {"question": arguments.question, **declared_keywords(arguments, OPTIONS), **fitting_keywords(arguments)}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="save the plan, with its fit")
    add_question(parser)


def run(arguments: Namespace) -> None:
    answer = plan(arguments.source, **question_keywords(arguments))
    show(answer, arguments, answer.save)
