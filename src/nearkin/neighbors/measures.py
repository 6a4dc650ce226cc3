"""The similarity measures. Each prepares the values, and names the step that finishes the sums.

Rows a and b hold values x and y, and share the columns C. Every sum is weighted by w, which is 1
unless `iuf` is set. Rows that share nothing have similarity 0 by every measure.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nearkin.data.corpus import Queries, Side, divide, means_of
from nearkin.errors import SettingError, unknown
from nearkin.kernels.moments import (
    CORRELATION,
    COSINE,
    EUCLIDEAN,
    JACCARD,
    LIKELIHOOD,
    MSD,
    NOISE,
    PRODUCT,
)
from nearkin.kernels.sparse import ONES, Floats

_BM25_K1, _BM25_B = 1.2, 0.75


class RowEntries:
    """Some rows' entries, as flat arrays with one number per entry."""

    def __init__(self, side: Side, queries: Queries) -> None:
        self.side, self.queries, self.rows = side, queries, queries.rows

    @property
    def values(self) -> Floats:
        """The rating, or 1 for an event."""
        return self.rows.filled

    @property
    def preferences(self) -> Floats:
        """From 0.5 to 1 for a rating in the upper half of the scale, else 0; 1 for an event."""
        return self.rows.with_values(preferences(self)).filled

    @property
    def row_means(self) -> Floats:
        return self.rows.spread(means_of(self.rows))

    @property
    def column_means(self) -> Floats:
        return self.side.other.means[self.rows.indices]

    @property
    def column_counts(self) -> Floats:
        """The number of fitted rows that have the column."""
        return self.side.column_lengths[self.rows.indices].astype(np.float64)

    @property
    def baselines(self) -> Floats:
        """μ + b_u + b_i."""
        own = self.rows.spread(self.side.biases_of(self.queries) + self.side.corpus.mean)
        own += self.side.other.biases[self.rows.indices]
        return own

    def minus(self, centers: Floats) -> Floats:
        """The values less `centers`, with rounding noise set to zero."""
        return self.side.corpus.difference(self.values, centers)


def raw(entries: RowEntries) -> Floats:
    return entries.rows.values


def ones(entries: RowEntries) -> Floats:
    return ONES


def preferences(entries: RowEntries) -> Floats:
    return entries.side.corpus.preferences(entries.rows.values)


def centered(entries: RowEntries) -> Floats:
    """Values minus the mean of their whole row."""
    return entries.minus(entries.row_means)


def user_centered(entries: RowEntries) -> Floats:
    """Values minus their user's mean, on either axis."""
    return entries.minus(
        entries.row_means if entries.side.axis == "users" else entries.column_means
    )


def residuals(entries: RowEntries) -> Floats:
    """Values minus the baseline."""
    return entries.minus(entries.baselines)


def centered_ranks(entries: RowEntries) -> Floats:
    """Ranks within the row, ties averaged, minus the row's mean rank."""
    rows, levels = entries.rows, np.unique(entries.values)
    keys = rows.row_of_entries() * np.int64(len(levels)) + levels.searchsorted(entries.values)
    if rows.n_rows * len(levels) <= 4 * len(keys):  # Few distinct ratings: count, don't sort.
        counts = np.bincount(keys)
    else:
        _, keys, counts = np.unique(keys, return_inverse=True, return_counts=True)
    middles = counts.cumsum() - counts / 2
    return middles[keys] - rows.spread((rows.indptr[:-1] + rows.indptr[1:]) / 2)  # type: ignore[no-any-return]


def bm25_weights(entries: RowEntries) -> Floats:
    """x (k1 + 1) / (k1 (1 − b + b · row sum / mean row sum) + x) · ln(rows / (1 + count))."""
    side, rows, x = entries.side, entries.rows, entries.values
    usual = side.corpus.mean * len(side.corpus.data) / max(side.n_rows, 1)
    relative = rows.sums() / usual if abs(usual) > NOISE else np.zeros(rows.n_rows)
    divisor = rows.spread(_BM25_K1 * (1 - _BM25_B + _BM25_B * relative)) + x
    divisor *= np.abs(divisor) > NOISE
    return divide(x * (_BM25_K1 + 1), divisor) * np.log(side.n_rows / (1 + entries.column_counts))


@dataclass(frozen=True)
class Measure:
    """`PRODUCT` finishes as Σ_C xy / ((Σ_a x²)^exponent · (Σ_b y²)^exponent).

    A `common_only` measure ignores the rest of each row, so by default it needs some overlap.
    """

    prepare: Callable[[RowEntries], Floats]
    finish: int
    common_only: bool = False
    needs_ratings: bool = False
    exponent: float = 0.5


MEASURES = {
    # Σ_C xy / (√Σ_a x² · √Σ_b y²)
    "cosine": Measure(raw, PRODUCT),
    "adjusted_cosine": Measure(user_centered, PRODUCT, needs_ratings=True),
    "baseline_cosine": Measure(residuals, PRODUCT, needs_ratings=True),
    # Σ_C xy / (√Σ_C x² · √Σ_C y²)
    "cosine_common": Measure(raw, COSINE, common_only=True),
    "pearson": Measure(centered, COSINE, common_only=True, needs_ratings=True),
    "baseline_pearson": Measure(residuals, COSINE, common_only=True, needs_ratings=True),
    "spearman": Measure(centered_ranks, COSINE, common_only=True, needs_ratings=True),
    # The same about the means over C. Centering first changes nothing but keeps the sums small.
    "pearson_common": Measure(centered, CORRELATION, common_only=True, needs_ratings=True),
    # 1 / (1 + √Σ_C (x − y)²), and 1 / (1 + Σ_C (x − y)² / Σ_C 1)
    "euclidean": Measure(raw, EUCLIDEAN, common_only=True),
    "msd": Measure(raw, MSD, common_only=True),
    # Σ_C 1 / Σ 1 over the columns of either row
    "jaccard": Measure(ones, JACCARD),
    # Σ_C xy / d^gamma / ((Σ_a x²)^alpha · (Σ_b y²)^beta), where d rows have the column
    "asymmetric": Measure(preferences, PRODUCT),
    # 1 − 1 / (1 + G²), and 0 where rows meet less often than chance
    "log_likelihood": Measure(ones, LIKELIHOOD),
    # Σ_C xy
    "bm25": Measure(bm25_weights, PRODUCT, exponent=0.0),
}
BUILT_IN = frozenset(MEASURES)


def measure_named(name: str) -> Measure:
    if name not in MEASURES:
        error = unknown("similarity", name, MEASURES)
        raise SettingError(f"{error} Your own measure needs nk.register_measure first.")
    return MEASURES[name]
