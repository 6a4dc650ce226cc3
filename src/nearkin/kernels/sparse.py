"""Compressed sparse rows, in the only dtypes that kernels are compiled for."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.kernels.jit import kernel
from nearkin.kernels.vectors import raw

Codes = NDArray[np.int32]
Offsets = NDArray[np.int64]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]

ONES: Floats = np.empty(0)  # Values that are all 1 are not stored.


def fixed(array: ArrayLike, dtype: type[np.generic]) -> NDArray[Any]:
    """A contiguous, writable array. Any other layout would make Numba compile again."""
    return np.require(array, dtype, ("C", "A", "W", "E"))


class Sparse(NamedTuple):
    """Row r holds indices[indptr[r]:indptr[r + 1]]. Empty `values` mean that all are 1."""

    indptr: Offsets
    indices: Codes
    values: Floats = ONES

    @classmethod
    def of(cls, indptr: ArrayLike, indices: ArrayLike, values: ArrayLike = ONES) -> "Sparse":
        """Rows from arrays of any dtype and layout."""
        return cls(fixed(indptr, np.int64), fixed(indices, np.int32), fixed(values, np.float64))

    @classmethod
    def stack(cls, parts: Sequence["Sparse"]) -> "Sparse":
        """The rows of all parts, one under another."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            offsets(np.concatenate([np.empty(0, np.int64), *(part.lengths for part in parts)])),
            np.concatenate([np.empty(0, np.int32), *(part.indices for part in parts)]),
            np.concatenate([ONES, *(part.values for part in parts)]),
        )

    @classmethod
    def gathered(cls, parts: Iterable["Sparse"], most: int) -> "Sparse":
        """`stack` for a stream of parts with values, which need not all be held twice."""
        indices, values, lengths, end = np.empty(most, np.int32), np.empty(most), [], 0
        for part in parts:
            start, end = end, end + len(part.indices)
            indices[start:end], values[start:end] = part.indices, part.values
            lengths.append(part.lengths)
        return cls(offsets(np.concatenate(lengths)), indices[:end], values[:end])

    @classmethod
    def blank(cls, n_rows: int) -> "Sparse":
        """So many empty rows."""
        return cls(np.zeros(n_rows + 1, np.int64), np.empty(0, np.int32))

    @classmethod
    def column(cls, indices: ArrayLike, values: ArrayLike = ONES) -> "Sparse":
        """A row for each of the indices."""
        return cls.of(np.arange(np.size(indices) + 1), indices, values)

    @classmethod
    def one_row(cls, indices: ArrayLike, values: ArrayLike = ONES) -> "Sparse":
        return cls.of(_one_row(np.size(indices)), indices, values)

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @property
    def lengths(self) -> Offsets:
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def filled(self) -> Floats:
        """The values, with the ones written out."""
        return self.values if len(self.values) else np.ones(len(self.indices))

    def with_values(self, values: NDArray[Any]) -> "Sparse":
        return Sparse(self.indptr, self.indices, values)

    def spread(self, per_row: NDArray[Any]) -> NDArray[Any]:
        """Repeat each row's number for each of its entries."""
        return per_row.repeat(self.lengths)

    def row_of_entries(self) -> Codes:
        return self.spread(np.arange(self.n_rows, dtype=np.int32))

    def sums(self, weights: Floats = ONES, squared: bool = False) -> Floats:
        """Each row's Σ value · weights[column], or with `squared` Σ value² · weights[column]."""
        out = np.empty(len(self.indptr) - 1)
        _row_sums(*self, weights, squared, out)
        return out

    def column_counts(self, width: int) -> Offsets:
        counts = np.zeros(width, np.int64)
        _count(self.indices, counts)
        return counts

    def span(self, start: int, stop: int) -> "Sparse":
        """Rows start to stop, sharing their entries with these."""
        indptr = self.indptr[start : stop + 1]
        first, last = indptr[0], indptr[-1]
        return Sparse(indptr - first, self.indices[first:last], self.values[first:last])

    def row(self, row: int) -> "Sparse":
        indptr, indices, values = self
        first, last = indptr.item(row), indptr.item(row + 1)
        return Sparse(_one_row(last - first), indices[first:last], values[first:last])

    def take(self, rows: NDArray[np.integer[Any]]) -> "Sparse":
        """The given rows, in that order. Row -1 is empty."""
        if len(rows) == 1 and (row := int(rows[0])) >= 0:
            return self.row(row)
        starts = self.indptr[rows]
        indptr = offsets(np.where(rows < 0, 0, self.indptr[rows + 1] - starts))
        taken = self._blank(indptr)
        _copy_rows(starts, self.indices, self.values, *taken)
        return taken

    def where(self, keep: Mask) -> "Sparse":
        """Only the entries that `keep` marks."""
        kept = np.flatnonzero(keep)
        values = self.values[kept] if len(self.values) else ONES
        return Sparse(np.searchsorted(kept, self.indptr), self.indices[kept], values)

    def beside(self, other: "Sparse") -> "Sparse":
        """Each row's entries, followed by those of the other's row."""
        count = self.n_rows
        both = Sparse.stack([self.with_values(self.filled), other.with_values(other.filled)])
        paired = both.take(np.arange(2 * count).reshape(2, count).T.ravel())
        return Sparse(self.indptr + other.indptr, paired.indices, paired.values)

    def is_in(self, other: "Sparse") -> Mask:
        """Which entries are also in their own row of the other."""
        own, others = (
            each.row_of_entries() * np.int64(2**32) + each.indices for each in (self, other)
        )
        others = np.append(np.sort(others), np.iinfo(np.int64).max)
        return others[others.searchsorted(own)] == own  # type: ignore[no-any-return]

    def positions(self, width: int, rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[np.intp]:
        """Where each (row, column) stands among sorted entries, or -1. Code -1 stands nowhere."""
        keys = np.append(self.row_of_entries() * np.int64(width) + self.indices, np.iinfo(int).max)
        wanted = np.where((rows < 0) | (columns < 0), -1, rows * np.int64(width) + columns)
        found = keys.searchsorted(wanted)
        return np.where(keys[found] == wanted, found, -1)

    def transposed(self, width: int) -> "Sparse":
        """The inverted index: for each of `width` columns, its rows in ascending order."""
        out = self._blank(offsets(self.column_counts(width)))
        _transpose(*self, out.indptr[:-1].copy(), out.indices, out.values)
        return out

    def _blank(self, indptr: Offsets) -> "Sparse":
        size, values = indptr[-1], self.values
        blank = np.empty(size, values.dtype) if len(values) else values
        return Sparse(indptr, np.empty(size, np.int32), blank)


def offsets(lengths: NDArray[np.integer[Any]]) -> Offsets:
    """The `indptr` of rows with these lengths."""
    indptr = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=indptr[1:])
    return indptr


