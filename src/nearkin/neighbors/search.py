"""Finding the rows that are most like a query, by one measure on one axis."""

from dataclasses import replace
from typing import cast

import numpy as np

from nearkin import memory
from nearkin.data.corpus import Queries, Side
from nearkin.errors import SettingError, UnsupportedError
from nearkin.kernels import threads
from nearkin.kernels.dots import FROM_ZERO, HeadStart, best_dots, work_of
from nearkin.kernels.moments import LIKELIHOOD, NOISE, PRODUCT, Finish, best_moments
from nearkin.kernels.panel import STEPS, Head, in_steps
from nearkin.kernels.select import Rule
from nearkin.kernels.sparse import ONES, Floats, Sparse
from nearkin.kernels.vectors import PANEL
from nearkin.lazy import lazy
from nearkin.neighbors import measures
from nearkin.neighbors.cache import RowCache
from nearkin.neighbors.measures import Entries
from nearkin.neighbors.settings import Settings

BLOCK_WORK = 5e6  # Multiply-adds in one thread's block: a few milliseconds.
_QUERY_WORK = 2000  # What a query costs besides its multiply-adds.
_ONLY_SCORING = "scope", "predictor", "damping", "rank_by", "discount", "half_life"
_CACHED_VALUES = 500_000  # Fewer than these stay in the processor's cache as they are.
_SAME = 1 + 1e-9  # A similarity this close to the threshold equals it.


def resolved(settings: Settings, side: Side) -> Settings:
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

    def __init__(self, side: Side, settings: Settings) -> None:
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

    def prepared(self, queries: Queries) -> Sparse:
        values, weights = self.measure.prepare(Entries(self.side, queries)), queries.weights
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
        exponent = self._beta if self.measure.finish == PRODUCT else None
        return self.corpus.array(
            f"{self.name}/sizes/{self.settings.iuf}/{exponent}",
            lambda: self._sizes(self.prepared(self.side.everyone), self._beta),
        )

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
        _ = self.index, self.row_sizes, self.column_weights

    def rule(self, k: int, ordered: bool = False) -> Rule:
        k = max(min(k, self.side.n_rows), 1)
        return Rule(k, self._floor, self.settings.negative, self.settings.amplify, ordered)

    def nearest(self, queries: Queries, k: int, ordered: bool = False) -> Sparse:
        """Each query's k nearest rows with their similarities, computed on this thread."""
        prepared, rule = self.prepared(queries), self.rule(k, ordered)
        if self._one_sum:
            return self._by_dots(
                queries, prepared, rule, self.index, self.column_weights, FROM_ZERO
            )
        sizes = self.query_sizes(prepared), self.row_sizes, self.column_weights
        return best_moments(
            prepared, self.index, *sizes, self.finish, rule, queries.own, queries.banned
        )

    def _by_dots(
        self,
        queries: Queries,
        prepared: Sparse,
        rule: Rule,
        index: Sparse,
        weights: Floats,
        start: HeadStart,
    ) -> Sparse:
        own, scales = queries.own_rows, self.query_sizes(prepared)
        return best_dots(
            prepared, index, self.row_sizes, rule, own, queries.banned, scales, weights, start
        )

    def all_neighbors(self, queries: Queries) -> Sparse:
        """Every neighbor of each query. A single fitted row is remembered."""
        if queries.fitted and len(queries.own) == 1 and not len(queries.banned):
            return self.rows.get(
                int(queries.own[0]), lambda: self.nearest(queries, self.side.n_rows)
            )
        return self.nearest(queries, self.side.n_rows)

    @lazy
    def work_per_entry(self) -> float:
        """The multiply-adds that one entry of a query takes, on average."""
        lengths = self.side.column_lengths
        return float(np.square(lengths, dtype=np.float64).sum() / max(lengths.sum(), 1))

    def blocks(self, rows: Sparse) -> list[threads.Span]:
        """Spans of these queries, each a short piece of work for one thread."""
        return threads.spans_by_cost(rows.lengths * self.work_per_entry + _QUERY_WORK, BLOCK_WORK)

    @lazy
    def table(self) -> Sparse:
        """The k nearest of every fitted row."""
        settings = vars(self.settings) | dict.fromkeys(_ONLY_SCORING)
        name = ",".join(f"{key}={value}" for key, value in settings.items() if value)
        return self.corpus.sparse(f"{self.side.axis}/table/{name}", self.table_span)

    def require_room(self) -> None:
        """Refuse a table that would not fit in memory."""
        side = self.side
        size = side.n_rows * min(self.k, side.n_rows)
        if self.k > 256:
            size = int(
                np.minimum(work_of(side.rows, side.other.rows), min(self.k, side.n_rows)).sum()
            )
        job = (
            f"Keeping {self.settings.k or 'all'} neighbors for each of {side.n_rows:,} {side.axis}"
        )
        memory.require(24 * size, job, "Use a smaller k.")

    def table_span(self, start: int = 0, stop: int | None = None) -> Sparse:
        """The k nearest of the fitted rows from start to stop, computed on all threads."""
        if stop is None:
            self.require_room()
        self.warm()
        queries = self.side.everyone.span(start, self.side.n_rows if stop is None else stop)
        rule, label = self.rule(self.k), f"Finding similar {self.side.axis}"
        head, index, weights = None, None, self.column_weights
        if self._scatters_in_bulk(queries):
            head, index, weights = self._bulk_layout()

        def block(first: int, last: int) -> Sparse:
            part = queries.span(first, last)
            if index is None:
                return self.nearest(part, self.k)
            sums = head.dots(start + first, start + last) if head else FROM_ZERO
            return self._by_dots(part, self.prepared(part), rule, index, weights, sums)

        blocks = threads.spans(len(queries.own), PANEL) if head else self.blocks(queries.rows)
        return Sparse.stack(threads.run(block, blocks, self.corpus.threads, label))

    def _scatters_in_bulk(self, queries: Queries) -> bool:
        """Whether these queries repay a layout of their own."""
        plain = self._one_sum and not self.measure.needs_ratings and self.settings.search == "exact"
        return plain and len(queries.own) >= 4 * PANEL

    def _bulk_layout(self) -> tuple[Head | None, Sparse, Floats]:
        """The popular columns as a panel, and bytes for the values, where those are exact."""
        head, index, weights = None, self.index, self.column_weights
        if not len(weights):
            head = Head.of(self.prepared(self.side.everyone), self.side.column_lengths)
            weights = head.tail if head else weights
        if len(index.values) > _CACHED_VALUES and (steps := in_steps(index.values)) is not None:
            index = index.with_values(cast(Floats, steps))
            weights = (weights if len(weights) else np.ones(self.side.n_columns)) / STEPS
        return head, index, weights
