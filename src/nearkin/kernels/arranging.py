"""Putting a list together: its pins first, and at most so many items of each group."""

from nearkin.kernels.jit import kernel
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import room_for
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse


def arranged(
    first: Sparse, then: Sparse, excluded: Sparse, n: int, width: int, groups: Sparse, limits: Codes
) -> Sparse:
    """For each row, n distinct items of `first` and after them of `then`.

    An item is passed over if the row excludes it, or if one of its `groups` is at its limit.
    Without limits there need be no groups.
    """
    found = room_for(len(first.indices) + len(then.indices), len(first.indptr) - 1)
    cells = scratch(width + len(limits)).sums
    _arranged(*first, *then, *excluded[:2], n, width, *groups[:2], limits, cells, *found)
    size = found.indptr.item(-1)
    return Sparse(found.indptr, found.indices[:size], found.values[:size])


@kernel
def _arranged(
    first_indptr: Offsets,
    first_items: Codes,
    first_scores: Floats,
    then_indptr: Offsets,
    then_items: Codes,
    then_scores: Floats,
    excluded_indptr: Offsets,
    excluded: Codes,
    n: int,
    width: int,
    group_indptr: Offsets,
    groups: Codes,
    limits: Codes,
    cells: Floats,
    out_indptr: Offsets,
    out_items: Codes,
    out_scores: Floats,
) -> None:
    """`cells` mark the items that are taken or excluded, and after those count each group."""
    end, capped = 0, len(limits) > 0
    for row in range(len(first_indptr) - 1):
        start, n_first = end, first_indptr[row + 1] - first_indptr[row]
        for at in range(excluded_indptr[row], excluded_indptr[row + 1]):
            cells[excluded[at]] = 1.0
        for step in range(n_first + then_indptr[row + 1] - then_indptr[row]):
            if end - start == n:
                break
            if step < n_first:
                at = first_indptr[row] + step
                item, score = first_items[at], first_scores[at]
            else:
                at = then_indptr[row] + step - n_first
                item, score = then_items[at], then_scores[at]
            low, high = (group_indptr[item], group_indptr[item + 1]) if capped else (0, 0)
            fits = cells[item] == 0
            for entry in range(low, high):
                fits &= cells[width + groups[entry]] < limits[groups[entry]]
            if fits:
                for entry in range(low, high):
                    cells[width + groups[entry]] += 1.0
                out_items[end], out_scores[end], cells[item] = item, score, 1.0
                end += 1
        for at in range(excluded_indptr[row], excluded_indptr[row + 1]):
            cells[excluded[at]] = 0.0
        for at in range(start, end):
            item = out_items[at]
            cells[item] = 0.0
            low, high = (group_indptr[item], group_indptr[item + 1]) if capped else (0, 0)
            for entry in range(low, high):
                cells[width + groups[entry]] = 0.0
        out_indptr[row + 1] = end
