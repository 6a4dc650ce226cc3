"""The list that a model's signals give for a history."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearkin.data.histories import Histories
from nearkin.errors import UnsupportedError
from nearkin.kernels.attribution import supported
from nearkin.kernels.sparse import Floats, Mask, Sparse, look_up
from nearkin.lists.listing import Listing, Ranked
from nearkin.lists.per_user import NOBODY_APART, PerUser
from nearkin.lists.results import FALLBACK, NEIGHBORS, SOURCES, Sources
from nearkin.lists.rules import Rules
from nearkin.lists.selection import first
from nearkin.lists.view import View
from nearkin.signals.predicted import Predicted, RatingScores
from nearkin.signals.scores import Filter, Scores
from nearkin.signals.summands import Prior

_EVERY_SOURCE = [np.array([code], np.uint8) for code in range(len(SOURCES))]
_SPARE = 3  # How many times n are ranked, so that enough are left with people behind them.


class Personal(Listing):
    for_users = True

    def __init__(self, view: View, n: int, rules: Rules) -> None:
        self.signal = view.signal
        if isinstance(self.signal, Predicted) and (rules.variety or rules.boost):
            raise UnsupportedError(
                f"{'variety' if rules.variety else 'boost'} reweighs votes, and would falsify a "
                "predicted rating. Use it with rank_by='votes'."
            )
        super().__init__(view.selector, n, rules)

    def scored(self, histories: Histories) -> "SignalScores":
        return SignalScores(self.signal.scores(histories), self.rules.min_people)

    def of(self, scored: "SignalScores", apart: PerUser = NOBODY_APART) -> Ranked:
        histories = scored.scores.histories
        seen = histories.seen if self.rules.exclude_seen else Sparse.blank(len(histories))
        return self.rank(scored, seen, apart)

    def as_listed(self, scores: Scores) -> Scores:
        """The scores with the rules' factors, by name, for explanations."""
        if self.rules.variety:
            scores = scores.by_item("variety", self.selector.variety(self.rules.variety))
        return (
            scores.by_item("boost", self.selector.boosts(self.rules))
            if self.rules.boost
            else scores
        )


class SignalScores:
    """The signals' scores, less what would rest on fewer than `people`.

    An item keeps its whole score if so many have both it and one item of the history. Any other
    keeps what tells of nobody's history, and its popularity only if so many have it at all.
    """

    def __init__(self, scores: Scores, people: int) -> None:
        self.scores, self._people = scores, people
        self._tiers = [scores]
        self._whole: bool | None = True if people == 1 else None  # Whether `top` has lost nothing.
        if people > 1:
            impersonal = [part for part in scores.parts if not part.summand.signal.from_people]
            of_catalog = [part for part in impersonal if not isinstance(part.summand, Prior)]
            self._tiers.append(Scores(scores.histories, impersonal, complete=scores.complete))
            self._tiers.append(Scores(scores.histories, of_catalog))

    def _supported(self, lists: Sparse) -> Mask:
        histories, least = self.scores.histories, min(self._people, 2**31)
        return supported(histories.liking, lists, histories.corpus.evidence.items.rows, least)

    def _tier_of(self, lists: Sparse) -> NDArray[np.int64]:
        ends = self.scores.histories.corpus.evidence.items.rows.indptr
        counts = look_up(ends[1:], lists.indices, 0) - look_up(ends[:-1], lists.indices, 0)
        known = lists._replace(indices=np.where(lists.indices < 0, len(ends), lists.indices))
        return np.where(self._supported(known), 0, np.where(counts < self._people, 2, 1))

    def by_tier(self, lists: Sparse) -> Iterator[tuple[Scores, Mask, Sparse]]:
        """The scores that hold for some of the entries, which those are, and their lists."""
        if self._whole:
            yield self.scores, np.ones(len(lists.indices), np.bool_), lists
            return
        tiers = self._tier_of(lists)
        for tier, scores in enumerate(self._tiers):
            if (chosen := tiers == tier).any():
                yield scores, chosen, lists.where(chosen)

    def at(self, lists: Sparse) -> Floats:
        if self._whole:
            return self.scores.at(lists)
        found = np.zeros(len(lists.indices))
        for scores, chosen, part in self.by_tier(lists):
            found[chosen] = scores.at(part)
        return found

    def top(self, n: int, allowed: Filter) -> Sparse:
        if self._whole is not False:
            best = self.scores.top(n, allowed)
            self._whole = self._people == 1 or bool(self._supported(best).all())
            if self._whole:
                return best
        whole = self.scores.top(_SPARE * n, allowed)
        best = self._limited(whole, allowed)
        # What lies further down scores no more than the last of these.
        lowest = best.spread(np.append(whole.values, 0)[whole.indptr[1:] - 1])
        unsure = (best.where(best.values >= lowest).lengths < n) & (whole.lengths == _SPARE * n)
        if unsure.any() and self._tiers[1].parts:
            assert allowed.excluded is not None
            others = replace(allowed, excluded=allowed.excluded.beside(whole))
            rest = self._tiers[1].top(_SPARE * n, others)
            rest = rest.where(rest.spread(unsure))
            scores = self.at(rest) * look_up(allowed.factors, rest.indices, 1.0)
            best = best.beside(rest.with_values(scores).where(scores > 0))
        order = np.lexsort((-best.values, best.row_of_entries()))
        return first(Sparse(best.indptr, best.indices[order], best.values[order]), n)

    def _limited(self, lists: Sparse, allowed: Filter) -> Sparse:
        values, kept = lists.values.copy(), np.ones(len(lists.indices), np.bool_)
        for scores, chosen, part in self.by_tier(lists):
            if scores is not self.scores:
                values[chosen] = scores.at(part) * look_up(allowed.factors, part.indices, 1.0)
                kept[chosen] = values[chosen] > 0
        return lists.with_values(values).where(kept)

    def sources(self, lists: Sparse, factors: Floats) -> Sources:
        if self._whole:
            return _sources(self.scores, lists, factors)
        found = np.zeros(len(lists.indices), np.uint8)
        for scores, chosen, part in self.by_tier(lists):
            found[chosen] = _sources(scores, part, factors)
        return found


def _sources(scores: Scores, lists: Sparse, factors: Floats) -> Sources:
    """For each entry, the source of the signals that give it most."""
    if isinstance(scores, RatingScores):
        # A pin may have no prediction, and its source is replaced anyway.
        support = look_up(scores.ratings.predictions.support, scores.ratings.places(lists), 0)
        return np.where(support > 0, np.uint8(NEIGHBORS), np.uint8(FALLBACK))
    names = {part.summand.signal.source for part in scores.parts} or {"neighbors"}
    if len(names) == 1:
        return _EVERY_SOURCE[SOURCES.index(names.pop())].repeat(len(lists.indices))
    totals = lists.values / factors[lists.indices] if len(factors) else lists.values
    sources, places = scores.sources(lists, totals)
    return np.array([SOURCES.index(name) for name in sources], np.uint8)[places]
