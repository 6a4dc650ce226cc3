"""Predicting ratings from neighbors: a first term, plus Σ s · offer / (Σ |s| + damping).

The row a is the user or the item, and its neighbors b each offer a rating r. By predictor, the
offer is r, r − mean(b), (r − mean(b)) / σ(b), or r less its baseline.
"""

import numpy as np

from nearkin.data.corpus import Queries, divide, means_of
from nearkin.kernels import threads
from nearkin.kernels.dots import NOTHING
from nearkin.kernels.offers import WeightedSums, chosen, weigh, weigh_all
from nearkin.kernels.sparse import ONES, Codes, Floats, Offsets, Sparse, grouped, look_up
from nearkin.lazy import lazy
from nearkin.neighbors.breakdown import Breakdown, Contributions
from nearkin.neighbors.measures import RowEntries
from nearkin.neighbors.search import BLOCK_WORK, Search
from nearkin.ratings.base import Predictions, Predictor
from nearkin.ratings.baseline import BASIS, baselines

_TARGET_WORK = 1000
_LABEL = "Predicting"
_OFFERS = {
    "average": "rating",
    "mean": "rating − neighbor's mean",
    "zscore": "(rating − neighbor's mean) / neighbor's σ",
    "baseline": "rating − that rating's baseline",
}


