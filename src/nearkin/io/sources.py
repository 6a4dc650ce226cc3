"""Opening any source as a table. A file's format is told by its content, not by its name."""

import io
import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, cast

import polars as pl

from nearkin.data import limits
from nearkin.errors import DataError, FileError, TooLargeError
from nearkin.io.columns import ColumnMatcher
from nearkin.io.formats import streams
from nearkin.io.formats.delimited import delimited_table
from nearkin.io.formats.frames import object_table
from nearkin.io.formats.jsonlines import json_table
from nearkin.io.formats.workbooks import too_large, workbook_table
from nearkin.io.options import option
from nearkin.io.tables import BATCH_ROWS, Chunk, InputTable, Projection, no_rows

_PARQUET = b"PAR1"
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_JSON = re.compile(rb'\s*+(?:(?:#|//|```).*\n\s*+)*+(\{\s*["}]|\[\s*[][{]|\[[^\n]*\]\s*\n\[)')
_FOREIGN = {
    b"BZh91AY": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"\x1f\x8b": "gzipped twice",
    b"SQLite format": "an SQLite database",
    b"ARROW1": "an Arrow file",
    b"%PDF": "a PDF document",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML document",
}


@contextmanager
def opened(source: Any, matcher: ColumnMatcher) -> Iterator[InputTable]:
    """The source as a table, which can be read within the block."""
    if isinstance(source, str | os.PathLike):
        label = os.fsdecode(source)
        file, size = _open(label)
    elif isinstance(source, io.IOBase):
        label, content = str(getattr(source, "name", "the file")), cast(Any, source).read()
        content = content.encode() if isinstance(content, str) else content
        file, size = io.BufferedReader(cast(Any, io.BytesIO(content))), len(content)
    else:
        yield object_table(source, matcher)
        return
    with file, closing(cast(Generator[bytes], streams.chunks(file, size, label))) as chunks:
        if size and isinstance(source, str | os.PathLike) and file.peek(4).startswith(_PARQUET):
            yield _parquet_table(Path(label).expanduser().absolute(), label)
        else:
            yield _file_table(chunks, matcher, label)


def _open(label: str) -> tuple[io.BufferedReader, int]:
    try:
        path = Path(label).expanduser()
        return path.open("rb"), path.stat().st_size
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(f"Cannot read {label[:500] or 'an empty path'}: {cause}.") from error


def _file_table(chunks: Iterator[bytes], matcher: ColumnMatcher, label: str) -> InputTable:
    start = next(chunks, b"")
    chunks = chain([start], chunks)
    if start.startswith(_PARQUET):
        return _parquet_table(_whole(chunks, label), label)
    if start.startswith(_WORKBOOKS):
        return workbook_table(_whole(chunks, label), matcher, label)
    for signature, what in _FOREIGN.items():
        if start.startswith(signature):
            raise DataError(
                f"{label} is {what}. Give CSV, TSV, Parquet, xlsx or JSON Lines, plain or gzipped."
            )
    remarks: list[str] = []
    blocks = streams.blocks(chunks, matcher.options.encoding, label, remarks)
    first = next((block for block in blocks if block.text.strip()), None)
    if first is None:
        raise no_rows(label)
    if first.text.count(b"\0", 0, 1024) > min(len(first.text), 1024) // 4 or _is_binary(first.text):
        raise DataError(
            f"{label} is not a text file, or is UTF-16 without a byte-order mark, for which pass "
            f"{option('encoding', 'utf-16-le')}."
        )
    if _JSON.match(first.text):
        table = json_table(first, blocks, label)
    else:
        table = delimited_table(first, blocks, matcher, label)
    remarks += table.remarks
    table.remarks = remarks
    return table


def _is_binary(text: bytes) -> bool:
    return len(set(text[:1024]) & set(range(9))) > 3


def _whole(chunks: Iterator[bytes], label: str) -> bytes:
    content = io.BytesIO()
    for chunk in chunks:
        if content.write(chunk) and content.tell() > limits.WORKBOOK_BYTES:
            raise too_large(label)
    return content.getvalue()


def _parquet_table(source: Path | bytes, label: str) -> InputTable:
    with _as_parquet(label):
        frame = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        names, length = frame.collect_schema().names(), frame.select(pl.len()).collect().item()
    if length > limits.ROWS:
        raise TooLargeError(f"{label} has {length:,} rows, and the limit is {limits.ROWS:,}.")

    def batches(request: Projection) -> Iterator[Chunk]:
        wanted = frame.select(pl.nth(sorted(set(request.columns))))
        for start in range(0, length, 4 * BATCH_ROWS):

            def place(row: int, start: int = start) -> str:
                return f"{label}, row {start + row + 1:,}"

            with _as_parquet(label):
                part = wanted.slice(start, 4 * BATCH_ROWS).collect()
            yield Chunk({at: part[names[at]] for at in request.columns}, place)

    return InputTable(label, names, batches, from_file=True)


@contextmanager
def _as_parquet(label: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise FileError(f"{label} is a cut-off or damaged Parquet file: {cause}") from error
