"""A list's rules in item codes, and the top n under them."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from nearkin.data import Items
from nearkin.errors import SettingError, in_field
from nearkin.kernels.arranging import arranged
from nearkin.kernels.dots import NO_CODES, NOTHING
from nearkin.kernels.sparse import ONES, Codes, Floats, Mask, Sparse, look_up
from nearkin.lists import matching
from nearkin.lists.results import BOOSTED, DEMOTED, PINNED, Sources
from nearkin.lists.rules import NO_RULES, Rules, is_per_user
from nearkin.signals.scores import Filter

Built = TypeVar("Built")

_REMEMBERED_CELLS = 1 << 24  # Over all remembered arrays, which have a cell for each item.
_MOST_REMEMBERED = 64
_RENEWED = 4  # So many of the latest arrays are built again as soon as the catalog changes.
_FEW_ITEMS = 1000
_DEEP = 512


class Scored(Protocol):
    """The scores of a batch of queries."""

    def top(self, n: int, allowed: Filter) -> Sparse: ...

    def at(self, lists: Sparse) -> Floats: ...

    def sources(self, lists: Sparse, factors: Floats) -> Sources: ...


class Multipliers(NamedTuple):
    """What multiplies each item's score, where 0 rules it out."""

    values: Floats = ONES
    largest: float = 1.0
    sources: Sources = np.empty(0, np.uint8)  # Of the items that boosts change, else 0.

    def within(self, allowed: Mask) -> "Multipliers":
        values = self.values * allowed if len(self.values) else allowed.astype(np.float64)
        return self._replace(values=values)


class Caps(NamedTuple):
    """Each item's groups, each group's items, and how many of those a list may hold."""

    groups: Sparse = NOTHING
    limits: Codes = NO_CODES
    members: Sparse = NOTHING
    most: int = 2**31  # No list within the limits is longer.


class Selection(NamedTuple):
    """All that the rules say, but for what differs from user to user."""

    width: int
    banned: Codes
    factors: Multipliers
    caps: Caps
    pins: Sparse  # One row, with the pins' factors as its values.
    unknown_pins: list[Any]
    only: Codes | None = None  # If there are few. Many are in the factors.
    every_candidate: bool = False  # Whether `only` was given, in any form.

    def for_batch(self) -> "Selection":
        """The same with the banned items among the factors, which many lists repay."""
        if len(self.banned) <= _FEW_ITEMS:
            return self
        factors = self.factors.within(~matching.marked(self.width, self.banned))
        return self._replace(banned=NO_CODES, factors=factors)

    def promoted(self, items: Codes, sources: Sources) -> Sources:
        """The items' sources, changed for those that are pinned or boosted."""
        if len(self.factors.sources):
            by_boost = self.factors.sources[items]
            sources = np.where(by_boost, by_boost, sources)
        if len(pins := self.pins.indices):
            sources[(items[:, None] == pins).any(axis=1)] = PINNED
        return sources

    def top(self, scored: Scored, n: int, excluded: Sparse, only: Sparse | None = None) -> Sparse:
        """Each query's list: its pins, then its best items. It has a row of the other two each."""
        width, (factors, largest, *_), (groups, limits, *_) = self.width, self.factors, self.caps
        count, n = excluded.n_rows, min(n, width, self.caps.most)
        if not n:
            return Sparse.blank(count)
        only = only if self.only is None else _repeated(Sparse.one_row(self.only), count)
        allowed = Filter(
            width, factors, largest, self.banned, False, excluded, only, self.every_candidate
        )
        if not len(limits) and not len(self.pins.indices):
            return scored.top(n, allowed)
        lists = _repeated(self.pins, count)
        if len(lists.indices):
            lists = lists if only is None else lists.where(lists.is_in(only))
            lists = lists.with_values(scored.at(lists) * lists.values)
        if not len(limits):
            return arranged(lists, scored.top(n, allowed), excluded, n, width, groups, limits)
        # A list that caps leave short looks further down, and at last past its full groups.
        depth = min(4 * n + 16, width)
        while True:
            best = scored.top(depth, allowed)
            lists = arranged(lists, best, excluded, n, width, groups, limits)
            if len(lists.indices) == count * n:
                return lists
            unfinished = (lists.lengths < n) & (best.lengths == depth) & (depth < width)
            if not unfinished.any():
                return lists
            if depth < _DEEP:
                depth = min(_DEEP, width)
                continue
            full = _in_full_groups(lists.where(lists.spread(unfinished)), self.caps)
            allowed = replace(allowed, excluded=excluded.beside(lists).beside(full))


