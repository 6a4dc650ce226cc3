"""Cutting data into a part to train on and a part to test on."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.data import Data
from nearkin.data.events import NAMES
from nearkin.errors import DataError
from nearkin.evaluation.options import Split, split_of
from nearkin.io.reading import read
from nearkin.kernels.sparse import Floats, Mask
from nearkin.text import counted
from nearkin.validation import check

DAY = 86_400.0
_FEWEST_PAIRS = 50


class Cut(NamedTuple):
    name: str
    train: Data
    test: Data


def split(
    data: Any, split: Split | str | None = None, *, seed: int = 0, **sizes: Any
) -> Iterator[tuple[Data, Data]]:
    """The (train, test) of each fold that `evaluate` would use. No test pair is in training.

    split: "time" (the default where there are times), "holdout", "kfold" or "leave-last-out".
    sizes: `folds`, `test_size` and `days`, as `Split` has them.
    """
    data = read(data)
    settled = split_of(split, sizes).settled(data.times is not None)
    return map(_without_repeats, cuts(data, settled, check("seed", seed, int)))


def _without_repeats(cut: Cut) -> tuple[Data, Data]:
    _, train, test = cut
    if (again := repeats(train, test)).any():
        test = test.select(~np.append(again, False)[test.pair_of_rows()])
    return train, test


def repeats(train: Data, test: Data) -> Mask:
    """Which test pairs training already has."""
    users = test.pairs.spread(train.users.codes(test.users.series))
    items = train.items.codes(test.items.series)[test.pairs.indices]
    return train.pairs.positions(train.n_items, users, items) >= 0


def history_lengths(data: Data) -> NDArray[np.int64]:
    """How many items each user has events of any type on."""
    if not data.weaker:
        return data.pairs.lengths
    types = data.pairs, *(each.pairs for each in data.weaker.values())
    cells = [pairs.row_of_entries() * np.int64(data.n_items) + pairs.indices for pairs in types]
    return np.bincount(np.unique(np.concatenate(cells)) // data.n_items, minlength=data.n_users)


def cuts(data: Data, split: Split, seed: int) -> Iterator[Cut]:
    """The folds of a settled split, built one at a time."""
    rows = _Rows(data)
    times = rows.times[rows.is_goal & rows.dated]
    if split.method == "time" and not len(times):
        raise DataError(
            "A split by time needs times, and these data have none. "
            "Name the time column, or choose the split 'kfold' or 'holdout'."
        )
    _require_variety(data)
    if split.method == "time":
        return rows.windows(_edges(times, split))
    lot = np.random.default_rng(seed).permutation(len(data))
    if count := split.folds:
        return (rows.cut(f"fold {n + 1}", lot % count == n) for n in range(count))
    if split.test_size:
        return iter([rows.cut("holdout", lot < max(1, round(len(data) * split.test_size)))])
    return iter([rows.last_out(lot)])


def _require_variety(data: Data) -> None:
    if len(data) < _FEWEST_PAIRS:
        raise DataError(
            f"The data are too small to split: {counted(len(data), 'user–item pair')}. "
            f"It takes {_FEWEST_PAIRS} to hold some back, and thousands to tell models apart."
        )
    if data.weaker:
        return
    if data.n_users == len(data):
        raise DataError(
            "The data are too uniform to split: every user has one item, so whoever is tested "
            "has no history to learn from. Check that the user column names people, not rows."
        )
    if data.n_items == len(data):
        raise DataError(
            "The data are too thin to split: no two users share an item, so nobody has a "
            "neighbor. Check that the item column names items, not rows."
        )
    if data.kind == "events" and len(data) == data.n_users * data.n_items:
        raise DataError(
            "The data are too uniform to split: every user has every item, so any list is right."
        )


class _Rows:
    """The log's rows, as splits see them. A blank time is NaN: neither earlier nor later."""

    def __init__(self, data: Data) -> None:
        self._data, log = data, data.log
        self.times = np.full(len(log), np.nan) if log.time is None else log.time
        if log.undated is not None:
            self.times = np.where(log.undated, np.nan, self.times)
        self.dated = ~np.isnan(self.times)
        goal = NAMES.index(data.goal)
        types = np.full(len(log), goal, np.uint8) if log.event is None else log.event
        self.is_goal, self._is_weaker = types == goal, types < goal

    def windows(self, edges: Floats) -> Iterator[Cut]:
        """Each trains on the rows before it, and on undated ones that cannot give it away."""
        log = self._data.log
        for start, stop in pairwise(edges):
            inside = (self.times >= start) & (self.times < stop)
            if (tested := inside & self.is_goal).any():
                if (unsure := ~self.dated & ~self.is_goal).any():
                    cells = log.user * np.int64(len(log.items)) + log.item
                    unsure &= np.isin(cells, cells[tested])
                train = self._data.select(~(self.times >= start) & ~unsure)
                name = f"{_date(start)} to {_date(self.times[inside].max())}"
                yield Cut(name, train, self._data.select(inside))

    def cut(self, name: str, held: Mask, hidden: Mask | bool = False) -> Cut:
        """A held pair takes its rows with it, but for the weaker events that led up to it."""
        tested = np.append(held, False)[self._pair]
        if not self.dated.any():
            tested &= ~self._is_weaker
        elif not self.is_goal.all():
            tested &= ~(self.times < self._first_times[self._pair])
        return Cut(name, self._data.select(~(tested | hidden)), self._data.select(tested))

    def last_out(self, lot: NDArray[np.int64]) -> Cut:
        """Hold back the item that each user came to last, and hide all that they did after it."""
        data, pairs, first = self._data, self._data.pairs, self._first_times[:-1]
        order = np.lexsort((lot, np.nan_to_num(first, nan=-np.inf), pairs.row_of_entries()))
        tested = np.flatnonzero((pairs.lengths > 0) & (history_lengths(data) > 1))
        last = order[pairs.indptr[tested + 1] - 1]
        held = np.zeros(len(data), bool)
        held[last] = True
        ends = np.full(data.n_users + 1, np.nan)
        ends[tested] = first[last]
        users = np.append(data.users.codes(data.log.users.series), -1)[data.log.user]
        return self.cut("last", held, self.times > ends[users])

    @cached_property
    def _pair(self) -> NDArray[np.intp]:
        return self._data.pair_of_rows()

    @cached_property
    def _first_times(self) -> Floats:
        """When each pair first reached the goal, with a spare place for rows of no pair."""
        first = np.full(len(self._data) + 1, np.inf)
        with np.errstate(invalid="ignore"):
            np.minimum.at(first, self._pair[self.is_goal], self.times[self.is_goal])
        return first


def _edges(times: Floats, split: Split) -> Floats:
    """The times at which windows start, and where the last ends."""
    count, first = split.folds or 1, times.min()
    if split.days:
        length = split.days * DAY
        # One stray date must not carry the windows off into an empty future.
        end = times[times <= np.quantile(times, 0.999, method="lower") + length].max()
        edges = np.nextafter(end - length * np.arange(count, -1, -1), np.inf)
        if edges[0] <= first < end:
            raise DataError(
                f"The data span {(end - first) / DAY:,.1f} days, so {counted(count, 'window')} of "
                f"{split.days:g} days would leave nothing to train on. Ask for fewer or shorter."
            )
    else:
        shares = 1 - (split.test_size or 0) * np.arange(count, 0, -1) / count
        edges = np.append(np.unique(np.quantile(times, shares, method="higher")), np.inf)
    if edges[0] <= first:
        raise DataError(
            f"The times are too uniform to split by: {np.mean(times == first):.0%} of the rows "
            f"have the same one ({_date(first)}). Choose the split 'kfold' or 'holdout'."
        )
    return np.asarray(edges)


def _date(seconds: float) -> str:
    try:
        return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)).date().isoformat()
    except OverflowError:
        return f"{seconds:g} s"
