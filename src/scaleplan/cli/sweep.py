"""Run a design through your trainer, and record every attempt in a ledger. The same command resumes.

{column} in the command stands for the run's value. The trainer appends lines such as
{"tokens": 1000000, "loss": 3.21} to the file named by $SCALEPLAN_RESULT, and exits with 0.

examples:
  scaleplan sweep design.csv --ledger runs.db -- python train.py --params {params} --tokens {tokens} --seed {seed}
  scaleplan sweep design.csv --backend slurm --gpus 8 --time-limit 4h --budget 1e20 -- ./train {params} {tokens}
  scaleplan sweep --target 1e23 --budget 1e20 --margin 2% -- ./train {params} {tokens} {seed}
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from scaleplan.api.sweeping import DEFAULT_JOBS, sweep
from scaleplan.cli.output import add_json_option, show
from scaleplan.cli.reading import add_reading_options, named_values, reading_keywords

_OPTIONS = {
    "ledger": ("FILE", "where attempts are recorded (default: runs.db)"),
    "budget": ("FLOPS", "the most that all the ledger's attempts may be charged"),
    "jobs": ("N", "runs at once (default: 1 here, 64 in Slurm's queue)"),
    "retries": ("N", "further tries of a failed run (default: 1)"),
    "time_limit": ("TIME", "for each run, as 90s, 45m or 2h; or a column of the design"),
    "stall": ("TIME", "stop a run that writes nothing for this long"),
}
_OF_SLURM = {
    "gpus": ("N", "on each node"),
    "nodes": ("N", "the command starts once on each"),
    "cpus": ("N", "on each node"),
    "memory": ("SIZE", "on each node, as 64G"),
}
_ADAPTIVE = {
    "target": ("FLOPS", "the compute of the large run; DESIGN is then optional"),
    "margin": ("SHARE", "stop once its loss is known this well either way, as 2%%"),
    "runs": ("RUNS", "earlier runs, to fit beside the ledger's"),
    "prior": ("SOURCE", "an earlier fit to recalibrate"),
    "pool": ("FILE", "a table of candidates to choose from"),
    "sizes": ("A,B,...", "the only model sizes allowed"),
    "unique_tokens": ("N", "the data that you have; no run repeats it"),
    "min_tokens_per_param": ("N", "default: 5"),
    "max_tokens_per_param": ("N", "default: 160"),
    "count": ("N", "at most this many runs in a round (default: 32)"),
}


def add_options(parser: ArgumentParser) -> None:
    parser.usage = "scaleplan sweep DESIGN [options] -- COMMAND ..."
    parser.add_argument("design", nargs="?", metavar="DESIGN", help="a table of params and tokens, or a saved plan")
    slurm = parser.add_argument_group("Slurm (a column of the same name sets these for each run)")
    adaptive = parser.add_argument_group("adaptive mode: design, run and refit, within --budget")
    for group, options in ((parser, _OPTIONS), (slurm, _OF_SLURM), (adaptive, _ADAPTIVE)):
        for name, (metavar, meaning) in options.items():
            group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=meaning)
    adaptive.add_argument("--level", type=float, metavar="P", help="the level of the intervals (default: 0.9)")
    adaptive.add_argument("--seed", type=int, metavar="N", help="of the designs and fits (default: 0)")
    parser.add_argument("--backend", choices=DEFAULT_JOBS, default="local", help="default: local")
    parser.add_argument("--sbatch", action="append", metavar="NAME=VALUE", help="any other option, as partition=gpu")
    parser.add_argument("--dry-run", action="store_true", help="say what would run, and touch nothing")
    parser.add_argument("--quiet", action="store_true", help="show no progress")
    add_json_option(parser)
    add_reading_options(parser)
    _split_at_dashes(parser)


def _split_at_dashes(parser: ArgumentParser) -> None:
    """argparse would drop a second -- from the trainer's words, and take the first of them for a missing design."""
    parse = parser.parse_known_args

    def parse_ours(words: Sequence[str], namespace: Any) -> tuple[Namespace, list[str]]:
        end = words.index("--") if "--" in words else len(words)
        arguments, strange = parse(words[:end], namespace)
        if strange and end == len(words):
            parser.error(f"{strange[0]} is no option of sweep. The training command goes after --")
        arguments.trainer = words[end + 1 :]
        return arguments, strange

    parser.parse_known_args = parse_ours  # type: ignore[assignment, method-assign]


def run(arguments: Namespace) -> None:
    names = (*_OPTIONS, *_OF_SLURM, *_ADAPTIVE, "level", "seed", "backend", "dry_run", "quiet")
    keywords = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if arguments.sbatch:
        keywords["sbatch"] = named_values(arguments.sbatch, "--sbatch", "partition=gpu")
    result = sweep(arguments.design, arguments.trainer, **keywords, **reading_keywords(arguments))
    show(result, arguments)
    if result.failed:
        raise SystemExit(1)
