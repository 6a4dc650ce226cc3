"""What a predictor of ratings is."""

from typing import NamedTuple

from nearkin.data.corpus import Corpus, Queries
from nearkin.kernels.sparse import Codes, Floats, Sparse
from nearkin.neighbors.breakdown import Breakdown


class Predictions(NamedTuple):
    """For each target, the rating before clipping and the number of neighbors behind it."""

    values: Floats
    support: Codes


class Predictor:
    """Making one fits it. An empty query is an unknown user, and -1 an unknown item."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.users, self.items = corpus, corpus.users, corpus.items

    def predict(self, queries: Queries, targets: Sparse) -> Predictions:
        """Each query's ratings of the items in its row of `targets`."""
        raise NotImplementedError

    def breakdown(self, query: Queries, item: int) -> Breakdown:
        """How one prediction adds up, before clipping."""
        raise NotImplementedError

    def warm(self) -> None:
        """Build now what the first query would."""
