"""What signals are asked about. Fitted users, visitors and fresh writes all become histories."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from nearkin.data.corpus import Corpus, Queries, means_of
from nearkin.data.events import NAMES, TYPES
from nearkin.data.interest import Interest, Timed
from nearkin.kernels.dots import NO_CODES
from nearkin.kernels.sparse import ONES, Codes, Floats, Mask, Offsets, Sparse
from nearkin.lazy import lazy

EVENT_WEIGHTS = {"view": 0.3, "wish": 0.6, "cart": 0.8}  # The goal's is 1.
NEWEST = 1e15  # A line with no time is at this time plus its position.

_SESSION_DECAY = 0.5


@dataclass(eq=False)
class Histories:
    """A batch of histories, over the codes of a model's items.

    `own` is the fitted user that each stands for, or -1. Without `given` events, they are those
    users' fitted histories. `erased` users are nobody's neighbor.
    """

    corpus: Corpus
    own: Codes
    erased: Codes = field(default_factory=NO_CODES.view)
    given: Mapping[str, Timed] | None = None  # By event type; ratings count as the goal.
    given_dislikes: Codes = field(default_factory=NO_CODES.view)
    session: Codes = field(
        default_factory=NO_CODES.view
    )  # Of a single history: items that it holds, the latest last.
    event_weights: Mapping[str, float] = field(default_factory=lambda: EVENT_WEIGHTS)
    withheld: Codes | None = None  # Given items that count as not fitted, to protect their users.

    def __len__(self) -> int:
        return len(self.own)

    def row(self, at: int) -> "Histories":
        """One history of a batch of fitted users."""
        return self if len(self) == 1 else replace(self, own=self.own[at : at + 1])

    def _fitted(self, pairs: Sparse, times: Floats | None) -> Timed:
        taken = None if times is None else pairs.with_values(times).take(self.own).values
        return pairs.take(self.own), taken

    @lazy
    def by_type(self) -> Mapping[str, Timed]:
        """The rows and times of each event type. Given rows may hold items that are not fitted."""
        data = self.corpus.data
        if self.given is not None:
            return self.given
        weaker = {name: self._fitted(each.pairs, each.times) for name, each in data.weaker.items()}
        return {data.goal: self._fitted(data.pairs, data.times), **weaker}

    def _is_fitted(self, items: Codes) -> Mask:
        fitted = items < self.corpus.data.n_items
        return fitted if self.withheld is None else fitted & ~np.isin(items, self.withheld)

    @lazy
    def _goal(self) -> Sparse:
        data = self.corpus.data
        return data.pairs.take(self.own) if self.given is None else self.given[data.goal][0]

    @lazy
    def goal(self) -> Queries:
        """The ratings or purchases of fitted items."""
        rows = self._goal
        if self.given is not None:
            rows = rows.where(self._is_fitted(rows.indices))
        return Queries(rows, self.own, self.given is None, self.erased)

    @lazy
    def seen(self) -> Sparse:
        """What a list leaves out: the goal's items, the session's, and those marked as disliked."""
        if self.given is not None:
            others = np.union1d(self.given_dislikes, self.session)
            return (
                Sparse.one_row(np.union1d(self._goal.indices, others))
                if len(others)
                else self._goal
            )
        disliked = self.corpus.data.disliked
        return self._goal if disliked is None else self._goal.beside(disliked.take(self.own))

    @property
    def _typed(self) -> bool:
        return bool(self.corpus.data.weaker) or (self.given is not None and len(self.given) > 1)

    @lazy
    def _interest(self) -> Interest:
        return Interest.of(self.by_type)

    @lazy
    def every_item(self) -> Sparse:
        """Each history's items of any event type, fitted or not, with their weights."""
        if self._typed:
            rows = Sparse(*self._interest[:2])
            by_code = np.array([self.event_weights.get(name, 1.0) for name in TYPES])
            by_code[NAMES.index(self.corpus.data.goal) :] = 1
            weights = by_code[self._interest.types]
            if len(self.session):  # What a visitor is doing now counts in full, whatever it is.
                weights[rows.indices.searchsorted(self.session)] = 1
        else:
            rows, weights = self._goal, self.corpus.preferences(self._goal.values)
        rows = rows if weights is rows.values else rows.with_values(weights)
        return rows.with_values(rows.filled * self._emphasis(rows)) if len(self.session) else rows

    def _emphasis(self, row: Sparse) -> Floats:
        """What the session multiplies each entry by. Its latest weighs as much as all others."""
        factors, steps_back = np.ones(len(row.indices)), np.arange(len(self.session))[::-1]
        factors[row.indices.searchsorted(self.session)] += len(factors) * _SESSION_DECAY**steps_back
        return factors

    @lazy
    def _known(self) -> Mask | slice:
        fitted = self.given is None
        return slice(None) if fitted else self._is_fitted(self.every_item.indices)

    @lazy
    def liking(self) -> Sparse:
        """`every_item`, less those that are not fitted. What follows goes with its entries."""
        known = self._known
        return self.every_item if isinstance(known, slice) else self.every_item.where(known)

    @lazy
    def lengths(self) -> Offsets:
        return self.liking.lengths

    @lazy
    def tastes(self) -> Sparse:
        """`liking`, in which a low rating counts against its item."""
        if not self.corpus.rated or not len(ratings := self.goal.rows.values):
            return self.liking
        emphasis = self.queries.weights if len(self.queries.weights) else 1.0
        return self.liking.with_values(self.corpus.tastes(ratings) * emphasis)

    @lazy
    def queries(self) -> Queries:
        """The rows to search `corpus.evidence` with."""
        if self._typed:
            rows = self.liking.with_values(ONES)
            return Queries(rows, self.own, False, self.erased, self.liking.values)
        if len(self.session):
            return self.goal._replace(weights=self._emphasis(self._goal)[self._known])
        return self.goal

    @lazy
    def times(self) -> Floats | None:
        if self.corpus.data.times is None:
            return None
        times = self._interest.times if self._typed else self.by_type[self.corpus.data.goal][1]
        return None if times is None else times[self._known]

    @lazy
    def types(self) -> Codes:
        """The code of each entry's strongest event type."""
        if self._typed:
            return self._interest.types[self._known]
        return np.full(len(self.liking.indices), NAMES.index(self.corpus.data.goal), np.int32)

    @lazy
    def liked(self) -> Mask:
        """What the user would say they liked: above the scale's middle, and their mean or more."""
        rows, (lowest, highest) = self.goal.rows, self.corpus.scale
        if lowest == highest:
            return np.ones(len(self.liking.indices), np.bool_)
        own_level = rows.values >= rows.spread(means_of(rows)) - 1e-9
        return own_level & (rows.values > (lowest + highest) / 2)  # type: ignore[no-any-return]

    def decayed(self, half_life: float | None) -> Sparse:
        """`liking`, halved for every `half_life` days of an entry's age."""
        if half_life is None or self.times is None:
            return self.liking
        return self.liking.with_values(
            self.liking.filled * self.corpus.decay(self.times, half_life)
        )

    def with_session(self, session: Mapping[str, Timed]) -> "Histories":
        """A single history, with these events on top as its latest."""
        events = dict(self.by_type)
        for name, (row, times) in session.items():
            old, old_times = events.get(name, (Sparse.blank(1), None))
            old_times = np.zeros(len(old.indices)) if old_times is None else old_times
            assert times is not None
            items, first = np.unique(np.append(row.indices, old.indices), return_index=True)
            valued = len(row.values) or len(old.values)
            values = np.append(row.filled, old.filled)[first] if valued else ONES
            events[name] = (
                Sparse.one_row(items, values),
                np.append(NEWEST + times, old_times)[first],
            )
        _, items, times, _ = Interest.of(session)
        dislikes = np.setdiff1d(self.seen.indices, self._goal.indices)
        return replace(self, given=events, given_dislikes=dislikes, session=items[times.argsort()])
