"""Ratings as a baseline plus a correction from each of several neighborhoods.

User-based and item-based neighbors explain largely different parts of a rating, so their
corrections do better added up than averaged. Damping keeps one with little support small.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from nearkin.data.corpus import Corpus, Queries
from nearkin.errors import SettingError
from nearkin.kernels.sparse import Sparse
from nearkin.models.baseline import Baseline
from nearkin.models.blend import Blend
from nearkin.models.knn import ItemKNN, UserKNN
from nearkin.models.model import Model
from nearkin.signals.scorer import Parts, Rated, Scorer


class Additive(Blend):
    """Predicts baseline + Σ weight · (a part's prediction − baseline), clipped once, at the end."""

    kind = "additive"

    def __init__(self, parts: Iterable[tuple[Model, float]], *, threads: int | None = None) -> None:
        super().__init__(parts, threads=threads)

    def spec(self) -> dict[str, Any]:
        return {"model": self.kind, "parts": super().spec()["parts"]}

    def __repr__(self) -> str:
        return f"Additive({self.parts})"

    def scorer(self, corpus: Corpus) -> Scorer:
        parts = [(model.scorer(corpus), weight) for model, weight in self.parts if weight]
        for part, _ in parts:
            if not part.rates:
                raise SettingError(f"{part.name} predicts no ratings, so Additive cannot use it.")
        return _Corrected(corpus, parts)


def default_predictor() -> Additive:
    """Items that the same people rated, and users who differ from the baseline in the same way."""
    items = ItemKNN(similarity="cosine", amplify=4, k=30, predictor="baseline", damping=0.003)
    users = UserKNN(
        similarity="baseline_cosine", shrinkage=30, k=60, predictor="baseline", damping=0.4
    )
    return Additive([(items, 0.7), (users, 1.2)])


class _Corrected(Scorer):
    name, ranks, rates = "Additive", False, True

    def __init__(self, corpus: Corpus, parts: list[tuple[Scorer, float]]) -> None:
        super().__init__(corpus)
        self._baseline, self._parts = Baseline().scorer(corpus), parts

    def warm(self, lists: bool = True, ratings: bool = True) -> None:
        for part, _ in self._parts:
            part.warm(False, ratings)

    def rate(self, queries: Queries, targets: Sparse) -> Rated:
        base, support = self._baseline.rate(queries, targets)
        values = base.copy()
        for part, weight in self._parts:
            rated = part.rate(queries, targets)
            values += weight * (rated.values - base)
            support = support + rated.support
        return Rated(values, support)

    def rating_parts(self, query: Queries, item: int) -> Parts:
        total = self._baseline.rating_parts(query, item)
        base = total.base
        for part, weight in self._parts:
            parts = part.rating_parts(query, item)
            total += replace(parts, base=parts.base - base).as_part(weight)
        return total
