"""Weighted sums of models. They are linear, so their reasons still add up."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Self

from nearkin.data.corpus import Corpus
from nearkin.errors import SettingError, unknown
from nearkin.lists.roles import Roles
from nearkin.models.model import Model
from nearkin.models.single import SignalModel
from nearkin.ratings.combined import Corrected, Mean
from nearkin.signals.weighted import WeightedSum
from nearkin.validation import check

WeightedModels = Iterable[tuple[Any, float]]


class _OfParts(Model):
    options: tuple[str, ...] = ()

    def __init__(self, parts: WeightedModels, *, threads: int | None = None) -> None:
        super().__init__(threads=threads)
        given = list(parts) if isinstance(parts, Iterable) else []
        if not given or not all(
            isinstance(part, tuple | list) and len(part) == 2 for part in given
        ):
            raise SettingError(f"{type(self).__name__} takes a list of (model, weight) pairs.")
        self.parts = [
            (
                part if isinstance(part, Model) else SignalModel(part),
                check("A weight", weight, float),
            )
            for part, weight in given
        ]
        if not any(weight for _, weight in self.parts):
            raise SettingError(f"{type(self).__name__} needs a weight above zero.")
        self._keep(parts=self.parts)

    def spec(self) -> dict[str, Any]:
        spec = super().spec()
        if "parts" in spec:
            spec["parts"] = [{"weight": weight, **model.spec()} for model, weight in self.parts]
        return spec

    @classmethod
    def arguments_of(cls, spec: dict[str, Any], model_of: Any) -> dict[str, Any]:
        if cls.__init__ not in (Blend.__init__, _OfParts.__init__) and "parts" not in spec:
            return super().arguments_of(spec, model_of)
        parts = spec.get("parts")
        if not isinstance(parts, list) or not all(isinstance(part, Mapping) for part in parts):
            raise SettingError("A blend needs parts: tables with a model and a weight each.")
        if extra := spec.keys() - {"parts", *cls.options}:
            raise unknown("setting", min(extra), ["parts", *cls.options])
        weighted = [(part.pop("weight", 1.0), part) for part in map(dict, parts)]
        return spec | {"parts": [(model_of(part), weight) for weight, part in weighted]}

    def spelled_out(self) -> Self:
        if "parts" not in self._arguments:
            return self.unfitted()
        return self._with(parts=[(model.spelled_out(), weight) for model, weight in self.parts])

    def _built(self, corpus: Corpus) -> list[tuple[Model, Roles, float]]:
        return [(model, model.build(corpus), weight) for model, weight in self.parts if weight]


class Blend(_OfParts):
    """Scores are Σ weight · score; predictions are the weighted mean of the parts that predict.

    A part is a model or a signal. With `normalize`, each part's scores are first divided by its
    largest for an unseen item, so that the weights compare parts whose scores differ in size.
    """

    kind, options = "blend", ("normalize",)

    def __init__(
        self, parts: WeightedModels, *, normalize: bool = False, threads: int | None = None
    ) -> None:
        super().__init__(parts, threads=threads)
        self.normalize: bool = check("normalize", normalize, bool)
        self._keep(normalize=self.normalize)

    def build(self, corpus: Corpus) -> Roles:
        built = self._built(corpus)
        signals = [(roles.signal, weight) for _, roles, weight in built if roles.signal]
        predictors = [(roles.predictor, weight) for _, roles, weight in built if roles.predictor]
        total = sum(weight for _, weight in predictors)
        # For each axis, the search of the first part on it, or else of the first that has one.
        searches = {
            axis: find for _, roles, _ in built[::-1] for axis, find in roles.searches.items()
        }
        for _, roles, _ in built[::-1]:
            searches |= {} if roles.is_default else dict(list(roles.searches.items())[:1])
        weights: Counter[str] = Counter()
        for model, roles, weight in built:
            weights[model.kind] += weight if roles.signal else 0  # type: ignore[assignment]
        calibrated = "parts" in self._arguments and any(roles.settled for _, roles, _ in built)
        pinned = [(model.pinned_to(roles), weight) for model, roles, weight in built]
        return Roles(
            corpus,
            WeightedSum(corpus, signals, "largest" if self.normalize else "none")
            if signals
            else None,
            Mean(corpus, [(each, weight / total) for each, weight in predictors])
            if total
            else None,
            searches,
            {"parts": pinned} if calibrated else {},
            +weights,
        )


class Additive(_OfParts):
    """Predicts baseline + Σ weight · (a part's prediction − baseline), clipped once, at the end."""

    kind = "additive"

    def build(self, corpus: Corpus) -> Roles:
        parts = []
        for model, roles, weight in self._built(corpus):
            if roles.predictor is None:
                name = type(model).__name__
                raise SettingError(f"{name} predicts no ratings, so Additive cannot use it.")
            parts.append((roles.predictor, weight))
        return Roles(corpus, predictor=Corrected(corpus, parts))
