"""A list's scores: sparse and dense parts and a prior, summed, with the best of them kept."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.dots import NO_CODES, NOTHING, look_ahead, query_work, work_of
from nearkin.kernels.jit import inlined, kernel
from nearkin.kernels.scratch import scratch
from nearkin.kernels.select import TopK, finished, keep_best, room_for
from nearkin.kernels.sparse import ONES, Codes, Floats, Offsets, Singles, Sparse
from nearkin.kernels.vectors import as_bits, raw

# Which sums are listed: those above the floor, also negative ones, or also those of zero.
POSITIVE, NONZERO, ALL = range(3)

NO_DENSE: Singles = np.empty((0, 0, 0), np.float32)
_SCAN_SHARE = 0.3  # Once a query touches this share of the items, reading all of them is quicker.
_LEAST = 1e-15
_TIE = 1 - 1e-7
_TOUCHED, _RULED_OUT = 1.0, 2.0


class Summands(NamedTuple):
    """Item j sums to trend[j] · (weights · matrix + Σ weight · dense)[j] + weight · prior[j].

    `dense` is parts × queries × items. `leaders` are the items by falling prior. Arrays by item may
    end before the last item does.
    """

    weights: Sparse
    matrix: Sparse = NOTHING
    dense: Singles = NO_DENSE
    dense_weights: Floats = ONES
    trend: Floats = ONES
    prior: Floats = ONES
    prior_weights: Floats = ONES
    leaders: Codes = NO_CODES

    @property
    def is_one_product(self) -> bool:
        return not (len(self.dense) or len(self.trend) or len(self.prior))


def best_sums(
    summands: Summands,
    width: int,
    listing: int,
    rule: TopK,
    factors: Floats,
    largest_factor: float,
    excluded: Sparse,
    banned: Codes,
) -> Sparse:
    """Each query's best items by factors[j] · sum, less those that are excluded or banned."""
    weights, matrix, *others = summands
    found = room_for(weights.n_rows * rule.k, weights.n_rows)
    filters = factors, float(largest_factor), excluded.indptr, excluded.indices, banned
    _best_sums(
        *weights, *matrix, *others, width, listing, *filters, *rule, *scratch(width, 2), *found
    )
    return finished(found, rule)


def all_dots(weights: Sparse, matrix: Sparse, width: int, seen: Sparse) -> tuple[Sparse, Floats]:
    """The product's entries that are not zero, and each row's largest by size outside `seen`."""
    size = int(np.minimum(work_of(weights, matrix), width).sum()) + 1
    out, largest, room = room_for(size, weights.n_rows), np.empty(weights.n_rows), scratch(width, 2)
    _all_dots(*weights, *matrix, width, *seen[:2], room.sums, room.ids, *out, largest)
    end = out.indptr[-1]
    return Sparse(out.indptr, out.indices[:end], out.values[:end]), largest


def largest_unseen(dense: Singles, seen: Sparse) -> Floats:
    """Each row's largest value by size, outside `seen`."""
    largest = np.empty(len(dense), np.float32)
    held = np.empty(len(seen.indices), np.int32)
    _largest_unseen(dense.view(np.int32), *seen[:2], held, largest.view(np.int32))
    return largest.astype(np.float64)


def above_zero(sums: Floats) -> Floats:
    """The sums as `best_sums` shows them when it lists all."""
    out = np.empty(len(sums))
    _above_zero(sums, out)
    return out


@inlined
def _shown(total: float, listing: int) -> float:
    """Sums up to zero become tiny positive scores in the same order, which factors can scale."""
    if total > _LEAST or listing == POSITIVE or (total == 0 and listing == NONZERO):
        return total
    return _LEAST * _LEAST / (2 * _LEAST - total)


@kernel
def _above_zero(sums: Floats, out: Floats) -> None:
    for at in range(len(sums)):
        out[at] = _shown(sums[at], np.int64(ALL))


@kernel
def _largest_unseen(
    bits: NDArray[np.int32], seen_indptr: Offsets, seen: Codes, held: Codes, out: Codes
) -> None:
    """Floats are compared by their bits, since only a maximum of integers is vectorized."""
    width, cells = bits.shape[1], raw(bits)
    for query in range(len(out)):
        first, largest = query * width, np.int32(0)
        for at in range(seen_indptr[query], seen_indptr[query + 1]):
            if seen[at] < width:
                held[at], cells[first + seen[at]] = cells[first + seen[at]], 0
        for item in range(width):
            largest = max(largest, np.int32(cells[first + item] & 0x7FFFFFFF))
        for at in range(seen_indptr[query], seen_indptr[query + 1]):
            if seen[at] < width:
                cells[first + seen[at]] = held[at]
        out[query] = largest


