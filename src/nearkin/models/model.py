"""The questions that every model answers."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.data import Items
from nearkin.data.corpus import Axis
from nearkin.errors import SettingError
from nearkin.explain.explanation import Explanation
from nearkin.io.history import History, as_list
from nearkin.kernels.sparse import Offsets, Sparse
from nearkin.lists import batches, reasons, shop
from nearkin.lists.listing import length
from nearkin.lists.per_user import PerUser
from nearkin.lists.personal import Personal
from nearkin.lists.results import SOURCES, Neighbors, Prediction, Recommendations
from nearkin.lists.roles import NeighborSearch
from nearkin.lists.rules import Rules
from nearkin.lists.similar import SimilarItems, nearest_users
from nearkin.lists.view import people
from nearkin.models.estimator import Estimator
from nearkin.signals.wording import Voice, Wording

Ids = Iterable[Any] | str | int | None


def _required(item: Any) -> Any:
    if item is None:
        raise SettingError("Give an item too. With a history, name it: item=.")
    return item


class Model(Estimator):
    """Settings, and after `fit` the arrays that answer queries. Threads may share a fitted model.

    Wherever a user is asked about, `history=` can stand in: {item: rating}, a list of items, or a
    list of (item, rating, time). With both, the history replaces that user's fitted one.
    `session=` takes the same forms, and adds to the history, with the latest counting most.

    Every list takes `**rules`, which apply before the top n are taken: exclude, only, category,
    where=["price<=20"], boost={"brand=Acme": 1.5}, cap={"brand": 2} and pin. `lists.rules.Rules`
    describes them, and the others that only some lists take.
    """

    @property
    def items(self) -> Items:
        """Every item that can be listed: those of the data, then the catalog's others."""
        return self._view.items

    @property
    def people(self) -> Offsets:
        """For each item of the data, the number of users who have it."""
        return people(self.corpus)

    def warm(self, like: "Model | None" = None) -> Self:
        """Build now what personal lists and predictions need, and what a fork could not build.

        With an earlier model, also build what the other lists that it was asked for need.
        """
        if like is not None:
            self._view.warm_like(like._view)
        return super().warm()

    def finder(self, axis: Axis) -> NeighborSearch:
        """The search for the nearest users or items, by the model's measure."""
        return self._view.search(axis)

    def recommend(
        self,
        user: Any = None,
        n: int = 10,
        *,
        history: History | None = None,
        session: History | None = None,
        why: bool = False,
        voice: Voice = "you",
        **rules: Any,
    ) -> Recommendations:
        """The n best items. It also takes the rules exclude_seen, variety and min_people.

        With `why`, the list's `reasons` hold a sentence for each, which is fit for the public.
        """
        view, checked = self._view, Rules.of("recommend", rules)
        listing = Personal(view, n, checked)
        asked = view.asked(user, history, session, checked.min_people)
        apart = PerUser.of_user(checked, view.items, user)
        scored = listing.scored(asked.history)
        ranked = listing.of(scored, apart)
        found = listing.results(ranked, *asked[1:])
        if why:
            wording = reasons.public_wording(view, checked, voice)
            found.reasons = reasons.reasons(view, listing, scored, ranked.lists, wording)
        return found

    def predict(
        self,
        user: Any = None,
        item: Any = None,
        *,
        history: History | None = None,
        min_people: int = 1,
    ) -> Prediction:
        """The rating that the user would give."""
        view, least = self._view, Rules.of("recommend", {"min_people": min_people}).min_people
        target = Sparse.one_row([view.data.items.code(_required(item))])
        query = view.asked(user, history, None, least).history.goal
        values, sources, support = view.predict(query, target, least)
        return Prediction(float(values[0]), SOURCES[sources[0]], int(support[0]))

    def explain(self, user: Any = None, item: Any = None, **options: Any) -> Explanation:
        """Why the item has its score and predicted rating. It takes `recommend`'s keywords."""
        return self.explain_many(user, [_required(item)], **options)[0]

    def explain_many(
        self,
        user: Any = None,
        items: Ids = (),
        *,
        history: History | None = None,
        session: History | None = None,
        **rules: Any,
    ) -> list[Explanation]:
        """`explain` for several items, which finds the neighbors once."""
        view, checked = self._view, Rules.of("recommend", rules)
        asked = view.asked(user, history, session, checked.min_people).history
        codes, _ = view.selector.codes(as_list(items), checked.min_people)
        codes, places = np.unique(codes, return_inverse=True)
        found = reasons.explained(view, checked, asked, codes)
        return [found[at] for at in places]

    def reasons(
        self,
        user: Any = None,
        items: Ids = (),
        *,
        history: History | None = None,
        session: History | None = None,
        voice: Voice = "you",
        **rules: Any,
    ) -> list[str]:
        """The sentence of `explain` for each item, in a fraction of the time.

        Unless `min_people` is given, it has no detail that rests on fewer than three people.
        """
        view, checked = self._view, Rules.of("recommend", rules)
        listing = Personal(view, 0, checked)
        scored = listing.scored(view.asked(user, history, session, checked.min_people).history)
        codes, _ = view.selector.codes(as_list(items), checked.min_people)
        codes, places = np.unique(codes, return_inverse=True)
        wording = reasons.wording(view, int(rules.get("min_people") or Wording.min_people), voice)
        said = reasons.reasons(view, listing, scored, Sparse.one_row(codes), wording)
        return [said[at] for at in places]

    def similar_users(
        self, user: Any = None, n: int = 10, *, history: History | None = None
    ) -> Neighbors:
        """The n most similar users, whatever k is."""
        asked = self._view.asked(user, history)
        (_, codes, scores), common = nearest_users(self._view, asked.history.queries, length(n))
        ids = self.data.users.list(codes.tolist())
        found = Neighbors.of(ids, scores.tolist(), common.tolist(), [None] * len(ids))
        found.unknown_items, found.unknown_users = asked[1:]
        return found

    def similar_items(self, item: Any, n: int = 10, **rules: Any) -> Neighbors:
        """The n most similar items, whatever k is."""
        return SimilarItems(self._view, n, Rules.of("similar_items", rules)).neighbors(item)

    def buy_again(
        self, user: Any = None, n: int = 10, *, history: History | None = None, **rules: Any
    ) -> Recommendations:
        """The user's own items, by how often and how lately they bought each."""
        view, checked = self._view, Rules.of("buy_again", rules)
        listing, apart = shop.BuyAgain(view, n, checked), PerUser.of_user(checked, view.items, user)
        if history is None:
            asked = view.asked(user, None)
            return listing.results(listing.of_users(asked.history.own, apart), *asked[1:])
        lines = view.lines("history", history)
        return listing.results(listing.of_lines(lines.goal_log, apart), lines.unknown)

    def bought_together(self, items: Ids, n: int = 10, **rules: Any) -> Recommendations:
        """What shares at least `min_support` (2) baskets with an item, or with those of a cart."""
        return shop.BoughtTogether(self._view, n, Rules.of("bought_together", rules)).of_cart(items)

    def trending(self, n: int = 10, **rules: Any) -> Recommendations:
        """What sells well of late, and more than it used to."""
        return shop.trending(self._view, n, Rules.of("trending", rules))

    def new_arrivals(self, n: int = 10, **rules: Any) -> Recommendations:
        """The newest items, by their date in the catalog or else by their first event."""
        return shop.new_arrivals(self._view, n, Rules.of("new_arrivals", rules))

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
        titles: bool = False,
        why: bool = False,
        **rules: Any,
    ) -> Iterator[pl.DataFrame]:
        """Frames of user, rank, item, score and source, in bounded memory. None means everyone.

        `only` and `exclude` may be {user: items} or a frame of pairs.
        """
        return batches.recommend(self._view, users, n, Rules.of("recommend", rules), titles, why)

    def buy_again_batches(
        self, users: Ids = None, n: int = 10, *, titles: bool = False, **rules: Any
    ) -> Iterator[pl.DataFrame]:
        """`buy_again` for many users, with the columns of `recommend_batches`."""
        return batches.buy_again(self._view, users, n, Rules.of("buy_again", rules), titles)

    def bought_together_batches(
        self, items: Ids = None, n: int = 10, *, titles: bool = False, **rules: Any
    ) -> Iterator[pl.DataFrame]:
        """Frames of item, rank, neighbor, score and source. None means every item that was sold."""
        checked = Rules.of("bought_together", rules)
        return batches.bought_together(self._view, items, n, checked, titles)

    def similar_items_batches(
        self, items: Ids = None, n: int = 10, *, titles: bool = False, **rules: Any
    ) -> Iterator[pl.DataFrame]:
        """Frames of item, rank, neighbor, similarity and common. None means every item."""
        return batches.similar_items(self._view, items, n, Rules.of("similar_items", rules), titles)

    def similar_users_batches(self, users: Ids = None, n: int = 10) -> Iterator[pl.DataFrame]:
        """Frames of user, rank, neighbor, similarity and common. None means every user."""
        return batches.similar_users(self._view, users, n)

    def recommend_many(self, users: Ids = None, n: int = 10, **options: Any) -> pl.DataFrame:
        """`recommend_batches` in one frame."""
        return pl.concat(self.recommend_batches(users, n, **options))

    def buy_again_many(self, users: Ids = None, n: int = 10, **options: Any) -> pl.DataFrame:
        """`buy_again_batches` in one frame."""
        return pl.concat(self.buy_again_batches(users, n, **options))

    def bought_together_many(self, items: Ids = None, n: int = 10, **options: Any) -> pl.DataFrame:
        """`bought_together_batches` in one frame."""
        return pl.concat(self.bought_together_batches(items, n, **options))

    def similar_items_many(self, items: Ids = None, n: int = 10, **options: Any) -> pl.DataFrame:
        """`similar_items_batches` in one frame."""
        return pl.concat(self.similar_items_batches(items, n, **options))
