"""Seeded synthetic data: long-tailed, with planted taste groups."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data import Catalog, Data, Ids, Kind
from nearkin.errors import SettingError, unknown
from nearkin.kernels import threads
from nearkin.kernels.sparse import ONES, Codes, Floats, Offsets, Sparse, offsets

Integers = NDArray[np.int64]

SCALE = 1.0, 5.0
_HEAD = 20.5  # Gives the item of rank 1, 2, ... the weight 1 / (rank + 20).
_TOP_REACH = 0.05
_SECOND_TASTE = 0.2  # The share of a user's own picks that come from their second group.
_SHELF = 1000  # Items in a taste group, unless `groups` is given.
_BLOCK = 1 << 18  # Interactions drawn at a time.
_YEAR_START, _YEAR = 1_735_689_600, 365 * 86400  # 2025


class Planted(NamedTuple):
    """Interactions, with the truth that they were drawn from."""

    pairs: Sparse
    times: Floats | None
    user_groups: Integers
    item_groups: Integers


def _long_tail(uniform: Floats, size: Integers | Floats | float) -> Integers:
    """Turn uniform numbers into ranks below `size`, each as likely as its weight."""
    ranks = _HEAD * np.expm1(uniform * np.log1p(size / _HEAD))
    return np.minimum(ranks, size - 1).astype(np.int64)


def _top_chance(size: float) -> float:
    return math.log1p(1 / _HEAD) / math.log1p(size / _HEAD)


def _lengths(random: np.random.Generator, users: int, most: int, total: int) -> Offsets:
    """Log-normal history lengths from 1 to `most` that add up to `total`."""
    weights, lengths = random.lognormal(0, 0.8, users), np.ones(users, np.int64)
    while left := total - int(lengths.sum()):
        shares = np.cumsum(weights * (lengths < most))
        lengths += np.diff(np.rint(shares / shares[-1] * left).astype(np.int64), prepend=0)
        np.minimum(lengths, most, out=lengths)
    return lengths


class _World:
    """Who likes what. Items go to the groups in turn, by popularity rank.

    A pick comes from the whole catalog or from one of the user's two groups, long-tailed in both.
    """

    def __init__(
        self, random: np.random.Generator, users: int, items: int, groups: int, per_user: float
    ) -> None:
        self.items, self.groups = items, groups
        self.by_rank = random.permutation(items)
        self.item_groups = np.argsort(self.by_rank) % groups
        self.tastes = random.integers(groups, size=(2, users))
        self.quality = random.normal(0, 0.4, items)
        self.generosity = random.normal(0, 0.35, users)
        overall, in_group = _top_chance(items), _top_chance(items / groups) / groups
        reaching = (_TOP_REACH / per_user - in_group) / max(overall - in_group, 1e-12)
        self.mainstream = min(max(reaching, 0.3), 0.7)

    def _picks(self, random: np.random.Generator, users: Integers) -> Integers:
        """One pick for each entry of `users`, as user × items + item."""
        way, uniform = random.random((2, len(users)))
        mainstream = way < self.mainstream
        second = way > 1 - _SECOND_TASTE * (1 - self.mainstream)
        first_rank = np.where(mainstream, 0, self.tastes[second.view(np.uint8), users])
        step = np.where(mainstream, 1, self.groups)
        ranks = first_rank + step * _long_tail(uniform, np.ceil((self.items - first_rank) / step))
        return users * self.items + self.by_rank[ranks]

    def histories(self, random: np.random.Generator, users: Integers) -> Integers:
        """Distinct items for ascending `users`, ascending for each user."""
        keys = np.sort(self._picks(random, users))
        while len(repeats := np.flatnonzero(keys[1:] == keys[:-1])):
            keys[repeats] = self._picks(random, users[repeats])
            if len(repeats) > len(keys) // 50:
                keys.sort()
            else:  # Nearly in order, which the stable sort is quick at.
                keys.sort(kind="stable")
        return keys - users * self.items

    def ratings(self, random: np.random.Generator, users: Integers, items: Integers) -> Floats:
        first, second = self.tastes[:, users] == self.item_groups[items]
        liking = 2.9 + np.maximum(1.2 * first, 0.8 * second)
        expected = liking + self.quality[items] + self.generosity[users]
        return np.clip(np.rint(random.normal(expected, 0.6)), *SCALE)  # type: ignore[no-any-return]


def plant(
    users: int, items: int, interactions: int, groups: int, rated: bool, timed: bool, seed: int
) -> Planted:
    """Draw the interactions. Each block has its own seed, so threads change nothing."""
    random = np.random.default_rng(seed)
    indptr = offsets(_lengths(random, users, max(items // 2, 1), interactions))
    world = _World(random, users, items, groups, interactions / users)
    pairs = Sparse(indptr, np.empty(interactions, np.int32), np.empty(interactions * rated))
    times = np.empty(interactions) if timed else None

    def fill(start: int, stop: int) -> None:
        random = np.random.default_rng([seed, start + 1])
        entries = slice(indptr[start], indptr[stop])
        owners = np.arange(start, stop).repeat(np.diff(indptr[start : stop + 1]))
        pairs.indices[entries] = picked = world.histories(random, owners)
        noise, clock = random.spawn(2)
        if rated:
            pairs.values[entries] = world.ratings(noise, owners, picked)
        if times is not None:
            times[entries] = _YEAR_START + clock.integers(_YEAR, size=len(owners))

    blocks = threads.spans_by_cost(pairs.lengths, _BLOCK)
    threads.run(fill, blocks, threads.all_cores(), "Generating synthetic data")
    pairs = pairs if rated else pairs.with_values(ONES)
    return Planted(pairs, times, world.tastes[0], world.item_groups)


def _drop_unpicked(indices: Codes, items: int) -> Integers:
    """Renumber `indices` in place, without gaps. Returns the items that are left."""
    blocks = [indices[start:stop] for start, stop in threads.spans(len(indices), _BLOCK)]
    picked = np.zeros(items, bool)
    for block in blocks:
        picked[block] = True
    if not picked.all():
        codes = np.cumsum(picked) - 1
        for block in blocks:
            block[:] = codes[block]
    return np.flatnonzero(picked)


def as_data(planted: Planted, catalog: Catalog | None = None) -> Data:
    """The planted interactions, with users and items numbered from 1."""
    pairs = planted.pairs
    items, _ = Ids.encode(pl.Series(_drop_unpicked(pairs.indices, len(planted.item_groups)) + 1))
    users, _ = Ids.encode(pl.int_range(1, pairs.n_rows + 1, eager=True))
    kind: Kind = "ratings" if len(pairs.values) else "events"
    return Data.from_pairs(users, items, pairs, kind, SCALE, times=planted.times, catalog=catalog)


def synthetic(
    users: int = 1000,
    items: int = 1000,
    interactions: int | None = None,
    *,
    kind: Kind = "events",
    times: bool = False,
    groups: int | None = None,
    seed: int = 0,
) -> Data:
    """Synthetic data with exactly `interactions` distinct pairs (default: 20 a user).

    A user picks from the whole catalog and from two of the `groups`. In each, the chance falls as
    1 / (rank + 20); the groups' own favorites make the overall tail somewhat heavier than that.
    In a large catalog the top item reaches about 5% of users; a small one is denser. Ratings
    run from 1 to 5, and times are spread evenly over a year. Items that nobody picked are left out.
    """
    if kind not in ("events", "ratings"):
        raise unknown("kind", kind, ("events", "ratings"))
    users, items = _whole("users", users, 1, 2**31 - 1), _whole("items", items, 1, 2**31 - 1)
    most = users * max(items // 2, 1)
    total = min(20 * users, most) if interactions is None else interactions
    total = _whole("interactions", total, users, most)
    groups = min(max(items // _SHELF, 8), items) if groups is None else groups
    groups, seed = _whole("groups", groups, 1, items), _whole("seed", seed, 0, 2**63)
    return as_data(plant(users, items, total, groups, kind == "ratings", times, seed))


def _whole(name: str, value: float, least: int, most: int) -> int:
    if not isinstance(value, int | float | np.integer) or not least <= value <= most or value % 1:
        raise SettingError(f"{name} must be a whole number from {least:,} to {most:,}: {value!r}.")
    return int(value)