def ranks(lists: Sparse) -> Any:
    """Each entry's place in its row, from 1."""
    return np.arange(1, len(lists.indices) + 1) - lists.spread(lists.indptr[:-1])


def first(lists: Sparse, n: int) -> Sparse:
    return lists.where(ranks(lists) <= n)


def _repeated(row: Sparse, count: int) -> Sparse:
    return row if count == 1 else row.take(np.zeros(count, np.int32))


def _in_full_groups(lists: Sparse, caps: Caps) -> Sparse:
    """For each list, the items of the groups that it may hold no more of."""
    groups = caps.groups.take(lists.indices)
    keys = groups.spread(lists.row_of_entries()) * np.int64(len(caps.limits)) + groups.indices
    keys, counts = np.unique(keys, return_counts=True)
    rows, full = np.divmod(keys[counts >= caps.limits[keys % len(caps.limits)]], len(caps.limits))
    members = caps.members.take(full)
    return Sparse(members.indptr[rows.searchsorted(np.arange(lists.n_rows + 1))], members.indices)


def _of_factors(rules: Rules) -> tuple[Any, ...]:
    return rules.category, rules.where, rules.boost, rules.variety, rules.min_people


class _Remembered(NamedTuple):
    build: Callable[["Selector"], Any]
    names: list[str]  # The attributes that it depends on.
    value: Any


