"""Show the lowest loss against training cost, serving cost or latency, within the limits of a plan's question.

example:
  scaleplan frontier example:simulated --compute 1e23 --against latency --within 0.005
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.planning import frontier
from scaleplan.cli.options import add_declared, declared_keywords
from scaleplan.cli.output import show
from scaleplan.cli.plan import add_question, question_keywords
from scaleplan.planning.frontier import OPTIONS


def add_options(parser: ArgumentParser) -> None:
    add_declared(parser, OPTIONS)
    add_question(parser)


def run(arguments: Namespace) -> None:
    show(frontier(arguments.source, **declared_keywords(arguments, OPTIONS), **question_keywords(arguments)), arguments)
