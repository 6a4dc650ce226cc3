"""Excel workbooks."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from functools import cache, partial, reduce
from string import ascii_letters, digits
from typing import IO

import polars as pl

from nearkin.data import limits
from nearkin.errors import FileError, TooLargeError, unknown
from nearkin.io.columns import ColumnMatcher
from nearkin.io.formats.streams import CHUNK_BYTES, InputFile, too_large
from nearkin.io.headers import HEAD_ROWS, data_rows, find_header, marks_of
from nearkin.io.options import option
from nearkin.io.tables import (
    SAMPLE_ROWS,
    Chunk,
    InputTable,
    Marks,
    Projection,
    listed,
    no_rows,
    quoted,
)

# A cell that closes at once has only a style, and takes no room.
_CELL = r'[ \t\r\n]r[ \t\r\n]*=[ \t\r\n]*"[A-Za-z]*[0-9]+(?:[^>]*[^/])?>'
_SPARSE_CELLS = 5_000_000  # A larger sheet must have one cell in a hundred in use.


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Whether a zip archive is a document rather than a set of files."""
    return not {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}.isdisjoint(archive.namelist())


def recognizes(file: InputFile) -> bool:
    return file.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def table(file: InputFile, matcher: ColumnMatcher) -> InputTable:
    """The chosen sheet, or else the first visible one with the usual names, or else with rows."""
    import fastexcel

    content, label, wanted = file.whole(), file.label, matcher.setting("sheet")
    needed = {"item", "title", "categories"} if matcher.purpose == "catalog" else {"user", "item"}
    try:
        if content.startswith(b"PK"):
            _check_size(content, label)
        book = fastexcel.read_excel(content)
        if wanted is not None and wanted not in book.sheet_names:
            raise unknown("sheet", wanted, book.sheet_names)
        tables = {}
        for name in book.sheet_names if wanted is None else [str(wanted)]:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if (wanted is None and sheet.visible != "visible") or not sheet.height:
                continue
            place = f"{label}, sheet {quoted(name)}" if len(book.sheet_names) > 1 else label
            tables[name] = _sheet_table(sheet.to_polars(), matcher, place)
            if len(matcher.roles_in(tables[name].names) & needed) > 1:
                break
        else:
            if not tables and wanted is None and len(book.sheet_names) > 1:
                raise matcher.ask(f"No visible sheet of {label} has rows.", sheet=book.sheet_names)
            if not tables:
                raise no_rows(label)
            name = next(iter(tables))
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise FileError(
            f"{label} is not an Excel workbook, or is damaged or locked by a password. "
            "If it is a zip archive within another archive, unpack it first."
        ) from error
    if wanted is None and len(book.sheet_names) > 1:
        tables[name].remarks.append(
            f"Of the sheets {listed(book.sheet_names)}, only {quoted(name)} was read. "
            f"Choose another with {option(matcher.keyword('sheet'))}."
        )
    return tables[name]


def _check_size(content: bytes, label: str) -> None:
    """A sheet is held as a full grid, up to its furthest cell, whatever size it declares."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise too_large(label)
        for member in archive.infolist():
            if member.filename.endswith("sharedStrings.xml"):
                continue
            with archive.open(member) as sheet:
                column, row, used = _extent(sheet)
            cells = row * reduce(lambda count, letter: 26 * count + ord(letter) - 64, column, 0)
            if cells > (limit := min(limits.SHEET_CELLS, max(_SPARSE_CELLS, 100 * used))):
                raise TooLargeError(
                    f"A sheet of {label} reaches the cell {column[:9]}{row}, past the limit of "
                    f"{limit:,} cells for one with {used:,} in use. Delete stray cells, or save it "
                    "as CSV."
                )


def _extent(sheet: IO[bytes]) -> tuple[str, int, int]:
    """The furthest column and row that a sheet's XML names, and the number of its cells."""
    column, row, used, overlap = "A", 0, 0, b""
    for chunk in iter(partial(sheet.read, CHUNK_BYTES), b""):
        text, overlap = (overlap + chunk).replace(b"'", b'"').decode("latin-1"), chunk[-256:]
        tags = pl.Series([text]).str.extract_all(_CELL).explode().drop_nulls()
        names = tags.str.split_exact('"', 1).struct[1]
        letters = names.str.strip_chars_end(digits).unique().str.to_uppercase()
        column = max([column, *letters], key=lambda name: (len(name), name))
        rows = names.str.strip_chars_start(ascii_letters).cast(pl.Int64, strict=False)
        row, used = int(rows.fill_null(0).to_numpy().max(initial=row)), used + len(names)
    return column, row, used


def _sheet_table(cells: pl.DataFrame, matcher: ColumnMatcher, label: str) -> InputTable:
    blank_above = int(cells.select(pl.any_horizontal(pl.all().is_not_null()).arg_max()).item() or 0)
    top = cells.slice(blank_above, HEAD_ROWS).rows()
    rows = [[(cell or "").strip() for cell in row] for row in top]
    header = find_header(rows, matcher, label)
    start = blank_above + header.start

    def place(row: int) -> str:
        return f"{label}, row {start + row + 1:,}"

    def chunks(projection: Projection) -> Iterator[Chunk]:
        yield data_rows(cells.slice(start), projection.columns, place, found, matcher, True)

    @cache
    def sample() -> dict[int, pl.Series]:
        top, last = cells.slice(start, SAMPLE_ROWS), len(cells) <= start + SAMPLE_ROWS
        return data_rows(top, range(len(header.names)), place, found, matcher, last).columns

    # Cells that hold numbers come with a decimal point, whatever the workbook shows.
    marks = marks_of([], matcher.options)
    marks = Marks(marks.decimal + ".", marks.thousands.replace(".", ""))
    found = InputTable(
        label,
        header.names,
        chunks,
        lambda at: sample()[at],
        header.named,
        True,
        marks,
        remarks=header.remarks,
    )
    return found
