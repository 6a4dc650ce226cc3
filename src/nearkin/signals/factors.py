"""Broad tastes, from a projection of the history onto a few directions.

V holds the top right singular vectors of diag(m^−½) X diag(n^−balance), for users with m items and
items with n users. A history x scores x · diag(n^−balance) V Vᵀ diag(n^balance).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin import memory, progress
from nearkin.data.corpus import Arrays, Corpus
from nearkin.data.histories import Histories
from nearkin.kernels import threads
from nearkin.kernels.lowrank import Vectors, in_bytes, times_dense
from nearkin.kernels.sparse import Floats, Singles, Sparse
from nearkin.lazy import lazy
from nearkin.signals.base import Signal
from nearkin.signals.scores import Scores
from nearkin.signals.summands import LowRank
from nearkin.validation import setting

_ROUNDS = 4
_SPARE = 16  # Directions beyond those that are kept, which help these to converge.
_BLOCK_ENTRIES = 50_000
_FEWEST_ROWS = 200  # Users and items. Fewer leave no tastes to tell from noise.
_ITEMS_PER_FACTOR, _USERS_PER_FACTOR = 40, 16
_FEWEST_FACTORS, _MOST_FACTORS = 16, 384
_MOST_WORK = 1e12  # Multiply-adds for everyone's lists.


@dataclass(frozen=True)
class FactorSettings:
    factors: int = setting(128, "The number of dimensions.", least=1, most=4096)
    balance: float = setting(0.4, "How much rare items count, and popular ones score.", most=1)


class Projection(Signal):
    name, schema, usual_weight = "factors", FactorSettings, 0.3

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        data = corpus.data
        work = data.n_users * data.n_items * cls.variants(corpus)[0]["factors"]
        return bool(min(data.n_users, data.n_items) >= _FEWEST_ROWS and work <= _MOST_WORK)

    @classmethod
    def variants(cls, corpus: Corpus) -> list[dict[str, Any]]:
        data = corpus.data
        usual = 2 ** round(
            np.log2(1 + min(data.n_items / _ITEMS_PER_FACTOR, data.n_users / _USERS_PER_FACTOR))
        )
        return [vars(FactorSettings(int(np.clip(usual, _FEWEST_FACTORS, _MOST_FACTORS))))]

    @lazy
    def vectors(self) -> tuple[Singles, Vectors]:
        """What each item adds to a user's vector, and what that is then multiplied with."""
        left, *right = self.corpus.learned(self.key, self._learn)
        return left, Vectors.of(*right)

    def _learn(self) -> Arrays:
        corpus, settings = self.corpus.evidence, self.settings
        vectors = singular_vectors(corpus, settings.factors, settings.balance)
        balance = corpus.items.by_length(settings.balance).astype(np.float32)[:, None]
        return vectors / balance, *in_bytes(vectors * balance)

    def scores(self, histories: Histories) -> Scores:
        return Scores.of(LowRank(self, histories, histories.tastes, *self.vectors))

    def warm(self) -> None:
        _ = self.vectors

    @property
    def work(self) -> float:
        return self.corpus.data.n_items * (2 + self.settings.factors / 16)  # type: ignore[no-any-return]


def singular_vectors(corpus: Corpus, count: int, balance: float) -> Singles:
    """Items × count, by subspace iteration from a fixed start.

    Where the data have fewer dimensions, the others are zero.
    """
    data = corpus.data
    width = min(count + _SPARE, data.n_users, data.n_items)
    size = 4 * width * (data.n_users + 4 * data.n_items)
    memory.require(size, f"Finding {count:,} factors", "Use fewer factors.")
    user_scales, item_scales = corpus.users.by_length(-1), corpus.items.by_length(-balance)
    by_user, by_item = corpus.users.attention, corpus.items.attention

    def times(rows: Sparse, matrix: Singles, scales: Floats) -> Singles:
        out = np.empty((rows.n_rows, matrix.shape[1]), np.float32)

        def block(start: int, stop: int) -> None:
            part = times_dense(rows.span(start, stop), matrix)
            np.multiply(part, scales[start:stop, None].astype(np.float32), out=out[start:stop])

        with progress.watching(None):
            threads.run(
                block, threads.spans_by_cost(rows.lengths + 1, _BLOCK_ENTRIES), corpus.threads
            )
        return out

    basis = np.random.default_rng(0).standard_normal((data.n_items, width), np.float32)
    scales = item_scales.astype(np.float32)[:, None]
    with progress.task("Finding factors", _ROUNDS) as advance:
        for _ in range(_ROUNDS if width else 0):
            basis = times(by_item, times(by_user, basis * scales, user_scales), item_scales)
            squares, turn = np.linalg.eigh((basis.T @ basis).astype(np.float64))
            real = squares > 1e-6 * squares[-1]
            lengths = np.sqrt(squares, out=np.zeros(width), where=real)
            turn = np.divide(turn, lengths, out=np.zeros_like(turn), where=real)
            basis = basis @ turn[:, ::-1].astype(np.float32)
            advance(1)
    return np.pad(basis[:, :count], ((0, 0), (0, max(count - width, 0))))
