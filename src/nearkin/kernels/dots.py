"""The best dot products of queries with all rows, from one pass over an inverted index.

This finds neighbors for the measures that need one sum.
"""

import numpy as np

from nearkin.kernels.jit import helper, inlined, kernel
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import Pointer, TopK, finished, keep_best, room_for
from nearkin.kernels.sparse import ONES, Bytes, Codes, Floats, Offsets, Sparse
from nearkin.kernels.vectors import as_bits, prefetch, raw

NO_CODES: Codes = np.empty(0, np.int32)
NOTHING = Sparse(np.zeros(1, np.int64), NO_CODES)

# Reading every cell in order beats visiting the touched ones, once a query touches this share.
SCAN_SHARE = 0.3
_FETCHED = 512  # Entries of a column that are asked for early; the processor foresees the rest.


def work_of(queries: Sparse, index: Sparse) -> Offsets:
    """The multiply-adds that each query takes."""
    out = np.empty(queries.n_rows, np.int64)
    _work(queries.indptr, queries.indices, index.indptr, out)
    return out


def room_for_best(queries: Sparse, index: Sparse, k: int) -> Sparse:
    """Blank rows that can hold the k best of each query."""
    count = len(queries.indptr) - 1
    if k <= 256 or count * k <= 1 << 16:
        return room_for(count * k, count)
    return room_for(int(np.minimum(work_of(queries, index), k).sum()), count)


def best_dots(
    queries: Sparse,
    index: Sparse,
    factors: Floats,
    top_k: TopK,
    excluded: Sparse = NOTHING,
    banned: Codes = NO_CODES,
    scales: Floats = ONES,
    column_weights: Floats = ONES,
    centers: Floats = ONES,
    wanted: Sparse = NOTHING,
) -> Sparse:
    """For each query q, the best rows j by scales[q] · factors[j] · Σ weight · x · (y − center).

    `excluded` lists rows that one query must not return, and `banned` those that none may.
    Rows that are not `wanted`, if that is given, may be left out. k is at most the number of rows.
    The index's values may be bytes.
    """
    found = room_for_best(queries, index, top_k.k)
    _best_dots(
        *queries,
        *index,
        factors,
        scales,
        column_weights,
        centers,
        wanted.indptr,
        wanted.indices,
        excluded.indptr,
        excluded.indices,
        banned,
        *top_k,
        *scratch(len(factors)),
        *found,
    )
    return finished(found, top_k)


@helper
def query_work(indptr: Pointer, columns: Pointer, postings: Pointer, query: int) -> int:
    work = 0
    for at in range(indptr[query], indptr[query + 1]):
        work += postings[columns[at] + 1] - postings[columns[at]]
    return work


@inlined
def look_ahead(
    columns: Pointer,
    at: int,
    last: int,
    postings: Pointer,
    rows: Pointer,
    ys: Pointer,
    valued: bool,
) -> None:
    """Start loading the columns that come next, as each lies somewhere else in memory."""
    prefetch(postings, columns[min(at + 10, last)])
    soon = columns[min(at + 4, last)]
    first = postings[soon]
    for step in range(0, 64, 16):
        prefetch(rows, first + step)
        prefetch(ys, first + step if valued else 0)
    for entry in range(first + 64, min(postings[soon + 1], first + _FETCHED), 32):
        prefetch(rows, entry)
        prefetch(rows, entry + 16)
        prefetch(ys, entry if valued else 0)


@kernel
def _work(indptr: Offsets, columns: Codes, postings: Offsets, out: Offsets) -> None:
    for query in range(len(out)):
        out[query] = query_work(raw(indptr), raw(columns), raw(postings), query)


@kernel
def _best_dots(
    query_indptr: Offsets,
    query_columns: Codes,
    query_values: Floats,
    index_indptr: Offsets,
    index_rows: Codes,
    index_values: Floats | Bytes,
    row_factors: Floats,
    scales: Floats,
    column_weights: Floats,
    centers: Floats,
    wanted_indptr: Offsets,
    wanted_rows: Codes,
    excluded_indptr: Offsets,
    excluded_rows: Codes,
    banned: Codes,
    k: int,
    floor: float,
    negative: bool,
    power: float,
    ordered: bool,
    scratch_sums: Floats,
    scratch_scores: Floats,
    scratch_ids: Codes,
    keys: Offsets,
    spots: Codes,
    out_indptr: Offsets,
    out_ids: Codes,
    out_scores: Floats,
) -> None:
    indptr, columns, postings = raw(query_indptr), raw(query_columns), raw(index_indptr)
    rows, ys, factors = raw(index_rows), raw(index_values), raw(row_factors)
    sums, scores, ids = raw(scratch_sums), raw(scratch_scores), raw(scratch_ids)
    width, valued = len(row_factors), len(index_values) > 0
    for query in range(len(query_indptr) - 1):
        listed = query_work(indptr, columns, postings, query) < SCAN_SHARE * width
        size = 0 if listed else width
        for at in range(indptr[query], indptr[query + 1]):
            look_ahead(columns, at, len(query_columns) - 1, postings, rows, ys, valued)
            column = columns[at]
            x = raw(query_values)[at] if len(query_values) else 1.0
            if len(column_weights):
                x *= raw(column_weights)[column]
            if x == 0:
                continue
            first, last = postings[column], postings[column + 1]
            center = raw(centers)[column] if len(centers) else 0.0
            if listed:
                for entry in range(first, last):
                    row = rows[entry]
                    ids[size], before = row, sums[row]
                    size += as_bits(sums)[row] == 0
                    sums[row] = before + (x * (ys[entry] - center) if valued else x)
            else:
                for entry in range(first, last):
                    sums[rows[entry]] += x * (ys[entry] - center) if valued else x

        first = wanted_indptr[query] if len(wanted_rows) else 0
        last = wanted_indptr[query + 1] if len(wanted_rows) else width
        picked = not listed and last - first < SCAN_SHARE * width
        if picked:
            listed, size = True, last - first
            for at in range(size):
                ids[at] = raw(wanted_rows)[first + at]
        if len(excluded_rows):
            for at in range(raw(excluded_indptr)[query], raw(excluded_indptr)[query + 1]):
                if raw(excluded_rows)[at] >= 0:
                    sums[raw(excluded_rows)[at]] = 0.0
        for at in range(len(banned)):
            sums[raw(banned)[at]] = 0.0
        if listed:  # A row that is listed twice finds its sum cleared the second time.
            for at in range(size):
                row = ids[at]
                scores[at] = sums[row] * factors[row]
                sums[row] = 0.0
            for row in range(width if picked else 0):
                sums[row] = 0.0
        else:
            for row in range(width):
                scores[row] = sums[row] * factors[row]
                sums[row] = 0.0

        out_indptr[query + 1] = keep_best(
            scores,
            ids,
            size,
            listed,
            width,
            raw(scales)[query] if len(scales) else 1.0,
            (k, floor, negative, power, ordered),
            raw(keys),
            raw(spots),
            raw(out_ids),
            raw(out_scores),
            out_indptr[query],
        )
