import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.kernels import sums
from nearkin.kernels.select import TopK
from nearkin.kernels.sparse import Sparse


def rows_of(table):
    rows = scipy.sparse.csr_matrix(table)
    return Sparse.of(rows.indptr, rows.indices, rows.data)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    density=st.sampled_from([0.005, 0.3]),
    n_dense=st.sampled_from([0, 0, 2]),
    listing=st.sampled_from([sums.POSITIVE, sums.NONZERO, sums.ALL]),
    k=st.sampled_from([1, 7, 400]),
)
def test_the_best_sums_are_those_of_a_plain_sort(seed, density, n_dense, listing, k):
    random, (count, known, width) = np.random.default_rng(seed), (3, 380, 400)

    def sparse(shape, share):
        return random.normal(size=shape) * (random.random(shape) < share)

    weights, matrix = sparse((count, 20), 0.3), sparse((20, width), density)
    dense = random.normal(size=(n_dense, count, known)).astype(np.float32)
    dense_weights, prior_weights = random.random((n_dense, count)), random.random(count)
    trend, prior = random.random(known) + 0.1, np.abs(sparse(known, 0.8))
    factors = random.choice([0, 1, 3], width).astype(float)
    excluded, banned = sparse((count, width), 0.1), random.choice(width, 9).astype(np.int32)

    total = weights @ matrix
    total[:, :known] += np.einsum("pq,pqi->qi", dense_weights, dense)
    total[:, :known] = total[:, :known] * trend + prior_weights[:, None] * prior
    if listing != sums.POSITIVE:
        total = sums.above_zero(total.ravel()).reshape(total.shape) * (
            (total != 0) | (listing == sums.ALL)
        )
    total *= factors * (excluded == 0)
    total[:, banned] = 0

    leaders = np.argsort(-prior).astype(np.int32)
    parts = rows_of(weights), rows_of(matrix), dense, dense_weights.ravel()
    summands = sums.Summands(*parts, trend, prior, prior_weights, leaders)
    top = TopK(k, ordered=True)
    found = sums.best_sums(summands, width, listing, top, factors, 3.0, rows_of(excluded), banned)
    for query, row in enumerate(total):
        best = np.argsort(-row, kind="stable")[: min(k, np.count_nonzero(row > 0))]
        assert found.row(query).indices.tolist() == best.tolist()
        assert found.row(query).values == pytest.approx(row[best], rel=1e-7, abs=0)
