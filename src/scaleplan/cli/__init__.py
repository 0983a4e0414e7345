"""The command line: a thin front to the library. Each command is one module, imported only when it runs."""

import argparse
import gc
import os
import sys
from collections.abc import Container, Sequence
from importlib import import_module

from scaleplan.errors import InputError, unknown
from scaleplan.files import expanded
from scaleplan.version import __version__

COMMANDS = {
    "plan": "choose a model size and token count for a budget",
    "serve": "explore plans in a local page",
    "report": "write a plan and its evidence as one HTML file",
    "fit": "fit a scaling law to runs",
    "predict": "forecast the loss of one run",
    "check": "say whether a fit can be trusted",
    "compare": "say which recipe wins at the target scale",
    "frontier": "show the lowest loss against a cost or latency",
    "isoflop": "find the best size from IsoFLOP valleys and training curves",
    "design": "choose which small runs to buy",
    "sweep": "run a design through your trainer, locally or on Slurm",
    "verify": "hold a saved plan against the finished run",
    "tasks": "forecast accuracy on downstream tasks",
    "sampling": "forecast pass@k, and weigh more samples against a larger model",
    "hparams": "choose the learning rate and batch size",
    "runs": "show how a table of runs is read, and its audit",
    "collect": "gather runs from trackers and logs into one table",
    "cost": "count and price a Hugging Face configuration",
    "simulate": "draw simulated runs from a stated law",
    "completion": "print a completion script for your shell",
}


def start() -> int:
    """The whole process. Most commands last under half a second, so what Python does unasked is worth trimming."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and the solver has its own threads
    gc.set_threshold(200_000)  # the imports make many objects and no garbage
    code = main(sys.argv[1:])
    gc.freeze()  # spares a last collection at exit
    return code


def build_parser(wanted: Container[str]) -> tuple[argparse.ArgumentParser, list[argparse.ArgumentParser]]:
    """The parser, and those of its commands. Only the `wanted` ones are imported and given their options."""
    parser = argparse.ArgumentParser(
        prog="scaleplan",
        description="Fit scaling laws to small training runs and plan a large one.",
        epilog="Start with: scaleplan plan example:simulated --compute 1e22",
    )
    parser.add_argument("--version", action="version", version=f"scaleplan {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
        )
        if name in wanted:
            module = import_module(f"scaleplan.cli.{name}")
            command.description = module.__doc__
            module.add_options(command)
            command.set_defaults(run=module.run)
    return parser, list(commands.choices.values())


def _parse(words: list[str]) -> argparse.Namespace:
    parser, commands = build_parser(words[:1])
    arguments, extra = parser.parse_known_args(words)
    if extra and not extra[0].startswith("-"):
        raise InputError(f"{extra[0]!r} belongs to no option. Give all files together, and each option one value.")
    if extra:
        flags = [flag for each in commands for action in each._actions for flag in action.option_strings]
        raise unknown(f"option of {words[0]} named", extra[0].partition("=")[0], dict.fromkeys(flags))
    for path in filter(None, map(vars(arguments).get, ("output", "plot"))):
        if not expanded(path).parent.is_dir():  # said now, and not after the work
            raise InputError(f"Cannot write {path}: its folder does not exist. Choose another path.")
    return arguments


def main(argv: Sequence[str]) -> int:
    words = list(argv) or ["--help"]
    try:
        arguments = _parse(words)  # in here, since Ctrl-C can come during its imports
        arguments.run(arguments)
        sys.stdout.flush()
    except InputError as error:
        from scaleplan.views.text import printable

        print("scaleplan:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        return 141
    return 0
