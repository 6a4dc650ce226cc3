"""From a table of one item a row to a catalog."""

import polars as pl

from nearkin.data import limits
from nearkin.data.catalog import SCHEMA, Catalog, is_stock
from nearkin.data.ids import IdColumn
from nearkin.errors import DataError, QuestionError, TooLargeError
from nearkin.io import vocabulary
from nearkin.io.columns import ColumnMatcher, Roles
from nearkin.io.descriptions import catalog_of, described
from nearkin.io.options import option
from nearkin.io.tables import InputTable, Place, Projection, as_text, first_true, quoted, trimmed
from nearkin.io.values.attributes import attribute_column
from nearkin.io.values.ids import id_cells
from nearkin.io.vocabulary import key

_YES = "true t yes y instock available active lowstock limited onbackorder backorder preorder"
_NO = "false f no n outofstock soldout unavailable notavailable inactive discontinued"
_WORDS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def catalog_from(table: InputTable, matcher: ColumnMatcher) -> Catalog:
    """Read a table's items. The columns that have no role are their attributes."""
    columns = matcher.completed(table, matcher.find(table))
    attributes = _attributes(table, columns, matcher)
    stocks = [at for at in attributes.values() if is_stock(table.names[at])]
    if matcher.setting("available") is not None:
        stocks = []
    items, chunks = IdColumn(table.from_file), []
    cells: dict[str, list[pl.Series]] = {name: [] for name in attributes}
    wanted = Projection(list({*columns.values(), *attributes.values()}))
    for chunk, place in table.filled_chunks(wanted):
        items.add(id_cells(chunk[columns["item"]], place))
        part = {r: described(chunk[columns[r]]) for r in ("title", "categories") if r in columns}
        stated = [availability(chunk[at], place, strict=False) for at in stocks]
        stated += (
            [availability(chunk[columns["available"]], place)] if "available" in columns else []
        )
        if stated:  # One "no" is enough: an active item may still be sold out.
            flags = pl.DataFrame({str(at): each for at, each in enumerate(stated)})
            part["available"] = flags.min_horizontal()
        chunks.append(pl.DataFrame(part))
        for name, at in attributes.items():
            cells[name].append(described(chunk[at]) if chunk[at].dtype == pl.List else chunk[at])
    ids, codes = items.finish()
    if not len(ids):
        raise DataError(f"No row of {table.label} has an item.")
    if (
        "title" not in columns
        and len(attributes) > len(stocks)
        and matcher.setting("title") is None
    ):
        table.remarks.append(
            f"No column of {table.label} is named as titles. If one holds them, choose it with "
            f"{option('catalog_title')}."
        )
    typed = {name: _attribute(parts, table) for name, parts in cells.items()}
    frame = pl.DataFrame({"item": ids.take(codes), **pl.concat(chunks).to_dict(), **typed})
    return catalog_of(frame, table.names[columns["categories"]] if "categories" in columns else "")


def _attributes(table: InputTable, columns: Roles, matcher: ColumnMatcher) -> dict[str, int]:
    """The other columns that have a name of their own."""
    found: dict[str, int] = {}
    for at in matcher.unskipped(table) if table.named else ():
        name = vocabulary.TYPE_NOTE.sub("", table.names[at])
        stock = at == columns.get("available") and is_stock(name) and key(name) != "instock"
        named = name not in SCHEMA and key(name) not in ("", "unnamed0")
        if named and (stock or at not in columns.values()):
            found.setdefault(name, at)
    if len(found) > limits.ATTRIBUTES:
        raise TooLargeError(
            f"{table.label} has {len(found):,} attributes, and the limit is {limits.ATTRIBUTES:,}. "
            f"Leave some out with {option('catalog_skip')}."
        )
    return found


def _attribute(parts: list[pl.Series], table: InputTable) -> pl.Series:
    if len({part.dtype for part in parts}) > 1 or parts[0].dtype == pl.Object:
        values = [cell for part in parts for cell in part.to_list()]
        return attribute_column(values, table.from_file, table.marks)
    cells = pl.concat(parts)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration, pl.Time):
        cells = as_text(cells)
    # A blank cell of a file states nothing, where empty text would clear what is known.
    cells = trimmed(cells) if table.from_file and cells.dtype == pl.String else cells
    return attribute_column(cells, table.from_file, table.marks)


def availability(cells: pl.Series, place: Place, strict: bool = True) -> pl.Series:
    """Yes and no in their usual spellings. A number is a count in stock."""
    text = trimmed(cells).str.to_lowercase()
    count = text.str.extract(r"^([-+]?[\d.,' ]*\d)\+?(?: in stock| left)?$")
    stocked = count.str.contains("[1-9]") & ~count.str.starts_with("-")
    word = text.str.replace_all(r"^https?://schema\.org/|[\W_]", "")
    known = word.replace_strict(_WORDS, default=None, return_dtype=pl.Boolean).fill_null(stocked)
    if strict and (row := first_true(known.is_null() & text.is_not_null())) is not None:
        raise QuestionError(
            f"{place(row)}: the availability {quoted(cells[row])} is none of yes, no, true, false "
            f"or a number in stock. To leave it unread, pass {option('catalog_available', '')}.",
            catalog_available=[""],
        )
    return known
