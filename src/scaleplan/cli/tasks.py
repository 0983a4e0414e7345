"""Forecast one run's accuracy on downstream tasks, from scale to loss and from loss to accuracy.

examples:
  scaleplan tasks example:tasks --metric acc_quiz --params 7B --tokens 1T
  scaleplan tasks example:tasks --compute 1e23 --plot tasks.png
"""

from argparse import ArgumentParser, Namespace

from scaleplan.api.tasks import tasks
from scaleplan.cli.fitting import add_fitting_options, add_runs, assignments, fitting_keywords
from scaleplan.cli.output import add_json_option, add_plot_options, show


def add_options(parser: ArgumentParser) -> None:
    add_runs(parser)
    add = parser.add_argument
    add("--metric", action="append", metavar="COLUMN,...", help="the accuracies to forecast (default: all of them)")
    add("--params", metavar="N", help="the model's size, such as 7B")
    add("--tokens", metavar="D", help="its training tokens, such as 4T")
    add("--compute", metavar="FLOPS", help="in place of the tokens; alone, it is split as a plan would split it")
    add("--unique-tokens", metavar="U", help="past these, data is repeated and worth less")
    add("--active-params", metavar="N", help="for a law of experts, in place of --params")
    add("--experts", metavar="X", help="for a law of experts (default: 1, a dense model)")
    add("--at", action="append", metavar="NAME=VALUE,...", help="any further inputs of the law")
    add("--chance", action="append", metavar="COLUMN=SHARE,...", help="the accuracy of guessing (default: fitted)")
    add("--task-loss", action="append", metavar="COLUMN=LOSS,...", help="a task's own loss (default: found by name)")
    add_json_option(parser)
    add_plot_options(parser)
    add_fitting_options(parser)


def run(arguments: Namespace) -> None:
    named = ("metric", "params", "tokens", "compute", "unique_tokens", "active_params", "experts")
    keywords = {name: getattr(arguments, name) for name in named}
    keywords["at"] = assignments(arguments.at, "--at")
    keywords["task_loss"] = assignments(arguments.task_loss, "--task-loss")
    keywords["chance"] = arguments.chance and ",".join(arguments.chance)
    show(tasks(arguments.source, **keywords, **fitting_keywords(arguments)), arguments)
