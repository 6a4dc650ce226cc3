"""The options of `read`, checked before any input is opened."""

import codecs
import math
from dataclasses import dataclass, fields
from typing import Any, Literal

from nearkin.data.dataset import Kind, Scale
from nearkin.errors import SettingError, unknown

Column = str | int | None  # A name, or a position from 0. The empty name means no such column.

_CHOICES = {"kind": ("ratings", "events"), "layout": ("long", "wide"), "decimal": (".", ",")}
_TEXTS = ("date_format", "encoding", "separator", "sheet")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the reader."""

    user: Column = None
    item: Column = None
    rating: Column = None
    time: Column = None
    quantity: Column = None
    basket: Column = None
    title: Column = None
    categories: Column = None
    available: Column = None
    kind: Kind | None = None
    scale: Scale | None = None
    layout: Literal["long", "wide"] | None = None
    missing: str | float | None = None
    date_format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    sheet: str | None = None

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "Options":
        """Options from keywords, or an error that names the wrong one."""
        names = [each.name for each in fields(cls)]
        for name in given:
            if name not in names:
                raise unknown("option", name, ["items", *names])
        given = {name: value for name, value in given.items() if value is not None}
        for name, value in given.items():
            if name in _CHOICES and value not in _CHOICES[name]:
                raise unknown(name, value, _CHOICES[name])
            if name in _TEXTS and not isinstance(value, str):
                raise SettingError(f"{name}= takes text, not {value!r}.")
        if not isinstance(given.get("header", True), bool):
            raise SettingError(f"header= takes True or False, not {given['header']!r}.")
        if not isinstance(given.get("missing", ""), str | int | float):
            raise SettingError(f"missing= takes one number or text, not {given['missing']!r}.")
        for name, check in ("scale", _scale), ("encoding", _encoding), ("separator", _separator):
            if name in given:
                given[name] = check(given[name])
        if "scale" in given and given.setdefault("kind", "ratings") == "events":
            raise SettingError('Events have no scale. Leave out scale= or kind="events".')
        return cls(**given)


def as_scale(scale: Any) -> Scale | None:
    """The lowest and the highest rating, or None unless these are two finite numbers in order."""
    try:
        lowest, highest = map(float, () if isinstance(scale, str) else scale)
    except (TypeError, ValueError):
        return None
    return (lowest, highest) if -math.inf < lowest <= highest < math.inf else None


def _scale(scale: Any) -> Scale:
    if (bounds := as_scale(scale)) is None:
        raise SettingError(f"scale= takes the lowest and the highest rating, not {scale!r}.")
    return bounds


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise unknown(
            "encoding", name, ["utf-8", "utf-16", "cp1252", "cp1251", "latin-1"]
        ) from None
    return codecs.lookup(name).name


def _separator(text: str) -> str:
    text = _SEPARATOR_NAMES.get(text, text)
    if text != "::" and (len(text) != 1 or not text.isascii() or text.isalnum() or text in '"\r\n'):
        raise SettingError(f"separator= takes one character, 'tab' or '::', not {text!r}.")
    return text
