"""The data of one fit, with everything that is derived from them."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.data import Data
from nearkin.data.clock import DAY, Clock
from nearkin.data.interest import Interest
from nearkin.kernels.dots import NO_CODES
from nearkin.kernels.sparse import ONES, Codes, Floats, Offsets, Sparse
from nearkin.kernels.threads import all_cores
from nearkin.lazy import lazy
from nearkin.validation import check

Axis = Literal["users", "items"]
Arrays = tuple[NDArray[Any], ...]

LEARNED = "learned/"  # Begins the names of arrays that a quick refit carries over.
_LEAST_WEIGHT = 1e-6
_PLACES = np.array([0, 0.25, 0.5 - 1e-6, 0.5 - 1e-9, 0.75, 1])  # On the rating scale.
_TASTES = np.array([-0.4, -0.1, 0.0, 0.45, 0.8, 1.0])
_ATTENTION = np.array([0.2, 0.3, 0.55, 0.55, 0.8, 1.0])
_ROUNDING = 1e-12
_BIAS_ROUNDS = 10
_BIAS_DAMPING = {"users": 6, "items": 3}


def thread_count(threads: int | None) -> int:
    """The threads to use: all cores unless a number is given."""
    return all_cores() if threads is None else int(check("threads", threads, int, (), 1, 1024))


def divide(top: Floats | float, bottom: NDArray[Any]) -> Floats:
    """top / bottom, and 0 where the divisor is."""
    zeros = np.zeros(np.broadcast(top, bottom).shape)
    return np.divide(top, bottom, out=zeros, where=bottom != 0)  # type: ignore[no-any-return]


class Corpus:
    """Derived arrays are built on first need and never change, so models and threads share them.

    They are saved with a model under their names. Whoever changes what an array means must change
    its name, so that older files rebuild it.
    """

    def __init__(
        self, data: Data, threads: int | None = None, derived: Mapping[str, Arrays] | None = None
    ) -> None:
        self._prefix = ""
        self.data = data
        self.threads = thread_count(threads)
        self.derived = dict(derived or {})
        self._locks: dict[str, threading.Lock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.data, self.threads, self.derived)

    def arrays(self, name: str, build: Callable[[], Arrays]) -> Arrays:
        """The arrays of this name, built by the first caller."""
        name = self._prefix + name
        if name not in self.derived:
            with self._locks.setdefault(name, threading.Lock()):
                if name not in self.derived:
                    self.derived[name] = tuple(build())
        return self.derived[name]

    def array(self, name: str, build: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        return self.arrays(name, lambda: (build(),))[0]

    def sparse(self, name: str, build: Callable[[], Sparse]) -> Sparse:
        return Sparse(*self.arrays(name, build))

    def learned(self, name: str, build: Callable[[], Arrays]) -> Arrays:
        """Costly arrays: items × items as `Sparse`, or else dense ones with a row for each item."""
        return self.arrays(LEARNED + name, build)

    @property
    def users(self) -> "Side":
        return Side(self, "users")

    @property
    def items(self) -> "Side":
        return Side(self, "items")

    @lazy
    def all_events(self) -> Interest:
        """One entry for each pair that has an event of any type."""
        return Interest(*self.arrays("all events", lambda: Interest.of_data(self.data)))

    @lazy
    def _of_all_events(self) -> "Corpus":
        data, (indptr, indices, times, _) = self.data, self.all_events
        pairs, timed = Sparse(indptr, indices), None if data.times is None else times
        merged = Data(data.users, data.items, pairs, "events", None, None, timed)
        corpus = Corpus(merged, self.threads)
        corpus.derived, corpus._locks, corpus._prefix = self.derived, self._locks, "all events/"
        return corpus

    @property
    def evidence(self) -> "Corpus":
        """What signals learn from: the pairs of all event types alike, where there are several."""
        return self._of_all_events if self.data.weaker else self

    @lazy
    def rated(self) -> bool:
        return self.data.kind == "ratings"

    @lazy
    def scale(self) -> tuple[float, float]:
        return self.data.scale or (1.0, 1.0)

    @lazy
    def mean(self) -> float:
        """μ, or the middle of the scale while there are no ratings."""
        values = self.data.pairs.values
        return float(values.mean()) if len(values) else sum(self.scale) / 2

    @property
    def now(self) -> float:
        return float(self.clock.now[0])

    @lazy
    def clock(self) -> Clock:
        data = self.evidence.data
        return Clock(*self.arrays("clock", lambda: Clock.of(data.pairs, data.times)))

    def decay(self, times: Floats, half_life: float) -> Floats:
        """The weight of each time, for a half-life in days."""
        halvings = np.clip((times - self.now) / (half_life * DAY), -30, 0)
        return np.maximum(np.exp2(halvings), _LEAST_WEIGHT)

    def preferences(self, ratings: Floats) -> Floats:
        """Ratings from 0.5 to 1 in the upper half of the scale, and 0 below it."""
        lowest, highest = self.scale
        if lowest == highest or not len(ratings):
            return ONES
        shares = ratings - lowest
        shares /= highest - lowest
        shares *= shares >= 0.5 - _ROUNDING
        return shares

    @property
    def liking(self) -> Sparse:
        """The pairs, with their preferences."""
        pairs = self.data.pairs
        return pairs.with_values(
            self.array("users/preferences", lambda: self.preferences(pairs.values))
        )

    def tastes(self, ratings: Floats) -> Floats:
        """Ratings as weights of a history's items: up to 1, and negative below the middle."""
        return self.on_curve(ratings, _TASTES)

    def on_curve(self, ratings: Floats, levels: Floats) -> Floats:
        """The levels are those at `_PLACES`."""
        if self.scale[0] == self.scale[1]:
            return np.ones(len(ratings))
        return np.interp(ratings, self._steps, levels)

    @lazy
    def _steps(self) -> Floats:
        lowest, highest = self.scale
        steps: Floats = lowest + (highest - lowest) * _PLACES
        return steps

    def difference(self, values: Floats, centers: Floats) -> Floats:
        """values − centers, with what only rounding left set to zero."""
        gaps = values - centers
        gaps *= np.abs(gaps) > _ROUNDING * max(map(abs, self.scale))
        return gaps


