"""From the names that a person types to ids. With a catalog, a title names an item."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nearkin.cli.feedback import notice
from nearkin.data import Id, Items, id_text
from nearkin.data.events import code_of
from nearkin.errors import DataError, FileError
from nearkin.lists.results import Results
from nearkin.text import counted

_MOST_SHOWN = 8


def _is_id(items: Items, name: str) -> bool:
    return items.code(name) >= 0


def _titled(items: Items, name: str, loosely: bool) -> dict[str, str]:
    """The items that fit the name best, with their titles.

    The whole title is best. Loosely, all its words but the year come next, then some of them.
    """
    # A number that is no id is far likelier a mistyped id than a part of a title.
    codes = items.titled(name, loosely and any(letter.isalpha() for letter in name))
    codes = [code for code in codes if code < items.n_known] or codes
    return {entry["item"]: entry["title"] for entry in items.entries(codes)}


def item(items: Items, name: str) -> str:
    """The one item with this id or title. A name that fits none is returned as it is."""
    name = id_text(name)
    if _is_id(items, name) or not (fitting := _titled(items, name, loosely=True)):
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


def listed(items: Items, option: str, names: Sequence[str] | None, file: Path | None) -> list[str]:
    """The items of a rule: ids, and every item that has one of the whole titles."""
    found: list[str] = []
    for name in map(id_text, [*(names or ()), *(_lines(file, option) if file else ())]):
        is_id = not len(items.catalog) or _is_id(items, name)
        found += [name] if is_id else _titled(items, name, loosely=False) or [name]
    report_unknown("item", [each for each in found if not _is_id(items, each)], f" in {option}")
    return found


def _lines(file: Path, option: str) -> list[str]:
    try:
        lines = list(filter(str.strip, file.expanduser().read_text("utf-8-sig").split("\n")))
    except OSError as error:
        raise FileError(f"Cannot read {file}: {error.strerror}.") from error
    except UnicodeError as error:
        raise FileError(f"{file} must be UTF-8 text with one item on each line.") from error
    if lines and {"user", "item"} <= set(re.split(r"\W+", lines[0].lower())):
        raise DataError(f"{file} has items for each user. Give it as {option}-pairs.")
    return lines


def history(items: Items, option: str, entries: Iterable[str]) -> list[dict[str, Any]]:
    """Entries of the form ITEM, ITEM=RATING or ITEM=EVENT."""
    lines = []
    for entry in entries:
        name, _, rest = entry.rpartition("=")
        if not name.strip() or _is_id(items, entry) or _titled(items, entry, loosely=False):
            lines.append({"item": item(items, entry)})
        else:
            lines.append({"item": item(items, name), **_after_equals(option, entry, rest)})
    return lines


def _after_equals(option: str, entry: str, text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return {"value": value}
    if code_of(text) is not None:
        return {"event": text}
    raise DataError(
        f"{option} takes ITEM, ITEM=RATING or ITEM=EVENT, and {entry!r} has no number or type of "
        "event after =."
    )


def report_unknowns(results: Results[Any], options: Mapping[str, Any]) -> None:
    """Say what a query named in vain. Pins were reported along with the other rules' items."""
    report_unknown("user", results.unknown_users)
    report_unknown("item", [id for id in results.unknown_items if id not in options.get("pin", ())])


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
