"""Tables that are Python objects: frames, arrays, dicts and tuples."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import DataError
from nearkin.io.checks import check_array
from nearkin.io.columns import ColumnMatcher
from nearkin.io.nesting import flattened
from nearkin.io.tables import (
    CHUNK_ROWS,
    SAMPLE_ROWS,
    WIDE_HINT,
    Chunk,
    InputTable,
    Projection,
    no_rows,
    positions,
    quoted,
)

# Polars refuses a whole table in which any column has a zone like +05:30, and this is its only
# switch for that. The instants are still right, and `plain` drops the zone.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_LABEL = "the table"
_SOURCES = "a path, a pandas, Polars or Arrow table, a SciPy sparse matrix, or a list of tuples"

Slicer = Callable[[int, int, int], pl.Series]  # From a column, a first row and an end.


def object_table(source: Any, matcher: ColumnMatcher) -> InputTable:
    """The table that a Python object holds."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame | pandas.Series):
        return _pandas_table(pandas.DataFrame(source), matcher)
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame) or hasattr(source, "__arrow_c_stream__"):
        frame = source if isinstance(source, pl.DataFrame) else pl.DataFrame(source)
        named = frame.columns != [f"column_{at}" for at in range(frame.width)]
        table = columns_table(frame.get_columns(), frame.columns if named else None)
        return flattened(table, frame.dtypes, matcher)
    if isinstance(source, np.ndarray) and source.dtype.names:
        source = {name: source[name] for name in source.dtype.names}
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return _array_table(source if np.ma.isMaskedArray(source) else np.asarray(source), matcher)
    if isinstance(source, Mapping):
        return _mapping_table(source, matcher)
    if isinstance(source, Iterable) and not isinstance(source, bytes | bytearray):
        return _rows_table(source if isinstance(source, list) else list(source), matcher)
    raise DataError(f"Cannot read data from {type(source).__name__}. Give {_SOURCES}.")


def columns_table(columns: Sequence[Any], names: Sequence[object] | None) -> InputTable:
    """A table of equally long lists, arrays or Polars columns."""
    if len(set(map(len, columns))) > 1:
        raise DataError(f"The columns of {_LABEL} differ in length.")
    length = len(columns[0]) if columns else 0
    return _table(names, len(columns), length, lambda at, a, b: column_of(columns[at][a:b]))


def _table(names: Sequence[object] | None, width: int, length: int, slicer: Slicer) -> InputTable:
    if not length or not width:
        raise no_rows(_LABEL)

    def chunks(projection: Projection) -> Iterator[Chunk]:
        for start in range(0, length, CHUNK_ROWS):

            def place(row: int, start: int = start) -> str:
                return f"Row {start + row:,} (counting from 0)"

            yield Chunk(
                {at: slicer(at, start, start + CHUNK_ROWS) for at in projection.columns}, place
            )

    texts = positions(width) if names is None else [str(name).strip() for name in names]
    return InputTable(
        _LABEL, texts, chunks, lambda at: slicer(at, 0, SAMPLE_ROWS), named=names is not None
    )


def column_of(values: Any) -> pl.Series:
    """A column of one type where the values have one, else of the objects as they are."""
    if isinstance(values, pl.Series):
        return plain(values)
    if np.ma.isMaskedArray(values):
        at = pl.Series(np.arange(len(values))).set(pl.Series(np.ma.getmaskarray(values)), None)
        return column_of(values.data).gather(at)
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "iufbM":
        return pl.Series(values.astype("M8[us]") if values.dtype.kind == "M" else values)
    values = values.tolist() if isinstance(values, np.ndarray) else list(values)
    types = set(map(type, values)) - {type(None)}
    for kind, dtype in (
        (int, pl.Int64),
        (float, pl.Float64),
        (str, pl.String),
        (bool, pl.Boolean),
        (bytes, pl.Binary),
    ):
        if types <= {kind}:
            try:
                return plain(pl.Series(values, dtype=dtype))
            except (OverflowError, TypeError, UnicodeError):
                break  # The reader of the column's role deals with these one by one.
    return pl.Series(values, dtype=pl.Object)


def plain(cells: pl.Series) -> pl.Series:
    """A column with times in UTC and bytes as text. Sixteen are a UUID, as Arrow holds one."""
    if cells.dtype == pl.Extension:
        cells = cells.ext.storage()
    if isinstance(zoned := cells.dtype, pl.Datetime) and zoned.time_zone:
        return cells.to_physical().cast(pl.Datetime(zoned.time_unit, "UTC"))
    if cells.dtype != pl.Binary:
        return cells
    if not (cells.bin.size() == 16).all() or _is_ascii(cells):
        with suppress(pl.exceptions.PolarsError):
            return cells.cast(pl.String)
    return cells.bin.encode("hex").str.replace(
        r"^(.{8})(.{4})(.{4})(.{4})(.{12})$", "$1-$2-$3-$4-$5"
    )


def _is_ascii(cells: pl.Series) -> bool:
    return bool(cells.head(100).bin.encode("hex").str.contains(r"^([2-7].)*$").all())


