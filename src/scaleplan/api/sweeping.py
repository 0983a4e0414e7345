"""`sweep`."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from scaleplan.errors import InputError, unknown
from scaleplan.experiments.sweep.backend import Backend
from scaleplan.experiments.sweep.book import contents_of, folder_of, held
from scaleplan.experiments.sweep.display import Display
from scaleplan.experiments.sweep.local import Local
from scaleplan.experiments.sweep.rows import Resources, count, duration, rows_of
from scaleplan.experiments.sweep.runner import HOPELESS_FAILURES, Rules, Runner
from scaleplan.experiments.sweep.sources import records_of
from scaleplan.experiments.sweep.sweep import Sweep, summarise
from scaleplan.experiments.sweep.trainers import as_trainer
from scaleplan.files import PathLike, expanded
from scaleplan.finding import Finding
from scaleplan.quantities import Quantity, positive_quantity
from scaleplan.runs.options import Options

DEFAULT_JOBS = {"local": 1, "slurm": 64}


def sweep(
    design: Any,
    trainer: Sequence[str | os.PathLike[str]] | Callable[..., Any],
    *,
    ledger: PathLike = "runs.db",
    budget: Quantity | None = None,
    jobs: int | None = None,
    retries: int = 1,
    time_limit: str | None = None,
    stall: str | None = None,
    backend: str = "local",
    gpus: int | None = None,
    nodes: int | None = None,
    cpus: int | None = None,
    memory: str | None = None,
    sbatch: Mapping[str, Any] | None = None,
    dry_run: bool = False,
    quiet: bool = False,
    target: Quantity | None = None,
    margin: Quantity | None = None,
    **further: Any,
) -> Sweep:
    """Train a design's runs and record every attempt. The same call resumes. docs/sweep.md has the contract.

    Args:
        design: A `Design`, a `Plan` or a saved one, or a table of params and tokens in any form that runs take.
        trainer: A command's words, where `{column}` stands for the run's value. Or a function whose arguments
            are named after columns, and which returns the loss or a dict, or yields dicts as it trains.
        ledger: The SQLite file, which every other call reads as a table of runs.
        budget: The most FLOPs that all the ledger's attempts may be charged.
        jobs: How many runs at once: by default 1 on this machine, and 64 in Slurm's queue.
        retries: How often this call tries a failed run again.
        time_limit: For each run, as `2h`. A column of this name overrides it, as for the four resources.
        stall: Stop a run that writes neither to its log nor to its results for this long.
        backend: `local` or `slurm`.
        gpus, nodes, cpus, memory: What each run asks of Slurm. All but `nodes` are for each node.
        sbatch: Further options of sbatch, as `{"partition": "gpu"}`.
        dry_run: Say what would run, and touch nothing.
        quiet: Show no progress.
        target: The FLOPs of the large run. It makes the sweep adaptive: after the design, which may then be None,
            it designs, runs and refits until the budget is gone.
        margin: An adaptive sweep also stops once the target's loss is known to this share either way, as `2%`.
        further: Keywords of `read_runs` for the design's table, such as `where` and `column`. In an adaptive sweep,
            keywords of `design` for its rounds, such as `sizes` and `runs`.
    """
    if backend not in DEFAULT_JOBS:
        raise unknown("back end", backend, DEFAULT_JOBS)
    of_slurm = {"gpus": gpus, "nodes": nodes, "cpus": cpus, "memory": memory, "sbatch": sbatch}
    if backend != "slurm" and (idle := [name for name, value in of_slurm.items() if value is not None]):
        raise InputError(f"Only --backend slurm uses {', '.join(idle)}. Here, {{slot}} in the command can pick a GPU.")
    resources = Resources().updated({**of_slurm, "time_limit": time_limit})
    limit = None if budget is None else positive_quantity(budget, "budget")
    rules = Rules(limit, count(retries, "retries", 0), None if stall is None else duration(stall, "stall"))
    at_once = count(DEFAULT_JOBS[backend] if jobs is None else jobs, "jobs", 1)
    path, training = expanded(ledger), as_trainer(trainer)
    adapter = adaptive = None
    if target is not None:
        from scaleplan.api.adapting import Adapter

        adapter, further = Adapter(path, limit, margin, resources, {"target": target, **further}), {}
    elif idle := [*sorted(further.keys() - Options._fields), *["margin"] * (margin is not None)]:
        raise InputError(f"Only an adaptive sweep uses {', '.join(idle)}. Add --target, or leave that out.")
    rows = [] if adapter and design is None else rows_of(records_of(design, further), resources)
    findings: list[Finding] = []
    training.check(rows, here=backend == "local")
    if dry_run:
        attempts, designed = contents_of(path)
        if adapter:
            rows, adaptive = adapter.preview(attempts, designed, rows)
            training.check(rows, here=backend == "local")
    else:
        with closing(_backend(backend, folder_of(path), at_once, sbatch or {})) as place, held(path) as book:
            runner = Runner(book, place, training, rules, Display(not quiet))
            if adapter:
                rows, adaptive = adapter.run(runner, rows)
            else:
                runner.run(rows)
        attempts = list(book.attempts.values())
        if runner.gave_up:
            message = f"Nothing more was started after {HOPELESS_FAILURES} failures with no report from any trainer."
            findings.append(Finding("gave-up", f"{message} That spares the budget while you mend the command."))
    result = summarise(path, rows, attempts, training, limit, dry_run)
    doubts = adapter.findings if adapter else ()
    return replace(result, adaptive=adaptive, findings=(*result.findings, *findings, *doubts))


def _backend(name: str, folder: Path, jobs: int, sbatch: Mapping[str, Any]) -> Backend:
    if name == "local":
        return Local(folder, jobs)
    from scaleplan.experiments.sweep.slurm import Slurm

    return Slurm(folder, jobs, sbatch)
