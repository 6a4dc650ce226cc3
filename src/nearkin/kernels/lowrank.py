"""Dot products of queries with a vector for every item.

The items' vectors are bytes, which keeps a catalog's in the processor's cache. Each sum is taken in
one order, so a query gets the same bits alone as in a batch.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from nearkin.kernels.jit import inlined, kernel
from nearkin.kernels.pointers import address
from nearkin.kernels.select import Pointer
from nearkin.kernels.sparse import Codes, Floats, Offsets, Singles, Sparse
from nearkin.kernels.vectors import _load, _operation, _splat, _store, prefetch, raw

Bytes = NDArray[np.int8]

_TILE = 128  # Items whose sums fill the vector registers.


class Vectors(NamedTuple):
    """Item j's vector is steps[j] · scales[j]. `tiles` holds the steps tile by tile, transposed."""

    steps: Bytes
    scales: Singles
    tiles: Bytes

    @classmethod
    def of(cls, steps: Bytes, scales: Singles) -> "Vectors":
        padded = np.pad(steps, ((0, -len(steps) % _TILE), (0, 0)))
        tiles = padded.reshape(len(padded) // _TILE, _TILE, steps.shape[1]).transpose(0, 2, 1)
        return cls(steps, scales, np.ascontiguousarray(tiles))

    def dots(self, queries: Singles) -> Singles:
        """Queries × items."""
        out = np.empty((len(queries), len(self.scales)), np.float32)
        room = np.empty(_TILE, np.float32)
        _dots(queries, self.tiles, self.scales, room, out)
        return out

    def pair_dots(self, left: Singles, sources: Sparse, lists: Sparse, size: int) -> Floats:
        """For each listed item in turn, its dot product with left[i] for its row's sources i."""
        out, room = np.empty(size), np.empty(left.shape[1], np.float32)
        _pair_dots(*sources[:2], *lists[:2], left, self.steps, self.scales, room, out)
        return out


def times_dense(rows: Sparse, matrix: Singles) -> Singles:
    out = np.zeros((rows.n_rows, matrix.shape[1]), np.float32)
    _times_dense(*rows, matrix, out)
    return out


def entry_dots(entries: Sparse, rows: Singles, columns: Singles) -> Floats:
    """rows[row] · columns[column] for each entry, and 0 for column -1."""
    out = np.zeros(len(entries.indices))
    _entry_dots(*entries[:2], rows, columns, out)
    return out


def in_bytes(vectors: NDArray[np.floating[Any]]) -> tuple[Bytes, Singles]:
    """Each row as whole steps from −127 to 127, and the size of its step."""
    scales = (np.abs(vectors).max(axis=1, initial=0) / 127).astype(np.float32)
    steps = np.rint(vectors / np.where(scales > 0, scales, 1)[:, None])
    return np.ascontiguousarray(steps, np.int8), scales


@_operation
def _tile_dots(_: Any, out: Any, tiles: Any, tile: Any, query: Any, first: Any, count: Any) -> Any:
    """out[i] = Σ query[first + f] · tiles[tile + f · _TILE + i] over f below count."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        floats, whole = ir.VectorType(ir.FloatType(), _TILE), ir.IntType(64)
        total = cgutils.alloca_once_value(builder, ir.Constant(floats, None))
        with cgutils.for_range(builder, args[5]) as loop:
            x = builder.load(address(builder, args[3], builder.add(args[4], loop.index)))
            place = builder.add(args[2], builder.mul(loop.index, whole(_TILE)))
            ys = builder.sitofp(_load(builder, args[1], place, ir.IntType(8), _TILE), floats)
            product = builder.fmul(ys, _splat(builder, x, _TILE), flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        _store(builder, builder.load(total), args[0], whole(0))

    return types.void(out, tiles, types.int64, query, types.int64, types.int64), emit


@_operation
def _add_unordered(_: Any, total: Any, term: Any) -> Any:
    """A sum that the compiler may take in any order, and so as vectors."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args, flags=["fast"])

    return types.float32(types.float32, types.float32), emit


@inlined
def dot(a: Pointer, at_a: int, b: Pointer, at_b: int, size: int) -> float:
    total = np.float32(0)
    for at in range(size):
        total = _add_unordered(total, a[at_a + at] * b[at_b + at])
    return total  # type: ignore[return-value]


@kernel
def add_lower_products(
    indptr: Offsets,
    columns: Codes,
    values: Floats,
    column_indptr: Offsets,
    rows: Codes,
    column_values: Floats,
    weights: Floats,
    first_row: int,
    out: Floats,
) -> None:
    """Add each row's weighted dot products with itself and all earlier rows."""
    for row in range(len(indptr) - 1):
        to = row * out.shape[1]
        for at in range(indptr[row], indptr[row + 1]):
            x = (values[at] if len(values) else 1.0) * (
                weights[columns[at]] if len(weights) else 1.0
            )
            for entry in range(column_indptr[columns[at]], column_indptr[columns[at] + 1]):
                if raw(rows)[entry] > first_row + row:
                    break
                raw(out)[to + raw(rows)[entry]] += (
                    x * raw(column_values)[entry] if len(column_values) else x
                )


@kernel
def _entry_dots(
    indptr: Offsets, indices: Codes, rows: Singles, columns: Singles, out: Floats
) -> None:
    size = rows.shape[1]
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            if indices[at] >= 0:
                out[at] = dot(raw(rows), row * size, raw(columns), indices[at] * size, size)


@kernel
def _times_dense(
    indptr: Offsets, indices: Codes, values: Floats, matrix: Singles, out: Singles
) -> None:
    width = matrix.shape[1]
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            weight, first = np.float32(values[at] if len(values) else 1.0), indices[at] * width
            prefetch(raw(matrix), indices[min(at + 4, len(indices) - 1)] * width)
            for column in range(width):
                raw(out)[row * width + column] += weight * raw(matrix)[first + column]


@kernel
def _dots(queries: Singles, tiles: Bytes, scales: Singles, room: Singles, out: Singles) -> None:
    size, width = queries.shape[1], len(scales)
    for tile in range(len(tiles)):
        first = tile * _TILE
        for query in range(len(queries)):
            _tile_dots(raw(room), raw(tiles), first * size, raw(queries), query * size, size)
            for at in range(min(_TILE, width - first)):
                raw(out)[query * width + first + at] = raw(room)[at] * raw(scales)[first + at]


@kernel
def _pair_dots(
    source_indptr: Offsets,
    sources: Codes,
    list_indptr: Offsets,
    items: Codes,
    left: Singles,
    steps: Bytes,
    scales: Singles,
    room: Singles,
    out: Floats,
) -> None:
    size, end = left.shape[1], 0
    for query in range(len(list_indptr) - 1):
        for entry in range(list_indptr[query], list_indptr[query + 1]):
            item = items[entry]
            known = 0 <= item < len(scales)
            for at in range(size):
                raw(room)[at] = raw(steps)[item * size + at] * scales[item] if known else 0.0
            for source in range(source_indptr[query], source_indptr[query + 1]):
                out[end] = dot(raw(room), 0 * size, raw(left), sources[source] * size, size)
                end += 1
