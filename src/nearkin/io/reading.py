"""Reading interactions, catalogs and lists of pairs from any source."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.data.catalog import Catalog
from nearkin.data.dataset import Data, Kind
from nearkin.data.ids import IdColumn, Ids
from nearkin.data.report import NO_RATING, NO_USER
from nearkin.errors import DataError, QuestionError, SettingError
from nearkin.io.catalogs import catalog_from
from nearkin.io.checks import check_bounds
from nearkin.io.columns import ColumnMatcher
from nearkin.io.formats import matrices
from nearkin.io.interactions import read_interactions
from nearkin.io.layouts import LongTable, long_form
from nearkin.io.options import CATALOG, ReadOptions, option
from nearkin.io.sources import name_of, opened
from nearkin.io.tables import Projection, quoted
from nearkin.io.values.ids import id_cells
from nearkin.text import counted

_FOR_CATALOGS = ("item", "title", "categories", "available", "skip", "sheet", "member", "query")


def read(
    source: Any,
    *,
    items: Any = None,
    kind: Kind | None = None,
    scale: tuple[float, float] | None = None,
    **options: Any,
) -> Data:
    """Read ratings, purchases or other events.

    Parameters
    ----------
    source
        A file (CSV, TSV, `::`-separated, Parquet, xlsx or JSON; plain, gzipped or in a zip), a
        folder, glob or list of files, a pandas, Polars or Arrow table, a SciPy sparse matrix of
        users × items, or tuples of (user, item[, rating[, time]]). With `query=`, a database's URL
        or a dict of tables by name.
    items
        A catalog of item, title, categories and attributes, in any of those forms.
    kind
        "ratings" or "events". By default, data with ratings are ratings unless all are 1.
    scale
        The lowest and the highest rating. A rating outside it is an error.
    user, item, rating, time, quantity, basket, event
        A column's name, or its position from 0, where the usual names do not find it.
        "" leaves a column unread.
    options
        Any other field of `nearkin.io.options.ReadOptions`, such as `layout`, `events` or
        `date_format`. Where one is needed, the error names it.
    """
    data = read_rows(source, items=items, kind=kind, scale=scale, **options)
    if len(data) or isinstance(source, Data):
        return data
    message = f"There are no usable rows in {data.report.source or 'the table'}. "
    message += " ".join(data.report.notices[:2])
    if NO_RATING in data.report.skipped:
        advice = f"To read rows without ratings, pass {option('kind', 'events')}."
        raise QuestionError(f"{message} {advice}", kind=["events"])
    if NO_USER in data.report.skipped and "basket" in data.report.columns:
        advice = f"To let baskets stand in for users, pass {option('user', '')}."
        raise QuestionError(f"{message} {advice}", user=[""])
    raise DataError(message)


def read_rows(source: Any, *, items: Any = None, **options: Any) -> Data:
    """`read`, but rows that leave no pair, such as returns alone, are no error."""
    settled = ReadOptions.checked(options)
    for_catalog = {n: v for n, v in settled.given().items() if n.startswith(CATALOG)}
    if items is None and for_catalog:
        if not for_catalog.keys() & {"catalog_query", "catalog_sheet", "catalog_member"}:
            raise SettingError(
                f"{option(next(iter(for_catalog)))} needs a catalog: items= (--items)."
            )
        items = source  # The same database, workbook or archive holds both.
    data = _recast(source, settled) if isinstance(source, Data) else _interactions(source, settled)
    if items is None:
        return data
    shared = ReadOptions(encoding=settled.encoding, query_timeout=settled.query_timeout)
    return _with_catalog(data, *_catalog(items, replace(shared, **for_catalog), data.items))


def _interactions(source: Any, options: ReadOptions) -> Data:
    matcher = ColumnMatcher("interactions", options)
    if matrices.is_sparse(source):
        data = matrices.canonical_data(source, options)
        return data or read_interactions(_entries(source), matcher)
    with opened(source, matcher) as table:
        data = read_interactions(long_form(table, matcher), matcher)
    report = replace(data.report, source=name_of(source), header=tuple(table.header[:1000]))
    return replace(data, report=report)


def _entries(matrix: Any) -> LongTable:
    return LongTable(matrices.entries_table(matrix), matrices.TRIPLES, True)


def _recast(data: Data, options: ReadOptions) -> Data:
    """Data that are already read, as another kind or on another scale."""
    for name in options.given():
        if name not in ("kind", "scale") and not name.startswith(CATALOG):
            raise SettingError(f"{name}= is for reading a file or table, but these are read data.")
    if options.kind == "ratings" and data.kind == "events":
        raise DataError("These data are events, and have no ratings.")
    if options.kind == "events" and data.kind == "ratings":
        return Data.from_log(replace(data.log, value=None), "events", None, data.catalog)
    if options.scale is None or options.scale == data.scale:
        return data

    def place(at: int) -> str:
        user = data.users[int(data.pairs.indptr.searchsorted(at, "right")) - 1]
        return f"User {quoted(user)}, item {quoted(data.items[data.pairs.indices[at]])}"

    check_bounds(data.pairs.values, True, options, place)
    return replace(data, scale=options.scale)


def _with_catalog(data: Data, catalog: Catalog, remarks: list[str]) -> Data:
    """The catalog's entries, over any titles that the data supplied."""
    matched = np.count_nonzero(data.items.codes(catalog.frame["item"]) >= 0)
    if matched < min(data.n_items, len(catalog)) / 2:
        remarks.append(
            f"The catalog has only {matched:,} of the data's {counted(data.n_items, 'item')}. Its "
            f"ids are like {quoted(catalog.frame['item'][0])}, and the data's are like "
            f"{quoted(data.items[0])}."
        )
    data = replace(data, report=replace(data.report, remarks=(*data.report.remarks, *remarks)))
    return data.with_catalog(data.catalog.updated(catalog) if len(data.catalog) else catalog)


