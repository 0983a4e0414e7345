"""Draw simulated runs from a stated law, one for every combination of the values given.

example:
  scaleplan simulate preset:chinchilla --params 50M,100M,200M --tokens-per-param 10,20,40 -o runs.csv
"""

import sys
from argparse import ArgumentParser, Namespace

from scaleplan.api.simulating import simulate
from scaleplan.cli.fitting import add_fitting_options, add_source, fitting_keywords
from scaleplan.cli.output import add_json_option
from scaleplan.files import refuse_to_overwrite

_AXES = {
    "params": "model sizes (default: seven from 20M to 1.28B)",
    "tokens_per_param": "tokens per parameter (default: 5,10,20,40,80)",
    "tokens": "token counts, in place of tokens per parameter",
    "flops": "budgets, for IsoFLOP profiles or a law of compute alone",
}


def add_options(parser: ArgumentParser) -> None:
    add_source(parser)
    for name, meaning in _AXES.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="A,B,...", help=meaning)
    parser.add_argument("--at", action="append", default=[], metavar="NAME=A,B,...", help="a further input of the law")
    parser.add_argument("--noise", type=float, default=0.005, metavar="SD", help="of log loss (default: 0.005)")
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="seeds of each run (default: 1)")
    parser.add_argument("-o", "--output", metavar="FILE", help="where to write the table (default: standard output)")
    add_json_option(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    axes = {name: written.split(",") for name in _AXES if (written := getattr(arguments, name))}
    at = {name: values.split(",") for name, _, values in (written.partition("=") for written in arguments.at)}
    settings = {"noise": arguments.noise, "repeats": arguments.repeats, **fitting_keywords(arguments)}
    runs = simulate(arguments.source, **axes, at=at, **settings)
    if arguments.output:
        refuse_to_overwrite(arguments.output, arguments.source)
        runs.save(arguments.output)
        print(f"Wrote {len(runs):,} simulated runs to {arguments.output}.", file=sys.stderr)
    if arguments.json:
        import msgspec

        content = {"source": runs.source, "runs": runs.table.to_dicts(), "findings": runs.findings}
        sys.stdout.buffer.write(msgspec.json.encode(content) + b"\n")
    elif not arguments.output:
        sys.stdout.write(runs.table.write_csv())
