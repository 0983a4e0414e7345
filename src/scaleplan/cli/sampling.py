"""Measure and forecast pass@k, choose among samples, spread a budget, and weigh more samples against a larger model.

examples:
  scaleplan sampling example:simulated --k 1000
  scaleplan sampling example:simulated --where model=large --false-positive 0.02 --spread 20
  scaleplan sampling example:simulated --requests 1e8,1e10
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.sampling import OPTIONS, sampling
from scaleplan.cli.options import add_declared, declared_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show
from scaleplan.cli.reading import reading_keywords
from scaleplan.forecasts.sampling.question import DEFAULT_DRAWS, Question

_REPEATABLE = {
    "--column": ("NAME=HEADER", "say which column is the problem, samples, correct, answer, verifier or model"),
    "--where": ("COLUMN=VALUE", "keep only these rows; also !=, <, <=, > and >="),
    "--assume": ("NAME=VALUE", "state what the table lacks, as samples=200 or params=7B"),
    "--mix": ("COLUMN", "add up the samples that differ in this column, such as a seed"),
}


def add_options(parser: ArgumentParser) -> None:
    meaning = "counts for each problem, a row for each sample, or example:simulated; also tables of strategies"
    parser.add_argument("source", nargs="+", metavar="OUTCOMES", help=meaning)
    add_declared(parser, OPTIONS, Question._field_defaults)
    parser.add_argument("--level", type=float, metavar="P", help="of the intervals (default: 0.9)")
    parser.add_argument("--draws", type=int, metavar="N", help=f"behind each interval (default: {DEFAULT_DRAWS})")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    add_json_option(parser)
    add_plot_options(parser)
    group = parser.add_argument_group("reading outcomes")
    for flag, (metavar, meaning) in _REPEATABLE.items():
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=meaning)
    group.add_argument("--by", metavar="COLUMN", help="keep the samples that differ in this column apart")
    group.add_argument("--decimal", metavar="MARK", help=". or , where the table does not show its decimal mark")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook")
    parser.set_defaults(all_rows=None, checkpoints=None, tracker=None)  # only runs have these


def run(arguments: Namespace) -> None:
    plain = {name: getattr(arguments, name) for name in ("level", "draws", "seed", "by")}
    keywords = {**plain, **declared_keywords(arguments, OPTIONS), **reading_keywords(arguments)}
    show(sampling(arguments.source, **keywords), arguments)
