"""How much each item is wanted, of all time or lately."""

from dataclasses import dataclass

import numpy as np

from nearkin.data.clock import DAY
from nearkin.data.corpus import Corpus
from nearkin.data.histories import Histories
from nearkin.kernels.dots import NO_CODES, NOTHING
from nearkin.kernels.recency import add_by_time
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse
from nearkin.lazy import lazy
from nearkin.signals.base import Signal, require_times
from nearkin.signals.scores import Scores
from nearkin.signals.summands import Prior
from nearkin.signals.wording import Entries, Wording
from nearkin.text import counted
from nearkin.validation import setting

_LONE_BUYER = 0.1  # What is left of the weight of an item's latest buyer.
_WEAKER_EVENT = 0.1
_POPULAR_SHARE = 0.1  # Of the items. It would be untrue to call the others popular.
_ALWAYS_POPULAR = 5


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
        return np.sum([total(*each) for each in _purchases(corpus)], axis=0)  # type: ignore[no-any-return]

    return corpus.array(f"items/best sellers/{half_life}/{window}", build)


def demand(corpus: Corpus, half_life: float | None = None) -> Floats:
    """`popularity` that neither a quiet spell nor one customer can sway.

    Ages are those of the data's clock, each item's latest buyer hardly counts, and weaker events
    count a little.
    """

    def build() -> Floats:
        data, clock = corpus.data, corpus.clock
        weaker = [
            (each.pairs.indices, np.full(len(each.pairs.indices), _WEAKER_EVENT), each.times)
            for each in data.weaker.values()
        ]
        if half_life is None or data.times is None:
            return popularity(corpus) + sum(np.bincount(*each[:2], data.n_items) for each in weaker)
        sums, weights = np.zeros((data.n_items, 2)), np.exp2(-clock.ages / half_life)
        for items, values, times in _purchases(corpus) + weaker:
            add_by_time(items, values, ONES if times is None else times, clock.knots, weights, sums)
        return sums[:, 0] - (1 - _LONE_BUYER) * sums[:, 1] + 1e-6 * demand(corpus)

    return corpus.array(f"items/demand/{half_life}", build)


def recent_share(corpus: Corpus, half_life: float) -> Floats:
    """How much of each item's demand is recent, where 1 is usual."""
    recent, ever = demand(corpus, half_life), demand(corpus)
    usual = recent.sum() / (ever.sum() or 1) or 1.0
    # One usual sale more keeps an item with few sales from looking like a hit.
    return (recent + usual) / (ever + 1) / usual


def _purchases(corpus: Corpus) -> list[tuple[Codes, Floats, Floats | None]]:
    """The items, preferences and times of the pairs, and of guests' purchases."""
    data = corpus.data
    items, times = corpus.arrays("guests", lambda: _guest_lines(corpus))
    known = data.pairs.indices, corpus.liking.values, data.times
    return [known, (items, ONES, None if data.times is None else times)]


def _guest_lines(corpus: Corpus) -> tuple[Codes, Floats]:
    """The item and time of each purchase without a customer, once for each basket."""
    if corpus.rated or corpus.data.log_is_pairs:
        return NO_CODES, ONES
    log = corpus.data.goal_log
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
    if log.time is None:
        return items, ONES
    order = np.lexsort((log.time[lines], items))  # So that the order of rows changes no sum.
    return items[order], log.time[lines[order]]


@dataclass(frozen=True)
class PopularitySettings:
    half_life: float | None = setting(
        None, "Days after which a vote counts half.", kind=float, least=1e-6
    )
    window: float | None = setting(
        None, "Count only the last so many days.", kind=float, least=1e-6
    )


class Popularity(Signal):
    """The same scores for everyone: `popularity` under these settings."""

    name, schema, source, from_people = "popularity", PopularitySettings, "popular", False

    def __init__(self, corpus: Corpus, settings: PopularitySettings | None = None) -> None:
        super().__init__(corpus, settings)
        self._lately = self.settings != PopularitySettings()
        if self._lately:
            require_times(corpus, "window" if self.settings.window else "half_life")

    @lazy
    def row(self) -> Floats:
        return popularity(self.corpus, self.settings.half_life, self.settings.window)

    @lazy
    def _leaders(self) -> Codes:
        return np.argsort(-self.row, kind="stable").astype(np.int32)

    @lazy
    def _fans(self) -> Floats:
        """How many users chose each item, or rated it above the middle of the scale."""
        pairs, (lowest, highest) = self.corpus.data.pairs, self.corpus.scale
        liked = pairs.where(2 * pairs.values > lowest + highest) if lowest < highest else pairs
        return liked.column_counts(self.corpus.data.n_items).astype(np.float64)

    def scores(self, histories: Histories) -> Scores:
        return Scores.of(Prior(self, histories, self.row, self._leaders), signed=False)

    def warm(self) -> None:
        _ = self._leaders

    @property
    def work(self) -> float:
        return 100

    def reasons(self, entries: Entries, wording: Wording) -> list[str]:
        items, size = entries.lists.indices, len(self.row)
        last = min(max(int(size * _POPULAR_SHARE), _ALWAYS_POPULAR), size) - 1
        popular = self.row[items] >= self.row[self._leaders[last]]
        did = "liked" if self.corpus.rated else "chose"
        said = []
        for is_popular, fans in zip(popular.tolist(), self._fans[items].tolist(), strict=True):
            count = f"{counted(int(fans), 'person', 'people')} {did} it"
            if fans < max(wording.min_people, 1):
                said.append("It has drawn some interest.")
            elif is_popular and fans > 1:
                said.append("It is popular lately." if self._lately else f"It is popular: {count}.")
            else:
                said.append(f"{count}.")
        return said


class Demand(Popularity):
    """The default model's popularity: `demand`, divided by the largest."""

    @lazy
    def row(self) -> Floats:
        counts = demand(self.corpus, self.settings.half_life)
        return counts / float(counts.max(initial=0) or 1)
