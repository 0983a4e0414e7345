"""Open the explorer: a local page for trying budgets, sizes and limits on a preset or on your own runs.

examples:
  scaleplan serve
  scaleplan serve example:simulated --port 8000
"""

from argparse import ArgumentParser, Namespace

from scaleplan.cli.fitting import add_fitting_options, add_source, fitting_keywords
from scaleplan.web.server import serve


def add_options(parser: ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--port", type=int, metavar="N", help="default: 8765, or any free one if that is taken")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    serve(arguments.source, fitting_keywords(arguments), port=arguments.port, browser=not arguments.no_browser)
