"""A list's rules in item codes, and the top n under them."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from nearkin.data import Items
from nearkin.errors import SettingError, in_field
from nearkin.io.history import as_id_series
from nearkin.kernels.caps import within_caps
from nearkin.kernels.dots import NO_CODES
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse, look_up
from nearkin.lists import matching
from nearkin.lists.results import BOOSTED, DEMOTED, PINNED, Sources
from nearkin.lists.rules import Rules, is_per_user
from nearkin.signals.scores import Filter

Built = TypeVar("Built")

_REMEMBERED_CELLS = 1 << 24  # Over all remembered arrays, which have a cell for each item.
_MOST_REMEMBERED = 64
_RENEWED = 4  # So many of the latest arrays are built again as soon as the catalog changes.
_FEW_CANDIDATES = 1000


class Scored(Protocol):
    """The scores of a batch of queries."""

    def top(self, n: int, allowed: Filter) -> Sparse: ...

    def at(self, lists: Sparse) -> Floats: ...

    def sources(self, lists: Sparse, factors: Floats) -> Sources: ...


class Factors(NamedTuple):
    """What multiplies each item's score, where 0 rules it out, and the boosts' part in that."""

    values: Floats = ONES
    largest: float = 1.0
    boosts: Floats = ONES


class Caps(NamedTuple):
    """Each item's groups, each group's items, and how many of those a list may hold."""

    groups: Sparse
    members: Sparse
    limits: Codes


class Selection(NamedTuple):
    """All that the rules say, but for what differs from user to user."""

    width: int
    banned: Codes
    factors: Factors = Factors()
    pins: Codes = NO_CODES
    caps: Caps | None = None
    only: Codes | None = None  # If there are few. Many are in the factors.
    every_candidate: bool = False  # Whether `only` was given, in any form.

    @property
    def promotes(self) -> bool:
        return len(self.pins) + len(self.factors.boosts) > 0

    def promotions(self, items: Codes) -> Sources:
        """The source that a pin or a boost gives to each item, or else 0."""
        sources, boosts = np.zeros(len(items), np.uint8), look_up(self.factors.boosts, items, 1.0)
        sources[boosts > 1], sources[boosts < 1] = BOOSTED, DEMOTED
        sources[(items[:, None] == self.pins).any(axis=1)] = PINNED
        return sources

    def top(self, scored: Scored, n: int, excluded: Sparse, only: Sparse | None = None) -> Sparse:
        """Each query's list: its pins, then its best items. It has a row of the other two each."""
        if self.only is not None:
            only = _for_each(self.only, excluded.n_rows)
        width, factors, largest, banned = self.width, *self.factors[:2], self.banned
        allowed = Filter(
            width, factors, largest, banned, False, excluded, only, self.every_candidate
        )
        n = min(n, width)
        if not n:
            return Sparse.blank(excluded.n_rows)
        if self.caps is None and not len(self.pins):
            return scored.top(n, allowed)
        lists = self._pinned(scored, allowed)
        others = replace(allowed, banned=np.concatenate([banned, self.pins]))
        if self.caps is not None:
            return _capped(scored, others, lists, n, self.caps)
        return first(lists.beside(scored.top(n, others)), n)

    def _pinned(self, scored: Scored, allowed: Filter) -> Sparse:
        assert allowed.excluded is not None
        pins = _for_each(self.pins, allowed.excluded.n_rows)
        if not len(self.pins):
            return pins
        keep = ~_among(pins, allowed.excluded)
        pins = pins.where(keep if allowed.only is None else keep & _among(pins, allowed.only))
        return pins.with_values(scored.at(pins) * look_up(allowed.factors, pins.indices, 1.0))


def ranks(lists: Sparse) -> Any:
    """Each entry's place in its row, from 1."""
    return np.arange(1, len(lists.indices) + 1) - lists.spread(lists.indptr[:-1])


def first(lists: Sparse, n: int) -> Sparse:
    return lists.where(ranks(lists) <= n)


def _for_each(items: Codes, count: int) -> Sparse:
    return Sparse.of(np.arange(count + 1) * len(items), np.tile(items, count))


def _among(entries: Sparse, rows: Sparse) -> Any:
    """Which entries are in their own row of `rows`."""
    wanted, given = (
        each.row_of_entries() * np.int64(2**32) + each.indices for each in (entries, rows)
    )
    given = np.append(np.sort(given), np.iinfo(np.int64).max)
    return given[given.searchsorted(wanted)] == wanted


