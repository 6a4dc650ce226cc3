"""How much each item is wanted, of all time or lately."""

import numpy as np

from nearkin.data.corpus import DAY, Corpus
from nearkin.kernels.dots import NO_CODES, NOTHING
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse


def popularity(
    corpus: Corpus, half_life: float | None = None, window: float | None = None
) -> Floats:
    """Σ preference for each item, decayed by `half_life` and cut to the last `window` days.

    An order with no customer counts as one more buyer.
    """

    def total(items: Codes, weights: Floats, times: Floats | None) -> Floats:
        if times is not None and (half_life or window):
            ages = corpus.decay(times, half_life) if half_life else np.ones(len(times))
            if window:
                ages *= times > corpus.now - window * DAY
            weights = weights * ages if len(weights) else ages
        if len(weights):
            return np.bincount(items, weights, corpus.data.n_items)  # type: ignore[return-value]
        return Sparse(NOTHING.indptr, items).column_counts(corpus.data.n_items).astype(np.float64)

    def build() -> Floats:
        data = corpus.data
        known = total(data.pairs.indices, corpus.preferences(data.pairs.values), data.times)
        items, times = corpus.arrays("guests", lambda: _guest_lines(corpus))
        return known + total(items, ONES, None if data.times is None else times)

    return corpus.array(f"items/popularity/{half_life}/{window}", build)


def _guest_lines(corpus: Corpus) -> tuple[Codes, Floats]:
    """The item and time of each purchase without a customer, once for each basket."""
    if corpus.rated or corpus.data.log_is_pairs:
        return NO_CODES, ONES
    log = corpus.data.log
    lines = np.flatnonzero(log.user < 0)
    if not len(lines):
        return NO_CODES, ONES
    items = corpus.data.items.codes(log.items.series)[log.item[lines]]
    keep = items >= 0 if log.value is None else (items >= 0) & (log.value[lines] > 0)
    lines, items = lines[keep], items[keep]
    if log.basket is not None:
        baskets = np.where(log.basket[lines] >= 0, log.basket[lines], -1 - lines).astype(np.int64)
        first = np.unique(baskets * corpus.data.n_items + items, return_index=True)[1]
        lines, items = lines[first], items[first]
    return items, ONES if log.time is None else log.time[lines]
