"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
from pathlib import Path

from scaleplan.errors import InputError

PathLike = str | os.PathLike[str]


def write_atomically(path: PathLike, content: bytes) -> None:
    """Replace `path` with `content`, or leave it as it was."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():
            target.write_bytes(content)  # a pipe or a device must not be swapped for a file
        else:
            _replace(target.resolve(), content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".scaleplan-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
