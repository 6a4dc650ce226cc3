"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from nearkin.errors import FileError
from nearkin.io import tables
from nearkin.io.columns import ColumnMatcher
from nearkin.io.formats.frames import plain
from nearkin.io.formats.streams import InputFile
from nearkin.io.nesting import flattened
from nearkin.io.tables import Chunk, InputTable, Projection


def recognizes(file: InputFile) -> bool:
    return file.start.startswith(b"PAR1")


def table(file: InputFile, matcher: ColumnMatcher) -> InputTable:
    label = file.label
    with _as_parquet(label):
        frame = pl.scan_parquet(file.path or file.whole(), glob=False, hive_partitioning=False)
        schema, length = frame.collect_schema(), frame.select(pl.len()).collect().item()
    names = schema.names()

    def cells(columns: list[int], start: int, count: int) -> dict[int, pl.Series]:
        with _as_parquet(label):
            part = frame.select(pl.nth(sorted(set(columns)))).slice(start, count).collect()
        return {at: plain(part[names[at]]) for at in columns}

    def chunks(projection: Projection) -> Iterator[Chunk]:
        for start in range(0, length, 4 * tables.CHUNK_ROWS):

            def place(row: int, start: int = start) -> str:
                return f"{label}, row {start + row + 1:,}"

            yield Chunk(cells(list(projection.columns), start, 4 * tables.CHUNK_ROWS), place)

    def sample(at: int) -> pl.Series:
        return cells([at], 0, tables.SAMPLE_ROWS)[at]

    found = InputTable(label, names, chunks, sample, from_file=True, remarks=file.remarks)
    found.admit(length)
    return flattened(found, schema.dtypes(), matcher)


@contextmanager
def _as_parquet(label: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise FileError(f"{label} is a cut-off or damaged Parquet file: {cause}") from error
