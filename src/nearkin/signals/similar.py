"""Similar items for a signal that has no measure of its own."""

import numpy as np

from nearkin.data.corpus import Queries
from nearkin.data.histories import Histories
from nearkin.kernels.sparse import ONES, Sparse
from nearkin.signals.base import Signal
from nearkin.signals.scores import Filter


class ByOwnScores:
    """An item's neighbors are what the signal lists for someone who likes just that item."""

    def __init__(self, signal: Signal) -> None:
        self._signal = signal

    def warm(self) -> None:
        self._signal.warm()

    def nearest(self, queries: Queries, k: int, ordered: bool = False) -> Sparse:
        corpus, items = self._signal.corpus, queries.own
        ratings = np.full(len(items), corpus.scale[1]) if corpus.rated else ONES
        rows = Sparse.column(items, ratings).where(items >= 0)
        nobody = np.full(len(items), -1, np.int32)
        histories = Histories(corpus, nobody, given={corpus.data.goal: (rows, None)})
        scores = self._signal.scores(histories)
        return scores.top(
            k, Filter(scores.width, banned=queries.banned[queries.banned < scores.width])
        )
