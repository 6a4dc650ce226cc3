"""The reasons for a personal list's entries, with what its rules did to them."""

import numpy as np

from nearkin.data.histories import Histories
from nearkin.explain.explanation import Explanation, explanations, sentences
from nearkin.kernels.sparse import Codes, Sparse
from nearkin.lists.personal import Personal, SignalScores
from nearkin.lists.results import BOOSTED, PINNED, SOURCES
from nearkin.lists.rules import Rules
from nearkin.lists.view import View
from nearkin.signals.wording import Voice, Wording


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


def public_wording(view: View, rules: Rules, voice: Voice = "you") -> Wording:
    return Wording(view.items, max(rules.min_people, Wording.min_people), voice)


def reasons(
    view: View, listing: Personal, scored: SignalScores, lists: Sparse, wording: Wording
) -> list[str]:
    """A sentence for each entry."""
    said = np.empty(len(lists.indices), object)
    for scores, chosen, part in scored.by_tier(lists):
        predictor = view.roles.predictor if scores is scored.scores else None
        said[chosen] = sentences(scores, part, wording, predictor)
    if not listing.rules.pin and not listing.rules.boost:
        return said.tolist()
    return list(map(_with_promotion, said, _promotions(listing, lists.indices)))


def _promotions(listing: Personal, items: Codes) -> list[int]:
    """For each item, the source that a pin or a boost gives it, or else 0."""
    sources = listing.selection.promoted(items, np.zeros(len(items), np.uint8))
    return (sources * (items >= 0)).tolist()  # type: ignore[no-any-return]


def explained(view: View, listing: Personal, history: Histories, items: Codes) -> list[Explanation]:
    """An explanation for each of these distinct items, where -1 is unknown."""
    people, found = listing.rules.min_people, np.empty(len(items), object)
    for scores, chosen, part in listing.scored(history).by_tier(Sparse.one_row(items)):
        codes, listed = part.indices.tolist(), listing.as_listed(scores)
        if people == 1:
            found[chosen] = explanations(history, codes, view.items, listed, view.roles.predictor)
            continue
        for at, code in zip(np.flatnonzero(chosen), codes, strict=True):
            predictor, asked = view.discreet_predictor(history.goal, code, people)
            rates = view.roles.predictor and asked == code
            found[at] = explanations(
                history, [code], view.items, listed, predictor if rates else None
            )[0]
    sources = _promotions(listing, items)
    return [_Promoted(each, by) if by else each for each, by in zip(found, sources, strict=True)]
