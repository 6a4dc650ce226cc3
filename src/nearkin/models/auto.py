"""The default model: a calibrated sum of signals, and a rating predictor."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from nearkin.calibration import Candidate, Mix, calibrated
from nearkin.data.corpus import Corpus
from nearkin.data.histories import EVENT_WEIGHTS
from nearkin.errors import SettingError, UnsupportedError, unknown
from nearkin.lists.roles import Roles
from nearkin.models.blend import Additive
from nearkin.models.factors import Factors
from nearkin.models.knn import ItemKNN, UserKNN
from nearkin.models.model import Model
from nearkin.models.single import signal_class
from nearkin.neighbors.search import Search
from nearkin.neighbors.settings import SEARCHES, KNNSettings
from nearkin.signals import BUILT_IN
from nearkin.signals.base import Signal, require_times
from nearkin.signals.votes import NEAR, WIDE, UserVotes
from nearkin.validation import check, checked, setting

_TABLES = "ranker", "predictor", "signals", "weights", "short_weights", "event_weights"
_LIKED_TOGETHER = KNNSettings(similarity="asymmetric")


@dataclass(frozen=True)
class AutoSettings:
    """What is None is calibrated."""

    effort: str = setting(
        "full", "Try every signal, or keep to votes and popularity.", choices=("full", "quick")
    )
    half_life: float | None = setting(
        None,
        "Days after which a sale counts half toward trend and popularity.",
        kind=float,
        least=1e-6,
    )
    trend: float | None = setting(None, "Exponent of an item's recent share.", kind=float, most=4)
    prior: float | None = setting(None, "Weight of popularity beside the others.", kind=float)
    wide: bool | None = setting(None, "Take votes from more users, as thin data need.", kind=bool)
    search: str | None = setting(None, "How the voters are found.", kind=str, choices=SEARCHES)


def default_predictor(effort: str = "full") -> Additive:
    """Items that the same people rated, users who differ from the baseline alike, and factors."""
    items = ItemKNN(similarity="cosine", amplify=4, k=30, predictor="baseline", damping=0.003)
    users = UserKNN(
        similarity="baseline_cosine", shrinkage=30, k=60, predictor="baseline", damping=0.4
    )
    if effort == "quick":
        return Additive([(items, 0.7), (users, 1.2)])
    return Additive([(items, 0.45), (users, 0.55), (Factors(factors=48), 0.7)])


class Auto(Model):
    """Good with no settings. Whatever is given is kept, and the rest is calibrated.

    `signals` lists those to try, or gives each one's settings by its name. `weights` fixes which
    are used, `short_weights` what short histories add to them, and `event_weights` what weaker
    events count. `ranker` is a model that takes the place of all signals, and `predictor` one
    that rates.
    """

    kind, schema = "auto", AutoSettings

    def __init__(
        self,
        *,
        ranker: Model | None = None,
        predictor: Model | None = None,
        signals: Any = None,
        weights: Mapping[str, float] | None = None,
        short_weights: Mapping[str, float] | None = None,
        event_weights: Mapping[str, float] | None = None,
        threads: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(threads=threads, **settings)
        self.settings = AutoSettings(**self.given)
        self.ranker, self.predictor = _model("ranker", ranker), _model("predictor", predictor)
        self._signals = None if signals is None else _signal_settings(signals)
        self._weights = _numbers("weights", weights)
        self._short_weights = _numbers("short_weights", short_weights)
        self._event_weights = _numbers("event_weights", event_weights)
        self._keep(
            signals=self._signals,
            weights=self._weights,
            short_weights=self._short_weights,
            event_weights=self._event_weights,
        )
        for name in self._weights or ():
            signal_class(name)
        for name in (self._short_weights or {}).keys() - (self._weights or {}):
            raise SettingError(
                f"short_weights adds to weights, so give {name} a weight, if only 0."
            )
        for name in (self._event_weights or {}).keys() - EVENT_WEIGHTS:
            raise unknown("type of weaker event", name, EVENT_WEIGHTS)
        if ranker is not None and "search" in self.given:
            raise SettingError("With a ranker of your own, set search on that ranker.")
        if ranker is not None and (signals is not None or weights is not None):
            raise SettingError("A ranker takes the place of all signals. Give one or the other.")

    @classmethod
    def accepted(cls) -> set[str]:
        return {*_TABLES, *cls.schema.__annotations__}

    @classmethod
    def arguments_of(cls, spec: dict[str, Any], model_of: Any) -> dict[str, Any]:
        parts = {
            k: model_of(v) for k, v in spec.items() if k in _TABLES[:2] and isinstance(v, Mapping)
        }
        return super().arguments_of(spec | parts, model_of)

    def spelled_out(self) -> Self:
        return self._with(predictor=self.predictor or default_predictor(self.settings.effort))

    def changed(self, **settings: Any) -> Self:
        twin = super().changed(
            **{k: v for k, v in settings.items() if k != "search" or not self.ranker}
        )
        if self.ranker is not None:
            return twin._with(ranker=self.ranker.changed(**settings))
        of_votes = {k: v for k, v in settings.items() if k in KNNSettings.__annotations__}
        of_votes = {k: v for k, v in of_votes.items() if k not in AutoSettings.__annotations__}
        if not of_votes:
            return twin
        signals = self._signals or {name: {} for name in self._names()}
        votes = {"votes": (signals["votes"] or NEAR) | of_votes} if "votes" in signals else {}
        predictor = (self.predictor or default_predictor(self.settings.effort)).changed(**of_votes)
        return twin._with(signals=signals | votes, predictor=predictor)

    def _names(self) -> list[str]:
        """The signals to try."""
        if self._weights is not None:
            return [name for name in self._weights if name != "popularity"]
        if self._signals is not None:
            return [name for name in self._signals if name != "popularity"]
        return [each.name for each in BUILT_IN]

    def _candidates(self, corpus: Corpus) -> dict[str, list[Candidate]]:
        """For each signal, the settings to choose among. The first is the usual one."""
        if self.ranker is not None:
            return {"ranker": [Candidate({}, partial(_ranking, self.ranker))]}
        found = {}
        for name in self._names():
            kind, given = signal_class(name), (self._signals or {}).get(name)
            extends = kind.extension is not Signal.extension
            if self.settings.effort == "quick" and self._weights is None:
                weight = float(kind is UserVotes)
            else:
                weight = kind.usual_weight * (self._weights is not None or kind.suits(corpus))
            if not (weight or extends):
                continue
            variants = [given] if given else kind.variants(corpus)
            if name == "votes":
                if self.settings.wide is not None and not given:
                    variants = [variants[0] | (WIDE if self.settings.wide else NEAR)]
                if self.settings.search is not None:
                    variants = [each | {"search": self.settings.search} for each in variants]
            found[name] = [
                Candidate(each, partial(_signal, kind, each), weight, extends) for each in variants
            ]
        return found

    def build(self, corpus: Corpus) -> Roles:
        settings, weights = self.settings, dict(self._weights or {})
        if settings.half_life is not None:
            require_times(corpus, "half_life")
        given = {
            "prior": weights.pop("popularity", settings.prior),
            "half_life": settings.half_life,
            "trend": settings.trend,
            "weights": None if self._weights is None else weights,
            "short_weights": self._short_weights,
            "event_weights": self._event_weights,
        }
        candidates, by_mean = self._candidates(corpus), self.ranker or settings.effort == "quick"
        mix = calibrated(corpus, candidates, given, "mean" if by_mean else "largest")
        signal, predictor = mix.signal(corpus), None
        if not by_mean:
            signal.warm()
        if corpus.rated:
            predictor = (
                (self.predictor or default_predictor(self.settings.effort)).build(corpus).predictor
            )
            if predictor is None:
                raise UnsupportedError("The given predictor predicts no ratings.")
        # The votes' own measure has no scale to read it on. This is the cosine of preferences.
        sides = corpus.evidence.users, corpus.evidence.items
        searches = {side.axis: partial(Search, side, _LIKED_TOGETHER) for side in sides}
        shown = {name: weight for name, weight in mix.weights.items() if weight}
        weights = shown | {"popularity": mix.prior}
        return Roles(corpus, signal, predictor, searches, self._settled(mix), weights, True)

    def _settled(self, mix: Mix) -> dict[str, Any]:
        settled: dict[str, Any] = {
            "half_life": mix.half_life,
            "trend": mix.trend,
            "prior": mix.prior,
        }
        if mix.event_weights:
            settled["event_weights"] = mix.event_weights
        if self.ranker is not None:
            return settled
        signals = {name: each.settings for name, each in mix.candidates.items()}
        wide = signals.get("votes", NEAR).get("k") == WIDE["k"]
        settled["short_weights"] = mix.short_weights
        return settled | {"wide": wide, "weights": mix.weights, "signals": signals}


def fit(data: Any, *, threads: int | None = None, **settings: Any) -> Auto:
    """Fit the default model. `data` is anything that `nk.read` takes."""
    return Auto(threads=threads, **settings).fit(data)


def _signal(kind: type[Signal], settings: dict[str, Any], corpus: Corpus) -> Signal:
    return kind(corpus, kind.schema(**checked(kind.schema, settings)))


def _ranking(ranker: Model, corpus: Corpus) -> Signal:
    if (signal := ranker.build(corpus).signal) is None:
        raise UnsupportedError("The given ranker makes no lists.")
    return signal


def _model(role: str, part: Any) -> Model | None:
    if part is None or isinstance(part, Model):
        return part
    raise SettingError(
        f"The default model's {role} is a model, such as nk.ItemKNN(), not {part!r}."
    )


def _numbers(name: str, given: Any) -> dict[str, float] | None:
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise SettingError(f"{name} takes a number for each name, not {given!r}.")
    named = {key if isinstance(key, str) else signal_class(key).name: v for key, v in given.items()}
    return {key: check(f"The weight of {key}", value, float) for key, value in named.items()}


def _signal_settings(signals: Any) -> dict[str, dict[str, Any]]:
    """By each signal's name, its checked settings."""
    if not isinstance(signals, Mapping):
        signals = {
            each: {} for each in (signals if isinstance(signals, list | tuple) else [signals])
        }
    found = {}
    for signal, settings in signals.items():
        kind = signal_class(signal)
        if not isinstance(settings, Mapping):
            raise SettingError(f"The settings of {kind.name} are a dict, not {settings!r}.")
        found[kind.name] = {
            k: "none" if v is None else v for k, v in checked(kind.schema, settings).items()
        }
    return found