def _capped(scored: Scored, allowed: Filter, lists: Sparse, n: int, caps: Caps) -> Sparse:
    """Go down each ranking. A list that is still short asks again, without its full groups."""
    assert allowed.excluded is not None
    depth, left = min(4 * n + 16, allowed.width), allowed
    while True:
        best = scored.top(depth, left)
        lists = within_caps(
            lists.beside(best) if len(lists.indices) else best, n, caps.groups, caps.limits
        )
        unfinished = (lists.lengths < n) & (best.lengths == depth)
        if not unfinished.any():
            return lists
        full = _in_full_groups(lists.where(lists.spread(unfinished)), caps)
        left = replace(allowed, excluded=allowed.excluded.beside(lists).beside(full))


def _in_full_groups(lists: Sparse, caps: Caps) -> Sparse:
    """For each list, the items of the groups that it may hold no more of."""
    groups = caps.groups.take(lists.indices)
    keys = groups.spread(lists.row_of_entries()) * np.int64(len(caps.limits)) + groups.indices
    keys, counts = np.unique(keys, return_counts=True)
    rows, full = np.divmod(keys[counts >= caps.limits[keys % len(caps.limits)]], len(caps.limits))
    members = caps.members.take(full)
    return Sparse(members.indptr[rows.searchsorted(np.arange(lists.n_rows + 1))], members.indices)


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
        room = min(max(_REMEMBERED_CELLS // (len(self.items) + 1), 2), _MOST_REMEMBERED)
        for old in list(remembered)[:-room]:
            remembered.pop(old, None)
        value: Built = entry.value
        return value

    def known(self, ids: Any) -> Codes:
        """The codes of those of these items that are known."""
        codes = self.items.codes(ids if isinstance(ids, tuple) else as_id_series(ids))
        return codes[codes >= 0]

    def selection(self, rules: Rules) -> Selection:
        width, banned, only = len(self.items), self.items.unavailable, None
        factors, largest, boosts = self.factors(rules)
        if rules.exclude is not None and not is_per_user(rules.exclude):
            banned = np.concatenate([banned, self.known(rules.exclude)])
        if rules.only is not None and not is_per_user(rules.only):
            only = np.unique(self.known(rules.only))
            if len(only) > _FEW_CANDIDATES:
                mask, only = matching.marked(width, only), None
                factors = factors * mask if len(factors) else mask.astype(np.float64)
        pins = NO_CODES
        if rules.pin is not None:
            pins = np.array(list(dict.fromkeys(self.known(rules.pin).tolist())), np.int32)
            pins = pins[(look_up(factors, pins, 1.0) > 0) & ~np.isin(pins, banned)]
        found = Factors(factors, largest, boosts)
        return Selection(
            width, banned, found, pins, self._caps(rules), only, rules.only is not None
        )

    def factors(self, rules: Rules) -> Factors:
        key = rules.category, rules.where, rules.boost, rules.variety, rules.min_people
        if key == (None, (), (), 0, 1):
            return Factors()
        names = [term.name for term in (*rules.where, *dict(rules.boost))]
        names += [matching.CATEGORY] * (rules.category is not None)
        lean = replace(rules, exclude=None, only=None, pin=None)
        return self.remembered(key, names, lambda selector: selector._factors(lean))

    def _factors(self, rules: Rules) -> Factors:
        items, boosts = self.items, ONES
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
            boosts = np.ones(len(items))
            with in_field("boost"):
                for term, factor in rules.boost:
                    boosts[np.flatnonzero(matching.holding(items, term))] *= factor
            values *= boosts
        if rules.variety:
            values[: items.n_known] *= self.variety(rules.variety)
        return Factors(values, float(values.max(initial=0)), boosts)

    def discreetly(self, items: Codes, min_people: int) -> Codes:
        """The codes, with -1 for the items that may not be named."""
        if min_people == 1:
            return items
        allowed = self.factors(Rules(min_people=min_people)).values
        return np.where(look_up(allowed, items, 0.0) > 0, items, np.int32(-1))

    def variety(self, power: float) -> Floats:
        """Each known item's number of people, to the power −`power`."""
        return np.maximum(self._people(), 1.0) ** -power  # type: ignore[no-any-return]

    def _caps(self, rules: Rules) -> Caps | None:
        caps = rules.cap

        def build(selector: "Selector") -> Caps:
            with in_field("cap"):
                groups, limits = matching.capped_groups(selector.items, caps)
            return Caps(groups, groups.transposed(len(limits)), limits)

        return self.remembered(caps, list(dict(caps)), build) if caps else None
