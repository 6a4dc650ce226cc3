"""Users × items matrices: SciPy's sparse ones, and wide tables."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nearkin.data.dataset import Data, scale_of
from nearkin.data.ids import Ids, id_series
from nearkin.errors import DataError
from nearkin.io.checks import check_bounds, check_counts, check_grid, check_scale
from nearkin.io.columns import ColumnMatcher, chosen
from nearkin.io.formats.frames import columns_table
from nearkin.io.headers import is_number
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
from nearkin.io.vocabulary import CORNERS, key, ranks
from nearkin.kernels.sparse import ONES, Sparse

_LABEL = "the matrix"
TRIPLES = {"user": 0, "item": 1, "value": 2}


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
        check_bounds(np.array([lowest, highest]), False, options, str)
        if options.kind is None and lowest > 0:
            check_counts(values, highest, _LABEL)
        if not options.scale:
            check_scale(values, (lowest, highest), str, zeros=False)
    except DataError:
        return None
    scale = options.scale or scale_of(np.array([lowest, highest]))
    return Data.from_pairs(users, items, pairs.with_values(values), kind, scale)


def entries_table(matrix: Any) -> InputTable:
    """A sparse matrix's stored entries, as rows of user, item and value."""
    entries = matrix.tocoo()
    table = columns_table([entries.row, entries.col, entries.data], ["user", "item", "value"])

    def chunks(projection: Projection) -> Iterator[Chunk]:
        for columns, _ in table.chunks(projection):
            yield Chunk(columns, partial(_entry, columns[0], columns[1]))

    return replace(table, label=_LABEL, chunks=chunks)


def _entry(users: pl.Series, items: pl.Series, row: int) -> str:
    return f"The matrix at [{users[int(row)]}, {items[int(row)]}]"


def is_grid(table: InputTable) -> bool:
    """Whether a table plainly is one: a row for each user, and ratings with gaps in all else."""
    if not table.named or len(table.names) < 4 or not _is_corner(table.names[0]):
        return False
    users = table.texts(0)
    if users.has_nulls() or users.is_duplicated().any():
        return False
    cells = _stacked([table.sample(at).head(100) for at in range(1, min(len(table.names), 1000))])
    ratings = trimmed(cells).str.replace(",", ".").cast(pl.Float64, strict=False).abs()
    return 0 < cells.null_count() == ratings.null_count() < len(cells) and (ratings <= 10).all()


def _is_corner(name: str) -> bool:
    return key(name) in CORNERS or "user" in ranks(re.split(r"[/\\]", name)[0], "pairs")


def long_table(wide: InputTable, matcher: ColumnMatcher) -> InputTable:
    """A grid's filled cells, as rows of user, item and value."""
    options, columns = matcher.options, matcher.unskipped(wide)
    marks = wide.marks if options.decimal or options.kind == "events" else Marks(thousands="")
    user_column = _user_column(wide, columns, matcher) if columns else None
    item_columns = [at for at in columns if at != user_column]
    if user_column is None and len(item_columns) > 2 and _leads_with_counts(wide, columns, matcher):
        del item_columns[0]
    elif user_column is None and item_columns and options.user is None and not options.skip:
        _remark_on_first(wide, item_columns[0])
    if not item_columns:
        raise DataError(f"There is no column of an item in {wide.label}.")
    names = [wide.names[at] for at in item_columns] if wide.named else positions(len(item_columns))
    items = _item_ids(names, wide)

    def chunks(projection: Projection) -> Iterator[Chunk]:
        done = 0
        for chunk in wide.filled_chunks(Projection(sorted({*columns, user_column or columns[0]}))):
            height, place = chunk.height, chunk.place
            users = pl.Series(np.arange(done, done + height))
            users = users if user_column is None else id_series(chunk.columns[user_column])
            where = partial(_cell, place, names, np.arange(height * len(names)), height)
            cells = _stacked([chunk.columns[at] for at in item_columns])
            values = numbers(cells, "rating", where, marks, options.missing)
            if options.kind == "events":
                values = np.where(values == 0, np.nan, values)
            elif not done and options.missing is None and not options.scale:
                check_grid(values, wide.label)
            done += height
            filled = np.flatnonzero(~np.isnan(values))
            filled = filled[np.argsort(filled % height, kind="stable")]
            rows = users[filled % height], items[filled // height], pl.Series(values[filled])
            yield Chunk(dict(enumerate(rows)), partial(_cell, place, names, filled, height))

    return replace(wide, names=list(TRIPLES), named=True, chunks=chunks)


def _user_column(wide: InputTable, columns: list[int], matcher: ColumnMatcher) -> int | None:
    """The column of users' ids. Without one, rows are numbered."""
    if (given := matcher.options.user) is not None:
        return chosen(wide, "for the user", given) if given != "" else None
    if wide.named and _is_corner(wide.names[columns[0]]):
        return columns[0]
    cells = wide.sample(columns[0]).head(1000)
    texts = trimmed(cells, "?", str(matcher.options.missing))
    worded = not cells.dtype.is_numeric() and cells.dtype != pl.Boolean
    return columns[0] if worded and not all(map(is_number, texts.drop_nulls())) else None


def _leads_with_counts(wide: InputTable, columns: list[int], matcher: ColumnMatcher) -> bool:
    rest = [wide.sample(at).head(100) for at in columns[1:]]
    cells = trimmed(_stacked(rest), str(matcher.options.missing))
    marked = cells.cast(pl.Float64, strict=False) == pl.Series([str(matcher.options.missing)]).cast(
        pl.Float64, strict=False
    )
    filled = (cells.is_not_null() & ~marked.fill_null(False)).to_numpy().reshape(len(rest), -1)
    return holds_counts(wide, columns[0], pl.Series(filled.sum(axis=0)))


def holds_counts(table: InputTable, at: int, counts: pl.Series) -> bool:
    """Whether a column only counts its row's other cells, which a notice then says."""
    stated = table.texts(at).head(len(counts)).cast(pl.Float64, strict=False)
    if len(counts) < 4 or counts.n_unique() < 2 or not stated.eq_missing(counts).all():
        return False
    table.remarks.append(
        f"The column {quoted(table.names[at])} counts the cells of each row, and was left unread."
    )
    return True


def _remark_on_first(wide: InputTable, at: int) -> None:
    name = wide.names[at]
    if wide.from_file or name != "0":
        ids = (
            ""
            if wide.texts(at).is_duplicated().any()
            else f" If it holds users' ids, pass {option('user', name)}."
        )
        wide.remarks.append(
            f"The first column was read as an item, and rows are numbered from 0.{ids} To leave it "
            f"unread, pass {option('skip', name)}."
        )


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
