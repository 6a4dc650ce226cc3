"""The votes of the nearest users, or of the items in a history."""

from typing import Any

import numpy as np

from nearkin.data.corpus import Axis, Corpus, Queries
from nearkin.data.histories import Histories
from nearkin.kernels.attribution import shared_weights
from nearkin.kernels.integers import as_bytes
from nearkin.kernels.sparse import Floats, Sparse
from nearkin.lazy import lazy
from nearkin.neighbors.search import Search
from nearkin.neighbors.searches import search_for
from nearkin.neighbors.settings import KNNSettings
from nearkin.signals.base import Signal, require_times
from nearkin.signals.scores import Scores
from nearkin.signals.summands import Product
from nearkin.signals.wording import Entries, Wording

# Users who like the same rare items, with most weight for the nearest. Thin data need more of them.
NEAR: dict[str, Any] = {
    "similarity": "asymmetric",
    "amplify": 1.5,
    "beta": 0.7,
    "gamma": 0.7,
    "k": 200,
}
WIDE = NEAR | {"beta": 0.6, "gamma": 0.55, "k": 600}

_MOST_WORK = 1.5e9
_CACHED_VALUES = 500_000
_TELLING_VOTERS = 12  # The nearest of them show which of a user's items lead to an entry.


def liking_something(corpus: Corpus, queries: Queries) -> Queries:
    """The queries, with visitors who like nothing turned into unknown users."""
    if queries.fitted or not corpus.rated:
        return queries
    rows = queries.rows
    likes = rows.with_values(corpus.preferences(rows.values)).sums()
    keep = rows.spread((likes > 0) | (queries.own >= 0))
    return queries if keep.all() else Queries(rows.where(keep), queries.own, False, queries.banned)


class _Votes(Signal):
    schema = KNNSettings
    axis: Axis

    def __init__(self, corpus: Corpus, settings: KNNSettings) -> None:
        super().__init__(corpus, settings)
        if settings.half_life is not None:
            require_times(corpus, "half_life")
        self.search: Search = search_for(getattr(corpus.evidence, self.axis), settings)
        decay = "" if settings.half_life is None else " × decay"
        self._formula = f"contribution = similarity × preference{decay}"

    @lazy
    def _discounts(self) -> Floats:
        return self.search.corpus.items.by_length(-self.settings.discount)

    def _scores(self, votes: Product) -> Scores:
        votes.axis, votes.search, votes.formula = self.axis, self.search, self._formula
        scores = Scores.of(votes, signed=self.settings.negative)
        return scores.by_item("discount", self._discounts) if self.settings.discount else scores

    @property
    def _usual_length(self) -> float:
        data = self.search.corpus.data
        return len(data) / max(data.n_users, 1)


class ItemVotes(_Votes):
    """Each item of the history gives preference · similarity to its own k nearest."""

    name, axis = "item votes", "items"

    def scores(self, histories: Histories) -> Scores:
        weights = histories.decayed(self.settings.half_life)
        return self._scores(Product(self, histories, weights, self.search.table))

    def warm(self) -> None:
        _ = self.search.table

    @property
    def work(self) -> float:
        return self._usual_length * min(self.search.k, self.corpus.data.n_items)


class _ByUsers(Product):
    def ratings(self, lists: Sparse) -> Sparse:
        """A row for each entry, with each neighbor's rating of it, or NaN."""
        voters, pairs = self.sources.take(lists.row_of_entries()), self.histories.corpus.data.pairs
        return voters.with_values(self.entries(pairs, lists, len(voters.indices), np.nan))

    def values_behind(self, items: Sparse) -> Floats:
        return np.nan_to_num(self.ratings(items).values, nan=1.0)


