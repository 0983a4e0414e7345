"""Reading a file of bounded size, and writing one so that a failure leaves the old one whole."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from scaleplan.errors import InputError

PathLike = str | os.PathLike[str]


def expanded(path: PathLike) -> Path:
    """With a leading ~ spelt out. Path's own method fails on a name such as ~old.csv, which is no user's."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_file(path: PathLike, most_bytes: int, kind: str) -> bytes:
    try:
        with expanded(path).open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > most_bytes:
        raise InputError(f"{path} is larger than {most_bytes >> 20:,} MiB, the limit for {kind}.")
    return content


def write_atomically(path: PathLike, content: bytes) -> None:
    """Replace `path` with `content`, or leave it as it was."""
    target = expanded(path)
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


def refuse_to_overwrite(output: PathLike, sources: Iterable[str]) -> None:
    """A slip of the hand must not replace a source with what was made from it."""
    # Unlike Path's, os.path's takes a name that is too long for no file.
    target, is_file = expanded(output), os.path.isfile
    if is_file(target) and any(is_file(source) and target.samefile(source) for source in sources):
        raise InputError(f"{output} is the input, and is never replaced. Choose another path.")
