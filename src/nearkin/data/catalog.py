"""What is known about items: titles, categories and availability."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data.ids import Codes, Ids, id_texts

Mask = NDArray[np.bool_]
Derived = TypeVar("Derived")

SCHEMA = pl.Schema(
    {
        "item": pl.String(),
        "title": pl.String(),
        "categories": pl.List(pl.String),
        "available": pl.Boolean(),
    }
)
_REMEMBERED = 64


class Catalog:
    """One row for each described item, which need not have any interaction. It never changes."""

    def __init__(self, frame: pl.DataFrame | None = None) -> None:
        """`frame` has an `item` column, and any of `title`, `categories` and `available`."""
        if frame is None:
            frame = pl.DataFrame(schema=SCHEMA)
        elif frame.schema != SCHEMA or frame["available"].has_nulls():
            frame = _completed(_tidied(frame))
        self.frame = frame
        self._derived: dict[tuple[str, int], tuple[Ids, Any]] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"Catalog({len(self):,} items)"

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalog, (self.frame,)

    def updated(self, changes: pl.DataFrame) -> "Catalog":
        """A catalog with these rows added or changed. A null or absent cell changes nothing."""
        changes = _tidied(changes)
        known = self.frame.update(changes, on="item")
        added = changes.filter(~pl.col("item").is_in(self.frame["item"].implode()))
        return Catalog(_completed(pl.concat([known, added])))

    def titles(self, items: Ids) -> pl.Series:
        """The title of each of `items`, by code; null where there is none."""

        def derive() -> pl.Series:
            rows = np.full(len(items) + 1, -1)
            rows[self._codes(items)] = np.arange(len(self))
            return self.frame["title"].gather(pl.Series(rows[:-1]).replace(-1, None))

        return self._remembered("titles", items, derive)

    def in_category(self, items: Ids, name: str) -> Mask:
        """Which of `items` are in the category, whatever the case of its name."""
        wanted = name.strip().lower()

        def derive() -> Mask:
            names = self.frame["categories"].list.eval(pl.element().str.to_lowercase())
            return self._marked(items, names.list.contains(wanted))

        return self._remembered(f"in {wanted}", items, derive).copy()

    def available(self, items: Ids) -> Mask:
        """Which of `items` may be listed. Those that the catalog lacks may."""
        return ~self._remembered(
            "out", items, lambda: self._marked(items, ~self.frame["available"])
        )

    @cached_property
    def categories(self) -> list[str]:
        """All category names, sorted."""
        return self.frame["categories"].explode().drop_nulls().unique().sort().to_list()

    def title(self, id: object) -> str | None:
        """One item's title."""
        items, titles = self._own_titles
        code = items.code(id)
        return None if code < 0 else titles[code]

    def search(self, text: str, n: int = 10) -> pl.DataFrame:
        """The rows whose id is `text` or whose title has all its words, the closest first."""
        wanted = _folded(pl.Series([text], dtype=pl.String))[0]
        title, is_id = pl.col("folded"), pl.col("item") == text.strip()
        words = [title.str.contains(word, literal=True) for word in set(wanted.split()[:32])]
        found = self._searchable.filter(is_id | pl.all_horizontal(True, *words))
        if words:
            whole = title.str.contains(wanted, literal=True)
            closeness = [~is_id, title != wanted, ~title.str.starts_with(wanted), ~whole]
            found = found.sort(*closeness, title.str.len_chars(), "folded", "item")
        return found.head(n).drop("folded")

    @cached_property
    def _searchable(self) -> pl.DataFrame:
        return self.frame.with_columns(folded=_folded(self.frame["title"]).fill_null(""))

    @cached_property
    def _own_titles(self) -> tuple[Ids, pl.Series]:
        items, codes = Ids.encode(self.frame["item"])
        return items, self.frame["title"].gather(np.argsort(codes))

    def _codes(self, items: Ids) -> Codes:
        return self._remembered("codes", items, lambda: items.codes(self.frame["item"]))

    def _marked(self, items: Ids, rows: pl.Series) -> Mask:
        mask = np.zeros(len(items) + 1, np.bool_)  # The spare cell takes unknown items.
        mask[self._codes(items)[rows.to_numpy()]] = True
        return mask[:-1]

    def _remembered(self, what: str, items: Ids, derive: Callable[[], Derived]) -> Derived:
        key = what, id(items)
        entry = self._derived.get(key)
        if entry is None:
            if len(self._derived) >= _REMEMBERED:
                self._derived = {}
            entry = self._derived[key] = items, derive()  # Holding `items` keeps its id in use.
        result: Derived = entry[1]
        return result


def _folded(texts: pl.Series) -> pl.Series:
    """Texts without case, accents or outer spaces."""
    plain = texts.str.normalize("NFKD").str.replace_all(r"[\u0300-\u036f]", "")
    return plain.str.to_lowercase().str.strip_chars()


def _tidied(frame: pl.DataFrame) -> pl.DataFrame:
    """The catalog's columns and types, with null for what is not given. Later rows win."""
    frame = frame.with_columns(pl.lit(None).alias(name) for name in SCHEMA if name not in frame)
    names = pl.col("categories")
    if frame["categories"].dtype.is_nested():
        names = names.cast(pl.List(pl.String)).list.join("|")
    names = names.cast(pl.String).str.replace_all(r"\s*\|[\s|]*", "|")
    names = names.str.replace_all(r"^[\s|]+|[\s|]+$", "")
    frame = frame.select(
        item=id_texts(frame["item"]),
        title=pl.col("title").cast(pl.String).str.strip_chars(),
        categories=pl.when(names == "").then([]).otherwise(names.str.split("|")),
        available=pl.col("available").cast(pl.Boolean),
    ).drop_nulls("item")
    if frame["item"].n_unique() < len(frame):
        frame = frame.group_by("item", maintain_order=True).agg(pl.all().drop_nulls().last())
    return frame.cast(SCHEMA)


def _completed(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(
        pl.col("title").replace("", None),
        pl.col("categories").fill_null([]),
        pl.col("available").fill_null(True),
    )
