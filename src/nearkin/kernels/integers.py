"""Values as bytes, and the best dot products between rows of them, summed as whole numbers.

This is `best_dots` with less than half of the memory traffic, and is just as exact.
"""

import numpy as np

from nearkin.kernels.dots import look_ahead, room_for_best
from nearkin.kernels.jit import kernel
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import TopK, finished, keep_best
from nearkin.kernels.sparse import Bytes, Codes, Floats, Offsets, Sparse
from nearkin.kernels.vectors import raw

_GLANCE = 1000  # So many values rule out most units.


def as_bytes(values: Floats) -> tuple[Bytes, float] | None:
    """The values as counts of a unit from 1 down to ⅛, or None if that would change any."""
    counts = np.empty(len(values), np.uint8)
    for unit in 1.0, 0.5, 0.25, 0.125:
        if _count_units(values[:_GLANCE], unit, counts) and _count_units(values, unit, counts):
            return counts, unit
    return None


def best_integer_dots(
    queries: Sparse, index: Sparse, start: int, scales: Floats, factors: Floats, top_k: TopK
) -> Sparse:
    """`best_dots` of the rows from `start` on with the others. No sum may reach 2³¹."""
    found, room = room_for_best(queries, index, top_k.k), scratch(len(factors))
    sums = room.sums.view(np.int32)
    _best_integer_dots(*queries, *index, start, scales, factors, *top_k, sums, *room[1:], *found)
    return finished(found, top_k)


@kernel
def _count_units(values: Floats, unit: float, out: Bytes) -> bool:
    misfits, per_unit = 0, 1 / unit
    for at in range(len(values)):
        count = raw(out)[at] = np.int32(min(max(raw(values)[at] * per_unit, 0.0), 255.0))
        misfits += count != raw(values)[at] * per_unit
    return misfits == 0


@kernel
def _best_integer_dots(
    query_indptr: Offsets,
    query_columns: Codes,
    query_values: Bytes,
    index_indptr: Offsets,
    index_rows: Codes,
    index_values: Bytes,
    start: int,
    scales: Floats,
    factors: Floats,
    k: int,
    floor: float,
    negative: bool,
    power: float,
    ordered: bool,
    scratch_sums: Codes,
    scratch_scores: Floats,
    ids: Codes,
    keys: Offsets,
    spots: Codes,
    out_indptr: Offsets,
    out_ids: Codes,
    out_scores: Floats,
) -> None:
    indptr, columns, postings = raw(query_indptr), raw(query_columns), raw(index_indptr)
    rows, ys = raw(index_rows), raw(index_values)
    sums, scores = raw(scratch_sums), raw(scratch_scores)
    width, valued = len(factors), len(index_values) > 0
    for query in range(len(scales)):
        for at in range(indptr[query], indptr[query + 1]):
            look_ahead(columns, at, len(query_columns) - 1, postings, rows, ys, valued)
            x = raw(query_values)[at] if valued else np.uint8(1)
            for entry in range(postings[columns[at]], postings[columns[at] + 1]):
                sums[rows[entry]] += x * ys[entry] if valued else x
        sums[start + query] = 0
        for row in range(width):
            scores[row] = sums[row] * raw(factors)[row]
            sums[row] = 0
        out_indptr[query + 1] = keep_best(
            scores,
            raw(ids),
            width,
            np.bool_(False),
            width,
            scales[query],
            (k, floor, negative, power, ordered),
            raw(keys),
            raw(spots),
            raw(out_ids),
            raw(out_scores),
            out_indptr[query],
        )
