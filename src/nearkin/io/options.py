"""The options for reading, defined once. Keywords, flags and forms derive from these fields.

This imports neither NumPy nor Polars, so that the command's help stays quick.
"""

import codecs
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from nearkin.errors import SettingError, in_field, unknown

Column = str | int | None  # A name, or a position from 0. The empty name means no such column.
Form = Literal["column", "columns", "text", "choice", "switch", "number", "range", "mapping"]

CATALOG = "catalog_"  # Before an option's name, this makes it apply to the catalog.
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def as_scale(scale: Any) -> tuple[float, float] | None:
    """The lowest and the highest rating, or None unless these are two finite numbers in order."""
    try:
        lowest, highest = map(float, () if isinstance(scale, str) else scale)
    except (TypeError, ValueError):
        return None
    return (lowest, highest) if -math.inf < lowest <= highest < math.inf else None


def _scale(scale: Any) -> tuple[float, float]:
    if (bounds := as_scale(scale)) is None:
        raise SettingError(f"scale= takes the lowest and the highest rating, not {scale!r}.")
    return bounds


def _marker(value: Any) -> Any:
    if not isinstance(value, str | int | float):
        raise SettingError(f"A marker is one number or text, not {value!r}.")
    return value


def _encoding(name: Any) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError, TypeError):
        raise unknown(
            "encoding", name, ["utf-8", "utf-16", "cp1252", "cp1251", "latin-1"]
        ) from None
    return codecs.lookup(name).name


def _separator(given: Any) -> str:
    text = _SEPARATOR_NAMES.get(str(given), str(given))
    if text != "::" and (len(text) != 1 or not text.isascii() or text.isalnum() or text in '"\r\n'):
        raise SettingError(f"separator= takes one character, 'tab' or '::', not {text!r}.")
    return text


def _list_separator(given: Any) -> str:
    return _SEPARATOR_NAMES.get(str(given), str(given))


