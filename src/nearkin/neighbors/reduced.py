"""Searches in the space of a truncated SVD, on scikit-learn and faiss."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

from nearkin import memory, progress
from nearkin.data.corpus import Arrays, Queries
from nearkin.errors import MissingExtraError
from nearkin.kernels import threads
from nearkin.kernels.dense import dense_product
from nearkin.kernels.dots import best_dots
from nearkin.kernels.sparse import Codes, Floats, Singles, Sparse, offsets
from nearkin.lazy import lazy
from nearkin.neighbors.approximate import PrunedSearch

try:
    import faiss
    from sklearn.utils.extmath import randomized_svd
except ImportError as error:
    raise MissingExtraError("Search by svd or cluster", "ann") from error

_SVD_ENTRIES = 10_000_000  # Larger data are sampled by rows.
_BLOCK = 8192
_FLAT_ROWS = 10_000  # So few rows are scanned faster than an inverted file is probed.
_SCANNED_PER_CANDIDATE = 20
_POINTS_PER_CENTER = 40
_MOST_CLUSTERS = 4096
_ROWS = np.int64(1 << 31)  # More than any data have.
_SINGLE_NOISE = 1e-3  # Rounding leaves this much of a cosine of zero.


class _ReducedSearch(PrunedSearch):
    """A few components cannot tell rare columns apart, so the pruned candidates are kept too."""

    def _nearby(self, points: Singles, count: int) -> Sparse:
        """About `count` rows near each point, where -1 is a blank."""
        raise NotImplementedError

    def _others_nearby(self, queries: Queries, prepared: Sparse, count: int) -> Sparse:
        """Nearby rows less the queries' own and the banned. An empty query has none."""
        found = self._nearby(self._embedded(prepared), count)
        keep = (found.indices >= 0) & (found.indices != found.spread(queries.own))
        keep &= found.spread(prepared.lengths > 0)
        if len(queries.banned):
            keep &= ~np.isin(found.indices, queries.banned)
        return found.where(keep)

    def propose(self, queries: Queries, prepared: Sparse, count: int) -> Sparse:
        parts = (
            super().propose(queries, prepared, count),
            self._others_nearby(queries, prepared, count),
        )
        keys = np.concatenate([each.row_of_entries() * _ROWS + each.indices for each in parts])
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return Sparse.of(keys.searchsorted(np.arange(prepared.n_rows + 1) * _ROWS), keys % _ROWS)

    @property
    def _key(self) -> str:
        settings = self.settings
        return f"{self.name}/reduced/{settings.iuf}/{settings.gamma}/{settings.components}"

    def _sample(self, count: int) -> Sparse:
        """So many rows, spread evenly."""
        count = min(count, self.side.n_rows)
        return self.prepared_rows.take(np.arange(count) * self.side.n_rows // max(count, 1))

    @lazy
    def _projection(self) -> Singles:
        """Columns × components, with the columns' weights folded in."""

        def build() -> Singles:
            side, width = self.side, self.settings.components
            size = 16 * width * side.n_columns + 4 * width * side.n_rows
            memory.require(size, f"An index of {width:,} components", "Use fewer components.")
            rows = self._sample(side.n_rows * _SVD_ENTRIES // len(side.rows.indices) + 1)
            roots = np.sqrt(
                self.column_weights if len(self.column_weights) else np.ones(side.n_columns)
            )
            rows = rows.with_values(rows.filled * roots[rows.indices])
            values = rows.values / rows.spread(np.sqrt(rows.sums(squared=True)) + 1e-30)
            matrix = scipy.sparse.csr_matrix(
                (values, rows.indices, rows.indptr), (rows.n_rows, side.n_columns), np.float32
            )
            with progress.task("Reducing dimensions", 1):
                right = randomized_svd(matrix, min(width, *matrix.shape), n_iter=4, random_state=0)[
                    2
                ]
            return np.ascontiguousarray(right.T * roots[:, None], np.float32)

        return self.corpus.array(self._key, build)

    def _embedded(self, rows: Sparse) -> Singles:
        points = dense_product(rows, self._projection).astype(np.float32)
        points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-30
        return points

    def _all_points(self) -> Iterator[Singles]:
        def block(start: int, stop: int) -> Singles:
            return self._embedded(self.prepared_rows.span(start, stop))

        _, spans = self._projection, threads.spans(self.side.n_rows, _BLOCK)
        with progress.task(f"Indexing {self.side.axis}", len(spans)) as advance:
            for points in threads.stream(block, spans, self.corpus.threads):
                yield points
                advance(1)

    def _centers(self, count: int) -> Any:
        """A flat index of so many k-means centers."""
        points = self._embedded(self._sample(_POINTS_PER_CENTER * count))
        means = faiss.Kmeans(
            points.shape[1], count, niter=10, spherical=True, seed=0, min_points_per_centroid=1
        )
        means.train(points)
        centers = faiss.IndexFlatIP(points.shape[1])
        centers.add(means.centroids)
        return centers


class SvdSearch(_ReducedSearch):
    """Also proposes the nearest rows by cosine in the reduced space."""

    def _empty_index(self, width: int) -> Any:
        if self.side.n_rows <= _FLAT_ROWS:
            return faiss.IndexFlatIP(width)
        lists, halves = math.isqrt(self.side.n_rows), faiss.ScalarQuantizer.QT_fp16
        index = faiss.IndexIVFScalarQuantizer(
            self._centers(lists), width, lists, halves, faiss.METRIC_INNER_PRODUCT, False
        )
        index.train(self._embedded(self._sample(lists)))
        return index

    @lazy
    def _index(self) -> Any:
        def build() -> Any:
            index = self._empty_index(self._projection.shape[1])
            for points in self._all_points():
                index.add(points)
            return faiss.serialize_index(index)

        return faiss.deserialize_index(self.corpus.array(f"{self._key}/svd", build))

    def _nearby(self, points: Singles, count: int) -> Sparse:
        count, options = min(count + 1, self.side.n_rows), None
        if lists := getattr(self._index, "nlist", 0):
            probes = math.ceil(_SCANNED_PER_CANDIDATE * count * lists / self.side.n_rows)
            options = faiss.SearchParametersIVF()
            options.nprobe = min(probes, lists)
        scores, ids = self._index.search(points, count, params=options)
        return Sparse.of(np.arange(len(ids) + 1) * count, ids.ravel(), scores.ravel())


class ReducedCosineSearch(SvdSearch):
    """Takes the cosine in the reduced space as the similarity, so there is nothing to recall."""

    def _enough_candidates(self) -> int:
        return 2 * self._fewest_candidates

    def warm(self) -> None:
        _ = self._projection, self._index

    def nearest(self, queries: Queries, k: int, ordered: bool = False) -> Sparse:
        found = self._others_nearby(queries, self.prepared(queries), self._count_for(k))
        cosines = found.values.clip(-1, 1) * (np.abs(found.values) > _SINGLE_NOISE)
        each = Sparse.of(np.arange(found.n_rows + 1), np.arange(found.n_rows))
        return best_dots(each, found.with_values(cosines), self._ones, self.top_k(k, ordered))

    @lazy
    def _ones(self) -> Floats:
        return np.ones(self.side.n_rows)


class ClusterSearch(_ReducedSearch):
    """Also proposes the members of the nearest k-means clusters."""

    @lazy
    def _clusters(self) -> tuple[Singles, Sparse]:
        def build() -> Arrays:
            count = min(
                2 * math.isqrt(self.side.n_rows), self.side.n_rows // 20 + 1, _MOST_CLUSTERS
            )
            centers = self._centers(count)
            labels: list[Codes] = [
                centers.search(each, 1)[1].ravel() for each in self._all_points()
            ]
            members = Sparse.of(np.arange(self.side.n_rows + 1), np.concatenate(labels))
            return centers.reconstruct_n(0, count), *members.transposed(count)

        centers, *members = self.corpus.arrays(f"{self._key}/clusters", build)
        return centers, Sparse(*members)

    def _nearby(self, points: Singles, count: int) -> Sparse:
        centers, members = self._clusters
        order = np.argsort(-points @ centers.T, axis=1)
        sizes = members.lengths[order]
        taken = sizes.cumsum(axis=1) - sizes <= count
        return Sparse(offsets((sizes * taken).sum(axis=1)), members.take(order[taken]).indices)
