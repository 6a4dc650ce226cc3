"""Checking what a caller writes, before any of it reaches the store."""

import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, cast

import numpy as np
import polars as pl

from nearkin.data import Catalog, Data, events, id_text
from nearkin.data.catalog import SCHEMA, is_stock
from nearkin.data.ids import id_spelling, id_texts
from nearkin.errors import DataError, NearkinError, unknown
from nearkin.io.values.attributes import attribute_column
from nearkin.io.values.times import TimeError, many_seconds
from nearkin.store.contents import ROW
from nearkin.store.errors import RowError
from nearkin.store.profile import HOW_TO_CHANGE_KIND, Profile
from nearkin.store.reading import has_no_users, read_for, rows_of
from nearkin.store.writes import NOW, Add, Rows

LARGEST_QUANTITY = 1e15
TEXT_LENGTH = 2_048  # Of a title, a category or an attribute.

_OTHER_FORMS = {"category": "categories", "availability": "available"}
_FIELDS = {
    "ratings": ("user", "item", "rating", "time", "id"),
    "events": ("user", "item", "quantity", "time", "basket", "event", "id"),
}


def addition(given: Any, profile: Profile) -> Add:
    """From tuples, dicts or a table."""
    if isinstance(given, Mapping):
        raise DataError("Expected a list of rows. Put a single row in a list.")
    if isinstance(given, str | os.PathLike):
        raise DataError("Expected a list of rows or a table. For a file, use import_data.")
    if not isinstance(given, list | tuple | Iterator):
        return _from_table(given, profile)
    names = _FIELDS[profile.kind]
    entries = [_named(at, entry, names) for at, entry in enumerate(given)]
    records, times = np.zeros(len(entries), ROW), _times(entries)
    codes: dict[str, dict[str, int]] = {"user": {}, "item": {}, "basket": {}}
    ids = []
    for at, fields in enumerate(entries):
        *texts, value, event, id = _row(at, fields, profile)
        coded = (
            -1 if text is None else known.setdefault(text, len(known))
            for text, known in zip(texts, codes.values(), strict=True)
        )
        records[at] = *coded, value, times[at], event, 0
        ids.append(id)
    integer = {
        role: all(isinstance(fields.get(role), int | np.integer | None) for fields in entries)
        for role in ("user", "item")
    }
    typed = any(not _is_blank(fields.get("event")) for fields in entries)
    users, items, baskets = map(list, codes.values())
    return Add(Rows(records, users, items, baskets, integer, typed), ids)


def _times(entries: Sequence[Mapping[str, Any]]) -> list[float]:
    """A row that names no time happens now. A blank among times is unknown, as in a file."""
    try:
        times = many_seconds([fields.get("time") for fields in entries]).tolist()
    except TimeError as error:
        raise RowError(error.at, "time", str(error)) from None
    timed = any(time == time for time in times)
    return [t if timed and "time" in row else NOW for t, row in zip(times, entries, strict=True)]


def _from_table(table: Any, profile: Profile) -> Add:
    """As `nk.read` takes it, but with any column `id`, and with no row skipped."""
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if not hasattr(table, "columns"):
        return Add(rows_of(read_for(table, profile)), [])
    if not len(table):
        return addition([], profile)
    if hasattr(table, "column_names"):  # It is Arrow's.
        table = pl.DataFrame(table)
    has_ids = "id" in table.columns
    data = read_for(table, profile, guest="", skip="id" if has_ids else None)
    if len(data.log) < len(table):
        raise _skipped(table, data)
    rows = rows_of(data)
    if has_no_users(data):  # They are guests, as in dicts.
        rows.records["user"] = -1
    return Add(rows, id_texts(list(table["id"])).to_list() if has_ids else [])


def _skipped(table: Any, data: Data) -> DataError:
    required = ("user", "item", "rating") if data.kind == "ratings" else ("item", "quantity")
    for role, name in data.report.columns.items():
        cells = table[name] if role in required and name in table.columns else ()
        for at in (at for at, cell in enumerate(cells) if _is_blank(cell)):
            return RowError(at, role, "This field is required.")
    return DataError(f"All rows are stored or none. {' '.join(data.report.notices)}")


def _named(at: int, entry: Any, names: Sequence[str]) -> Mapping[str, Any]:
    if isinstance(entry, Mapping):
        return entry
    if isinstance(entry, tuple | list | np.ndarray) and 2 <= len(entry) <= 4:
        return dict(zip(names, entry, strict=False))
    raise DataError(
        f"rows[{at}] must be a dict, or a tuple of ({', '.join(names[:4])}) "
        "whose last fields may be left out. Put a single row in a list."
    )


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or (value != value) is True


