"""Runs from experiment trackers and trainers' logs. Nothing here writes to a source."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import call
from pathlib import Path

from scaleplan.errors import InputError, unknown
from scaleplan.progress import tracked
from scaleplan.runs.options import Options
from scaleplan.runs.places import listing
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.trackers import lightning, mlflow, tensorboard, trainer, wandb
from scaleplan.runs.trackers.credentials import redact
from scaleplan.runs.trackers.log import Reader
from scaleplan.runs.trackers.restarts import join_restarts
from scaleplan.runs.trackers.tabulating import tabulate

SERVER_CONNECTIONS = 6
FINDERS: dict[str, Callable[[Path, Sequence[Path]], list[Reader]]] = {
    "wandb": wandb.find,
    "mlflow": mlflow.find,
    "trainer": trainer.find,
    "lightning": lightning.find,
    "tensorboard": tensorboard.find,
}


def read_address(address: str, options: Options) -> Sheet:
    """Runs on a server: `wandb:entity/project`, or `mlflow:` and a tracking URI."""
    scheme, _, rest = address.partition(":")
    if scheme == "wandb":
        return _read(wandb.find_on_server(rest.strip("/")), address, options, on_server=True)
    if scheme in ("mlflow", "sqlite"):
        uri = rest if scheme == "mlflow" else address
        return _read(mlflow.find_at(uri), redact(address), options, on_server=not uri.startswith("sqlite:"))
    raise InputError(
        f"Cannot read {redact(address)}. Name a W&B project as wandb:ENTITY/PROJECT and an MLflow server as "
        "mlflow:URL, or download the table."
    )


def read_logs(path: Path, options: Options) -> Sheet | None:
    """The runs logged in a file or anywhere under a folder; None if it holds no tracker's logs."""
    if options.tracker is not None and options.tracker not in FINDERS:
        raise unknown("tracker", options.tracker, FINDERS)
    root, files = (path, _files_under(path)) if path.is_dir() else (path.parent, [path])
    if options.tracker is None:
        # Trainers write TensorBoard events beside their own logs, and W&B keeps copies of them.
        claimed = {*map(trainer.run_folder, filter(trainer.is_log, files))}
        claimed |= {file.parent for file in files if wandb.is_log(file) or lightning.is_log(file)}
        files = [file for file in files if not (tensorboard.is_log(file) and claimed.intersection(file.parents))]
    found = {name: find(root, files) for name, find in FINDERS.items() if options.tracker in (None, name)}
    found = {name: readers for name, readers in found.items() if readers}
    if len(found) > 1:
        raise InputError(
            f"{path} holds the logs of {listing(list(found))}, which may be of the same runs. "
            f"Choose one, as in --tracker {next(iter(found))}."
        )
    if options.tracker and not found:
        raise InputError(f"{path} holds no logs of {options.tracker}. Check the path, or leave out --tracker.")
    return _read(found.popitem()[1], str(path), options) if found else None


def _files_under(folder: Path) -> list[Path]:
    """Links are followed, but no folder is taken twice: W&B links to its latest run."""
    files, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "site-packages")
        files += [Path(parent, name) for name in sorted(names)]
    return files


def _read(readers: Sequence[Reader], source: str, options: Options, on_server: bool = False) -> Sheet:
    # Only a server gains from several readers at once, since they wait for it.
    pool = ThreadPoolExecutor(SERVER_CONNECTIONS)
    try:
        results = pool.map(call, readers) if on_server else map(call, readers)
        logs = list(tracked(results, len(readers), "Reading runs"))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or source}: {error.strerror}. Check the path.") from error
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return tabulate(join_restarts(logs), source, options)
