"""Choosing the k best of many scores, with vector comparisons in place of a heap.

A candidate's key is its rounded score, with its id in the low bits. So last-bit noise cannot
separate equal scores, and among them the smaller id wins.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.kernels.jit import helper, inlined
from nearkin.kernels.sparse import Sparse
from nearkin.kernels.vectors import LANES, as_bits, at_least, bit_count, lowest_bit, raise_to

Pointer = Any

MOST_ORDERED = 2048  # Ordering in the kernel takes k² / LANES steps; NumPy sorts longer lists.
_ALL_BITS = -1
WITHOUT_SIGN = 2**63 - 1
_ID_BITS = 24  # Leaves 28 bits of a score. More ids than these bits can hold take more.
_NOISE_BITS = 8


class TopK(NamedTuple):
    """Keep the k largest scores above `floor`: by size if `negative`, else positive ones only.

    Kept scores are raised to `power`, and listed best first if `ordered`.
    """

    k: int
    floor: float = 0.0
    negative: bool = False
    power: float = 1.0
    ordered: bool = False


def room_for(size: int, n_queries: int) -> Sparse:
    """Blank rows for a kernel to fill."""
    return Sparse(np.zeros(n_queries + 1, np.int64), np.empty(size, np.int32), np.empty(size))


def finished(found: Sparse, top_k: TopK) -> Sparse:
    """The part of `found` that a kernel filled, with long lists put in order."""
    size = found.indptr.item(-1)
    if size == len(found.indices) and top_k.k <= MOST_ORDERED:
        return found
    ids, scores = found.indices[:size], found.values[:size]
    if top_k.ordered and top_k.k > MOST_ORDERED:
        rounded = (np.abs(scores).view(np.int64) + (1 << _ID_BITS - 1)) >> _ID_BITS
        order = np.lexsort((ids, -rounded, found.row_of_entries()))
        ids, scores = ids[order], np.copysign((rounded << _ID_BITS).view(np.float64), scores)[order]
    return Sparse(found.indptr, ids, scores)


@inlined
def id_mask_for(width: int) -> int:
    id_bits = _ID_BITS
    while width >> id_bits:
        id_bits += 1
    return (1 << id_bits) - 1


@inlined
def key_of(bits: int, number: int, id_mask: int) -> int:
    """The key of a positive score, given as its bits, and an id."""
    return (bits + (id_mask >> 1) | id_mask) - number


@helper
def _count(numbers: Pointer, size: int, cut: int) -> int:
    total = 0
    for at in range(0, size, LANES):
        total += bit_count(at_least(numbers, at, _ALL_BITS, cut))
    return total


@helper
def _cut(numbers: Pointer, size: int, least: int, most: int) -> int:
    """A value that at least `least` of the numbers reach, and if it can be, at most `most`."""
    low = high = numbers[0]
    for at in range(size):
        low, high = min(low, numbers[at]), max(high, numbers[at])
    while low < high:
        middle = high - ((high - low) >> 1)
        reach = _count(numbers, size, middle)
        low = middle if reach >= least else low
        high = high if reach >= least else middle - 1
        if least <= reach <= most:
            break
    return low  # type: ignore[no-any-return]


@helper
def choose(
    scores: Pointer,
    ids: Pointer,
    size: int,
    listed: bool,
    width: int,
    k: int,
    floor: float,
    negative: bool,
    keys: Pointer,
    spots: Pointer,
) -> int:
    """Put the positions of the k best scores into `spots`, and their keys into `keys`.

    A candidate's id, which is below `width`, is in `ids` if `listed`, and else is its position.
    Returns how many were chosen.
    """
    bits = as_bits(scores)
    keep = WITHOUT_SIGN if negative else _ALL_BITS
    id_mask = id_mask_for(width)
    scores[size] = floor
    cut = bits[size] + 1
    for lane in range(LANES):
        bits[size + lane] = 0

    # Deal the scores into groups. The k-th largest group maximum is reached by k scores or more.
    groups = (2 * k + LANES - 1) // LANES * LANES
    if size > 2 * groups:
        for group in range(groups):
            keys[group] = 0
        group = 0
        for at in range(0, size, LANES):
            raise_to(keys, group, bits, at, keep)
            group = group + LANES if group + LANES < groups else 0
        cut = max(cut, _cut(keys, groups, k, k + (k >> 3)) - id_mask)

    count = 0
    for at in range(0, size, LANES):
        passed = at_least(bits, at, keep, cut)
        while passed:
            spots[count] = at + lowest_bit(passed)
            passed &= passed - 1
            count += 1
    for at in range(count):
        spot = spots[at]
        keys[at] = key_of(bits[spot] & keep, ids[spot] if listed else spot, id_mask)
    if count <= k:
        return count

    for lane in range(LANES):
        keys[count + lane] = 0
    cut = _cut(keys, count, k, k)
    kept = 0
    for at in range(count):
        key = keys[at]
        keys[kept], spots[kept] = key, spots[at]
        kept += key >= cut
    return kept


@helper
def keep_best(
    scores: Pointer,
    ids: Pointer,
    size: int,
    listed: bool,
    width: int,
    scale: float,
    top_k: tuple[int, float, bool, float, bool],
    keys: Pointer,
    spots: Pointer,
    out_ids: Pointer,
    out_scores: Pointer,
    start: int,
) -> int:
    """Append the best of scale · scores to the output at `start`; return its new end."""
    k, floor, negative, power, ordered = top_k
    if scale <= 0:
        return start
    count: int = choose(scores, ids, size, listed, width, k, floor / scale, negative, keys, spots)
    ordered = ordered and k <= MOST_ORDERED
    for lane in range(LANES):
        keys[count + lane] = 0
    out_bits = as_bits(out_scores)
    for at in range(count):
        to = start + (_count(keys, count, keys[at]) - 1 if ordered else at)
        spot = spots[at]
        score = scores[spot] * scale
        out_ids[to] = ids[spot] if listed else spot
        out_scores[to] = score if power == 1 else np.copysign(abs(score) ** power, score)
        # A perfect match is 1, not 1.0000000000000002.
        out_bits[to] = out_bits[to] + (1 << _NOISE_BITS - 1) >> _NOISE_BITS << _NOISE_BITS
    if ordered:  # Scores that tie must not appear to rise.
        for at in range(start + 1, start + count):
            if abs(out_scores[at]) > abs(out_scores[at - 1]):
                out_scores[at] = np.copysign(out_scores[at - 1], out_scores[at])
    return start + count
