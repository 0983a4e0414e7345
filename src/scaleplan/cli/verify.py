"""Hold a saved plan against the finished run: its loss, cost and accuracy. Say whether the law needs recalibrating.

examples:
  scaleplan plan example:simulated --compute 1e22 --devices 256 --price 2 -o plan.json
  scaleplan verify plan.json --loss 2.15 --params 5B --tokens 330B --hours 8100 -o fit.json

In place of typed figures, give the run's table, ledger or logs after the plan.
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.verifying import verify
from scaleplan.cli.fitting import law_named
from scaleplan.cli.output import add_json_option, add_plot_options, show
from scaleplan.cli.reading import add_reading_options, reading_keywords
from scaleplan.laws.law import Law

_FIGURES = {
    "loss": ("LOSS", "measured as in the small runs; for a plan of several, NAME=LOSS,..."),
    "params": ("N", "as really built (default: as planned)"),
    "tokens": ("TOKENS", "as really trained (default: as planned)"),
    "active_params": ("N", "of a mixture of experts"),
    "experts": ("N", "default: as planned"),
    "unique_tokens": ("TOKENS", "default: as planned"),
    "flops": ("FLOPS", "the training compute"),
    "hours": ("HOURS", "accelerator-hours"),
    "money": ("MONEY", "what the training cost"),
    "days": ("DAYS", "how long it took"),
}


def add_options(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s PLAN [RUN ...] [OPTION ...]"
    parser.add_argument("source", nargs="+", metavar="PLAN [RUN]", help="a saved plan, and a table, ledger or logs")
    parser.add_argument("-o", "--output", metavar="FILE", help="save the updated fit, for the next plan")
    add_json_option(parser)
    add_plot_options(parser)
    parser.add_argument("--law", metavar="FILE.py:NAME", help="your own law, if the plan rests on it")
    group = parser.add_argument_group("what was measured, in place of RUN or over what it says")
    for name, (metavar, meaning) in _FIGURES.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=meaning)
    group.add_argument("--compute", dest="flops", metavar="FLOPS", help="the same as --flops")
    group.add_argument("--accuracy", action="append", metavar="TASK=SHARE,...", help="such as acc_mmlu=0.6")
    add_reading_options(parser)


def run(arguments: Namespace) -> None:
    plan, *runs = arguments.source
    law = arguments.law and law_named(arguments.law)
    result = verify(
        plan,
        runs or None,
        accuracy=",".join(arguments.accuracy or ()),
        law=law if isinstance(law, Law) else None,
        **{name: getattr(arguments, name) for name in _FIGURES},
        **reading_keywords(arguments),
    )
    show(result, arguments, result.fit.save)
