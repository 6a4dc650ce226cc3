"""Lists in the order of the predicted ratings."""

import numpy as np

from nearkin.data.histories import Histories
from nearkin.kernels.sparse import Codes, Floats, Sparse
from nearkin.lazy import lazy
from nearkin.neighbors.breakdown import Breakdown
from nearkin.ratings.base import Predictions, Predictor
from nearkin.signals.base import Signal
from nearkin.signals.scores import Filter, Part, Scores
from nearkin.signals.summands import Given
from nearkin.signals.votes import liking_something

_PAIR_WORK = 3  # Sizes blocks of about a million predictions.


class Predicted(Signal):
    """An item scores its predicted rating. The order is that before clipping."""

    def __init__(self, predictor: Predictor, fallbacks_last: bool) -> None:
        super().__init__(predictor.corpus)
        self.predictor, self.fallbacks_last = predictor, fallbacks_last
        vars(self)["name"] = "predicted rating"  # It is made from a model, so it is not registered.

    def scores(self, histories: Histories) -> "RatingScores":
        queries, width = liking_something(self.corpus, histories.goal), self.corpus.data.n_items
        known = queries.rows.lengths > 0
        items = np.tile(np.arange(width, dtype=np.int32), np.count_nonzero(known))
        targets = Sparse.of(np.append(0, known.cumsum()) * width, items)
        ratings = Ratings(self, histories, targets, self.predictor.predict(queries, targets))
        return RatingScores(histories, [Part(ratings, np.ones(len(histories)))])

    def warm(self) -> None:
        self.predictor.warm()

    @property
    def work(self) -> float:
        return _PAIR_WORK * self.corpus.data.n_items


class Ratings(Given):
    signal: Predicted

    def __init__(
        self, signal: Predicted, histories: Histories, targets: Sparse, predictions: Predictions
    ) -> None:
        shown = predictions.values.clip(*signal.corpus.scale)
        super().__init__(signal, histories, targets.with_values(shown))
        self.predictions = predictions

    def places(self, lists: Sparse) -> Codes:
        places: Codes = lists.spread(self.matrix.indptr[:-1]) + lists.indices
        return places

    @lazy
    def keys(self) -> Floats:
        """Positive numbers in the order of the list.

        The shift depends on the scale alone, so that a user's ties fall the same way in any batch.
        """
        lowest, highest = self.signal.corpus.scale
        reach = 16 * (highest - lowest) or 1.0
        keys: Floats = (self.predictions.values - lowest).clip(-reach, reach) + 2 * reach
        if self.signal.fallbacks_last:
            keys[self.predictions.support == 0] /= 4
        return keys

    def breakdowns(self, items: Sparse) -> list[Breakdown]:
        predictor, corpus = self.signal.predictor, self.signal.corpus
        known = np.where(items.indices < corpus.data.n_items, items.indices, -1).tolist()
        return [predictor.breakdown(self.histories.goal, j).clipped(corpus.scale) for j in known]


class RatingScores(Scores):
    @property
    def ratings(self) -> Ratings:
        summand = self.parts[0].summand
        assert isinstance(summand, Ratings)
        return summand

    def top(self, n: int, allowed: Filter) -> Sparse:
        """The filter's factors must be 0 or 1, since ratings cannot be scaled."""
        ratings = self.ratings
        keys = Given(ratings.signal, self.histories, ratings.matrix.with_values(ratings.keys))
        lists = Scores.of(keys).top(n, allowed)
        return lists.with_values(ratings.matrix.values[ratings.places(lists)].round(12))
