"""The one definition of a list's rules, from which keywords, flags and HTTP fields derive.

The command loads this module for --help, so it imports neither NumPy nor Polars.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal, get_args

from nearkin.errors import SettingError, unknown
from nearkin.lists.terms import Condition, parse
from nearkin.validation import check

ListKind = Literal[
    "recommend", "similar_items", "bought_together", "buy_again", "trending", "new_arrivals"
]
KINDS: tuple[ListKind, ...] = get_args(ListKind)

MOST_TERMS = 100  # Of where, boost and cap, each.
MOST_BOOST = MOST_PINS = 1000
_KEYED = re.compile(r"(.*)[:=]\s*([-+.\d][-+.\deE]*)\s*", re.DOTALL)


def _rule(
    default: Any, form: str, help: str, lists: Iterable[ListKind] = KINDS, **bounds: int
) -> Any:
    """`form` is the value's shape: a key of `_READERS`, or "bool", "int" or "float"."""
    metadata = {"form": form, "help": help, "lists": tuple(lists), "bounds": bounds}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What may be listed, and in what order. All of it applies before the top n are taken."""

    exclude: Any = _rule(None, "items", "Never list these items.")
    only: Any = _rule(None, "items", "List none but these items.")
    category: tuple[str, ...] | None = _rule(
        None, "names", "List only items in one of these categories."
    )
    where: tuple[Condition, ...] = _rule(
        (), "terms", "List only items for which every term holds: price<=20, brand=Acme|Zed."
    )
    boost: tuple[tuple[Condition, float], ...] = _rule(
        (), "factors", "Multiply the scores of the items for which a term holds: brand=Acme:1.5."
    )
    cap: tuple[tuple[str, int], ...] = _rule(
        (), "counts", "List at most so many items with one value of an attribute: brand:2."
    )
    pin: Any = _rule(None, "items", "List these items first, if the other rules allow them.")
    exclude_seen: bool = _rule(
        True, "bool", "Leave out the items that the user already has.", ["recommend"]
    )
    variety: float = _rule(
        0.0, "float", "From 0 to 1: trade accuracy for less popular items.", ["recommend"], most=1
    )
    min_support: int = _rule(
        2, "int", "The fewest baskets that two items must share.", ["bought_together"], least=1
    )
    min_people: int = _rule(
        1,
        "int",
        "List nothing that rests on fewer people than this.",
        [kind for kind in KINDS if kind != "buy_again"],
        least=1,
    )

    @classmethod
    def of(cls, kind: ListKind, given: Mapping[str, Any]) -> "Rules":
        """The checked rules for this kind of list, where None means that a rule is not given.

        Boosts and caps are a dict, or texts such as "brand=Acme:1.5" and "brand:2".
        """
        taken, values = TAKEN[kind], {}
        for name, value in given.items():
            try:
                if name in taken and value is not None:
                    values[name] = _read(taken[name], value)
                elif value is not None or name not in FIELDS:
                    raise _misplaced(kind, name)
            except SettingError as error:
                error.field = name
                raise
        return cls(**values) if values else NO_RULES


NO_RULES = Rules()
FIELDS: dict[str, Field[Any]] = {each.name: each for each in fields(Rules)}
TAKEN: dict[ListKind, dict[str, Field[Any]]] = {
    kind: {name: each for name, each in FIELDS.items() if kind in each.metadata["lists"]}
    for kind in KINDS
}


def is_per_user(items: Any) -> bool:
    """Whether `only` or `exclude` is a dict of lists or a frame of pairs, not one list for all."""
    return items is not None and (isinstance(items, Mapping) or hasattr(items, "columns"))


def _misplaced(kind: ListKind, name: str) -> SettingError:
    if name not in FIELDS:
        return unknown("option", name, TAKEN[kind])
    return SettingError(
        f"{name} does not apply to {kind}, only to {', '.join(FIELDS[name].metadata['lists'])}."
    )


def _read(rule: Field[Any], value: Any) -> Any:
    form = rule.metadata["form"]
    if form in _READERS:
        return _READERS[form](rule.name, value)
    return check(rule.name, value, type(rule.default), **rule.metadata["bounds"])


def _several(value: Any) -> tuple[Any, ...]:
    if type(value) in (list, tuple):
        return tuple(value)
    single = isinstance(value, str | bytes | Condition) or not isinstance(value, Iterable)
    return (value,) if single else tuple(value)


def _few(name: str, entries: Iterable[Any], most: int = MOST_TERMS) -> tuple[Any, ...]:
    if len(entries := _several(entries)) > most:
        raise SettingError(f"{name} takes at most {most:,} entries, not {len(entries):,}.")
    return entries


def _items(name: str, value: Any) -> Any:
    if name == "pin":
        if is_per_user(value):
            raise SettingError("pin takes one list of items, which holds for everyone.")
        pins = _few(name, value, MOST_PINS)
        if any(isinstance(each, list | dict | set) for each in pins):
            raise SettingError("pin takes a plain list of items.")
        return pins
    if not is_per_user(value):
        return value if len(getattr(value, "shape", ())) == 1 else _several(value)
    if not isinstance(value, Mapping):
        return value
    for user, items in value.items():
        if isinstance(items, str | bytes) or not isinstance(items, Iterable):
            raise SettingError(
                f"As a dict, {name} takes a list of items for each user, but {user!r} has "
                f"{items!r}. If the keys are the items, give them as a list."
            )
    return {user: tuple(items) for user, items in value.items()}


def _names(_: str, value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, _several(value))))


def _terms(name: str, value: Any) -> tuple[Condition, ...]:
    if isinstance(value, Mapping):
        raise SettingError(f"{name} takes a list of terms, such as ['price<=20', 'brand=Acme'].")
    return tuple(map(parse, _few(name, value)))


def _keyed(name: str, value: Any, key: str, number: str) -> Iterable[tuple[Any, Any]]:
    """The entries of a dict, or of texts that end in a colon or = and a number."""
    if isinstance(value, Mapping):
        return _few(name, value.items())
    entries = []
    for text in _few(name, value):
        found = _KEYED.fullmatch(text) if isinstance(text, str) else None
        try:
            entries.append((found[1], float(found[2])))  # type: ignore[index]
        except (TypeError, ValueError):
            raise SettingError(
                f"{name} takes entries such as {key}:{number}, or in Python and JSON "
                f'{{"{key}": {number}}}, not {text!r}.'
            ) from None
    return entries


def _factors(name: str, value: Any) -> tuple[tuple[Condition, float], ...]:
    return tuple(
        (parse(term), check(f"The {name} of {term}", factor, float, most=MOST_BOOST))
        for term, factor in _keyed(name, value, "brand=Acme", "1.5")
    )


def _counts(name: str, value: Any) -> tuple[tuple[str, int], ...]:
    return tuple(
        (str(attribute).strip(), check(f"The {name} on {attribute}", count, int, least=1))
        for attribute, count in _keyed(name, value, "brand", "2")
    )


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "items": _items,
    "names": _names,
    "terms": _terms,
    "factors": _factors,
    "counts": _counts,
}
