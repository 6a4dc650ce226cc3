"""Finding the rows that are most like a query, by one measure on one axis."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin import memory, progress
from nearkin.data.corpus import Queries, Side
from nearkin.errors import SettingError, UnsupportedError
from nearkin.kernels import threads
from nearkin.kernels.dots import NOTHING, best_dots, work_of
from nearkin.kernels.integers import as_bytes
from nearkin.kernels.moments import LIKELIHOOD, NOISE, PRODUCT, Finish, best_moments
from nearkin.kernels.select import TopK, room_for
from nearkin.kernels.sparse import ONES, Floats, Sparse
from nearkin.kernels.vectors import PANEL
from nearkin.lazy import lazy
from nearkin.neighbors import measures
from nearkin.neighbors.bulk import FEWEST_ROWS, bulk_dots
from nearkin.neighbors.cache import RowCache
from nearkin.neighbors.measures import RowEntries
from nearkin.neighbors.settings import KNNSettings

BLOCK_WORK = 5e6  # Multiply-adds in one thread's block: a few milliseconds.
_QUERY_WORK = 2000  # What a query costs besides its multiply-adds.
_ONLY_SCORING = "scope", "predictor", "damping", "rank_by", "discount", "half_life"
_SAME = 1 + 1e-9  # A similarity this close to the threshold equals it.
_CACHED_VALUES = 500_000  # Fewer than these stay in the processor's cache as they are.
_BY_VALUE = measures.raw, measures.preferences  # They prepare each value by itself.


class DotIndex(NamedTuple):
    """An inverted index whose prepared values are unit · (value − the column's center)."""

    columns: Sparse
    unit: float = 1.0
    centers: Floats = ONES


def resolved(settings: KNNSettings, side: Side) -> KNNSettings:
    """The settings with the defaults that depend on the axis, the data and the measure."""
    textbook, name = settings.preset == "textbook", settings.similarity
    if name is None:
        if side.axis == "users":
            name = "pearson" if side.corpus.rated or textbook else "cosine"
        else:
            name = "adjusted_cosine" if textbook else "cosine"
    elif textbook and name == "cosine":
        name = "cosine_common"
    measure = measures.measure_named(name)
    if measure.needs_ratings and not side.corpus.rated:
        raise UnsupportedError(
            f"{name} compares ratings with their mean, but these data are events, where every "
            "value is 1. Use cosine, jaccard, asymmetric, log_likelihood or bm25."
        )
    if name != "asymmetric" and (settings.alpha, settings.beta, settings.gamma) != (0.5, 0.5, 0):
        raise SettingError(
            f"alpha, beta and gamma belong to similarity 'asymmetric', not {name!r}."
        )
    min_common, significance = (3, 50.0) if measure.common_only else (1, 0.0)
    return replace(
        settings,
        similarity=name,
        min_common=min_common if settings.min_common is None else max(settings.min_common, 1),
        significance=significance if settings.significance is None else settings.significance,
    )


class Search:
    """Exact search: one pass over the inverted index for each query."""

    def __init__(self, side: Side, settings: KNNSettings) -> None:
        self.side, self.corpus = side, side.corpus
        self.settings = settings = resolved(settings, side)
        self.measure = measure = measures.measure_named(str(settings.similarity))
        self.k = settings.k or side.n_rows
        self.name = f"{side.axis}/{measure.prepare.__name__}"
        self._alpha = self._beta = measure.exponent
        if settings.similarity == "asymmetric":
            self._alpha, self._beta = settings.alpha, settings.beta
        counts_overlap = settings.min_common != 1 or settings.significance or settings.shrinkage
        self._one_sum = measure.finish == PRODUCT and not counts_overlap
        self._floor = settings.threshold ** (1 / settings.amplify) * _SAME
        negative_ratings = self.corpus.scale[0] < 0 and measure.prepare is not measures.preferences
        if self._one_sum and (measure.needs_ratings or negative_ratings):
            self._floor = max(self._floor, NOISE)  # Terms that cancel leave noise, not a neighbor.
        self.rows = RowCache()

    @property
    def exact(self) -> bool:
        return True

    def prepared(self, queries: Queries) -> Sparse:
        values, weights = self.measure.prepare(RowEntries(self.side, queries)), queries.weights
        if len(weights) and self.measure.finish == PRODUCT:  # Other formulas count or compare.
            values = values * weights if len(values) else weights
        return queries.rows.with_values(values)

    @lazy
    def index(self) -> Sparse:
        """For each column, the rows that have it and their prepared values."""
        columns = self.side.other.rows

        def build() -> Floats:
            if self.measure.prepare is measures.preferences:  # The same from either side.
                return self.corpus.preferences(columns.values)
            rows = self.prepared(self.side.everyone)
            return rows.transposed(self.side.n_columns).values if len(rows.values) else ONES

        if self.measure.prepare is measures.raw:
            return columns
        return columns.with_values(self.corpus.array(f"{self.name}/index", build))

    @lazy
    def dot_index(self) -> DotIndex:
        """The index for `best_dots`. A large one is read from memory, so bytes halve the time."""
        columns, prepare = self.side.other.rows, self.measure.prepare
        by_column = prepare is measures.user_centered and self.side.axis == "items"
        if len(columns.values) > _CACHED_VALUES and (by_column or prepare in _BY_VALUE):
            liking = prepare is measures.preferences
            found = as_bytes(self.corpus.preferences(columns.values) if liking else columns.values)
            if found is not None and len(found[0]):
                counts, unit = found
                centers = self.side.other.means / unit if by_column else ONES
                return DotIndex(columns.with_values(counts), unit, centers)
        return DotIndex(self.index)

    @lazy
    def _iuf(self) -> Floats:
        if not self.settings.iuf:
            return ONES
        return np.log(self.side.n_rows / np.maximum(self.side.column_lengths, 1))

    @lazy
    def column_weights(self) -> Floats:
        if not self.settings.gamma:
            return self._iuf
        weights = np.maximum(self.side.column_lengths, 1.0) ** -self.settings.gamma
        return weights * self._iuf if self.settings.iuf else weights

    def _sizes(self, prepared: Sparse, exponent: float) -> Floats:
        """Each row's Σ wx², which for a product becomes the factor that divides by it."""
        sizes = prepared.sums(self._iuf, squared=True)
        if self.measure.finish == PRODUCT:
            np.power(sizes, -exponent, out=sizes, where=sizes > 0)
        return sizes

    def query_sizes(self, prepared: Sparse) -> Floats:
        return self._sizes(prepared, self._alpha)

    @lazy
    def row_sizes(self) -> Floats:
        everyone = self.side.everyone

        def block(start: int, stop: int) -> Floats:
            return self._sizes(self.prepared(everyone.span(start, stop)), self._beta)

        def build() -> Floats:  # In blocks, so that no copy of all values is made.
            blocks = threads.spans_by_cost(everyone.rows.lengths + 1, _CACHED_VALUES)
            return np.concatenate(
                [ONES, *threads.run(block, blocks, self.corpus.threads, "Indexing")]
            )

        exponent = self._beta if self.measure.finish == PRODUCT else None
        return self.corpus.array(f"{self.name}/sizes/{self.settings.iuf}/{exponent}", build)

    @lazy
    def finish(self) -> Finish:
        settings, total, table = self.settings, float(self.side.n_columns), ONES
        if settings.iuf:
            total = float(self._iuf.sum())
        elif self.measure.finish == LIKELIHOOD:
            counts = np.arange(total + 1)
            table = counts * np.log(np.maximum(counts, 1))
        overlap = float(settings.min_common or 1), settings.significance or 0.0, settings.shrinkage
        return Finish(self.measure.finish, *overlap, total, table)

    def warm(self) -> None:
        """Build now what the first query would."""
        _ = self.dot_index if self._one_sum else self.index, self.row_sizes, self.column_weights

    def top_k(self, k: int, ordered: bool = False) -> TopK:
        k = max(min(k, self.side.n_rows), 1)
        return TopK(k, self._floor, self.settings.negative, self.settings.amplify, ordered)

    def nearest(self, queries: Queries, k: int, ordered: bool = False) -> Sparse:
        """Each query's k nearest rows with their similarities, computed on this thread."""
        top_k = self.top_k(k, ordered)
        if self._one_sum:
            return self._by_dots(queries, top_k)
        prepared = self.prepared(queries)
        sizes = self.query_sizes(prepared), self.row_sizes, self.column_weights
        return best_moments(
            prepared, self.index, *sizes, self.finish, top_k, queries.own, queries.banned
        )

    def _by_dots(self, queries: Queries, top_k: TopK, wanted: Sparse = NOTHING) -> Sparse:
        prepared, (index, unit, centers) = self.prepared(queries), self.dot_index
        scales, skipped = self.query_sizes(prepared), (queries.own_rows, queries.banned)
        weights = scales if unit == 1 else scales * unit, self.column_weights, centers
        return best_dots(prepared, index, self.row_sizes, top_k, *skipped, *weights, wanted)

    def all_neighbors(self, queries: Queries, wanted: Sparse = NOTHING) -> Sparse:
        """Every neighbor of each query, or at least those that are `wanted` if that is given.

        A single fitted row is remembered.
        """
        everyone = self.side.n_rows
        if queries.fitted and len(queries.own) == 1 and not len(queries.banned):
            return self.rows.get(int(queries.own[0]), lambda: self.nearest(queries, everyone))
        if self._one_sum and self.exact:
            return self._by_dots(queries, self.top_k(everyone), wanted)
        return self.nearest(queries, everyone)

    @lazy
    def work_per_entry(self) -> float:
        """The multiply-adds that one entry of a query takes, on average."""
        lengths = self.side.column_lengths
        return float(np.square(lengths, dtype=np.float64).sum() / max(lengths.sum(), 1))

    def blocks(self, rows: Sparse) -> list[threads.Span]:
        """Spans of these queries, each a short piece of work for one thread."""
        return threads.spans_by_cost(rows.lengths * self.work_per_entry + _QUERY_WORK, BLOCK_WORK)

    @property
    def description(self) -> str:
        """The settings that decide who the neighbors are."""
        settings = vars(self.settings) | dict.fromkeys(_ONLY_SCORING)
        return ",".join(f"{key}={value}" for key, value in settings.items() if value)

    @lazy
    def table(self) -> Sparse:
        """The k nearest of every fitted row."""
        return self.corpus.sparse(f"{self.side.axis}/table/{self.description}", self.table_span)

    def _table_size(self, rows: Sparse) -> int:
        """The most neighbors that these fitted rows can have in all."""
        k = min(self.k, self.side.n_rows)
        if k <= 256 or not self.settings.rescore:
            return rows.n_rows * k
        return int(np.minimum(work_of(rows, self.side.other.rows), k).sum())

    def require_room(self) -> None:
        """Refuse a table that would not fit in memory."""
        side = self.side
        job = (
            f"Keeping {self.settings.k or 'all'} neighbors for each of {side.n_rows:,} {side.axis}"
        )
        memory.require(24 * self._table_size(side.rows), job, "Use a smaller k.")

    def table_span(self, start: int = 0, stop: int | None = None) -> Sparse:
        """The k nearest of the fitted rows from start to stop, computed on all threads."""
        if stop is None:
            self.require_room()
        queries = self.side.everyone.span(start, self.side.n_rows if stop is None else stop)
        count = len(queries.own)
        bulk = self._bulk_dots() if count >= FEWEST_ROWS else None
        if bulk is None:
            self.warm()

        def block(first: int, last: int) -> Sparse:
            if bulk is None:
                return self.nearest(queries.span(first, last), self.k)
            return bulk(start + first, start + last)

        blocks = threads.spans(count, PANEL) if bulk else self.blocks(queries.rows)
        table = room_for(self._table_size(queries.rows), count)
        with progress.task(f"Finding similar {self.side.axis}", len(blocks)) as advance:
            parts = threads.stream(block, blocks, self.corpus.threads)
            for (first, last), part in zip(blocks, parts, strict=True):
                ends = table.indptr[first : last + 1] = table.indptr[first] + part.indptr
                table.indices[ends[0] : ends[-1]] = part.indices
                table.values[ends[0] : ends[-1]] = part.values
                advance(1)
        return table.span(0, count)

    def _bulk_dots(self) -> Callable[[int, int], Sparse] | None:
        plain = self._one_sum and not len(self.column_weights) and not self.measure.needs_ratings
        if not plain or not self.exact:
            return None
        rows = self.prepared(self.side.everyone)
        sizes = self.query_sizes(rows), self.row_sizes
        return bulk_dots(rows, self.side.n_columns, *sizes, self.top_k(self.k))
