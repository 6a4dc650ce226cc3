"""Keeping at most so many items of each group in a list."""

from nearkin.kernels.jit import kernel
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import room_for
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse


def within_caps(lists: Sparse, n: int, groups: Sparse, limits: Codes) -> Sparse:
    """Each row's first n entries, passing over an item if one of its `groups` is full."""
    kept = room_for(len(lists.indices), lists.n_rows)
    _within_caps(*lists, n, *groups[:2], limits, scratch(len(limits)).sums, *kept)
    size = kept.indptr.item(-1)
    return Sparse(kept.indptr, kept.indices[:size], kept.values[:size])


@kernel
def _within_caps(
    indptr: Offsets,
    items: Codes,
    scores: Floats,
    n: int,
    group_indptr: Offsets,
    groups: Codes,
    limits: Codes,
    counts: Floats,
    out_indptr: Offsets,
    out_items: Codes,
    out_scores: Floats,
) -> None:
    end = 0
    for row in range(len(indptr) - 1):
        start = end
        for at in range(indptr[row], indptr[row + 1]):
            if end - start == n:
                break
            item, fits = items[at], True
            for entry in range(group_indptr[item], group_indptr[item + 1]):
                fits &= counts[groups[entry]] < limits[groups[entry]]
            if fits:
                for entry in range(group_indptr[item], group_indptr[item + 1]):
                    counts[groups[entry]] += 1.0
                out_items[end], out_scores[end] = item, scores[at]
                end += 1
        for at in range(start, end):
            for entry in range(group_indptr[out_items[at]], group_indptr[out_items[at] + 1]):
                counts[groups[entry]] = 0.0
        out_indptr[row + 1] = end