def _field(
    at: int, fields: Mapping[str, Any], name: str, convert: Callable[[Any], Any], need: bool = False
) -> Any:
    value = fields.get(name)
    if value is None:
        if need:
            raise RowError(at, name, "This field is required.")
        return None
    try:
        return convert(value)
    except NearkinError as error:
        raise RowError(at, name, str(error)) from None


def _row(at: int, fields: Mapping[str, Any], profile: Profile) -> tuple[Any, ...]:
    """The user, item, basket, value, type of event and id."""
    names = _FIELDS[profile.kind]
    for name, value in fields.items():
        if name in names or value is None:
            continue
        if any(name in others for others in _FIELDS.values()):
            problem = f"This store holds {profile.kind}, which have no {name}. {HOW_TO_CHANGE_KIND}"
            raise RowError(at, name, problem)
        raise RowError(at, str(name), str(unknown("field", name, names)))
    basket = _field(at, fields, "basket", _optional_id)
    if profile.kind == "events" and basket is None and _is_blank(fields.get("user")):
        raise RowError(at, "user", "This field is required, unless a guest's row has a basket.")
    user = _field(at, fields, "user", _optional_id if basket else id_text, not basket)
    item = _field(at, fields, "item", id_text, True)
    value = _field(at, fields, names[2], _number, profile.kind == "ratings")
    event = _field(at, fields, "event", _event)
    return (
        *(user, item, basket, 1.0 if value is None else value),
        events.PURCHASE if event is None else event,
        _field(at, fields, "id", id_text),
    )


def _optional_id(value: Any) -> str | None:
    return id_text(value) if id_spelling(value) else None


def _event(value: Any) -> int | None:
    return None if _is_blank(value) else events.event_code(value)


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal):
        raise DataError(f"Expected a number, not {type(value).__name__}.")
    if value != value or abs(cast(float, value)) > LARGEST_QUANTITY:
        raise DataError(f"Expected a finite number within ±{LARGEST_QUANTITY:g}.")
    return float(value)


def catalog_changes(given: Iterable[Mapping[str, Any]] | Catalog) -> pl.DataFrame | Catalog:
    """From dicts of item, title, categories, available and attributes. Null is what is to stay."""
    if isinstance(given, Catalog):
        return given
    entries = list(given)
    for at, fields in enumerate(entries):
        if not isinstance(fields, Mapping):
            raise DataError(f"rows[{at}] must be a dict of {', '.join(SCHEMA)} and attributes.")
    converters = {"item": id_text, "title": _text, "categories": _texts, "available": _truth}
    columns = {}
    for name in dict.fromkeys([*SCHEMA, *(name for fields in entries for name in fields)]):
        if not isinstance(name, str) or not name.strip():
            raise DataError(f"An attribute's name must be text, not {name!r}.")
        if meant := _misspelled(name):
            at = next(at for at, fields in enumerate(entries) if name in fields)
            raise RowError(at, name, f"Unknown field {name!r}. Did you mean {meant!r}?")
        convert = converters.get(name, _stock if is_stock(name) else _attribute)
        need = name == "item"
        cells = [_field(at, fields, name, convert, need) for at, fields in enumerate(entries)]
        known = name in SCHEMA
        columns[_text(name)] = (
            pl.Series(cells, dtype=SCHEMA[name]) if known else attribute_column(cells)
        )
    return pl.DataFrame(columns)


def _misspelled(name: str) -> str | None:
    """The catalog's own column that this was meant to be. As an attribute it would do nothing."""
    plain = name.strip().lower()
    alike = (own for own in SCHEMA if abs(len(own) - len(plain)) <= 1)
    meant = _OTHER_FORMS.get(plain) or next(iter(get_close_matches(plain, alike, 1, 0.8)), None)
    return None if meant == name else meant


def _stock(value: Any) -> float | None:
    """Units in stock, which set `available`, so they must not pass for text."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    return None if _is_blank(value) else _number(int(value) if isinstance(value, bool) else value)


def _text(value: Any) -> str:
    if not isinstance(value, str) or value.encode(errors="ignore").decode() != value:
        raise DataError("Expected Unicode text.")
    if len(value) > TEXT_LENGTH:
        raise DataError(f"The limit is {TEXT_LENGTH:,} characters.")
    return value


def _texts(value: Any) -> list[str]:
    return [_text(each) for each in (value if isinstance(value, list | tuple) else [value])]


def _attribute(value: Any) -> Any:
    if isinstance(value, Mapping):
        raise DataError("An attribute is a number, a date or text, not an object.")
    return _text(value) if isinstance(value, str) else value


def _truth(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise DataError("Expected true or false.")
    return bool(value)
