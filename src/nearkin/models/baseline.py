"""Ratings from biases alone: the yardstick for other predictors."""

import numpy as np

from nearkin.data.corpus import Corpus, Queries, Side
from nearkin.kernels.sparse import Floats, Sparse
from nearkin.models.model import Model
from nearkin.signals.scorer import Parts, Rated, Scorer, look_up, one_target

BASIS = "overall mean + user's bias + item's bias"


def baselines(users: Side, queries: Queries, targets: Sparse) -> Floats:
    """μ + b_u + b_i for each target, with 0 for an unknown bias."""
    own = targets.spread(users.corpus.mean + users.biases_of(queries))
    return own + look_up(users.other.biases, targets.indices, 0.0)  # type: ignore[no-any-return]


class Baseline(Model):
    """Predicts μ + b_u + b_i. It uses no neighbors, so its source is always a fallback."""

    kind = "baseline"

    def scorer(self, corpus: Corpus) -> Scorer:
        return _Biases(corpus)


class _Biases(Scorer):
    name, ranks, rates = "Baseline", False, True

    def rate(self, queries: Queries, targets: Sparse) -> Rated:
        return Rated(baselines(self.users, queries, targets), np.zeros_like(targets.indices))

    def rating_parts(self, query: Queries, item: int) -> Parts:
        base = float(self.rate(query, one_target(item)).values[0])
        return Parts(base, basis=BASIS)