class Selector:
    """Turns rules into selections. It remembers arrays by item, since shops repeat their rules."""

    def __init__(self, items: Items, people: Callable[[], Any]) -> None:
        """`people` counts those who have each of the known items."""
        self.items, self._people = items, people
        self._remembered: dict[Hashable, _Remembered] = {}
        self._selections: dict[Hashable, Selection] = {}
        self._room = min(max(_REMEMBERED_CELLS // (len(items) + 1), 2), _MOST_REMEMBERED)

    def updated(self, items: Items) -> "Selector":
        """A selector for a changed catalog, whose next list has nothing to build."""
        selector, renewed = Selector(items, self._people), 0
        for key, entry in reversed(list(self._remembered.items())):
            with suppress(SettingError):  # The new catalog does not fit those rules.
                if matching.unchanged(self.items, items, entry.names):
                    selector._remembered[key] = entry
                elif renewed < _RENEWED:
                    selector._remembered[key] = entry._replace(value=entry.build(selector))
                    renewed += 1
        selector._remembered = dict(reversed(selector._remembered.items()))
        return selector

    def remembered(
        self, key: Hashable, names: list[str], build: Callable[["Selector"], Built]
    ) -> Built:
        """What `build` makes of the items and the attributes of these names."""
        remembered = self._remembered
        entry = remembered.pop(key, None) or _Remembered(build, names, build(self))
        remembered[key] = entry
        for old in list(remembered)[: -self._room]:
            remembered.pop(old, None)
        value: Built = entry.value
        return value

    def known(self, ids: Any) -> Codes:
        """The codes of those of these items that are known."""
        codes = self.items.codes(ids)
        return codes[codes >= 0]

    def selection(self, rules: Rules) -> Selection:
        key = *_of_factors(rules), rules.cap, rules.pin
        if (found := self._selections.get(key)) is None:
            if len(self._selections) >= self._room:
                self._selections = {}
            found = self._selections[key] = self._selection(rules)
        if rules.exclude is not None and not is_per_user(rules.exclude):
            codes, pins = self.known(rules.exclude), found.pins
            pins = pins.where(~np.isin(pins.indices, codes)) if len(pins.indices) else pins
            found = found._replace(banned=np.concatenate([found.banned, codes]), pins=pins)
        if rules.only is None:
            return found
        found = found._replace(every_candidate=True)
        if is_per_user(rules.only):
            return found
        if len(codes := self.known(rules.only)) <= _FEW_ITEMS:
            return found._replace(only=np.unique(codes))
        allowed = matching.marked(found.width, codes)
        pins = found.pins.where(allowed[found.pins.indices])
        return found._replace(factors=found.factors.within(allowed), pins=pins)

    def _selection(self, rules: Rules) -> Selection:
        factors, banned = self.factors(rules), self.items.unavailable
        codes, unknown = self.codes(rules.pin or (), rules.min_people)
        pins = Sparse.blank(1)
        if len(codes):
            codes = np.array(list(dict.fromkeys(codes[codes >= 0].tolist())), np.int32)
            pins = Sparse.one_row(codes, look_up(factors.values, codes, 1.0))
            available = banned.searchsorted(codes) == banned.searchsorted(codes, "right")
            pins = pins.where(available & (pins.values > 0))
        return Selection(len(self.items), banned, factors, self._caps(rules), pins, unknown)

    def factors(self, rules: Rules) -> Multipliers:
        if (key := _of_factors(rules)) == _of_factors(NO_RULES):
            return Multipliers()
        names = [term.name for term in (*rules.where, *dict(rules.boost))]
        names += [matching.CATEGORY] * (rules.category is not None)
        lean = replace(rules, exclude=None, only=None, pin=None)
        return self.remembered(key, names, lambda selector: selector._factors(lean))

    def _factors(self, rules: Rules) -> Multipliers:
        items, sources = self.items, Multipliers().sources
        passing = np.ones(len(items), np.bool_)
        if rules.min_people > 1:
            known = slice(items.n_known)  # That an item is in the catalog tells of nobody.
            passing[known] = (self._people() >= rules.min_people) | (items.rows[known] >= 0)
        if rules.category is not None:
            with in_field("category"):
                passing &= matching.in_categories(items, rules.category)
        with in_field("where"):
            for term in rules.where:
                passing &= matching.holding(items, term)
        values = passing.astype(np.float64)
        if rules.boost:
            boosts = self.boosts(rules)
            values *= boosts
            sources = (boosts > 1) * np.uint8(BOOSTED) + (boosts < 1) * np.uint8(DEMOTED)
        if rules.variety:
            values[: items.n_known] *= self.variety(rules.variety)
        return Multipliers(values, float(values.max(initial=0)), sources)

    def boosts(self, rules: Rules) -> Floats:
        """For each item, the product of the boosts that hold for it."""
        boosts = np.ones(len(self.items))
        with in_field("boost"):
            for term, factor in rules.boost:
                boosts[np.flatnonzero(matching.holding(self.items, term))] *= factor
        return boosts

    def codes(self, ids: Sequence[Any], min_people: int) -> tuple[Codes, list[Any]]:
        """The items' codes, and the ids of those that are unknown or too rare to be named."""
        codes = self.items.codes(ids)
        if min_people > 1:
            codes[look_up(self.factors(Rules(min_people=min_people)).values, codes, 0.0) == 0] = -1
        unknown = (id for id, code in zip(ids, codes.tolist(), strict=True) if code < 0)
        return codes, list(dict.fromkeys(unknown))

    def variety(self, power: float) -> Floats:
        """Each known item's number of people, to the power −`power`."""
        return np.maximum(self._people(), 1.0) ** -power  # type: ignore[no-any-return]

    def _caps(self, rules: Rules) -> Caps:
        caps = rules.cap

        def build(selector: "Selector") -> Caps:
            with in_field("cap"):
                groups, limits, most = matching.capped_groups(selector.items, caps)
            return Caps(groups, limits, groups.transposed(len(limits)), most)

        return self.remembered(caps, list(dict(caps)), build) if caps else Caps()
