"""EASE (Steck 2019): item neighborhoods whose weights are learned in closed form."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearkin import memory
from nearkin.data.corpus import Corpus
from nearkin.data.histories import Histories
from nearkin.kernels import threads
from nearkin.kernels.dense import dense_product
from nearkin.kernels.sparse import ONES
from nearkin.signals.base import Signal, require_times
from nearkin.signals.gram import inverse_gram
from nearkin.signals.scores import Scores
from nearkin.signals.summands import DenseProduct
from nearkin.validation import setting

Weights = NDArray[np.float32]

_BLOCK = 128
_LEAST_WEIGHT = 1e-12


@dataclass(frozen=True)
class EaseSettings:
    regularization: float = setting(300.0, "The penalty λ on squared weights.", least=1e-3)
    half_life: float | None = setting(
        None, "Days after which an item of the history counts half.", kind=float, least=1e-6
    )


class Ease(Signal):
    """Item j scores Σ preference(i) · B[i, j] over the history.

    With X the preferences and P = (XᵀX + λI)⁻¹, B[i, j] = −P[i, j] / P[j, j], and B[j, j] = 0.
    B is dense, so this suits catalogs of up to some tens of thousands of items.
    """

    name, schema = "ease", EaseSettings

    def __init__(self, corpus: Corpus, settings: EaseSettings) -> None:
        super().__init__(corpus, settings)
        if settings.half_life is not None:
            require_times(corpus, "half_life")
        penalty, evidence = settings.regularization, corpus.evidence
        self._weights = evidence.array(f"items/ease/{penalty}", lambda: _solve(evidence, penalty))

    def scores(self, histories: Histories) -> Scores:
        weights = histories.decayed(self.settings.half_life)
        return Scores.of(DenseProduct(self, histories, weights, self._weights))

    @property
    def work(self) -> float:
        data = self.corpus.data
        return data.n_items * (3 + len(data) / max(data.n_users, 1) / 4)


def _solve(corpus: Corpus, penalty: float) -> Weights:
    n_users, n_items = corpus.data.n_users, corpus.data.n_items
    side = min(n_users, n_items)
    memory.require(
        4 * n_items**2 + 8 * side**2,
        f"EASE on {n_items:,} items",
        "Use ItemKNN or nk.fit, which keep only the nearest neighbors.",
    )
    weights = np.empty((n_items, n_items), np.float32)
    if not side:
        return weights
    by_user = corpus.liking
    by_item = by_user.transposed(n_items)
    # With fewer users than items, invert on their side: λP = I − Xᵀ (XXᵀ + λI)⁻¹ X.
    rows, columns = (by_item, by_user) if n_items <= n_users else (by_user, by_item)
    inverse = inverse_gram(rows, columns, ONES, penalty, corpus.threads, np.float64)
    diagonal = np.empty(n_items)

    def fill(start: int, stop: int) -> None:
        if rows is by_item:
            part = inverse[start:stop]
        else:
            half = dense_product(by_item.span(start, stop), inverse)
            part = -dense_product(by_item, np.ascontiguousarray(half.T)).T
            part[np.arange(stop - start), np.arange(start, stop)] += 1
        diagonal[start:stop] = part.diagonal(start)
        # P is symmetric, so these rows are also its columns.
        scaled = part / -diagonal[start:stop, None]
        weights[:, start:stop] = (scaled * (np.abs(scaled) > _LEAST_WEIGHT)).T

    threads.run(fill, threads.spans(n_items, _BLOCK), corpus.threads, "Learning item weights")
    np.fill_diagonal(weights, 0)
    return weights
