"""What people choose next after a history's latest items.

M[i, j] sums exp(−(gap − 1) / reach) over each time that j came up to ten steps after i, and
`backward` times that where it came before. Item i gives j the weight M[i, j] / √n_i / n_j^discount,
for items with n users. An item of the history counts exp(−steps back / memory).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data.corpus import Corpus
from nearkin.data.histories import Histories
from nearkin.kernels import threads
from nearkin.kernels.dots import NO_CODES, NOTHING, best_dots
from nearkin.kernels.select import TopK
from nearkin.kernels.sequences import steps_back, time_order, windows
from nearkin.kernels.sparse import ONES, Sparse
from nearkin.signals.base import ItemSignal, require_times
from nearkin.signals.wording import Entries, Wording
from nearkin.validation import setting

_STEPS = 10
_FORGOTTEN = 6  # So many times `memory` steps back, an item counts no more.
_MOST_ENTRIES, _FEWEST_KEPT = 10_000_000, 20
_MOST_PAIRS = 50_000_000  # Only the latest so many are learned from, which bounds the memory.
_BLOCK_PAIRS = 20_000


@dataclass(frozen=True)
class FollowsSettings:
    reach: float = setting(4.0, "Steps over which one item's sway on the next fades.", least=0.1)
    backward: float = setting(0.5, "What an earlier item counts beside a later one.", most=1)
    discount: float = setting(0.15, "How far weights lean to less popular items.", most=1)
    memory: float = setting(2.0, "Steps over which a history's items fade.", least=0.1)
    k: int = setting(200, "Most weights to keep for each item.", least=1)


class Follows(ItemSignal):
    name, schema, usual_weight = "follows", FollowsSettings, 0.4

    def __init__(self, corpus: Corpus, settings: FollowsSettings | None = None) -> None:
        super().__init__(corpus, settings)
        require_times(corpus, "follows")

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        return corpus.data.times is not None

    @classmethod
    def variants(cls, corpus: Corpus) -> list[dict[str, Any]]:
        k = int(np.clip(_MOST_ENTRIES // max(corpus.data.n_items, 1), _FEWEST_KEPT, 200))
        return [vars(FollowsSettings(memory=memory, k=k)) for memory in (2.0, 8.0)]

    @property
    def key(self) -> str:
        return self.key_without("memory")

    def learn(self) -> Sparse:
        corpus, settings = self.corpus.evidence, self.settings
        rows, times = corpus.users.attention, corpus.data.times
        if times is None or not len(times):
            return Sparse.blank(corpus.data.n_items)
        if len(times) > _MOST_PAIRS:
            latest = times >= np.quantile(
                times[:: len(times) // 100_000], 1 - _MOST_PAIRS / len(times)
            )
            rows, times = rows.where(latest), times[latest]
        order = time_order(rows.indptr, times)
        sequences = Sparse(
            rows.indptr, rows.indices[order], rows.values[order] if len(rows.values) else ONES
        )
        del order
        positions = sequences.with_values(np.arange(len(times), dtype=np.float64))
        occurrences = positions.transposed(corpus.data.n_items)
        del positions
        after = np.exp(-np.arange(_STEPS) / settings.reach)
        scales, factors = corpus.items.by_length(-0.5), corpus.items.by_length(-settings.discount)
        best = TopK(min(settings.k, len(factors)))

        def block(start: int, stop: int) -> Sparse:
            around = windows(
                occurrences.span(start, stop), sequences, after, settings.backward * after
            )
            each = Sparse.column(np.arange(stop - start))
            return best_dots(each, around, factors, best, NOTHING, NO_CODES, scales[start:stop])

        blocks = threads.spans_by_cost(occurrences.lengths + 10, _BLOCK_PAIRS)
        return Sparse.gathered(
            threads.watched(block, blocks, corpus.threads, "Learning what follows"),
            best.k * len(factors),
        )

    def weights(self, histories: Histories) -> Sparse:
        rows, times = histories.tastes, histories.times
        if times is None:
            return rows
        steps = steps_back(rows.indptr, times) / self.settings.memory
        return rows.with_values(rows.filled * np.exp(-steps) * (steps <= _FORGOTTEN))

    def reasons(self, entries: Entries, wording: Wording) -> list[str]:
        """A weight may come from one basket, or from the other order, so "after" is checked."""
        earlier = wording.leading_items(entries, in_order=True)[0]
        plain = super().reasons(entries, wording) if None in earlier else earlier
        return [
            f"Often chosen after {items}." if items else str(other)
            for items, other in zip(earlier, plain, strict=True)
        ]

    @property
    def work(self) -> float:
        return min(super().work, _FORGOTTEN * self.settings.memory * self.settings.k)
