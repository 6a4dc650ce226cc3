"""Searches in the space of a truncated SVD, on scikit-learn and faiss."""

import math
from collections.abc import Iterator
from functools import cached_property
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
from nearkin.neighbors.approximate import Approximate

try:
    import faiss
    from sklearn.utils.extmath import randomized_svd
except ImportError as error:
    raise MissingExtraError("Search by svd, lsh or cluster", "ann") from error

_SVD_ENTRIES = 10_000_000  # Larger data are sampled by rows.
_BLOCK = 8192
_FLAT_ROWS = 10_000  # So few rows are scanned faster than an inverted file is probed.
_SCANNED_PER_CANDIDATE = 20
_POINTS_PER_CENTER = 40
_LSH_BITS = 256
_SINGLE_NOISE = 1e-3  # Rounding leaves this much of a cosine of zero.


class _Reduced(Approximate):
    @property
    def _key(self) -> str:
        settings = self.settings
        return f"{self.name}/reduced/{settings.iuf}/{settings.gamma}/{settings.components}"

    def _sample(self, count: int) -> Sparse:
        """So many rows, spread evenly."""
        count = min(count, self.side.n_rows)
        return self.prepared_rows.take(np.arange(count) * self.side.n_rows // max(count, 1))

    @cached_property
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

    def _others(self, found: Sparse, queries: Queries, prepared: Sparse) -> Sparse:
        """The found rows less blanks, the queries' own and the banned. An empty query has none."""
        keep = (found.indices >= 0) & (found.indices != found.spread(queries.own))
        keep &= found.spread(prepared.lengths > 0)
        if len(queries.banned):
            keep &= ~np.isin(found.indices, queries.banned)
        return found.where(keep)


class _Indexed(_Reduced):
    def _empty_index(self, width: int) -> Any:
        raise NotImplementedError

    @cached_property
    def _index(self) -> Any:
        def build() -> Any:
            index = self._empty_index(self._projection.shape[1])
            for points in self._all_points():
                index.add(points)
            return faiss.serialize_index(index)

        return faiss.deserialize_index(
            self.corpus.array(f"{self._key}/{self.settings.search}", build)
        )

    def warm(self) -> None:
        super().warm()
        _ = self._index

    def propose(self, queries: Queries, prepared: Sparse, count: int) -> Sparse:
        count, options = min(count + 1, self.side.n_rows), None
        if lists := getattr(self._index, "nlist", 0):
            probes = math.ceil(_SCANNED_PER_CANDIDATE * count * lists / self.side.n_rows)
            options = faiss.SearchParametersIVF()
            options.nprobe = min(probes, lists)
        scores, ids = self._index.search(self._embedded(prepared), count, params=options)
        found = Sparse.of(np.arange(len(ids) + 1) * count, ids.ravel(), scores.ravel())
        return self._others(found, queries, prepared)


class BySvd(_Indexed):
    """Proposes the nearest rows by cosine in the reduced space."""

    def _empty_index(self, width: int) -> Any:
        if self.side.n_rows <= _FLAT_ROWS:
            return faiss.IndexFlatIP(width)
        lists, halves = math.isqrt(self.side.n_rows), faiss.ScalarQuantizer.QT_fp16
        index = faiss.IndexIVFScalarQuantizer(
            self._centers(lists), width, lists, halves, faiss.METRIC_INNER_PRODUCT, False
        )
        index.train(self._embedded(self._sample(lists)))
        return index

    def nearest(self, queries: Queries, k: int, ordered: bool = False) -> Sparse:
        if self.settings.rescore:
            return super().nearest(queries, k, ordered)
        found = self.propose(queries, self.prepared(queries), self.count_for(k))
        cosines = found.values.clip(-1, 1) * (np.abs(found.values) > _SINGLE_NOISE)
        each = Sparse.of(np.arange(found.n_rows + 1), np.arange(found.n_rows))
        return best_dots(each, found.with_values(cosines), self._ones, self.rule(k, ordered))

    @cached_property
    def _ones(self) -> Floats:
        return np.ones(self.side.n_rows)


class ByHash(_Indexed):
    """Proposes the rows that lie on the same side of the most random planes."""

    def _empty_index(self, width: int) -> Any:
        return faiss.IndexLSH(width, _LSH_BITS)


class ByCluster(_Reduced):
    """Proposes the members of the nearest k-means clusters."""

    @cached_property
    def _clusters(self) -> tuple[Singles, Sparse]:
        def build() -> Arrays:
            count = min(4 * math.isqrt(self.side.n_rows), self.side.n_rows // 20 + 1, 4096)
            centers = self._centers(count)
            labels: list[Codes] = [
                centers.search(each, 1)[1].ravel() for each in self._all_points()
            ]
            members = Sparse.of(np.arange(self.side.n_rows + 1), np.concatenate(labels))
            return centers.reconstruct_n(0, count), *members.transposed(count)

        centers, *members = self.corpus.arrays(f"{self._key}/clusters", build)
        return centers, Sparse(*members)

    def warm(self) -> None:
        super().warm()
        _ = self._clusters

    def propose(self, queries: Queries, prepared: Sparse, count: int) -> Sparse:
        centers, members = self._clusters
        order = np.argsort(-self._embedded(prepared) @ centers.T, axis=1)
        sizes = members.lengths[order]
        taken = sizes.cumsum(axis=1) - sizes <= count
        rows = members.take(order[taken]).indices
        return self._others(Sparse(offsets((sizes * taken).sum(axis=1)), rows), queries, prepared)
