"""The inverse of a dense Gram matrix, which `learned` and EASE both rest on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin import progress
from nearkin.errors import SettingError
from nearkin.kernels import threads
from nearkin.kernels.lowrank import add_lower_products
from nearkin.kernels.sparse import Floats, Sparse

_BLOCK = 128


def inverse_gram(
    rows: Sparse,
    columns: Sparse,
    weights: Floats,
    penalties: Floats | float,
    n_threads: int,
    dtype: type[np.floating[Any]] = np.float32,
) -> NDArray[Any]:
    """(rows · diag(weights) · columns + diag(penalties))⁻¹, where `columns` is the transpose."""
    from scipy.linalg import get_lapack_funcs

    size = rows.n_rows
    gram, blocks = np.zeros((size, size), dtype), threads.spans(size, _BLOCK)

    def fill(start: int, stop: int) -> None:
        sums = np.zeros((stop - start, size))
        add_lower_products(*rows.span(start, stop), *columns, weights, start, sums)
        gram[start:stop] = sums

    threads.run(fill, blocks, n_threads, "Counting pairs")
    gram.flat[:: size + 1] += penalties
    factorize, invert = get_lapack_funcs(("potrf", "potri"), (gram,))
    with progress.task("Inverting", 1):
        factor, failed = factorize(gram.T, overwrite_a=True, clean=False)
        if failed:
            raise SettingError("regularization is too small for these data. Raise it.")
        lower = invert(factor, overwrite_c=True)[0].T
    for start, stop in blocks:
        lower[:start, start:stop] = lower[start:stop, :start].T
        lower[start:stop, start:stop] += np.tril(lower[start:stop, start:stop], -1).T
    return lower  # type: ignore[no-any-return]
