"""Scores that are no sum of signals: those of similar items and of the shop's lists."""

from typing import NamedTuple, Self

import numpy as np

from nearkin.kernels.attribution import matrix_entries
from nearkin.kernels.dots import NO_CODES, NOTHING
from nearkin.kernels.select import TopK
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse, look_up
from nearkin.kernels.sums import POSITIVE, Summands, best_sums
from nearkin.lists.results import Sources
from nearkin.signals.scores import Filter


class Ranking(NamedTuple):
    """A score for each item that is the same for everyone, and the items by falling score."""

    scores: Floats = ONES
    leaders: Codes = NO_CODES

    @classmethod
    def of(cls, scores: Floats) -> Self:
        return cls(scores, np.argsort(-scores, kind="stable").astype(np.int32))


class ItemScores(NamedTuple):
    """A query's scores are the sum of the `rows` that it names, plus a `ranking`."""

    named: Sparse
    rows: Sparse
    width: int
    source: int
    ranking: Ranking = Ranking()

    @classmethod
    def of_rows(cls, rows: Sparse, width: int, source: int) -> Self:
        """Each row holds one query's scores."""
        return cls(Sparse.column(np.arange(rows.n_rows)), rows, width, source)

    @classmethod
    def of_ranking(cls, ranking: Ranking, width: int, source: int) -> Self:
        return cls(Sparse.blank(1), NOTHING, width, source, ranking)

    def top(self, n: int, allowed: Filter) -> Sparse:
        """Each query's n best. Similarities may be negative, and rank by their size."""
        if allowed.only is None:
            (scores, leaders), each = self.ranking, np.ones(self.named.n_rows)
            summands = Summands(
                self.named, self.rows, prior=scores, prior_weights=each, leaders=leaders
            )
        else:
            rows = allowed.only.with_values(self.at(allowed.only))
            summands = Summands(Sparse.column(np.arange(rows.n_rows)), rows)
        top_k = TopK(min(n, self.width) or 1, negative=True, ordered=True)
        factors = allowed.factors, allowed.largest_factor
        excluded = NOTHING if allowed.excluded is None else allowed.excluded
        return best_sums(summands, self.width, POSITIVE, top_k, *factors, excluded, allowed.banned)

    def at(self, lists: Sparse) -> Floats:
        """The score of each entry, where a row's items are distinct."""
        each = self.named.take(lists.row_of_entries())
        links = matrix_entries(self.named, self.rows, lists, self.width, len(each.indices), 0.0)
        return each.with_values(links).sums() + look_up(self.ranking.scores, lists.indices, 0.0)

    def sources(self, lists: Sparse, factors: Floats) -> Sources:
        return np.full(len(lists.indices), self.source, np.uint8)
