"""Fit a scaling law to runs, and show its coefficients with their intervals.

example:
  scaleplan fit example:simulated -o fit.json
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.fitting import fit
from scaleplan.cli.fitting import add_fitting_options, add_runs, fitting_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show


def add_options(parser: ArgumentParser) -> None:
    add_runs(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="save the fit, for `plan` and `predict` to use")
    add_json_option(parser)
    add_plot_options(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    fitted = fit(arguments.source, **fitting_keywords(arguments))
    show(fitted, arguments, fitted.save)
