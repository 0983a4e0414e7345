"""Weights & Biases: run folders on disk, and projects on a server."""

import json
import os
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from scaleplan.errors import InputError
from scaleplan.runs import headers
from scaleplan.runs.trackers.credentials import redact
from scaleplan.runs.trackers.log import Log, Reader, optional

_MAGIC = b":W&B\xe1\xbe"
_BLOCK_BYTES = 32_768
_CHUNK = struct.Struct("<IHB")
_WHOLE, _LAST = 1, 4


def is_log(file: Path) -> bool:
    return file.suffix == ".wandb"


def find(root: Path, files: Sequence[Path]) -> list[Reader]:
    return [partial(_read_file, file) for file in files if is_log(file)]


def find_on_server(path: str) -> list[Reader]:
    """Every run of `entity/project`. The client finds the server and the key as it always does."""
    try:
        runs = list(_import("wandb").Api().runs(path, lazy=False))
    except InputError:
        raise
    except Exception as error:  # the client has no one class for its errors
        raise _unreachable(path, error) from None
    return [partial(_read_from_server, run, path) for run in runs]


def _import(module: str) -> Any:
    # Reading one's runs is no reason to report to anybody.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    return optional(module, "wandb")


def _unreachable(path: str, error: Exception) -> InputError:
    reason = redact(str(error)).partition("\n")[0][:300]
    return InputError(f"Cannot read wandb:{path} ({reason!r}). Check the name, the network and `wandb login`.")


def _read_from_server(run: Any, path: str) -> Log:
    log = Log(run.name or run.id, run.id, family=path, status=run.state)
    try:
        log.configure(run.config)
        # `history` would sample, and naming keys would skip the rows that lack one.
        _record_history(log, list(run.scan_history()), run.summary_metrics)
    except Exception as error:
        raise _unreachable(path, error) from None
    return log


def _read_file(file: Path) -> Log:
    record_class = _import("wandb.proto.wandb_internal_pb2").Record
    log = Log(file.stem, file.stem, status="crashed or still running")
    history: list[dict[str, Any]] = []
    summary: dict[str, Any] = {}
    for data in _records(file, log):
        record = record_class.FromString(data)
        match record.WhichOneof("record_type"):
            case "history":
                history.append({"_step": record.history.step.num} | _items(record.history.item))
            case "summary":
                summary |= _items(record.summary.update)
            case "config":
                log.configure(_public(_items(record.config.update)))
            case "run":
                log.id, log.started = record.run.run_id, record.run.start_time.ToNanoseconds()
                log.name, log.family = record.run.display_name or log.id, f"project {record.run.project}"
                log.configure(_public(_items(record.run.config.update)))
            case "exit" if not record.exit.not_complete:
                log.status = "failed" if record.exit.exit_code else "finished"
    _record_history(log, history, summary)
    return log


def _items(items: Iterable[Any]) -> dict[str, Any]:
    # One call parses a whole row, which is several times faster than one for each value.
    pairs = [(item.key or ".".join(item.nested_key), item.value_json or "null") for item in items]
    values = json.loads(f"[{','.join([value for _, value in pairs])}]")
    return {key: value for (key, _), value in zip(pairs, values, strict=True)}


def _public(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if not key.startswith("_")}


def _record_history(log: Log, history: Sequence[dict[str, Any]], summary: dict[str, Any]) -> None:
    """A row belongs to the trainer's own step where one is logged: the last one stated, since not every row has it."""
    keys = set().union(*history)
    steps = [
        key for key in keys if key != "_step" and headers.meaning(key) in ("globalstep", "step", "iter", "iteration")
    ]
    clock = min(steps, key=lambda key: (headers.meaning(key) != "globalstep", key), default="_step")
    log.counts_calls = clock == "_step"
    at = [0]
    for row in history:
        stated = row.get(clock)
        at.append(int(stated) if isinstance(stated, int | float) and abs(stated) < 2**62 else at[-1])
    log.record(at[1:], history)
    last = max(log.steps, default=0)
    logged = {key.partition(".")[0] for key in keys}
    log.record([last], [{key: value for key, value in summary.items() if key.partition(".")[0] not in logged}])
    log.metrics = {key: values for key, values in _public(log.metrics).items() if key not in steps}


def _records(file: Path, log: Log) -> Iterator[bytes]:
    """The client no longer reads its own files. They are LevelDB logs: blocks of chunks, each with a CRC-32."""
    with file.open("rb") as stream:
        block = stream.read(_BLOCK_BYTES)
        if block and not block.startswith(_MAGIC + b"\0"):
            raise InputError(f"{file} is not a W&B log of a known version. Run `wandb sync`, and read wandb:PROJECT.")
        at, pieces = len(_MAGIC) + 1, []
        while block:
            while at + _CHUNK.size <= len(block):
                checksum, length, kind = _CHUNK.unpack_from(block, at)
                start, at = at + _CHUNK.size, at + _CHUNK.size + length
                if not (checksum or length or kind):
                    break  # the rest of the block is padding
                if zlib.crc32(block[start - 1 : at]) != checksum:
                    log.damage = str(file)
                    return
                pieces.append(block[start:at])
                if kind in (_WHOLE, _LAST):
                    yield b"".join(pieces)
                    pieces = []
            else:
                if any(block[at:]):  # the start of a chunk's header
                    pieces.append(block[at:])
            block, at = stream.read(_BLOCK_BYTES), 0
        if pieces:
            log.damage = str(file)
