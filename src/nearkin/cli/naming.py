"""From the names that a person types to ids. With a catalog, a title names an item."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from nearkin.cli.feedback import notice
from nearkin.data import Data, Id, Items, id_text
from nearkin.errors import DataError, FileError
from nearkin.text import counted

_MOST_SHOWN = 8


@lru_cache(1)
def _items(data: Data) -> Items:
    return Items(data.items, data.catalog)


def _is_id(data: Data, name: str) -> bool:
    return name in data.items or data.catalog.title(name) is not None


def _titled(data: Data, name: str, loosely: bool) -> dict[str, str]:
    """The items that fit the name best, with their titles.

    The whole title is best. Loosely, all its words but the year come next, then some of them.
    """
    items = _items(data)
    # A number that is no id is far likelier a mistyped id than a part of a title.
    codes = items.titled(name, loosely and any(letter.isalpha() for letter in name))
    fitting = {entry["item"]: entry["title"] for entry in items.entries(codes)}
    return {item: title for item, title in fitting.items() if item in data.items} or fitting


def item(data: Data, name: str) -> str:
    """The one item with this id or title. A name that fits none is returned as it is."""
    name = id_text(name)
    if _is_id(data, name) or not (fitting := _titled(data, name, loosely=True)):
        return name
    if len(fitting) > 1:
        choices = [f"  {item}  {title}" for item, title in fitting.items()][:_MOST_SHOWN]
        more = ["  ..."] if len(fitting) > _MOST_SHOWN else []
        question = f"{name!r} fits several titles. Give a whole title, or one of these ids:"
        raise DataError("\n".join([question, *choices, *more]))
    [(found, title)] = fitting.items()
    if title.casefold() != name.casefold():
        notice(f"Taking {name!r} as {title} (item {found}).")
    return found


def listed(data: Data, option: str, names: Sequence[str] | None, file: Path | None) -> list[str]:
    """The items of a filter: ids, and every item that has one of the whole titles."""
    items: list[str] = []
    for name in map(id_text, [*(names or ()), *(_lines(file) if file else ())]):
        is_id = not len(data.catalog) or _is_id(data, name)
        items += [name] if is_id else _titled(data, name, loosely=False) or [name]
    report_unknown("item", [each for each in items if not _is_id(data, each)], f" in {option}")
    return items


def _lines(file: Path) -> list[str]:
    try:
        return list(filter(str.strip, file.expanduser().read_text("utf-8-sig").split("\n")))
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror}.") from error
    except UnicodeError as error:
        raise FileError(f"{file} must be UTF-8 text with one item on each line.") from error


def history(data: Data, entries: Iterable[str]) -> list[tuple[str, float]]:
    """Entries of the form ITEM or ITEM=RATING. A bare item is a top rating, or one event."""
    liked = data.scale[1] if data.scale else 1.0
    pairs = []
    for entry in entries:
        name, _, rating = entry.rpartition("=")
        if not name.strip() or _is_id(data, entry) or _titled(data, entry, loosely=False):
            name, rating = entry, str(liked)
        pairs.append((item(data, name), _number(entry, rating)))
    return pairs


def _number(entry: str, rating: str) -> float:
    try:
        if math.isfinite(value := float(rating)):
            return value
    except ValueError:
        pass
    raise DataError(f"--history takes ITEM or ITEM=RATING, and {entry!r} has no number after =.")


def report_unknown(what: str, ids: Sequence[Id], place: str = "") -> None:
    """Say which users or items the data do not have."""
    if not ids:
        return
    shown = ", ".join(repr(str(id)) for id in ids[:_MOST_SHOWN])
    if len(ids) == 1:
        notice(f"Unknown {what}{place}: {shown}.", "yellow")
    else:
        more = ", ..." if len(ids) > _MOST_SHOWN else "."
        notice(f"{counted(len(ids), 'unknown ' + what)}{place}: {shown}{more}", "yellow")