class Queries(NamedTuple):
    """Rows to compare with the fitted ones.

    `own` is the fitted row that each stands for, or -1, and `fitted` says that they are those very
    rows. `banned` rows are no neighbors. `weights` make some entries count more than others.
    """

    rows: Sparse
    own: Codes
    fitted: bool = False
    banned: Codes = NO_CODES
    weights: Floats = ONES

    @property
    def own_rows(self) -> Sparse:
        """`own`, as a row for each query."""
        return Sparse(np.arange(len(self.own) + 1, dtype=np.int64), self.own)

    def span(self, start: int, stop: int) -> "Queries":
        entries = slice(self.rows.indptr[start], self.rows.indptr[stop])
        rows = self.rows.span(start, stop)
        return Queries(rows, self.own[start:stop], self.fitted, self.banned, self.weights[entries])


class Side:
    """The data seen from one axis: users with their items, or items with their users."""

    def __init__(self, corpus: Corpus, axis: Axis) -> None:
        self.corpus, self.axis = corpus, axis
        data = corpus.data
        self.ids = data.users if axis == "users" else data.items
        self.n_rows = len(self.ids)
        self.n_columns = data.n_items if axis == "users" else data.n_users

    @lazy
    def other(self) -> "Side":
        return self.corpus.items if self.axis == "users" else self.corpus.users

    @lazy
    def rows(self) -> Sparse:
        pairs = self.corpus.data.pairs
        if self.axis == "users":
            return pairs
        return self.corpus.sparse("items/rows", lambda: pairs.transposed(self.n_rows))

    @property
    def attention(self) -> Sparse:
        """The rows to learn from. Even a low rating shows that the item drew the user."""
        rows = self.rows
        return rows.with_values(self.corpus.on_curve(rows.values, _ATTENTION))

    @lazy
    def column_lengths(self) -> Offsets:
        return self.other.rows.lengths

    @lazy
    def everyone(self) -> Queries:
        return Queries(self.rows, np.arange(self.n_rows, dtype=np.int32), fitted=True)

    def query(self, code: int, banned: Codes = NO_CODES) -> Queries:
        """`queries` for a single code, in half the time."""
        if code < 0:
            return self.queries(np.array([code], np.int32), banned)
        own = self.everyone.own[code : code + 1]
        return Queries(self.rows.row(code), own, True, banned)

    def queries(self, codes: Codes, banned: Codes = NO_CODES) -> Queries:
        """The fitted rows with these codes; -1 gives an empty row."""
        return Queries(self.rows.take(codes), codes, True, banned)

    @lazy
    def means(self) -> Floats:
        return self.corpus.array(f"{self.axis}/means", lambda: means_of(self.rows))

    @lazy
    def sigmas(self) -> Floats:
        return self.corpus.array(f"{self.axis}/sigmas", lambda: self.sigmas_of(self.rows))

    def sigmas_of(self, rows: Sparse) -> Floats:
        """Each row's population standard deviation."""
        centered = self.corpus.difference(rows.values, rows.spread(means_of(rows)))
        return np.sqrt(means_of(rows.with_values(centered * centered)))

    @lazy
    def biases(self) -> Floats:
        return self.corpus.arrays("biases", self._fit_biases)[self.axis == "items"]

    def biases_of(self, queries: Queries) -> Floats:
        """An item's fitted bias; a user's comes from their history, as in the fit's last step."""
        if self.axis == "items":
            return self.biases[queries.own]
        rows = queries.rows
        return self._bias_step(rows, rows.sums(), self.other.biases)

    def by_length(self, power: float) -> Floats:
        """Each row's number of entries, at least 1, to a power."""
        return np.maximum(self.rows.lengths, 1.0) ** power

    def _bias_step(self, rows: Sparse, totals: Floats, column_biases: Floats) -> Floats:
        lengths = rows.lengths
        left = totals - lengths * self.corpus.mean - rows.with_values(ONES).sums(column_biases)
        return left / (_BIAS_DAMPING[self.axis] + lengths)

    def _fit_biases(self) -> Arrays:
        users, items = self.corpus.users, self.corpus.items
        user_totals, item_totals = users.rows.sums(), items.rows.sums()
        user_biases = np.zeros(users.n_rows)
        for _ in range(_BIAS_ROUNDS):
            item_biases = items._bias_step(items.rows, item_totals, user_biases)
            user_biases = users._bias_step(users.rows, user_totals, item_biases)
        return user_biases, item_biases


def means_of(rows: Sparse) -> Floats:
    """Each row's mean, and 0 for an empty row."""
    return rows.sums() / np.maximum(rows.lengths, 1)
