"""The forms that a signal's scores take. Each is linear, so it can say what every source adds."""

from typing import TYPE_CHECKING

import numpy as np

from nearkin.data.corpus import Axis
from nearkin.data.histories import Histories
from nearkin.kernels.attribution import matrix_entries
from nearkin.kernels.dense import dense_product
from nearkin.kernels.lowrank import Vectors, times_dense
from nearkin.kernels.sparse import Codes, Floats, Singles, Sparse, look_up
from nearkin.kernels.sums import all_dots, largest_unseen
from nearkin.lazy import lazy
from nearkin.neighbors.breakdown import Breakdown, Contributions
from nearkin.neighbors.search import Search

if TYPE_CHECKING:
    from nearkin.signals.base import Signal


class Summand:
    """Item j scores Σ weight · link(source, j) over a history's sources: its items, or neighbors.

    `lists` always has a row of distinct items for each history, in which -1 is an unknown item.
    """

    axis: Axis = "items"
    search: Search | None = None
    formula = "contribution = learned weight × preference"

    def __init__(self, signal: "Signal", histories: Histories, sources: Sparse) -> None:
        self.signal, self.histories, self.sources = signal, histories, sources

    @property
    def largest(self) -> Floats:
        """Each history's largest score by size, among the items that it has not seen."""
        raise NotImplementedError

    def links(self, lists: Sparse, size: int) -> Floats:
        """For each entry of the lists in turn, its link with each of its history's sources."""
        raise NotImplementedError

    def _by_entry(self, lists: Sparse) -> tuple[Sparse, Floats]:
        """A row of weighted sources for each entry, and their links."""
        sources = self.sources.take(lists.row_of_entries())
        return sources, self.links(lists, len(sources.indices))

    def contributions(self, lists: Sparse) -> Sparse:
        """A row for each entry, with what each source adds."""
        sources, links = self._by_entry(lists)
        return sources.with_values(links * sources.values if len(sources.values) else links)

    def at(self, lists: Sparse) -> Floats:
        """The score of each entry."""
        return self.contributions(lists).sums()

    def values_behind(self, items: Sparse) -> Floats:
        """For a single history, the rating behind each entry's link with each source."""
        ratings = self.histories.goal.rows.values
        if len(ratings) != len(self.sources.indices):
            ratings = np.ones(len(self.sources.indices))
        return np.tile(ratings, len(items.indices))

    def breakdowns(self, items: Sparse) -> list[Breakdown]:
        """For a single history, how the score of each item adds up."""
        sources, links = self._by_entry(items)
        pair = (links, sources.filled) if self.axis == "items" else (sources.filled, links)
        columns = sources.indices, pair[0], self.values_behind(items), pair[0] * pair[1], pair[1]
        everyone = Contributions(self.axis, *columns, self.signal.name, self.search)
        found = []
        for start, stop, score in zip(
            sources.indptr[:-1], sources.indptr[1:], self.at(items), strict=True
        ):
            group = everyone.where(start + np.flatnonzero(everyone.amounts[start:stop]))
            found.append(Breakdown(groups=[group.adding_up_to(score)], formula=self.formula))
        return found


class Product(Summand):
    """The links are a sparse matrix of sources × items. It may reach `width` items."""

    def __init__(
        self,
        signal: "Signal",
        histories: Histories,
        sources: Sparse,
        matrix: Sparse,
        width: int = 0,
    ) -> None:
        super().__init__(signal, histories, sources)
        self.matrix, self.width = matrix, width or histories.corpus.data.n_items
        self.operands = sources, matrix  # Any two with the same product, which may be quicker.

    @lazy
    def _multiplied(self) -> tuple[Sparse, Floats]:
        return all_dots(*self.operands, self.width, self.histories.seen)

    @property
    def is_multiplied(self) -> bool:
        return "_multiplied" in vars(self)

    @property
    def rows(self) -> Sparse:
        """Every score that is not zero."""
        return self._multiplied[0]

    @property
    def largest(self) -> Floats:
        return self._multiplied[1]

    def links(self, lists: Sparse, size: int) -> Floats:
        return self.entries(self.matrix, lists, size)

    def entries(self, matrix: Sparse, lists: Sparse, size: int, missing: float = 0.0) -> Floats:
        """`links`, from another matrix of the same shape."""
        width = max(self.width, int(lists.indices.max(initial=0)) + 1)
        return matrix_entries(self.sources, matrix, lists, width, size, missing)

    def at(self, lists: Sparse) -> Floats:
        finished = Given(self.signal, self.histories, self.rows, self.width)
        return finished.at(lists)


class Given(Product):
    """Finished scores, which are not taken apart further."""

    def __init__(
        self, signal: "Signal", histories: Histories, rows: Sparse, width: int = 0
    ) -> None:
        super().__init__(signal, histories, Sparse.column(np.arange(rows.n_rows)), rows, width)

    def at(self, lists: Sparse) -> Floats:
        return self.links(lists, len(lists.indices))

    def breakdowns(self, items: Sparse) -> list[Breakdown]:
        return [Breakdown().adjusted(self.signal.name, score) for score in self.at(items).tolist()]


class Dense(Summand):
    """Every fitted item has a score."""

    @property
    def table(self) -> Singles:
        """Histories × items."""
        raise NotImplementedError

    @lazy
    def largest(self) -> Floats:
        return largest_unseen(self.table, self.histories.seen)

    def at(self, lists: Sparse) -> Floats:
        width, items = self.table.shape[1], lists.indices
        places = np.where(
            (items >= 0) & (items < width), lists.row_of_entries() * width + items, -1
        )
        return look_up(self.table.ravel(), places, 0.0).astype(np.float64)


class DenseProduct(Dense):
    """The links are a dense matrix of items × items."""

    def __init__(
        self, signal: "Signal", histories: Histories, sources: Sparse, matrix: Singles
    ) -> None:
        super().__init__(signal, histories, sources)
        self.matrix = matrix

    @lazy
    def table(self) -> Singles:
        return dense_product(self.sources, self.matrix).astype(np.float32)

    def links(self, lists: Sparse, size: int) -> Floats:
        sources = self.sources.take(lists.row_of_entries())
        items, width = sources.spread(lists.indices), len(self.matrix)
        places = np.where(
            (items >= 0) & (items < width), sources.indices * np.int64(width) + items, -1
        )
        return look_up(self.matrix.ravel(), places, 0.0).astype(np.float64)


class LowRank(Dense):
    """The link of items i and j is left[i] · right[j]."""

    def __init__(
        self, signal: "Signal", histories: Histories, sources: Sparse, left: Singles, right: Vectors
    ) -> None:
        super().__init__(signal, histories, sources)
        self.left, self.right = left, right

    @lazy
    def table(self) -> Singles:
        return self.right.dots(times_dense(self.sources, self.left))

    def links(self, lists: Sparse, size: int) -> Floats:
        return self.right.pair_dots(self.left, self.sources, lists, size)


class Prior(Summand):
    """The same scores for every history. `leaders` are the items by falling score."""

    def __init__(self, signal: "Signal", histories: Histories, row: Floats, leaders: Codes) -> None:
        self.signal, self.histories, self.row, self.leaders = signal, histories, row, leaders

    def at(self, lists: Sparse) -> Floats:
        return look_up(self.row, lists.indices, 0.0)

    def contributions(self, lists: Sparse) -> Sparse:
        return Sparse.column(lists.indices, self.at(lists))

    breakdowns = Given.breakdowns
