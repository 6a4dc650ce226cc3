"""The formulas of the metrics, over all users at once.

`lists` is a users × n array of item codes, best first, with -1 where a list is short.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nearkin.kernels.sparse import Codes, Floats, Mask, Sparse, offsets
from nearkin.kernels.threads import spans_by_cost

_ENTRIES_AT_ONCE = 4_000_000


class Metric(NamedTuple):
    label: str
    meaning: str


RATING_ERRORS = {
    "rmse": Metric("RMSE", "Root mean squared error of predicted ratings. Lower is better."),
    "mae": Metric("MAE", "Mean absolute error of predicted ratings. Lower is better."),
}
LIST_ACCURACY = {
    "ndcg": Metric("nDCG", "Relevant items listed, with more credit near the top; 1 is perfect."),
    "precision": Metric("Precision", "Share of the list's places that hold a relevant item."),
    "recall": Metric("Recall", "Share of the user's relevant items that are listed."),
    "map": Metric("MAP", "Precision at each relevant item's place, over all relevant items."),
    "mrr": Metric("MRR", "One over the place of the first relevant item."),
    "hit_rate": Metric("Hit rate", "Share of users with a relevant item in their list."),
}
RATINGS = RATING_ERRORS | {
    "prediction_coverage": Metric(
        "Prediction coverage", "Share of predictions that rest on neighbors."
    ),
}
REACH = {
    "user_coverage": Metric("Users served", "Share of users who get any list."),
    "catalog_coverage": Metric("Catalog coverage", "Share of the items that appear in some list."),
    "novelty": Metric("Novelty", "How rare the listed items are, in bits."),
    "diversity": Metric("Diversity", "How little a list's items share their audience, 0 to 1."),
    "popularity_bias": Metric(
        "Popularity bias", "How many times as popular listed items are as those that users chose."
    ),
}
COST = {
    "fit_seconds": Metric("Fit (s)", "Time to fit and to build every index."),
    "latency_ms": Metric("Latency (ms)", "Median time of one query."),
    "memory_mb": Metric("Memory (MB)", "Size of the model's arrays."),
    "neighbor_recall": Metric("Neighbor recall", "Share of the exact neighbors that were found."),
}
METRICS = RATINGS | LIST_ACCURACY | REACH | COST


def list_accuracy(hits: Mask, n_relevant: NDArray[np.int64]) -> dict[str, Floats]:
    """Each user's score on each metric. `hits` marks the places that hold a relevant item."""
    n_users, n = hits.shape
    user, place = np.nonzero(hits)
    found = np.bincount(user, minlength=n_users)
    so_far = np.arange(len(user)) - offsets(found)[user] + 1
    discounts = 1 / np.log2(np.arange(n) + 2)
    ideal = discounts.cumsum()[np.minimum(n_relevant, n) - 1]
    return {
        "ndcg": np.bincount(user, discounts[place], n_users) / ideal,
        "precision": found / n,
        "recall": found / n_relevant,
        "map": np.bincount(user, so_far / (place + 1), n_users) / n_relevant,
        "mrr": np.bincount(user, (so_far == 1) / (place + 1), n_users).astype(float),
        "hit_rate": (found > 0).astype(float),
    }


def exposure(lists: Codes, n_items: int) -> NDArray[np.int64]:
    """How many lists hold each item."""
    return np.bincount(lists[lists >= 0], minlength=n_items)


def novelty(listed: NDArray[np.int64], audience: NDArray[np.int64], n_users: int) -> float:
    """The mean of −log2(share of users who have the item), over all that was listed."""
    return float(np.average(-np.log2(audience / n_users), weights=listed))


def popularity_bias(listed: NDArray[np.int64], audience: NDArray[np.int64]) -> float:
    """The mean audience of a listed item, over that of the item of a training pair."""
    return float(np.average(audience, weights=listed) / np.average(audience, weights=audience))


def diversity(lists: Codes, by_item: Sparse, n_users: int) -> Floats:
    """1 − the mean cosine between the audiences of a list's items, for lists of two or more."""
    lists = lists[(lists >= 0).sum(axis=1) > 1]
    sizes, items = (lists >= 0).sum(axis=1), lists[lists >= 0]
    used, columns = np.unique(items, return_inverse=True)
    rows = by_item.take(used)
    audiences = csr_array((np.ones(len(rows.indices)), rows.indices, rows.indptr))
    audiences.resize(len(used), n_users)
    picks = csr_array((rows.lengths[columns] ** -0.5, columns, offsets(sizes)))
    # Unit vectors that are summed have a squared length of n + Σ cosines over ordered pairs.
    squares = np.zeros(len(lists))
    for start, stop in spans_by_cost((picks > 0) @ rows.lengths, _ENTRIES_AT_ONCE):
        sums = picks[start:stop] @ audiences
        squares[start:stop] = np.add.reduceat(sums.data**2, sums.indptr[:-1])
    return np.asarray(1 - (squares - sizes) / (sizes * (sizes - 1))).clip(0, 1)
