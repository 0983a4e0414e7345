"""Show how a table is read: which column became what, and what the audit leaves out.

example:
  scaleplan runs example:simulated -o clean.csv
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.sources import read_runs
from scaleplan.cli.fitting import add_runs
from scaleplan.cli.output import add_json_option, show
from scaleplan.cli.reading import add_reading_options, reading_keywords
from scaleplan.runs.sources import refuse_to_replace


def add_options(parser: ArgumentParser) -> None:
    add_runs(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="save the usable rows, under the standard names")
    parser.add_argument("--by", metavar="COLUMN", help="audit each group of this column by itself")
    add_json_option(parser)
    add_reading_options(parser)


def run(arguments: Namespace) -> None:
    runs = read_runs(arguments.source, by=arguments.by, **reading_keywords(arguments))
    if arguments.output:
        refuse_to_replace(arguments.output, runs.sheet.places.sources)
        runs.save(arguments.output)
    show(runs, arguments)
