"""Sums that weigh each entry by its time."""

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.sparse import Codes, Floats
from nearkin.kernels.vectors import raw

_NEGLIGIBLE = 1e-6


def add_by_time(
    items: Codes, values: Floats, times: Floats, knots: Floats, weights: Floats, out: Floats
) -> None:
    """Add value · weight to out[item, 0], and keep the largest such term in out[item, 1].

    A time before knots[i], and from the knot before on, has weights[i], which rise.
    """
    skipped = int(weights.searchsorted(_NEGLIGIBLE))
    oldest = knots[skipped - 1] if skipped else -np.inf
    _add_by_time(items, values, times, oldest, knots[skipped:], weights[skipped:], out)


@kernel
def _add_by_time(
    items: Codes,
    values: Floats,
    times: Floats,
    oldest: float,
    knots: Floats,
    weights: Floats,
    out: Floats,
) -> None:
    for at in range(len(items)):
        time = raw(times)[at]
        if time < oldest:
            continue
        low, size = 0, len(weights)
        while size > 1:
            half = size >> 1
            low += half * (raw(knots)[low + half - 1] <= time)
            size -= half
        term, cell = raw(weights)[low] * (raw(values)[at] if len(values) else 1.0), 2 * items[at]
        raw(out)[cell] += term
        raw(out)[cell + 1] = max(raw(out)[cell + 1], term)
