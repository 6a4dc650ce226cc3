"""The neighborhood models, which apply just their settings."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from nearkin.data.corpus import Axis, Corpus, Queries, Side
from nearkin.errors import SettingError, UnsupportedError
from nearkin.kernels.sparse import ONES, Sparse
from nearkin.lists.results import FALLBACK, NEIGHBORS
from nearkin.models.model import Model
from nearkin.neighbors.measures import measure_named
from nearkin.neighbors.searches import search_for
from nearkin.neighbors.settings import Settings
from nearkin.ratings.predictor import Predictor
from nearkin.signals.scorer import (
    Ballot,
    Filters,
    Finder,
    Parts,
    Ranked,
    Rated,
    Scorer,
    with_every_item,
)
from nearkin.signals.votes import ItemVotes, UserVotes

_PAIR_WORK = 3  # Sizes blocks of about a million predictions.


class _KNN(Model):
    schema = Settings
    axis: ClassVar[Axis]

    @cached_property
    def settings(self) -> Settings:
        return Settings.of(self._given)

    def _check(self) -> None:
        if self.settings.similarity is not None:
            measure_named(self.settings.similarity)
        for name in "half_life", "discount":
            if self.settings.rank_by == "rating" and getattr(self.settings, name):
                raise SettingError(
                    f"{name} weighs votes, not ratings. Use it with rank_by='votes'."
                )

    def scorer(self, corpus: Corpus) -> Scorer:
        by_rating = self.settings.rank_by == "rating"
        if by_rating and not corpus.rated:
            raise UnsupportedError(
                "rank_by='rating', which the textbook preset sets, needs ratings, but these data "
                "are events. Use rank_by='votes'."
            )
        return (_ByRating if by_rating else _ByVotes)(Side(corpus, self.axis), self.settings)


class UserKNN(_KNN):
    """Recommends what similar users liked. The settings are in docs/formulas.md."""

    kind, axis = "user", "users"


class ItemKNN(_KNN):
    """Recommends items like those in the user's history. The settings are in docs/formulas.md."""

    kind, axis = "item", "items"


class _ByVotes(Scorer):
    rates = True

    def __init__(self, side: Side, settings: Settings) -> None:
        super().__init__(side.corpus)
        self.axis, self._settings = side.axis, settings
        self._search = search_for(side, settings)
        self._votes = (UserVotes if side.axis == "users" else ItemVotes)(self._search)
        self._predictor = Predictor(self._search)

    def warm(self, lists: bool = True, ratings: bool = True) -> None:
        if lists:
            self._votes.warm()
        if ratings and self.corpus.rated:
            self._predictor.warm()

    @property
    def work(self) -> float:
        return self._votes.work

    def _welcome(self, queries: Queries) -> Queries:
        """The queries, with visitors who like nothing turned into unknown users."""
        if queries.fitted or not self.corpus.rated:
            return queries
        rows = queries.rows
        likes = rows.with_values(self.corpus.preferences(rows.values)).sums()
        keep = rows.spread((likes > 0) | (queries.own >= 0))
        return queries if keep.all() else queries._replace(rows=rows.where(keep), times=None)

    def ballot(self, queries: Queries) -> Ballot:
        return self._votes.ballot(self._welcome(queries))

    def ranking_parts(self, query: Queries, items: Sequence[int]) -> list[Parts]:
        return self._votes.ranking_parts(self._welcome(query), items)

    def rate(self, queries: Queries, targets: Sparse) -> Rated:
        return self._predictor.rate(queries, targets)

    def rating_parts(self, query: Queries, item: int) -> Parts:
        return self._predictor.rating_parts(query, item)

    @cached_property
    def _other_search(self) -> Finder:
        return search_for(self._search.side.other, self._settings)

    def finder(self, axis: Axis) -> Finder:
        return self._search if axis == self.axis else self._other_search


class _ByRating(_ByVotes):
    """Lists in the order of the predictions before clipping."""

    def warm(self, lists: bool = True, ratings: bool = True) -> None:
        self._predictor.warm()

    @property
    def work(self) -> float:
        return _PAIR_WORK * self.items.n_rows

    def _rate_all(self, queries: Queries) -> tuple[Sparse, Rated]:
        queries = self._welcome(queries)
        targets = with_every_item(ONES, len(queries.own), self.items.n_rows)
        targets = targets.where(targets.spread(queries.rows.lengths > 0))
        return targets, self.rate(queries, targets)

    def ballot(self, queries: Queries) -> Ballot:
        targets, rated = self._rate_all(queries)
        return Ballot.of_scores(targets.with_values(rated.values.clip(*self.corpus.scale)), True)

    def rank(self, queries: Queries, n: int, filters: Filters) -> Ranked:
        if filters.variety:
            raise UnsupportedError("variety reweighs votes. Use it with rank_by='votes'.")
        targets, (values, support) = self._rate_all(queries)
        # Ranking needs positive scores. The shift depends on the scale alone, so that a user's
        # ties fall the same way in any batch.
        lowest, highest = self.corpus.scale
        reach = 16 * (highest - lowest) or 1.0
        keys = (values - lowest).clip(-reach, reach) + 2 * reach
        if self._settings.preset != "textbook":
            keys[support == 0] /= 4
        lists = self.top(Ballot.of_scores(targets.with_values(keys)), queries, n, filters)
        places = lists.spread(targets.indptr[:-1]) + lists.indices
        shown = values[places].clip(lowest, highest).round(12)
        sources = np.where(support[places] > 0, NEIGHBORS, FALLBACK).astype(np.uint8)
        return Ranked(lists.with_values(shown), sources)

    def ranking_parts(self, query: Queries, items: Sequence[int]) -> list[Parts]:
        return [self.rating_parts(query, item).clipped(self.corpus.scale) for item in items]
