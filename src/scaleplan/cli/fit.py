"""Fit a scaling law to runs, and show its coefficients with their intervals.

example:
  scaleplan fit example:simulated -o fit.json
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.fitting import fit
from scaleplan.cli.fitting import add_fitting_options, add_runs, fitting_keywords
from scaleplan.cli.output import add_json_option, refuse_to_overwrite, show


def add_options(parser: ArgumentParser) -> None:
    add_runs(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="save the fit, for `plan` and `predict` to use")
    add_json_option(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    refuse_to_overwrite(arguments.output, arguments.source)
    fitted = fit(arguments.source, **fitting_keywords(arguments))
    if arguments.output:
        fitted.save(arguments.output)
    show(fitted, arguments)
