"""A shop's other lists: buy again, bought together, trending and new arrivals."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from nearkin.data import Ids, Items, Log
from nearkin.data.clock import DAY
from nearkin.data.corpus import Corpus
from nearkin.data.evidence import pairs_of
from nearkin.errors import UnsupportedError
from nearkin.io.history import as_list
from nearkin.kernels.sparse import Codes, Floats, Sparse, look_up
from nearkin.lists.cooccurrence import Cooccurrence
from nearkin.lists.item_scores import ItemScores, Ranking
from nearkin.lists.listing import Listing, Ranked
from nearkin.lists.per_user import NOBODY_APART, PerUser
from nearkin.lists.results import BASKETS, HISTORY, NEW, TRENDING, Recommendations
from nearkin.lists.rules import Rules
from nearkin.lists.selection import Selector
from nearkin.lists.view import View
from nearkin.signals.popularity import demand

# Half-lives, in days. Habits change more slowly than best sellers do.
_HABIT_HALF_LIFE, _DEMAND_HALF_LIFE, _TREND_HALF_LIFE = 90.0, 14.0, 7.0
_DEMAND_POWER = 0.25
_USUAL_SALES = 3.0  # Added to both sides of a rise, so that a few sales make none.
_NEW_DAYS = 30.0  # An item of this age scores a half.
_ARRIVAL = re.compile(r"add|creat|releas|launch|publish|arriv|listed|introduc|since|from|^date$")


def _require_events(corpus: Corpus, what: str, instead: str) -> None:
    if corpus.rated:
        raise UnsupportedError(
            f"{what} needs purchases, but these data are ratings. Use {instead}, "
            "or read them with kind='events'."
        )


class BuyAgain(Listing):
    """An item scores the days on which the user bought it, decayed, times its demand of late."""

    for_users = True

    def __init__(self, view: View, n: int, rules: Rules) -> None:
        _require_events(view.corpus, "buy_again", "recommend with exclude_seen=False")
        super().__init__(view.selector, n, rules)
        self._view, self._demand = view, view.built(_demand_factors)

    def of_users(self, users: Codes, apart: PerUser = NOBODY_APART) -> Ranked:
        log, (log_users, items) = self._view.data.goal_log, self._view.log_codes
        places = self._view.built(_lines_by_user).take(
            look_up(log_users, users, -1).astype(np.int32)
        )
        lines = replace(log.select(places.indices), user=places.row_of_entries())
        lines = replace(lines, users=Ids.range(len(users)), item=items[lines.item])
        return self.of_lines(lines.select(lines.item >= 0), apart)

    def of_lines(self, lines: Log, apart: PerUser = NOBODY_APART) -> Ranked:
        """`lines` are purchases and returns, with the codes of this listing's items."""
        width = len(self.items)
        lines = replace(lines, items=self.items)  # type: ignore[arg-type]
        kept = pairs_of(lines).pairs
        pairs = kept.positions(width, lines.user, lines.item)
        bought = (pairs >= 0) & (True if lines.value is None else lines.value > 0)
        pairs, weights = pairs[bought], None
        if lines.time is not None and self._view.data.times is not None:
            times = lines.time[bought].clip(max=1e18)
            order = np.lexsort((times, pairs))
            pairs, times = pairs[order], times[order]
            last = (np.diff(pairs, append=-1) != 0) | (np.diff(times // DAY, append=0) != 0)
            pairs, weights = pairs[last], self._view.corpus.decay(times[last], _HABIT_HALF_LIFE)
        habits = np.bincount(pairs, weights, len(kept.indices))
        rows = kept.with_values(habits * self._demand.take(kept.indices, mode="clip"))
        return self.rank(ItemScores.of_rows(rows, width, HISTORY), Sparse.blank(rows.n_rows), apart)


def _demand_factors(corpus: Corpus) -> Floats:
    """The last is that of an item with no sales, and serves every item that is not fitted."""
    counts = np.append(demand(corpus, _DEMAND_HALF_LIFE), 0)
    return ((1 + counts) / (1 + counts.max())) ** _DEMAND_POWER  # type: ignore[no-any-return]


def _lines_by_user(corpus: Corpus) -> Sparse:
    """For each user of the goal's log, the places of their lines in it."""
    log = corpus.data.goal_log
    return Sparse.column(log.user).where(log.user >= 0).transposed(len(log.users))


class BoughtTogether(Listing):
    """An item scores the sum over the cart of its cosine between baskets, weighed by support."""

    def __init__(self, view: View, n: int, rules: Rules) -> None:
        _require_events(view.corpus, "bought_together", "similar_items")
        super().__init__(view.basket_selector, n, rules)
        self.baskets = view.built(_baskets)

    def of(self, carts: Sparse) -> Ranked:
        """The list for each row of distinct items."""
        rules = self.rules
        partners = self.baskets.partners(carts.indices, rules.min_support, rules.min_people)
        named = Sparse(carts.indptr, np.arange(len(carts.indices), dtype=np.int32))
        return self.rank(ItemScores(named, partners, len(self.items), BASKETS), carts)

    def of_cart(self, items: Any) -> Recommendations:
        codes, unknown = self.selector.codes(as_list(items), self.rules.min_people)
        return self.results(self.of(Sparse.one_row(sorted(set(codes.tolist()) - {-1}))), unknown)


def _baskets(corpus: Corpus) -> Cooccurrence:
    return Cooccurrence.of_baskets(corpus.data.goal_log)


def trending(view: View, n: int, rules: Rules) -> Recommendations:
    """An item scores its demand of late, times how far that is above what its past suggests."""
    if view.data.times is None and len(view.data):
        raise UnsupportedError(
            "trending needs times, and these data have none. A newcomer's list has best sellers."
        )
    listing = Listing(view.selector, n, rules)
    rankings = view.built(_trends_by_people)
    return _for_everyone(listing, rankings(rules.min_people), TRENDING)


def _trends_by_people(corpus: Corpus) -> Callable[[int], Ranking]:
    return lru_cache(4)(partial(_trends, corpus))


def _trends(corpus: Corpus, min_people: int) -> Ranking:
    half_life = min(_TREND_HALF_LIFE, float(corpus.clock.ages[0]) / 8) or _TREND_HALF_LIFE
    recent, ever = demand(corpus, half_life), demand(corpus)
    expected = ever * (recent.sum() / (ever.sum() or 1))
    rise = (recent + _USUAL_SALES) / (expected + _USUAL_SALES)
    enough = corpus.evidence.items.rows.lengths >= min_people
    return Ranking.of(np.sqrt(recent) * rise * enough)


def new_arrivals(view: View, n: int, rules: Rules) -> Recommendations:
    """An item arrives at its date in the catalog, else at its first event, else just now."""
    listing, attributes = Listing(view.selector, n, rules), view.catalog.attributes
    dates = [name for name, kind in attributes.items() if kind == "date"]
    names = [name for name in dates if _ARRIVAL.search(name.lower())][:1]
    (ids, first_events), fitted = view.built(_first_events), view.log_codes[1]

    def build(selector: Selector) -> Ranking:
        logged, others = fitted.copy(), np.flatnonzero(fitted < 0)
        logged[others] = selector.items.codes(ids.list(others.tolist()))
        return _newness(selector.items, logged, first_events, *names)

    ranking = view.selector.remembered(("arrivals", *names), names, build)
    return _for_everyone(listing, ranking, NEW)


def _first_events(corpus: Corpus) -> tuple[Ids, Floats]:
    """The log's items, guests' too, and when each first came up. Without times, none is new."""
    data = corpus.data
    if data.times is None:
        ids = data.items if data.log_is_pairs else data.log.items
        return ids, np.full(len(ids), -np.inf)
    earliest = np.full(len(data.log.items), np.inf)
    np.minimum.at(earliest, data.log.item, data.log.time)  # type: ignore[arg-type]
    return data.log.items, earliest


def _newness(items: Items, logged: Codes, first_events: Floats, name: str | None = None) -> Ranking:
    times = np.full(len(items) + 1, np.inf)  # The spare cell takes what cannot be listed.
    times[logged] = first_events
    times = times[:-1]
    if name is not None:
        stated = items.attribute(name).values
        times = np.where(np.isnan(stated), times, stated)
    latest = times[np.isfinite(times)].max(initial=-1e18)
    scores = _NEW_DAYS / (_NEW_DAYS + 1 + (latest - times.clip(max=latest)) / DAY)
    # Of those with no date and no event, the later in the catalog is the newer.
    undated = np.flatnonzero(times == np.inf)
    scores[undated] = 1 - np.arange(len(undated))[::-1] / (len(undated) * 100 * _NEW_DAYS or 1)
    return Ranking.of(scores)


def _for_everyone(listing: Listing, ranking: Ranking, source: int) -> Recommendations:
    scores = ItemScores.of_ranking(ranking, len(listing.items), source)
    return listing.results(listing.rank(scores, Sparse.blank(1)))
