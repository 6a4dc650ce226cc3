"""Ratings from biases alone: the yardstick for other predictors."""

import numpy as np

from nearkin.data.corpus import Queries, Side
from nearkin.kernels.sparse import Floats, Sparse, look_up
from nearkin.neighbors.breakdown import Breakdown
from nearkin.ratings.base import Predictions, Predictor

BASIS = "overall mean + user's bias + item's bias"


def baselines(users: Side, queries: Queries, targets: Sparse) -> Floats:
    """μ + b_u + b_i for each target, with 0 for an unknown bias."""
    own = targets.spread(users.corpus.mean + users.biases_of(queries))
    return own + look_up(users.other.biases, targets.indices, 0.0)  # type: ignore[no-any-return]


class Biases(Predictor):
    def predict(self, queries: Queries, targets: Sparse) -> Predictions:
        return Predictions(baselines(self.users, queries, targets), np.zeros_like(targets.indices))

    def breakdown(self, query: Queries, item: int) -> Breakdown:
        base = baselines(self.users, query, Sparse.one_row([item]))[0]
        return Breakdown(float(base), basis=BASIS)
