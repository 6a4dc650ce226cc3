"""Intervals from resampling users. Every model gets the same resamples, so they are paired."""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.sparse import Codes, Floats

_RESAMPLES = 1000
_MOST_GROUPS = 500


class Estimate(NamedTuple):
    """A figure, and what it comes to in each resample."""

    value: float
    resampled: Floats

    @property
    def interval(self) -> tuple[float, float]:
        """The middle 95% of the resamples."""
        ordered = np.sort(self.resampled)
        tail = len(ordered) // 40
        return float(ordered[tail]), float(ordered[-1 - tail])

    def minus(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    def root(self) -> "Estimate":
        return Estimate(self.value**0.5, np.sqrt(self.resampled))


class Bootstrap:
    """Means over cases, where all the cases of one user are drawn together.

    Many users are dealt into random groups, which are drawn instead. That estimates the same
    variance at a fixed cost.
    """

    def __init__(self, user_of_case: Codes, seed: int) -> None:
        random = np.random.default_rng(seed)
        present = np.bincount(user_of_case) > 0
        self.n_users = int(present.sum())
        size = min(self.n_users, _MOST_GROUPS)
        self._group = (random.permutation(self.n_users) % size)[present.cumsum()[user_of_case] - 1]
        draws = random.integers(size, size=(_RESAMPLES, size))
        draws += size * np.arange(_RESAMPLES)[:, None]
        times_drawn = np.bincount(draws.ravel(), minlength=draws.size)
        self._weights = times_drawn.reshape(draws.shape).astype(float)
        self._cases = self._totals(np.ones(len(user_of_case)))

    def mean(self, per_case: Floats) -> Estimate:
        return Estimate(float(per_case.mean()), self._totals(per_case) / self._cases)

    def _totals(self, per_case: Floats) -> Floats:
        # Unlike `@`, einsum wakes no BLAS threads, which would spin while models are timed.
        return np.asarray(np.einsum("rg,g", self._weights, np.bincount(self._group, per_case)))
