"""Ranking by neighbors' votes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nearkin.data.corpus import Corpus, Queries
from nearkin.errors import UnsupportedError
from nearkin.kernels.dots import FROM_ZERO
from nearkin.kernels.sparse import Floats, Sparse
from nearkin.neighbors.search import Search
from nearkin.signals.scorer import Ballot, Parts, Scorer, Voices


def require_times(corpus: Corpus, setting: str) -> None:
    if corpus.data.times is None and len(corpus.data):
        raise UnsupportedError(f"{setting} needs times, and these data have none.")


def liking(corpus: Corpus, rows: Sparse, times: Floats | None, half_life: float | None) -> Sparse:
    """The rows' preferences, decayed by age where there are times and a half-life."""
    weights = corpus.preferences(rows.values)
    if half_life is not None and times is not None:
        decay = corpus.decay(times, half_life)
        weights = weights * decay if len(weights) else decay
    return Sparse(rows.indptr, rows.indices, weights)


def history_liking(corpus: Corpus, queries: Queries, half_life: float | None) -> Sparse:
    """`liking` for users' histories."""
    if half_life is None and not corpus.rated:
        return queries.rows
    times = queries.times
    if half_life is not None and queries.fitted and corpus.data.times is not None:
        times = corpus.data.pairs.with_values(corpus.data.times).take(queries.own).values
    return liking(corpus, queries.rows, times, half_life)


class Votes(Scorer):
    def __init__(self, search: Search) -> None:
        super().__init__(search.corpus)
        self.search, self.half_life = search, search.settings.half_life
        self._weight = "preference" if self.half_life is None else "preference × decay"
        if self.half_life is not None:
            require_times(self.corpus, "half_life")

    @cached_property
    def _discounts(self) -> Floats | None:
        power = self.search.settings.discount
        return self.by_audience(power) if power else None

    def _ballot(self, voters: Sparse, index: Sparse) -> Ballot:
        return Ballot(voters, index, FROM_ZERO, self._discounts, self.search.settings.negative)

    def _parts(self, voices: Voices, item: int) -> Parts:
        parts = Parts(0.0, [voices], {}, f"contribution = similarity × {self._weight}")
        if self._discounts is None:
            return parts
        return parts.scaled(float(self._discounts[item]), "discount")


class UserVotes(Votes):
    """An item scores Σ similarity · preference over the user's k nearest."""

    @cached_property
    def _index(self) -> Sparse:
        data = self.corpus.data
        weights = self.corpus.array(
            f"users/liking/{self.half_life}",
            lambda: liking(self.corpus, data.pairs, data.times, self.half_life).values,
        )
        return data.pairs.with_values(weights)

    def warm(self, lists: bool = True, ratings: bool = True) -> None:
        self.search.warm()
        _ = self._index

    @property
    def work(self) -> float:
        length = len(self.corpus.data) / max(self.users.n_rows, 1)
        return length * (self.search.work_per_entry + min(self.search.k, self.users.n_rows))

    def ballot(self, queries: Queries) -> Ballot:
        return self._ballot(self.search.nearest(queries, self.search.k), self._index)

    def ranking_parts(self, query: Queries, items: Sequence[int]) -> list[Parts]:
        neighbors = self.ballot(query).voters
        votes = self._index.take(neighbors.indices)
        ratings, weights = self.users.rows.take(neighbors.indices).filled, votes.filled
        parts = []
        for item in items:
            entries = np.flatnonzero(votes.indices == item)
            entries = entries[weights[entries] != 0]
            who = votes.indptr.searchsorted(entries, "right") - 1
            similarities, offers = neighbors.values[who], weights[entries]
            voices = Voices(
                "users",
                neighbors.indices[who],
                similarities,
                ratings[entries],
                similarities * offers,
                offers,
            )
            parts.append(self._parts(voices, item))
        return parts


class ItemVotes(Votes):
    """Each item of the history gives preference · similarity to its own k nearest."""

    def warm(self, lists: bool = True, ratings: bool = True) -> None:
        _ = self.search.table

    @property
    def work(self) -> float:
        length = len(self.corpus.data) / max(self.users.n_rows, 1)
        return length * min(self.search.k, self.items.n_rows)

    def ballot(self, queries: Queries) -> Ballot:
        weights = history_liking(self.corpus, queries, self.half_life)
        return self._ballot(weights, self.search.table)

    def ranking_parts(self, query: Queries, items: Sequence[int]) -> list[Parts]:
        weights = history_liking(self.corpus, query, self.half_life).filled
        table = self.search.table.take(query.rows.indices)
        parts = []
        for item in items:
            entries = np.flatnonzero(table.indices == item)
            similarities = np.zeros(len(weights))
            similarities[table.indptr.searchsorted(entries, "right") - 1] = table.values[entries]
            parts.append(self._parts(history_voices(query, similarities, weights), item))
        return parts


def history_voices(query: Queries, similarities: Floats, weights: Floats) -> Voices:
    """The items of a history that add weight · similarity to a score."""
    contributions = similarities * weights
    columns = query.rows.indices, similarities, query.rows.filled, contributions, weights
    return Voices("items", *(column[contributions != 0] for column in columns))
