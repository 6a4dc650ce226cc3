"""Models that are one signal each, and the baseline of ratings."""

from typing import Any, ClassVar

from nearkin.data.corpus import Corpus
from nearkin.errors import SettingError, unknown
from nearkin.lists.roles import Roles
from nearkin.models.model import Model
from nearkin.ratings.baseline import Biases
from nearkin.signals.base import SIGNALS, Signal
from nearkin.signals.ease import Ease
from nearkin.signals.popularity import Popularity
from nearkin.signals.similar import ByOwnScores


def signal_class(signal: Any) -> type[Signal]:
    """A signal's class, from that class or its name."""
    if isinstance(signal, type) and issubclass(signal, Signal) and "name" in vars(signal):
        return signal
    if not isinstance(signal, str):
        raise SettingError(f"A signal is a subclass of nk.Signal with a name, not {signal!r}.")
    if signal not in SIGNALS:
        raise SettingError(f"{unknown('signal', signal, SIGNALS)} Your own must be imported first.")
    return SIGNALS[signal]


class OneSignal(Model):
    signal_class: ClassVar[type[Signal]]

    def build(self, corpus: Corpus) -> Roles:
        signal = self.signal_class(corpus, self.schema(**self.given))
        if not signal.from_people:
            return Roles(corpus, signal)
        return Roles(corpus, signal, searches={"items": lambda: ByOwnScores(signal)})


class SignalModel(OneSignal):
    """Ranks by any one signal, given as its class or its name."""

    def __init__(self, signal: Any, *, threads: int | None = None, **settings: Any) -> None:
        found = signal_class(signal)
        vars(self).update(signal_class=found, kind=found.name, schema=found.schema)
        super().__init__(threads=threads, **settings)
        self._keep(signal=found.name)

    def spec(self) -> dict[str, Any]:
        return {name: value for name, value in super().spec().items() if name != "signal"}


class EASE(OneSignal):
    """Item neighborhoods whose weights are learned in closed form (Steck 2019)."""

    kind, signal_class, schema = "ease", Ease, Ease.schema


class Popular(OneSignal):
    """Ranks items by the sum of everyone's preference: of all time, decayed, or in a window."""

    kind, signal_class, schema = "popular", Popularity, Popularity.schema


class Baseline(Model):
    """Predicts μ + b_u + b_i. It uses no neighbors, so its source is always a fallback."""

    kind = "baseline"

    def build(self, corpus: Corpus) -> Roles:
        return Roles(corpus, predictor=Biases(corpus))
