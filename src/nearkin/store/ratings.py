"""A pair has one rating: the latest by time, else the last written."""

import time

import numpy as np
from numpy.typing import NDArray

from nearkin.store.series import Array, Positions

Mask = NDArray[np.bool_]

_AHEAD = 86_400  # No clock or time zone is this many seconds fast, so such a time is a mistake.


def pair_keys(rows: Array) -> Positions:
    keys: Positions = rows["user"].astype(np.int64) << 32 | rows["item"].astype(np.uint32)
    return keys


def latest(rows: Array) -> Mask:
    """Which of these rows is its pair's latest. As in a file, an unknown time is the oldest."""
    last = np.ones(len(rows), np.bool_)
    if len(rows) < 2:
        return last
    keys = pair_keys(rows)
    ordered = np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated):
        at = np.flatnonzero(repeated[repeated.searchsorted(keys) % len(repeated)] == keys)
        oldest = np.fmin.reduce(rows["time"], initial=np.inf)
        at = at[np.lexsort((np.fmax(rows["time"][at], oldest), keys[at]))]
        last[at[:-1][keys[at[1:]] == keys[at[:-1]]]] = False
    return last


def partners(rows: Array, others: Array) -> tuple[Positions, Positions]:
    """The positions of the rows whose pair is among `others`, and of the last such other."""
    keys, their_keys = pair_keys(rows), pair_keys(others)
    order = their_keys.argsort(kind="stable")
    found = their_keys[order].searchsorted(keys, "right") - 1
    mine = np.flatnonzero(found >= 0)
    mine = mine[their_keys[order[found[mine]]] == keys[mine]]
    return mine, order[found[mine]]


def outranks(new: Array, stored: Array) -> Mask:
    """Which new ratings replace the stored ones. One dated far ahead holds no later one back."""
    given, held = (np.fmax(rows["time"], -np.inf) for rows in (new, stored))  # NaN is the oldest.
    ahead = time.time() + _AHEAD
    wins: Mask = (given >= held) | (held > ahead) & (given <= ahead)
    return wins
