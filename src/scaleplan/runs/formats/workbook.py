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
    except (BadZipFile, ZlibError, fastexcel.FastExcelError) as error:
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
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                limits.check_shape(name, *_extent(archive.read(member)))


def _extent(xml: bytes) -> tuple[int, int]:
    """The reader lays out every cell up to the farthest one, so one stray cell can cost gigabytes."""
    last_row = re.match(rb'<row [^>]*?r="(\d+)"', xml[xml.rfind(b"<row ") :])
    far = set(re.findall(rb' r="([A-Z]{2,3})\d', xml))
    columns = [sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) for letters in far]
    return int(last_row[1]) if last_row else 0, max(columns, default=26)
