"""Users × items matrices: SciPy's sparse ones, and wide tables."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from nearkin.data.dataset import Data, scale_of
from nearkin.data.ids import Ids, id_series
from nearkin.errors import DataError
from nearkin.io.columns import ColumnMatcher, chosen, key
from nearkin.io.formats.frames import columns_table
from nearkin.io.headers import is_number
from nearkin.io.interactions import check_ratings, filled_batches
from nearkin.io.options import ReadOptions, option
from nearkin.io.tables import (
    Chunk,
    InputTable,
    Marks,
    Place,
    Projection,
    as_text,
    no_rows,
    positions,
    quoted,
    trimmed,
)
from nearkin.io.values.numbers import numbers
from nearkin.kernels.sparse import ONES, Sparse

_LABEL = "the matrix"
_CORNERS = {"", "id", "name", "index", "unnamed0"}


def is_sparse(source: object) -> bool:
    return hasattr(source, "tocoo") and hasattr(source, "nnz")


def canonical_data(matrix: Any, options: ReadOptions) -> Data | None:
    """Data straight from a matrix's arrays, unless an entry needs merging, dropping or blaming."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "iufb":
        raise DataError(f"A matrix must be users × items of real numbers, not {matrix!r}.")
    if not matrix.nnz:
        raise no_rows(_LABEL)
    compact = max(matrix.shape) <= 16 * matrix.nnz + 1_000_000
    if matrix.format not in ("csr", "csc") or not compact or not matrix.has_canonical_format:
        return None
    rows = matrix.tocsr()
    stored = rows.data[: rows.nnz]
    lowest, highest = float(stored.min()), float(stored.max())
    kind = options.kind or ("events" if lowest == highest == 1 else "ratings")
    if options.missing is not None or not -1e30 < lowest <= highest < 1e30:
        return None
    if kind == "events" and lowest <= 0:
        return None
    # The arrays are copied, as the caller may go on to change the matrix.
    values = ONES if kind == "events" and lowest == highest == 1 else stored.astype(np.float64)
    pairs = Sparse(rows.indptr.astype(np.int64), rows.indices[: rows.nnz].astype(np.int32))
    users, items = map(Ids.range, rows.shape)
    if kind == "events":
        return Data.from_pairs(users, items, pairs, kind, None, values if len(values) else None)
    try:
        check_ratings(np.array([lowest, highest]), False, options, str)
    except DataError:
        return None
    scale = options.scale or scale_of(np.array([lowest, highest]))
    return Data.from_pairs(users, items, pairs.with_values(values), kind, scale)


def entries_table(matrix: Any) -> InputTable:
    """A sparse matrix's stored entries, as rows of user, item and value."""
    entries = matrix.tocoo()
    table = columns_table([entries.row, entries.col, entries.data], ["user", "item", "value"])

    def batches(request: Projection) -> Iterator[Chunk]:
        for columns, _ in table.batches(request):
            yield Chunk(columns, partial(_entry, columns[0], columns[1]))

    return replace(table, label=_LABEL, batches=batches)


def _entry(users: pl.Series, items: pl.Series, row: int) -> str:
    return f"The matrix at [{users[int(row)]}, {items[int(row)]}]"


def long_table(wide: InputTable, matcher: ColumnMatcher) -> InputTable:
    """A grid's filled cells, as rows of user, item and value."""
    options = matcher.options
    batches = filled_batches(wide, Projection(range(len(wide.names))))
    first = next(batches)
    user_column = _user_column(wide, first, matcher)
    item_columns = [at for at in range(len(wide.names)) if at != user_column]
    if not item_columns:
        raise DataError(f"There is no column of an item in {wide.label}.")
    names = [wide.names[at] for at in item_columns] if wide.named else positions(len(item_columns))
    items = _item_ids(names, wide)
    marks = wide.marks if options.decimal or options.kind == "events" else Marks(thousands="")

    def long_batches(request: Projection) -> Iterator[Chunk]:
        done = 0
        for columns, place in chain([first], batches):
            height = len(columns[0])
            users = pl.Series(np.arange(done, done + height))
            users = users if user_column is None else id_series(columns[user_column])
            done += height
            where = partial(_cell, place, names, np.arange(height * len(names)), height)
            cells = _stacked([columns[at] for at in item_columns])
            values = numbers(cells, "rating", where, marks, options.missing)
            filled = np.flatnonzero(~np.isnan(values))
            filled = filled[np.argsort(filled % height, kind="stable")]
            rows = users[filled % height], items[filled // height], pl.Series(values[filled])
            yield Chunk(dict(enumerate(rows)), partial(_cell, place, names, filled, height))

    return replace(wide, names=["user", "item", "value"], named=True, batches=long_batches)


def _user_column(wide: InputTable, first: Chunk, matcher: ColumnMatcher) -> int | None:
    """The column of users' ids. Without one, rows are numbered."""
    if matcher.options.user is not None:
        return chosen(wide, "user", matcher.options.user) if matcher.options.user != "" else None
    name = wide.names[0]
    if wide.named and (
        key(name) in _CORNERS or "user" in matcher.roles_in(re.split(r"[/\\]", name))
    ):
        return 0
    cells = first.columns[0].head(1000)
    texts = trimmed(cells, "?", str(matcher.options.missing))
    if not cells.dtype.is_numeric() and not all(map(is_number, texts.drop_nulls())):
        return 0
    if wide.from_file or name != "0":
        wide.remarks.append(
            "The first column was read as an item, and rows are numbered from 0. If it holds "
            f"users' ids, pass {option('user', name)}."
        )
    return None


def _item_ids(names: list[str], wide: InputTable) -> pl.Series:
    items = pl.Series(names, dtype=pl.String).replace("", None)
    if len(twice := items.filter(items.is_duplicated()).drop_nulls()):
        raise DataError(f"Two columns of {wide.label} are named {quoted(twice[0])}.")
    integers = items.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(items) else items


def _stacked(columns: list[pl.Series]) -> pl.Series:
    """Columns one under another. NaN and "?" mark empty cells."""
    if all(column.dtype.is_numeric() for column in columns):
        return pl.concat([column.cast(pl.Float64) for column in columns]).fill_nan(None)
    return trimmed(pl.concat([as_text(column) for column in columns]), "?", "NaN", "nan")


def _cell(place: Place, names: list[str], cells: np.ndarray, height: int, at: int) -> str:
    column, row = divmod(int(cells[at]), height)
    return f"{place(row)}, column {quoted(names[column])}"
