"""Which items are chosen together: by one user, or in one basket."""

import numpy as np

from nearkin.data import Ids, Log
from nearkin.data.corpus import Corpus
from nearkin.data.evidence import pairs_of
from nearkin.kernels.cooccurrence import partners
from nearkin.kernels.dots import NO_CODES
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse

# A pair in a group of m items weighs (m − 1) to the minus this power.
_HISTORY_POWER, _BASKET_POWER = 0.5, 0.75


class Cooccurrence:
    """Groups of items, and whose each is, unless all are of different people."""

    def __init__(self, groups: Sparse, by_item: Sparse, owners: Codes, power: float) -> None:
        self.groups, self.by_item, self._owners = groups, by_item, owners
        sizes = groups.lengths
        weights = np.maximum(sizes - 1, 1.0) ** -power
        # The usual line weighs 1, so that support reads as a number of groups.
        self._weights: Floats = weights * (sizes.sum() / ((weights * sizes).sum() or 1))
        norms = by_item.sums(self._weights, squared=True)
        self._scales = np.power(norms, -0.5, where=norms > 0, out=norms)
        # The steps that the partners of one item take, on average.
        self.work = float(np.square(sizes, dtype=np.float64).sum()) / max(by_item.n_rows, 1)

    @classmethod
    def of_users(cls, corpus: Corpus) -> "Cooccurrence":
        """Each user's liked items, by events of any type."""
        corpus = corpus.evidence
        groups, by_item = (
            side.rows.with_values(corpus.preferences(side.rows.values))
            for side in (corpus.users, corpus.items)
        )
        return cls(groups, by_item, NO_CODES, _HISTORY_POWER)

    @classmethod
    def of_baskets(cls, log: Log) -> "Cooccurrence":
        """The baskets of a log without types. Each basket of a guest counts as one more person.

        Without a basket column, a basket is what one user bought at one time, or at all.
        """
        baskets = _basket_of_lines(log)
        count = int(baskets.max(initial=-1)) + 1
        owners = np.full(count + 1, -1, np.int32)  # The spare cell takes lines in no basket.
        known = log.user >= 0
        owners[baskets[known]] = log.user[known]
        owners = np.where(owners < 0, len(log.users) + np.arange(count + 1), owners)[:-1]
        order = owners.argsort(kind="stable")
        lines = Log(Ids.range(count), log.items, baskets, log.item, log.value)
        groups = pairs_of(lines).pairs.with_values(ONES).take(order)
        by_item = groups.transposed(len(log.items))
        return cls(groups, by_item, owners[order].astype(np.int32), _BASKET_POWER)

    def partners(self, items: Codes, min_groups: int = 1, min_people: int = 1) -> Sparse:
        """A row of all partners for each item. One that is in no group has none."""
        items = np.where(items < self.by_item.n_rows, items, np.int32(-1))
        rows = self.by_item.take(items)
        rows = rows.with_values(rows.filled * self._weights[rows.indices])
        least = min(min_groups, 2**31), min(min_people, 2**31)
        return partners(rows, items, self.groups, self._owners, self._scales, *least)


def _basket_of_lines(log: Log) -> Codes:
    if log.basket is None and log.time is None:
        return log.user
    baskets = np.full(len(log), -1, np.int32) if log.basket is None else log.basket.copy()
    loose = np.flatnonzero((baskets < 0) & (log.user >= 0))
    moments = 0 if log.time is None else np.unique(log.time[loose], return_inverse=True)[1]
    visits = np.unique(log.user[loose].astype(np.int64) << 32 | moments, return_inverse=True)[1]
    baskets[loose] = baskets.max(initial=-1) + 1 + visits
    return baskets
