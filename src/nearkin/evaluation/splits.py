"""Cutting data into a part to train on and a part to test on."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearkin.data import Data, Ids
from nearkin.errors import DataError, SettingError, unknown
from nearkin.kernels.sparse import Floats, Mask, Sparse
from nearkin.text import counted
from nearkin.validation import check

DAY = 86_400.0
_FEWEST_PAIRS = 50
_METHODS = ("time", "kfold", "holdout", "leave-last-out")


class Fold(NamedTuple):
    """Training data, and test pairs whose rows and columns are `users` and `items`."""

    name: str
    train: Data
    users: Ids
    items: Ids
    pairs: Sparse

    @classmethod
    def of(cls, name: str, train: Data, test: Data) -> "Fold":
        return cls(name, train, test.users, test.items, test.pairs)


@dataclass(frozen=True)
class Split:
    """How to hold data back.

    method: "time", "kfold", "holdout" or "leave-last-out". None means "time" where the data have
        times, else "holdout".
    folds: How many time windows (3) or folds (5).
    test_size: The share that a holdout, or all time windows together, hold back (0.2).
    days: The length of a time window. Without it, windows hold equal numbers of rows.
    """

    method: str | None = None
    folds: int | None = None
    test_size: float | None = None
    days: float | None = None

    def settled(self, data: Data) -> "Split":
        """This split, checked, with the defaults for these data filled in."""
        timed = data.times is not None
        method = _spelled(self.method or ("time" if timed or self.days else "holdout"))
        if method == "time" and not timed:
            raise DataError(
                "A split by time needs times, and these data have none. "
                "Name the time column, or choose the split 'kfold' or 'holdout'."
            )
        defaults = {
            "time": {"folds": 3, "test_size": 0.2} if self.days is None else {"folds": 3},
            "kfold": {"folds": 5},
            "holdout": {"test_size": 0.2},
        }.get(method, {})
        rules = {
            "folds": (int, 2 if method == "kfold" else 1, 100),
            "test_size": (float, 0.001, 0.9),
            "days": (float, 1e-6, 1e6),
        }
        values = {}
        for name, (kind, least, most) in rules.items():
            if (given := getattr(self, name)) is None:
                values[name] = defaults.get(name)
            elif name in defaults or (name, method) == ("days", "time"):
                values[name] = check(name, given, kind, least=least, most=most)
            else:
                beside = " with days" if method == "time" else ""
                raise SettingError(f"{name} has no meaning for the split {method!r}{beside}.")
        return Split(method, **values)  # type: ignore[arg-type]

    def __str__(self) -> str:
        if self.method == "time":
            windows = counted(self.folds or 3, "window")
            size = f"of {self.days:g} days" if self.days else f"in the last {self.test_size:.0%}"
            return f"by time, {windows} {size}" + ("" if self.days else " of the rows")
        if self.method == "holdout":
            return f"a random {self.test_size:.0%} held out"
        if self.method == "kfold":
            return f"{self.folds} random folds"
        return "one item of each user held out, the latest where there are times"


def _spelled(method: object) -> str:
    def letters(name: object) -> str:
        return "".join(filter(str.isalpha, str(name).lower()))

    for name in _METHODS:
        if letters(name) == letters(method):
            return name
    raise unknown("split", method, _METHODS)


def folds(data: Data, split: Split, seed: int) -> Iterator[Fold]:
    """The folds of a settled split, built one at a time."""
    if len(data) < _FEWEST_PAIRS:
        raise DataError(
            f"The data are too small to split: {counted(len(data), 'user–item pair')}. "
            f"It takes {_FEWEST_PAIRS} to hold some back, and thousands to tell models apart."
        )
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
    if split.method == "time":
        return _windows(data, split)
    return _cut_pairs(data, _held_pairs(data, split, np.random.default_rng(seed)))


def _held_pairs(data: Data, split: Split, random: np.random.Generator) -> dict[str, Mask]:
    lot = random.permutation(len(data))
    if split.folds:
        return {f"fold {n + 1}": lot % split.folds == n for n in range(split.folds)}
    if split.test_size:
        return {"holdout": lot < max(1, round(len(data) * split.test_size))}
    times = () if data.times is None else (data.times,)
    order = np.lexsort((lot, *times, data.pairs.row_of_entries()))
    held = np.zeros(len(data), bool)
    held[order[data.pairs.indptr[1:] - 1][data.pairs.lengths > 1]] = True
    return {"last": held}


def _cut_pairs(data: Data, held: dict[str, Mask]) -> Iterator[Fold]:
    """A held pair takes all its rows with it, so no repeat of it stays in training."""
    pair_of_row = data.pair_of_rows()
    for name, mask in held.items():
        train = data.select(~np.append(mask, False)[pair_of_row])
        yield Fold(name, train, data.users, data.items, data.pairs.where(mask))


def _windows(data: Data, split: Split) -> Iterator[Fold]:
    times = data.log.time
    assert times is not None
    edges = _edges(times, split)
    for start, stop in pairwise(edges):
        inside = (times >= start) & (times < stop)
        if inside.any():
            name = f"{_date(start)} to {_date(times[inside].max())}"
            yield Fold.of(name, data.select(times < start), data.select(inside))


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
