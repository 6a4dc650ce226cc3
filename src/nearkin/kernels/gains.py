"""The discounted gain of many lists under many weightings at once, one weighting to a lane."""

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.jit import kernel
from nearkin.kernels.sparse import Codes, Mask, Offsets, Singles
from nearkin.kernels.vectors import raw

TRIALS = 64


@kernel
def add_gains(
    indptr: Offsets,
    items: Codes,
    hits: Mask,
    features: Singles,
    prior_scales: Singles,
    weights: Singles,
    priors: Singles,
    trends: Singles,
    popularities: Singles,
    discounts: Singles,
    room: Singles,
    ranks: NDArray[np.int32],
    out: Singles,
) -> None:
    """Add each case's gain under each trial to out[case, trial].

    A case's candidate c scores trends[item] · features[c] @ weights + priors · scale · popularity.
    A scale of 0 leaves popularity alone. The last axis of each table is the trial.
    """
    n_features, scores, above = features.shape[1], raw(room), raw(ranks)
    for case in range(len(indptr) - 1):
        first, size, scale = indptr[case], indptr[case + 1] - indptr[case], prior_scales[case]
        for at in range(size):
            to, item = at * TRIALS, items[first + at] * TRIALS
            for trial in range(TRIALS):
                scores[to + trial] = 0
            for feature in range(n_features):
                value = raw(features)[(first + at) * n_features + feature]
                for trial in range(TRIALS):
                    scores[to + trial] += value * raw(weights)[feature * TRIALS + trial]
            for trial in range(TRIALS):
                prior = raw(priors)[trial] * scale if scale else np.float32(1)
                scores[to + trial] = (
                    scores[to + trial] * raw(trends)[item + trial]
                    + prior * raw(popularities)[item + trial]
                )
        for hit in range(size):
            if not hits[first + hit]:
                continue
            for trial in range(TRIALS):
                above[trial] = 0
            for at in range(size):
                for trial in range(TRIALS):
                    above[trial] += scores[at * TRIALS + trial] >= scores[hit * TRIALS + trial]
            for trial in range(TRIALS):
                if above[trial] <= len(discounts):
                    out[case, trial] += discounts[above[trial] - 1]
