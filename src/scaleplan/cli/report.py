"""Write a plan and its evidence as one HTML file that opens offline and prints well.

example:
  scaleplan report example:simulated --compute 1e23 -o report.html
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.reporting import report
from scaleplan.cli.output import show
from scaleplan.cli.plan import add_question, question_keywords


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="where to write the report")
    add_question(parser)


def run(arguments: Namespace) -> None:
    made = report(arguments.source, **question_keywords(arguments))
    show(made, arguments, made.save)
