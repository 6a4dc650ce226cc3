"""The reasons for a personal list's entries, with what its rules did to them."""

from typing import get_args

import numpy as np

from nearkin.data.histories import Histories
from nearkin.errors import in_field
from nearkin.explain.explanation import Explanation, explanations, sentences
from nearkin.kernels.sparse import Codes, Sparse
from nearkin.lists.personal import Personal, SignalScores
from nearkin.lists.results import BOOSTED, PINNED, SOURCES
from nearkin.lists.rules import Rules
from nearkin.lists.view import View
from nearkin.signals.scores import Scores
from nearkin.signals.wording import Voice, Wording
from nearkin.validation import check


def _with_promotion(sentence: str, source: int) -> str:
    if source == PINNED:
        return "It is a featured item."
    return f"{sentence} It is also being promoted." if source == BOOSTED else sentence


class _Promoted(Explanation):
    """The explanation of an item that is pinned or boosted."""

    def __init__(self, plain: Explanation, source: int) -> None:
        vars(self).update(vars(plain), source=SOURCES[source])

    def sentence(self, min_people: int = 3, voice: Voice = "you") -> str:
        return _with_promotion(super().sentence(min_people, voice), SOURCES.index(self.source))


def wording(view: View, min_people: int, voice: Voice = "you") -> Wording:
    with in_field("voice"):
        return Wording(view.items, min_people, check("voice", voice, str, get_args(Voice)))


def public_wording(view: View, rules: Rules, voice: Voice = "you") -> Wording:
    return wording(view, max(rules.min_people, Wording.min_people), voice)


def reasons(
    view: View, listing: Personal, scored: SignalScores, lists: Sparse, words: Wording
) -> list[str]:
    """A sentence for each entry."""
    said = np.empty(len(lists.indices), object)
    for scores, chosen, part in scored.by_tier(lists):
        predictor = view.roles.predictor if scores is scored.scores else None
        said[chosen] = sentences(scores, part, words, predictor)
    if not listing.rules.pin and not listing.rules.boost:
        return said.tolist()
    return list(map(_with_promotion, said, _promotions(listing, lists.indices)))


def _promotions(listing: Personal, items: Codes) -> list[int]:
    """For each item, the source that a pin or a boost gives it, or else 0."""
    sources = listing.selection.promoted(items, np.zeros(len(items), np.uint8))
    return (sources * (items >= 0)).tolist()  # type: ignore[no-any-return]


def explained(view: View, rules: Rules, history: Histories, items: Codes) -> list[Explanation]:
    """An explanation for each of these distinct items, where -1 is unknown."""
    if view.roles.signal is None:
        return _explanations(view, history, items.tolist(), None, rules.min_people)
    listing, found = Personal(view, 0, rules), np.empty(len(items), object)
    for scores, chosen, part in listing.scored(history).by_tier(Sparse.one_row(items)):
        listed = listing.as_listed(scores)
        found[chosen] = _explanations(
            view, history, part.indices.tolist(), listed, rules.min_people
        )
    promoted = zip(found, _promotions(listing, items), strict=True)
    return [_Promoted(each, source) if source else each for each, source in promoted]


def _explanations(
    view: View, history: Histories, items: list[int], scores: Scores | None, min_people: int
) -> list[Explanation]:
    if min_people == 1 or view.roles.predictor is None:
        return explanations(history, items, view.items, scores, view.roles.predictor)
    found = []
    for item in items:
        predictor, rated = view.discreet_predictor(history.goal, item, min_people)
        found += explanations(
            history, [item], view.items, scores, predictor if rated == item else None
        )
    return found
