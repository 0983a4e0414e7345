"""Hugging Face's Trainer. Its `training_args.bin` is a pickle, and is never opened."""

import json
import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from scaleplan.errors import InputError
from scaleplan.runs import limits
from scaleplan.runs.trackers.folders import run_name
from scaleplan.runs.trackers.log import Log, Reader

# `train_loss` is the mean over the whole run, and `total_flos` counts padding and misses attention.
_NOT_MEASUREMENTS = {"step", "train_loss", "total_flos", "train_runtime", "train_samples_per_second"}
_NOT_MEASUREMENTS |= {"train_steps_per_second"}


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
        for entry in state["log_history"]:
            log.record(entry["step"], {key: value for key, value in entry.items() if key not in _NOT_MEASUREMENTS})
        # Zero means that tokens were not counted.
        if tokens := state.get("num_input_tokens_seen"):
            log.record(state["global_step"], {"num_input_tokens_seen": tokens})
        else:
            log.metrics.pop("num_input_tokens_seen", None)
        log.settings["max_steps"] = state.get("max_steps")
        log.settings |= _size([path.parent, *(other.parent for other in paths[::-1])], state)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{paths[-1]} is not a whole Trainer state ({error!r:.100}). Restore or remove it.") from error
    return log


def _json(path: Path) -> Any:
    limits.check_bytes(str(path), path.stat().st_size)
    return json.loads(path.read_bytes())


def _size(folders: Sequence[Path], state: dict[str, Any]) -> dict[str, object]:
    """The saved weights give every parameter. Without them, Trainer's FLOPs give those outside the embeddings."""
    for folder in folders:
        if shards := sorted(folder.glob("model*.safetensors")):
            return {"total_params": sum(map(_count_weights, shards))}
    if state.get("total_flos") and state.get("num_input_tokens_seen"):
        return {"non_embedding_params": round(state["total_flos"] / (6 * state["num_input_tokens_seen"]))}
    return {}


def _count_weights(shard: Path) -> int:
    with shard.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        tensors = json.loads(file.read(min(length, 100_000_000)))
    return sum(math.prod(tensor["shape"]) for key, tensor in tensors.items() if key != "__metadata__")
