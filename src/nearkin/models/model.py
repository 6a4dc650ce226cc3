"""The questions that every model answers."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl

from nearkin.data.corpus import Axis, Queries
from nearkin.errors import SettingError
from nearkin.explain.explanation import Explanation, explanations, sentences
from nearkin.io.history import History, as_list, entries_of, read_history
from nearkin.kernels.sparse import Sparse
from nearkin.lists import batches, shop
from nearkin.lists.ranking import rank
from nearkin.lists.results import SOURCES, Neighbors, Prediction, Recommendations
from nearkin.lists.roles import NeighborSearch
from nearkin.lists.view import length
from nearkin.models.estimator import Estimator
from nearkin.signals.wording import Voice, Wording
from nearkin.validation import check

Ids = Iterable[Any] | str | int | None


def _required(item: Any) -> Any:
    if item is None:
        raise SettingError("Give an item too. With a history, name it: item=.")
    return item


class Model(Estimator):
    """Settings, and after `fit` the arrays that answer queries. Threads may share a fitted model.

    Wherever a user is asked about, `history=` can stand in: {item: rating}, a list of items, or a
    list of (item, rating, time). With both, the history replaces that user's fitted one.
    """

    def finder(self, axis: Axis) -> NeighborSearch:
        """The search behind `similar_users` or `similar_items`."""
        return self._view.search(axis)

    def recommend(
        self,
        user: Any = None,
        n: int = 10,
        *,
        history: History | None = None,
        session: History | None = None,
        exclude: Ids = None,
        only: Ids = None,
        category: str | Iterable[str] | None = None,
        exclude_seen: bool = True,
        variety: float = 0.0,
        min_people: int = 1,
    ) -> Recommendations:
        """The n best items that pass the filters. `variety`, 0 to 1, favors less popular ones."""
        view = self._view
        allowed, asked = (
            view.filters(exclude, only, category, exclude_seen),
            view.asked(user, history, session),
        )
        scores = view.scores(asked.history, variety)
        return view.results(asked, rank(scores, length(n), allowed, min_people))

    def predict(
        self, user: Any = None, item: Any = None, *, history: History | None = None
    ) -> Prediction:
        """The rating that the user would give."""
        view = self._view
        target = Sparse.one_row([view.data.items.code(_required(item))])
        values, sources, support = view.predict(view.asked(user, history).history.goal, target)
        return Prediction(float(values[0]), SOURCES[sources[0]], int(support[0]))

    def explain(
        self,
        user: Any = None,
        item: Any = None,
        *,
        history: History | None = None,
        variety: float = 0.0,
    ) -> Explanation:
        """Why the item has its score and predicted rating."""
        return self.explain_many(user, [_required(item)], history=history, variety=variety)[0]

    def explain_many(
        self,
        user: Any = None,
        items: Ids = (),
        *,
        history: History | None = None,
        variety: float = 0.0,
    ) -> list[Explanation]:
        """`explain` for several items, which finds the neighbors once."""
        view = self._view
        codes, asked = [view.items.code(item) for item in as_list(items)], view.asked(user, history)
        scores = view.scores(asked.history, variety) if self.can_rank else None
        return explanations(asked.history, codes, view.items, scores, view.roles.predictor)

    def reasons(
        self,
        user: Any = None,
        items: Ids = (),
        *,
        history: History | None = None,
        session: History | None = None,
        variety: float = 0.0,
        min_people: int = 3,
        voice: Voice = "you",
    ) -> list[str]:
        """The sentence of `explain` for each item, in a fraction of the time."""
        view = self._view
        codes, place = np.unique(view.items.codes(as_list(items)), return_inverse=True)
        scores = view.scores(view.asked(user, history, session).history, variety)
        wording = Wording(view.items, min_people, voice)
        said = sentences(scores, Sparse.one_row(codes), wording, view.roles.predictor)
        return [said[at] for at in place]

    def similar_users(
        self, user: Any = None, n: int = 10, *, history: History | None = None
    ) -> Neighbors:
        """The n most similar users, whatever k is."""
        asked = self._view.asked(user, history)
        found = self._similar("users", asked.history.queries, n)
        found.unknown_items, found.unknown_users = asked[1:]
        return found

    def similar_items(self, item: Any, n: int = 10) -> Neighbors:
        """The n most similar items that are available, whatever k is."""
        code = np.array([self.data.items.code(item)], np.int32)
        found = self._similar("items", self._view.side("items").queries(code), n)
        found.unknown_items = (item,) if code[0] < 0 else ()
        return found

    def _similar(self, axis: Axis, query: Queries, n: int) -> Neighbors:
        view = self._view
        found, common = view.nearest(axis, query, length(n))
        codes = found.indices.tolist()
        ids = (view.data.users if axis == "users" else view.data.items).list(codes)
        titles = [None] * len(codes) if axis == "users" else view.items.titles_of(codes)
        return Neighbors.of(ids, found.values.tolist(), common.tolist(), titles)

    def buy_again(
        self,
        user: Any = None,
        n: int = 10,
        *,
        history: History | None = None,
        exclude: Ids = None,
        only: Ids = None,
        category: str | Iterable[str] | None = None,
    ) -> Recommendations:
        """The user's own items, by how often and how lately they bought each."""
        view = self._view
        again = view.built("again", shop.BuyAgain)
        history = None if history is None else list(entries_of(history))
        asked = view.asked(user, history)
        if history is None:
            scores = again.scores(asked.history)
        else:
            scores = again.of_lines(read_history(view.data, history), asked.history)
        allowed = view.filters(exclude, only, category, False)
        return view.results(asked, rank(scores, length(n), allowed))

    def bought_together(
        self,
        items: Ids,
        n: int = 10,
        *,
        min_support: int = 2,
        exclude: Ids = None,
        only: Ids = None,
        category: str | Iterable[str] | None = None,
    ) -> Recommendations:
        """What shares at least `min_support` baskets with an item, or with the items of a cart."""
        view = self._view
        baskets, cart = view.built("baskets", shop.baskets_of), view.asked(None, as_list(items))
        together = shop.BoughtTogether(baskets, check("min_support", min_support, int, least=1))
        allowed = view.filters(exclude, only, category)
        return view.results(cart, rank(together.scores(cart.history), length(n), allowed))

    def predict_many(self, pairs: Any) -> pl.DataFrame:
        """user, item, prediction and source for each pair, in input order."""
        return batches.predict_many(self._view, pairs)

    def score_many(self, pairs: Any) -> pl.DataFrame:
        """user, item and the score that a list would give, for each pair, in input order."""
        return batches.score_many(self._view, pairs)

    def recommend_batches(
        self,
        users: Ids = None,
        n: int = 10,
        *,
        exclude: Ids = None,
        only: Ids = None,
        category: str | Iterable[str] | None = None,
        exclude_seen: bool = True,
        variety: float = 0.0,
        titles: bool = False,
        why: bool = False,
    ) -> Iterator[pl.DataFrame]:
        """Frames of user, rank, item, score and source, in bounded memory. None means everyone."""
        allowed = self._view.filters(exclude, only, category, exclude_seen)
        return batches.recommend_batches(
            self._view, users, length(n), allowed, titles, why, variety
        )

    def recommend_many(self, users: Ids = None, n: int = 10, **options: Any) -> pl.DataFrame:
        """`recommend_batches` in one frame."""
        return pl.concat(self.recommend_batches(users, n, **options))

    def buy_again_batches(
        self,
        users: Ids = None,
        n: int = 10,
        *,
        exclude: Ids = None,
        only: Ids = None,
        category: str | Iterable[str] | None = None,
        titles: bool = False,
    ) -> Iterator[pl.DataFrame]:
        """`buy_again` for many users, with the columns of `recommend_batches`."""
        view = self._view
        allowed, again = (
            view.filters(exclude, only, category, False),
            view.built("again", shop.BuyAgain),
        )
        return batches.recommend_batches(
            view, users, length(n), allowed, titles, False, other=again
        )

    def buy_again_many(self, users: Ids = None, n: int = 10, **options: Any) -> pl.DataFrame:
        """`buy_again_batches` in one frame."""
        return pl.concat(self.buy_again_batches(users, n, **options))

    def similar_items_batches(
        self, items: Ids = None, n: int = 10, *, titles: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Frames of item, rank, neighbor, similarity and common. None means every item."""
        return batches.similar_batches(self._view, "items", items, length(n), titles)

    def similar_users_batches(self, users: Ids = None, n: int = 10) -> Iterator[pl.DataFrame]:
        """Frames of user, rank, neighbor, similarity and common. None means every user."""
        return batches.similar_batches(self._view, "users", users, length(n), False)
