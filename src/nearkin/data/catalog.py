"""What is known about items: titles, categories, availability and attributes."""

import re
import threading
from collections.abc import Callable, Iterable
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data import limits
from nearkin.data.features import Features, describing
from nearkin.data.ids import Codes, id_spelling, id_texts
from nearkin.data.search import TitleIndex
from nearkin.errors import DataError, TooLargeError
from nearkin.forks import require_polars
from nearkin.lazy import lazy

AttributeKind = Literal["number", "date", "text"]
Labels = tuple[Codes, list[str]]
Derived = TypeVar("Derived")

SCHEMA = pl.Schema(
    {
        "item": pl.String(),
        "title": pl.String(),
        "categories": pl.List(pl.String),
        "available": pl.Boolean(),
    }
)
_DATE = pl.Datetime("us", "UTC")
_KINDS: dict[pl.DataType, AttributeKind] = {
    pl.Float64(): "number",
    _DATE: "date",
    pl.String(): "text",
}
_STOCK = re.compile(
    r"(variant|total|current|available)?(units|qty|quantity)?(in)?(stock|inventory|onhand)"
    r"(qty|quantity|level|count|onhand|available)?"
    r"|qty|available(units|qty|quantity)|(units|qty|quantity)available"
)


def is_stock(name: str) -> bool:
    """Whether an attribute of this name counts the units in stock."""
    return _STOCK.fullmatch(re.sub(r"[\W_]", "", name.lower())) is not None


class _Once(Generic[Derived]):
    """A value that is built once, by the first to ask of all the catalogs that share it."""

    def __init__(self) -> None:
        self._value: Derived | None = None
        self.earlier: Derived | None = None  # What it may be built from.
        self._lock = threading.Lock()

    @property
    def latest(self) -> Derived | None:
        return self._value or self.earlier

    def get(self, build: Callable[[Derived | None], Derived]) -> Derived:
        if self._value is None:
            with self._lock:
                if self._value is None:
                    self._value, self.earlier = build(self.earlier), None
        return self._value


