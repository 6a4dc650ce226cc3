"""Every item that a model can list, with what the catalog says of each, by code."""

import builtins
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from nearkin.data.catalog import AttributeKind, Catalog, as_floats
from nearkin.data.ids import Codes, Id, Ids, id_texts
from nearkin.data.search import FULL_NAME, ID, NAME, WORDS, Matches, TitleIndex
from nearkin.errors import unknown
from nearkin.forks import polars_is_lost, require_polars
from nearkin.kernels.sparse import Mask
from nearkin.lazy import lazy

Derived = TypeVar("Derived")

_INTEGER = r"^(0|-?[1-9][0-9]{0,17})$"


@dataclass(frozen=True, eq=False)
class Attribute:
    """One attribute of all items."""

    kind: AttributeKind
    # By item: a number or Unix seconds, NaN for none. For text, a code among `labels`, or -1.
    values: NDArray[Any]
    labels: Sequence[str] = ()  # Texts that differ only in case share the first one's label.

    def code(self, text: str) -> int:
        """The code of a label, whatever its case, or -1 if no item has it."""
        return self._codes.get(text.strip().lower(), -1)

    @lazy
    def _codes(self) -> dict[str, int]:
        return {label.lower(): code for code, label in enumerate(self.labels)}


class Items:
    """The items of the data under their own codes, then the catalog's others in its order."""

    def __init__(self, ids: Ids, catalog: Catalog) -> None:
        self.ids, self.catalog, self.n_known = ids, catalog, len(ids)
        self._derived: dict[str, Any] = {}  # By the column that it comes from.
        # The code of each row of the catalog, and the row of each code, or -1.
        self.row_codes = ids.codes(catalog.columns["item"])
        new = np.flatnonzero(self.row_codes < 0)
        self.row_codes[new] = np.arange(len(new)) + len(ids)
        self.rows: Codes = np.full(len(ids) + len(new), -1, np.int32)
        self.rows[self.row_codes] = np.arange(len(catalog))

    def __len__(self) -> int:
        return len(self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Items, (self.ids, self.catalog)

    def updated(self, catalog: Catalog) -> "Items":
        """These items under a later catalog. What was derived is kept, or derived again now."""
        if catalog is self.catalog:
            return self

        def same(name: str) -> bool:
            old, new = self.catalog.columns[name], catalog.columns.get(name)
            return new is old or (new is not None and old.equals(new, check_dtypes=True))

        derived = dict(self._derived)
        if same("item"):
            items = object.__new__(Items)
            vars(items).update(vars(self), catalog=catalog)
            items._derived = {name: value for name, value in derived.items() if same(name)}
        else:
            items = Items(self.ids, catalog)
        if not (same("item") and same("title")):
            vars(items).pop("_untitled", None)
        items._derive(derived.keys() & catalog.columns.keys())
        return items

    def warm(self) -> None:
        """Derive now all that a list may ask for."""
        self._derive(self.catalog.columns.keys() - {"item", "title"})
        self.list(range(len(self))[-1:])

    def _derive(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self.catalog.attributes:
                self.attribute(name)
            else:
                getattr(self, _PROPERTIES[name])

    def _cached(self, name: str, derive: Callable[[pl.Series], Derived]) -> Derived:
        if name not in self._derived:
            require_polars("The first use of a catalog")
            self._derived[name] = derive(self.catalog.columns[name])
        found: Derived = self._derived[name]
        return found

    def code(self, id: object) -> int:
        """The item's number, or -1 if it is unknown."""
        code = self.ids.code(id)
        if code < 0 and len(self) > self.n_known and (row := self.catalog.row(id)) >= 0:
            return int(self.row_codes[row])
        return code

    def codes(self, ids: Iterable[Any]) -> Codes:
        """`code` for many ids."""
        if len(self) == self.n_known:
            return self.ids.codes(ids)
        given = ids if isinstance(ids, np.ndarray | pl.Series | str) else builtins.list(ids)
        codes = self.ids.codes(given)
        others = np.flatnonzero(codes < 0)
        if isinstance(given, builtins.list) or polars_is_lost():
            codes[others] = [self.code(given[at]) for at in others.tolist()]
        else:
            texts, described = id_texts(given[others]), self.catalog.columns["item"]
            codes[others] = texts.replace_strict(described, pl.Series(self.row_codes), default=-1)
        return codes

    @property
    def series(self) -> pl.Series:
        """All ids, by code. They are text if the catalog adds an id that is no integer."""

        def derive(column: pl.Series) -> pl.Series:
            known, new = self.ids.series, column.gather(self.rows[self.n_known :]).alias("")
            integer = self.ids.integer and new.str.contains(_INTEGER).all()
            dtype = known.dtype if integer else pl.String
            return pl.concat([known.cast(dtype), new.cast(dtype)], rechunk=True)

        return self._cached("item", derive)

    def take(self, codes: ArrayLike) -> pl.Series:
        """The ids with these codes. Code -1 gives null."""
        if len(self) == self.n_known:
            return self.ids.take(codes)
        require_polars("A table of results")
        return self.series.gather(_positions(np.asarray(codes, np.int32)))

    def list(self, codes: Sequence[int]) -> builtins.list[Id]:
        """The ids with these codes, as Python objects."""
        if len(self) == self.n_known or max(codes, default=-1) < self.n_known:
            return self.ids.list(codes)
        return [self.ids[code] if code < self.n_known else self._new_id(code) for code in codes]

    def _new_id(self, code: int) -> Id:
        text: str = self.catalog.columns["item"][self.rows.item(code)]
        return int(text) if self.ids.integer and re.match(_INTEGER, text) else text

    @property
    def titles(self) -> pl.Series:
        """Each item's title, or null."""
        return self._cached("title", lambda column: column.gather(_positions(self.rows)))

    def titles_of(self, codes: Sequence[int]) -> builtins.list[str | None]:
        if not len(self.catalog):
            return [None] * len(codes)
        titles = self.catalog.columns["title"]
        return [None if row < 0 else titles.item(row) for row in map(self.rows.item, codes)]

    @property
    def unavailable(self) -> Codes:
        """The codes of the items that may not be listed, ascending."""

        def derive(column: pl.Series) -> Codes:
            return np.sort(self.row_codes[(~column).arg_true().to_numpy()])

        return self._cached("available", derive)

    @property
    def memberships(self) -> tuple[Codes, Attribute]:
        """An entry for each category of each item: the item, and the category."""

        def derive(column: pl.Series) -> tuple[Codes, Attribute]:
            items = self.row_codes.repeat(column.list.len().to_numpy())
            return items, Attribute("text", *self.catalog.labels("categories"))

        return self._cached("categories", derive)

    @property
    def categories(self) -> builtins.list[str]:
        """All category names, sorted."""
        return self.catalog.categories

    def in_category(self, name: str) -> Mask:
        """Which items are in the category, whatever the case of its name."""
        items, categories = self.memberships
        mask = np.zeros(len(self), np.bool_)
        mask[items[categories.values == categories.code(name)]] = True
        return mask

    def attribute(self, name: str) -> Attribute:
        """An attribute of the catalog. An unknown name is an error that suggests the nearest."""
        if (kind := self.catalog.attributes.get(name)) is None:
            raise unknown("attribute", name, self.catalog.attributes)

        def derive(column: pl.Series) -> Attribute:
            if kind != "text":
                return Attribute(kind, np.append(as_floats(column), np.nan)[self.rows])
            codes, labels = self.catalog.labels(name)
            return Attribute(kind, np.append(codes, np.int32(-1))[self.rows], labels)

        return self._cached(name, derive)

    def entries(self, codes: Sequence[int]) -> builtins.list[dict[str, Any]]:
        """As `Catalog.entries`, also for items that the catalog lacks."""
        return [
            self.catalog.entry(row)
            if (row := self.rows.item(code)) >= 0
            else {"item": str(self.ids[code]), "title": None, "categories": [], "available": None}
            for code in codes
        ]

    def search(
        self, text: str, n: int, popularity: NDArray[Any], allowed: Mask | None = None
    ) -> builtins.list[int]:
        """The n items whose title or id fits best, and among equals the most popular.

        `popularity` has a number for each known item. Without a text, all items fit.
        """
        found: dict[int, None] = {}
        everything = [] if text.strip() else [(ID, np.arange(len(self), dtype=np.int32))]
        for _, codes in everything or self._matches(text):
            codes = codes if allowed is None else codes[allowed[codes]]
            if len(codes) > 1:
                weights = popularity.take(codes, mode="clip") if len(popularity) else 0
                keys = codes - np.where(codes < len(popularity), weights, -1) * float(len(self))
                # A title that holds a word twice is there twice, so some more are taken.
                best = keys.argpartition(8 * n)[: 8 * n] if len(keys) > 8 * n else slice(None)
                codes = codes[best][keys[best].argsort()]
            found.update(dict.fromkeys(codes.tolist()))
            if len(found) >= n:
                break
        return builtins.list(found)[:n]

    def titled(self, text: str, loosely: bool = False) -> builtins.list[int]:
        """The items with this title. Loosely, failing that, those of this name or these words."""
        matches = self.catalog.index.matches(text)
        fits: dict[int, builtins.list[int]]
        fits = {fit: np.unique(self.row_codes[rows]).tolist() for fit, rows in matches}
        named = fits.get(NAME, [])
        titles = zip(named, self.titles_of(named), strict=True)
        exact = [code for code, title in titles if str(title).casefold() == text.casefold()]
        if exact or not loosely:
            return exact
        return fits.get(FULL_NAME) or named or fits.get(WORDS, [])

    def _matches(self, text: str) -> Matches:
        """The codes that fit, the best fit first. An item without a title goes by its id."""
        found = [(fit, self.row_codes[rows]) for fit, rows in self.catalog.index.matches(text)]
        untitled, index = self._untitled
        if len(untitled):
            found += [(max(fit, ID + 1), untitled[rows]) for fit, rows in index.matches(text)]
        if (code := self.code(text)) >= 0:
            found.append((ID, np.array([code], np.int32)))
        return sorted(found, key=lambda match: match[0])

    @lazy
    def _untitled(self) -> tuple[Codes, TitleIndex]:
        codes = self.titles.is_null().arg_true().cast(pl.Int32).to_numpy()
        return codes, TitleIndex(self.take(codes).cast(pl.String))


_PROPERTIES = {
    "item": "series",
    "title": "titles",
    "categories": "memberships",
    "available": "unavailable",
}


def _positions(codes: Codes) -> pl.Series:
    """Codes for `gather`, in which -1 gives null."""
    return pl.Series(codes).replace(-1, None)
