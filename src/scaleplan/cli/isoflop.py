"""Estimate how the best size grows with compute, from IsoFLOP valleys, training curves and the fitted surface.

example:
  scaleplan simulate preset:chinchilla --flops 1e18,1e19,1e20 --params 20M,40M,80M,160M,320M,640M,1.3B -o profiles.csv
  scaleplan isoflop profiles.csv --compute 1e22
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.profiling import isoflop
from scaleplan.cli.fitting import add_fitting_options, add_runs, fitting_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show


def add_options(parser: ArgumentParser) -> None:
    add_runs(parser)
    parser.add_argument("--compute", metavar="FLOPS", help="also give each approach's best size for this budget")
    add_json_option(parser)
    add_plot_options(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    show(isoflop(arguments.source, compute=arguments.compute, **fitting_keywords(arguments)), arguments)
