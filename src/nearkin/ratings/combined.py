"""Predictors that are made of others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nearkin.data.corpus import Corpus, Queries
from nearkin.kernels.sparse import Sparse
from nearkin.neighbors.breakdown import Breakdown
from nearkin.ratings.base import Predictions, Predictor
from nearkin.ratings.baseline import Biases


class _Combined(Predictor):
    def __init__(self, corpus: Corpus, parts: Sequence[tuple[Predictor, float]]) -> None:
        super().__init__(corpus)
        self.parts = parts

    def warm(self) -> None:
        for part, _ in self.parts:
            part.warm()


class Mean(_Combined):
    """Σ weight · a part's clipped prediction, for weights that add up to 1."""

    def predict(self, queries: Queries, targets: Sparse) -> Predictions:
        values, support = np.zeros(len(targets.indices)), np.zeros_like(targets.indices)
        for part, weight in self.parts:
            found = part.predict(queries, targets)
            values += weight * found.values.clip(*self.corpus.scale)
            support += found.support
        return Predictions(values, support)

    def breakdown(self, query: Queries, item: int) -> Breakdown:
        total = Breakdown()
        for part, weight in self.parts:
            total += part.breakdown(query, item).clipped(self.corpus.scale).as_part(weight)
        return total


class Corrected(_Combined):
    """baseline + Σ weight · (a part's prediction − baseline).

    Users, items and factors explain largely different parts of a rating, so their corrections do
    better added up than averaged.
    """

    def predict(self, queries: Queries, targets: Sparse) -> Predictions:
        base, support = Biases(self.corpus).predict(queries, targets)
        values = base.copy()
        for part, weight in self.parts:
            found = part.predict(queries, targets)
            values += weight * (found.values - base)
            support = support + found.support
        return Predictions(values, support)

    def breakdown(self, query: Queries, item: int) -> Breakdown:
        total = Biases(self.corpus).breakdown(query, item)
        base = total.base
        for part, weight in self.parts:
            own = part.breakdown(query, item)
            total += replace(own, base=own.base - base).as_part(weight)
        return total
