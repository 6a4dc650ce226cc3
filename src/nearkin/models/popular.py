"""Best sellers: the same list for everyone, less what they have seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.data.corpus import Corpus, Queries
from nearkin.kernels.dots import NOTHING, HeadStart
from nearkin.models.model import Model
from nearkin.signals.popularity import popularity
from nearkin.signals.scorer import Ballot, Parts, Scorer, nobody
from nearkin.signals.votes import require_times
from nearkin.validation import setting


@dataclass(frozen=True)
class PopularSettings:
    half_life: float | None = setting(
        None, "Days after which a vote counts half.", kind=float, least=1e-6
    )
    window: float | None = setting(
        None, "Count only the last so many days.", kind=float, least=1e-6
    )


class Popular(Model):
    """Ranks items by the sum of everyone's preference: of all time, decayed, or in a window."""

    kind, schema = "popular", PopularSettings

    def scorer(self, corpus: Corpus) -> Scorer:
        return _BestSellers(corpus, PopularSettings(**self._given))


class _BestSellers(Scorer):
    name = "Popular"

    def __init__(self, corpus: Corpus, settings: PopularSettings) -> None:
        super().__init__(corpus)
        self._recent = settings != PopularSettings()
        if self._recent:
            require_times(corpus, "window" if settings.window else "half_life")
        counts = popularity(corpus, settings.half_life, settings.window)
        self._counts = counts.astype(np.float32)[None]

    def ballot(self, queries: Queries) -> Ballot:
        ones = np.ones(len(queries.own))
        start = HeadStart(self._counts, ones)
        return Ballot(nobody(len(ones)), NOTHING, start, popular=[(ones, self._counts[0])])

    def ranking_parts(self, query: Queries, items: Sequence[int]) -> list[Parts]:
        counts = self._counts[0, items].tolist()
        return [Parts(adjustments={"popularity": n}, recent=self._recent) for n in counts]
