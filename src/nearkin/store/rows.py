"""Checking what a caller writes, before any of it reaches the store."""

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from nearkin.data import Data, id_text
from nearkin.data.catalog import SCHEMA
from nearkin.errors import DataError, NearkinError, unknown
from nearkin.io.reading import read
from nearkin.io.values.times import seconds
from nearkin.store.errors import RowError
from nearkin.store.profile import HOW_TO_CHANGE_KIND, Profile

LARGEST_QUANTITY = 1e15
TEXT_LENGTH = 2_048  # Of a title or a category.

_FIELDS = {
    "ratings": ("user", "item", "rating", "time", "id"),
    "events": ("user", "item", "quantity", "time", "basket", "id"),
}


class Row(NamedTuple):
    """An interaction, with its ids as text. `value` is a rating or a quantity."""

    user: str | None
    item: str
    value: float
    time: float | None = None
    basket: str | None = None
    id: str | None = None


class Batch(NamedTuple):
    """Rows, and for "user" and "item" whether every id came as an integer."""

    rows: list[Row]
    integer: dict[str, bool]


def batch_of(given: Any, profile: Profile) -> Batch:
    """Tuples, dicts, or anything else that `nk.read` takes."""
    if isinstance(given, Mapping):
        raise DataError("Expected a list of rows. Put a single row in a list.")
    if not isinstance(given, list | tuple | Iterator):
        return _batch_of_data(data_for(given, profile))
    names = _FIELDS[profile.kind]
    rows, integer = [], {"user": True, "item": True}
    for at, entry in enumerate(given):
        fields = _named(at, entry, names)
        rows.append(_row(at, fields, profile))
        for role in integer:
            integer[role] &= isinstance(fields[role], int | np.integer)
    return Batch(rows, integer)


def data_for(source: Any, profile: Profile, **options: Any) -> Data:
    """Read a file or table, and refuse it unless a store with this profile can hold it."""
    if profile.kind == "ratings" and not isinstance(source, Data):
        options.setdefault("kind", "ratings")  # Even if every rating is 1.
    data = read(source, **options)
    if len(data.log) and data.kind != profile.kind:
        raise DataError(
            f"These data are {data.kind}, and the store holds {profile.kind}. {HOW_TO_CHANGE_KIND}"
        )
    return data


def table_of(data: Data) -> pl.DataFrame:
    """The log of these data, with the fields of a `Row`."""
    log = data.log
    baskets = None
    if log.basket is not None:
        baskets = log.baskets.take(log.basket) if log.baskets else log.to_frame()["basket"]
    return pl.DataFrame({"user": log.users.take(log.user)}).select(
        pl.col("user").cast(pl.String),
        item=log.items.take(log.item).cast(pl.String),
        value=pl.Series(np.ones(len(log)) if log.value is None else log.value, dtype=pl.Float64),
        time=pl.Series(np.full(len(log), np.nan) if log.time is None else log.time).fill_nan(None),
        basket=pl.Series([None] * len(log) if baskets is None else baskets).cast(pl.String),
    )


def _batch_of_data(data: Data) -> Batch:
    rows = [Row(*fields) for fields in table_of(data).iter_rows()]
    return Batch(rows, {"user": data.log.users.integer, "item": data.log.items.integer})


def _named(at: int, entry: Any, names: Sequence[str]) -> Mapping[str, Any]:
    if isinstance(entry, Mapping):
        return entry
    if isinstance(entry, tuple | list | np.ndarray) and 2 <= len(entry) <= 4:
        return dict(zip(names, entry, strict=False))
    raise DataError(
        f"rows[{at}] must be a dict, or a tuple of ({', '.join(names[:4])}) "
        "whose last fields may be left out. Put a single row in a list."
    )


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


def _row(at: int, fields: Mapping[str, Any], profile: Profile) -> Row:
    names = _FIELDS[profile.kind]
    for name, value in fields.items():
        if name in names or value is None:
            continue
        if any(name in others for others in _FIELDS.values()):
            problem = f"This store holds {profile.kind}, which have no {name}. {HOW_TO_CHANGE_KIND}"
            raise RowError(at, name, problem)
        raise RowError(at, str(name), str(unknown("field", name, names)))
    user, item = (
        _field(at, fields, "user", id_text, True),
        _field(at, fields, "item", id_text, True),
    )
    value = _field(at, fields, names[2], _number, profile.kind == "ratings")
    return Row(
        user,
        item,
        1.0 if value is None else value,
        _field(at, fields, "time", seconds),
        _field(at, fields, "basket", id_text),
        _field(at, fields, "id", id_text),
    )


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal):
        raise DataError(f"Expected a number, not {type(value).__name__}.")
    if value != value or abs(cast(float, value)) > LARGEST_QUANTITY:
        raise DataError(f"Expected a finite number within ±{LARGEST_QUANTITY:g}.")
    return float(value)


def catalog_changes(given: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """Dicts of item, title, categories and available, with null for what is to stay."""
    converters: dict[str, Callable[[Any], Any]] = {
        "item": id_text,
        "title": _text,
        "categories": _texts,
        "available": _truth,
    }
    columns: dict[str, list[Any]] = {name: [] for name in converters}
    for at, fields in enumerate(given):
        if not isinstance(fields, Mapping):
            raise DataError(f"rows[{at}] must be a dict of {', '.join(converters)}.")
        for name in fields.keys() - converters.keys():
            raise RowError(at, str(name), str(unknown("field", name, converters)))
        for name, convert in converters.items():
            columns[name].append(_field(at, fields, name, convert, name == "item"))
    return pl.DataFrame(columns, SCHEMA)


def _text(value: Any) -> str:
    if not isinstance(value, str) or value.encode(errors="ignore").decode() != value:
        raise DataError("Expected Unicode text.")
    if len(value) > TEXT_LENGTH:
        raise DataError(f"The limit is {TEXT_LENGTH:,} characters.")
    return value


def _texts(value: Any) -> list[str]:
    return [_text(each) for each in (value if isinstance(value, list | tuple) else [value])]


def _truth(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise DataError("Expected true or false.")
    return bool(value)
