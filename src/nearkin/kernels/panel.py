"""Dot products over the most popular columns, for many queries in one pass.

Scattering costs a step for each pair of rows that share a column. A panel holds 64 queries side
by side, so one vector step serves them all. It works in small whole numbers, and so is exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.dots import HeadStart
from nearkin.kernels.jit import kernel
from nearkin.kernels.scratch import aligned_zeros
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse
from nearkin.kernels.vectors import PANEL, add_panel_rows, raw

Bytes = NDArray[np.uint8]
Singles = NDArray[np.float32]

_HEAD_SHARE = 1 / 50  # A column gains from the panel once this share of rows has it.
_WORTHWHILE = 2.0  # Steps that the panel must save for each pair of rows.
STEPS = 2  # Values are counted in halves, as in half stars.
_LARGEST = 20
_TILE = 16


def in_steps(values: Floats) -> Bytes | None:
    """The values as bytes that count `STEPS` to the unit, or None if that would change any."""
    steps = np.empty(len(values), np.uint8)
    return steps if _to_steps(values, steps) else None


class Head(NamedTuple):
    """The rows' entries in popular columns, as bytes. `tail` is 1 for the other columns."""

    indptr: Offsets
    slots: Codes
    steps: Bytes
    n_slots: int
    largest: int
    tail: Floats

    @classmethod
    def of(cls, rows: Sparse, column_lengths: Offsets) -> "Head | None":
        """The head of these rows, or None if it would not pay or the values are not small."""
        popular = column_lengths >= _HEAD_SHARE * rows.n_rows
        lengths = column_lengths[popular].astype(np.float64)
        if np.square(lengths).sum() < _WORTHWHILE * rows.n_rows**2 or rows.n_rows < 4 * PANEL:
            return None
        if (steps := in_steps(rows.values)) is None:
            return None
        slot_of = np.where(popular, popular.cumsum() - 1, -1).astype(np.int32)
        size = int(lengths.sum()) + 1
        head = np.zeros_like(rows.indptr), np.empty(size, np.int32), np.empty(size, np.uint8)
        _split(rows.indptr, rows.indices, steps, slot_of, *head)
        largest = int(steps.max()) if len(steps) else STEPS
        exact_in_singles = np.diff(head[0]).max() * largest**2 < 2**24
        if not (0 < largest <= _LARGEST and exact_in_singles):
            return None
        return cls(*head, len(lengths), largest, (~popular).astype(np.float64))

    def dots(self, start: int, stop: int) -> HeadStart:
        """The head's part of the dot products of up to PANEL rows with all rows."""
        room = np.empty((PANEL, len(self.indptr) - 1), np.float32)
        panel = aligned_zeros(self.n_slots * PANEL, np.uint8)
        tile = aligned_zeros(_TILE * PANEL, np.float32)
        run = 65535 // self.largest**2
        _panel_dots(self.indptr, self.slots, self.steps, start, stop, run, panel, tile, room)
        return HeadStart(room, np.full(PANEL, 1 / STEPS**2))


@kernel
def _to_steps(values: Floats, out: Bytes) -> bool:
    misfits = 0
    for at in range(len(values)):
        steps = raw(out)[at] = np.int32(min(max(raw(values)[at] * STEPS, 0.0), 255.0))
        misfits += steps != raw(values)[at] * STEPS
    return misfits == 0


@kernel
def _split(
    indptr: Offsets,
    columns: Codes,
    steps: Bytes,
    slot_of: Codes,
    out_indptr: Offsets,
    out_slots: Codes,
    out_steps: Bytes,
) -> None:
    size = 0
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            slot = raw(out_slots)[size] = raw(slot_of)[raw(columns)[at]]
            raw(out_steps)[size] = raw(steps)[at] if len(steps) else STEPS
            size += slot >= 0
        out_indptr[row + 1] = size


@kernel
def _panel_dots(
    head_indptr: Offsets,
    head_slots: Codes,
    head_steps: Bytes,
    start: int,
    stop: int,
    run: int,
    panel: Bytes,
    tile: Singles,
    out: Singles,
) -> None:
    indptr, slots, steps, sums = raw(head_indptr), raw(head_slots), raw(head_steps), raw(tile)
    width = len(head_indptr) - 1
    for query in range(start, stop):
        for at in range(indptr[query], indptr[query + 1]):
            raw(panel)[slots[at] * PANEL + query - start] = steps[at]
    for first in range(0, width, _TILE):
        count = min(_TILE, width - first)
        for at in range(_TILE * PANEL):
            sums[at] = 0.0
        for row in range(count):
            at, last = indptr[first + row], indptr[first + row + 1]
            while at < last:
                add_panel_rows(sums, row * PANEL, raw(panel), slots, steps, at, min(at + run, last))
                at += run
        for query in range(PANEL):
            to = query * width + first
            if count == _TILE:  # A fixed count unrolls.
                for row in range(_TILE):
                    raw(out)[to + row] = sums[row * PANEL + query]
            else:
                for row in range(count):
                    raw(out)[to + row] = sums[row * PANEL + query]
