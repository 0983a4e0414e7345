"""Hugging Face's Trainer. Its `training_args.bin` is a pickle, and is never opened."""

import json
import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from scaleplan.errors import InputError
from scaleplan.runs import limits
from scaleplan.runs.trackers.folders import run_name
from scaleplan.runs.trackers.log import Log, Reader

# `train_loss` is the mean over the whole run, and `total_flos` counts padding and misses attention.
_NOT_MEASUREMENTS = {"train_loss", "total_flos", "train_runtime", "train_samples_per_second"}
_NOT_MEASUREMENTS |= {"train_steps_per_second"}
_EMBEDDING = re.compile(r"(wte|wpe|shared|embed_tokens|embed_in|embed_positions|embeddings?|attention_bias)\.weight$")


def is_log(file: Path) -> bool:
    return file.name == "trainer_state.json"


def run_folder(state: Path) -> Path:
    return state.parent.parent if _checkpoint_step(state) < math.inf else state.parent


def find(root: Path, files: Sequence[Path]) -> list[Reader]:
    states: dict[Path, list[Path]] = {}
    for state in sorted(filter(is_log, files), key=_checkpoint_step):
        states.setdefault(run_folder(state), []).append(state)
    return [partial(_read, states[folder], run_name(folder, root)) for folder in sorted(states)]


def _checkpoint_step(state: Path) -> float:
    number = re.fullmatch(r"checkpoint-(\d+)", state.parent.name)
    return int(number[1]) if number else math.inf


def _read(paths: Sequence[Path], name: str) -> Log:
    """Each state holds the whole history so far. The folder's own may be older than its last checkpoint."""
    try:
        path, state = max(((path, _json(path)) for path in paths[:-3:-1]), key=lambda pair: pair[1]["global_step"])
        log = Log(name, str(run_folder(path)))
        log.record([entry.pop("step") for entry in state["log_history"]], state["log_history"])
        log.metrics = {metric: values for metric, values in log.metrics.items() if metric not in _NOT_MEASUREMENTS}
        log.settings["max_steps"] = state.get("max_steps")
        _count(log, state, _shapes([path.parent, *(other.parent for other in paths[::-1])]))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{paths[-1]} is not a whole Trainer state ({error!r:.100}). Restore or remove it.") from error
    return log


def _json(path: Path) -> Any:
    limits.check_bytes(str(path), path.stat().st_size)
    data = path.read_bytes()
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        return json.loads(data)  # three times slower, but it reads the NaN that a diverged run leaves


def _count(log: Log, state: dict[str, Any], shapes: dict[str, list[int]]) -> None:
    """Trainer's FLOPs are 6 x tokens x the parameters outside the embeddings, so either of those gives the other."""
    work, tokens, end = (state.get("total_flos") or 0) / 6, state.get("num_input_tokens_seen"), state["global_step"]
    if tokens:
        log.record([end], [{"num_input_tokens_seen": tokens}])
    else:
        log.metrics.pop("num_input_tokens_seen", None)  # zero means that they were not counted
    if not shapes:
        log.settings["non_embedding_params"] = round(work / tokens) if work and tokens else None
        return
    log.settings["total_params"] = sum(map(math.prod, shapes.values()))
    working = sum(math.prod(shape) for name, shape in shapes.items() if len(shape) != 2 or not _EMBEDDING.search(name))
    # The embeddings are told by their names. A whole number of tokens shows that they were told rightly.
    if not tokens and work and working and abs(work / working - round(work / working)) < 1e-3:
        log.record([end], [{"num_input_tokens_seen": round(work / working)}])


def _shapes(folders: Sequence[Path]) -> dict[str, list[int]]:
    """The shapes of the saved weights, from the header of each file."""
    shapes: dict[str, list[int]] = {}
    for shard in next(filter(None, (sorted(folder.glob("model*.safetensors")) for folder in folders)), []):
        with shard.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            tensors = json.loads(file.read(min(length, 100_000_000)))
        shapes |= {name: tensor["shape"] for name, tensor in tensors.items() if name != "__metadata__"}
    return shapes