class UserVotes(_Votes):
    """An item scores Σ similarity · preference over the user's k nearest."""

    name, axis, usual_weight = "votes", "users", 0.5

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        """Everyone's search takes a step for each pair of users of each item."""
        users_of = corpus.evidence.data.pairs.column_counts(corpus.data.n_items)
        return bool(np.square(users_of, dtype=np.float64).sum() <= _MOST_WORK)

    @classmethod
    def variants(cls, corpus: Corpus) -> list[dict[str, Any]]:
        return [NEAR, WIDE] if cls.suits(corpus) else [NEAR | {"search": "prune"}]

    @lazy
    def _preferences(self) -> Sparse:
        corpus, half_life = self.search.corpus, self.settings.half_life
        rows, times = corpus.liking, corpus.data.times
        if half_life is None or times is None:
            return rows
        name = f"users/preferences/{half_life}"
        return rows.with_values(
            corpus.array(name, lambda: rows.filled * corpus.decay(times, half_life))
        )

    @lazy
    def _in_bytes(self) -> tuple[Sparse, float] | None:
        """The preferences above zero as counts of a unit, where they would outgrow the cache."""
        rows = self._preferences
        if len(rows.values) < _CACHED_VALUES or (found := as_bytes(rows.values)) is None:
            return None
        return rows.with_values(found[0]).where(found[0] > 0), found[1]

    def scores(self, histories: Histories) -> Scores:
        neighbors = self.search.nearest(
            liking_something(self.corpus, histories.queries), self.search.k
        )
        votes = _ByUsers(self, histories, neighbors, self._preferences)
        if self._in_bytes is not None:
            counts, unit = self._in_bytes
            votes.operands = neighbors.with_values(neighbors.values * unit), counts
        return self._scores(votes)

    def warm(self) -> None:
        self.search.warm()
        _ = self._in_bytes, self._rarity

    @property
    def work(self) -> float:
        voters = min(self.search.k, self.corpus.data.n_users)
        return self._usual_length * (self.search.work_per_entry + voters)

    @lazy
    def _rarity(self) -> Floats:
        """An item that everyone has says little about why these are neighbors."""
        return np.log1p(self.corpus.data.n_users * self.search.corpus.items.by_length(-1))

    def reasons(self, entries: Entries, wording: Wording) -> list[str]:
        shared = entries._replace(contributions=self._through_own_items(entries))
        named = zip(*wording.leading_items(shared), self._counts(entries, wording), strict=True)
        you = wording.pronouns["you"]
        return [
            f"{count[0].upper()}{count[1:]}."
            if items is None
            else f"Because {you} {did} {items}: {count}."
            for items, did, count in named
        ]

    def _through_own_items(self, entries: Entries) -> Sparse:
        """For each entry, how much of the vote for it is shared with each of the user's items."""
        votes = entries.contributions
        votes = votes.where(votes.values > 0)
        order = np.lexsort((-votes.values, votes.row_of_entries()))
        places = np.arange(len(order)) - votes.spread(votes.indptr[:-1])
        nearest = Sparse(votes.indptr, votes.indices[order], votes.values[order])
        own = entries.histories.liking.take(entries.lists.row_of_entries())
        weights = shared_weights(
            nearest.where(places < _TELLING_VOTERS),
            own,
            self._preferences,
            self.corpus.data.n_items,
        )
        return own.with_values(weights * self._rarity[own.indices] * own.filled)

    def _counts(self, entries: Entries, wording: Wording) -> list[str]:
        """How many of the neighbors rated or chose each entry, whether they liked it or not."""
        summand, lists, pronouns = entries.summand, entries.lists, wording.pronouns
        assert isinstance(summand, _ByUsers)
        ratings, sources = summand.ratings(lists), summand.sources
        alike = sources.with_values((sources.values > 0).astype(np.float64))
        counted = ~np.isnan(ratings.values) * alike.take(lists.row_of_entries()).values
        counts = ratings.with_values(counted).sums()
        means = ratings.with_values(np.nan_to_num(ratings.values) * counted).sums() / counts.clip(1)
        rated, them = self.corpus.rated, pronouns["them"]
        did = "showed interest in" if self.corpus.data.weaker else "liked" if rated else "chose"
        vague = f"people with tastes like {pronouns['yours']} {did} it"
        said = []
        for count, of, mean in zip(counts, lists.spread(alike.sums()), means, strict=True):
            who = f"the {of:,.0f} people" if of > 1 else "the person"
            who = who if count == of else f"{count:,.0f} of {who}"
            what = f"rated it, {mean:.1f} on average" if rated else "chose it"
            said.append(
                vague if count < max(wording.min_people, 1) else f"{who} most like {them} {what}"
            )
        return said
