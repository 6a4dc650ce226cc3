"""The scores of a batch of histories, as a weighted sum, and the best of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.data.histories import Histories
from nearkin.kernels import sums
from nearkin.kernels.dots import NO_CODES, NOTHING, best_dots
from nearkin.kernels.moments import NOISE
from nearkin.kernels.select import TopK
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse, look_up
from nearkin.neighbors.breakdown import Breakdown
from nearkin.signals.summands import Dense, Prior, Product, Summand

_NOTHING = 2e-15  # What a complete sum lists with no evidence at all scores less.


@dataclass
class Filter:
    """What a list may hold, out of `width` items."""

    width: int
    factors: Floats = field(
        default_factory=ONES.view
    )  # They multiply the scores, and 0 rules an item out.
    largest_factor: float = 1.0  # None of them is larger.
    banned: Codes = field(default_factory=NO_CODES.view)
    exclude_seen: bool = True
    excluded: Sparse | None = None  # A row for each history.
    only: Sparse | None = None  # A row of distinct items for each history.
    every_candidate: bool = False  # Whether a complete sum also lists what it has no score for.

    def excluded_from(self, histories: Histories) -> Sparse:
        if self.excluded is None:
            return histories.seen if self.exclude_seen else NOTHING
        return histories.seen.beside(self.excluded) if self.exclude_seen else self.excluded


class Part(NamedTuple):
    """A summand, times a weight for each history and some named factors for each item."""

    summand: Summand
    weights: Floats
    factors: tuple[tuple[str, Floats], ...] = ()

    def multipliers(self, lists: Sparse) -> Floats:
        total: Floats = lists.spread(self.weights)
        for _, factors in self.factors:
            total *= look_up(factors, lists.indices, 1.0)
        return total

    def at(self, lists: Sparse) -> Floats:
        plain = len(self.weights) == 1 and not self.factors
        return self.summand.at(lists) * (self.weights if plain else self.multipliers(lists))

    def contributions(self, lists: Sparse) -> Sparse:
        rows = self.summand.contributions(lists)
        return rows.with_values(rows.values * rows.spread(self.multipliers(lists)))


@dataclass
class Scores:
    """A sum of parts. Only positive sums are listed, unless it is `complete`."""

    histories: Histories
    parts: Sequence[Part]
    signed: bool = True  # Whether terms can cancel, and leave noise in place of zero.
    complete: bool = False

    @classmethod
    def of(cls, summand: Summand, signed: bool = True) -> "Scores":
        return cls(summand.histories, [Part(summand, _ones(len(summand.histories.own)))], signed)

    def times(self, weights: Floats | float) -> list[Part]:
        """The parts, each times a weight for each history."""
        return [Part(summand, own * weights, factors) for summand, own, factors in self.parts]

    def by_item(self, why: str, factors: Floats) -> "Scores":
        parts = [part._replace(factors=(*part.factors, (why, factors))) for part in self.parts]
        return replace(self, parts=parts)

    def at(self, lists: Sparse) -> Floats:
        """The score of each entry, where a row's items are distinct and -1 is unknown."""
        total = sum((part.at(lists) for part in self.parts), np.zeros(len(lists.indices)))
        return sums.above_zero(total) if self.complete else total

    def sources(self, lists: Sparse, totals: Floats) -> tuple[list[str], NDArray[np.intp]]:
        """Names of sources, and for each entry, the place of the one whose signals give it most."""
        amounts = {"neighbors": totals}  # What the others leave is quicker to find than their sum.
        for part in self.parts:
            if (source := part.summand.signal.source) != "neighbors":
                own = part.at(lists)
                amounts[source] = amounts.get(source, 0.0) + own
                amounts["neighbors"] = amounts["neighbors"] - own
        if self.complete:
            amounts["fallback"] = np.full(len(totals), _NOTHING)
        return list(amounts), np.array(list(amounts.values())).argmax(axis=0)

    def largest(self) -> Floats:
        """Each history's largest score among the items that it has not seen."""
        (summand, weights, factors), *others = self.parts
        if not others and not factors and not isinstance(summand, Prior):
            return summand.largest * weights
        return self.top(1, Filter(self.width)).sums()

    @property
    def width(self) -> int:
        widths = [part.summand.width for part in self.parts if isinstance(part.summand, Product)]
        return max([self.histories.corpus.data.n_items, *widths])

    def top(self, n: int, allowed: Filter) -> Sparse:
        """Each history's n best items that the filter allows, best first. n is at least 1."""
        excluded, width = allowed.excluded_from(self.histories), allowed.width
        floor = NOISE if self.signed and not self.complete else 0.0
        listing = sums.ALL if allowed.every_candidate else sums.NONZERO
        listing = listing if self.complete else sums.POSITIVE
        if allowed.only is None:
            summands = self._summands()
        else:
            rows = allowed.only.with_values(self.at(allowed.only))
            summands, listing = sums.Summands(_each(rows.n_rows), rows), sums.POSITIVE
        rule, factors = _best_first(min(n, width) or 1, floor), allowed.factors
        if listing == sums.POSITIVE and summands.is_one_product:  # Its kernel has less to track.
            factors = factors if len(factors) else _ones(width)
            return best_dots(*summands[:2], factors, rule, excluded, allowed.banned)
        return sums.best_sums(
            summands,
            width,
            listing,
            rule,
            factors,
            allowed.largest_factor,
            excluded,
            allowed.banned,
        )

    def _summands(self) -> sums.Summands:
        """The parts as the kernel takes them: one product, dense tables, one trend, one prior."""
        summand, weights, factors = self.parts[0] if len(self.parts) == 1 else (None, ONES, ())
        if isinstance(summand, Product) and not factors:
            return sums.Summands(*_one_product([(summand, weights, None)], len(weights)))
        prior = next((p for p in self.parts[::-1] if isinstance(p.summand, Prior)), None)
        prior = None if prior is None or prior.factors else prior
        parts = [part for part in self.parts if part is not prior]
        shared = parts[0].factors[-1:] if parts else ()
        if not all(
            part.factors and part.factors[-1][1] is shared[0][1] for part in parts if shared
        ):
            shared = ()
        products: list[tuple[Product, Floats, Floats | None]] = []
        tables, table_weights = [], []
        for summand, weights, factors in parts:
            own = [each for _, each in factors[: len(factors) - len(shared)]]
            by_item = np.prod(own, axis=0) if own else None
            if isinstance(summand, Product):
                products.append((summand, weights, by_item))
                continue
            table = summand.table if isinstance(summand, Dense) else _repeated(summand)
            tables.append(table if by_item is None else (table * by_item).astype(np.float32))
            table_weights.append(weights)
        found = sums.Summands(*_one_product(products, len(self.histories)))
        if tables:
            dense = tables[0][None] if len(tables) == 1 else np.stack(tables)
            found = found._replace(dense=dense, dense_weights=np.concatenate(table_weights))
        trend = shared[0][1] if shared else ONES
        if prior is None:
            return found._replace(trend=trend)
        assert isinstance(prior.summand, Prior)
        return sums.Summands(
            *found[:4], trend, prior.summand.row, prior.weights, prior.summand.leaders
        )

    def breakdowns(self, items: Sparse) -> list[Breakdown]:
        """For a single history, how the score of each of these distinct items adds up."""
        totals = [Breakdown() for _ in items.indices]
        for summand, weights, factors in self.parts:
            weight = float(weights[0])
            by_item = [(why, look_up(each, items.indices, 1.0)) for why, each in factors]
            for place, part in enumerate(summand.breakdowns(items)):
                if len(self.parts) > 1 or weight != 1:
                    part = part.as_part(weight, summand.signal.name)
                for why, each in by_item:
                    part = part.scaled(float(each[place]), why)
                totals[place] += part
        if not self.complete:
            return totals
        plain = np.array([each.total for each in totals])
        raised = (sums.above_zero(plain) - plain) * (plain != 0)
        return [
            each.adjusted("floor", by) for each, by in zip(totals, raised.tolist(), strict=True)
        ]


