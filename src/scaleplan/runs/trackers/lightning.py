"""Lightning's CSV logger: `version_N/metrics.csv`, with one sparse row for each call to it."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from scaleplan.errors import InputError
from scaleplan.runs import cells
from scaleplan.runs.formats import read_file
from scaleplan.runs.options import Options
from scaleplan.runs.trackers.folders import read_yaml, run_name
from scaleplan.runs.trackers.log import Log, Reader


def is_log(file: Path) -> bool:
    return file.name == "metrics.csv" and is_version(file.parent)


def is_version(folder: Path) -> bool:
    return (folder / "hparams.yaml").is_file() or bool(re.fullmatch(r"version_\d+", folder.name))


def find(root: Path, files: Sequence[Path]) -> list[Reader]:
    return [partial(_read, file, root) for file in files if is_log(file)]


def open_version(folder: Path, root: Path, extra: str) -> Log:
    """A log with no metrics yet. A resumed run goes on in the next version of its folder."""
    number = re.search(r"\d*$", folder.name)
    log = Log(run_name(folder, root), str(folder), str(folder.parent), started=int((number and number[0]) or 0))
    log.configure(read_yaml(folder / "hparams.yaml", extra))
    return log


def _read(file: Path, root: Path) -> Log:
    log = open_version(file.parent, root, "lightning")
    if not file.stat().st_size:
        return log
    sheet = read_file(file, Options())
    if "step" not in sheet:
        raise InputError(f"{file} has no column 'step', so it is not a log of Lightning's. Move or rename it.")
    # Lightning logs the first update as step 0.
    steps = (cells.numbers(sheet, "step") + 1).cast(pl.Int64, strict=False)
    for column in sheet.table.drop("step"):
        values = column.cast(pl.Float64, strict=False)
        logged = values.is_not_null() & steps.is_not_null()
        if logged.any():
            log.metrics[column.name] = dict(
                zip(steps.filter(logged).to_list(), values.filter(logged).to_list(), strict=True)
            )
    return log
