"""The formulas of the metrics, over all users at once.

`lists` is a users × n array of item codes, best first, with -1 where a list is short.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nearkin.kernels.sparse import Codes, Floats, Mask, Sparse, offsets
from nearkin.kernels.threads import spans_by_cost

_ENTRIES_AT_ONCE = 4_000_000

Task = Literal["lists", "ratings", "new_items"]


class Metric(NamedTuple):
    """With a task, it is a mean over that task's cases. Without, it is a figure of each fold."""

    name: str
    label: str
    meaning: str
    group: str
    task: Task | None
    cutoff: int = 0


LIST_ACCURACY = {
    "ndcg": ("nDCG", "Relevant items listed, with more credit near the top; 1 is perfect."),
    "precision": ("Precision", "Share of the list's places that hold a relevant item."),
    "recall": ("Recall", "Share of the user's relevant items that are listed."),
    "map": ("MAP", "Precision at each relevant item's place, over all relevant items."),
    "mrr": ("MRR", "One over the place of the first relevant item."),
    "hit_rate": ("Hit rate", "Share of users with a relevant item in their list."),
}
_NEW_ITEMS = {
    "new_item_ndcg": ("nDCG among new items", "nDCG of lists that hold new items alone."),
    "new_item_recall": ("Recall of new items", "Share of relevant new items in ordinary lists."),
}
RATING_ERRORS = {
    "rmse": ("RMSE", "Root mean squared error of predicted ratings. Lower is better."),
    "mae": ("MAE", "Mean absolute error of predicted ratings. Lower is better."),
}
_RATINGS = RATING_ERRORS | {
    "prediction_coverage": ("Prediction coverage", "Share of predictions that rest on neighbors."),
}
_SERVED = {"user_coverage": ("Users served", "Share of users who get any list.")}
_REACH = {
    "catalog_coverage": ("Catalog coverage", "Share of the items that appear in some list."),
    "novelty": ("Novelty", "How rare the listed items are, in bits."),
    "diversity": ("Diversity", "How little a list's items share their audience, 0 to 1."),
    "popularity_bias": (
        "Popularity bias",
        "How many times as popular listed items are as those that users chose.",
    ),
}
_COST = {
    "fit_seconds": ("Fit (s)", "Time to fit and to build every index."),
    "latency_ms": ("Latency (ms)", "Median time of one query."),
    "memory_mb": ("Memory (MB)", "Size of the model's arrays."),
    "neighbor_recall": ("Neighbor recall", "Share of the exact neighbors that were found."),
}


def at_cutoffs(cutoffs: tuple[int, ...]) -> dict[str, Metric]:
    """Every metric by its column, which carries the cutoff where there are several: `ndcg@5`."""
    groups: list[tuple[dict[str, tuple[str, str]], str, Task | None, int]] = [
        (_RATINGS, "Predicted ratings", "ratings", 0)
    ]
    groups += [(LIST_ACCURACY, f"Lists of {n}", "lists", n) for n in cutoffs]
    groups += [(_NEW_ITEMS, "New items", "new_items", n) for n in cutoffs]
    groups += [(_SERVED, "Beyond accuracy", "lists", 0), (_REACH, "Beyond accuracy", None, 0)]
    found = {}
    for members, group, task, n in [*groups, (_COST, "Cost", None, 0)]:
        for name, (label, meaning) in members.items():
            at = f"@{n}" if n else ""
            column = name + at if len(cutoffs) > 1 else name
            found[column] = Metric(name, label + at, meaning, group, task, n)
    return found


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
    return float(np.average(-np.log2(audience.clip(1) / n_users), weights=listed))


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
