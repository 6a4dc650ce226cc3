"""A fitted model as queries see it: ids and filters in, codes out, with a mask over both axes."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.data import Catalog, Data, Id
from nearkin.data.corpus import Axis, Queries
from nearkin.data.ids import ranks_of
from nearkin.errors import SettingError, UnsupportedError, unknown
from nearkin.io.history import History, as_list, read_history
from nearkin.kernels.dots import NO_CODES
from nearkin.kernels.offers import count_common
from nearkin.kernels.sparse import Codes, Floats, Sparse
from nearkin.lists.results import (
    FALLBACK,
    NEIGHBORS,
    SOURCES,
    UNKNOWN_ITEM,
    UNKNOWN_USER,
    Recommendations,
)
from nearkin.signals.scorer import Filters, Ranked, Scorer, Sources
from nearkin.validation import check

_NAMES = np.array(SOURCES, object)
_FEW_TITLES = 1 << 17  # This many are cheap to hold as Python objects.


class Asker(NamedTuple):
    """Whoever a single query is about, and the ids of it that the model does not know."""

    query: Queries
    unknown_items: tuple[Id, ...] = ()
    unknown_users: tuple[Id, ...] = ()


def length(n: int) -> int:
    """A list's length, checked."""
    return n if type(n) is int and n >= 0 else int(check("n", n, int))