def grouped(keys: Codes, members: Codes) -> tuple[Codes, Sparse, NDArray[np.intp]]:
    """The distinct keys, a row of members for each, and each of those entries' input position."""
    order = keys.argsort()
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-2))
    return keys[starts], Sparse.of(np.append(starts, len(keys)), members[order]), order


def look_up(table: NDArray[Any], codes: Codes, default: float) -> Floats:
    """table[codes], with `default` for code -1 and for codes past the table's end."""
    known = (codes >= 0) & (codes < len(table))
    if known.all():
        return table[codes]
    found = np.full(len(codes), default)
    found[known] = table[codes[known]]
    return found


@lru_cache(4096)
def _one_row(length: int) -> Offsets:
    return np.array([0, length], np.int64)


@kernel
def _row_sums(
    indptr: Offsets, indices: Codes, values: Floats, weights: Floats, squared: bool, out: Floats
) -> None:
    for row in range(len(out)):
        total = 0.0
        for at in range(indptr[row], indptr[row + 1]):
            value = raw(values)[at] if len(values) else 1.0
            value *= value if squared else 1.0
            total += value * raw(weights)[raw(indices)[at]] if len(weights) else value
        out[row] = total


@kernel
def _count(indices: Codes, counts: Offsets) -> None:
    for at in range(len(indices)):
        counts[np.uint32(indices[at])] += 1


@kernel
def _copy_rows(
    starts: Offsets,
    indices: Codes,
    values: Floats,
    indptr: Offsets,
    out_indices: Codes,
    out_values: Floats,
) -> None:
    for row in range(len(starts)):
        shift = starts[row] - indptr[row]
        for at in range(indptr[row], indptr[row + 1]):
            raw(out_indices)[at] = raw(indices)[at + shift]
        for at in range(indptr[row], indptr[row + 1] if len(values) else 0):
            raw(out_values)[at] = raw(values)[at + shift]


@kernel
def _transpose(
    indptr: Offsets,
    indices: Codes,
    values: Floats,
    cursors: Offsets,
    out_indices: Codes,
    out_values: Floats,
) -> None:
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            column = np.uint32(indices[np.uint64(at)])
            to = np.uint64(cursors[column])
            cursors[column] += 1
            out_indices[to] = row
            if len(values):
                out_values[to] = values[np.uint64(at)]