def _pandas_table(frame: Any, matcher: ColumnMatcher) -> InputTable:
    names, index = list(frame.columns), frame.index
    columns = [frame.iloc[:, at] for at in range(len(names))]
    wide = matcher.options.layout == "wide"
    named = wide or names != list(range(len(names)))
    if wide:
        numbered = index.name is None and type(index).__name__ == "RangeIndex"
        if (
            not numbered
            and matcher.options.user is None
            and "user" not in _first_roles(names, matcher)
        ):
            names, columns = ["user", *names], [index.to_series(), *columns]
    elif named:
        levels = [name for name in index.names if name is not None and name not in names]
        names += levels
        columns += [index.get_level_values(name).to_series() for name in levels]

    def slicer(at: int, start: int, stop: int) -> pl.Series:
        return _from_pandas(columns[at].iloc[start:stop])

    return _table(names if named else None, len(names), len(frame), slicer)


def _first_roles(names: list[object], matcher: ColumnMatcher) -> set[str]:
    return matcher.roles_in([str(name) for name in names[:1]])


def _from_pandas(column: Any) -> pl.Series:
    """A pandas column, in which NaN means an empty cell."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufbM":
        values = column_of(column.to_numpy())
        return values.fill_nan(None) if values.dtype.is_float() else values
    if str(column.dtype).startswith("period"):
        return _from_pandas(column.dt.to_timestamp())
    if "pyarrow" in sys.modules and column.dtype != object:
        try:
            return plain(pl.Series(pl.from_pandas(column)))
        except (TypeError, ValueError):
            pass  # Arrow has no type for a column such as categories of mixed types.
    return column_of(column.astype(object).where(column.notna(), None).tolist())


def _array_table(array: np.ndarray, matcher: ColumnMatcher) -> InputTable:
    table = columns_table(list(array.T), None)
    if matcher.purpose == "interactions" and matcher.options.layout is None and array.shape[1] > 2:
        check_array(array)
        table.remarks.append(f"The array's rows were read as (user, item, value). {WIDE_HINT}")
    return table


def _mapping_table(source: Mapping[Any, Any], matcher: ColumnMatcher) -> InputTable:
    """Columns by name, each user's history, or each item's title."""
    values = list(source.values())
    if matcher.purpose == "catalog" and all(isinstance(value, str | None) for value in values):
        return columns_table([list(source), values], ["item", "title"])
    if all(isinstance(value, Mapping) for value in values):
        if matcher.roles_in([str(name) for name in source]) >= _needed(
            matcher
        ):  # As pandas writes.
            rows = list(dict.fromkeys(row for column in values for row in column))
            return columns_table([list(map(column.get, rows)) for column in values], list(source))
        if matcher.purpose == "catalog":
            return _rows_table([{**entry, "item": item} for item, entry in source.items()], matcher)
        rows = [(user, *entry) for user, history in source.items() for entry in history.items()]
        return _rows_table(rows, matcher)
    if any(isinstance(value, str | Mapping) or not isinstance(value, Iterable) for value in values):
        raise DataError("A dict must map column names to lists, or users to {item: rating}.")
    columns = [v if isinstance(v, pl.Series | np.ndarray | list) else _listed(v) for v in values]
    return columns_table(columns, list(source))


def _needed(matcher: ColumnMatcher) -> set[str]:
    return {"item"} if matcher.purpose == "catalog" else {"user", "item"}


def _listed(values: Any) -> Any:
    return _from_pandas(values) if hasattr(values, "iloc") else list(values)


def _rows_table(rows: list[Any], matcher: ColumnMatcher) -> InputTable:
    types = set(map(type, rows))
    if rows and all(issubclass(kind, Mapping) for kind in types):
        if matcher.purpose != "catalog" and _nests_items(rows[0], matcher):
            return object_table(_nested_frame(rows), matcher)
        names = list(dict.fromkeys(name for row in rows for name in row))
        return _table(names, len(names), len(rows), lambda at, a, b: _cells(rows[a:b], names[at]))
    strays = {kind for kind in types if not issubclass(kind, tuple | list | np.ndarray)}
    if strays := {kind for kind in strays if not hasattr(kind, "_fields")}:
        at = next(at for at, row in enumerate(rows) if type(row) in strays)
        raise DataError(
            f"Row {at:,} (counting from 0) is {quoted(rows[at])}, where a tuple such as "
            "(user, item, rating) was expected."
        )
    lengths = set(map(len, rows))
    width = max(lengths, default=0)
    if len(lengths) > 1:
        rows = [(*row, *[None] * (width - len(row))) for row in rows]
    fields = getattr(rows[0], "_fields", None) if rows else None
    usual = fields and matcher.roles_in(fields) & {"user", "item"}

    def slicer(at: int, start: int, stop: int) -> pl.Series:
        return column_of([row[at] for row in rows[start:stop]])

    return _table(fields if usual else None, width, len(rows), slicer)


def _nests_items(row: Mapping[Any, Any], matcher: ColumnMatcher) -> bool:
    """Whether a record holds a list of records, and no item of its own."""
    flat = [
        str(k) for k, v in row.items() if not (isinstance(v, list) and v and isinstance(v[0], dict))
    ]
    return len(flat) < len(row) and "item" not in matcher.roles_in(flat)


def _nested_frame(rows: list[Any]) -> pl.DataFrame:
    try:
        return pl.from_dicts(rows, infer_schema_length=None)
    except (pl.exceptions.PolarsError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise DataError(f"The records do not share one shape: {cause}") from error


def _cells(rows: list[Mapping[Any, Any]], name: object) -> pl.Series:
    return column_of([row.get(name) for row in rows])
