"""The questions that one fold puts to a model, and the answers held back from it."""

from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data import Data
from nearkin.evaluation.splits import Fold
from nearkin.kernels.sparse import Codes, Floats, Mask, Sparse
from nearkin.models import Model

Task = Literal["lists", "ratings"]

_REHEARSAL_ROWS = 300


class Exam:
    """A fold's test pairs, less those that training already has, for at most `max_users` users.

    Users and items that training has never met stay in, and count against a model that misses them.
    """

    def __init__(self, fold: Fold, relevant: float | None, max_users: int, seed: int) -> None:
        self.name, self.train, self._fold = fold.name, fold.train, fold
        train, pairs = fold.train, fold.pairs
        self._known_user = train.users.codes(fold.users.series)
        known_item = train.items.codes(fold.items.series)[pairs.indices]
        known_user = pairs.spread(self._known_user)
        new = train.pairs.positions(train.n_items, known_user, known_item) < 0
        self.n_repeats = int((~new).sum())
        pairs = pairs.where(new)

        tested = np.flatnonzero(pairs.lengths)
        self.n_unsampled = max(0, len(tested) - max_users)
        if self.n_unsampled:
            chosen = np.zeros(pairs.n_rows, bool)
            chosen[np.random.default_rng(seed).choice(tested, max_users, replace=False)] = True
            pairs = pairs.where(pairs.spread(chosen))
        self._pairs = pairs
        self.ratings: Floats = pairs.values
        self.rating_users: Codes = pairs.row_of_entries()

        self._relevant = pairs if relevant is None else pairs.where(pairs.values >= relevant)
        self.list_users: Codes = np.flatnonzero(self._relevant.lengths).astype(np.int32)
        self.n_relevant = self._relevant.lengths[self.list_users]

    def __len__(self) -> int:
        return len(self._pairs.indices)

    def users(self, task: Task) -> Codes:
        """The user of each case: of each list, or of each rating."""
        return self.list_users if task == "lists" else self.rating_users

    def ids(self, users: Codes) -> pl.Series:
        return self._fold.users.take(users)

    def history_lengths(self, users: Codes) -> NDArray[np.int64]:
        return np.append(self.train.pairs.lengths, 0)[self._known_user[users]]

    def relevant_items(self, user: int) -> pl.Series:
        return self._fold.items.take(self._relevant.span(user, user + 1).indices)

    @cached_property
    def by_item(self) -> Sparse:
        """Each training item's users."""
        return Sparse(*self.train.pairs[:2]).transposed(self.train.n_items)

    @cached_property
    def rehearsal(self) -> Data:
        """A few of the training rows."""
        return self.train.select(np.flatnonzero(self.train.log.user >= 0)[:_REHEARSAL_ROWS])

    def lists(self, model: Model, n: int) -> Codes:
        """The training codes of each list user's top n, and -1 past its end."""
        frame = model.recommend_many(self.ids(self.list_users), n)
        row = self.list_users.searchsorted(self._fold.users.codes(frame["user"]))
        place = frame["rank"].to_numpy() - 1
        items = np.full((len(self.list_users), n), -1, np.int32)
        items[row, place] = self.train.items.codes(frame["item"])
        return items

    def hits(self, lists: Codes) -> Mask:
        """Which places of the lists hold a relevant item."""
        columns = self._test_item[lists]
        width = len(self._fold.items)
        return self._relevant.positions(width, self.list_users[:, None], columns) >= 0

    def predictions(self, model: Model) -> tuple[Floats, Mask]:
        """The prediction of each held-back rating, and whether it rests on neighbors."""
        frame = model.predict_many(self.questions)
        return frame["prediction"].to_numpy(), (frame["source"] == "neighbors").to_numpy()

    @cached_property
    def _test_item(self) -> Codes:
        return np.append(self._fold.items.codes(self.train.items.series), -1)

    @cached_property
    def questions(self) -> pl.DataFrame:
        items = self._fold.items.take(self._pairs.indices)
        return pl.DataFrame({"user": self.ids(self.rating_users), "item": items})
