"""A truncated SVD of the pairs, by subspace iteration from a fixed start."""

import numpy as np

from nearkin import memory, progress
from nearkin.kernels import threads
from nearkin.kernels.lowrank import times_dense
from nearkin.kernels.sparse import Floats, Singles, Sparse

_ROUNDS = 4
_SPARE = 16  # Directions beyond those that are kept, which help these to converge.
_BLOCK_ENTRIES = 50_000


def singular_vectors(
    by_user: Sparse, by_item: Sparse, count: int, balance: float, n_threads: int
) -> Singles:
    """Items × count: the top right singular vectors of diag(m^−½) X diag(n^−balance).

    Users have m items, and items n users. Where X has fewer dimensions, the others are zero.
    """
    n_users, n_items = by_user.n_rows, by_item.n_rows
    width = min(count + _SPARE, n_users, n_items)
    size = 4 * width * (n_users + 4 * n_items)
    memory.require(size, f"Finding {count:,} factors", "Use fewer factors.")
    user_scales, item_scales = 1 / by_user.lengths.clip(1), by_item.lengths.clip(1) ** -balance

    def times(rows: Sparse, matrix: Singles, scales: Floats) -> Singles:
        out = np.empty((rows.n_rows, matrix.shape[1]), np.float32)

        def block(start: int, stop: int) -> None:
            part = times_dense(rows.span(start, stop), matrix)
            np.multiply(part, scales[start:stop, None].astype(np.float32), out=out[start:stop])

        with progress.watching(None):
            threads.run(block, threads.spans_by_cost(rows.lengths + 1, _BLOCK_ENTRIES), n_threads)
        return out

    basis = np.random.default_rng(0).standard_normal((n_items, width), np.float32)
    scales = item_scales.astype(np.float32)[:, None]
    with progress.task("Finding factors", _ROUNDS) as advance:
        for _ in range(_ROUNDS if width else 0):
            basis = times(by_item, times(by_user, basis * scales, user_scales), item_scales)
            squares, turn = np.linalg.eigh((basis.T @ basis).astype(np.float64))
            real = squares > 1e-6 * squares[-1]
            lengths = np.sqrt(squares, out=np.zeros(width), where=real)
            turn = np.divide(turn, lengths, out=np.zeros_like(turn), where=real)
            basis = basis @ turn[:, ::-1].astype(np.float32)
            advance(1)
    return np.pad(basis[:, :count], ((0, 0), (0, max(count - width, 0))))
