"""What the trackers that keep a folder for each run have in common."""

from pathlib import Path
from typing import Any

from scaleplan.errors import InputError
from scaleplan.runs import limits
from scaleplan.runs.trackers.log import optional


def run_name(folder: Path, root: Path) -> str:
    """A run is named by its path below the folder that the user gave."""
    return folder.relative_to(root).as_posix() if root in folder.parents else folder.resolve().name


def read_yaml(path: Path, extra: str) -> dict[str, Any]:
    """A YAML mapping with every value as text, so that no tag in it can build an object; empty if there is none."""
    if not path.is_file():
        return {}
    yaml = optional("yaml", extra)
    limits.check_bytes(str(path), path.stat().st_size)
    try:
        mapping = yaml.load(path.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML ({str(error)[:60]!r}). Correct or remove it.") from error
    return mapping if isinstance(mapping, dict) else {}
