"""Similarities that need several sums over the common columns, all taken in one vector step."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.kernels.dots import look_ahead, query_work, room_for_best
from nearkin.kernels.jit import inlined, kernel
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import Pointer, TopK, finished, keep_best
from nearkin.kernels.sparse import Codes, Floats, Offsets, Sparse
from nearkin.kernels.vectors import add_quadratics, call, raw

# The finishing steps. Any other number is the address of a user's compiled function.
PRODUCT, COSINE, JACCARD, LIKELIHOOD, EUCLIDEAN, MSD, CORRELATION = range(7)

NOISE = 1e-12  # A sum this small beside its terms is what rounding left of zero.
Quad = tuple[float, float, float, float]
Finishing = tuple[float, float, float, float, Pointer, bool]  # The rest of `Finish`, in a kernel.


class Finish(NamedTuple):
    """How sums become a similarity. `x_log_x` is a table for whole counts, or empty."""

    step: int
    min_common: float
    significance: float
    shrinkage: float
    total_weight: float
    x_log_x: Floats


def best_moments(
    queries: Sparse,
    index: Sparse,
    query_sizes: Floats,
    row_sizes: Floats,
    column_weights: Floats,
    finish: Finish,
    top_k: TopK,
    own: Codes,
    banned: Codes,
) -> Sparse:
    """Each query's most similar rows, other than its `own` and the `banned` ones."""
    found = room_for_best(queries, index, top_k.k)
    _best_moments(
        *queries,
        *index,
        query_sizes,
        row_sizes,
        column_weights,
        own,
        banned,
        *finish,
        *top_k,
        *scratch(len(row_sizes), 4 if finish.step < CORRELATION else 8),
        *found,
    )
    return finished(found, top_k)


@inlined
def coefficients(step: int, x: float, w: float) -> tuple[Quad, Quad, Quad]:
    """What a common column adds to the first four sums, as quadratics in the row's value y.

    They are n, Σ wxy, Σ wx² and Σ wy². Distances keep Σ w in place of Σ wx², which joins Σ wy².
    """
    if step == EUCLIDEAN or step == MSD:  # noqa: SIM109 (a tuple compiles slowly)
        return (1.0, 0.0, w, w * x * x), (0.0, w * x, 0.0, 0.0), (0.0, 0.0, 0.0, w)
    return (1.0, 0.0, w * x * x, 0.0), (0.0, w * x, 0.0, 0.0), (0.0, 0.0, 0.0, w)


@inlined
def add_first_order(sums: Pointer, at: int, x: float, y: float, w: float) -> None:
    """Add to the sums that only correlations and users' measures need: Σ w, Σ wx and Σ wy."""
    add_quadratics(sums, at + 4, y, (w, w * x, 0.0, 0.0), (0.0, 0.0, w, 0.0), (0.0, 0.0, 0.0, 0.0))


@inlined
def _x_log_x(x: float, table: Pointer, tabled: bool) -> float:
    if tabled:
        return table[int(x)]  # type: ignore[no-any-return]
    return x * math.log(x) if x > 0 else 0.0


@inlined
def _likelihood(both: float, a: float, b: float, total: float, table: Pointer, has: bool) -> float:
    if both * total <= a * b * (1 + NOISE):
        return 0.0
    cells = _x_log_x(both, table, has) + _x_log_x(total - a - b + both, table, has)
    cells += _x_log_x(a - both, table, has) + _x_log_x(b - both, table, has)
    margins = _x_log_x(a, table, has) + _x_log_x(total - a, table, has)
    margins += _x_log_x(b, table, has) + _x_log_x(total - b, table, has)
    g2 = max(2 * (cells - margins + _x_log_x(total, table, has)), 0.0)
    return g2 / (1 + g2)


@inlined
def similarity(
    sums: Pointer,
    at: int,
    a: float,
    b: float,
    step: int,
    finish: Finishing,
) -> float:
    """Finish the sums at `at`, for a query of size a and a row of size b."""
    min_common, significance, shrinkage, total_weight, table, tabled = finish
    n, xy, xx, yy = sums[at], sums[at + 1], sums[at + 2], sums[at + 3]
    top, bottom = xy, 1.0
    if n < min_common and step != COSINE and step != CORRELATION:
        top = 0.0
    elif step == PRODUCT:
        top = xy * a * b if xy * xy > NOISE * NOISE * xx * yy else 0.0
    elif step == COSINE:
        bottom = math.sqrt(xx * yy)
        top = xy if abs(xy) > NOISE * bottom else 0.0
    elif step == JACCARD:
        bottom = a + b - xy
    elif step == LIKELIHOOD:
        top = _likelihood(xy, a, b, total_weight, table, tabled)
    elif step <= MSD:
        weight, squares = xx, yy - 2 * xy
        squares = squares if squares > NOISE * yy else 0.0
        if step == MSD:
            top, bottom = weight, weight + squares
        else:
            top, bottom = 1.0 if weight > 0 else 0.0, 1 + math.sqrt(squares)
    else:
        w, x, y = sums[at + 4], sums[at + 5], sums[at + 6]
        if step == CORRELATION:
            spread_x, spread_y = w * xx - x * x, w * yy - y * y
            varied = (spread_x > NOISE * w * xx) & (spread_y > NOISE * w * yy)
            top = w * xy - x * y
            top = top if top * top > NOISE * NOISE * w * w * xx * yy else 0.0
            bottom = math.sqrt(spread_x * spread_y if varied else 0.0)
        else:
            top = call(step, (n, w, x, y, xx, yy, xy, a, b))
            top = top if math.isfinite(top) else 0.0
    bottom *= max(n, significance) * (n + shrinkage)
    return top * n * n / bottom if (bottom > 0) & (n >= min_common) else 0.0


