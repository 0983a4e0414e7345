"""TensorBoard's event files. Its own reader samples them, and checks their sums in pure Python."""

import struct
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from scaleplan.runs.trackers import lightning
from scaleplan.runs.trackers.folders import run_name
from scaleplan.runs.trackers.log import Log, Reader, optional

# Keras and others keep a run's phases in folders of their own.
PHASES = ("train", "training", "validation", "valid", "val", "eval", "test")


def is_log(file: Path) -> bool:
    return ".tfevents." in file.name and not file.name.endswith(".profile-empty")


def find(root: Path, files: Sequence[Path]) -> list[Reader]:
    """One attempt for each file, since a restart opens a new one."""
    events = list(filter(is_log, files))
    folders = {file.parent for file in events}
    return [partial(_read, file, root, file.parent.parent in folders) for file in events]


def _read(file: Path, root: Path, is_nested: bool) -> Log:
    event_class = optional("tensorboard.compat.proto.event_pb2", "tensorboard").Event
    folder, prefix = file.parent, ""
    if folder.name in PHASES:
        folder, prefix = folder.parent, f"{folder.name}/"
    by_lightning = lightning.is_version(folder)
    log = (
        lightning.open_version(folder, root, "tensorboard")
        if by_lightning
        else Log(run_name(folder, root), str(folder))
    )
    log.started = 0
    for record in _records(file, log):
        event = event_class.FromString(record)
        log.started = log.started or event.wall_time
        step = event.step + by_lightning
        for value in event.summary.value:
            if value.HasField("simple_value"):
                log.metrics.setdefault(prefix + value.tag, {})[step] = value.simple_value
            elif value.metadata.plugin_data.plugin_name == "hparams":
                log.configure(_hparams(value.metadata.plugin_data.content))
            elif value.HasField("tensor") and not value.tensor.tensor_shape.dim:
                tensor = optional("tensorboard.util.tensor_util", "tensorboard").make_ndarray(value.tensor)
                log.record([step], [{value.tag: tensor.item()}], prefix)
    log.metrics.pop("hp_metric", None)
    if is_nested and log.settings and not by_lightning and log.steps in ([], [0]):
        # PyTorch's `add_hparams` writes a run's settings into a folder below it.
        return Log(run_name(folder.parent, root), str(folder.parent), started=log.started, settings=log.settings)
    return log


def _hparams(content: bytes) -> dict[str, Any]:
    data = optional("tensorboard.plugins.hparams.plugin_data_pb2", "tensorboard").HParamsPluginData.FromString(content)
    hparams = data.session_start_info.hparams
    return {
        name: getattr(hparams[name], kind)
        for name in sorted(hparams)
        if (kind := hparams[name].WhichOneof("kind")) in ("number_value", "string_value", "bool_value")
    }


def _records(file: Path, log: Log) -> Iterator[bytes]:
    """A record is its length, that length's sum, its bytes and their sum."""
    crc32c = optional("google_crc32c", "tensorboard").value

    def checksum(data: bytes) -> bytes:
        crc = crc32c(data)
        return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    size = file.stat().st_size
    with file.open("rb") as stream:
        while header := stream.read(12):
            length = int.from_bytes(header[:8], "little")
            record = stream.read(length) if header[8:] == checksum(header[:8]) and length < size else None
            if record is None or stream.read(4) != checksum(record):
                log.damage = str(file)
                return
            yield record
