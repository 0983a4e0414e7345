"""What saved fits and plans have in common: plain JSON that names its format and its version."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import msgspec

from scaleplan.errors import InputError
from scaleplan.files import PathLike

MOST_BYTES = 1 << 30


class _Header(msgspec.Struct):
    format: str
    format_version: Annotated[int, msgspec.Meta(ge=1)]


@contextmanager
def decoding(content: bytes, path: PathLike, kind: str, newest: int) -> Iterator[str]:
    """The text of a saved `kind`, to decode within the block. Whatever goes wrong there is put down to the file."""
    try:
        text = content.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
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
        remedy = f"Save it again with `scaleplan {kind} ... -o {path}`."
        raise InputError(f"{path} is damaged, or is not a saved {kind}: {error}. {remedy}") from error
