"""Write a plan and its evidence as one HTML file that opens offline and prints well.

example:
  scaleplan report example:simulated --compute 1e23 -o report.html
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.reporting import report
from scaleplan.cli.output import show
from scaleplan.cli.plan import add_question, question_keywords
from scaleplan.views.report import check_ending


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="where to write the report")
    parser.add_argument("--outcomes", metavar="FILE", help="a table for `sampling`, to report pass@k too")
    parser.add_argument("--k", metavar="N", help="that k (default: as many samples as were taken)")
    add_question(parser)


def run(arguments: Namespace) -> None:
    check_ending(arguments.output)
    made = report(arguments.source, outcomes=arguments.outcomes, k=arguments.k, **question_keywords(arguments))
    show(made, arguments, made.save)
