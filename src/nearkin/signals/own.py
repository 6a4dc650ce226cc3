"""What the user looked at, saved or put in a cart, and has not bought."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearkin.data.corpus import Corpus
from nearkin.data.events import TYPES
from nearkin.data.histories import Histories
from nearkin.kernels.sparse import Sparse
from nearkin.signals.base import Signal
from nearkin.signals.scores import Scores
from nearkin.signals.summands import Given
from nearkin.signals.wording import Entries, Wording
from nearkin.validation import setting

_SAID = {
    "view": "{You} looked at it.",
    "wish": "{You} saved it for later.",
    "cart": "{You} put it in {your} cart.",
}


@dataclass(frozen=True)
class OwnSettings:
    half_life: float = setting(10.0, "Days after which an event counts half.", least=1e-6)


class Own(Signal):
    """An item scores ln(1 + Σ the type's weight · decay) over the user's weaker events."""

    name, schema, usual_weight = "own", OwnSettings, 2.0
    source, from_people, bounded = "history", False, True

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        return bool(corpus.data.weaker)

    @classmethod
    def variants(cls, corpus: Corpus) -> list[dict[str, Any]]:
        half_lives = (10.0,) if corpus.data.times is None else (10.0, 2.0, 50.0)
        return [{"half_life": days} for days in half_lives]

    def scores(self, histories: Histories) -> Scores:
        events, timed = Sparse.blank(len(histories)), self.corpus.data.times is not None
        for name, (rows, times) in histories.by_type.items():
            if name != self.corpus.data.goal:
                weights = rows.filled * histories.event_weights.get(name, 1.0)
                if timed and times is not None:
                    weights *= np.exp2(-self.corpus.clock.age(times) / self.settings.half_life)
                events = events.beside(rows.with_values(weights))
        width = max(self.corpus.data.n_items, int(events.indices.max(initial=0)) + 1)
        sums = Given(self, histories, events, width).rows
        open_sums = sums.where(~sums.is_in(histories.seen))
        logarithms = open_sums.with_values(np.log1p(open_sums.values))
        return Scores.of(Given(self, histories, logarithms, width))

    def reasons(self, entries: Entries, wording: Wording) -> list[str]:
        strongest = np.zeros(len(entries.lists.indices), np.intp)
        for name, (rows, _) in entries.histories.by_type.items():
            if name in _SAID:
                strongest = np.maximum(strongest, entries.lists.is_in(rows) * TYPES.index(name))
        said = [_SAID[name].format_map(wording.pronouns) for name in TYPES[: len(_SAID)]]
        return [said[code] for code in strongest]

    @property
    def work(self) -> float:
        return 1000