def _one_product(
    products: Sequence[tuple[Product, Floats, Floats | None]], count: int
) -> tuple[Sparse, Sparse]:
    """Two operands whose product is the sum of these, each times its weights and factors."""
    if not products:
        return Sparse.blank(count), NOTHING
    if len(products) == 1 and products[0][2] is None and not products[0][0].is_multiplied:
        product, weights, _ = products[0]
        sources, matrix = product.operands
        if weights is not _ones(count):
            sources = sources.with_values(sources.filled * sources.spread(weights))
        return sources, matrix
    stacked = Sparse.stack(
        [
            each.rows
            if factors is None
            else each.rows.with_values(each.rows.values * look_up(factors, each.rows.indices, 1.0))
            for each, _, factors in products
        ]
    )
    weights = np.array([weights for _, weights, _ in products]).T.ravel()
    return _each(count, len(products)).with_values(weights), stacked


@lru_cache(16)
def _ones(count: int) -> Floats:
    return np.ones(count)


@lru_cache(64)
def _each(count: int, parts: int = 1) -> Sparse:
    """For each of `count` histories, its row in each of so many stacked parts."""
    rows = np.arange(count * parts).reshape(parts, count).T.ravel()
    return Sparse.of(np.arange(count + 1) * parts, rows)


def _repeated(prior: Summand) -> np.ndarray:
    assert isinstance(prior, Prior)
    return np.tile(prior.row.astype(np.float32), (len(prior.histories), 1))


@lru_cache
def _best_first(n: int, floor: float) -> TopK:
    return TopK(n, floor, ordered=True)
