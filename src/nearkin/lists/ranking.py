"""From scores to lists, with the source of each entry."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.kernels.attribution import supported
from nearkin.kernels.sparse import Sparse
from nearkin.lists.results import FALLBACK, NEIGHBORS, SOURCES
from nearkin.signals.predicted import RatingScores
from nearkin.signals.scores import Filter, Scores

Sources = NDArray[np.uint8]

_SPARE = 3  # How many times n are ranked, so that enough are left with people behind them.


class Ranked(NamedTuple):
    """Each history's items and scores, best first, and the source of each entry."""

    lists: Sparse
    sources: Sources


def rank(scores: Scores, n: int, allowed: Filter, min_people: int = 1) -> Ranked:
    """Each history's n best items."""
    if min_people > 1:
        return _with_support(scores, n, allowed, min_people)
    lists = first(scores.top(n, allowed), 0) if not n else scores.top(n, allowed)
    return Ranked(lists, sources_of(scores, lists, allowed))


def sources_of(scores: Scores, lists: Sparse, allowed: Filter) -> Sources:
    """For each entry, the source of the signals that give it most."""
    if isinstance(scores, RatingScores):
        support = scores.ratings.predictions.support[scores.ratings.places(lists)]
        return np.where(support > 0, np.uint8(NEIGHBORS), np.uint8(FALLBACK))
    names = {part.summand.signal.source for part in scores.parts} or {"neighbors"}
    if len(names) == 1:
        return np.full(len(lists.indices), SOURCES.index(names.pop()), np.uint8)
    totals = lists.values / allowed.factors[lists.indices] if len(allowed.factors) else lists.values
    sources, places = scores.sources(lists, totals)
    return np.array([SOURCES.index(name) for name in sources], np.uint8)[places]


def first(lists: Sparse, n: int) -> Sparse:
    return lists.where(places_in(lists) < n)


def places_in(lists: Sparse) -> NDArray[np.int64]:
    """Each entry's place in its list, from 0."""
    return np.arange(len(lists.indices)) - lists.spread(lists.indptr[:-1])  # type: ignore[no-any-return]


def _with_support(scores: Scores, n: int, allowed: Filter, people: int) -> Ranked:
    """An entry keeps its score if so many people have both it and one item of the history.

    Any other has only what tells of nobody's history. Items with too few users are left out.
    """
    histories = scores.histories
    users_of = histories.corpus.evidence.items.rows
    best = scores.top(_SPARE * n, allowed)
    best = best.where(supported(histories.liking, best, users_of, people))
    sources = sources_of(scores, best, allowed)
    if (best.lengths < n).any():
        counts = users_of.lengths
        rare = np.flatnonzero((counts > 0) & (counts < people)).astype(np.int32)
        parts = [part for part in scores.parts if not part.summand.signal.from_people]
        excluded = best if allowed.excluded is None else best.beside(allowed.excluded)
        others = replace(allowed, banned=np.append(allowed.banned, rare), excluded=excluded)
        rest = rank(Scores(histories, parts, complete=scores.complete), n, others)
        sources = (
            best.with_values(sources.astype(np.float64))
            .beside(rest.lists.with_values(rest.sources.astype(np.float64)))
            .values.astype(np.uint8)
        )
        best = best.beside(rest.lists)
    order = np.lexsort((-best.values, best.row_of_entries()))
    merged = Sparse(best.indptr, best.indices[order], best.values[order])
    kept = places_in(merged) < n
    return Ranked(merged.where(kept), sources[order][kept])
