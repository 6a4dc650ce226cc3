"""`only` and `exclude` that differ from user to user: a dict of lists, or a frame of pairs."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.data import Ids, Items
from nearkin.data.ids import id_series, id_spelling
from nearkin.errors import SettingError, in_field
from nearkin.io.reading import read_pairs
from nearkin.io.tables import NoRowsError
from nearkin.kernels.sparse import Sparse, offsets
from nearkin.lists.rules import Rules, is_per_user


class PerUser(NamedTuple):
    """A row of distinct items for each user, or None where the rule is the same for all."""

    only: Sparse | None = None
    exclude: Sparse | None = None

    @classmethod
    def of_users(cls, rules: Rules, items: Items, users: pl.Series) -> Self:
        given = rules.only, rules.exclude
        return cls(*(_rows(each, items, users) if is_per_user(each) else None for each in given))

    @classmethod
    def of_user(cls, rules: Rules, items: Items, user: Any) -> "PerUser":
        if rules.only is rules.exclude is None:
            return NOBODY_APART
        return cls(
            _row("only", rules.only, items, user), _row("exclude", rules.exclude, items, user)
        )

    def span(self, start: int, stop: int) -> "PerUser":
        return PerUser(*(rows and rows.span(start, stop) for rows in self))


NOBODY_APART = PerUser()


def as_pairs(given: Any) -> pl.DataFrame:
    """The columns user and item, from a dict of lists, a frame or a file. It may be empty."""
    if not isinstance(given, Mapping):
        try:
            return read_pairs(given)
        except NoRowsError:
            given = {}
    lengths = np.fromiter(map(len, given.values()), np.int64, len(given))
    users = id_series(list(given)).gather(np.arange(len(given)).repeat(lengths))
    return pl.DataFrame({"user": users, "item": id_series(list(chain(*given.values())))})


def _rows(given: Any, items: Items, users: pl.Series) -> Sparse:
    pairs = as_pairs(given)
    named, rows = Ids.encode(pairs["user"])
    codes = items.codes(pairs["item"])
    keys = np.unique((rows.astype(np.int64) << 32 | codes)[(rows >= 0) & (codes >= 0)])
    lengths = np.bincount(keys >> 32, minlength=len(named))
    return Sparse(offsets(lengths), keys.astype(np.int32)).take(named.codes(users))


def _row(name: str, given: Any, items: Items, user: Any) -> Sparse | None:
    if not is_per_user(given):
        return None
    if user is None:
        with in_field(name):
            raise SettingError(f"{name} is given for each user, but this list is for no user.")
    if not isinstance(given, Mapping):
        return _rows(given, items, id_series([user]))
    wanted = id_spelling(user)
    own = [item for key in given if id_spelling(key) == wanted for item in given[key]]
    codes = np.unique(items.codes(own))
    return Sparse.one_row(codes[codes >= 0])
