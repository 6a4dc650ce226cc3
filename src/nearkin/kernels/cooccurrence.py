"""How strongly items occur together in groups, such as baskets or users' histories."""

import numpy as np

from nearkin.kernels.dots import work_of
from nearkin.kernels.jit import kernel
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import room_for
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse
from nearkin.kernels.vectors import raw

HALF_SUPPORT = 20.0  # The support at which a similarity is half of its cosine.
_LONE = 0.9  # The share of the support that is ignored where it comes from one person.

# An item's cells: Σ weight · x · y, the groups and the people behind it, and the latest of those.
_SUM, _GROUPS, _PEOPLE, _LATEST, _CELLS = range(5)


def partners(
    queries: Sparse,
    own: Codes,
    groups: Sparse,
    owners: Codes,
    scales: Floats,
    min_groups: int,
    min_people: int,
) -> Sparse:
    """For each item of `own`, all other items that share enough groups and people with it.

    A query lists the item's groups in order, with weight · x as values. Values are not negative,
    and the groups of one of the `owners` are adjacent. With W = Σ weight · x · y and the support
    s = W · (1 − 0.9 / people), a pair scores W · scales[i] · scales[j] · s / (s + 20).
    """
    width = len(scales)
    found = room_for(int(np.minimum(work_of(queries, groups), width).sum()), len(own))
    room = scratch(width, _CELLS)
    _partners(
        *queries, own, *groups, owners, scales, min_groups, min_people, room.sums, room.ids, *found
    )
    size = found.indptr.item(-1)
    return Sparse(found.indptr, found.indices[:size], found.values[:size])


@kernel
def _partners(
    query_indptr: Offsets,
    query_groups: Codes,
    query_values: Floats,
    own: Codes,
    group_indptr: Offsets,
    group_items: Codes,
    group_values: Floats,
    owners: Codes,
    scales: Floats,
    min_groups: int,
    min_people: int,
    scratch_cells: Floats,
    scratch_ids: Codes,
    out_indptr: Offsets,
    out_items: Codes,
    out_scores: Floats,
) -> None:
    cells, touched = raw(scratch_cells), raw(scratch_ids)
    items, ys, valued = raw(group_items), raw(group_values), len(group_values) > 0
    end = 0
    for query in range(len(own)):
        size = 0
        for at in range(query_indptr[query], query_indptr[query + 1]):
            group, x = raw(query_groups)[at], raw(query_values)[at]
            if x == 0:
                continue
            owner = raw(owners)[group] + 1.0
            for entry in range(raw(group_indptr)[group], raw(group_indptr)[group + 1]):
                y = ys[entry] if valued else 1.0
                if y == 0:
                    continue
                cell = np.int64(items[entry]) * _CELLS
                touched[size] = items[entry]
                size += cells[cell + _GROUPS] == 0
                cells[cell + _SUM] += x * y
                cells[cell + _GROUPS] += 1.0
                cells[cell + _PEOPLE] += cells[cell + _LATEST] != owner
                cells[cell + _LATEST] = owner
        for at in range(size):
            item = touched[at]
            cell = np.int64(item) * _CELLS
            total, people = cells[cell + _SUM], cells[cell + _PEOPLE]
            if item != own[query] and cells[cell + _GROUPS] >= min_groups and people >= min_people:
                support = total * (1 - _LONE / people)
                cosine = total * raw(scales)[own[query]] * raw(scales)[item]
                raw(out_items)[end] = item
                raw(out_scores)[end] = cosine * support / (support + HALF_SUPPORT)
                end += 1
            for offset in range(_CELLS):
                cells[cell + offset] = 0.0
        out_indptr[query + 1] = end