class Catalog:
    """One row for each described item, which need not have any interaction. It never changes.

    `available` is null where nothing was stated, and such an item may be listed. Any column
    beyond item, title, categories and available is an attribute: numbers, dates or text.
    """

    def __init__(self, frame: pl.DataFrame | None = None) -> None:
        """`frame` has an `item` column. Of two rows for one item, the later one's cells win."""
        blank = pl.DataFrame(schema=SCHEMA)
        self.columns = blank.to_dict()  # An update shares those that it leaves alone.
        self._index, self._features = _Once[TitleIndex](), _Once[Features]()
        self._labels: dict[str, Labels] = {}
        if frame is not None:
            whole = pl.concat([blank, _tidied(frame)], how="diagonal").rechunk()
            self.columns = {column.name: _completed(column) for column in whole}

    @classmethod
    def of_columns(cls, columns: dict[str, pl.Series]) -> "Catalog":
        """From another catalog's columns, as they are."""
        catalog = cls()
        catalog.columns = columns
        return catalog

    def __len__(self) -> int:
        return len(self.columns["item"])

    def __repr__(self) -> str:
        return f"Catalog({len(self):,} items)"

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalog.of_columns, (self.columns,)

    @lazy
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.columns)

    @lazy
    def attributes(self) -> dict[str, AttributeKind]:
        """Each attribute's name and kind."""
        return {n: _KINDS[column.dtype] for n, column in self.columns.items() if n not in SCHEMA}

    @lazy
    def categories(self) -> list[str]:
        """All category names, sorted."""
        return sorted(self.labels("categories")[1])

    @property
    def index(self) -> TitleIndex:
        """For searching the titles."""
        return self._index.get(lambda _: TitleIndex(self.columns["title"]))

    @property
    def features(self) -> Features:
        """For comparing items. Like the index, they outlast a change of stock or price."""
        return self._features.get(lambda earlier: Features(self.columns, earlier))

    def labels(self, name: str) -> Labels:
        """A code for each text of a column, whatever its case, and each code's first spelling.

        Null has the code -1. For categories, the texts are those of all rows in turn.
        """
        if name not in self._labels:
            self._labels[name] = _labelled(self.columns[name])
        return self._labels[name]

    def updated(self, changes: "pl.DataFrame | Catalog") -> "Catalog":
        """A catalog with these rows changed, or added at the end; this one if nothing differs.

        A null or absent cell changes nothing. In a frame, empty text or an empty list clears one.
        """
        require_polars("Changing a catalog")
        if isinstance(changes, Catalog):
            names = pl.col("categories")
            changes = changes.frame.with_columns(pl.when(names.list.len() > 0).then(names))
        else:
            changes = _tidied(changes)
        rows, added = self._places(changes["item"])
        columns = dict(self.columns)
        for name in changes.columns:
            if name not in columns and changes[name].null_count() < len(changes):
                columns[name] = changes[name].clear(len(self))
        _check_width(len(columns))
        if len(added):
            for name, column in columns.items():
                more = added if name == "item" else _completed(column.clear(len(added)))
                columns[name] = pl.concat([column, more], rechunk=True)
        for name in columns.keys() & set(changes.columns) - {"item"}:
            stated = changes[name].is_not_null()
            cells = _completed(_conformed(changes[name], columns[name].dtype, changes["item"]))
            columns[name] = _with_cells(columns[name], rows.filter(stated), cells.filter(stated))
        if all(column is self.columns.get(name) for name, column in columns.items()):
            return self
        return self.successor(columns, added)

    def successor(self, columns: dict[str, pl.Series], added: pl.Series) -> "Catalog":
        """The catalog of these columns, which keeps all that was derived from unchanged ones."""
        catalog = Catalog.of_columns(columns)
        if "_rows" in self.__dict__:
            places = dict(zip(added, range(len(self), len(catalog)), strict=True))
            catalog._rows = self._rows | places if places else self._rows
        changed = {n: column for n, column in columns.items() if column is not self.columns.get(n)}
        catalog._labels = {n: kept for n, kept in self._labels.copy().items() if n not in changed}
        if "title" not in changed:
            catalog._index = self._index
        if changed.keys() & {"title", "categories"} or describing(changed):
            catalog._features.earlier = self._features.latest
        else:
            catalog._features = self._features
        return catalog

    def _places(self, items: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The row that each of these distinct items has or will have, and the new ones."""
        found = self.columns["item"].is_in(items.implode()).arg_true()
        known = self.columns["item"].gather(found)
        added = items.filter(~items.is_in(known.implode()))
        rows = np.concatenate([found.to_numpy(), np.arange(len(added)) + len(self)])
        return items.replace_strict(pl.concat([known, added]), pl.Series(rows)), added

    @lazy
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.columns["item"].to_list(), range(len(self)), strict=True))

    def row(self, id: object) -> int:
        """The item's position, or -1 if it is not described."""
        return self._rows.get(id_spelling(id), -1)

    def title(self, id: object) -> str | None:
        """One item's title."""
        row = self.row(id)
        return None if row < 0 else self.columns["title"][row]

    def entries(self, ids: Iterable[Any]) -> list[dict[str, Any]]:
        """The rows of those items that are described, without the attributes that they lack."""
        return [self.entry(row) for row in map(self.row, ids) if row >= 0]

    def entry(self, row: int) -> dict[str, Any]:
        cells = self.frame.row(row, named=True)
        return {name: cell for name, cell in cells.items() if name in SCHEMA or cell is not None}

    def describes_as(self, other: "Catalog") -> bool:
        """Whether one was updated from the other, in nothing that `features` depend on."""
        return self._features is other._features


def as_floats(column: pl.Series) -> NDArray[np.float64]:
    """An attribute's numbers, or its dates in Unix seconds, with NaN for null."""
    if column.dtype == _DATE:
        return np.asarray(column.to_physical().to_numpy() / 1e6)
    return column.to_numpy()


def _check_width(columns: int) -> None:
    if columns - len(SCHEMA) > limits.ATTRIBUTES:
        raise TooLargeError(f"A catalog can have at most {limits.ATTRIBUTES:,} attributes.")


def _tidied(frame: pl.DataFrame) -> pl.DataFrame:
    """The given columns in the catalog's types, with null for what is not stated."""
    if "item" not in frame.columns:
        raise DataError("A catalog needs a column 'item'.")
    _check_width(len({*frame.columns, *SCHEMA}))
    columns = {column.name: _typed(column) for column in frame}
    for name, column in list(columns.items()):
        if column.dtype == pl.Float64 and is_stock(name):
            stated = columns.get("available")
            columns["available"] = column > 0 if stated is None else stated.fill_null(column > 0)
    frame = pl.DataFrame(columns).drop_nulls("item")
    if frame["item"].n_unique() < len(frame):
        frame = frame.group_by("item", maintain_order=True).agg(pl.all().drop_nulls().last())
    return frame


def _typed(cells: pl.Series) -> pl.Series:
    name = cells.name
    if name == "item":
        return id_texts(cells)
    if name == "available":
        return cells.cast(pl.Boolean)
    if name not in SCHEMA and cells.dtype.is_numeric():
        cells = cells.cast(pl.Float64)
        return cells.set(~cells.is_finite(), None)
    if name not in SCHEMA and cells.dtype in (pl.Date, pl.Datetime):
        return cells.dt.epoch("us").cast(_DATE)
    if cells.dtype.is_nested():
        cells = cells.cast(pl.List(pl.String)).list.join("|")
    texts = cells.cast(pl.String).str.strip_chars()
    if name != "categories":
        return texts
    names = pl.first().str.replace_all(r"\s*\|[\s|]*", "|").str.strip_chars("|")
    lists = pl.when(names == "").then([]).otherwise(names.str.split("|"))
    return texts.to_frame().select(lists.cast(SCHEMA[name])).to_series()


def _completed(cells: pl.Series) -> pl.Series:
    """Cells as a catalog holds them, where clearing and silence look the same."""
    if cells.dtype == pl.String:
        return cells.replace("", None)
    return cells.fill_null([]) if cells.dtype == pl.List else cells


def _conformed(cells: pl.Series, dtype: pl.DataType, items: pl.Series) -> pl.Series:
    """An attribute's new cells in the type that it has. One stray cell must not change that."""
    if cells.dtype == dtype:
        return cells
    if dtype == pl.String:
        return cells.cast(pl.String).str.replace(r"\.0$|( 00:00:00)?\.0+\+00:00$", "")
    fitted = cells.clear(len(cells)).cast(dtype)
    if dtype == pl.Float64 and cells.dtype == pl.String:
        fitted = _typed(cells.cast(pl.Float64, strict=False))
    unfit = (fitted.is_null() & (cells.cast(pl.String) != "")).arg_true()
    if len(unfit):
        raise DataError(
            f"The attribute {cells.name!r} holds {_KINDS[dtype]}s, but item {items[unfit[0]]!r} "
            f"has {str(cells[unfit[0]])[:40]!r}. Correct it, or give it under another name."
        )
    return fitted


def _with_cells(column: pl.Series, rows: pl.Series, cells: pl.Series) -> pl.Series:
    """The column with these cells in these rows: the very same object if it has them already."""
    if not len(rows) or column.gather(rows).equals(cells):
        return column
    sources = np.arange(len(column), dtype=np.uint32)
    sources[rows.to_numpy()] = np.arange(len(cells)) + len(column)
    return pl.concat([column, cells], rechunk=True).gather(sources)


def _labelled(texts: pl.Series) -> Labels:
    texts = texts.explode().drop_nulls() if texts.dtype == pl.List else texts
    lowered = texts.str.to_lowercase()
    first = lowered.is_first_distinct() & lowered.is_not_null()
    numbers = pl.int_range(int(first.sum()), dtype=pl.Int32, eager=True)
    codes = lowered.replace_strict(lowered.filter(first), numbers, default=-1)
    return codes.cast(pl.Int32).to_numpy(writable=True), texts.filter(first).to_list()
