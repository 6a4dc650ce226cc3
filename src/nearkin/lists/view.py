"""A fitted model as queries see it: ids and filters in, codes out, with a mask over both axes."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nearkin.data import Catalog, Data, Id, Items
from nearkin.data.corpus import Axis, Corpus, Queries, Side
from nearkin.data.evidence import Evidence
from nearkin.data.histories import NEWEST, Histories
from nearkin.data.ids import ranks_of
from nearkin.data.interest import Timed
from nearkin.errors import SettingError, UnsupportedError, unknown
from nearkin.io.history import History, Lines, as_list, read_history
from nearkin.kernels.dots import NO_CODES
from nearkin.kernels.offers import count_common
from nearkin.kernels.sparse import Codes, Floats, Sparse
from nearkin.lazy import lazy
from nearkin.lists.ranking import Ranked, Sources
from nearkin.lists.results import (
    FALLBACK,
    NEIGHBORS,
    SOURCES,
    UNKNOWN_ITEM,
    UNKNOWN_USER,
    Recommendations,
)
from nearkin.lists.roles import NeighborSearch, Roles
from nearkin.signals.base import Signal
from nearkin.signals.predicted import Predicted
from nearkin.signals.scores import Filter, Scores
from nearkin.validation import check

Built = TypeVar("Built")

_NAMES = np.array(SOURCES, object)


class Asked(NamedTuple):
    """The history that a single query is about, and its ids that the model does not know."""

    history: Histories
    unknown_items: tuple[Id, ...] = ()
    unknown_users: tuple[Id, ...] = ()


def length(n: int) -> int:
    """A list's length, checked."""
    return n if type(n) is int and n >= 0 else int(check("n", n, int))


def _by_type(lines: Lines) -> tuple[dict[str, Timed], Codes]:
    """A history's row of each event type, and its disliked items."""

    def timed(row: Evidence) -> Timed:
        return row.pairs, np.where(np.isinf(row.times), NEWEST + row.order, row.times)

    goal, weaker, disliked = lines.merged()
    return {name: timed(row) for name, row in {lines.goal: goal, **weaker}.items()}, disliked


