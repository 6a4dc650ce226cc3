"""Each thread's working memory, kept from one query to the next."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.pointers import CHECKED
from nearkin.kernels.sparse import Codes, Floats, Offsets

_CACHE_LINE = 64
_PADDING = 128  # Vector operations read past the last candidate.
_own = threading.local()


class Scratch(NamedTuple):
    """`sums` is all zero between queries: a kernel clears just the cells that it touched."""

    sums: Floats
    scores: Floats
    ids: Codes
    keys: Offsets
    spots: Codes


def aligned_zeros(size: int, dtype: type[np.generic]) -> NDArray[Any]:
    """Zeros that start on a cache line. Pages take no memory until they are written."""
    spare = np.zeros(size + _CACHE_LINE, dtype)
    skip = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[skip : skip + size]


def scratch(candidates: int, sums_each: int = 1) -> Scratch:
    """This thread's scratch, with room for so many candidates."""
    room: Scratch | None = getattr(_own, "room", None)
    size = candidates + _PADDING
    if room is None or len(room.scores) < size or len(room.sums) < size * sums_each:
        cells = max(size * sums_each, len(room.sums) if room else 0)
        most = max(size, len(room.scores) if room else 0)
        others = (aligned_zeros(most, kind) for kind in (np.float64, np.int32, np.int64, np.int32))
        room = _own.room = Scratch(aligned_zeros(cells, np.float64), *others)
    if CHECKED:  # Room that is left from a larger query would hide an overrun.
        return Scratch._make([room.sums[: size * sums_each], *(each[:size] for each in room[1:])])
    return room
