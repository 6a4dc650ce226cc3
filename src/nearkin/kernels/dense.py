"""Sparse rows times a dense matrix, summed in double precision without copying the matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.jit import kernel
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse
from nearkin.kernels.vectors import raw


def dense_product(rows: Sparse, matrix: NDArray[np.floating[Any]]) -> Floats:
    out = np.zeros((rows.n_rows, matrix.shape[1]))
    _dense_product(*rows, matrix, out)
    return out


@kernel
def _dense_product(
    indptr: Offsets, indices: Codes, values: Floats, matrix: NDArray[Any], out: Floats
) -> None:
    width = matrix.shape[1]
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            weight, source = values[at] if len(values) else 1.0, indices[at] * width
            if weight:
                for column in range(width):
                    raw(out)[row * width + column] += weight * raw(matrix)[source + column]
