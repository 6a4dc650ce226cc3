"""What each source, an item of a history or a neighbor, gives to each entry of a list.

`lists` and `sources` have a row for each query. A result has a row for each entry of `lists`, which
holds a number for each of that query's sources.
"""

import numpy as np

from nearkin.kernels.dots import NOTHING
from nearkin.kernels.jit import helper, inlined, kernel
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import Pointer
from nearkin.kernels.sparse import Codes, Floats, Mask, Offsets, Sparse
from nearkin.kernels.vectors import raw

_TRIES = 8  # Of the best sources, to find two that enough people stand behind.
_RUNNER_UP = 1 / 3  # A second source is named if it gives this share of what the first does.


def matrix_entries(
    sources: Sparse, matrix: Sparse, lists: Sparse, width: int, size: int, missing: float = 0.0
) -> Floats:
    """matrix[source, item]. A list holds an item once at most, and may hold -1."""
    out, room = np.empty(size), scratch(max(width, len(lists.indices)))
    places = room.sums.view(np.int32)
    _matrix_entries(*sources[:2], *matrix, *lists[:2], missing, places, room.keys, out)
    return out


def shared_weights(voters: Sparse, histories: Sparse, pairs: Sparse, width: int) -> Floats:
    """For each item of each history, the summed weights of that row's voters who have it too."""
    out = np.zeros(len(histories.indices))
    _shared_weights(*voters, *histories[:2], *pairs, scratch(width).sums, out)
    return out


def leading(
    contributions: Sparse,
    groups: Codes,
    items: Codes,
    users_of: Sparse,
    people: int,
    timed: Sparse = NOTHING,
) -> Offsets:
    """For each entry, the positions of the two sources to name, or -1.

    They add most among those of the highest group // 8, are both of one group above 0, and share
    at least `people` users with the entry's item. With `timed`, the pairs with their times, only
    users who chose the item after the source count.
    """
    out = np.full((len(items), 2), -1, np.int64)
    indptr, sources, values = contributions
    _leading(indptr, sources, values.copy(), groups, items, *users_of[:2], *timed, people, out)
    return out


def supported(histories: Sparse, lists: Sparse, users_of: Sparse, people: int) -> Mask:
    """Which entries share at least `people` users with some item of their history."""
    out = np.zeros(len(lists.indices), np.bool_)
    _supported(*histories[:2], *lists[:2], *users_of[:2], *NOTHING, people, out)
    return out