@inlined
def _finish_all(
    sums: Pointer, a: float, sizes: Pointer, width: int, step: int, finish: Finishing, out: Pointer
) -> None:
    stride = 8 if step >= CORRELATION else 4
    for row in range(width):
        out[row] = similarity(sums, row * stride, a, sizes[row], step, finish)


@kernel
def _best_moments(
    query_indptr: Offsets,
    query_columns: Codes,
    query_values: Floats,
    index_indptr: Offsets,
    index_rows: Codes,
    index_values: Floats,
    query_sizes: Floats,
    row_sizes: Floats,
    column_weights: Floats,
    own: Codes,
    banned: Codes,
    step: int,
    min_common: float,
    significance: float,
    shrinkage: float,
    total_weight: float,
    x_log_x: Floats,
    k: int,
    floor: float,
    negative: bool,
    power: float,
    ordered: bool,
    scratch_sums: Floats,
    scratch_scores: Floats,
    scratch_ids: Codes,
    keys: Offsets,
    spots: Codes,
    out_indptr: Offsets,
    out_ids: Codes,
    out_scores: Floats,
) -> None:
    indptr, columns, postings = raw(query_indptr), raw(query_columns), raw(index_indptr)
    rows, ys = raw(index_rows), raw(index_values)
    sums, scores, ids = raw(scratch_sums), raw(scratch_scores), raw(scratch_ids)
    width, valued, wide = len(row_sizes), len(index_values) > 0, step >= CORRELATION
    stride = 8 if wide else 4
    finish = min_common, significance, shrinkage, total_weight, raw(x_log_x), len(x_log_x) > 0
    for query in range(len(query_indptr) - 1):
        listed = query_work(indptr, columns, postings, query) < 2 * width
        size = 0 if listed else width
        for at in range(indptr[query], indptr[query + 1]):
            look_ahead(columns, at, len(query_columns) - 1, postings, rows, ys, valued)
            column = columns[at]
            x = raw(query_values)[at] if len(query_values) else 1.0
            w = raw(column_weights)[column] if len(column_weights) else 1.0
            constant, linear, square = coefficients(step, x, w)
            first, last = postings[column], postings[column + 1]
            if listed:
                for entry in range(first, last):
                    ids[size] = rows[entry]
                    size += sums[rows[entry] * stride] == 0
            if wide:
                for entry in range(first, last):
                    cell, y = rows[entry] * 8, ys[entry] if valued else 1.0
                    add_quadratics(sums, cell, y, constant, linear, square)
                    add_first_order(sums, cell, x, y, w)
            elif valued:
                for entry in range(first, last):
                    add_quadratics(sums, rows[entry] * 4, ys[entry], constant, linear, square)
            else:
                for entry in range(first, last):
                    add_quadratics(sums, rows[entry] * 4, 1.0, constant, linear, square)

        if raw(own)[query] >= 0:
            sums[raw(own)[query] * stride] = 0.0
        for at in range(len(banned)):
            sums[raw(banned)[at] * stride] = 0.0
        a, sizes = query_sizes[query], raw(row_sizes)
        if listed:
            for at in range(size):
                cell = ids[at] * stride
                scores[at] = similarity(sums, cell, a, sizes[ids[at]], step, finish)
                for lane in range(4):
                    sums[cell + lane] = 0.0
                    sums[cell + stride - 4 + lane] = 0.0
        else:
            # With the step fixed, the compiler takes the roots and quotients several at a time.
            if step == COSINE:
                _finish_all(sums, a, sizes, width, np.int64(COSINE), finish, scores)
            elif step == CORRELATION:
                _finish_all(sums, a, sizes, width, np.int64(CORRELATION), finish, scores)
            else:
                _finish_all(sums, a, sizes, width, step, finish, scores)
            for cell in range(width * stride):
                sums[cell] = 0.0

        out_indptr[query + 1] = keep_best(
            scores,
            ids,
            size,
            listed,
            width,
            1.0,
            (k, floor, negative, power, ordered),
            raw(keys),
            raw(spots),
            raw(out_ids),
            raw(out_scores),
            out_indptr[query],
        )
