"""Each signal's scores for the items that could reach a list, and the nDCG of any sum of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearkin.calibration.holdout import Block, Holdout
from nearkin.kernels import threads
from nearkin.kernels.gains import TRIALS, add_gains
from nearkin.kernels.sparse import Floats, Singles, Sparse, fixed, offsets
from nearkin.signals.base import Signal
from nearkin.signals.popularity import Demand, PopularitySettings, recent_share
from nearkin.signals.scores import Filter, Part, Scores
from nearkin.signals.weighted import Scaling, scaled, shortness

_DISCOUNTS = (1 / np.log2(np.arange(2, 22))).astype(np.float32)  # Of nDCG@20.
_FROM_EACH, _FROM_SUM = 25, 70
_HALF_LIVES = 4.0 ** np.arange(-2, 3)  # In lengths of the slice, so that any pace fits.


class Setting(NamedTuple):
    """For each trial: a weight for each signal, and the other numbers of the default's formula."""

    weights: Floats  # Trials × signals.
    prior: Floats
    trend: Floats
    half_life: Floats


class Trials:
    """Only cases in which some candidate is a hit are kept, since the others always score 0."""

    def __init__(
        self, holdout: Holdout, signals: Sequence[Signal], scaling: Scaling, days: float | None
    ) -> None:
        self._past, self._signals, self._scaling = holdout.past, signals, scaling
        self._half_lives = None if days is None else days * _HALF_LIVES
        past, half_lives = self._past, [None] if days is None else (days * _HALF_LIVES).tolist()
        self._demands = [Demand(past, PopularitySettings(each)) for each in half_lives]
        threads.run(
            lambda at, _: self._demands[at].warm(),
            threads.spans(len(half_lives), 1),
            past.threads,
            "Counting recent sales",
        )
        self._shares = [recent_share(past, each) for each in half_lives if each]
        for signal in signals:
            signal.warm()

        def block(at: int, _: int) -> tuple[Sparse, Singles]:
            return self._candidates(holdout.blocks[at])

        self._cases = holdout.blocks
        found = threads.run(
            block, threads.spans(len(self._cases), 1), past.threads, "Trying signals"
        )
        self._lists = [lists for lists, _ in found]
        self.features: Singles = np.concatenate([features for _, features in found])
        lists = Sparse.stack(self._lists)
        kept = lists.lengths > 0
        self._indptr, self._hits = offsets(lists.lengths[kept]), lists.values > 0
        items, places = np.unique(lists.indices, return_inverse=True)
        self._places = places.astype(np.int32)
        lengths = np.concatenate([each.histories.liking.lengths for each in self._cases])[kept]
        self.shortness: Floats = shortness(lengths).repeat(np.diff(self._indptr))  # By candidate.
        self.is_short = shortness(lengths) > 0
        whole = [np.full(len(each.histories), each.histories.given is None) for each in self._cases]
        self.is_whole = np.concatenate(whole)[kept]  # Whether the history was not cut short.
        self._prior_scales = ((lengths > 0) / np.sqrt(lengths.clip(1))).astype(np.float32)
        n_wanted = np.concatenate([each.wanted.lengths for each in self._cases])[kept]
        self._ideal = _DISCOUNTS.cumsum()[n_wanted.clip(1, len(_DISCOUNTS)) - 1, None]
        self._log_demands = _logarithms([each.row[items] for each in self._demands])
        self._log_shares = _logarithms(
            [each[items] for each in self._shares] or [np.ones(len(items))]
        )

    def __len__(self) -> int:
        return len(self._ideal)

    def _candidates(self, cases: Block) -> tuple[Sparse, Singles]:
        """The cases' candidates, with 1 for a hit, and each signal's scores for them."""
        histories, width = cases.histories, self._past.data.n_items
        parts = [scaled(signal, histories, self._scaling) for signal in self._signals]
        total = Scores(histories, [part for each in parts for part in each])
        sums = [total, *(total.by_item("trend", share) for share in self._shares[:4:2])]
        alone = [Scores(histories, each) for each in parts]
        alone += [demand.scores(histories) for demand in self._demands[::2]]
        allowed = Filter(max(total.width, width), exclude_seen=False, excluded=cases.had)
        tops = [each.top(_FROM_SUM, allowed) for each in sums]
        tops += [each.top(_FROM_EACH, allowed) for each in alone]
        keys = [each.row_of_entries().astype(np.int64) << 32 | each.indices for each in tops]
        pairs = np.sort(np.concatenate(keys))
        pairs = pairs[(np.diff(pairs, prepend=-1) != 0) & (pairs.astype(np.int32) < width)]
        lists = Sparse.of(
            pairs.searchsorted(np.arange(len(histories) + 1) << 32), pairs.astype(np.int32)
        )
        lists = lists.with_values(lists.is_in(cases.wanted).astype(np.float64))
        lists = lists.where(lists.spread(lists.sums() > 0))
        return lists, _features(parts, lists)

    def features_under(self, event_weights: Mapping[str, float], columns: Sequence[int]) -> Singles:
        """These columns of `features`, with weaker events weighed in another way."""

        def block(at: int, _: int) -> Singles:
            histories = replace(self._cases[at].histories, event_weights=event_weights)
            parts = [scaled(self._signals[each], histories, self._scaling) for each in columns]
            return _features(parts, self._lists[at])

        blocks = threads.spans(len(self._cases), 1)
        return np.concatenate(threads.run(block, blocks, self._past.threads, "Weighing events"))

    def gains(self, features: Singles, setting: Setting) -> Singles:
        """Cases × trials: the nDCG of each, for up to `TRIALS` trials."""
        count = len(setting.prior)
        weights, prior, trend, half_life = (
            np.resize(each, (TRIALS, *each.shape[1:])) for each in setting
        )
        mixing = np.ones((1, TRIALS))
        if self._half_lives is not None:  # Between the half-lives that were worked out.
            grid, wanted = np.log(self._half_lives), np.log(half_life)
            mixing = np.array([np.interp(wanted, grid, one) for one in np.eye(len(grid))])
        tables = (
            fixed(weights.T, np.float32),
            fixed(prior, np.float32),
            np.exp(np.einsum("ih,ht->it", self._log_shares, fixed(mixing * trend, np.float32))),
            np.exp(np.einsum("ih,ht->it", self._log_demands, fixed(mixing, np.float32))),
        )
        out, features = np.zeros((len(self), TRIALS), np.float32), fixed(features, np.float32)
        longest = int(np.diff(self._indptr).max(initial=0))

        def block(start: int, stop: int) -> None:
            cases = self._indptr[start : stop + 1], self._places, self._hits, features
            room = np.empty(longest * TRIALS, np.float32), np.empty(TRIALS, np.int32)
            add_gains(
                *cases, self._prior_scales[start:stop], *tables, _DISCOUNTS, *room, out[start:stop]
            )

        threads.run(block, threads.spans(len(self), 1024), self._past.threads)
        return (out / self._ideal)[:, :count]  # type: ignore[no-any-return]


def _features(parts: Sequence[Sequence[Part]], lists: Sparse) -> Singles:
    features = np.zeros((len(lists.indices), len(parts)), np.float32)
    for column, own in enumerate(parts):
        for part in own:
            features[:, column] += part.at(lists)
    return features


def _logarithms(columns: Sequence[Floats]) -> Singles:
    return np.log(np.column_stack(columns).clip(1e-20)).astype(np.float32)  # type: ignore[no-any-return]
