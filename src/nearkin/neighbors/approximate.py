"""Searches that measure only some rows. Similarities are exact, but a neighbor may be missed."""

import math

import numpy as np

from nearkin.data.corpus import Queries
from nearkin.kernels.candidates import best_of, first_columns, short_columns
from nearkin.kernels.dots import best_dots
from nearkin.kernels.moments import PRODUCT
from nearkin.kernels.select import TopK
from nearkin.kernels.sparse import ONES, Floats, Sparse
from nearkin.lazy import lazy
from nearkin.neighbors.search import Search

_RECALL = 0.9  # The share of the exact neighbors that a search must find.
_TIE = 1 - 1e-9
_SAMPLE = 128
_WIDENING = 1.5
_FEWEST_CANDIDATES = 300
_MOST_CHECKED = 500  # Recall is of so many neighbors where k has no limit.
_ENTRIES_PER_CANDIDATE = 12
_RESCORING_WORK = 3  # Multiply-adds of exact search that take as long as a candidate's entry.
_HASHED_SHARE, _FEWEST_HASHES = 0.75, 8  # A sketch's size, against the mean length of a row.


def recall(found: Sparse, exact: Sparse) -> float:
    """The share of the ordered `exact` neighbors that were found, or others that tie with them."""
    if not len(exact.values):
        return 1.0
    weakest = found.spread(np.abs(exact.values[exact.indptr[1:] - 1]))
    return np.count_nonzero(np.abs(found.values) >= weakest * _TIE) / len(exact.values)


class PrunedSearch(Search):
    """Proposes the rows that score best on the query's shortest columns, then measures those."""

    @lazy
    def n_candidates(self) -> int:
        """The rows to propose for each query, or 0 where exact search is the quicker way."""
        if self.settings.candidates:
            return self.settings.candidates
        name = f"{self.side.axis}/candidates/{self.description}"
        return int(self.corpus.array(name, lambda: np.array([self._enough_candidates()]))[0])

    @property
    def exact(self) -> bool:
        return not self.n_candidates

    @lazy
    def _fewest_candidates(self) -> int:
        return max(math.ceil(_WIDENING * (self.settings.k or _MOST_CHECKED)), _FEWEST_CANDIDATES)

    def _entries_for(self, count: int) -> int:
        """The entries of the index that a query reads for so many candidates."""
        return int(_ENTRIES_PER_CANDIDATE * count * max(count / self._fewest_candidates, 1))

    def _enough_candidates(self) -> int:
        """Widen the search until it finds enough for a sample of rows, or no longer saves work."""
        side, k = self.side, self.settings.k or _MOST_CHECKED
        filled = np.flatnonzero(side.rows.lengths).astype(np.int32)
        sample = side.queries(np.random.default_rng(0).permutation(filled)[:_SAMPLE])
        length = len(side.rows.indices) / max(len(filled), 1)
        count, exact = self._fewest_candidates, None
        exact_work = length * self.work_per_entry
        while _RESCORING_WORK * count * length + self._entries_for(count) < exact_work:
            exact = exact or Search.nearest(self, sample, k, ordered=True)
            if recall(self._rescored(sample, k, count), exact) >= _RECALL:
                return count
            count = int(count * _WIDENING)
        return 0

    @lazy
    def prepared_rows(self) -> Sparse:
        side = self.side
        return side.rows.with_values(
            self.corpus.array(f"{self.name}/rows", lambda: self.prepared(side.everyone).values)
        )

    @lazy
    def _first_pass(self) -> tuple[Sparse, Floats, Floats]:
        """An index, its centers and its rows' factors. Overlap stands in for what is no product."""
        if self.measure.finish == PRODUCT:
            return self._thinned(self.dot_index.columns), self.dot_index.centers, self.row_sizes
        overlap = self.side.other.rows.with_values(ONES)
        return self._thinned(overlap), ONES, np.ones(self.side.n_rows)

    def _thinned(self, index: Sparse) -> Sparse:
        return index

    def warm(self) -> None:
        super().warm()
        if not self.exact:
            self._rescored(self.side.query(0), 1, 1)

    def propose(self, queries: Queries, prepared: Sparse, count: int) -> Sparse:
        """Distinct rows for each query, none of them its own or banned."""
        index, centers, factors = self._first_pass
        if self.measure.finish != PRODUCT:
            prepared = prepared.with_values(ONES)
        kept = short_columns(prepared, index, self._entries_for(count))
        top_k = TopK(count, negative=self.settings.negative)
        skipped, weights = (queries.own_rows, queries.banned), self.column_weights
        return best_dots(kept, index, factors, top_k, *skipped, ONES, weights, centers)

    def _rescored(self, queries: Queries, k: int, count: int, ordered: bool = False) -> Sparse:
        prepared = self.prepared(queries)
        return best_of(
            self.propose(queries, prepared, min(count, self.side.n_rows)),
            prepared,
            self.prepared_rows,
            self.side.n_columns,
            (self.query_sizes(prepared), self.row_sizes, self.column_weights),
            self.finish,
            self.top_k(k, ordered),
        )

    def nearest(self, queries: Queries, k: int, ordered: bool = False) -> Sparse:
        # A prediction takes the k nearest of those who rated its target, however far they are.
        past_recall = self.k < self.side.n_rows <= k and not self.settings.candidates
        if past_recall or self.exact:
            return super().nearest(queries, k, ordered)
        return self._rescored(queries, k, self._count_for(k), ordered)

    def _count_for(self, k: int) -> int:
        """The candidates for k neighbors. Asking for all neighbors does not widen the search."""
        return self.n_candidates if k >= self.side.n_rows else max(self.n_candidates, k)


class MinHashSearch(PrunedSearch):
    """Files each row under just its columns of least hash, where a query looks for candidates.

    This is a bottom-k sketch by weighted MinHash: a column's hash is exponential, with its length
    as the mean. Rare columns come first, and a popular one keeps only the short rows.
    """

    def _thinned(self, index: Sparse) -> Sparse:
        hashes = np.random.default_rng(0).exponential(index.lengths)
        size = max(int(_HASHED_SHARE * len(index.indices) / self.side.n_rows), _FEWEST_HASHES)
        return first_columns(index, hashes.argsort(), self.side.n_rows, size)
