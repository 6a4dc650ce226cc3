"""Approximate search: leaving out long columns, and measuring just the proposed rows."""

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.moments import CORRELATION, Finish, add_first_order, coefficients, similarity
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import TopK, finished, keep_best, room_for
from nearkin.kernels.sparse import Codes, Floats, Mask, Offsets, Sparse
from nearkin.kernels.vectors import add_quadratics, prefetch, raw

_AHEAD = 8  # Candidates' rows lie anywhere in memory, so they are asked for this many steps early.


def short_columns(queries: Sparse, index: Sparse, budget: int) -> Sparse:
    """Each query's shortest nonzero columns that hold `budget` entries in all, and at least one."""
    kept = room_for(len(queries.indices), queries.n_rows)
    _short_columns(*queries, index.indptr, budget, *kept)
    return Sparse(kept.indptr, kept.indices[: kept.indptr.item(-1)], kept.values)


def first_columns(index: Sparse, order: Offsets, n_rows: int, count: int) -> Sparse:
    """The index with each row left in just the first `count` of its columns, in this order."""
    keep = np.empty(len(index.indices), np.bool_)
    _first_columns(index.indptr, index.indices, order, np.full(n_rows, count, np.int32), keep)
    return index.where(keep)


def best_of(
    candidates: Sparse,
    queries: Sparse,
    rows: Sparse,
    n_columns: int,
    sizes: tuple[Floats, Floats, Floats],
    finish: Finish,
    top_k: TopK,
) -> Sparse:
    """The best of each query's candidates. `sizes` are as `best_moments` takes them."""
    found = room_for(len(candidates.indices), candidates.n_rows)
    room = scratch(max(int(candidates.lengths.max(initial=0)), n_columns))
    places = room.sums[8:].view(np.int32)
    _best_of(*candidates[:2], *queries, *rows, *sizes, *finish, *top_k, places, *room, *found)
    return finished(found, top_k)


@kernel
def _short_columns(
    indptr: Offsets,
    columns: Codes,
    values: Floats,
    postings: Offsets,
    budget: int,
    out_indptr: Offsets,
    out_columns: Codes,
    out_values: Floats,
) -> None:
    lengths, size = raw(out_values), 0  # An entry's length is read before its place is written.
    for query in range(len(indptr) - 1):
        first, last = indptr[query], indptr[query + 1]
        low, high = postings[-1], budget
        for at in range(first, last):
            length = postings[columns[at] + 1] - postings[columns[at]]
            lengths[at] = length if length and (not len(values) or values[at]) else np.inf
            low = length if lengths[at] < low else low
        while low < high:
            longest, spent = (low + high + 1) // 2, 0
            for at in range(first, last):
                spent += int(lengths[at]) if lengths[at] <= longest else 0
            low, high = (longest, high) if spent <= budget else (low, longest - 1)
        for at in range(first, last):
            if lengths[at] <= low:
                out_columns[size], out_values[size] = columns[at], values[at] if len(values) else 1
                size += 1
        out_indptr[query + 1] = size


@kernel
def _first_columns(postings: Offsets, rows: Codes, order: Offsets, left: Codes, keep: Mask) -> None:
    for at in range(len(order)):
        for entry in range(postings[order[at]], postings[order[at] + 1]):
            keep[entry] = raw(left)[raw(rows)[entry]] > 0
            raw(left)[raw(rows)[entry]] -= 1


@kernel
def _best_of(
    candidate_indptr: Offsets,
    candidate_ids: Codes,
    query_indptr: Offsets,
    query_columns: Codes,
    query_values: Floats,
    row_indptr: Offsets,
    row_columns: Codes,
    row_values: Floats,
    query_sizes: Floats,
    row_sizes: Floats,
    column_weights: Floats,
    step: int,
    min_common: float,
    significance: float,
    shrinkage: float,
    total_weight: float,
    x_log_x: Floats,
    k: int,
    floor: float,
    negative: bool,
    power: float,
    ordered: bool,
    column_places: Codes,
    scratch_sums: Floats,
    scratch_scores: Floats,
    scratch_ids: Codes,
    keys: Offsets,
    spots: Codes,
    out_indptr: Offsets,
    out_ids: Codes,
    out_scores: Floats,
) -> None:
    indptr, columns, places = raw(row_indptr), raw(row_columns), raw(column_places)
    sums, scores, ids = raw(scratch_sums), raw(scratch_scores), raw(scratch_ids)
    finish = min_common, significance, shrinkage, total_weight, raw(x_log_x), len(x_log_x) > 0
    for query in range(len(query_indptr) - 1):
        size = candidate_indptr[query + 1] - candidate_indptr[query]
        for at in range(size):
            ids[at] = raw(candidate_ids)[candidate_indptr[query] + at]
        before = query_indptr[query] - 1
        for at in range(query_indptr[query], query_indptr[query + 1]):
            places[query_columns[at]] = at - before
        for at in range(size):
            row, soon = ids[at], ids[min(at + _AHEAD, size - 1)]
            prefetch(indptr, ids[min(at + 2 * _AHEAD, size - 1)])
            for entry in range(indptr[soon], indptr[soon + 1] + 16, 16):
                prefetch(columns, entry)
            prefetch(raw(row_sizes), soon)
            # The common entries are listed first, as a branch for each would be mispredicted.
            common = 0
            for entry in range(indptr[row], indptr[row + 1]):
                raw(keys)[common] = entry
                common += places[columns[entry]] != 0
            for each in range(common):
                entry = raw(keys)[each]
                column = columns[entry]
                x = raw(query_values)[before + places[column]] if len(query_values) else 1.0
                y = raw(row_values)[entry] if len(row_values) else 1.0
                w = raw(column_weights)[column] if len(column_weights) else 1.0
                constant, linear, square = coefficients(step, x, w)
                add_quadratics(sums, 0, y, constant, linear, square)
                if step >= CORRELATION:
                    add_first_order(sums, np.int64(0), x, y, w)
            a, b = query_sizes[query], raw(row_sizes)[row]
            scores[at] = similarity(sums, np.int64(0), a, b, step, finish)
            for lane in range(8):
                sums[lane] = 0.0
        for at in range(query_indptr[query], query_indptr[query + 1]):
            places[query_columns[at]] = 0

        out_indptr[query + 1] = keep_best(
            scores,
            ids,
            size,
            np.bool_(True),
            len(row_sizes),
            1.0,
            (k, floor, negative, power, ordered),
            raw(keys),
            raw(spots),
            raw(out_ids),
            raw(out_scores),
            out_indptr[query],
        )
