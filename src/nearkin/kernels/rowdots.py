"""Dot products of chosen pairs of sparse rows."""

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse


def row_dots(left: Sparse, lefts: Codes, right: Sparse, rights: Codes) -> Floats:
    """left[i] · right[j] for each i and j in turn. Indices ascend; a row out of range is empty."""
    out = np.zeros(len(lefts))
    _row_dots(*left, lefts, *right, rights, out)
    return out


@kernel
def _row_dots(
    left_indptr: Offsets,
    left_columns: Codes,
    left_values: Floats,
    lefts: Codes,
    right_indptr: Offsets,
    right_columns: Codes,
    right_values: Floats,
    rights: Codes,
    out: Floats,
) -> None:
    for pair in range(len(out)):
        i, j = lefts[pair], rights[pair]
        if not (0 <= i < len(left_indptr) - 1 and 0 <= j < len(right_indptr) - 1):
            continue
        a, b = left_indptr[i], right_indptr[j]
        while a < left_indptr[i + 1] and b < right_indptr[j + 1]:
            first, second = left_columns[a], right_columns[b]
            if first == second:
                out[pair] += left_values[a] * right_values[b]
            a += first <= second
            b += second <= first
