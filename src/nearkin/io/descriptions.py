"""Reading what items are called, from a catalog or from columns beside the interactions."""

from collections import defaultdict

import numpy as np
import polars as pl

from nearkin.data.catalog import Catalog
from nearkin.data.ids import id_texts, used
from nearkin.data.log import Log
from nearkin.io import vocabulary
from nearkin.io.checks import split_lists
from nearkin.io.columns import Roles
from nearkin.io.options import option
from nearkin.io.tables import InputTable, as_text, quoted, trimmed
from nearkin.io.vocabulary import key

_NAMED_OBJECT = r"""["']name["']\s*:\s*("[^"]*"|'[^']*')"""


def described(cells: pl.Series) -> pl.Series:
    """Titles or categories as text, with one spelling for each accent and space."""
    if cells.dtype == pl.Object or cells.dtype == pl.List:
        cells = pl.Series([joined(cell) for cell in cells.to_list()], dtype=pl.String)
    text = as_text(cells).str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return trimmed(text)


def joined(cell: object) -> str | None:
    """A cell as text, in which a list has bars and an object is its name."""
    if isinstance(cell, dict):
        return joined(cell.get("name"))
    if isinstance(cell, list | tuple | set | np.ndarray):
        return "|".join(filter(None, map(joined, cell)))
    return None if cell is None else str(cell)


def with_bars(texts: pl.Series, plural: bool) -> pl.Series:
    """A whole column of categories, parted by bars however it parts them.

    A comma may belong to a name, so it parts only where the parts occur in other company, or
    where the column's name says that it holds several.
    """
    distinct = texts.drop_nulls().unique()
    if not len(distinct) or distinct.str.contains("|", literal=True).any():
        return texts
    if distinct.str.contains(r"(?s)^\[.*\]$").all():
        if distinct.str.contains(_NAMED_OBJECT).any():
            entry = pl.element().str.extract(_NAMED_OBJECT).str.strip_chars("\"'")
            lists = distinct.str.extract_all(_NAMED_OBJECT).list.eval(entry)
        else:
            entries = distinct.str.extract_all(r""""[^"]*"|'[^']*'|[^\s,\[\]][^,\[\]]*""")
            lists = entries.list.eval(pl.element().str.strip_chars("\"' "))
        return texts.replace(distinct, lists.list.join("|"))
    for mark in ";,":
        lists = split_lists(distinct, mark)
        parts = lists.explode()
        within = lists.filter(lists.list.len() > 1).explode()
        recurring = within.is_in(parts.filter(parts.is_duplicated()).implode()).sum()
        if len(within) and (plural or recurring >= len(within) / 3):
            return texts.replace(distinct, lists.list.join("|"))
    return texts


def catalog_of(frame: pl.DataFrame, categories: str = "") -> Catalog:
    """A catalog in which each category has one spelling, the most frequent.

    `categories` is what the input calls that column.
    """
    if "categories" in frame:
        plural = key(categories) in ("genres", "tags")
        frame = frame.with_columns(categories=with_bars(frame["categories"], plural))
    catalog = Catalog(frame)
    counts = catalog.frame["categories"].explode().drop_nulls().value_counts()
    name = pl.col("categories")
    alike = name.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    usual = name.sort_by("count", name, descending=[True, False]).first().over(alike)
    respelled = dict(counts.select(name, usual=usual).filter(name != pl.col("usual")).iter_rows())
    if not respelled:
        return catalog
    names = name.list.eval(pl.element().replace(respelled)).list.unique(maintain_order=True)
    return Catalog(catalog.frame.with_columns(names))


class Descriptions:
    """Each item's most frequent title and categories, from rows that arrive in chunks."""

    def __init__(self, table: InputTable, columns: Roles, guessed: bool) -> None:
        """`guessed` says that no option named the column of titles."""
        self.untitled = False  # Whether that column turned out to describe rows, not items.
        self._table, self._guessed = table, guessed
        self._names = {r: table.names[columns[r]] for r in ("title", "categories") if r in columns}
        self._counts: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._items = pl.Series(dtype=pl.String)

    def add(self, cells: dict[str, pl.Series]) -> None:
        """Count the titles and categories among a chunk's columns, which come by role."""
        for role in self._names:
            texts = cells[role] if cells[role].dtype == pl.String else described(cells[role])
            rows = pl.DataFrame({"item": cells["item"], role: texts})
            counts = rows.group_by("item", role).len()
            counts = counts.with_columns(item=id_texts(counts["item"]), len=pl.col("len").cast(int))
            self._counts[role].append(counts)

    def keep_to(self, log: Log) -> None:
        """Describe only this log's items, as any other would be offered as a new one."""
        if self._names:
            self._items = log.items.series.filter(used(log.item, len(log.items))).cast(pl.String)

    def catalog(self, from_floats: bool) -> Catalog:
        """`from_floats` says that the file spells every id like "7.0"."""
        frames = []
        for role, parts in self._counts.items():
            counts = pl.concat(parts)
            counts = counts.with_columns(described(counts[role]).alias(role)).drop_nulls()
            if from_floats:
                counts = counts.with_columns(pl.col("item").str.strip_suffix(".0"))
            counts = counts.filter(pl.col("item").is_in(self._items.implode()))
            counts = counts.group_by("item", role).sum()
            ranked = counts.sort("item", "len", role, descending=[False, True, False])
            usual = ranked.unique("item", keep="first", maintain_order=True)
            if role != "title" or self._are_titles(counts, usual):
                frames.append(usual.drop("len"))
        if not frames:
            return Catalog()
        return catalog_of(pl.concat(frames, how="diagonal"), self._names.get("categories", ""))

    def _are_titles(self, counts: pl.DataFrame, usual: pl.DataFrame) -> bool:
        """Whether an item's rows agree on its title. Reviews' headlines do not."""
        name = self._names["title"]
        if not self._guessed or key(name) not in ("title", "description"):
            return True
        repeats, agreeing = (int(each["len"].sum()) - len(usual) for each in (counts, usual))
        reviews = not vocabulary.REVIEWS.isdisjoint(map(key, self._table.names))
        if agreeing > repeats / 2 or (not reviews and repeats < 5):
            return True
        self.untitled = True
        self._table.remarks.append(
            f"{quoted(name)} seems to describe each row rather than its item, and was left unread. "
            f"If it holds items' titles, pass {option('title', name)}."
        )
        return False
