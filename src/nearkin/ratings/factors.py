"""Predicting ratings by matrix factorization: baseline + p · q + c · v + z · a.

p and q are the user's and the item's factors. Who rated what says much even without the ratings, so
v and z are the item's and the user's traits: a 1, and their direction in an SVD of the bare pairs.
c and a are what each makes of the other's traits. Alternating least squares find p, q, c and a,
with a penalty of 10 + 0.03 n on a row with n ratings, for ratings scaled to a spread of 1. Any
history's p and c are then one ridge regression.
"""

from typing import NamedTuple

import numpy as np

from nearkin import progress
from nearkin.data.corpus import Arrays, Corpus, Queries
from nearkin.data.svd import singular_vectors
from nearkin.kernels import threads
from nearkin.kernels.als import improve
from nearkin.kernels.lowrank import entry_dots, times_dense
from nearkin.kernels.sparse import ONES, Floats, Singles, Sparse, fixed
from nearkin.lazy import lazy
from nearkin.neighbors.breakdown import Breakdown, Contributions
from nearkin.ratings.base import Predictions, Predictor
from nearkin.ratings.baseline import Biases, baselines

_TRAITS, _TRAIT_LENGTH = 16, 1.2
_PENALTY, _PENALTY_EACH = 10.0, 0.03
_ROUNDS, _STEPS, _FOLD_IN_STEPS = 8, 3, 40
_BLOCK_ENTRIES = 30_000


class _Items(NamedTuple):
    vectors: Singles  # q beside v.
    responses: Singles  # a, in the ratings' own units.
    directions: Singles  # What the item adds to a user's direction.


class ByFactors(Predictor):
    def __init__(self, corpus: Corpus, factors: int) -> None:
        super().__init__(corpus)
        self._size = factors

    @lazy
    def _learned(self) -> _Items:
        return _Items(*self.corpus.learned(f"rating factors/{self._size}", self._learn))

    def warm(self) -> None:
        _ = self._learned, self.items.biases

    def _learn(self) -> Arrays:
        size, ratings = self._size, self.users.rows.values
        spread = float(ratings.std() or 1) if len(ratings) else 1.0
        by_user = self._residuals(self.users.everyone)
        by_user.values[:] /= spread
        by_item = by_user.transposed(self.items.n_rows)
        pairs = by_user.with_values(ONES), by_item.with_values(ONES)
        directions = singular_vectors(*pairs, _TRAITS - 1, 0.5, self.corpus.threads)
        directions *= self.items.by_length(-0.5).astype(np.float32)[:, None]
        item_traits, user_traits = _traits(directions), _traits(times_dense(pairs[0], directions))
        users = np.zeros((by_user.n_rows, size + _TRAITS), np.float32)
        items = np.zeros((by_item.n_rows, size + _TRAITS), np.float32)
        items[:, :size] = np.random.default_rng(0).normal(0, 0.1, (by_item.n_rows, size))
        sides = (by_user, users, user_traits), (by_item, items, item_traits)
        with progress.task("Factorizing the ratings", _ROUNDS) as advance:
            for _ in range(_ROUNDS):
                for (rows, own, traits), (_, others, their_traits) in sides, sides[::-1]:
                    vectors: Singles = np.column_stack([others[:, :size], their_traits])
                    responses = fixed(others[:, size:], np.float32)
                    self._improve(rows, traits, vectors, responses, _STEPS, own)
                advance(1)
        return (
            np.column_stack([items[:, :size], item_traits]),
            items[:, size:] * np.float32(spread),
            directions,
        )

    def _residuals(self, queries: Queries) -> Sparse:
        rows = queries.rows
        return rows.with_values(rows.values - baselines(self.users, queries, rows))

    def _improve(
        self,
        rows: Sparse,
        traits: Singles,
        vectors: Singles,
        responses: Singles,
        steps: int,
        own: Singles,
    ) -> None:
        """Fit the rows' own vectors to what the columns' responses to their traits leave."""

        def block(start: int, stop: int) -> None:
            part = rows.span(start, stop)
            left = part.with_values(part.values - entry_dots(part, traits[start:stop], responses))
            improve(left, vectors, _penalties(part), steps, own[start:stop])

        with progress.watching(None):
            threads.run(
                block, threads.spans_by_cost(rows.lengths + 1, _BLOCK_ENTRIES), self.corpus.threads
            )

    def _traits_of(self, rows: Sparse) -> Singles:
        return (
            _traits(times_dense(rows.with_values(ONES), self._learned.directions))
            * (rows.lengths > 0)[:, None]
        )

    def predict(self, queries: Queries, targets: Sparse) -> Predictions:
        (vectors, responses, _), traits = self._learned, self._traits_of(queries.rows)
        users = np.zeros((targets.n_rows, vectors.shape[1]), np.float32)
        self._improve(self._residuals(queries), traits, vectors, responses, _FOLD_IN_STEPS, users)
        values = baselines(self.users, queries, targets)
        values += entry_dots(targets, users, vectors) + entry_dots(targets, traits, responses)
        support = targets.spread(queries.rows.lengths) * (targets.indices >= 0)
        return Predictions(values, support.astype(np.int32))

    def breakdown(self, query: Queries, item: int) -> Breakdown:
        base, rows = Biases(self.corpus).breakdown(query, item), self._residuals(query)
        if item < 0 or not len(rows.indices):
            return base
        (vectors, responses, _), traits = self._learned, self._traits_of(rows)
        target, own = Sparse.one_row([item]), vectors[rows.indices].astype(np.float64)
        base = base.adjusted("choice of items", float(entry_dots(target, traits, responses)[0]))
        offers = rows.values - entry_dots(rows, traits, responses)
        gram = own.T @ own + _penalties(rows)[0] * np.eye(own.shape[1])
        weights = own @ np.linalg.solve(gram, vectors[item])
        group = Contributions(
            "items", rows.indices, weights, query.rows.values, weights * offers, offers, "factors"
        )
        formula = (
            "offer = rating − what its baseline and the user's choice of items would give\n"
            "contribution = learned weight × offer"
        )
        total = self.predict(query, target).values[0] - base.total
        return base + Breakdown(groups=[group.adding_up_to(total)], formula=formula)


def _traits(directions: Singles) -> Singles:
    lengths = np.linalg.norm(directions, axis=1, keepdims=True) + np.float32(1e-20)
    scaled = directions * (np.float32(_TRAIT_LENGTH) / lengths)
    return np.pad(scaled, ((0, 0), (1, 0)), constant_values=1)


def _penalties(rows: Sparse) -> Floats:
    return _PENALTY + _PENALTY_EACH * rows.lengths
