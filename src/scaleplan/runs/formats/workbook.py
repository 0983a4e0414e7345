"""Excel workbooks."""

import re
from io import BytesIO
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import fastexcel
import polars as pl

from scaleplan.errors import InputError, unknown
from scaleplan.runs import headers, limits
from scaleplan.runs.cells import whole_numbers
from scaleplan.runs.formats.content import Content
from scaleplan.runs.formats.grid import HEADER_ROWS, find_header, unique_names, without_remarks
from scaleplan.runs.places import listing, option, quoted
from scaleplan.runs.sheet import Sheet


def read_workbook(content: Content, wanted: str | None) -> Sheet:
    """The sheet called `wanted`, or the only one that has losses."""
    data = content.read()
    try:
        _check_size(data, content.name)
        book = fastexcel.read_excel(data)
        if wanted is not None and wanted not in book.sheet_names:
            raise unknown(f"sheet in {content.name} named", wanted, book.sheet_names)
        found = {title: _header(book, title) for title in ([wanted] if wanted else book.sheet_names)}
        filled = [title for title, (_, names) in found.items() if names]
        titles = [title for title in filled if any(map(headers.is_loss, found[title][1]))] or filled
        if not titles:
            raise InputError(f"{content.name} is empty. It needs a header and one row for each run.")
        if len(titles) > 1:
            raise InputError(
                f"{content.name} has several sheets that could hold the runs: {listing([*map(quoted, titles)])}. "
                f"Choose one, as in {option('sheet', titles[0])}."
            )
        start, names = found[titles[0]]
        table = book.load_sheet(titles[0], header_row=None, skip_rows=start + 1, schema_sample_rows=None).to_polars()
    except InputError:
        raise
    except (BadZipFile, ZlibError, EOFError, RuntimeError, ValueError, fastexcel.FastExcelError) as error:
        raise content.damaged(error) from error
    table = pl.DataFrame(dict(zip(unique_names(names), map(whole_numbers, table), strict=False)))
    return without_remarks(Sheet.of(table, content.name, first_row=start + 2))


def _header(book: fastexcel.ExcelReader, title: str) -> tuple[int, list[str]]:
    top = book.load_sheet(title, header_row=None, skip_rows=0, n_rows=HEADER_ROWS, dtypes="string").to_polars()
    rows = [[cell or "" for cell in row] for row in top.rows()]
    start, _ = find_header(rows)
    return start, rows[start] if rows else []


def _check_size(data: bytes, name: str) -> None:
    if not data.startswith(b"PK"):
        raise InputError(f"{name} is an old or a locked workbook. Save it as xlsx or CSV, with no password.")
    with ZipFile(BytesIO(data)) as archive:
        limits.check_bytes(name, sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{name} is an archive, but not an xlsx workbook. Unpack it, or save it as xlsx or CSV.")
        # Reading a member also proves that it is no larger than it claims.
        members = {member: archive.read(member) for member in archive.namelist()}
    lengths = [len(text) for text in members.get("xl/sharedStrings.xml", b"").split(b"</si>")]
    for member, xml in members.items():
        if member.startswith("xl/worksheets/"):
            limits.check_shape(name, *_extent(xml))
            # A string is stored once, but laid out for each cell that shows it.
            if max(lengths) * xml.count(b't="s"') > limits.MOST_BYTES:
                shown = map(int, re.findall(rb't="s"[^>]*><v>(\d{1,9})', xml))
                limits.check_bytes(name, sum(lengths[index] for index in shown if index < len(lengths)))


def _extent(xml: bytes) -> tuple[int, int]:
    """The reader lays out every cell up to the farthest one, so one stray cell can cost gigabytes."""
    far = set(re.findall(rb' r="([A-Z]{2,6})\d', xml))
    columns = [sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) for letters in far]
    # Shorter row numbers cannot pass a limit, and there are too many of them to read quickly.
    rows = re.findall(rb' r="[A-Z]+(\d{%d,18})' % (4 if far else 7), xml)
    return max(map(int, rows), default=0), max(columns, default=26)
