"""Similar items and similar users."""

import numpy as np

from nearkin.data import Id
from nearkin.data.corpus import Corpus, Queries
from nearkin.kernels.offers import count_common
from nearkin.kernels.sparse import ONES, Codes, Floats, Offsets, Sparse
from nearkin.lists.cooccurrence import Cooccurrence
from nearkin.lists.item_scores import ItemScores
from nearkin.lists.listing import Listing, Ranked
from nearkin.lists.results import ALIKE, NEIGHBORS, SOURCE_NAMES, Neighbors
from nearkin.lists.rules import NO_RULES, Rules
from nearkin.lists.selection import first
from nearkin.lists.view import View
from nearkin.signals.alike import alike_items
from nearkin.signals.popularity import demand

_ALIKE_ITEMS = 300
_HALF_LIVES = 12  # In the data's whole span: a month, in a year of sales.
_USUAL_SALES = 2.0  # Added to both sides, so that an item with few sales is not judged.


def _still_selling(corpus: Corpus) -> Floats:
    """From 0 to 1: an item's sales of late, over those that its whole past leads one to expect."""
    span = float(corpus.clock.ages[0])
    if corpus.rated or not span:
        return ONES
    recent, ever = demand(corpus, span / _HALF_LIVES), demand(corpus)
    expected = ever * (recent.sum() / (ever.sum() or 1))
    share = np.minimum((recent + _USUAL_SALES) / (expected + _USUAL_SALES), 1)
    return np.append(np.sqrt(share), 1.0)  # The last serves every item that is not fitted.


class SimilarItems(Listing):
    """The default model weighs shared users by their support. Any other uses its own measure."""

    def __init__(self, view: View, n: int, rules: Rules) -> None:
        super().__init__(view.selector, n, rules)
        self._view, self._side = view, view.side("items")
        if view.roles.is_default:
            self._cooccurrence = view.built(Cooccurrence.of_users)
            self._selling = view.built(_still_selling)
        else:
            self._search = view.search("items")

    def warm(self) -> None:
        if not self._view.roles.is_default:
            self._search.warm()

    def of(self, items: Codes) -> tuple[Ranked, Codes]:
        """Each item's list, and the number of users that it shares with each entry."""
        fitted = self._side.queries(np.where(items < self._side.n_rows, items, np.int32(-1)))
        if self._view.roles.is_default:
            rows = self._weighed(items, fitted.rows.lengths)
        else:
            rows = self._measured(fitted)
        own = Sparse.column(items).where(items >= 0)
        lists, sources = self.rank(ItemScores.of_rows(rows, len(self.items), NEIGHBORS), own)
        common = self._common(fitted, lists)
        too_few = common < self.rules.min_people
        common[too_few] = 0
        sources[too_few & (sources == NEIGHBORS) & self._view.roles.is_default] = ALIKE
        return Ranked(lists, sources), common

    def _weighed(self, items: Codes, people: Offsets) -> Sparse:
        """The fewer people an item has, the more its description counts."""
        rows = self._cooccurrence.partners(items, 1, self.rules.min_people)
        alike = alike_items(self.items, items, _ALIKE_ITEMS)
        if len(alike.indices):
            rows = rows.beside(alike.with_values(alike.values / alike.spread(people + 1)))
        if len(self._selling):
            rows.values[:] *= self._selling.take(rows.indices, mode="clip")
        return rows

    def _measured(self, queries: Queries) -> Sparse:
        """Under rules, any neighbor may make the list."""
        size, blocked = self._side.n_rows, self.items.unavailable
        queries = queries._replace(banned=blocked[blocked < size])
        rows = self._search.nearest(queries, max(self.n if self.rules is NO_RULES else size, 1))
        if self.rules.min_people > 1:
            rows = rows.where(self._common(queries, rows) >= self.rules.min_people)
        return rows

    def _common(self, queries: Queries, lists: Sparse) -> Codes:
        fitted, side = lists.indices < self._side.n_rows, self._side
        common = np.zeros(len(fitted), np.int32)
        common[fitted] = count_common(queries.rows, lists.where(fitted), side.rows, side.n_columns)
        return common

    def neighbors(self, item: Id) -> Neighbors:
        own, unknown = self.selector.codes([item], self.rules.min_people)
        ((_, items, scores), sources), common = self.of(own)
        codes = items.tolist()
        ids, titles = self.items.list(codes), self.items.titles_of(codes)
        found = Neighbors.of(ids, scores.tolist(), common.tolist(), titles)
        for at in np.flatnonzero(sources != NEIGHBORS):
            found[at].source = SOURCE_NAMES[sources[at]]
        found.unknown_items = (*unknown, *self.selection.unknown_pins)
        return found


def nearest_users(view: View, queries: Queries, n: int) -> tuple[Sparse, Codes]:
    """Each query's n nearest, and how many items it shares with each."""
    side, queries = view.side("users"), queries._replace(banned=view.erased, weights=ONES)
    found = view.search("users").nearest(queries, n or 1, ordered=True)
    found = found if n else first(found, 0)
    return found, count_common(queries.rows, found, side.rows, side.n_columns)
