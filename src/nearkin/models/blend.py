"""A weighted sum of models. It is linear, so its reasons still add up."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from nearkin.data.corpus import Axis, Corpus, Queries, divide
from nearkin.errors import SettingError, UnsupportedError
from nearkin.kernels.sparse import Floats, Sparse
from nearkin.models.model import Model
from nearkin.signals.scorer import Ballot, Filters, Finder, Parts, Rated, Scorer
from nearkin.validation import check


class Blend(Model):
    """Scores are Σ weight · score; predictions are the weighted mean of the parts that predict.

    With `normalize`, each part's scores are first divided by its best score for an unseen item,
    so that the weights compare parts whose scores differ in size.
    """

    kind = "blend"

    def __init__(
        self,
        parts: Iterable[tuple[Model, float]],
        *,
        normalize: bool = False,
        threads: int | None = None,
    ) -> None:
        super().__init__(threads=threads)
        given = list(parts) if isinstance(parts, Iterable) else []
        if not given or not all(_is_part(part) for part in given):
            raise SettingError("Blend takes a list of (model, weight) pairs.")
        self.parts = [(model, check("A blend's weight", weight, float)) for model, weight in given]
        self.normalize: bool = check("normalize", normalize, bool)
        if not any(weight for _, weight in self.parts):
            raise SettingError("Blend needs a weight above zero.")

    def spec(self) -> dict[str, Any]:
        parts = [{"weight": weight, **model.spec()} for model, weight in self.parts]
        return {"model": self.kind, "normalize": self.normalize, "parts": parts}

    def _pin(self, scorer: Scorer, with_parts: bool = False) -> None:
        if not isinstance(scorer, _Blended):  # Predictors have nothing to calibrate.
            return
        self.parts = [(model.pinned(), weight) for model, weight in self.parts if weight]
        for (model, _), part in zip(self.parts, scorer.parts, strict=True):
            model._pin(part, with_parts)

    def __repr__(self) -> str:
        return f"Blend({self.parts}{', normalize=True' if self.normalize else ''})"

    def scorer(self, corpus: Corpus) -> Scorer:
        parts = [(model.scorer(corpus), weight) for model, weight in self.parts if weight]
        return _Blended(corpus, parts, self.normalize)


def _is_part(part: Any) -> bool:
    return isinstance(part, tuple | list) and len(part) == 2 and isinstance(part[0], Model)


class _Blended(Scorer):
    name = "This blend"

    def __init__(self, corpus: Corpus, parts: list[tuple[Scorer, float]], normalize: bool) -> None:
        super().__init__(corpus)
        self._normalize = normalize
        self.parts = [part for part, _ in parts]
        self._rankers = [(part, weight) for part, weight in parts if part.ranks]
        raters = [(part, weight) for part, weight in parts if part.rates]
        self._raters = [(part, w / sum(each for _, each in raters)) for part, w in raters]
        self.ranks, self.rates = bool(self._rankers), bool(raters)

    def warm(self, lists: bool = True, ratings: bool = True) -> None:
        for part in self.parts:
            part.warm(lists, ratings)

    @property
    def work(self) -> float:
        return sum(part.work + self.items.n_rows for part, _ in self._rankers) or 1

    def _weights(self, queries: Queries, scores: Sparse, weight: float) -> Floats:
        weights = np.full(scores.n_rows, weight)
        if not self._normalize:
            return weights
        return divide(
            weights, self.top(Ballot.of_scores(scores, True), queries, 1, Filters()).sums()
        )

    def ballot(self, queries: Queries) -> Ballot:
        if not self.ranks:
            return super().ballot(queries)
        scores, weights, popular = [], [], []
        for part, weight in self._rankers:
            ballot = part.ballot(queries)
            scores.append(part.scores(ballot))
            weights.append(self._weights(queries, scores[-1], weight))
            popular += [(each * weights[-1], row) for each, row in ballot.popular]
        count, width = len(queries.own), len(scores)
        rows = np.arange(count * width).reshape(width, count).T.ravel()
        voters = Sparse.of(np.arange(count + 1) * width, rows, np.column_stack(weights).ravel())
        signed = any(each.values.min(initial=0) < 0 for each in scores)
        return Ballot(voters, Sparse.stack(scores), signed=signed, popular=popular)

    def ranking_parts(self, query: Queries, items: Sequence[int]) -> list[Parts]:
        totals = [Parts() for _ in items]
        for part, weight in self._rankers:
            if self._normalize:
                weight = float(self._weights(query, part.scores(part.ballot(query)), weight)[0])
            for place, parts in enumerate(part.ranking_parts(query, items)):
                totals[place] += parts.as_part(weight)
        return totals

    def rate(self, queries: Queries, targets: Sparse) -> Rated:
        if not self.rates:
            return super().rate(queries, targets)
        values, support = np.zeros(len(targets.indices)), np.zeros_like(targets.indices)
        for part, weight in self._raters:
            rated = part.rate(queries, targets)
            values += weight * rated.values.clip(*self.corpus.scale)
            support += rated.support
        return Rated(values, support)

    def rating_parts(self, query: Queries, item: int) -> Parts:
        total = Parts()
        for part, weight in self._raters:
            parts = part.rating_parts(query, item).clipped(self.corpus.scale)
            total += parts.as_part(weight)
        return total

    def finder(self, axis: Axis) -> Finder:
        """That of the first part on this axis, or else of the first that compares it at all."""
        for part in sorted(self.parts, key=lambda part: part.axis != axis):
            with suppress(UnsupportedError):
                return part.finder(axis)
        return super().finder(axis)