class View:
    """`erased` users are unknown and nobody's neighbor. The catalog says what may be listed."""

    def __init__(self, roles: Roles) -> None:
        self.roles, self.corpus, self.data = roles, roles.corpus, roles.corpus.data
        self.catalog, self.erased = self.data.catalog, NO_CODES
        self._built: dict[str, Any] = {}

    def settle(self, arguments: Mapping[str, Any]) -> None:
        """Before the first query: note that these arguments were chosen by an earlier fit."""
        self.roles = replace(self.roles, settled={**self.roles.settled, **arguments})

    def masked(self, erased: Codes, catalog: Catalog) -> "View":
        twin = copy.copy(self)
        twin.erased = erased
        if catalog is not self.catalog:
            twin.catalog, twin.items = catalog, self.items.updated(catalog)
            vars(twin).pop("plain", None)
            if self.roles.signal is not None:
                twin.signal = self.signal.with_items(twin.items)
        return twin

    def built(self, name: str, build: Callable[[Corpus], Built]) -> Built:
        """Something else that is built from the same data, on first need."""
        if name not in self._built:
            self._built[name] = build(self.corpus)
        found: Built = self._built[name]
        return found

    def warm(self) -> None:
        self.items.warm()
        if self.roles.signal is not None:
            self.signal.warm()
        if self.roles.predictor is not None and self.corpus.rated:
            self.roles.predictor.warm()

    @lazy
    def items(self) -> Items:
        return Items(self.data.items, self.catalog)

    @lazy
    def signal(self) -> Signal:
        if self.roles.signal is None:
            raise UnsupportedError(
                "This model predicts ratings but makes no lists. Use the default model."
            )
        return self.roles.signal.with_items(self.items)

    def side(self, axis: Axis) -> Side:
        return self.built(axis, lambda corpus: Side(corpus.evidence, axis))

    def search(self, axis: Axis) -> NeighborSearch:
        if axis not in self.roles.searches:
            raise UnsupportedError(
                f"This model does not compare {axis}. Use the default or a KNN model."
            )
        return self.built(f"search of {axis}", lambda _: self.roles.searches[axis]())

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

    def histories(self, codes: Codes) -> Histories:
        return Histories(self.corpus, codes, self.erased)

    def asked(self, user: Any, history: History | None, session: History | None = None) -> Asked:
        """A known user's history, or the given one in its place, with a session on top."""
        if user is None and history is None and session is None:
            raise SettingError("Give a user or a history.")
        code = -1 if user is None else self.data.users.code(user)
        if len(self.erased) and code in self.erased:
            code = -1
        own = np.array([code], np.int32)
        if history is None:
            asked = Asked(self.histories(own), (), (user,) if code < 0 and user is not None else ())
        else:
            lines = read_history(self.data, history, self.items)
            asked = Asked(Histories(self.corpus, own, self.erased, *_by_type(lines)), lines.unknown)
        if session is None:
            return asked
        lines = read_history(self.data, session, self.items, "view" if self.data.weaker else None)
        both = asked.history.with_session(_by_type(lines)[0])
        return Asked(both, asked.unknown_items + lines.unknown, asked.unknown_users)

    @lazy
    def plain(self) -> Filter:
        return Filter(len(self.items), banned=self.items.unavailable)

    def filters(
        self,
        exclude: Any = None,
        only: Any = None,
        category: Any = None,
        exclude_seen: bool = True,
    ) -> Filter:
        if exclude is only is category is None and exclude_seen:
            return self.plain
        allowed = replace(self.plain, exclude_seen=bool(exclude_seen))
        if exclude is not None:
            allowed = replace(allowed, banned=np.append(allowed.banned, self._known_items(exclude)))
        if only is None and category is None:
            return allowed
        factors = np.ones(len(self.items)) if category is None else self._in(as_list(category))
        if only is not None:
            factors *= np.isin(np.arange(len(factors)), self._known_items(only))
        return replace(allowed, factors=factors, every_candidate=only is not None)

    def _known_items(self, items: Any) -> Codes:
        codes = self.items.codes(as_list(items))
        return codes[codes >= 0]

    def _in(self, categories: list[Any]) -> Floats:
        known = self.items.categories
        if not known:
            raise SettingError("category needs a catalog with categories. Give one with items=.")
        allowed = np.zeros(len(self.items))
        for name in map(str, categories):
            if not (members := self.items.in_category(name)).any():
                raise unknown("category", name, known)
            allowed[members] = 1
        return allowed

    def scores(self, histories: Histories, variety: float = 0.0) -> Scores:
        """With `variety`, each item's are divided by its number of users to that power."""
        scores = self.signal.scores(histories)
        if not variety or not check("variety", variety, float, most=1):
            return scores
        if isinstance(self.signal, Predicted):
            raise UnsupportedError("variety reweighs votes. Use it with rank_by='votes'.")
        return scores.by_item("variety", self.side("items").by_length(-variety))

    def results(self, asked: Asked, ranked: Ranked) -> Recommendations:
        (_, items, scores), sources = ranked
        codes = items.tolist()
        ids, titles = self.items.list(codes), self.items.titles_of(codes)
        found = Recommendations.of(ids, scores.tolist(), _NAMES[sources].tolist(), titles)
        if asked.unknown_items or asked.unknown_users:
            found.unknown_items, found.unknown_users = asked[1:]
        return found

    def predict(self, queries: Queries, targets: Sparse) -> tuple[Floats, Sources, Codes]:
        """Each target's prediction, source and support."""
        if not self.corpus.rated:
            raise UnsupportedError(
                "These data are events, which have no ratings to predict. Use recommend."
            )
        if self.roles.predictor is None:
            raise UnsupportedError(
                "This model ranks items but predicts no ratings. Use the default or a KNN model."
            )
        values, support = self.roles.predictor.predict(queries, targets)
        sources = np.where(support > 0, np.uint8(NEIGHBORS), np.uint8(FALLBACK))
        sources[targets.indices < 0] = UNKNOWN_ITEM
        sources[targets.spread(queries.rows.lengths == 0)] = UNKNOWN_USER
        return values.clip(*self.corpus.scale), sources, support

    def nearest(self, axis: Axis, queries: Queries, n: int) -> tuple[Sparse, Codes]:
        """Each query's n nearest, and how many columns it shares with each."""
        side, blocked = self.side(axis), self.items.unavailable
        banned = self.erased if axis == "users" else blocked[blocked < side.n_rows]
        found = self.search(axis).nearest(queries._replace(banned=banned), n or 1, ordered=True)
        found = found if n else found.where(found.indices < 0)
        return found, count_common(queries.rows, found, side.rows, side.n_columns)