class ByNeighbors(Predictor):
    def __init__(self, search: Search) -> None:
        super().__init__(search.corpus)
        self.search, self.settings, self.side = search, search.settings, search.side
        self._by_users = search.side.axis == "users"
        self._k = max(min(search.k, self.side.n_rows), 1)

    def warm(self) -> None:
        self.search.warm()
        if self._by_users:
            _ = self._users_offers
        _ = self.items.biases if self.settings.predictor == "baseline" else self.items.means

    def _offers(self, holders: Queries) -> Sparse:
        """Rows of the other axis, whose columns are possible neighbors with an offer each."""
        entries, predictor = RowEntries(self.side.other, holders), self.settings.predictor
        if predictor == "average":
            return holders.rows
        offers = entries.minus(
            entries.baselines if predictor == "baseline" else entries.column_means
        )
        if predictor == "zscore":
            offers = divide(offers, self.side.sigmas[holders.rows.indices])
        return holders.rows.with_values(offers)

    @lazy
    def _users_offers(self) -> Sparse:
        name = f"items/offers/{self.settings.predictor}"
        return self.items.rows.with_values(
            self.corpus.array(name, lambda: self._offers(self.items.everyone).values)
        )

    @lazy
    def _offers_by_rarity(self) -> tuple[Sparse, Codes]:
        """Each user's offers, with the items numbered from the rarest up, and those numbers."""
        order = np.argsort(self.items.rows.lengths, kind="stable")
        offers = self._users_offers.take(order).transposed(self.users.n_rows)
        return offers, order.argsort().astype(np.int32)

    def _weigh_most(self, user: Queries, items: Codes) -> WeightedSums:
        """The quicker way to one user's sums for most of the items."""
        offers, numbers = self._offers_by_rarity
        k = self._k if self.settings.scope == "global" else self.users.n_rows
        sums = weigh_all(self.search.nearest(user, k), offers, len(numbers), self._k)
        places = numbers[items]
        return WeightedSums._make(each.take(places) for each in sums)

    def _neighbors(self, rows: Queries, wanted: Sparse = NOTHING) -> Sparse:
        if self.settings.scope == "global":
            return self.search.nearest(rows, self._k)
        return self.search.all_neighbors(rows, wanted)

    def _weigh_users(self, users: Queries, items: Sparse) -> list[WeightedSums]:
        def block(start: int, stop: int) -> WeightedSums:
            return self._weigh(users.span(start, stop), items.span(start, stop), self._users_offers)

        def one_user(row: int, stop: int) -> WeightedSums:
            return self._weigh_most(users.span(row, stop), items.row(row).indices)

        if 2 * len(items.indices) > items.n_rows * self.items.n_rows:
            return threads.run(
                one_user, threads.spans(items.n_rows, 1), self.corpus.threads, _LABEL
            )
        return threads.run(
            block, self._blocks(users.rows.lengths, items), self.corpus.threads, _LABEL
        )

    def _weigh_items(self, items: Codes, users: Sparse, offers: Sparse) -> list[WeightedSums]:
        def block(start: int, stop: int) -> WeightedSums:
            # Few of an item's neighbors are in the histories of the users who ask about it.
            askers = users.span(start, stop)
            rated = offers.with_values(ONES).take(askers.indices)
            wanted = Sparse(rated.indptr[askers.indptr], rated.indices)
            return self._weigh(self.items.queries(items[start:stop]), askers, offers, wanted)

        indptr = self.items.rows.indptr
        blocks = self._blocks(indptr[items + 1] - indptr[items], users)
        return threads.run(block, blocks, self.corpus.threads, _LABEL)

    def _weigh(
        self, rows: Queries, targets: Sparse, offers: Sparse, wanted: Sparse = NOTHING
    ) -> WeightedSums:
        return weigh(self._neighbors(rows, wanted), targets, offers, self.side.n_rows, self._k)

    def _blocks(self, lengths: Offsets, targets: Sparse) -> list[threads.Span]:
        if len(lengths) == 1:
            return [(0, 1)]
        costs = lengths * self.search.work_per_entry + targets.lengths * _TARGET_WORK
        return threads.spans_by_cost(costs, BLOCK_WORK)

    def _weigh_pairs(self, queries: Queries, targets: Sparse) -> WeightedSums:
        """The sums for each target, and zeros where the item is unknown."""
        known = targets.indices >= 0
        pairs, places = targets.where(known), np.flatnonzero(known)
        if self._by_users:
            parts = self._weigh_users(queries, pairs)
        else:
            items, askers, order = grouped(pairs.indices, pairs.row_of_entries())
            parts, places = self._weigh_items(items, askers, self._offers(queries)), places[order]
        out = WeightedSums(
            np.zeros(len(known)), np.zeros(len(known)), np.zeros(len(known), np.int32)
        )
        for whole, *pieces in zip(out, *parts, strict=True):
            whole[places] = np.concatenate([whole[:0], *pieces])
        return out

    def _first_terms(self, queries: Queries, targets: Sparse) -> Floats:
        """The answer without neighbors."""
        predictor, items = self.settings.predictor, targets.indices
        known_user = targets.spread(queries.rows.lengths > 0)
        if predictor == "baseline":
            terms = baselines(self.users, queries, targets)
        else:
            own = known_user & ((items < 0) | (self._by_users or predictor == "average"))
            item_means = look_up(self.items.means, items, self.corpus.mean)
            terms = np.where(own, targets.spread(means_of(queries.rows)), item_means)
        if self.settings.preset == "textbook":
            terms[~known_user] = sum(self.corpus.scale) / 2
        return terms

    def _basis(self, query: Queries, item: int) -> str:
        """What `_first_terms` gives for one pair, in words."""
        predictor, known_user = self.settings.predictor, len(query.rows.indices) > 0
        if self.settings.preset == "textbook" and not known_user:
            return "middle of the scale"
        if predictor == "baseline":
            return BASIS
        if known_user and (item < 0 or self._by_users or predictor == "average"):
            return "mean of the user"
        return "overall mean" if item < 0 else "mean of the item"

    def _spreads(self, queries: Queries, targets: Sparse) -> Floats:
        """σ(a) for each target under `zscore`, and else 1."""
        if self.settings.predictor != "zscore":
            return np.ones(len(targets.indices))
        if self._by_users:
            return targets.spread(self.users.sigmas_of(queries.rows))
        return look_up(self.items.sigmas, targets.indices, 0.0)

    def predict(self, queries: Queries, targets: Sparse) -> Predictions:
        weighted, weight, support = self._weigh_pairs(queries, targets)
        values = self._first_terms(queries, targets)
        if self.settings.predictor == "average":
            values[support > 0] = 0.0
        values += self._spreads(queries, targets) * divide(weighted, weight + self.settings.damping)
        return Predictions(values, support)

    def breakdown(self, query: Queries, item: int) -> Breakdown:
        predictor, target = self.settings.predictor, Sparse.one_row([item])
        alone = Breakdown(
            float(self._first_terms(query, target)[0]), basis=self._basis(query, item)
        )
        if item < 0:
            return alone
        the_item = self.items.queries(target.indices)
        row, holder = (query, the_item) if self._by_users else (the_item, query)
        offers = self._offers(holder)
        spots, similarities = chosen(self._neighbors(row), offers, self.side.n_rows, self._k)
        if not len(spots):
            return alone
        spread, offered = float(self._spreads(query, target)[0]), offers.values[spots]
        divisor = np.abs(similarities).sum() + self.settings.damping
        group = Contributions(
            self.side.axis,
            offers.indices[spots],
            similarities,
            holder.rows.values[spots],
            spread * similarities * offered / divisor,
            offered,
            search=self.search,
        )
        damped = " + damping" if self.settings.damping else ""
        formula = (
            f"offer = {_OFFERS[predictor]}\n"
            f"divisor = Σ |similarity|{damped} = {divisor:.7g}\n"
            f"contribution = {f'{spread:.7g} (σ) × ' if predictor == 'zscore' else ''}"
            "similarity × offer / divisor"
        )
        found = Breakdown(0.0, [group], {}, formula)
        return found if predictor == "average" else alone + found
