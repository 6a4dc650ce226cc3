"""The best dot products between dense rows of small whole numbers, for many queries at a time.

Scattering costs a step for each pair of rows that share a column. A panel holds the queries side
by side as bytes, so one vector step for each entry of a row serves them all.
"""

import numpy as np

from nearkin.kernels.jit import helper, kernel
from nearkin.kernels.scratch import aligned_zeros, scratch
from nearkin.kernels.select import Pointer, TopK, choose, finished, keep_best, room_for
from nearkin.kernels.sparse import Bytes, Codes, Floats, Offsets, Singles, Sparse
from nearkin.kernels.vectors import LANES, PANEL, add_panel_rows, lowest_bit, raw, reaching

LARGEST = 15  # The product of two values must fit a byte.
_SMALLEST = 1e-37
_MARGIN = 1 - 1e-6  # Covers the rounding of single precision.


def best_in_panel(
    rows: Sparse, width: int, largest: int, start: int, scales: Floats, factors: Floats, top_k: TopK
) -> Sparse:
    """`best_dots` for up to PANEL rows from `start` on, one for each of `scales`, with the others.

    The rows' values are bytes up to `largest`, and no dot product may reach 2²⁴.
    """
    found, room = room_for(len(scales) * top_k.k, len(scales)), min(3 * top_k.k, rows.n_rows) + 32
    entries = rows.indptr[start + len(scales)] - rows.indptr[start]
    shortlists = (np.empty((PANEL, room + LANES), kind) for kind in (np.int32, np.float64))
    _best_in_panel(
        *rows,
        start,
        65535 // largest**2,
        scales,
        factors,
        *top_k,
        np.zeros(width, np.int32),
        aligned_zeros((min(entries, width) + 1) * PANEL, np.uint8),
        aligned_zeros(PANEL, np.float32),
        np.full(PANEL, _SMALLEST, np.float32),
        np.zeros(PANEL, np.int64),
        *shortlists,
        *scratch(room)[3:],
        *found,
    )
    return finished(found, top_k)


@helper
def _shorten(
    scores: Pointer, ids: Pointer, size: int, width: int, k: int, keys: Pointer, spots: Pointer
) -> float:
    """Move the k best to the front, and return the lowest of their scores."""
    lowest = np.inf
    yes, no = np.bool_(True), np.bool_(False)
    for at in range(choose(scores, ids, size, yes, width, k, 0.0, no, keys, spots)):
        scores[at], ids[at] = scores[spots[at]], ids[spots[at]]
        lowest = min(lowest, scores[at])
    return lowest


@kernel
def _best_in_panel(
    row_indptr: Offsets,
    row_columns: Codes,
    row_values: Bytes,
    start: int,
    run: int,
    scales: Floats,
    factors: Floats,
    k: int,
    floor: float,
    negative: bool,
    power: float,
    ordered: bool,
    column_slots: Codes,
    panel: Bytes,
    lane_sums: Singles,
    lane_floors: Singles,
    lane_sizes: Offsets,
    lane_ids: Codes,
    lane_scores: Floats,
    keys: Offsets,
    spots: Codes,
    out_indptr: Offsets,
    out_ids: Codes,
    out_scores: Floats,
) -> None:
    indptr, columns, values = raw(row_indptr), raw(row_columns), raw(row_values)
    sums, floors, sizes = raw(lane_sums), raw(lane_floors), raw(lane_sizes)
    width, stride = len(factors), lane_ids.shape[1]
    # Columns that no query has all share slot 0, which keeps the panel in the cache.
    slots, taken = raw(column_slots), 0
    for lane in range(len(scales)):
        byte = lane % (PANEL // 2) * 2 + lane // (PANEL // 2)
        for at in range(indptr[start + lane], indptr[start + lane + 1]):
            if not slots[columns[at]]:
                taken += 1
                slots[columns[at]] = taken
            raw(panel)[slots[columns[at]] * PANEL + byte] = values[at]

    # Each query keeps a shortlist of the rows that reach its k-th best score so far.
    for row in range(width):
        for lane in range(PANEL):
            sums[lane] = 0.0
        at, last = indptr[row], indptr[row + 1]
        while at < last:
            add_panel_rows(sums, raw(panel), slots, columns, values, at, min(at + run, last))
            at += run
        factor = raw(factors)[row]
        for first in range(0, PANEL, 64):
            lanes = reaching(sums, floors, first, np.float32(factor))
            while lanes:
                lane = first + lowest_bit(lanes)
                lanes &= lanes - 1
                to = lane * stride + sizes[lane]
                raw(lane_ids)[to], raw(lane_scores)[to] = row, sums[lane] * factor
                sizes[lane] += row != start + lane
                if sizes[lane] + LANES == stride:
                    scores, ids = raw(lane_scores[lane]), raw(lane_ids[lane])
                    lowest = _shorten(scores, ids, sizes[lane], width, k, raw(keys), raw(spots))
                    sizes[lane], floors[lane] = k, lowest * _MARGIN

    for lane in range(len(scales)):
        out_indptr[lane + 1] = keep_best(
            raw(lane_scores[lane]),
            raw(lane_ids[lane]),
            sizes[lane],
            np.bool_(True),
            width,
            scales[lane],
            (k, floor, negative, power, ordered),
            raw(keys),
            raw(spots),
            raw(out_ids),
            raw(out_scores),
            out_indptr[lane],
        )