@kernel
def _all_dots(
    query_indptr: Offsets,
    query_columns: Codes,
    query_values: Floats,
    matrix_indptr: Offsets,
    matrix_items: Codes,
    matrix_values: Floats,
    width: int,
    seen_indptr: Offsets,
    seen: Codes,
    scratch_sums: Floats,
    scratch_ids: Codes,
    out_indptr: Offsets,
    out_items: Codes,
    out_values: Floats,
    out_largest: Floats,
) -> None:
    indptr, columns, postings = raw(query_indptr), raw(query_columns), raw(matrix_indptr)
    items, ys, sums, ids = (
        raw(matrix_items),
        raw(matrix_values),
        raw(scratch_sums),
        raw(scratch_ids),
    )
    valued, end = len(matrix_values) > 0, 0
    for query in range(len(out_largest)):
        listed = query_work(indptr, columns, postings, query) < _SCAN_SHARE * width
        size = 0 if listed else width
        for at in range(indptr[query], indptr[query + 1]):
            look_ahead(columns, at, len(query_columns) - 1, postings, items, ys, valued)
            x = raw(query_values)[at] if len(query_values) else 1.0
            first, last = postings[columns[at]], postings[columns[at] + 1]
            if x == 0:
                continue
            if listed:
                for entry in range(first, last):
                    item = items[entry]
                    ids[size] = item
                    size += as_bits(sums)[item] == 0
                    sums[item] += x * ys[entry] if valued else x
            else:
                for entry in range(first, last):
                    sums[items[entry]] += x * ys[entry] if valued else x
        for at in range(seen_indptr[query], seen_indptr[query + 1]):
            if raw(seen)[at] < width and sums[raw(seen)[at]] != 0:
                raw(out_items)[end], raw(out_values)[end] = raw(seen)[at], sums[raw(seen)[at]]
                sums[raw(seen)[at]] = 0.0
                end += 1
        largest = 0.0
        for at in range(size):
            item = ids[at] if listed else at
            total = sums[item]
            raw(out_items)[end], raw(out_values)[end], sums[item] = item, total, 0.0
            largest = max(largest, abs(total))
            end += total != 0
        out_indptr[query + 1], out_largest[query] = end, largest


@kernel
def _best_sums(
    query_indptr: Offsets,
    query_columns: Codes,
    query_values: Floats,
    matrix_indptr: Offsets,
    matrix_items: Codes,
    matrix_values: Floats,
    dense: Singles,
    dense_weights: Floats,
    trend: Floats,
    prior: Floats,
    prior_weights: Floats,
    leaders: Codes,
    width: int,
    listing: int,
    factors: Floats,
    largest_factor: float,
    excluded_indptr: Offsets,
    excluded: Codes,
    banned: Codes,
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
    indptr, columns, postings = raw(query_indptr), raw(query_columns), raw(matrix_indptr)
    items, ys, valued = raw(matrix_items), raw(matrix_values), len(matrix_values) > 0
    cells, scores, ids = raw(scratch_sums), raw(scratch_scores), raw(scratch_ids)
    n_queries = len(query_indptr) - 1
    for query in range(n_queries):
        work = query_work(indptr, columns, postings, query)
        listed = len(dense) == 0 and listing != ALL and work < _SCAN_SHARE * width
        weight = prior_weights[query] if len(prior) else 0.0
        size = 0 if listed else width
        for item in range(size):
            scores[item] = 0.0
        for part in range(len(dense)):
            row = part * n_queries + query
            x, first = dense_weights[row], row * dense.shape[2]
            for item in range(dense.shape[2]):
                scores[item] += x * raw(dense)[first + item]
        for at in range(indptr[query], indptr[query + 1]):
            look_ahead(columns, at, len(query_columns) - 1, postings, items, ys, valued)
            x = raw(query_values)[at] if len(query_values) else 1.0
            first, last = postings[columns[at]], postings[columns[at] + 1]
            if listed:  # Each item has two cells: its sum, and its state.
                for entry in range(first, last):
                    item = ids[size] = items[entry]
                    size += cells[2 * item + 1] == 0
                    cells[2 * item] += x * ys[entry] if valued else x
                    cells[2 * item + 1] = _TOUCHED
            else:
                for entry in range(first, last):
                    scores[items[entry]] += x * ys[entry] if valued else x

        first = excluded_indptr[query] if len(excluded) else 0
        n_excluded = excluded_indptr[query + 1] - first if len(excluded) else 0
        if listed:
            for at in range(n_excluded + len(banned)):
                item = (
                    raw(excluded)[first + at] if at < n_excluded else raw(banned)[at - n_excluded]
                )
                cells[2 * item + 1] = _RULED_OUT
            # Untouched items follow their prior, until none can pass the k that were found first.
            found, least = 0, np.inf
            for at in range(len(leaders) if weight > 0 else 0):
                item = raw(leaders)[at]
                score = _shown(weight * raw(prior)[item], listing)
                if score <= 0 or (found >= k and score * largest_factor < least * _TIE):
                    break
                score *= raw(factors)[item] if len(factors) else 1.0
                if cells[2 * item + 1] == 0 and score > 0:
                    ids[size], size, found = item, size + 1, found + 1
                    least = min(least, score) if found <= k else least
            for at in range(size):
                item = ids[at]
                total = cells[2 * item] * (raw(trend)[item] if item < len(trend) else 1.0)
                total = _shown(
                    total + (weight * raw(prior)[item] if item < len(prior) else 0), listing
                )
                total *= raw(factors)[item] if len(factors) else 1.0
                scores[at] = 0.0 if cells[2 * item + 1] == _RULED_OUT else total
                cells[2 * item] = cells[2 * item + 1] = 0.0
        else:
            for item in range(len(trend)):
                scores[item] *= raw(trend)[item]
            for item in range(len(prior)):
                scores[item] += weight * raw(prior)[item]
            for item in range(width if listing != POSITIVE else 0):
                scores[item] = _shown(scores[item], listing)
            for item in range(len(factors)):
                scores[item] *= raw(factors)[item]
        for at in range(n_excluded + len(banned)):
            item = raw(excluded)[first + at] if at < n_excluded else raw(banned)[at - n_excluded]
            if listed:
                cells[2 * item + 1] = 0.0
            else:
                scores[item] = 0.0
        rule = k, floor, negative, power, ordered
        out_indptr[query + 1] = keep_best(
            scores,
            ids,
            size,
            listed,
            width,
            1.0,
            rule,
            raw(keys),
            raw(spots),
            raw(out_ids),
            raw(out_scores),
            out_indptr[query],
        )
