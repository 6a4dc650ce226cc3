"""A shop's other two lists: buy again, and bought together."""

from dataclasses import replace

import numpy as np

from nearkin.data import Data, Ids, Log
from nearkin.data.clock import DAY
from nearkin.data.corpus import Corpus, Side
from nearkin.data.histories import Histories
from nearkin.errors import UnsupportedError
from nearkin.io.history import Lines
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse, offsets
from nearkin.lazy import lazy
from nearkin.neighbors.search import Search
from nearkin.neighbors.settings import KNNSettings
from nearkin.signals.base import Signal
from nearkin.signals.popularity import popularity
from nearkin.signals.scores import Scores
from nearkin.signals.summands import Given, Product

_HALF_LIFE = 90.0  # Days. Habits change more slowly than best sellers do.
_DEMAND_HALF_LIFE = 14.0
_DEMAND_POWER = 0.25


def require_events(corpus: Corpus, what: str, instead: str) -> None:
    if corpus.rated:
        raise UnsupportedError(
            f"{what} needs purchases, but these data are ratings. Use {instead}, "
            "or read them with kind='events'."
        )


class BuyAgain(Signal):
    """An item scores the days on which the user bought it, decayed, times its demand of late."""

    source = "history"

    def __init__(self, corpus: Corpus) -> None:
        super().__init__(corpus)
        require_events(corpus, "buy_again", "recommend with exclude_seen=False")

    def _occasions(self, pairs: Codes, times: Floats | None, count: int) -> Floats:
        """For each of `count` pairs, the sum over its purchases. Those of one day count once."""
        if times is None or self.corpus.data.times is None:
            return np.bincount(pairs, minlength=count).astype(np.float64)
        order = np.lexsort((times, pairs))
        pairs, times = pairs[order], times[order].clip(max=1e18)
        last = (np.diff(pairs, append=-1) != 0) | (np.diff(times // DAY, append=0) != 0)
        weights = self.corpus.decay(times[last], _HALF_LIFE)
        return np.bincount(pairs[last], weights, count).astype(np.float64)

    @lazy
    def _habits(self) -> Sparse:
        data = self.corpus.data
        if data.log_is_pairs:
            pairs, times = np.arange(len(data), dtype=np.int32), data.times
            return data.pairs.with_values(self._occasions(pairs, times, len(data)))
        log, pairs = data.log, data.pair_of_rows().astype(np.int32)
        keep = pairs >= 0
        if log.value is not None:
            keep &= log.value > 0
        times = None
        if log.time is not None and data.times is not None:
            times = np.where(np.isnan(log.time[keep]), data.times[pairs[keep]], log.time[keep])
        return data.pairs.with_values(self._occasions(pairs[keep], times, len(data)))

    def of_lines(self, lines: Lines, history: Histories) -> Scores:
        """The scores of a given history."""
        row = history.goal.rows
        keep = (lines.values > 0) & np.isin(lines.items, row.indices)
        pairs = row.indices.searchsorted(lines.items[keep]).astype(np.int32)
        weights = self._occasions(pairs, lines.times[keep], len(row.indices))
        return self._scores(history, row.with_values(weights))

    @lazy
    def _demand(self) -> Floats:
        timed = self.corpus.data.times is not None
        counts = popularity(self.corpus, _DEMAND_HALF_LIFE if timed else None)
        return ((1 + counts) / (1 + counts.max(initial=0))) ** _DEMAND_POWER  # type: ignore[no-any-return]

    def warm(self) -> None:
        _ = self._habits, self._demand

    def scores(self, histories: Histories) -> Scores:
        return self._scores(histories, self._habits.take(histories.own))

    def _scores(self, histories: Histories, habits: Sparse) -> Scores:
        return Scores.of(Given(self, histories, habits), False).by_item("demand", self._demand)


def baskets_of(corpus: Corpus) -> Corpus:
    """The data with baskets in place of users, guests' baskets included.

    Without a basket column, a basket is what one user bought at one time, or at all.
    """
    require_events(corpus, "bought_together", "similar_items")
    data = corpus.data
    if data.log_is_pairs and data.times is None:
        return corpus
    log = data.log
    baskets = np.full(len(log), -1, np.int32) if log.basket is None else log.basket.copy()
    loose = np.flatnonzero((baskets < 0) & (log.user >= 0))
    times = np.zeros(len(loose)) if log.time is None else np.nan_to_num(log.time[loose])
    order = np.lexsort((times, log.user[loose]))
    new = (np.diff(log.user[loose][order], prepend=-1) != 0) | (
        np.diff(times[order], prepend=0) != 0
    )
    baskets[loose[order]] = baskets.max(initial=-1) + offsets(new)[1:]
    ids = Ids.range(int(baskets.max(initial=-1)) + 1)
    orders = Data.from_log(Log(ids, log.items, baskets, log.item, log.value), "events")
    return Corpus(replace(orders, quantities=None, _origin=None), corpus.threads)


class BoughtTogether(Signal):
    """An item scores Σ cosine over the cart, where it shares `min_support` baskets or more."""

    source = "baskets"

    def __init__(self, baskets: Corpus, min_support: int) -> None:
        super().__init__(baskets)
        settings = KNNSettings(similarity="cosine", min_common=min_support, k=None)
        self._search = Search(Side(baskets, "items"), settings)

    def scores(self, histories: Histories) -> Scores:
        baskets, cart = self.corpus.data, histories.goal.rows
        items = histories.corpus.data.items
        own = baskets.items.codes(items.take(cart.indices))
        partners = self._search.nearest(self._search.side.queries(own), baskets.n_items)
        partners = partners._replace(indices=items.codes(baskets.items.take(partners.indices)))
        voters = Sparse(cart.indptr, np.arange(len(cart.indices), dtype=np.int32), ONES)
        return Scores.of(Product(self, histories, voters, partners.where(partners.indices >= 0)))
