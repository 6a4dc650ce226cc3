"""Cells that hold objects or lists, as plain columns and rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from nearkin import memory
from nearkin.io.columns import ColumnMatcher
from nearkin.io.tables import Chunk, InputTable, Projection


def exploded(table: InputTable, at: int, as_lists: Callable[[pl.Series], pl.Series]) -> InputTable:
    """The table with a row for each entry of a column's lists, and a number for each list."""
    record = len(table.header)

    def spread(cells: pl.Series) -> tuple[np.ndarray, pl.Series]:
        lists = as_lists(cells)
        lengths = lists.list.len().fill_null(0).clip(1).to_numpy()
        entries = lists.explode(empty_as_null=True, keep_nulls=True)
        return np.repeat(np.arange(len(lists)), lengths), entries

    def chunks(projection: Projection) -> Iterator[Chunk]:
        columns = [at, *(each for each in projection.columns if each not in (at, record))]
        done = 0
        for chunk in table.chunks(
            Projection(columns, projection.numbers, {*projection.ids} - {at, record})
        ):
            if chunk.height:
                rows, entries = spread(chunk.columns[at])
                numbers = pl.Series(np.arange(chunk.height) + done + 1)
                done += chunk.height
                others = {c: chunk.columns[c] for c in columns[1:]} | {record: numbers}
                for cells in others.values():
                    _admit(cells, rows, table)
                repeated = chunk._replace(columns=others).take(rows)
                yield repeated._replace(columns=repeated.columns | {at: entries})

    first = cache(lambda: spread(table.sample(at)))

    def sample(column: int) -> pl.Series:
        rows, entries = first()
        if column == record:
            return pl.Series(rows + 1)
        if column == at:
            return entries
        _admit(table.sample(column), rows, table)
        return table.sample(column).gather(rows)

    names = [*table.header, "row number"]
    return replace(table, names=names, chunks=chunks, sample=sample, record=record)


def _admit(cells: pl.Series, rows: np.ndarray, table: InputTable) -> None:
    """Refuse to repeat lists beside other lists, where their product would not fit."""
    if cells.dtype == pl.List:
        entries = cells.list.len().fill_null(0).to_numpy()[rows].sum(dtype=np.int64)
        memory.require(16.0 * entries, f"Reading {table.label}", "Skip a column of lists.")


def flattened(
    table: InputTable, dtypes: Sequence[pl.DataType], matcher: ColumnMatcher
) -> InputTable:
    """Objects' fields as columns named like `customer.id`, and a row for each listed item."""
    dtypes = list(dtypes)
    if matcher.purpose != "catalog" and (at := _list_of_items(table, dtypes, matcher)) is not None:
        table = exploded(table, at, lambda cells: cells)
        dtypes = [*dtypes[:at], _inner(dtypes[at]), *dtypes[at + 1 :], pl.Int64()]
    if not any(isinstance(dtype, pl.Struct) for dtype in dtypes):
        return table
    paths = [(at, name) for at, dtype in enumerate(dtypes) for name in _fields(dtype) or (None,)]

    def part(cells: pl.Series, name: str | None) -> pl.Series:
        return cells if name is None else cells.struct.field(name)

    def chunks(projection: Projection) -> Iterator[Chunk]:
        wanted = {column: paths[column] for column in projection.columns}
        for columns, place in table.chunks(Projection(sorted({at for at, _ in wanted.values()}))):
            yield Chunk({c: part(columns[at], name) for c, (at, name) in wanted.items()}, place)

    return replace(
        table,
        names=[table.names[at] + ("" if name is None else f".{name}") for at, name in paths],
        chunks=chunks,
        sample=lambda column: part(table.sample(paths[column][0]), paths[column][1]),
        record=None if table.record is None else len(paths) - 1,
    )


def _inner(dtype: pl.DataType) -> pl.DataType:
    return dtype.inner if isinstance(dtype, pl.List) else pl.Null()  # type: ignore[return-value]


def _fields(dtype: pl.DataType) -> list[str]:
    return [each.name for each in dtype.fields] if isinstance(dtype, pl.Struct) else []


def _list_of_items(
    table: InputTable, dtypes: list[pl.DataType], matcher: ColumnMatcher
) -> int | None:
    """The column whose cells are lists of objects that name an item, unless each row names one."""
    if "item" in matcher.roles_in(
        [n for n, d in zip(table.names, dtypes, strict=True) if d != pl.List]
    ):
        return None
    nested = {
        at: [name for f in fields for name in (f"{table.names[at]}.{f}", f)]
        for at, dtype in enumerate(dtypes)
        if (fields := _fields(_inner(dtype)))
    }
    for role in "item", "title":
        for at, names in nested.items():
            if role in matcher.roles_in(names):
                return at
    return (
        next(iter(nested))
        if len(nested) == 1 and "title" not in matcher.roles_in(table.names)
        else None
    )
