"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import reduce

import polars as pl

from nearkin.data import limits
from nearkin.errors import FileError, TooLargeError, unknown
from nearkin.io.columns import ColumnMatcher
from nearkin.io.headers import HEAD_ROWS, data_rows, find_head, marks_of
from nearkin.io.options import option
from nearkin.io.tables import Chunk, InputTable, Marks, Projection, listed, no_rows, quoted

_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,8})"')


def workbook_table(content: bytes, matcher: ColumnMatcher, label: str) -> InputTable:
    """The chosen sheet, or else the first with the usual names, or else the first with rows."""
    import fastexcel

    try:
        if content.startswith(b"PK"):
            _check_size(content, label)
        book = fastexcel.read_excel(content)
        wanted = matcher.options.sheet
        if wanted is not None and wanted not in book.sheet_names:
            raise unknown("sheet", wanted, book.sheet_names)
        tables = {}
        for name in book.sheet_names if wanted is None else [wanted]:
            cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            if cells.is_empty():
                continue
            place = f"{label}, sheet {quoted(name)}" if len(book.sheet_names) > 1 else label
            tables[name] = _sheet_table(cells, matcher, place)
            if len(matcher.roles_in(tables[name].names) & _needed(matcher)) > 1:
                break
        else:
            if not tables:
                raise no_rows(label)
            name = next(iter(tables))
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise FileError(
            f"{label} is not an Excel workbook, or is damaged or locked by a password. "
            "If it is a zip archive, unpack it first."
        ) from error
    if wanted is None and len(book.sheet_names) > 1:
        tables[name].remarks.append(
            f"Of the sheets {listed(book.sheet_names)}, only {quoted(name)} was read. "
            f"Choose another with {option('sheet')}."
        )
    return tables[name]


def _needed(matcher: ColumnMatcher) -> set[str]:
    return {"item", "title", "categories"} if matcher.purpose == "catalog" else {"user", "item"}


def _check_size(content: bytes, label: str) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise too_large(label)
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            with archive.open(name) as sheet:
                extent = _EXTENT.search(sheet.read(4096))
            if extent:
                width = reduce(lambda count, letter: 26 * count + letter - 64, extent[1], 0)
                if width * int(extent[2]) > limits.SHEET_CELLS:
                    raise TooLargeError(
                        f"A sheet of {label} reaches the cell {(extent[1] + extent[2]).decode()}, "
                        f"past the limit of {limits.SHEET_CELLS:,} cells. Delete stray cells, or "
                        "save it as CSV."
                    )


def too_large(label: str) -> TooLargeError:
    return TooLargeError(
        f"{label} unpacks to more than the limit of {limits.WORKBOOK_BYTES >> 30} GB for a file "
        "that is held in memory whole. Unpack it, or save it as CSV."
    )


def _sheet_table(cells: pl.DataFrame, matcher: ColumnMatcher, label: str) -> InputTable:
    blank_above = int(cells.select(pl.any_horizontal(pl.all().is_not_null()).arg_max()).item() or 0)
    top = cells.slice(blank_above, HEAD_ROWS).rows()
    rows = [[(cell or "").strip() for cell in row] for row in top]
    head = find_head(rows, matcher, label)
    start = blank_above + head.start

    def place(row: int) -> str:
        return f"{label}, row {start + row + 1:,}"

    def batches(request: Projection) -> Iterator[Chunk]:
        totals = matcher.purpose == "interactions"
        yield data_rows(cells.slice(start), request.columns, place, table, totals)

    # Cells that hold numbers come with a decimal point, whatever the workbook shows.
    marks = marks_of([], matcher.options)
    marks = Marks(marks.decimal + ".", marks.thousands.replace(".", ""))
    table = InputTable(label, head.names, batches, head.named, True, marks, head.remarks)
    return table
