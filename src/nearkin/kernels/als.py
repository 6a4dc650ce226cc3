"""One side's step of alternating least squares, by conjugate gradients."""

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.lowrank import dot
from nearkin.kernels.sparse import Codes, Floats, Offsets, Singles, Sparse
from nearkin.kernels.vectors import prefetch, raw

_TOLERANCE = 1e-12  # Of the squared residual, beside that at the start.


def improve(rows: Sparse, others: Singles, penalties: Floats, steps: int, vectors: Singles) -> None:
    """Move each row's vector x toward the least Σ (value − x · others[column])² + penalty |x|²."""
    _improve(*rows, others, penalties, steps, vectors, np.empty(3 * others.shape[1], np.float32))


@kernel
def _improve(
    indptr: Offsets,
    columns: Codes,
    values: Floats,
    other_vectors: Singles,
    penalties: Floats,
    steps: int,
    vectors: Singles,
    room: Singles,
) -> None:
    size, others, x, v = other_vectors.shape[1], raw(other_vectors), raw(vectors), raw(room)
    direction, image = size, 2 * size  # The residual comes first.
    for row in range(len(indptr) - 1):
        own, penalty = row * size, np.float32(penalties[row])
        for at in range(size):
            v[at], v[direction + at] = 0, x[own + at]
        left = enough = np.float32(0)
        for step in range(steps + 1):  # Step 0 finds the residual.
            for at in range(size):
                v[image + at] = penalty * v[direction + at]
            for entry in range(indptr[row], indptr[row + 1]):
                prefetch(others, columns[min(entry + 4, len(columns) - 1)] * size)
                first = columns[entry] * size
                weight = dot(others, first, v, direction, size)
                weight -= np.float32(0 if step else values[entry])
                for at in range(size):
                    v[image + at] += weight * others[first + at]
            length = left / dot(v, direction, v, image, size) if step else np.float32(1)
            for at in range(size):
                x[own + at] += length * v[direction + at] if step else np.float32(0)
                v[at] -= length * v[image + at]
            before, left = left, dot(v, 0 * size, v, 0 * size, size)
            enough = enough if step else np.float32(_TOLERANCE) * left
            if left <= enough:
                break
            keep = left / before if step else np.float32(0)
            for at in range(size):
                v[direction + at] = v[at] + keep * v[direction + at]
