"""Ridge regressions of each item on its nearest items, by conjugate gradients."""

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.lowrank import dot
from nearkin.kernels.scratch import scratch
from nearkin.kernels.sparse import Codes, Floats, Offsets, Singles, Sparse
from nearkin.kernels.vectors import prefetch, raw

_ROUNDS = 20
_TOLERANCE = 1e-6  # Of the squared residual, beside that at the start.


def inverse_rows(
    gram: Sparse, diagonal: Floats, guesses: Floats, start: int, stop: int, size: int
) -> tuple[Sparse, Floats]:
    """Rows start to stop of a symmetric matrix's inverse, and their entries on its diagonal.

    `gram` holds each row's largest entries, the largest first. A row is solved within its first
    `size` columns. An entry that neither of its rows holds is the smaller of their `guesses`.
    """
    rows = gram.span(start, stop)
    rows = rows.where(np.arange(len(rows.indices)) - rows.spread(rows.indptr[:-1]) < size)
    solved, own = rows.values.copy(), np.empty(stop - start)
    block, room = np.empty((size + 1) ** 2, np.float32), np.empty(5 * size, np.float32)
    places = scratch(gram.n_rows).sums.view(np.int32)
    _inverse_rows(*gram, diagonal, guesses, start, *rows[:2], solved, own, places, block, room)
    return rows.with_values(solved), own


@kernel
def _inverse_rows(
    gram_indptr: Offsets,
    gram_items: Codes,
    gram_values: Floats,
    diagonal: Floats,
    guesses: Floats,
    start: int,
    indptr: Offsets,
    members: Codes,
    solved: Floats,
    own: Floats,
    item_places: Codes,
    block_room: Singles,
    room: Singles,
) -> None:
    items, places, block, v = raw(gram_items), raw(item_places), raw(block_room), raw(room)
    for row in range(len(own)):
        first, size = indptr[row], indptr[row + 1] - indptr[row]
        stride = size + 1  # Column 0 takes the entries of items outside the block.
        for at in range(size):
            places[members[first + at]] = at + 1
        for cell in range(size * stride):
            block[cell] = 0
        for a in range(size):
            member = members[first + a]
            soon = gram_indptr[members[first + min(a + 2, size - 1)]]
            for step in range(0, 128, 16):
                prefetch(items, soon + step)
                prefetch(raw(gram_values), soon + step // 2)
            for at in range(gram_indptr[member], gram_indptr[member + 1]):
                block[a * stride + places[items[at]]] = raw(gram_values)[at]
        for a in range(size):
            places[members[first + a]] = 0
            block[a * stride + a + 1] = diagonal[members[first + a]]
            v[a] = guesses[members[first + a]]
            for b in range(a):
                larger = max(block[a * stride + b + 1], block[b * stride + a + 1])
                larger = larger if larger > 0 else min(v[a], v[b])
                block[a * stride + b + 1] = block[b * stride + a + 1] = larger

        # The five vectors: the solution, its residual, that scaled, the direction, and its image.
        r, z, p, image = size, 2 * size, 3 * size, 4 * size
        for a in range(size):
            v[a], v[r + a], v[p + a] = 0, solved[first + a], 0
        before = enough = np.float32(0)
        for _ in range(_ROUNDS):
            for a in range(size):
                v[z + a] = v[r + a] / block[a * stride + a + 1]
            left = dot(v, r, v, z, size)
            if left <= enough:
                break
            keep = left / before if before else np.float32(0)
            before, enough = left, enough or np.float32(_TOLERANCE) * left
            for a in range(size):
                v[p + a] = v[z + a] + keep * v[p + a]
            for a in range(size):
                v[image + a] = dot(block, a * stride + 1, v, p, size)
            curvature = dot(v, p, v, image, size)
            if curvature <= 0:  # The entries that were left out can make a block indefinite.
                break
            for a in range(size):
                v[a] += left / curvature * v[p + a]
                v[r + a] -= left / curvature * v[image + a]

        unexplained = diagonal[start + row]
        for a in range(size):
            unexplained -= v[a] * solved[first + a]
        own[row] = 1 / max(unexplained, diagonal[start + row] - 1)
        for a in range(size):
            solved[first + a] = -v[a] * own[row]
