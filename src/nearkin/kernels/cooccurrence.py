"""How strongly items occur together in groups, such as baskets or users' histories."""

import numpy as np

from nearkin.kernels.dots import look_ahead, query_work, work_of
from nearkin.kernels.jit import kernel
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import room_for
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse
from nearkin.kernels.vectors import raw

_HALF_SUPPORT = 20.0  # The support at which a similarity is half of its cosine.
_LONE = 0.9  # The share of the support that is ignored where it comes from one person.

_SCAN_SHARE = 2.0  # With this many steps for each item, reading all of them beats tracking some.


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

    A query lists the item's groups in order, with weight · x as values. Values are from 0 to 1,
    and the groups of one of the `owners` are adjacent. With no owners, each is a person of its own.
    With W = Σ weight · x · y and the support s = W · (1 − 0.9 / people),
    a pair scores W · scales[i] · scales[j] · s / (s + 20).
    """
    width = len(scales)
    found = room_for(int(np.minimum(work_of(queries, groups), width).sum()), len(own))
    room = scratch(width, 4)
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
    """Item j has the cells 2j and 2j + 1 of `sums`, for W and for its groups.

    In `people`, those count the owners, and hold the latest of them.
    """
    width = len(scales)
    sums, people, touched = raw(scratch_cells), raw(scratch_cells[2 * width :]), raw(scratch_ids)
    indptr, groups, starts = raw(query_indptr), raw(query_groups), raw(group_indptr)
    items, ys, valued = raw(group_items), raw(group_values), len(group_values) > 0
    end = 0
    for query in range(len(own)):
        tracked = query_work(indptr, groups, starts, query) < _SCAN_SHARE * width
        size = 0 if tracked else width
        for at in range(indptr[query], indptr[query + 1]):
            look_ahead(groups, at, len(query_groups) - 1, starts, items, ys, valued)
            group, x = groups[at], raw(query_values)[at]
            first, last = starts[group], starts[group + 1] if x else 0
            for entry in range(first, last if tracked else 0):
                touched[size] = items[entry]
                size += (sums[2 * items[entry] + 1] == 0) & (ys[entry] > 0 if valued else True)
            if valued:
                for entry in range(first, last):
                    cell, y = 2 * items[entry], ys[entry]
                    sums[cell], sums[cell + 1] = sums[cell] + x * y, sums[cell + 1] + np.ceil(y)
            else:
                for entry in range(first, last):
                    cell = 2 * items[entry]
                    sums[cell], sums[cell + 1] = sums[cell] + x, sums[cell + 1] + 1.0
            for entry in range(first, last if len(owners) else 0):
                cell, owner = 2 * items[entry], raw(owners)[group] + 1.0
                people[cell] += people[cell + 1] != owner
                people[cell + 1] = owner
        scale = raw(scales)[own[query]] if own[query] >= 0 else 0.0
        for at in range(size):
            item = touched[at] if tracked else at
            total, count = sums[2 * item], sums[2 * item + 1]
            sums[2 * item] = sums[2 * item + 1] = 0.0
            persons = count
            if len(owners):
                persons = people[2 * item]
                people[2 * item] = people[2 * item + 1] = 0.0
            if item != own[query] and count >= min_groups and persons >= min_people:
                support = total * (persons - _LONE)  # Times the persons, which spares a division.
                share = support / (support + _HALF_SUPPORT * persons)
                raw(out_items)[end] = item
                raw(out_scores)[end] = total * scale * raw(scales)[item] * share
                end += 1
        out_indptr[query + 1] = end
