"""`cost`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scaleplan.costs.config import Config
from scaleplan.costs.cost import Cost, cost_of
from scaleplan.errors import InputError
from scaleplan.files import PathLike, expanded, read_file

_MOST_BYTES = 16 << 20


def cost(config: PathLike | Mapping[str, Any], **options: Any) -> Cost:
    """Parameters, FLOPs, KV cache, time and money of one architecture.

    Args:
        config: A Hugging Face `config.json`, its folder, or its content.
        options: `tokens`, and the hardware and traffic that docs/costs.md lists.
    """
    if isinstance(config, Mapping):
        return cost_of(Config(config, "The configuration"), options)
    path = Path(config, "config.json") if expanded(config).is_dir() else config
    content = read_file(path, _MOST_BYTES, "a configuration")
    try:
        values = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. Give the config.json of a Hugging Face model.") from error
    return cost_of(Config(values, str(path)), options)
