"""A fitted model as queries see it: ids and filters in, codes out, with a mask over both axes."""

import copy
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nearkin.data import Catalog, Data, Id, Ids, Items
from nearkin.data.corpus import Axis, Corpus, Queries, Side
from nearkin.data.evidence import Evidence
from nearkin.data.histories import NEWEST, Histories
from nearkin.data.ids import ranks_of
from nearkin.data.interest import Timed
from nearkin.errors import SettingError, UnsupportedError
from nearkin.io.history import History, LineError, Lines, read_history
from nearkin.kernels.attribution import supported
from nearkin.kernels.dots import NO_CODES
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse, look_up
from nearkin.lazy import lazy
from nearkin.lists.results import FALLBACK, NEIGHBORS, UNKNOWN_ITEM, UNKNOWN_USER, Sources
from nearkin.lists.roles import NeighborSearch, Roles
from nearkin.lists.selection import Selector
from nearkin.ratings.base import Predictor
from nearkin.ratings.baseline import Biases
from nearkin.signals.base import Signal
from nearkin.signals.popularity import popularity

Built = TypeVar("Built")


class Asked(NamedTuple):
    """The history that a single query is about, and its ids that the model does not know."""

    history: Histories
    unknown_items: tuple[Id, ...] = ()
    unknown_users: tuple[Id, ...] = ()


def _by_type(lines: Lines) -> tuple[dict[str, Timed], Codes]:
    """A history's row of each event type, and its disliked items."""

    def timed(row: Evidence) -> Timed:
        assert row.times is not None and row.order is not None
        return row.pairs, np.where(np.isinf(row.times), NEWEST + row.order, row.times)

    goal, weaker, disliked = lines.merged()
    return {name: timed(row) for name, row in {lines.goal: goal, **weaker}.items()}, disliked


def people(corpus: Corpus) -> Offsets:
    """How many users have an event or a rating for each fitted item."""
    return corpus.evidence.items.rows.lengths


def _log_codes(corpus: Corpus) -> tuple[Codes, Codes]:
    def recoded(old: Ids, new: Ids) -> Codes:
        return (
            np.arange(len(old), dtype=np.int32) if len(old) == len(new) else new.codes(old.series)
        )

    data = corpus.data
    log = data if data.log_is_pairs else data.log
    return recoded(data.users, log.users), recoded(log.items, data.items)


