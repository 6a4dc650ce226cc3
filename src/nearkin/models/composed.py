"""Neighbors' votes, leaning on popularity as far as the evidence is thin.

Item j scores votes(j) · recent share(j)^trend + prior · popularity(j) / √(history's length). Votes
are divided by the sum of the voters' weights, and popularity by that of the most popular item.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.data.corpus import Axis, Queries, divide
from nearkin.errors import UnsupportedError
from nearkin.kernels.dots import FROM_ZERO, NO_CODES, HeadStart
from nearkin.kernels.panel import Singles
from nearkin.kernels.sparse import Codes, Floats, Sparse
from nearkin.neighbors.search import Search
from nearkin.neighbors.settings import Settings
from nearkin.signals.popularity import popularity
from nearkin.signals.scorer import Ballot, Finder, Parts, Rated, Scorer

_PADDING = 1e-9  # A prior too small to reorder votes, which still fills a short list.


class Leaning(NamedTuple):
    half_life: float | None = None
    trend: float = 0.0
    prior: float = 0.0
    wide: bool = False

    def packed(self) -> Floats:
        return np.array([self.half_life or math.nan, self.trend, self.prior, self.wide])

    @classmethod
    def unpacked(cls, numbers: Floats) -> "Leaning":
        half_life, trend, prior, wide = numbers.tolist()
        return cls(None if math.isnan(half_life) else half_life, trend, prior, bool(wide))


class Composed(Scorer):
    name = "The default model"

    def __init__(self, ranker: Scorer, predictor: Scorer | None, leaning: Leaning) -> None:
        super().__init__(ranker.corpus)
        if not ranker.ranks or not (predictor is None or predictor.rates):
            role = "predictor predicts no ratings" if ranker.ranks else "ranker makes no lists"
            raise UnsupportedError(f"The given {role}.")
        self._ranker, self._predictor, self.leaning = ranker, predictor, leaning
        self.rates = predictor is not None
        self._folded: tuple[Singles, Floats | None] | None = None

    @cached_property
    def _popularity(self) -> Floats:
        counts = popularity(self.corpus, self.leaning.half_life)
        return counts / float(counts.max(initial=0) or 1)

    @cached_property
    def _trend(self) -> Floats | None:
        half_life, trend = self.leaning.half_life, self.leaning.trend
        if half_life is None or not trend:
            return None
        recent, ever = popularity(self.corpus, half_life), popularity(self.corpus)
        usual = recent.sum() / (ever.sum() or 1) or 1.0
        # One usual sale more keeps an item with a single new sale from looking like a hit.
        return ((recent + usual) / (ever + 1) / usual) ** trend

    def warm(self, lists: bool = True, ratings: bool = True) -> None:
        if lists:
            self._ranker.warm(ratings=False)
            _ = self._leaders, self._trend
        if ratings and self._predictor is not None:
            self._predictor.warm(lists=False)

    @property
    def work(self) -> float:
        return self._ranker.work + self.items.n_rows

    def _vote_scales(self, votes: Ballot) -> Floats:
        voters = votes.voters
        weights = (
            voters.with_values(np.abs(voters.values)).sums() if votes.signed else voters.sums()
        )
        return divide(np.ones(len(weights)), weights)

    def _priors(self, queries: Queries, scales: Floats) -> Floats:
        prior = max(self.leaning.prior, _PADDING)
        return np.where(scales > 0, prior / np.sqrt(np.maximum(queries.rows.lengths, 1)), 1.0)

    def votes(self, queries: Queries) -> Ballot:
        """The ranker's ballot, in a form that leaves the head start free."""
        votes = self._ranker.ballot(queries)
        if votes.start is FROM_ZERO:
            return votes
        return Ballot.of_scores(self.scores(votes), votes.signed)._replace(popular=votes.popular)

    @cached_property
    def _leaders(self) -> Codes:
        return np.argsort(-self._popularity, kind="stable").astype(np.int32)

    def _head_and_boost(self, votes: Ballot) -> tuple[Singles, Floats | None]:
        if self._folded is None:
            boosts = [each for each in (votes.boost, self._trend) if each is not None]
            boost = np.prod(boosts, axis=0) if boosts else None
            # A boost multiplies the whole sum, so popularity goes in divided by it.
            head = self._popularity if boost is None else self._popularity / boost
            self._folded = head.astype(np.float32)[None], boost
        return self._folded

    def leaned(self, votes: Ballot, queries: Queries) -> Ballot:
        """The votes with trend and popularity."""
        voters, scales = votes.voters, self._vote_scales(votes)
        voters = voters.with_values(voters.filled * voters.spread(scales))
        (head, boost), priors = self._head_and_boost(votes), self._priors(queries, scales)
        trend = 1.0 if self._trend is None else self._trend
        popular = [(weights * scales, row * trend) for weights, row in votes.popular]
        popular.append((priors, self._popularity))
        start = HeadStart(head, priors, NO_CODES if votes.signed else self._leaders)
        return Ballot(voters, votes.votes, start, boost, False, popular)

    def ballot(self, queries: Queries) -> Ballot:
        return self.leaned(self.votes(queries), queries)

    def ranking_parts(self, query: Queries, items: Sequence[int]) -> list[Parts]:
        votes = self.votes(query)
        scales, (head, boost) = self._vote_scales(votes), self._head_and_boost(votes)
        prior, recent = float(self._priors(query, scales)[0]), self.leaning.half_life is not None
        explained = []
        for item, parts in zip(items, self._ranker.ranking_parts(query, items), strict=True):
            parts = parts.scaled(float(scales[0]), "1 / Σ the voters' weights")
            if self._trend is not None:
                parts = parts.scaled(float(self._trend[item]), "trend")
            if share := float(head[0, item]) * (1.0 if boost is None else float(boost[item])):
                parts += Parts(adjustments={"popularity": prior * share}, recent=recent)
            explained.append(parts)
        return explained

    def rate(self, queries: Queries, targets: Sparse) -> Rated:
        assert self._predictor is not None
        return self._predictor.rate(queries, targets)

    def rating_parts(self, query: Queries, item: int) -> Parts:
        assert self._predictor is not None
        return self._predictor.rating_parts(query, item)

    @cached_property
    def _plain_searches(self) -> dict[Axis, Search]:
        liked_together = Settings(similarity="asymmetric")
        return {side.axis: Search(side, liked_together) for side in (self.users, self.items)}

    def finder(self, axis: Axis) -> Finder:
        """The cosine of preferences. The ranker's own measure has no scale to read it on."""
        return self._plain_searches[axis]
