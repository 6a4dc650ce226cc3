"""How far to lean on recency, judged by predicting the latest slice of the training data."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from nearkin import progress
from nearkin.data.corpus import DAY, Corpus, Side
from nearkin.kernels import threads
from nearkin.kernels.sparse import Codes, Floats, Mask, Sparse
from nearkin.models.composed import Composed, Leaning
from nearkin.models.model import Model
from nearkin.signals.scorer import Ballot, Filters, Scorer

Ranker = Callable[[bool], Model]  # The ranker, wide or not.

_SLICE_SHARE, _SLICE_PAIRS = 0.08, 2000
_FEWEST_USERS, _MOST_USERS = 30, 2000
_LIKED = 2 / 3
_GAINS = 1 / np.log2(np.arange(2, 12))  # Of nDCG@10.

_HALF_LIVES = 1 / 8, 1 / 4, 1 / 2, 2  # In lengths of the slice, so that any pace fits.
_TRENDS = 0.0, 0.5, 1.0
_PRIORS = 0.0, 0.1, 0.4, 1.6, 6.0
_CAUTIOUS_PRIOR = 0.1


def calibrated(corpus: Corpus, ranker: Ranker, given: dict[str, Any]) -> Leaning:
    """The leaning, with what is not given chosen on the slice.

    Unless the slice shows clearly that trends help, recent popularity only nudges thin histories.
    """
    times = corpus.data.times
    if times is None or not len(times) or given.keys() == set(Leaning._fields):
        return Leaning(**given)
    share = min(max(_SLICE_SHARE, _SLICE_PAIRS / len(times)), 0.5)
    cut = float(np.quantile(times, 1 - share, method="lower"))
    days = (corpus.now - cut) / DAY
    if days < 1e-3:
        return Leaning(**given)
    cautious = Leaning(days, 0.0, _CAUTIOUS_PRIOR)._replace(**given)
    choices: dict[str, Sequence[Any]] = {
        "prior": _PRIORS,
        "half_life": [days * part for part in _HALF_LIVES],
        "wide": (False, True),
        "trend": _TRENDS,
    }
    options = {name: values for name, values in choices.items() if name not in given}
    users = _returning_users(corpus, cut)
    if len(users) < _FEWEST_USERS:
        return cautious

    with progress.task("Calibrating on the latest data", 1), progress.watching(None):
        trial = _Trial(corpus, ranker, cut, users)
        gains = cache(trial.gains)
        best = Leaning(days / 4, 1.0, _CAUTIOUS_PRIOR)._replace(**given)
        for name in (*options, *options):
            tried = [best._replace(**{name: value}) for value in options[name]]
            top = max(tried, key=lambda leaning: gains(leaning).mean())
            # One slice is noisy. Of values that do about as well as the top one, take the most
            # personal prior, and otherwise stay.
            preferred = tried if name == "prior" else [best, top]
            best = next(each for each in preferred if not _leads(gains(top), gains(each)))
        return best if _leads(gains(best), gains(cautious)) else cautious


def _leads(gains: Floats, others: Floats) -> bool:
    """Whether by more than a standard error."""
    lead = gains - others
    return bool(lead.mean() > lead.std() / np.sqrt(len(lead)))


def _liked_later(corpus: Corpus, cut: float) -> Mask:
    data = corpus.data
    assert data.times is not None
    later = data.times > cut
    if len(preferences := corpus.preferences(data.pairs.values)):
        later &= preferences >= _LIKED
    return later


def _returning_users(corpus: Corpus, cut: float) -> Codes:
    """An even sample of those who were there before the cut, and liked something after it."""
    pairs, times = corpus.data.pairs, corpus.data.times
    assert times is not None
    before = np.minimum.reduceat(times, pairs.indptr[:-1]) <= cut
    after = np.logical_or.reduceat(_liked_later(corpus, cut), pairs.indptr[:-1])
    users = np.flatnonzero(before & after).astype(np.int32)
    count = min(len(users), _MOST_USERS)
    return users[np.arange(count) * len(users) // max(count, 1)]


class _Trial:
    """The ranker's votes as they stood at the cut, and the new items that users went on to like."""

    def __init__(self, corpus: Corpus, ranker: Ranker, cut: float, users: Codes) -> None:
        data = corpus.data
        past = Corpus(data.until(cut), corpus.threads)
        self._ranker = ranker
        self._past, self._votes = past, cache(self._count_votes)
        self._queries = Side(past, "users").queries(past.data.users.codes(data.users.take(users)))
        self._blocks = threads.spans(len(users), -(-len(users) // corpus.threads))

        liked = data.pairs.where(_liked_later(corpus, cut)).take(users)
        items = past.data.items.codes(data.items.series)[liked.indices]
        liked = liked._replace(indices=items).where(items >= 0)
        had = self._queries.rows.positions(past.data.n_items, liked.row_of_entries(), liked.indices)
        self._liked = liked = liked.where(had < 0)
        self._ideal = _GAINS.cumsum()[liked.lengths.clip(1, len(_GAINS)) - 1]

    def _count_votes(self, wide: bool) -> tuple[Scorer, dict[int, Ballot]]:
        ranker = self._ranker(wide).scorer(self._past)
        ranker.warm(ratings=False)
        plain = Composed(ranker, None, Leaning())

        def votes(start: int, stop: int) -> tuple[int, Ballot]:
            return start, plain.votes(self._queries.span(start, stop))

        return ranker, dict(threads.run(votes, self._blocks, self._past.threads))

    def gains(self, leaning: Leaning) -> Floats:
        """Each user's nDCG@10 under this leaning."""
        ranker, votes = self._votes(leaning.wide)
        model = Composed(ranker, None, leaning)

        def lists(start: int, stop: int) -> Sparse:
            queries = self._queries.span(start, stop)
            ballot = model.leaned(votes[start], queries)
            return model.top(ballot, queries, len(_GAINS), Filters())

        found = Sparse.stack(threads.run(lists, self._blocks, model.corpus.threads))
        rows = found.row_of_entries()
        hits = self._liked.positions(self._past.data.n_items, rows, found.indices) >= 0
        ranks = np.arange(len(rows)) - found.indptr[rows]
        return np.bincount(rows, hits * _GAINS[ranks], found.n_rows) / self._ideal  # type: ignore[no-any-return]
