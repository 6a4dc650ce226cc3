"""What calibration chooses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from nearkin.data.corpus import Corpus
from nearkin.signals.base import Signal
from nearkin.signals.popularity import Demand, PopularitySettings, recent_share
from nearkin.signals.weighted import Scaling, WeightedSum, WithPrior

_LEAST_PRIOR = 1e-9  # Too small to reorder anything, but it still fills a short list.


class Candidate(NamedTuple):
    """A signal with one choice of its settings."""

    settings: dict[str, Any]
    fit: Callable[[Corpus], Signal]
    usual_weight: float = 1.0
    extends: bool = False  # Whether it scores new items even with no weight of its own.


@dataclass(frozen=True)
class Mix:
    """The signals in use, and how they are summed."""

    candidates: dict[str, Candidate]
    weights: dict[str, float]
    scaling: Scaling
    prior: float
    half_life: float | None
    trend: float
    event_weights: dict[str, float]
    short_weights: dict[str, float]

    def signal(self, corpus: Corpus) -> Signal:
        signals = [
            (each.fit(corpus), self.weights.get(name, 0.0))
            for name, each in self.candidates.items()
        ]
        extras = [self.short_weights.get(name, 0.0) for name in self.candidates]
        trending = self.trend and self.half_life
        return WithPrior(
            WeightedSum(corpus, signals, self.scaling, extras),
            Demand(corpus, PopularitySettings(self.half_life)),
            max(self.prior, _LEAST_PRIOR),
            recent_share(corpus, self.half_life) ** self.trend if trending else None,  # type: ignore[arg-type]
            self.event_weights,
        )
