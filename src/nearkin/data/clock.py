"""The data's own time. It passes with their activity, so a quiet spell ages nothing."""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.sparse import Floats, Sparse

DAY = 86400.0

_SAMPLE = 250_000
_KNOTS = 1024
_NOW_QUANTILE = 0.999
_USUAL_PACE = 0.25, 0.99  # The part of all activity over which the pace is taken.
_FASTEST = 10  # The calendar may run so many times faster than activity says.


class Clock(NamedTuple):
    """An age is the activity since then, in days at the usual pace.

    Each pair is one unit of activity, but no user adds more than the average user does. A time from
    knots[i − 1] on, and before knots[i], has ages[i]. `now` is the present on the calendar.
    """

    knots: Floats
    ages: Floats
    now: Floats

    @classmethod
    def of(cls, pairs: Sparse, times: Floats | None) -> "Clock":
        if times is None or not len(times):
            return cls(np.empty(0), np.zeros(1), np.zeros(1))
        sample = np.arange(0, len(times), -(-len(times) // _SAMPLE))
        lengths = pairs.lengths[pairs.indptr.searchsorted(sample, "right") - 1]
        weights = np.minimum(len(times) / pairs.n_rows / lengths, 1)
        distinct, place = np.unique(times[sample], return_inverse=True)
        so_far = np.bincount(place, weights).cumsum()
        first, last = so_far.searchsorted(np.multiply(_USUAL_PACE, so_far[-1]))
        if first == last:
            first, last = 0, len(distinct) - 1
        days_each = (distinct[last] - distinct[first]) / DAY / (so_far[last] - so_far[first] or 1)
        since = (so_far[-1] - so_far) * days_each
        now = min(
            np.quantile(times[sample], _NOW_QUANTILE),
            (distinct + _FASTEST * DAY * since)[first:].min(),
        )
        # Knots lie closer together near the present, so every age is right to about 1%.
        kept = len(distinct) - np.unique(np.geomspace(1, len(distinct), _KNOTS).round().astype(int))
        kept = kept[::-1]
        return cls(distinct[kept], np.append(so_far[-1] * days_each, since[kept]), np.array([now]))

    def age(self, times: Floats) -> Floats:
        return self.ages[self.knots.searchsorted(times, "right")]
