"""Broad tastes, from a projection of the history onto a few directions.

V holds the top right singular vectors of diag(m^−½) X diag(n^−balance), for users with m items and
items with n users. A history x scores x · diag(n^−balance) V Vᵀ diag(n^balance).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data import Data
from nearkin.data.corpus import Arrays, Corpus
from nearkin.data.histories import Histories
from nearkin.data.svd import singular_vectors
from nearkin.kernels.lowrank import Vectors, in_bytes
from nearkin.kernels.sparse import Singles
from nearkin.lazy import lazy
from nearkin.signals.base import Signal
from nearkin.signals.scores import Scores
from nearkin.signals.summands import LowRank
from nearkin.validation import setting

_FEWEST_ROWS = 200  # Users and items. Fewer leave no tastes to tell from noise.
_ITEMS_PER_FACTOR, _USERS_PER_FACTOR = 40, 16
_FEWEST_FACTORS, _FEW_FACTORS, _MOST_FACTORS = 16, 32, 384
_MOST_WORK = 1e12  # Multiply-adds for everyone's lists.


@dataclass(frozen=True)
class FactorSettings:
    """What is None is chosen by the data's size."""

    factors: int | None = setting(None, "The number of dimensions.", kind=int, least=1, most=4096)
    balance: float | None = setting(
        None, "How much rare items count, and popular ones score.", kind=float, most=1
    )

    def settled(self, data: Data) -> "FactorSettings":
        enough = min(data.n_items / _ITEMS_PER_FACTOR, data.n_users / _USERS_PER_FACTOR)
        usual = min(max(2 ** round(np.log2(1 + enough)), _FEWEST_FACTORS), _MOST_FACTORS)
        # Nearly as many factors as rows would only give each history back.
        count = self.factors or max(min(usual, data.n_users // 8, data.n_items // 8), 1)
        # A few factors do better to keep to the items that many have.
        balance = 0.25 if count <= _FEW_FACTORS else 0.4
        return FactorSettings(count, balance if self.balance is None else self.balance)


class BroadTastes(Signal):
    name, schema, usual_weight = "factors", FactorSettings, 0.3

    def __init__(self, corpus: Corpus, settings: FactorSettings | None = None) -> None:
        super().__init__(corpus, (settings or FactorSettings()).settled(corpus.data))

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        data = corpus.data
        work = data.n_users * data.n_items * cls.variants(corpus)[0]["factors"]
        return bool(min(data.n_users, data.n_items) >= _FEWEST_ROWS and work <= _MOST_WORK)

    @classmethod
    def variants(cls, corpus: Corpus) -> list[dict[str, Any]]:
        return [vars(FactorSettings().settled(corpus.data))]

    @lazy
    def vectors(self) -> tuple[Singles, Vectors]:
        """What each item adds to a user's vector, and what that is then multiplied with."""
        left, *right = self.corpus.learned(self.key, self._learn)
        return left, Vectors.of(*right)

    def _learn(self) -> Arrays:
        corpus, settings = self.corpus.evidence, self.settings
        vectors = singular_vectors(
            corpus.users.attention,
            corpus.items.attention,
            settings.factors,
            settings.balance,
            corpus.threads,
        )
        balance = corpus.items.by_length(settings.balance).astype(np.float32)[:, None]
        return vectors / balance, *in_bytes(vectors * balance)

    def scores(self, histories: Histories) -> Scores:
        return Scores.of(LowRank(self, histories, histories.tastes, *self.vectors))

    def warm(self) -> None:
        _ = self.vectors

    @property
    def work(self) -> float:
        return self.corpus.data.n_items * (2 + self.settings.factors / 16)  # type: ignore[no-any-return]
