"""The command line: a thin front to the library. Each command is one module, imported only when it runs."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from scaleplan.errors import InputError
from scaleplan.version import __version__

COMMANDS = {
    "plan": "choose a model size and token count for a budget",
    "serve": "explore plans in a local page",
    "report": "write a plan and its evidence as one HTML file",
    "fit": "fit a scaling law to runs",
    "predict": "forecast the loss of one run",
    "runs": "show how a table of runs is read, and its audit",
    "collect": "gather runs from trackers and logs into one table",
    "check": "say whether a fit can be trusted",
    "isoflop": "find the best size from IsoFLOP valleys and training curves",
    "compare": "say which recipe wins at the target scale",
    "frontier": "show the lowest loss against a cost or latency",
    "cost": "count and price a Hugging Face configuration",
    "design": "choose which small runs to buy",
    "sweep": "run a design through your trainer, locally or on Slurm",
    "verify": "hold a saved plan against the finished run",
    "tasks": "forecast accuracy on downstream tasks",
    "sampling": "forecast pass@k, and weigh more samples against a larger model",
    "hparams": "choose the learning rate and batch size",
    "simulate": "draw simulated runs from a stated law",
}


def start() -> int:
    """The whole process. Most commands last under half a second, so what Python does unasked is worth trimming."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and the solver has its own threads
    gc.set_threshold(200_000)  # the imports make many objects and no garbage
    code = main(sys.argv[1:])
    gc.freeze()  # spares a last collection at exit
    return code


def main(argv: Sequence[str]) -> int:
    words = list(argv)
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
        if words[:1] == [name]:
            module = import_module(f"scaleplan.cli.{name}")
            command.description = module.__doc__
            module.add_options(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words or ["--help"])
    try:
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
