"""Choose the small runs that teach most about a large one, and say how well it will then be known.

examples:
  scaleplan design --budget 1e20 --target 1e23 -o design.csv
  scaleplan design --runs example:simulated --target 1e23 --count 3
  scaleplan design --budget 1e13 --target 1e14 --sizes 10K,30K,100K,300K
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.designing import design
from scaleplan.cli.fitting import add_fitting_options, fitting_keywords
from scaleplan.cli.options import add_declared, declared_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show
from scaleplan.experiments.design.brief import OPTIONS


def add_options(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [SOURCE] --target FLOPS [--budget FLOPS] [OPTION ...]"
    parser.add_argument("source", nargs="*", metavar="SOURCE", help="the runs so far, a saved fit or preset:NAME")
    parser.add_argument("--runs", nargs="+", default=[], metavar="SOURCE", help="the same, as an option")
    add_declared(parser, OPTIONS)
    parser.add_argument("--compute", dest="target", metavar="FLOPS", help="the same as --target")
    parser.add_argument("--pool", metavar="FILE", help="a table of candidates to choose from; it needs no loss")
    parser.add_argument("-o", "--output", metavar="FILE", help="save the runs as a table, which `sweep` takes")
    add_json_option(parser)
    add_plot_options(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    keywords = {"target": None, **declared_keywords(arguments, OPTIONS), **fitting_keywords(arguments)}
    made = design(runs=[*arguments.source, *arguments.runs] or None, pool=arguments.pool, **keywords)
    arguments.source = made.sources  # what -o and --plot must not replace
    show(made, arguments, made.save)