def read_catalog(source: Any, *, known: Ids | None = None, **options: Any) -> Catalog:
    """Read items' titles, categories, availability and attributes, or an {item: title} dict.

    `item=`, `title=`, `categories=` and `available=` choose columns, and the options for files are
    those of `read`. Of several columns of ids, the one that holds the `known` items is taken. Of
    rows with the same item, the later one wins.
    """
    options = {CATALOG * (name in _FOR_CATALOGS) + name: value for name, value in options.items()}
    return _catalog(source, ReadOptions.checked(options), known)[0]


def _catalog(source: Any, options: ReadOptions, known: Ids | None) -> tuple[Catalog, list[str]]:
    """A catalog, and remarks on how it was read."""
    if isinstance(source, Catalog):
        return source, []
    matcher = ColumnMatcher("catalog", options, known)
    with opened(source, matcher) as table:
        return catalog_from(table, matcher), table.remarks


def read_pairs(source: Any, **options: Any) -> pl.DataFrame:
    """The user and item of every row, in input order. An empty cell is null."""
    if isinstance(source, Data):
        return source.to_frame().select("user", "item")
    if isinstance(source, list | tuple) and not source:
        return pl.DataFrame(schema={"user": pl.String, "item": pl.String})
    matcher = ColumnMatcher("pairs", ReadOptions.checked(options))
    if matrices.is_sparse(source):
        return _pairs(_entries(source))
    with opened(source, matcher) as table:
        return _pairs(long_form(table, matcher))


def _pairs(long: LongTable) -> pl.DataFrame:
    table, columns, _ = long
    found = {role: IdColumn(table.from_file) for role in ("user", "item")}
    wanted = [columns[role] for role in found]
    for cells, place in table.filled_chunks(Projection(wanted, ids=wanted)):
        for role, column in found.items():
            column.add(id_cells(cells[columns[role]], place))
    finished = {role: column.finish() for role, column in found.items()}
    return pl.DataFrame({role: ids.take(codes) for role, (ids, codes) in finished.items()})