def _seconds(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= 2e6:
        raise SettingError(f"query_timeout= takes seconds, up to 2,000,000, not {value!r}.")
    return float(value)


def _columns(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def _events(given: Any) -> dict[Any, str]:
    """From a dict, or from texts such as "1=view" and "1=view,2=cart"."""
    if isinstance(given, Mapping):
        return dict(given)
    terms = [term.rpartition("=") for text in _columns(given) for term in str(text).split(",")]
    if not all(name.strip() for name, _, _ in terms):
        raise SettingError(f'events= takes a dict such as {{"1": "view"}}, not {given!r}.')
    return {name.strip(): meaning.strip() for name, _, meaning in terms}


def _option(
    form: Form,
    help: str,
    choices: tuple[str, ...] = (),
    check: Callable[[Any], Any] | None = None,
) -> Any:
    check = check or {"columns": _columns}.get(form)
    metadata = {"form": form, "help": help, "choices": choices, "check": check}
    return field(default=None, metadata=metadata)


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the choice to the reader."""

    user: Column = _option("column", "The column of users.")
    item: Column = _option("column", "The column of items.")
    rating: Column = _option("column", "The column of ratings.")
    time: Column = _option("column", "The column of times.")
    quantity: Column = _option("column", "The column of quantities.")
    basket: Column = _option("column", "The column of orders or baskets.")
    event: Column = _option("column", "The column of event types.")
    status: Column = _option("column", "The column that says which orders are cancelled.")
    title: Column = _option("column", "The column of items' titles.")
    categories: Column = _option("column", "The column of items' categories.")
    skip: tuple[Column, ...] | None = _option("columns", "A column to leave unread.")
    kind: Literal["ratings", "events"] | None = _option(
        "choice", "What rows are.", ("ratings", "events")
    )
    scale: tuple[float, float] | None = _option(
        "range", "The lowest and the highest rating.", check=_scale
    )
    events: dict[Any, str] | None = _option(
        "mapping", "What a name or code of an event means, such as 1=view.", check=_events
    )
    layout: Literal["long", "wide", "baskets"] | None = _option(
        "choice",
        "A row for each pair, a users × items grid, or a basket on each line.",
        ("long", "wide", "baskets"),
    )
    missing: str | float | None = _option(
        "text", "What marks no rating, such as 99.", check=_marker
    )
    guest: str | int | None = _option("text", "What marks no user, such as 0.", check=_marker)
    list_separator: str | None = _option(
        "text", "What parts several items in one cell, such as |.", check=_list_separator
    )
    date_format: str | None = _option("text", "Such as %d/%m/%Y.")
    encoding: str | None = _option("text", "Such as cp1252.", check=_encoding)
    separator: str | None = _option("text", "What parts cells, such as ; or tab.", check=_separator)
    decimal: Literal[".", ","] | None = _option("choice", "The decimal mark.", (".", ","))
    header: bool | None = _option("switch", "Whether the first row names the columns.")
    sheet: str | None = _option("text", "The workbook's sheet.")
    member: str | None = _option("text", "Which files of a zip or folder, such as ratings*.csv.")
    query: str | None = _option("text", "SQL, on a database's URL or on files given as NAME=FILE.")
    query_timeout: float | None = _option(
        "number", "Seconds that a query may take. Default: 600.", check=_seconds
    )
    catalog_item: Column = _option("column", "The catalog's column of items.")
    catalog_title: Column = _option("column", "The catalog's column of titles.")
    catalog_categories: Column = _option("column", "The catalog's column of categories.")
    catalog_available: Column = _option("column", "The catalog's column of availability or stock.")
    catalog_skip: tuple[Column, ...] | None = _option("columns", "A catalog's column to leave out.")
    catalog_sheet: str | None = _option("text", "The catalog's sheet.")
    catalog_member: str | None = _option("text", "The catalog's file in a zip or folder.")
    catalog_query: str | None = _option("text", "SQL that gives the catalog.")

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "ReadOptions":
        """Options from keywords, or an error that names the wrong one."""
        for name in given:
            if name not in _RULES:
                raise unknown("option", name, ["items", *_RULES])
        values = {name: _checked(name, value) for name, value in given.items() if value is not None}
        if "scale" in values and values.setdefault("kind", "ratings") == "events":
            raise SettingError('Events have no scale. Leave out scale= or kind="events".')
        return cls(**values)

    def given(self) -> dict[str, Any]:
        """The options that are not left to the reader."""
        return {name: value for name, value in vars(self).items() if value is not None}


_RULES = {each.name: each.metadata for each in fields(ReadOptions)}


def _checked(name: str, value: Any) -> Any:
    rules = _RULES[name]
    with in_field(name):
        if rules["check"]:
            return rules["check"](value)
        if rules["choices"] and value not in rules["choices"]:
            raise unknown(name, value, rules["choices"])
        if rules["form"] == "text" and not isinstance(value, str):
            raise SettingError(f"{name}= takes text, not {value!r}.")
        if rules["form"] == "switch" and not isinstance(value, bool):
            raise SettingError(f"{name}= takes True or False, not {value!r}.")
    return "" if value is False and rules["form"] == "column" else value


def flag(name: str) -> str:
    """An option's flag."""
    ending = "-column" if _RULES[name]["form"] in ("column", "columns") else ""
    return f"--{name.replace('_', '-')}{ending}"


def option(name: str, value: object = None) -> str:
    """An option as the library and the command spell it: `kind="events" (--kind events)`."""
    if value is None:
        return f"{name}= ({flag(name)})"
    if isinstance(value, tuple):
        words = [f"{each:.15g}" for each in value]
        return f"{name}=({', '.join(words)}) ({flag(name)} {' '.join(words)})"
    if isinstance(value, int | float):
        return f"{name}={value:.15g} ({flag(name)} {value:.15g})"
    word = value if str(value).replace("_", "").isalnum() else repr(value)
    return f'{name}="{value}" ({flag(name)} {word})'
