"""Reading what items are called, from a catalog or from columns beside the interactions."""

from collections import defaultdict

import polars as pl

from nearkin.data.catalog import Catalog
from nearkin.data.ids import id_texts
from nearkin.errors import DataError
from nearkin.io.tables import Place, as_text, first_true, quoted, trimmed

_YES = ["true", "t", "yes", "y", "in stock", "instock", "in_stock", "available", "active"]
_NO = ["false", "f", "no", "n", "out of stock", "outofstock", "out_of_stock", "sold out"]
_NO += ["unavailable", "inactive", "discontinued"]


def described(cells: pl.Series) -> pl.Series:
    """Titles or categories as text, with one spelling for each accent and space."""
    if cells.dtype == pl.Object or cells.dtype == pl.List:
        joined = (
            "|".join(str(name) for name in cell if name is not None)
            if isinstance(cell, list | tuple | set)
            else cell
            for cell in cells.to_list()
        )
        cells = pl.Series([None if c is None else str(c) for c in joined], dtype=pl.String)
    text = as_text(cells).str.normalize("NFC").str.replace_all("\xa0", " ", literal=True)
    return trimmed(text)


def catalog_of(frame: pl.DataFrame) -> Catalog:
    """A catalog in which each category has one spelling, the most frequent."""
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


def availability(cells: pl.Series, place: Place) -> pl.Series:
    """Yes and no in their usual spellings. A number is a count in stock."""
    text = trimmed(cells).str.to_lowercase()
    words = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
    stocked = text.cast(pl.Float64, strict=False).fill_nan(None) > 0
    known = text.replace_strict(words, default=None, return_dtype=pl.Boolean).fill_null(stocked)
    if (row := first_true(known.is_null() & text.is_not_null())) is not None:
        raise DataError(
            f"{place(row)}: the availability {quoted(cells[row])} is none of yes, no, true, "
            "false or a number in stock."
        )
    return known


class Descriptions:
    """Each item's most frequent title and categories, from rows that arrive in batches."""

    def __init__(self) -> None:
        self._counts: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def add(self, cells: dict[str, pl.Series]) -> None:
        """Count the titles and categories among a batch's columns, which come by role."""
        for role in cells.keys() & {"title", "categories"}:
            texts = cells[role] if cells[role].dtype == pl.String else described(cells[role])
            rows = pl.DataFrame({"item": cells["item"], role: texts})
            counts = rows.group_by("item", role).len()
            counts = counts.with_columns(item=id_texts(counts["item"]), len=pl.col("len").cast(int))
            self._counts[role].append(counts)

    def catalog(self, from_floats: bool) -> Catalog:
        """`from_floats` says that the file spells every id like "7.0"."""
        frames = []
        for role, parts in self._counts.items():
            counts = pl.concat(parts)
            counts = counts.with_columns(described(counts[role]).alias(role)).drop_nulls()
            if from_floats:
                counts = counts.with_columns(pl.col("item").str.strip_suffix(".0"))
            counts = counts.group_by("item", role).sum()
            ranked = counts.sort("item", "len", role, descending=[False, True, False])
            frames.append(ranked.unique("item", keep="first", maintain_order=True).drop("len"))
        return catalog_of(pl.concat(frames, how="diagonal")) if frames else Catalog()
