"""Several files as one table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import PurePath

import polars as pl

from nearkin.errors import QuestionError
from nearkin.io.columns import ColumnMatcher
from nearkin.io.options import option
from nearkin.io.tables import Chunk, InputTable, Projection, listed, no_rows
from nearkin.io.vocabulary import key


def with_constants(table: InputTable, constants: dict[str, str | None]) -> InputTable:
    """The table with the columns that its folders name, and that it lacks."""
    added = {name: value for name, value in constants.items() if name not in table.names}
    if not added or not table.named:
        return table
    values, count = list(added.values()), len(added)

    def repeated(at: int, height: int) -> pl.Series:
        return pl.repeat(values[at], height, dtype=pl.String, eager=True)

    def own(columns: Iterator[int]) -> list[int]:
        return [at - count for at in columns if at >= count]

    def chunks(projection: Projection) -> Iterator[Chunk]:
        columns, numbers, ids = (own(iter(each)) for each in projection)
        for chunk in table.chunks(Projection(columns or [0], numbers, ids)):
            yield chunk._replace(
                columns={
                    at: repeated(at, chunk.height) if at < count else chunk.columns[at - count]
                    for at in projection.columns
                }
            )

    def sample(at: int) -> pl.Series:
        return repeated(at, len(table.sample(0))) if at < count else table.sample(at - count)

    record = None if table.record is None else table.record + count
    return replace(table, names=[*added, *table.names], chunks=chunks, sample=sample, record=record)


def check_alike(parts: Iterator[InputTable], files: list[str], matcher: ColumnMatcher) -> None:
    """Ask which files are meant, unless these are parts of one table."""
    first = next(parts, None)
    for part in parts:
        assert first is not None
        _places(part, first, [], files, matcher)


def _places(
    part: InputTable, first: InputTable, wanted: list[int], files: list[str], matcher: ColumnMatcher
) -> dict[int, int]:
    """Where a part has the first part's columns."""
    if part.names == first.names:
        return {at: at for at in wanted}
    found = {key(name): at for at, name in reversed(list(enumerate(part.names)))}
    found |= {name: at for at, name in enumerate(part.names)}
    moved = {at: found.get(first.names[at], found.get(key(first.names[at]), -1)) for at in wanted}
    alike = matcher.roles_in(part.header) == matcher.roles_in(first.header)
    if part.named and first.named and alike and -1 not in moved.values():
        return moved
    keyword = matcher.keyword("member")
    raise QuestionError(
        f"{part.label} has the columns {listed(part.header)}, but {first.label} has "
        f"{listed(first.header)}. Files that are read together must be parts of one table. Choose "
        f"among {_listed(files)} with {option(keyword)}, or give them names and join them with "
        f"{option('query')}.",
        **{keyword: files[:100]},
    )


def _listed(files: list[str]) -> str:
    return listed([PurePath(file).name for file in files])


def concatenated(
    parts: Iterator[InputTable], label: str, files: list[str], matcher: ColumnMatcher
) -> InputTable:
    """One table from parts that have the same columns, in any order."""
    first = next((part for part in parts if len(part.sample(0))), None)
    if first is None:
        raise no_rows(label)

    def chunks(projection: Projection) -> Iterator[Chunk]:
        records = 0
        for part in chain([first], parts):
            at, done = _places(part, first, list(projection.columns), files, matcher), records
            moved = Projection(*([at[column] for column in each] for each in projection))
            for columns, place in part.chunks(moved):
                cells = {column: columns[at[column]] for column in projection.columns}
                if first.record in cells and len(cells[first.record]):
                    cells[first.record] = cells[first.record] + done
                    records = cells[first.record][-1]
                yield Chunk(cells, place)
            table.remarks.extend(part.remarks if len(table.remarks) < 20 else ())
            table.skipped.update(Counter(table.skipped) + Counter(part.skipped))

    remarks = [f"Read {len(files):,} files as one table: {_listed(files)}."] * (len(files) > 1)
    table = replace(first, label=label, chunks=chunks, remarks=remarks, skipped={})
    return table
