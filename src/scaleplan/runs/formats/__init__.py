"""The file formats that runs are kept in."""

from pathlib import Path

import polars as pl

from scaleplan.errors import InputError
from scaleplan.runs.formats.content import Content
from scaleplan.runs.formats.delimited import read_delimited
from scaleplan.runs.options import Options
from scaleplan.runs.sheet import Sheet


def read_file(path: Path | None, options: Options) -> Sheet:
    """Read a file, or standard input for None. Its first bytes tell its format, since names mislead."""
    content = Content.open(path)
    try:
        if content.head.startswith(b"PAR1"):
            from scaleplan.runs.formats.parquet import read_parquet

            return read_parquet(content)
        if content.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            from scaleplan.runs.formats.workbook import read_workbook

            return read_workbook(content, options.sheet)
        if content.head.startswith(b"SQLite format 3"):
            from scaleplan.runs.formats.ledger import read_ledger

            return read_ledger(content)
        content = content.as_text()
        if _is_json(content.head):
            from scaleplan.runs.formats.records import read_json

            return read_json(content)
        return read_delimited(content, options)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise content.damaged(error) from error
    except OSError as error:
        raise InputError(f"Cannot read {content.name}: {error}.") from error


def _is_json(head: bytes) -> bool:
    """By the first line that is neither a comment nor a Markdown fence."""
    lines = head[:4000].removeprefix(b"\xef\xbb\xbf").splitlines()
    start = b"".join(b"".join(line for line in lines if not line.startswith((b"#", b"//", b"```"))).split())
    return start.startswith((b'{"', b"{'", b"{}", b"[{", b"[[", b"[]"))