@inlined
def _first_at_least(numbers: Pointer, low: int, high: int, wanted: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if numbers[middle] < wanted else (low, middle)
    return low


@helper
def _share(
    indptr: Pointer,
    users: Pointer,
    a: int,
    b: int,
    people: int,
    starts: Offsets,
    items: Codes,
    times: Floats,
) -> bool:
    """Whether so many users are in both sorted rows, and if there are times, chose b after a."""
    earlier, later = a, b
    if indptr[a + 1] - indptr[a] > indptr[b + 1] - indptr[b]:
        a, b = b, a
    low, end = indptr[b], indptr[b + 1]
    for at in range(indptr[a], indptr[a + 1]):
        step, high = 1, low
        while high < end and users[high] < users[at]:
            low, high, step = high + 1, min(high + step, end), 2 * step
        low = _first_at_least(users, low, high, users[at])
        counts = low < end and users[low] == users[at]
        if counts and len(times):
            row = raw(items), starts[users[at]], starts[users[at] + 1]
            counts = times[_first_at_least(*row, later)] > times[_first_at_least(*row, earlier)]
        people -= counts
        if people <= 0 or low == end:
            break
    return people <= 0


@kernel
def _matrix_entries(
    source_indptr: Offsets,
    sources: Codes,
    indptr: Offsets,
    columns: Codes,
    values: Floats,
    list_indptr: Offsets,
    items: Codes,
    missing: float,
    places: Codes,
    spots: Offsets,
    out: Floats,
) -> None:
    start = 0
    for query in range(len(list_indptr) - 1):
        first, last = list_indptr[query], list_indptr[query + 1]
        count = source_indptr[query + 1] - source_indptr[query]
        for entry in range(first, last):
            if items[entry] >= 0:
                places[items[entry]] = entry - first + 1
        for source in range(count if last > first else 0):
            row = sources[source_indptr[query] + source]
            for place in range(last - first + 1):
                raw(spots)[place] = -1
            # Items outside the list all go to place 0, which spares a branch.
            for at in range(indptr[row], indptr[row + 1]):
                raw(spots)[raw(places)[raw(columns)[at]]] = at
            for place in range(last - first):
                at = raw(spots)[place + 1]
                value = raw(values)[max(at, 0)] if len(values) else 1.0
                raw(out)[start + place * count + source] = missing if at < 0 else value
        for entry in range(first, last):
            if items[entry] >= 0:
                places[items[entry]] = 0
        start += count * (last - first)


@kernel
def _shared_weights(
    voter_indptr: Offsets,
    voters: Codes,
    weights: Floats,
    history_indptr: Offsets,
    history_items: Codes,
    indptr: Offsets,
    columns: Codes,
    values: Floats,
    sums: Floats,
    out: Floats,
) -> None:
    for row in range(len(voter_indptr) - 1):
        for voter in range(voter_indptr[row], voter_indptr[row + 1]):
            weight = weights[voter] if len(weights) else 1.0
            for at in range(indptr[voters[voter]], indptr[voters[voter] + 1]):
                raw(sums)[raw(columns)[at]] += weight * (len(values) == 0 or raw(values)[at] > 0)
        for at in range(history_indptr[row], history_indptr[row + 1]):
            out[at] = sums[history_items[at]]
        for voter in range(voter_indptr[row], voter_indptr[row + 1]):
            for at in range(indptr[voters[voter]], indptr[voters[voter] + 1]):
                raw(sums)[raw(columns)[at]] = 0.0


@kernel
def _leading(
    indptr: Offsets,
    sources: Codes,
    values: Floats,
    groups: Codes,
    items: Codes,
    user_indptr: Offsets,
    users: Codes,
    pair_indptr: Offsets,
    pair_items: Codes,
    times: Floats,
    people: int,
    out: Offsets,
) -> None:
    for entry in range(len(items)):
        item, group, least, named = np.int64(items[entry]), 0, 0.0, 0
        for _ in range(_TRIES):
            best, rank, most = -1, 0, least
            for at in range(indptr[entry], indptr[entry + 1]):
                value, its_group = raw(values)[at], raw(groups)[at]
                if value > least and (its_group == group if named else its_group > 0):
                    # Rounding must not choose between equals.
                    ahead = its_group >> 3 == rank and value > most * (1 + 1e-6)
                    if best < 0 or ahead or its_group >> 3 > rank:
                        best, rank, most = at, its_group >> 3, value
            if best < 0:
                break
            values[best], source = 0.0, np.int64(sources[best])
            if source != item and _share(
                raw(user_indptr), raw(users), source, item, people, pair_indptr, pair_items, times
            ):
                out[entry, named] = best
                group, least, named = groups[best], _RUNNER_UP * most, named + 1
                if named == 2:
                    break


@kernel
def _supported(
    history_indptr: Offsets,
    history_items: Codes,
    list_indptr: Offsets,
    items: Codes,
    user_indptr: Offsets,
    users: Codes,
    pair_indptr: Offsets,
    pair_items: Codes,
    times: Floats,
    people: int,
    out: Mask,
) -> None:
    for query in range(len(list_indptr) - 1):
        for entry in range(list_indptr[query], list_indptr[query + 1]):
            item = np.int64(items[entry])
            if item >= len(user_indptr) - 1 or user_indptr[item + 1] - user_indptr[item] < people:
                continue
            for at in range(history_indptr[query], history_indptr[query + 1]):
                if _share(
                    raw(user_indptr),
                    raw(users),
                    np.int64(history_items[at]),
                    item,
                    people,
                    pair_indptr,
                    pair_items,
                    times,
                ):
                    out[entry] = True
                    break
