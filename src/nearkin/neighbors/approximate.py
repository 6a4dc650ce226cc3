"""Searches that measure only some rows. Similarities are exact, but a neighbor may be missed."""

import numpy as np

from nearkin.data.corpus import Queries, Side
from nearkin.kernels.candidates import best_of, short_columns
from nearkin.kernels.dots import best_dots
from nearkin.kernels.moments import PRODUCT
from nearkin.kernels.select import Rule
from nearkin.kernels.sparse import ONES, Floats, Sparse
from nearkin.lazy import lazy
from nearkin.neighbors.search import Search
from nearkin.neighbors.settings import Settings

_CANDIDATES_PER_NEIGHBOR, _FEWEST_CANDIDATES = 4, 500
_ENTRIES_PER_CANDIDATE = 12


class Approximate(Search):
    """Subclasses propose candidates, which are then scored by the exact measure."""

    def __init__(self, side: Side, settings: Settings) -> None:
        super().__init__(side, settings)
        usual = max(_CANDIDATES_PER_NEIGHBOR * (settings.k or 500), _FEWEST_CANDIDATES)
        self.n_candidates = settings.candidates or usual

    def propose(self, queries: Queries, prepared: Sparse, count: int) -> Sparse:
        """Up to `count` distinct rows for each query, none of them its own or banned."""
        raise NotImplementedError

    @lazy
    def prepared_rows(self) -> Sparse:
        side = self.side
        return side.rows.with_values(
            self.corpus.array(f"{self.name}/rows", lambda: self.prepared(side.everyone).values)
        )

    def warm(self) -> None:
        _ = self.prepared_rows, self.row_sizes, self.column_weights

    def count_for(self, k: int) -> int:
        """How many candidates to take when k neighbors are wanted."""
        wanted = self.n_candidates if k >= self.side.n_rows else max(self.n_candidates, k)
        return max(min(wanted, self.side.n_rows), 1)

    def nearest(self, queries: Queries, k: int, ordered: bool = False) -> Sparse:
        prepared = self.prepared(queries)
        return best_of(
            self.propose(queries, prepared, self.count_for(k)),
            prepared,
            self.prepared_rows,
            self.side.n_columns,
            (self.query_sizes(prepared), self.row_sizes, self.column_weights),
            self.finish,
            self.rule(k, ordered),
        )


class Pruned(Approximate):
    """Proposes the rows that score best on the query's shorter columns alone."""

    @lazy
    def _first_pass(self) -> tuple[Sparse, Floats]:
        """A product is scored as it stands. For other measures, the overlap stands in."""
        if self.measure.finish == PRODUCT:
            return self.index, self.row_sizes
        return self.side.other.rows.with_values(ONES), np.ones(self.side.n_rows)

    def warm(self) -> None:
        super().warm()
        _ = self._first_pass

    def propose(self, queries: Queries, prepared: Sparse, count: int) -> Sparse:
        index, factors = self._first_pass
        if self.measure.finish != PRODUCT:
            prepared = prepared.with_values(ONES)
        elif len(prepared.values):
            prepared = prepared.where(prepared.values != 0)
        kept = prepared.where(short_columns(prepared, index, count * _ENTRIES_PER_CANDIDATE))
        rule = Rule(count, negative=self.settings.negative)
        return best_dots(
            kept, index, factors, rule, queries.own_rows, queries.banned, ONES, self.column_weights
        )
