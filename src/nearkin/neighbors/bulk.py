"""Quicker ways to compare many fitted rows with all others, where values fit in bytes."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nearkin.kernels.dots import SCAN_SHARE
from nearkin.kernels.integers import as_bytes, best_integer_dots
from nearkin.kernels.panel import LARGEST, best_in_panel
from nearkin.kernels.select import TopK
from nearkin.kernels.sparse import Floats, Sparse
from nearkin.kernels.vectors import PANEL

FEWEST_ROWS = 256  # Fewer queries do not repay the conversion.
_CACHED_COLUMNS = 1 << 15  # A panel with more columns falls out of the processor's cache.


def bulk_dots(
    rows: Sparse, width: int, scales: Floats, factors: Floats, top_k: TopK
) -> Callable[[int, int], Sparse] | None:
    """A function from a span of up to PANEL rows to their best dot products with the others.

    None if `best_dots` is as quick, or the only exact way.
    """
    n_rows, entries = rows.n_rows, len(rows.indices)
    work = np.square(rows.column_counts(width), dtype=np.float64).sum()
    if work < SCAN_SHARE * n_rows**2 or (converted := as_bytes(rows.values)) is None:
        return None
    counts, unit = converted
    largest, scales = int(counts.max(initial=1)), scales * unit**2
    if int(rows.lengths.max()) * largest**2 >= 2**24:
        return None

    # Estimates in nanoseconds, of which only the ratio matters.
    by_panel = n_rows / PANEL * (1.2 * entries + 50 * n_rows) + 3500 * n_rows
    by_index = 0.5 * work + 0.3 * n_rows**2 + 30 * entries
    cached = min(width, PANEL * entries / n_rows) <= _CACHED_COLUMNS
    if by_panel < by_index and cached and largest <= LARGEST:
        rows = rows.with_values(counts if len(counts) else np.ones(entries, np.uint8))
        best = partial(best_in_panel, rows, width, largest)
        return lambda start, stop: best(start, scales[start:stop], factors, top_k)

    rows = rows.with_values(counts)
    index = rows.transposed(width)

    def by_integers(start: int, stop: int) -> Sparse:
        queries = rows.span(start, stop)
        return best_integer_dots(queries, index, start, scales[start:stop], factors, top_k)

    return by_integers
