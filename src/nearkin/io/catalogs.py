"""From a table of one item a row to a catalog."""

from collections.abc import Iterator

import polars as pl

from nearkin.data import limits
from nearkin.data.catalog import SCHEMA, Catalog, is_stock
from nearkin.data.ids import IdColumn
from nearkin.errors import DataError, QuestionError, TooLargeError
from nearkin.io import vocabulary
from nearkin.io.columns import ColumnMatcher, Roles
from nearkin.io.descriptions import catalog_of, described, joined
from nearkin.io.options import option
from nearkin.io.tables import InputTable, Place, Projection, as_text, first_true, quoted, trimmed
from nearkin.io.values.attributes import attribute_column
from nearkin.io.values.ids import id_cells
from nearkin.io.vocabulary import key

_YES = "true t yes y instock available active lowstock limited onbackorder backorder preorder"
_NO = (
    "false f no n outofstock soldout unavailable notavailable inactive discontinued draft archived"
)
_WORDS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


def catalog_from(table: InputTable, matcher: ColumnMatcher) -> Catalog:
    """Read a table's items. The columns that have no role are their attributes."""
    columns = matcher.completed(table, matcher.find(table))
    attributes = _attributes(table, columns, matcher)
    chunks, items = [], IdColumn(table.from_file)
    cells: dict[str, list[pl.Series]] = {name: [] for name in attributes}
    wanted = Projection(list({*columns.values(), *attributes.values()}))
    for chunk, place in table.filled_chunks(wanted):
        items.add(id_cells(chunk[columns["item"]], place))
        part: dict[str, pl.Series] = {
            role: described(chunk[columns[role]])
            for role in ("title", "categories")
            if role in columns
        }
        stated = (
            [_availability(chunk[columns["available"]], place)] if "available" in columns else []
        )
        if matcher.setting("available") is None:
            stated += _implied({name: chunk[at] for name, at in attributes.items()})
        if stated:  # One "no" is enough: an active item may still be sold out.
            flags = pl.DataFrame({str(at): each for at, each in enumerate(stated)})
            part["available"] = flags.min_horizontal()
        chunks.append(pl.DataFrame(part))
        for name, at in attributes.items():
            cells[name].append(described(chunk[at]) if chunk[at].dtype == pl.List else chunk[at])
    ids, codes = items.finish()
    if not len(ids):
        raise DataError(f"No row of {table.label} has an item.")
    typed = {name: _attribute(parts, table) for name, parts in cells.items()}
    typed = {name: each for name, each in typed.items() if each.null_count() < len(each)}
    worded = any(each.dtype == pl.String for each in typed.values())
    if worded and "title" not in columns and matcher.setting("title") is None:
        table.remarks.append(
            f"No column of {table.label} is named as titles. If one holds them, choose it with "
            f"{option('catalog_title')}."
        )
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
        # Of objects, only a name can be kept.
        values = [joined(cell) if isinstance(cell, dict | list) else cell for cell in values]
        return attribute_column(values, table.from_file, table.marks)
    cells = pl.concat(parts)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration, pl.Time):
        cells = as_text(cells)
    # A blank cell of a file states nothing, where empty text would clear what is known.
    cells = trimmed(cells) if table.from_file and cells.dtype == pl.String else cells
    return attribute_column(cells, table.from_file, table.marks)


def _implied(attributes: dict[str, pl.Series]) -> Iterator[pl.Series]:
    """What attributes say of availability. Stock can offer an item; the rest only withdraw it."""
    for name, cells in attributes.items():
        if is_stock(name):
            yield _yes_or_no(cells)
        elif key(name) in vocabulary.OFFERED | vocabulary.WITHDRAWN:
            texts = trimmed(cells)
            # Other numbers are codes or years, as are any in a status.
            if not texts.str.contains(r"\d" if key(name) == "status" else r"[2-9]|\d\d").any():
                withdrawn = _yes_or_no(cells) == (key(name) in vocabulary.WITHDRAWN)
                yield withdrawn.replace_strict({True: False}, default=None, return_dtype=pl.Boolean)


def _yes_or_no(cells: pl.Series) -> pl.Series:
    """Yes and no in their usual spellings, and else null. A number is a count in stock."""
    text = trimmed(cells).str.to_lowercase()
    count = text.str.extract(r"^([-+]?[\d.,' ]*\d)\+?(?: in stock| left)?$")
    stocked = count.str.contains("[1-9]") & ~count.str.starts_with("-")
    word = text.str.replace_all(r"^https?://schema\.org/|[\W_]", "")
    return word.replace_strict(_WORDS, default=None, return_dtype=pl.Boolean).fill_null(stocked)


def _availability(cells: pl.Series, place: Place) -> pl.Series:
    known = _yes_or_no(cells)
    if (row := first_true(known.is_null() & trimmed(cells).is_not_null())) is not None:
        raise QuestionError(
            f"{place(row)}: the availability {quoted(cells[row])} is none of yes, no, true, false "
            f"or a number in stock. To leave it unread, pass {option('catalog_available', '')}.",
            catalog_available=[""],
        )
    return known
