"""Holding data back: the latest slice where there are times, and else random pairs.

Chance is a hash of the ids, so next week's fit holds back much the same as this week's.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.data import Data, Ids
from nearkin.data.corpus import Corpus
from nearkin.data.histories import Histories
from nearkin.kernels import threads
from nearkin.kernels.sequences import steps_back
from nearkin.kernels.sparse import Floats, Mask, Sparse

FEWEST_USERS = 30

_LATEST_SHARE, _RANDOM_SHARE, _FEWEST_PAIRS = 0.08, 0.15, 2000
_STEPS_PER_SLICE = 4
_ENOUGH_PAIRS, _ENOUGH_PAIRS_EACH, _WORTH_SAMPLING = 3_000_000, 100, 0.7
_MOST_USERS = 3000
_VISITOR_SHARE = 0.2  # Of the users, who are also tried with only a few items of their history.
_VISITOR_ITEMS = 5
_LIKED = 2 / 3
_BLOCK = 32


class Block(NamedTuple):
    """Histories as they stood, the items that each user had then, and those chosen next."""

    histories: Histories
    had: Sparse
    wanted: Sparse


class Holdout(NamedTuple):
    past: Corpus
    blocks: list[Block]
    returning: int  # How many of the users have a history.


def slice_days(corpus: Corpus) -> float | None:
    """The length of the latest slice on the data's clock, if time passes in them at all."""
    share = min(max(_LATEST_SHARE, _FEWEST_PAIRS / max(len(corpus.data), 1)), 0.5)
    days = float(corpus.clock.ages[0]) * share
    return days if days > 1e-3 else None


def sampled(corpus: Corpus) -> Corpus:
    """Large data with only a sample of their users, which leaves each item enough pairs."""
    data = corpus.data
    share = max(_ENOUGH_PAIRS, _ENOUGH_PAIRS_EACH * data.n_items) / len(data)
    if share > _WORTH_SAMPLING:
        return corpus
    if not data.log_is_pairs:
        kept = np.append(_in_sample(data.log.users, share), True)  # Guests' orders stay.
        return Corpus(data.select(kept[data.log.user]), corpus.threads)
    kept = data.pairs.spread(_in_sample(data.users, share))
    times = None if data.times is None else data.times[kept]
    pairs = data.users, data.items, data.pairs.where(kept), data.kind, data.scale
    return Corpus(Data.from_pairs(*pairs, times=times, catalog=data.catalog), corpus.threads)


def _in_sample(users: Ids, share: float) -> Mask:
    return _uniform(_hashes(users, np.arange(len(users))) + np.uint64(2)) < share


def latest(corpus: Corpus, days: float) -> Holdout:
    data, (knots, ages, _) = corpus.data, corpus.clock
    assert data.times is not None
    cut = float(knots[min(int(np.count_nonzero(ages[1:] > days)), max(len(knots) - 2, 0))])
    # The cut moves in steps, so that a few more rows seldom change what the weights rest on.
    step = 2.0 ** np.round(np.log2(max(corpus.now - cut, 1) / _STEPS_PER_SLICE))
    cut = max(float(cut // step * step), float(knots[0]))
    return _holdout(corpus, data.until(cut), data.times > cut)


def at_random(corpus: Corpus) -> Holdout:
    """Only a sample of users loses pairs.

    Weaker events stay, so that a cart can still speak for the purchase that it led to."""
    data = corpus.data
    users = np.flatnonzero(data.pairs.lengths > 1)
    users = users[_in_hashed_order(data.users, users)[: 2 * _MOST_USERS]]
    rows, held = data.pairs.take(users), np.zeros(len(data), np.bool_)
    keys = rows.spread(_hashes(data.users, users)) + 3 * _hashes(data.items, rows.indices)
    places = rows.spread(data.pairs.indptr[users] - rows.indptr[:-1]) + np.arange(len(keys))
    held[places] = _uniform(keys) < _RANDOM_SHARE
    times = None if data.times is None else data.times[~held]
    past = replace(data, pairs=data.pairs.where(~held), times=times, quantities=None, _origin=None)
    return _holdout(corpus, past, held)


def _holdout(corpus: Corpus, past_data: Data, held: Mask) -> Holdout:
    data, past = corpus.data, Corpus(past_data, corpus.threads)
    wanted = data.pairs.where(held)
    if len(preferences := corpus.preferences(wanted.values)):
        wanted = wanted.where(preferences >= _LIKED)
    wanted = wanted._replace(indices=past_data.items.codes(data.items.series)[wanted.indices])
    wanted = wanted.where(wanted.indices >= 0)
    users = np.flatnonzero(wanted.lengths)
    users = users[_in_hashed_order(data.users, users)[: 100 * _MOST_USERS]]
    own = past_data.users.codes(data.users.take(users))
    returning = np.flatnonzero(own >= 0)[:_MOST_USERS]
    newcomers = np.flatnonzero(own < 0)[: len(returning) // 4]
    visitors = returning[: int(len(returning) * _VISITOR_SHARE)]

    blocks = []
    for group in returning, newcomers, visitors:
        for start, stop in threads.spans(len(group), _BLOCK):
            histories = Histories(past, own[group[start:stop]])
            had, chosen = histories.seen, wanted.take(users[group[start:stop]])
            new = ~chosen.is_in(had)
            short = _shortened(histories) if group is visitors else histories
            blocks.append(Block(short, had, chosen.where(new)))
    return Holdout(past, blocks, len(returning))


def _shortened(histories: Histories) -> Histories:
    """Only the latest few items of each history, as a visitor would have."""
    data, rows = histories.corpus.data, histories.liking
    users = _hashes(data.users, histories.own)
    order = _uniform(rows.spread(users) + _hashes(data.items, rows.indices))
    if histories.times is not None:
        order = order - steps_back(rows.indptr, histories.times)
    lengths = 1 + _uniform(users + np.uint64(1)) * _VISITOR_ITEMS
    kept = rows.where(steps_back(rows.indptr, order) < rows.spread(lengths.astype(np.int64)))
    given = {}
    for name, (events, times) in histories.by_type.items():
        keep = events.is_in(kept)
        given[name] = events.where(keep), None if times is None else times[keep]
    return replace(histories, given=given)


def _in_hashed_order(ids: Ids, codes: NDArray[Any]) -> NDArray[np.intp]:
    return _mixed(_hashes(ids, codes)).argsort()


def _hashes(ids: Ids, codes: NDArray[Any]) -> NDArray[np.uint64]:
    """The same for an id whether it was read as a number or as text."""
    keys: Any = ids.keys[codes]
    numbers = keys.view(np.uint64) if isinstance(keys, np.ndarray) else keys.hash().to_numpy()
    return _mixed(numbers)


def _mixed(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for multiplier in 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93:
        keys = (keys + np.uint64(1)) * np.uint64(multiplier)
        keys ^= keys >> np.uint64(32)
    return keys


def _uniform(keys: NDArray[np.uint64]) -> Floats:
    return _mixed(keys) / 2.0**64
