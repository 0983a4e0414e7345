"""Choose the learning rate and batch size from a sweep or a published law; find the critical batch; apply muP.

examples:
  scaleplan hparams example:sweep --params 1B --tokens 100B
  scaleplan hparams preset:steplaw --params 1B --tokens 100B
  scaleplan hparams --steps 256K=9000,1M=3000,4M=1500
  scaleplan hparams --base-width 256 --width 4096 --base-lr 0.01
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.hparams import hparams
from scaleplan.cli.fitting import row_numbers
from scaleplan.cli.options import add_declared, declared_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show
from scaleplan.cli.reading import add_reading_options, reading_keywords
from scaleplan.forecasts.hparams.hparams import DRAWS, OPTIONS

_SECTIONS = {"params": "the run", "steps": "critical batch size", "base_width": "muP"}
_PLAIN = ("batches", "target_loss", "level", "draws", "seed", "leave_out")


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="*", metavar="SOURCE", help="a sweep, example:sweep, preset:steplaw or preset:deepseek"
    )
    add_json_option(parser)
    add_plot_options(parser)
    add_declared(parser, OPTIONS, sections=_SECTIONS)
    add = parser.add_argument_group("critical batch size, from a table").add_argument
    add("--batches", metavar="FILE", help="batch sizes with steps to one loss, training curves or gradient norms")
    add("--target-loss", metavar="LOSS", help="where to compare those curves (default: the lowest loss that all reach)")
    add = parser.add_argument_group("fitting").add_argument
    add("--level", type=float, metavar="P", help="the level of the intervals (default: 0.9)")
    add("--draws", type=int, metavar="N", help=f"default: {DRAWS}")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--leave-out", type=row_numbers, metavar="ROW,...", help="rows not to use, as findings number them")
    add_reading_options(parser)


def run(arguments: Namespace) -> None:
    plain = {name: getattr(arguments, name) for name in _PLAIN}
    keywords = plain | declared_keywords(arguments, OPTIONS) | reading_keywords(arguments)
    show(hparams(arguments.source, **keywords), arguments)
