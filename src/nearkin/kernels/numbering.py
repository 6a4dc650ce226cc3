"""Numbering distinct hashes, with a hash table."""

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.sparse import Codes, Offsets
from nearkin.kernels.vectors import prefetch, raw


class Numbering:
    """Numbers hashes in order of first sight. The caller checks that each stands for one thing."""

    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros((1 << 12, 2), np.int64)  # A hash, and its number + 1.

    def add(self, hashes: Offsets) -> tuple[Codes, Codes]:
        """Each row's number, and the rows at which new hashes are first seen."""
        codes, new = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int32)
        row, known = 0, self.count
        while True:
            row, self.count = _number(hashes, row, self._slots, self.count, known, codes, new)
            if row == len(hashes):
                return codes, new[: self.count - known]
            old, self._slots = self._slots, np.zeros((2 * len(self._slots), 2), np.int64)
            _move(old, self._slots)


@kernel
def _number(
    hashes: Offsets, start: int, slots: Offsets, count: int, known: int, codes: Codes, new: Codes
) -> tuple[int, int]:
    """Number rows until half of the slots are taken; return the next row and the new count."""
    mask = len(slots) - 1
    for row in range(start, len(hashes)):
        prefetch(raw(slots), 2 * (hashes[min(row + 24, len(hashes) - 1)] & mask))
        at = hashes[row] & mask
        while slots[at, 1] and slots[at, 0] != hashes[row]:
            at = (at + 1) & mask
        if not slots[at, 1]:
            if 2 * count > mask:
                return row, count
            new[count - known] = row
            count += 1
            slots[at, 0], slots[at, 1] = hashes[row], count
        codes[row] = slots[at, 1] - 1
    return len(hashes), count


@kernel
def _move(old: Offsets, slots: Offsets) -> None:
    mask = len(slots) - 1
    for entry in range(len(old)):
        if old[entry, 1]:
            at = old[entry, 0] & mask
            while slots[at, 1]:
                at = (at + 1) & mask
            slots[at, 0], slots[at, 1] = old[entry, 0], old[entry, 1]
