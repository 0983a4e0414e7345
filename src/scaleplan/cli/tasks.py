"""Forecast one run's accuracy on downstream tasks, from scale to loss and from loss to accuracy.

examples:
  scaleplan tasks example:tasks --metric acc_quiz --params 7B --tokens 1T
  scaleplan tasks example:tasks --compute 1e23 --plot tasks.png
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.tasks import OPTIONS, tasks
from scaleplan.cli.fitting import add_fitting_options, add_runs, assignments, fitting_keywords
from scaleplan.cli.options import add_declared, declared_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show

_SINGLE = {name: option for name, option in OPTIONS.items() if name != "metric"}


def add_options(parser: ArgumentParser) -> None:
    add_runs(parser)
    add = parser.add_argument
    add("--metric", "--tasks", action="append", metavar=OPTIONS["metric"].metavar, help=OPTIONS["metric"].help)
    add_declared(parser, _SINGLE)
    add("--at", action="append", metavar="NAME=VALUE,...", help="any further inputs of the law")
    add("--task-loss", action="append", metavar="COLUMN=LOSS,...", help="a task's own loss (default: found by name)")
    add_json_option(parser)
    add_plot_options(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    keywords = declared_keywords(arguments, OPTIONS)
    keywords["at"] = assignments(arguments.at, "--at")
    keywords["task_loss"] = assignments(arguments.task_loss, "--task-loss")
    show(tasks(arguments.source, **keywords, **fitting_keywords(arguments)), arguments)
