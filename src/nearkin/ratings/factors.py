"""Predicting ratings by matrix factorization: the baseline, plus user's vector · item's vector.

The vectors minimize Σ (rating − baseline − p · q)² + Σ (penalty + 0.03 n) |vector|², for rows with
n ratings, on a scale whose ratings spread by 1. Any history's vector is then one ridge regression.
"""

import numpy as np

from nearkin import progress
from nearkin.data.corpus import Corpus, Queries
from nearkin.kernels import threads
from nearkin.kernels.als import improve
from nearkin.kernels.sparse import Floats, Singles, Sparse
from nearkin.lazy import lazy
from nearkin.neighbors.breakdown import Breakdown, Contributions
from nearkin.ratings.base import Predictions, Predictor
from nearkin.ratings.baseline import Biases, baselines

_PENALTY, _PENALTY_EACH = 10.0, 0.03
_ROUNDS, _STEPS, _FOLD_IN_STEPS = 8, 2, 40
_BLOCK_ENTRIES = 30_000


class ByFactors(Predictor):
    def __init__(self, corpus: Corpus, factors: int) -> None:
        super().__init__(corpus)
        self._size = factors

    @lazy
    def _spread(self) -> float:
        return float(self.corpus.data.pairs.values.std()) if len(self.corpus.data) else 0.0

    def _residuals(self, queries: Queries) -> Sparse:
        rows = queries.rows
        return rows.with_values(rows.values - baselines(self.users, queries, rows))

    def _improve(self, rows: Sparse, others: Singles, steps: int, vectors: Singles) -> None:
        penalties = _penalties(rows)

        def block(start: int, stop: int) -> None:
            improve(
                rows.span(start, stop), others, penalties[start:stop], steps, vectors[start:stop]
            )

        blocks = threads.spans_by_cost(rows.lengths + 1, _BLOCK_ENTRIES)
        with progress.watching(None):
            threads.run(block, blocks, self.corpus.threads)

    @lazy
    def item_vectors(self) -> Singles:
        def learn() -> tuple[Singles]:
            by_user = self._residuals(self.users.everyone)
            by_user.values[:] /= self._spread or 1
            by_item, random = by_user.transposed(self.items.n_rows), np.random.default_rng(0)
            users = np.zeros((by_user.n_rows, self._size), np.float32)
            items = random.standard_normal((by_item.n_rows, self._size), np.float32) / 10
            with progress.task("Factorizing the ratings", _ROUNDS) as advance:
                for _ in range(_ROUNDS):
                    self._improve(by_user, items, _STEPS, users)
                    self._improve(by_item, users, _STEPS, items)
                    advance(1)
            return (items,)

        return self.corpus.learned(f"rating factors/{self._size}", learn)[0]

    def warm(self) -> None:
        _ = self.item_vectors, self.items.biases

    def predict(self, queries: Queries, targets: Sparse) -> Predictions:
        users = np.zeros((targets.n_rows, self._size), np.float32)
        self._improve(self._residuals(queries), self.item_vectors, _FOLD_IN_STEPS, users)
        values, rows = baselines(self.users, queries, targets), targets.row_of_entries()
        known = np.flatnonzero(targets.indices >= 0)
        for start, stop in threads.spans(len(known), _BLOCK_ENTRIES):
            at = known[start:stop]
            values[at] += (users[rows[at]] * self.item_vectors[targets.indices[at]]).sum(axis=1)
        support = targets.spread(queries.rows.lengths) * (targets.indices >= 0)
        return Predictions(values, support.astype(np.int32))

    def breakdown(self, query: Queries, item: int) -> Breakdown:
        base, rows = Biases(self.corpus).breakdown(query, item), self._residuals(query)
        if item < 0 or not len(rows.indices):
            return base
        own = self.item_vectors[rows.indices].astype(np.float64)
        gram = own.T @ own + _penalties(rows)[0] * np.eye(self._size)
        weights = own @ np.linalg.solve(gram, self.item_vectors[item])
        columns = rows.indices, weights, query.rows.values, weights * rows.values, rows.values
        total = self.predict(query, Sparse.one_row([item])).values[0] - base.base
        formula = "offer = rating − that rating's baseline\ncontribution = learned weight × offer"
        group = Contributions("items", *columns, "factors").adding_up_to(total)
        return base + Breakdown(groups=[group], formula=formula)


def _penalties(rows: Sparse) -> Floats:
    return _PENALTY + _PENALTY_EACH * rows.lengths
