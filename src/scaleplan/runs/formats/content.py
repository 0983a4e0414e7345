"""The bytes of a source, unpacked and within the size limit."""

import codecs
import sys
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

from scaleplan.errors import InputError
from scaleplan.runs import limits

HEAD_BYTES = 1 << 16
_PACKERS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ": "lzma"}


class Content(NamedTuple):
    """A plain file stays on disk as `data`, where polars maps it faster than it could be copied."""

    name: str
    data: Path | bytes
    head: bytes

    @classmethod
    def of(cls, name: str, data: bytes) -> "Content":
        return cls(name, data, data[:HEAD_BYTES])

    @classmethod
    def open(cls, path: Path | None) -> "Content":
        name = "standard input" if path is None else str(path)
        try:
            if path is None:
                if sys.stdin is None or sys.stdin.isatty():
                    raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file.")
                return cls.of(name, _read_within_limit(sys.stdin.buffer, name))._unpacked()
            with path.open("rb") as file:
                if not path.is_file():
                    return cls.of(name, _read_within_limit(file, name))._unpacked()
                limits.check_bytes(name, path.stat().st_size)
                return cls(name, path, file.read(HEAD_BYTES))._unpacked()
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error

    @property
    def size(self) -> int:
        return len(self.data) if isinstance(self.data, bytes) else self.data.stat().st_size

    def read(self) -> bytes:
        return self.data if isinstance(self.data, bytes) else self.data.read_bytes()

    def as_text(self, whole: bool = False) -> "Content":
        """The content in UTF-8, which is what polars reads. Only the head is looked at, unless `whole`."""
        data = self.read() if whole else self.head
        try:
            if "\0" not in codecs.getincrementaldecoder("utf-8")().decode(data, final=whole):
                return self
        except UnicodeDecodeError:
            pass
        from charset_normalizer import from_bytes

        text = from_bytes(self.read()).best()
        if text is None or "\0" in str(text):
            raise InputError(f"{self.name} is not a table. Give a CSV, TSV, JSON, JSON Lines, Parquet or xlsx file.")
        return Content.of(self.name, str(text).encode())

    def damaged(self, error: BaseException) -> InputError:
        reason = str(error).partition("\n")[0][:200]
        return InputError(f"Cannot read {self.name}, which is damaged or cut short ({reason!r}). Save it again.")

    def _unpacked(self) -> "Content":
        if not self.head.strip():
            raise InputError(f"{self.name} is empty. It needs a header and one row for each run.")
        if self.head.startswith(b"\x28\xb5\x2f\xfd"):
            raise InputError(f"{self.name} is packed with Zstandard. Unpack it, or pipe it in through zstdcat.")
        packer = next((packer for magic, packer in _PACKERS.items() if self.head.startswith(magic)), None)
        if packer is None:
            return self
        packed = self.read()
        try:
            with import_module(packer).open(BytesIO(packed)) as file:
                # Measured before it is kept, so that a refusal costs no memory.
                while file.read(1 << 18):
                    limits.check_bytes(self.name, file.tell())
                file.seek(0)
                return Content.of(self.name, file.read())
        except InputError:
            raise
        except Exception as error:  # each packer has errors of its own
            raise self.damaged(error) from error


def _read_within_limit(file: IO[bytes], name: str) -> bytes:
    data = BytesIO()
    while chunk := file.read(1 << 20):
        limits.check_bytes(name, data.tell() + len(chunk))
        data.write(chunk)
    return data.getvalue()
