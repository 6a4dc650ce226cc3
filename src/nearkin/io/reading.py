"""Reading interactions, catalogs and lists of pairs from any source."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.data.catalog import Catalog
from nearkin.data.dataset import Data, Kind
from nearkin.data.ids import IdColumn
from nearkin.errors import DataError, SettingError
from nearkin.io.columns import ColumnMatcher
from nearkin.io.descriptions import availability, catalog_of, described
from nearkin.io.formats import matrices
from nearkin.io.interactions import check_ratings, filled_batches, read_interactions
from nearkin.io.options import ReadOptions
from nearkin.io.sources import opened
from nearkin.io.tables import InputTable, Projection, listed, quoted
from nearkin.io.values.ids import id_cells
from nearkin.text import counted

_TRIPLES = {"user": 0, "item": 1, "value": 2}


def read(
    source: Any,
    *,
    items: Any = None,
    kind: Kind | None = None,
    scale: tuple[float, float] | None = None,
    **options: Any,
) -> Data:
    """Read ratings or purchases.

    Parameters
    ----------
    source
        A path (CSV, TSV, `::`-separated, Parquet, xlsx or JSON Lines, gzipped or not), a pandas,
        Polars or Arrow table, a SciPy sparse matrix of users × items, or tuples of
        (user, item[, rating[, time]]).
    items
        A catalog of item, title and categories, in any of those forms.
    kind
        "ratings" or "events". By default, data with ratings are ratings unless all are 1.
    scale
        The lowest and the highest rating. A rating outside it is an error.
    user, item, rating, time, quantity, basket, title, categories
        A column's name, or its position from 0, where the usual names do not find it.
        "" leaves a column unread.
    layout
        "wide" for a grid with a row for each user and a column for each item.
    missing
        What marks an empty rating, quantity or time, such as 99 or "NA".
    date_format
        A format such as "%d/%m/%Y", or "unix" or "excel" for numbers.
    encoding, separator, decimal, header, sheet
        How a file is written, where that cannot be told from the file.
    """
    if isinstance(source, Data) and items is None and not (kind or scale or options):
        return source
    settled = ReadOptions.checked({"kind": kind, "scale": scale, **options})
    catalog = None if items is None else _catalog(items, ReadOptions(encoding=settled.encoding))
    data = _recast(source, settled) if isinstance(source, Data) else _interactions(source, settled)
    return data if catalog is None else _with_catalog(data, *catalog)


def _interactions(source: Any, options: ReadOptions) -> Data:
    if matrices.is_sparse(source):
        data = matrices.canonical_data(source, options)
        return data or read_interactions(matrices.entries_table(source), _TRIPLES, options)
    matcher = ColumnMatcher("interactions", options)
    with opened(source, matcher) as table:
        if options.layout != "wide":
            return read_interactions(table, matcher.find(table), options)
        data = read_interactions(matrices.long_table(table, matcher), _TRIPLES, options)
        return replace(data, report=replace(data.report, columns={}))


def _recast(data: Data, options: ReadOptions) -> Data:
    """Data that are already read, as another kind or on another scale."""
    for name, value in vars(options).items():
        if value is not None and name not in ("kind", "scale"):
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

    check_ratings(data.pairs.values, True, options, place)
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
    if len(data.catalog):
        catalog = data.catalog.updated(catalog)
    return data.with_catalog(catalog)


def read_catalog(source: Any, *, known: Any = None, **options: Any) -> Catalog:
    """Read items' titles, categories and availability, from any source or an {item: title} dict.

    `item=`, `title=`, `categories=` and `available=` choose columns, and the options for files are
    those of `read`. Of rows with the same item, the later one wins.
    """
    if "available" in options:
        options["catalog_available"] = options.pop("available")
    return _catalog(source, ReadOptions.checked(options))[0]


def _catalog(source: Any, options: ReadOptions) -> tuple[Catalog, list[str]]:
    """A catalog, and remarks on how it was read."""
    if isinstance(source, Catalog):
        return source, []
    matcher = ColumnMatcher("catalog", options)
    with opened(source, matcher) as table:
        columns = matcher.find(table)
        if len(columns) == 1 and len(table.names) > 1:
            raise DataError(
                f"Found no titles, categories or availability in {table.label}, whose columns are "
                f"{listed(table.names)}. Name one 'title', 'categories' or 'available', or use "
                "read_catalog(..., title=)."
            )
        items, parts = IdColumn(table.from_file), []
        for cells, place in filled_batches(table, Projection(list(columns.values()))):
            items.add(id_cells(cells[columns["item"]], place))
            part = {
                role: availability(cells[at], place)
                if role == "available"
                else described(cells[at])
                for role, at in columns.items()
                if role != "item"
            }
            parts.append(pl.DataFrame(part))
    ids, codes = items.finish()
    if not len(ids):
        raise DataError(f"No row of {table.label} has an item.")
    if "title" not in columns and len(columns) < len(table.names):
        table.remarks.append(f"No column of {table.label} is named as titles, such as 'title'.")
    frame = pl.DataFrame({"item": ids.take(codes), **pl.concat(parts).to_dict()})
    return catalog_of(frame), table.remarks


def read_pairs(source: Any, **options: Any) -> pl.DataFrame:
    """The user and item of every row, in input order. An empty cell is null."""
    if isinstance(source, Data):
        return source.to_frame().select("user", "item")
    if isinstance(source, list | tuple) and not source:
        return pl.DataFrame(schema={"user": pl.String, "item": pl.String})
    matcher = ColumnMatcher("pairs", ReadOptions.checked(options))
    if matrices.is_sparse(source):
        return _pairs(matrices.entries_table(source), _TRIPLES)
    with opened(source, matcher) as table:
        if matcher.options.layout == "wide":
            return _pairs(matrices.long_table(table, matcher), _TRIPLES)
        return _pairs(table, matcher.find(table))


def _pairs(table: InputTable, columns: dict[str, int]) -> pl.DataFrame:
    found = {role: IdColumn(table.from_file) for role in ("user", "item")}
    wanted = [columns[role] for role in found]
    for cells, place in filled_batches(table, Projection(wanted, ids=wanted)):
        for role, column in found.items():
            column.add(id_cells(cells[columns[role]], place))
    finished = {role: column.finish() for role, column in found.items()}
    return pl.DataFrame({role: ids.take(codes) for role, (ids, codes) in finished.items()})
