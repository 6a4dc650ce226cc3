"""Each user's items in the order of their times."""

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse
from nearkin.kernels.vectors import prefetch, raw

_AHEAD = 8


def time_order(indptr: Offsets, times: Floats) -> Codes:
    """The positions of each row's entries, the earliest first. Ties keep their order."""
    order = np.empty(len(times), np.int32)
    _time_order(indptr, times, order)
    return order


def steps_back(indptr: Offsets, times: Floats) -> Floats:
    """For each entry, how many of its row's entries are later."""
    steps = np.empty(len(times))
    _steps_back(indptr, times, time_order(indptr, times), steps)
    return steps


def windows(occurrences: Sparse, sequences: Sparse, after: Floats, before: Floats) -> Sparse:
    """For each row of occurrences, the items around them, as often as they occur.

    An occurrence is a row of `sequences`, with the position of one of its entries as the value. An
    item so many steps later weighs after[steps − 1] times its own value, and an earlier one alike.
    """
    size = len(occurrences.indices) * (len(after) + len(before))
    out = Sparse(np.zeros_like(occurrences.indptr), np.empty(size, np.int32), np.empty(size))
    _windows(*occurrences, *sequences, after, before, *out)
    return out


@kernel
def _time_order(indptr: Offsets, times: Floats, out: Codes) -> None:
    """Shell sort, since most rows are short and a kernel allocates nothing."""
    order = raw(out)
    for row in range(len(indptr) - 1):
        first, last, gap = indptr[row], indptr[row + 1], 1
        for at in range(first, last):
            order[at] = at
        while gap < (last - first) // 9:
            gap = 3 * gap + 1
        while gap:
            for at in range(first + gap, last):
                moved, to = order[at], at
                time = raw(times)[moved]
                while to - gap >= first:
                    other = order[to - gap]
                    if raw(times)[other] < time or (raw(times)[other] == time and other < moved):
                        break
                    order[to], to = other, to - gap
                order[to] = moved
            gap //= 3


@kernel
def _steps_back(indptr: Offsets, times: Floats, order: Codes, out: Floats) -> None:
    for row in range(len(indptr) - 1):
        last, later = indptr[row + 1] - 1, 0
        for at in range(last, indptr[row] - 1, -1):
            if at < last and times[order[at]] < times[order[at + 1]]:
                later = last - at
            out[order[at]] = later


@kernel
def _windows(
    indptr: Offsets,
    users: Codes,
    positions: Floats,
    sequence_indptr: Offsets,
    items: Codes,
    values: Floats,
    after: Floats,
    before: Floats,
    out_indptr: Offsets,
    out_items: Codes,
    out_values: Floats,
) -> None:
    end, bounds = 0, raw(sequence_indptr)
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            soon = min(at + _AHEAD, len(users) - 1)
            prefetch(bounds, users[soon])
            prefetch(raw(items), int(positions[soon]) - 8)
            prefetch(raw(items), int(positions[soon]) + 8)
            here = int(positions[at])
            first = max(bounds[users[at]], here - len(before))
            for other in range(first, min(bounds[users[at] + 1], here + len(after) + 1)):
                if other != here:
                    gap = abs(other - here) - 1
                    weight = raw(after)[gap] if other > here else raw(before)[gap]
                    raw(out_items)[end] = raw(items)[other]
                    raw(out_values)[end] = weight * raw(values)[other] if len(values) else weight
                    end += 1
        out_indptr[row + 1] = end
