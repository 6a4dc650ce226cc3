"""From rows in any order to one entry for each (user, item) pair.

Each row becomes a 64-bit key: the low bits of its user, its item, and its own position. Keys are
dealt into blocks by the user's high bits, so sorting each block sorts all rows.
"""

from typing import NamedTuple

import numpy as np

from nearkin.kernels import threads
from nearkin.kernels.jit import kernel
from nearkin.kernels.sparse import ONES, Codes, Floats, Offsets, offsets

_BLOCK_ROWS = 1 << 19


class Merged(NamedTuple):
    """The pairs that are left, by user and then by item."""

    lengths: Offsets  # Pairs of each user.
    keys: Offsets  # For each pair, item << 32 | the position of its latest row.
    totals: Floats  # Each pair's quantity, for events.
    rows_used: int  # Rows that belong to these pairs.
    rows_with_user: int


def merged(
    user: Codes, item: Codes, n_users: int, n_items: int, time: Floats, quantity: Floats | None
) -> Merged:
    """Merge repeated pairs, leaving out rows whose user is -1.

    `time` may be empty. With `quantity` (empty for ones), pairs that net to nothing are dropped.
    """
    row_bits, item_bits = len(user).bit_length(), n_items.bit_length()
    users_per_block = n_users * _BLOCK_ROWS // max(len(user), 1)
    user_bits = min(63 - row_bits - item_bits, min(users_per_block, n_users).bit_length())
    sizes = np.zeros((n_users >> user_bits) + 1, np.int64)
    _count_blocks(user, user_bits, sizes)
    starts = offsets(sizes)
    keys = np.empty(starts[-1], np.int64)
    _deal(user, item, user_bits, item_bits, row_bits, starts[:-1].copy(), keys)

    def sort(block: int, _: int) -> None:
        keys[starts[block] : starts[block + 1]].sort()

    threads.run(sort, threads.spans(len(sizes), 1), threads.all_cores(), "Sorting")
    lengths = np.zeros(n_users, np.int64)
    totals = ONES if quantity is None else np.empty(len(keys))
    amounts = ONES if quantity is None else quantity
    bits = user_bits, item_bits, row_bits
    count, rows_used = _merge(keys, starts, *bits, time, amounts, lengths, totals)
    return Merged(lengths, keys[:count], totals[:count], rows_used, len(keys))


@kernel
def _count_blocks(user: Codes, user_bits: int, sizes: Offsets) -> None:
    for row in range(len(user)):
        if user[row] >= 0:
            sizes[user[row] >> user_bits] += 1


@kernel
def _deal(
    user: Codes,
    item: Codes,
    user_bits: int,
    item_bits: int,
    row_bits: int,
    cursors: Offsets,
    keys: Offsets,
) -> None:
    for row in range(len(user)):
        if user[row] >= 0:
            block, low = user[row] >> user_bits, user[row] & ((1 << user_bits) - 1)
            keys[cursors[block]] = (low << item_bits | item[row]) << row_bits | row
            cursors[block] += 1


@kernel
def _merge(
    keys: Offsets,
    starts: Offsets,
    user_bits: int,
    item_bits: int,
    row_bits: int,
    time: Floats,
    quantity: Floats,
    lengths: Offsets,
    totals: Floats,
) -> tuple[int, int]:
    """Overwrite the front of `keys` with the pairs; return their number and that of their rows."""
    count = rows_used = 0
    row_mask = (1 << row_bits) - 1
    for block in range(len(starts) - 1):
        at, end = starts[block], starts[block + 1]
        while at < end:
            first, pair, latest = at, keys[at] >> row_bits, keys[at] & row_mask
            total = turnover = 0.0
            while at < end and keys[at] >> row_bits == pair:
                row = keys[at] & row_mask
                if at > first and (len(time) == 0 or time[row] >= time[latest]):
                    latest = row
                amount = quantity[row] if len(quantity) else 1.0
                total += amount
                turnover += abs(amount)
                at += 1
            if total > 1e-12 * turnover:  # 0.1 + 0.2 − 0.3 is nothing.
                keys[count] = (pair & ((1 << item_bits) - 1)) << 32 | latest
                if len(totals):
                    totals[count] = total
                lengths[block << user_bits | pair >> item_bits] += 1
                rows_used += at - first
                count += 1
    return count, rows_used
