"""The default model: a ranker, a rating predictor, and popularity for cold starts."""

import json
from dataclasses import dataclass
from typing import Any

from nearkin.data.corpus import Corpus
from nearkin.errors import SettingError
from nearkin.models.additive import default_predictor
from nearkin.models.calibration import calibrated
from nearkin.models.composed import Composed, Leaning
from nearkin.models.knn import UserKNN
from nearkin.models.model import Model
from nearkin.neighbors.settings import SEARCHES
from nearkin.signals.scorer import Scorer
from nearkin.signals.votes import require_times
from nearkin.validation import setting

_NEAR: dict[str, Any] = {"beta": 0.7, "gamma": 0.7, "k": 200}
_WIDE: dict[str, Any] = {"beta": 0.6, "gamma": 0.55, "k": 600}


def default_ranker(wide: bool = False, search: str = "exact") -> UserKNN:
    """Users who like the same rare items, with a strong voice for the nearest."""
    return UserKNN(
        similarity="asymmetric", amplify=1.5, search=search, **(_WIDE if wide else _NEAR)
    )


@dataclass(frozen=True)
class AutoSettings:
    """What is None is calibrated on the latest slice of the data, if they have times."""

    half_life: float | None = setting(
        None,
        "Days after which a sale counts half toward trend and popularity.",
        kind=float,
        least=1e-6,
    )
    trend: float | None = setting(None, "Exponent of an item's recent share.", kind=float, most=4)
    prior: float | None = setting(None, "Weight of popularity beside the neighbors.", kind=float)
    wide: bool | None = setting(None, "Hear more neighbors, as thin data need.", kind=bool)
    search: str = setting("exact", "How the default ranker finds neighbors.", choices=SEARCHES)


class Auto(Model):
    """Good with no settings. `ranker=` and `predictor=` replace its parts with other models."""

    kind, schema = "auto", AutoSettings

    def __init__(
        self,
        *,
        ranker: Model | None = None,
        predictor: Model | None = None,
        threads: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(threads=threads, **settings)
        self.ranker, self.predictor = ranker, predictor
        for role, part in self._parts().items():
            if not isinstance(part, Model):
                raise SettingError(
                    f"The default model's {role} is a model, such as nk.ItemKNN(), not {part!r}."
                )
        if ranker is not None and "search" in self._given:
            raise SettingError("With a ranker of your own, set search on that ranker.")

    def _parts(self) -> dict[str, Model]:
        parts = {"ranker": self.ranker, "predictor": self.predictor}
        return {role: part for role, part in parts.items() if part is not None}

    def spec(self) -> dict[str, Any]:
        return super().spec() | {role: part.spec() for role, part in self._parts().items()}

    def __repr__(self) -> str:
        given = self._parts() | self._given
        return f"Auto({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    def scorer(self, corpus: Corpus) -> Scorer:
        given = {name: value for name, value in self._given.items() if value is not None}
        search = given.pop("search", "exact")
        if "half_life" in given:
            require_times(corpus, "half_life")
        if self.ranker is not None:
            given.setdefault("wide", False)

        def ranker(wide: bool) -> Model:
            return self.ranker or default_ranker(wide, search)

        name = f"leaning/{json.dumps([self.ranker and self.ranker.spec(), search, given])}"
        leaning = Leaning.unpacked(
            corpus.array(name, lambda: calibrated(corpus, ranker, given).packed())
        )
        predictor = (self.predictor or default_predictor()).scorer(corpus) if corpus.rated else None
        return Composed(ranker(leaning.wide).scorer(corpus), predictor, leaning)

    def _pin(self, scorer: Scorer, with_parts: bool = False) -> None:
        assert isinstance(scorer, Composed)
        self._given = self._given | scorer.leaning._asdict()
        if with_parts:
            search = self._given.pop("search", "exact")
            self.ranker = self.ranker or default_ranker(scorer.leaning.wide, search)
            self.predictor = self.predictor or default_predictor()


def fit(data: Any, *, threads: int | None = None, **settings: Any) -> Auto:
    """Fit the default model. `data` is anything that `nk.read` takes."""
    return Auto(threads=threads, **settings).fit(data)
