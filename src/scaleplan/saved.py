"""What saved fits and plans have in common: plain JSON that names its format and its version."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from scaleplan.errors import InputError
from scaleplan.files import PathLike, expanded, write_atomically

MOST_BYTES = 1 << 30
# A file is told by its opening, so that a damaged one is reported as such. An editor may have sorted its keys.
_OPENINGS = {"plan": rb'"scaleplan\.plan"', "fit": rb'"scaleplan\.fit"|"centre"\s*:\s*\{'}


@contextmanager
def decoding(content: bytes, path: PathLike, kind: str, newest: int) -> Iterator[str]:
    """The text of a saved `kind`, to decode within the block. Whatever goes wrong there is put down to the file."""
    import msgspec  # a plan from a table asks `kind_of` too, and needs none of this

    fields = [("format", str), ("format_version", Annotated[int, msgspec.Meta(ge=1)])]
    try:
        text = content.decode("utf-8-sig")
        header: Any = msgspec.json.decode(text, type=msgspec.defstruct("Header", fields))
        if header.format != f"scaleplan.{kind}":
            raise ValueError(f"its format is {header.format!r:.40}")
        if header.format_version > newest:
            raise InputError(
                f"{path} has format version {header.format_version}, and this scaleplan reads a {kind} up to {newest}. "
                "Upgrade scaleplan."
            )
        yield text
    except InputError:
        raise
    except (msgspec.MsgspecError, KeyError, ValueError, OverflowError) as error:
        remedy = f"`scaleplan {kind} -o FILE` saves one."
        raise InputError(f"{path} is damaged, or is not a saved {kind}: {error}. {remedy}") from error


def kind_of(source: Any) -> str | None:
    """`fit` or `plan`, if `source` is the path of a saved one."""
    try:
        if not isinstance(source, str | os.PathLike) or not (path := expanded(source)).is_file():
            return None
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError:
        return None  # the reader says why
    return next((kind for kind, mark in _OPENINGS.items() if re.match(rb"(?s)\W*\{.*(%b)" % mark, head)), None)


def save(path: PathLike, content: bytes) -> None:
    """A slip of the hand must not put a fit or plan in the place of someone's runs."""
    target = expanded(path)
    if os.path.isfile(target) and target.stat().st_size and not kind_of(target):  # noqa: PTH113 - a long name is no file
        raise InputError(f"{path} is no fit or plan, and is not replaced. Choose another path.")
    write_atomically(path, content + b"\n")
