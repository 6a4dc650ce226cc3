"""Item weights that are learned together, and so discount what is merely popular.

With X the preferences, m the users' numbers of items and n the items' numbers of users:
G = Xᵀ diag(m^−activity) X, P = (G + diag(regularization + relative · diag G))⁻¹, and item i gives
item j the weight −P[i, j] / P[j, j] · (n_i / n_j)^discount. See Steck 2019 and 2020.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data.corpus import Arrays, Corpus
from nearkin.data.histories import Histories
from nearkin.kernels import threads
from nearkin.kernels.dots import NO_CODES, NOTHING, best_dots
from nearkin.kernels.lowrank import Vectors, in_bytes, times_dense
from nearkin.kernels.ridge import inverse_rows
from nearkin.kernels.select import TopK
from nearkin.kernels.sparse import ONES, Singles, Sparse
from nearkin.kernels.sums import POSITIVE, Summands, best_sums
from nearkin.lazy import lazy
from nearkin.signals.base import Signal
from nearkin.signals.gram import inverse_gram
from nearkin.signals.scores import Scores
from nearkin.signals.summands import LowRank, Product
from nearkin.validation import setting

_MOST_USERS, _MOST_CELLS = 1200, 20_000_000  # Of a solve on the users' side.
_MOST_FOR_ITEMS = 5000  # Items of a whole solve. More are solved one by one, among their nearest.
_MOST_ITEMS_FOR_SPECIFIC, _MOST_PAIRS_FOR_BROAD = 20_000, 30_000_000  # Each takes a solve.
_NEIGHBOR_ENTRIES = 16_000_000  # Of G that are kept for that.
_FEWEST_NEIGHBORS, _MOST_NEIGHBORS = 40, 400
_SOLVED_SHARE = 0.4  # Of an item's kept neighbors.
_LEFT_OUT = 0.8  # What an entry that is not kept is taken to be, beside the least that is.
_BLOCK = 256
_BLOCK_WORK = 1e7


@dataclass(frozen=True)
class LearnedSettings:
    regularization: float = setting(80.0, "The penalty on every item's weights.", least=1e-3)
    relative: float = setting(1.5, "A further penalty, as a share of the item's own count.")
    activity: float = setting(0.4, "A user counts as their number of items to minus this.", most=1)
    discount: float = setting(0.1, "How far weights lean to less popular items.", most=1)
    k: int = setting(300, "Most weights to keep for each item.", least=1)
    local: bool = setting(False, "Solve each item among its nearest, as large catalogs always are.")


class LearnedWeights(Signal):
    name, schema, usual_weight = "learned", LearnedSettings, 1.0

    @classmethod
    def variants(cls, corpus: Corpus) -> list[dict[str, Any]]:
        """Long histories pair many items by chance, which takes a larger penalty."""
        data = corpus.evidence.data
        usual_length = len(data) / max(data.n_users, 1)
        penalty = 2.0 ** round(np.log2(2 * usual_length + 8))
        usual = LearnedSettings(float(penalty))
        specific = LearnedSettings(float(penalty / 4), discount=0.25, k=100, local=True)
        broad = LearnedSettings(float(penalty * 4), discount=0.0)
        tried = [usual] + [specific] * (data.n_items <= _MOST_ITEMS_FOR_SPECIFIC)
        tried += [broad] * (data.n_items > _MOST_FOR_ITEMS and len(data) <= _MOST_PAIRS_FOR_BROAD)
        return list(map(vars, tried))

    @lazy
    def _weights(self) -> Sparse | tuple[Singles, Vectors]:
        arrays = self.corpus.learned(self.key, _Solver(self.corpus.evidence, self.settings).solve)
        return Sparse(*arrays) if arrays[0].ndim == 1 else (arrays[0], Vectors.of(*arrays[1:]))

    def scores(self, histories: Histories) -> Scores:
        if isinstance(self._weights, Sparse):
            return Scores.of(Product(self, histories, histories.tastes, self._weights))
        return Scores.of(LowRank(self, histories, histories.tastes, *self._weights))

    def warm(self) -> None:
        _ = self._weights

    @property
    def work(self) -> float:
        if isinstance(self._weights, Sparse):
            return self.work_with(self._weights)
        return self._weights[0].size / 16


class _Solver:
    def __init__(self, corpus: Corpus, settings: LearnedSettings) -> None:
        self._corpus, self._settings = corpus, settings
        self._n_users, self._n_items = corpus.data.n_users, corpus.data.n_items

    def solve(self) -> Arrays:
        corpus, settings = self._corpus, self._settings
        if not len(corpus.data):
            return Sparse.blank(self._n_items)
        self._by_user, self._by_item = corpus.users.attention, corpus.items.attention
        lengths = self._by_user.lengths
        self._user_weights = corpus.users.by_length(-settings.activity)
        self._user_weights *= lengths.sum() / (self._user_weights * lengths).sum()
        self._counts = self._by_item.sums(self._user_weights, squared=True)
        self._penalties = settings.regularization + settings.relative * self._counts
        self._leaning = corpus.items.by_length(settings.discount)
        few_users = self._n_users <= _MOST_USERS and self._n_users * self._n_items <= _MOST_CELLS
        if not settings.local and few_users and self._n_items > max(self._n_users, settings.k):
            return self._on_users_side()
        if not settings.local and self._n_items <= _MOST_FOR_ITEMS:
            return self._whole()
        return self._locally()

    def _whole(self) -> Sparse:
        inverse = inverse_gram(
            self._by_item, self._by_user, self._user_weights, self._penalties, self._corpus.threads
        )
        factors = 1 / (inverse.diagonal() * self._leaning)
        np.fill_diagonal(inverse, 0)
        largest = TopK(min(self._settings.k, self._n_items), 1e-12, negative=True)

        def rows(start: int, stop: int) -> Sparse:
            dense = inverse[None, start:stop], -self._leaning[start:stop]
            summands = Summands(Sparse.blank(stop - start), NOTHING, *dense)
            return best_sums(
                summands, self._n_items, POSITIVE, largest, factors, 1, NOTHING, NO_CODES
            )

        blocks = threads.spans(self._n_items, _BLOCK)
        return Sparse.stack(
            threads.run(rows, blocks, self._corpus.threads, "Learning item weights")
        )

    def _on_users_side(self) -> Arrays:
        """With Z = diag(1 / penalties) Xᵀ, P = diag(1 / penalties) − Z (XZ + diag(1 / w))⁻¹ Zᵀ."""
        by_item, softness = self._by_item, 1 / self._penalties
        inverse = inverse_gram(
            self._by_user, by_item, softness, 1 / self._user_weights, self._corpus.threads
        )
        z = by_item.with_values(by_item.filled * by_item.spread(softness))
        left, right = times_dense(z, inverse), np.zeros((self._n_items, self._n_users), np.float32)
        right[z.row_of_entries(), z.indices] = z.values
        diagonal = softness - np.einsum("iu,iu->i", left, right)
        left *= self._leaning.astype(np.float32)[:, None]
        steps, scales = in_bytes(right)
        return left, steps, (scales / (diagonal * self._leaning)).astype(np.float32)

    def _locally(self) -> Sparse:
        """G is scaled to a diagonal of 1, so that its largest entries are the nearest items."""
        n_threads, roots = self._corpus.threads, self._counts.clip(1e-12) ** -0.5
        k = int(np.clip(_NEIGHBOR_ENTRIES // self._n_items, _FEWEST_NEIGHBORS, _MOST_NEIGHBORS))
        k = min(k, self._n_items)
        nearest = TopK(k, ordered=True)
        size = min(max(int(k * _SOLVED_SHARE), _FEWEST_NEIGHBORS), self._settings.k)

        def neighbors(start: int, stop: int) -> Sparse:
            rows, own = self._by_item.span(start, stop), Sparse.column(np.arange(start, stop))
            scales = roots[start:stop], self._user_weights
            return best_dots(rows, self._by_user, roots, nearest, own, NO_CODES, *scales)

        costs = self._by_item.with_values(ONES).sums(self._by_user.lengths.astype(np.float64))
        blocks = threads.spans_by_cost(costs + 10 * k, _BLOCK_WORK)
        counted = threads.watched(neighbors, blocks, n_threads, "Counting pairs")
        gram, guesses = Sparse.gathered(counted, k * self._n_items), np.zeros(self._n_items)
        full = gram.lengths == k
        guesses[full] = _LEFT_OUT * gram.values[gram.indptr[1:][full] - 1]
        diagonal, own = 1 + self._penalties * roots**2, np.empty(self._n_items)

        def solved(start: int, stop: int) -> Sparse:
            rows, own[start:stop] = inverse_rows(gram, diagonal, guesses, start, stop, size)
            return rows

        blocks = threads.spans(self._n_items, _BLOCK)
        rows = threads.watched(solved, blocks, n_threads, "Learning item weights")
        weights, scales = Sparse.gathered(rows, size * self._n_items), roots * self._leaning
        factors = 1 / (own * scales)
        for start, stop in blocks:
            part = weights.span(start, stop)
            part.values[:] *= part.spread(-scales[start:stop]) * factors[part.indices]
        return weights
