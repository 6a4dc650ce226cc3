"""The kernels for whole numbers must give the very bits of the general one."""

import numpy as np
import pytest
import scipy.sparse

from nearkin.kernels.dots import best_dots
from nearkin.kernels.integers import as_bytes, best_integer_dots
from nearkin.kernels.panel import LARGEST, best_in_panel
from nearkin.kernels.select import TopK
from nearkin.kernels.sparse import Sparse


@pytest.mark.parametrize("k", [1, 20, 500])
@pytest.mark.parametrize(
    ("width", "density", "least", "largest"),
    [(12, 0.2, 1, 1), (80, 0.1, 0, 5), (400, 1, LARGEST - 1, LARGEST)],
    ids=["ties and empty rows", "zeros", "sums past 16 bits"],
)
def test_panels_and_integer_sums(width, density, least, largest, k):
    random = np.random.default_rng(k)
    matrix = scipy.sparse.random(500, width, density, "csr", random_state=random)
    rows = Sparse.of(matrix.indptr, matrix.indices, random.integers(least, largest + 1, matrix.nnz))
    factors = np.maximum(rows.sums(squared=True), 1) ** -0.5
    start, stop, top_k = 300, 420, TopK(k, ordered=True)
    own, scales = Sparse.of(np.arange(121), np.arange(start, stop)), factors[start:stop]
    index = rows.transposed(width)
    expected = best_dots(rows.span(start, stop), index, factors, top_k, own, scales=scales)

    small = rows.with_values(as_bytes(rows.values)[0])
    queries, index = small.span(start, stop), small.transposed(width)
    np.testing.assert_equal(
        best_integer_dots(queries, index, start, scales, factors, top_k), expected
    )
    np.testing.assert_equal(
        best_in_panel(small, width, largest, start, scales, factors, top_k), expected
    )


@pytest.mark.parametrize("misfit", [0.1, -1, 256, 128.5])
def test_only_exact_values_become_bytes(misfit):
    counts, unit = as_bytes(np.array([0.5, 5]))
    assert (counts.tolist(), unit) == ([1, 10], 0.5)
    assert as_bytes(np.array([1.0, misfit])) is None