class View:
    """`erased` users are unknown and nobody's neighbor. The catalog says what may be listed."""

    def __init__(
        self, scorer: Scorer, catalog: Catalog | None = None, erased: Codes = NO_CODES
    ) -> None:
        self.scorer, self.corpus, self.data = scorer, scorer.corpus, scorer.corpus.data
        self.catalog = self.data.catalog if catalog is None else catalog
        self.erased, self._titled = erased, len(self.catalog) > 0

    @cached_property
    def titles(self) -> pl.Series:
        return self.catalog.titles(self.data.items)

    @cached_property
    def _title_list(self) -> list[str | None] | None:
        return self.titles.to_list() if self.data.n_items <= _FEW_TITLES else None

    def titles_of(self, codes: list[int]) -> list[str | None]:
        if not self._titled:
            return [None] * len(codes)
        titles: Any = self._title_list or self.titles
        return [titles[code] for code in codes]

    @cached_property
    def unavailable(self) -> Codes:
        if not len(self.catalog):
            return NO_CODES
        return np.flatnonzero(~self.catalog.available(self.data.items)).astype(np.int32)

    def remaining_data(self) -> Data:
        """The data without the erased users' rows or ids."""
        log, kept = self.data.log, np.ones(len(self.data.log.users) + 1, np.bool_)
        kept[log.users.codes(self.data.users.take(self.erased))] = False
        log = log.select(kept[log.user])
        codes = np.append(ranks_of(kept[:-1]), np.int32(-1))[log.user]
        log = replace(log, users=log.users.where(kept[:-1]), user=codes)
        return Data.from_log(log, self.data.kind, self.data.scale, self.catalog)

    def user_codes(self, users: Iterable[Any] | None) -> Codes:
        """The users' codes, with -1 for unknown ones; or everyone's."""
        if users is None:
            return np.delete(np.arange(self.data.n_users, dtype=np.int32), self.erased)
        codes = self.data.users.codes(users)
        codes[np.isin(codes, self.erased)] = -1
        return codes

    def queries(self, codes: Codes) -> Queries:
        return self.scorer.users.queries(codes, self.erased)

    def asker(self, user: Any, history: History | None) -> Asker:
        """A known user's history, or the given one. With both, it replaces the user's own."""
        code = -1 if user is None else self.data.users.code(user)
        if len(self.erased) and code in self.erased:
            code = -1
        if history is not None:
            own = np.array([code], np.int32)
            lines = read_history(self.data, history)
            row, times, _ = lines.merged().goal
            return Asker(Queries(row, own, False, times, self.erased), lines.unknown)
        if user is None:
            raise SettingError("Give a user or a history.")
        return Asker(self.scorer.users.query(code, self.erased), (), (user,) if code < 0 else ())

    @cached_property
    def plain(self) -> Filters:
        return Filters(None, self.unavailable)

    def filters(
        self,
        exclude: Any = None,
        only: Any = None,
        category: Any = None,
        exclude_seen: bool = True,
        variety: float = 0.0,
    ) -> Filters:
        if exclude is only is category is None and exclude_seen and not variety:
            return self.plain
        banned, factors = self.unavailable, self.variety_factors(variety)
        if exclude is not None:
            banned = np.concatenate([banned, self._known_items(exclude)])
        if only is not None:
            allowed = np.zeros(self.data.n_items)
            allowed[self._known_items(only)] = 1
            factors = allowed if factors is None else factors * allowed
        if category is not None:
            allowed = self._in_categories(as_list(category))
            factors = allowed if factors is None else factors * allowed
        return Filters(factors, banned, bool(exclude_seen), variety)

    def _known_items(self, items: Any) -> Codes:
        codes = self.data.items.codes(as_list(items))
        return codes[codes >= 0]

    def _in_categories(self, names: list[Any]) -> Floats:
        known = self.catalog.categories
        if not known:
            raise SettingError("category needs a catalog with categories. Give one with items=.")
        allowed = np.zeros(self.data.n_items)
        for name in map(str, names):
            members = self.catalog.in_category(self.data.items, name)
            if not members.any() and name.strip().lower() not in map(str.lower, known):
                raise unknown("category", name, known)
            allowed[members] = 1
        return allowed

    def variety_factors(self, variety: float) -> Floats | None:
        """What multiplies each item's score: its number of users, to the power −variety."""
        if not check("variety", variety, float, most=1):
            return None
        return self.scorer.by_audience(variety)

    def rank(self, queries: Queries, n: int, filters: Filters) -> Ranked:
        ranked = self.scorer.rank(queries, n or 1, filters)
        return ranked if n else Ranked(ranked.lists.where(ranked.lists.indices < 0), NEIGHBORS)

    def recommend(self, asker: Asker, n: int, filters: Filters) -> Recommendations:
        query, unknown_items, unknown_users = asker
        (_, items, scores), sources = self.rank(query, length(n), filters)
        codes = items.tolist()
        found = Recommendations.of(
            self.data.items.list(codes),
            scores.tolist(),
            repeat(SOURCES[sources]) if isinstance(sources, int) else _NAMES[sources].tolist(),
            self.titles_of(codes) if self._titled else repeat(None),
        )
        if unknown_items or unknown_users:
            found.unknown_items, found.unknown_users = unknown_items, unknown_users
        return found

    def predict(self, queries: Queries, targets: Sparse) -> tuple[Floats, Sources, Codes]:
        """Each target's prediction, source and support."""
        if not self.corpus.rated:
            raise UnsupportedError(
                "These data are events, which have no ratings to predict. Use recommend."
            )
        values, support = self.scorer.rate(queries, targets)
        sources = np.where(support > 0, np.uint8(NEIGHBORS), np.uint8(FALLBACK))
        sources[targets.indices < 0] = UNKNOWN_ITEM
        sources[targets.spread(queries.rows.lengths == 0)] = UNKNOWN_USER
        return values.clip(*self.corpus.scale), sources, support

    def nearest(self, axis: Axis, queries: Queries, n: int) -> tuple[Sparse, Codes]:
        """Each query's n nearest, and how many columns it shares with each."""
        side = self.scorer.users if axis == "users" else self.scorer.items
        queries = queries._replace(banned=self.erased if axis == "users" else self.unavailable)
        found = self.scorer.finder(axis).nearest(queries, n or 1, ordered=True)
        found = found if n else found.where(found.indices < 0)
        return found, count_common(queries.rows, found, side.rows, side.n_columns)