class View:
    """`erased` users are unknown and nobody's neighbor. The catalog says what may be listed."""

    def __init__(self, roles: Roles) -> None:
        self.roles, self.corpus, self.data = roles, roles.corpus, roles.corpus.data
        self.catalog, self.erased = self.data.catalog, NO_CODES
        self._built: dict[Any, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def settle(self, arguments: Mapping[str, Any]) -> None:
        """Before the first query: note that these arguments were chosen by an earlier fit."""
        self.roles = replace(self.roles, settled={**self.roles.settled, **arguments})

    def masked(self, erased: Codes, catalog: Catalog) -> "View":
        twin = copy.copy(self)
        twin.erased = erased
        if catalog is not self.catalog:
            twin.catalog, twin.items = catalog, self.items.updated(catalog)
            twin.selector = self.selector.updated(twin.items)
            if "basket_selector" in vars(self):
                own = self.basket_selector
                shared = own is self.selector
                twin.basket_selector = (
                    twin.selector if shared else own.updated(own.items.updated(catalog))
                )
            if self.roles.signal is not None:
                twin.signal = self.signal.with_items(twin.items)
        return twin

    def built(self, build: Callable[[Corpus], Built], key: Hashable = None) -> Built:
        """Something else that is built from the same data, on first need.

        Without a `key`, `build` is a plain function, which a later fit can call ahead of need.
        """
        key = key or build
        if key not in self._built:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._built:
                    self._built[key] = build(self.corpus)
        found: Built = self._built[key]
        return found

    def warm_like(self, earlier: "View") -> None:
        if earlier.corpus.rated == self.corpus.rated:
            for build in filter(callable, list(earlier._built)):
                self.built(build)

    def warm(self) -> None:
        """Build all that a personal list needs, and all that takes Polars, which a fork loses."""
        self.items.warm()
        self.data.users.list(range(self.data.n_users)[:1])
        popularity(self.corpus)
        _ = self.log_codes, self.selector
        if self.roles.is_default:
            _ = self.catalog.features.postings
        if not self.corpus.rated:
            self.basket_selector.items.warm()
        if self.roles.signal is not None:
            self.signal.warm()
        if self.roles.predictor is not None and self.corpus.rated:
            self.roles.predictor.warm()

    @lazy
    def items(self) -> Items:
        return Items(self.data.items, self.catalog)

    @lazy
    def selector(self) -> Selector:
        corpus = self.corpus
        return Selector(self.items, lambda: people(corpus))

    @lazy
    def basket_selector(self) -> Selector:
        """Baskets also hold the items that only guests have bought."""
        data = self.data
        if data.log_is_pairs or len(data.log.items) == data.n_items:
            return self.selector
        corpus, codes = self.corpus, self.log_codes[1]
        return Selector(
            Items(data.log.items, self.catalog), lambda: look_up(people(corpus), codes, 0)
        )

    @property
    def log_codes(self) -> tuple[Codes, Codes]:
        """The log's code of each fitted user, and the fitted code of each of the log's items."""
        return self.built(_log_codes)

    @lazy
    def signal(self) -> Signal:
        if self.roles.signal is None:
            raise UnsupportedError(
                "This model predicts ratings but makes no lists. Use the default model."
            )
        return self.roles.signal.with_items(self.items)

    def side(self, axis: Axis) -> Side:
        return getattr(self.corpus.evidence, axis)  # type: ignore[no-any-return]

    def search(self, axis: Axis) -> NeighborSearch:
        if axis not in self.roles.searches:
            raise UnsupportedError(
                f"This model does not compare {axis}. Use the default or a KNN model."
            )
        return self.built(lambda _: self.roles.searches[axis](), axis)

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

    def asked(
        self,
        user: Any,
        history: History | None,
        session: History | None = None,
        min_people: int = 1,
    ) -> Asked:
        """A known user's history, or the given one in its place, with a session on top."""
        if user is None and history is None and session is None:
            raise SettingError("Give a user or a history.")
        code = -1 if user is None else self.data.users.code(user)
        code = -1 if len(self.erased) and code in self.erased else code
        own = np.array([code], np.int32)
        if history is None:
            asked = Asked(self.histories(own), (), (user,) if code < 0 and user is not None else ())
        else:
            lines, rare = self._discreet(self.lines("history", history), own, min_people)
            given = Histories(self.corpus, own, self.erased, *_by_type(lines), withheld=rare)
            asked = Asked(given, lines.unknown)
        if session is None:
            return asked
        lines = self.lines("session", session, "view" if self.data.weaker else None)
        lines, rare = self._discreet(lines, own, min_people)
        both = asked.history.with_session(_by_type(lines)[0])
        if rare is not None:
            earlier = NO_CODES if both.withheld is None else both.withheld
            both = replace(both, withheld=np.append(earlier, rare))
        return Asked(both, asked.unknown_items + lines.unknown, asked.unknown_users)

    def lines(self, name: str, history: History, event: str | None = None) -> Lines:
        try:
            return read_history(self.data, history, self.items, event)
        except LineError as error:
            error.field = name + error.field
            raise

    def _discreet(self, lines: Lines, own: Codes, min_people: int) -> tuple[Lines, Codes | None]:
        """Adding a rare item to a history must not show what its one or two people chose.

        One that the catalog lacks becomes unknown. The others are returned, to be withheld from
        the signals that hear other people. What the fitted user has already is left alone.
        """
        if min_people == 1:
            return lines, None
        evidence, items = self.corpus.evidence, lines.items[lines.items < self.data.n_items]
        ends = evidence.items.rows.indptr
        rare = items[ends[items + 1] - ends[items] < min_people]
        if not len(rare) or not len(
            rare := np.setdiff1d(rare, evidence.users.rows.take(own).indices)
        ):
            return lines, None
        hidden = rare[self.items.rows[rare] < 0]
        unknown = (*lines.unknown, *self.items.list(hidden.tolist()))
        log = lines.log.select(~np.isin(lines.items, hidden))
        return replace(lines, log=log, unknown=unknown), rare

    def predict(
        self, queries: Queries, targets: Sparse, min_people: int = 1
    ) -> tuple[Floats, Sources, Codes]:
        """Each target's prediction, source and support."""
        if not self.corpus.rated:
            raise UnsupportedError(
                "These data are events, which have no ratings to predict. Use recommend."
            )
        if self.roles.predictor is None:
            raise UnsupportedError(
                "This model ranks items but predicts no ratings. Use the default or a KNN model."
            )
        predictor = self.roles.predictor
        if min_people > 1:
            predictor, item = self.discreet_predictor(queries, targets.indices.item(), min_people)
            targets = Sparse.one_row([item])
        values, support = predictor.predict(queries, targets)
        sources = np.where(support > 0, np.uint8(NEIGHBORS), np.uint8(FALLBACK))
        sources[targets.indices < 0] = UNKNOWN_ITEM
        sources[targets.spread(queries.rows.lengths == 0)] = UNKNOWN_USER
        return values.clip(*self.corpus.scale), sources, support

    def discreet_predictor(
        self, query: Queries, item: int, min_people: int
    ) -> tuple[Predictor, int]:
        """The predictor and the item to ask it about, so that no rating rests on too few people."""
        users_of, least = self.corpus.items.rows, min(min_people, 2**31)
        if not 0 <= item < users_of.n_rows or len(users_of.row(item).indices) < least:
            return Biases(self.corpus), -1
        enough = supported(query.rows, Sparse.one_row([item]), users_of, least)[0]
        return (enough and self.roles.predictor) or Biases(self.corpus), item
