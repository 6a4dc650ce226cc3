"""Weighing what neighbors have to offer: the sums behind a predicted rating."""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import WITHOUT_SIGN, choose, id_mask_for, key_of
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse
from nearkin.kernels.vectors import as_bits, prefetch, raw


class WeightedSums(NamedTuple):
    """For each target: Σ s · offer, Σ |s|, and the number of neighbors in those sums."""

    weighted: Floats
    weight: Floats
    support: Codes


def weigh(neighbors: Sparse, targets: Sparse, offers: Sparse, width: int, k: int) -> WeightedSums:
    """For each row's targets t, weigh offers[t] from the k nearest of the row's neighbors."""
    size = len(targets.indices)
    out = WeightedSums(np.empty(size), np.empty(size), np.empty(size, np.int32))
    _weigh(*neighbors, targets.indptr, targets.indices, *offers, k, *scratch(width), *out)
    return out


def weigh_all(neighbors: Sparse, offers: Sparse, width: int, k: int) -> WeightedSums:
    """`weigh` for one row and all `width` targets, where offers[b] are those of neighbor b.

    Neighbors are taken nearest first, and a target is passed over once it has k. So number the
    targets from the rarest up: then less and less of each neighbor's offers is read.
    """
    room, count = scratch(offers.n_rows), len(neighbors.indices)
    _keys(neighbors.indices, neighbors.values, offers.n_rows, room.scores, room.keys)
    room.keys[:count].sort()
    sums, offered = np.zeros((width, 2)), np.zeros(width, np.int32)
    _weigh_all(room.keys[:count], room.scores, *offers, k, sums, offered)
    return WeightedSums(sums[:, 0], sums[:, 1], np.minimum(offered, k))


def chosen(neighbors: Sparse, offers: Sparse, width: int, k: int) -> tuple[Codes, Floats]:
    """The entries of one row of offers that `weigh` uses, and their similarities."""
    target = Sparse(np.array([0, 1], np.int64), np.zeros(1, np.int32))
    support = weigh(neighbors, target, offers, width, k).support[0]
    room = scratch(width)
    spots = room.spots[:support].copy()
    return spots, room.scores[spots]


def count_common(queries: Sparse, neighbors: Sparse, rows: Sparse, width: int) -> Codes:
    """How many of `width` columns each query shares with each of its neighbors."""
    out = np.empty(len(neighbors.indices), np.int32)
    _count_common(*queries[:2], *neighbors[:2], *rows[:2], scratch(width).sums, out)
    return out


@kernel
def _weigh(
    neighbor_indptr: Offsets,
    neighbor_ids: Codes,
    similarities: Floats,
    target_indptr: Offsets,
    targets: Codes,
    offer_indptr: Offsets,
    offer_ids: Codes,
    offer_values: Floats,
    k: int,
    scratch_sums: Floats,
    scratch_scores: Floats,
    ids: Codes,
    keys: Offsets,
    scratch_spots: Codes,
    out_weighted: Floats,
    out_weight: Floats,
    out_support: Codes,
) -> None:
    by_id, scores, spots = raw(scratch_sums), raw(scratch_scores), raw(scratch_spots)
    for row in range(len(neighbor_indptr) - 1):
        for at in range(neighbor_indptr[row], neighbor_indptr[row + 1]):
            by_id[raw(neighbor_ids)[at]] = raw(similarities)[at]
        for at in range(target_indptr[row], target_indptr[row + 1]):
            first = raw(offer_indptr)[targets[at]]
            size = raw(offer_indptr)[targets[at] + 1] - first
            for offer in range(size):
                scores[offer] = by_id[raw(offer_ids)[first + offer]]
            # Offers are in order of id, so their positions break ties as their ids would.
            no, yes = np.bool_(False), np.bool_(True)
            count = choose(scores, raw(ids), size, no, size, k, 0.0, yes, raw(keys), spots)
            weighted = weight = 0.0
            for each in range(count):
                weighted += scores[spots[each]] * raw(offer_values)[first + spots[each]]
                weight += abs(scores[spots[each]])
            out_weighted[at], out_weight[at], out_support[at] = weighted, weight, count
        for at in range(neighbor_indptr[row], neighbor_indptr[row + 1]):
            by_id[raw(neighbor_ids)[at]] = 0.0


@kernel
def _keys(ids: Codes, similarities: Floats, width: int, by_id: Floats, out: Offsets) -> None:
    id_mask = id_mask_for(width)
    for at in range(len(ids)):
        raw(by_id)[ids[at]] = similarities[at]
        out[at] = key_of(as_bits(raw(similarities))[at] & WITHOUT_SIGN, ids[at], id_mask)


@kernel
def _weigh_all(
    keys: Offsets,
    similarities: Floats,
    offer_indptr: Offsets,
    offer_targets: Codes,
    offer_values: Floats,
    k: int,
    out_sums: Floats,
    out_offered: Codes,
) -> None:
    indptr, targets, values = raw(offer_indptr), raw(offer_targets), raw(offer_values)
    sums, offered = raw(out_sums), raw(out_offered)
    id_mask, open_targets = id_mask_for(len(offer_indptr) - 1), len(out_offered)
    for place in range(len(keys) - 1, -1, -1):
        later = ~raw(keys)[max(place - 16, 0)] & id_mask
        prefetch(indptr, later)
        prefetch(raw(similarities), later)
        soon = indptr[~raw(keys)[max(place - 8, 0)] & id_mask]
        for step in range(0, 64, 16):
            prefetch(targets, soon + step)
            prefetch(values, soon + step)
            prefetch(values, soon + step + 8)
        neighbor = ~raw(keys)[place] & id_mask
        similarity = raw(similarities)[neighbor]
        for at in range(indptr[neighbor], indptr[neighbor + 1]):
            target = targets[at]
            if target >= open_targets:
                break
            weight = similarity * (offered[target] < k)
            offered[target] += 1
            sums[2 * target] += weight * values[at]
            sums[2 * target + 1] += abs(weight)
        while open_targets and offered[open_targets - 1] >= k:
            open_targets -= 1


@kernel
def _count_common(
    query_indptr: Offsets,
    query_columns: Codes,
    neighbor_indptr: Offsets,
    neighbor_ids: Codes,
    row_indptr: Offsets,
    row_columns: Codes,
    marks: Floats,
    out: Codes,
) -> None:
    for query in range(len(query_indptr) - 1):
        for at in range(query_indptr[query], query_indptr[query + 1]):
            marks[query_columns[at]] = 1.0
        for at in range(neighbor_indptr[query], neighbor_indptr[query + 1]):
            shared = 0
            for entry in range(row_indptr[neighbor_ids[at]], row_indptr[neighbor_ids[at] + 1]):
                shared += raw(marks)[raw(row_columns)[entry]] != 0
            out[at] = shared
        for at in range(query_indptr[query], query_indptr[query + 1]):
            marks[query_columns[at]] = 0.0
