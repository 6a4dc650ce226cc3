"""One fold: the data to train on, whom to ask about, and the right answers."""

from collections import Counter
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data.items import Items
from nearkin.evaluation.metrics import Task
from nearkin.evaluation.options import Options
from nearkin.evaluation.splits import Cut, history_lengths, repeats
from nearkin.kernels.sparse import Codes, Mask, Sparse


class Fold:
    """`truth` has the test pairs of each task, in the test data's codes.

    Users and items that training has never met stay in, and count against a model that misses them.
    """

    def __init__(self, cut: Cut, options: Options) -> None:
        self.name, self.train, self.test = cut
        train, test = self.train, self.test
        self.train_user = train.users.codes(test.users.series)
        self.items = Items(train.items, train.catalog)
        self._lengths = np.append(history_lengths(train), 0)
        again = repeats(train, test)
        pairs = test.pairs.where(~again)

        tested = np.flatnonzero(pairs.lengths)
        self.sampled = len(tested) > options.max_users
        if self.sampled:
            random, chosen = np.random.default_rng(options.seed), np.zeros(pairs.n_rows, bool)
            chosen[random.choice(tested, options.max_users, replace=False)] = True
            pairs = pairs.where(pairs.spread(chosen))

        liked = pairs if options.relevant is None else pairs.where(pairs.values >= options.relevant)
        item = self.items.codes(test.items.series)
        relevant = liked.where(~self.is_unavailable(item)[liked.indices])
        self.truth: dict[Task, Sparse] = {
            "ratings": pairs,
            "lists": relevant,
            "new_items": relevant.where(item[relevant.indices] >= train.n_items),
        }
        self.untested = Counter(
            {
                "that training already had (repeats)": int(again.sum()),
                "whose item is unavailable": len(liked.indices) - len(relevant.indices),
            }
        )

    def is_unavailable(self, codes: Codes) -> Mask:
        return np.isin(codes, self.items.unavailable)

    @cached_property
    def new_items(self) -> pl.Series:
        """The catalog's items that training has never met."""
        return self.items.series[self.items.n_known :]

    def users(self, task: Task) -> Codes:
        """The user of each case: of each rating, or of each list."""
        truth = self.truth[task]
        if task == "ratings":
            return truth.row_of_entries()
        return np.flatnonzero(truth.lengths).astype(np.int32)

    def history_lengths(self, users: Codes) -> NDArray[np.int64]:
        return self._lengths[self.train_user[users]]

    @cached_property
    def by_item(self) -> Sparse:
        """Each training item's users."""
        return Sparse(*self.train.pairs[:2]).transposed(self.train.n_items)

    @cached_property
    def rated_pairs(self) -> pl.DataFrame:
        users, items = self.users("ratings"), self.truth["ratings"].indices
        return pl.DataFrame(
            {"user": self.test.users.take(users), "item": self.test.items.take(items)}
        )
