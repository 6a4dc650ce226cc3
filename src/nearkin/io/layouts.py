"""Tables of any layout, as one row for each user and item."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from nearkin.data.ids import id_texts
from nearkin.io.checks import check_lists, split_lists
from nearkin.io.columns import ColumnMatcher, Roles, chosen
from nearkin.io.formats import matrices
from nearkin.io.nesting import exploded
from nearkin.io.options import option
from nearkin.io.tables import Chunk, InputTable, Projection, as_text


class LongTable(NamedTuple):
    table: InputTable
    columns: Roles
    grid: bool = False


def long_form(table: InputTable, matcher: ColumnMatcher) -> LongTable:
    """The table, laid out as the options say or as its cells show."""
    layout, mark = matcher.options.layout, matcher.options.list_separator
    if layout == "baskets":
        return _baskets(table, matcher)
    found = {} if layout == "wide" else matcher.find(table)
    if layout is None and found.keys() <= {"user"} and matrices.is_grid(table):
        layout = "wide"
        table.remarks.append(
            f"{table.label} was read as a grid of users × items. If it is none, pass "
            f"{option('layout', 'long')}."
        )
    if layout == "wide":
        return LongTable(matrices.long_table(table, matcher), matrices.TRIPLES, True)
    if "item" in found:
        cells = table.sample(found["item"])
        if _are_lists(cells):
            table = exploded(table, found["item"], _as_lists)
        elif mark:
            table = exploded(table, found["item"], lambda c: split_lists(as_text(c), mark))
        elif mark is None and matcher.purpose == "interactions":
            check_lists(cells, table)
    return LongTable(table, matcher.completed(table, found))


def _are_lists(cells: pl.Series) -> bool:
    if cells.dtype == pl.Object:
        return all(isinstance(cell, list | None) for cell in cells) and any(cells)
    return cells.dtype == pl.List


def _as_lists(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.Object:
        return cells
    lists = (cell if isinstance(cell, list) else [cell] for cell in cells)
    return pl.Series([id_texts(each) for each in lists], dtype=pl.List(pl.String))


def _baskets(table: InputTable, matcher: ColumnMatcher) -> LongTable:
    """Each row's cells are a basket's items, but for those that say whose it is and when."""
    given = matcher.given()
    found = {r: chosen(table, f"for the {r}", name) for r, name in given.items() if name != ""}
    found = matcher.find(table) if table.named else found
    others = {role: at for role, at in found.items() if role in ("user", "basket", "time")}
    items = [at for at in matcher.unskipped(table) if at not in others.values()]
    if not items:
        matcher.completed(table, others)

    marks = [] if matcher.options.missing is None else [str(matcher.options.missing)]

    def lists(columns: list[pl.Series]) -> pl.Series:
        columns = [_as_lists(c) if _are_lists(c) else id_texts(c) for c in columns]
        empty = pl.lit([], pl.List(pl.String))
        frame = pl.DataFrame({str(at): cells for at, cells in enumerate(columns)})
        frame = frame.with_columns(pl.col(pl.List(pl.String)).fill_null(empty))
        kept = pl.element().is_not_null() & ~pl.element().is_in(marks)
        return frame.select(pl.concat_list(pl.all()).list.filter(kept)).to_series()

    def chunks(projection: Projection) -> Iterator[Chunk]:
        for chunk in table.chunks(Projection([*items, *others.values()])):
            columns = {at: chunk.columns[at] for at in others.values()}
            columns[items[0]] = lists([chunk.columns[at] for at in items])
            yield chunk._replace(columns=columns)

    def sample(at: int) -> pl.Series:
        return lists(list(map(table.sample, items))) if at == items[0] else table.sample(at)

    counts = sample(items[0]).list.len() - 1
    if table.named and len(items) > 1 and matrices.holds_counts(table, items[0], counts):
        del items[0]
    names = ["every cell" if at == items[0] else name for at, name in enumerate(table.names)]
    joined = replace(table, names=names, chunks=chunks, sample=sample)
    long = exploded(joined, items[0], lambda cells: cells)
    return LongTable(long, matcher.completed(long, others | {"item": items[0]}))
