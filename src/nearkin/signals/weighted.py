"""A weighted sum of signals. Blends and the default model are both one."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from nearkin.data.corpus import Corpus, divide
from nearkin.data.histories import Histories
from nearkin.data.items import Items
from nearkin.kernels.sparse import Floats, Offsets
from nearkin.signals.base import Signal
from nearkin.signals.scores import Part, Scores
from nearkin.signals.summands import Prior

# What a signal's scores are first divided by: nothing, the largest, or its sources' weights.
Scaling = Literal["none", "largest", "mean"]

_SHORT, _LONG = 4, 12  # Items in a history.


class WeightedSum(Signal):
    """Item j scores Σ weight · score(j) / divisor over the signals.

    For a short history, each signal's weight grows by its entry in `short_weights`.
    """

    def __init__(
        self,
        corpus: Corpus,
        signals: Sequence[tuple[Signal, float]],
        scaling: Scaling = "none",
        short_weights: Sequence[float] = (),
    ) -> None:
        super().__init__(corpus)
        self.signals, self.scaling = signals, scaling
        self._short_weights = short_weights or [0.0] * len(signals)

    def scores(self, histories: Histories) -> Scores:
        parts: list[Part] = []
        for (signal, weight), extra in zip(self.signals, self._short_weights, strict=True):
            if extra and min(histories.lengths.tolist(), default=_LONG) < _LONG:
                more = extra * shortness(histories.lengths)
                parts += scaled(signal, histories, self.scaling, weight + more)
            elif weight:
                parts += scaled(signal, histories, self.scaling, weight)
        total = Scores(histories, parts)
        extensions = [signal.extension(histories, total) for signal, _ in self.signals]
        return Scores(
            histories, parts + [part for each in extensions if each for part in each.parts]
        )

    def with_items(self, items: Items) -> Signal:
        twin = copy.copy(self)
        twin.signals = [(signal.with_items(items), weight) for signal, weight in self.signals]
        return twin

    def warm(self) -> None:
        for signal, _ in self.signals:
            signal.warm()

    @property
    def work(self) -> float:
        weighted = zip(self.signals, self._short_weights, strict=True)
        return 1 + 2 * sum(signal.work for (signal, weight), extra in weighted if weight or extra)


class WithPrior(Signal):
    """Item j scores trend(j) · personal(j) + prior · popularity(j) / √(the history's length).

    A history that likes nothing, or that no signal knows anything for, has a prior of 1.
    """

    def __init__(
        self,
        personal: Signal,
        popularity: Signal,
        prior: float,
        trend: Floats | None,
        event_weights: Mapping[str, float],
    ) -> None:
        super().__init__(personal.corpus)
        self.personal, self.popularity = personal, popularity
        self._prior, self._trend, self._event_weights = prior, trend, event_weights

    def scores(self, histories: Histories) -> Scores:
        if self._event_weights:
            histories = replace(histories, event_weights=self._event_weights)
        personal = self.personal.scores(histories)
        if self._trend is not None:
            personal = personal.by_item("trend", self._trend)
        rows = histories.every_item
        informed = sum(part.weights for part in personal.parts) * rows.sums() > 0
        priors = np.where(informed, self._prior / np.sqrt(np.maximum(rows.lengths, 1)), 1.0)
        popular = self.popularity.scores(histories).times(priors)
        return Scores(histories, [*personal.parts, *popular], complete=True)

    def with_items(self, items: Items) -> Signal:
        twin = copy.copy(self)
        twin.personal = self.personal.with_items(items)
        return twin

    def warm(self) -> None:
        self.personal.warm()
        self.popularity.warm()

    @property
    def work(self) -> float:
        return self.personal.work + self.popularity.work


def shortness(lengths: Offsets) -> Floats:
    """1 for a short history, falling evenly to 0 for a long one."""
    return np.minimum(np.maximum((_LONG - lengths) / (_LONG - _SHORT), 0), 1)


def scaled(
    signal: Signal, histories: Histories, scaling: Scaling, weight: Floats | float = 1.0
) -> list[Part]:
    """The signal's scores as parts of a sum. Where it has none, their weight is 0."""
    scores = signal.scores(histories)
    if scaling == "none" or not scores.parts:
        return scores.times(weight)
    if signal.bounded:
        return scores.times(np.where(scores.largest() > 0, weight, 0.0))
    summand = scores.parts[0].summand
    if scaling == "largest" or len(scores.parts) > 1 or isinstance(summand, Prior):
        return scores.times(divide(weight, scores.largest()))
    sources = summand.sources
    return scores.times(divide(weight, sources.with_values(np.abs(sources.filled)).sums()))
