"""The facts that tell whether data will give personal recommendations."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from nearkin.data.dataset import Data
from nearkin.data.items import Items
from nearkin.data.log import datetimes

THIN = 5  # With fewer items than this, a user's list rests on little evidence.
HEAD_SHARE = 0.1


@dataclass(frozen=True)
class Spread:
    """How pairs are shared out among users, or among items."""

    least: int
    median: float
    mean: float
    most: int
    single: int  # How many have one pair.
    thin: int  # How many have fewer than `THIN`.
    head_share: float  # The share of pairs that the busiest `HEAD_SHARE` have.
    for_half: int  # How many of the busiest it takes to have half of the pairs.

    @classmethod
    def of(cls, counts: NDArray[np.int64]) -> "Spread":
        running = np.sort(counts)[::-1].cumsum()
        return cls(
            least=int(counts.min()),
            median=float(np.median(counts)),
            mean=float(counts.mean()),
            most=int(counts.max()),
            single=int((counts == 1).sum()),
            thin=int((counts < THIN).sum()),
            head_share=float(running[int(np.ceil(len(counts) * HEAD_SHARE)) - 1] / running[-1]),
            for_half=int(running.searchsorted(running[-1] / 2)) + 1,
        )


@dataclass(frozen=True)
class Summary:
    """A description of data that have at least one pair."""

    users: Spread
    items: Spread
    density: float  # The share of all users × items that are pairs.
    mean_rating: float | None
    span: tuple[datetime, datetime] | None
    baskets: int | None
    titled: int  # Items with a title.
    unavailable: int
    top_items: list[tuple[str, str | None, int]]  # Id, title and number of users.

    @classmethod
    def of(cls, data: Data, top: int = 5) -> "Summary":
        popularity = data.pairs.column_counts(data.n_items)
        times, basket = (
            (data.times, None) if data.log_is_pairs else (data.log.time, data.log.basket)
        )
        span = None
        if times is not None and data.times is not None:
            first, last = datetimes(np.array([times.min(), times.max()]))
            span = first, last
        items = Items(data.items, data.catalog)
        titles = items.titles.head(data.n_items)
        best = np.argsort(-popularity, kind="stable")[:top].tolist()
        return cls(
            users=Spread.of(data.pairs.lengths),
            items=Spread.of(popularity),
            density=len(data) / (data.n_users * data.n_items),
            mean_rating=float(data.pairs.values.mean()) if data.kind == "ratings" else None,
            span=span,
            baskets=None if basket is None else int(np.count_nonzero(np.bincount(basket + 1)[1:])),
            titled=len(titles) - titles.null_count(),
            unavailable=int((items.unavailable < data.n_items).sum()),
            top_items=[(str(data.items[at]), titles[at], int(popularity[at])) for at in best],
        )
