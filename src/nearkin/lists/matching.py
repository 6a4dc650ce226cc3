"""Which items a term holds for, and which of them a cap counts together."""

import math
import operator
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from nearkin.data.items import Attribute, Items
from nearkin.errors import SettingError, unknown
from nearkin.kernels.sparse import Codes, Mask, Sparse, offsets
from nearkin.lists.terms import Condition

ITEM, CATEGORY = "item", "category"

_PARTS: WeakKeyDictionary[Attribute, dict[str, list[int]]] = WeakKeyDictionary()
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def _named(items: Items, name: str) -> tuple[str, Attribute | None]:
    """The attribute that a name means, whatever its case. `item` and `category` are none."""
    names = {"categories": CATEGORY, CATEGORY: CATEGORY, ITEM: ITEM}
    names |= {each.lower(): each for each in items.catalog.attributes}
    found = name if name in items.catalog.attributes else names.get(name.lower())
    if found in items.catalog.attributes:
        return found, items.attribute(found)
    if found is None:
        error = unknown("attribute", name, [*items.catalog.attributes, CATEGORY, ITEM])
        hint = "" if items.catalog.attributes else " A catalog's other columns are attributes."
        raise SettingError(f"{error}{hint}")
    if found == CATEGORY:
        _require_categories(items)
    return found, None


def unchanged(old: Items, new: Items, names: Sequence[str]) -> bool:
    """Whether a later catalog has the same items, with the same values for these names."""

    def values(items: Items, name: str) -> object:
        name, attribute = _named(items, name)
        return attribute or (items.memberships if name == CATEGORY else None)

    return old.rows is new.rows and all(values(old, name) is values(new, name) for name in names)


def _require_categories(items: Items) -> None:
    if not items.memberships[1].labels:
        raise SettingError("category needs a catalog with categories. Give one with items=.")


def in_categories(items: Items, names: Sequence[str]) -> Mask:
    """Which items are in any of these categories, each of which must exist."""
    _require_categories(items)
    for name in names:
        if items.memberships[1].code(name) < 0:
            raise unknown("category", name, items.categories)
    return _in_any(items, names)


def _in_any(items: Items, names: Sequence[str]) -> Mask:
    members, categories = items.memberships
    return marked(len(items), members[_has_label(categories, names)])


def marked(count: int, codes: Codes) -> Mask:
    """A mask of these codes. Code -1 marks nothing."""
    mask = np.zeros(count + 1, np.bool_)
    mask[codes] = True
    return mask[:-1]


def holding(items: Items, term: Condition) -> Mask:
    """The items for which the term holds. For one that lacks the attribute, only != does."""
    name, attribute = _named(items, term.name)
    ordered = attribute is not None and attribute.kind != "text"
    if term.operator in _COMPARISONS:
        if attribute is None or not ordered:
            raise SettingError(f"The term {str(term)!r} compares text, which takes only = and !=.")
        bound = _number(term, attribute, term.values[0])
        return np.asarray(_COMPARISONS[term.operator](attribute.values, bound))
    if attribute is None and name == ITEM:
        equal = marked(len(items), items.codes(term.values))
    elif attribute is None:
        equal = _in_any(items, term.values)
    elif ordered:
        equal = np.isin(attribute.values, [_number(term, attribute, each) for each in term.values])
    else:
        equal = _has_label(attribute, term.values)
    return equal if term.operator == "=" else ~equal


def _has_label(attribute: Attribute, texts: Sequence[str]) -> Mask:
    """Which values are one of the texts. A value such as red|blue is each of its parts."""
    parts = _parts(attribute)
    codes = [
        code for text in texts for code in (attribute.code(text), *parts.get(text.lower(), ()))
    ]
    chosen = np.zeros(len(attribute.labels) + 1, np.bool_)
    chosen[codes] = True
    chosen[-1] = False  # No value is not an unknown one.
    return chosen.take(attribute.values)


def _parts(attribute: Attribute) -> dict[str, list[int]]:
    """For each part of a label that has several, the codes of those labels."""
    if (parts := _PARTS.get(attribute)) is None:
        parts = {}
        for code, label in enumerate(attribute.labels):
            for part in label.lower().split("|") if "|" in label else ():
                parts.setdefault(part.strip(), []).append(code)
        _PARTS[attribute] = parts
    return parts


def _number(term: Condition, attribute: Attribute, text: str) -> float:
    try:
        if attribute.kind == "date":
            date = datetime.fromisoformat(text)
            return (date if date.tzinfo else date.replace(tzinfo=UTC)).timestamp()
        if math.isfinite(number := float(text)):
            return number
    except (ValueError, OverflowError):
        pass
    example = "2024-01-31" if attribute.kind == "date" else "19.5"
    raise SettingError(
        f"{term.name} holds {attribute.kind}s, and {text[:80]!r} is none. "
        f"Write it as in {term.name}{term.operator}{example}."
    )


def capped_groups(items: Items, caps: Sequence[tuple[str, int]]) -> tuple[Sparse, Codes, int]:
    """The groups that each item counts toward, how many of each a list may hold, and of all."""
    members, groups, most = [], [], len(items)
    limits: list[Codes] = []
    for name, limit in caps:
        capped, values = _values(items, name)
        distinct, numbers = np.unique(values, return_inverse=True)
        members.append(capped)
        groups.append(numbers + sum(each.size for each in limits))
        limits.append(np.full(len(distinct), min(limit, len(items)), np.int32))
        uncapped = np.count_nonzero(~marked(len(items), capped))
        most = min(most, int(uncapped) + limit * len(distinct))
    member = np.concatenate(members)
    indptr = offsets(np.bincount(member, minlength=len(items)))
    order = member.argsort(kind="stable")
    return Sparse.of(indptr, np.concatenate(groups)[order]), np.concatenate(limits), most


def _values(items: Items, name: str) -> tuple[Any, Any]:
    """The items that have a value, once for each of their values, and those values."""
    name, attribute = _named(items, name)
    if attribute is None:
        if name == ITEM:
            raise SettingError("A list holds each item once. Cap an attribute, or category.")
        return items.memberships[0], items.memberships[1].values
    values = attribute.values
    having = np.flatnonzero(values >= 0 if attribute.kind == "text" else ~np.isnan(values))
    return having, values[having]
