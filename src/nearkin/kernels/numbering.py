"""Numbering the distinct texts of a column, with a hash table."""

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.sparse import Codes, Offsets


class Numbering:
    """Numbers things in order of first sight, telling them apart by 96 bits of two hashes.

    Among a billion distinct things, the chance that any two are taken for one is under 1e-11.
    """

    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros((1 << 12, 2), np.int64)  # A hash; half a hash, and the number + 1.

    def add(self, first: Offsets, second: Offsets) -> tuple[Codes, Codes]:
        """Each row's number, and the rows at which new things are first seen."""
        codes, new = np.empty(len(first), np.int32), np.empty(len(first), np.int32)
        row, known = 0, self.count
        while True:
            done, self.count = _number(
                first[row:], second[row:], self._slots, self.count, codes[row:], new, row, known
            )
            row += done
            if row == len(first):
                return codes, new[: self.count - known]
            self._grow()

    def _grow(self) -> None:
        old, self._slots = self._slots, np.zeros((2 * len(self._slots), 2), np.int64)
        _move(old, self._slots)


@kernel
def _number(
    first: Offsets,
    second: Offsets,
    slots: Offsets,
    count: int,
    codes: Codes,
    new: Codes,
    offset: int,
    known: int,
) -> tuple[int, int]:
    """Number rows until half of the slots are taken; return the rows done and the new count."""
    mask = len(slots) - 1
    for row in range(len(first)):
        at, half = first[row] & mask, second[row] >> 32
        while slots[at, 1] and (slots[at, 0] != first[row] or slots[at, 1] >> 32 != half):
            at = (at + 1) & mask
        if not slots[at, 1]:
            if 2 * count > mask:
                return row, count
            new[count - known] = offset + row
            count += 1
            slots[at, 0], slots[at, 1] = first[row], half << 32 | count
        codes[row] = (slots[at, 1] & 0xFFFFFFFF) - 1
    return len(first), count


@kernel
def _move(old: Offsets, slots: Offsets) -> None:
    mask = len(slots) - 1
    for entry in range(len(old)):
        if old[entry, 1]:
            at = old[entry, 0] & mask
            while slots[at, 1]:
                at = (at + 1) & mask
            slots[at, 0], slots[at, 1] = old[entry, 0], old[entry, 1]
