"""Why an item got its score and its predicted rating."""

import html
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from nearkin.data import Items
from nearkin.data.histories import Histories
from nearkin.explain import neighbors
from nearkin.explain.reasons import reasons
from nearkin.explain.sums import Sum
from nearkin.explain.worked import SimilarityTable, similarity_tables
from nearkin.kernels.sparse import Sparse
from nearkin.lazy import lazy
from nearkin.neighbors.breakdown import Breakdown
from nearkin.ratings.base import Predictor
from nearkin.signals.predicted import RatingScores
from nearkin.signals.scores import Scores
from nearkin.signals.wording import Voice, Wording
from nearkin.text import html_table, printable

_PICKLED = "ranking", "rating", "source", "shared"
_PICKLED_PEOPLE = 1, 2, 3, 5, 10, 2**31


class Explanation:
    """`str` gives a sentence. `ranking` and `rating` are sums, or None where there is none."""

    def __init__(
        self,
        history: Histories,
        item: int,
        items: Items,
        predictor: Predictor | None,
        scores: Scores | None = None,
        score: Breakdown | None = None,
    ) -> None:
        self._history, self._item, self._items = history, item, items
        self._predictor, self._scores, self._score = predictor, scores, score

    @lazy
    def _prediction(self) -> Breakdown | None:
        corpus = self._history.corpus
        if self._predictor is None or not corpus.rated:
            return None
        item = self._item if self._item < corpus.data.n_items else -1
        return self._predictor.breakdown(self._history.goal, item).clipped(corpus.scale)

    @lazy
    def ranking(self) -> Sum | None:
        return self._sum(self._score)

    @lazy
    def rating(self) -> Sum | None:
        return self._sum(self._prediction)

    def _sum(self, parts: Breakdown | None) -> Sum | None:
        return None if parts is None else Sum.of(parts, self._history, self._item, self._items)

    @property
    def signals(self) -> dict[str, float]:
        """What each signal gives to the score, largest first."""
        return self.ranking.signals if self.ranking else {}

    def of_rating(self) -> "Explanation":
        """The same without the ranking, so that its sentence is about the predicted rating."""
        return Explanation(self._history, self._item, self._items, self._predictor)

    @lazy
    def _by_signals(self) -> Scores | None:
        """The scores, if the sentence is about them and not about the predicted rating."""
        scored = self._score is not None and (self._score.total or self._score.has_neighbors)
        return self._scores if scored and not isinstance(self._scores, RatingScores) else None

    @property
    def _told(self) -> Breakdown:
        return (self._score if self._by_signals else self._prediction) or Breakdown()

    @lazy
    def source(self) -> str:
        if self._by_signals:
            totals = np.array([self._told.total])
            names, places = self._by_signals.sources(Sparse.one_row([self._item]), totals)
            return names[int(places[0])]
        if self._told.has_neighbors:
            return "neighbors"
        if not len(self._history.every_item.indices):
            return "unknown_user"
        return "unknown_item" if self._item < 0 else "fallback"

    @lazy
    def shared(self) -> list[neighbors.Shared]:
        """The user's own items that lead to this one, each with the number of people behind it."""
        return neighbors.shared(self._told, self._history, self._item, Wording(self._items))

    def sentence(self, min_people: int = 3, voice: Voice = "you") -> str:
        """The reason in words, with no detail that rests on fewer than `min_people`."""
        wording = Wording(self._items, min_people, voice)
        if self._by_signals:
            said = reasons(self._by_signals, Sparse.one_row([self._item]), wording)[0]
            return said or f"Nothing that {voice} did speaks for it."
        cause = {
            "unknown_user": "Nothing is known about this user",
            "unknown_item": "Nothing is known about this item",
        }.get(self.source, "No neighbor has anything to say about it")
        estimate = ", so the rating is a rough estimate" if self._prediction else ""
        said = neighbors.rating_sentence(self._told, self._history, self._item, wording)
        return said or f"{cause}{estimate}."

    def __str__(self) -> str:
        return printable(self.sentence(1))

    def __repr__(self) -> str:
        return f"<Explanation: {self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _Detached, (_answers(self), _answers(self.of_rating()))

    def _sums(self) -> list[tuple[str, Sum, list[SimilarityTable]]]:
        score = None if self.ranking == self.rating else self.ranking
        named = ("Predicted rating", self.rating, self._prediction), ("Score", score, self._score)
        about = self._history, self._item, self._items
        return [
            (name, total, similarity_tables(parts, *about))
            for name, total, parts in named
            if total and parts
        ]

    def worked(self) -> str:
        """The neighbors' tables, the arithmetic and how each similarity arose, to check by hand."""
        return "\n\n".join(
            "\n\n".join([f"{name}\n{total}", *map(str, tables)])
            for name, total, tables in self._sums()
        )

    def _repr_html_(self) -> str:
        shown = [html_table([str(self)], [])]
        for name, total, tables in self._sums():
            shown += [html_table([name], []), total._repr_html_()]
            shown += [table._repr_html_() for table in tables]
        return "".join(shown)


def _answers(explanation: Explanation) -> dict[str, Any]:
    asked = [(people, voice) for people in _PICKLED_PEOPLE for voice in get_args(Voice)]
    answers = {name: getattr(explanation, name) for name in _PICKLED}
    sentences = {each: explanation.sentence(*each) for each in asked}
    return answers | {"_sentences": sentences, "_worked": explanation.worked()}


class _Detached(Explanation):
    """An explanation that was pickled. It holds its answers, and nothing of the model."""

    _sentences: dict[tuple[int, str], str]
    _worked: str

    def __init__(self, answers: dict[str, Any], of_rating: dict[str, Any]) -> None:
        vars(self).update(answers)
        self._of_rating = of_rating

    def of_rating(self) -> Explanation:
        return _Detached(self._of_rating, self._of_rating)

    def sentence(self, min_people: int = 3, voice: Voice = "you") -> str:
        enough = min((each for each in _PICKLED_PEOPLE if each >= min_people), default=2**31)
        return self._sentences[enough, voice]

    def worked(self) -> str:
        return self._worked

    def _repr_html_(self) -> str:
        return html_table([str(self)], []) + f"<pre>{html.escape(self._worked)}</pre>"


def explanations(
    history: Histories,
    codes: Sequence[int],
    items: Items,
    scores: Scores | None,
    predictor: Predictor | None,
) -> list[Explanation]:
    """An explanation for each item's code, where -1 is an unknown item."""
    parts: dict[int, Breakdown] = {}
    if scores is not None:
        known = np.unique([code for code in codes if code >= 0]).astype(np.int32)
        parts = dict(zip(known.tolist(), scores.breakdowns(Sparse.one_row(known)), strict=True))
        parts[-1] = Breakdown()
    return [Explanation(history, j, items, predictor, scores, parts.get(j)) for j in codes]


def sentences(
    scores: Scores, lists: Sparse, wording: Wording, predictor: Predictor | None
) -> list[str]:
    """`Explanation.sentence` for every entry of the lists, which is far quicker all at once."""
    by_rating = isinstance(scores, RatingScores)
    said = [None] * len(lists.indices) if by_rating else reasons(scores, lists, wording)
    rows, items = lists.row_of_entries(), lists.indices.tolist()

    def one_by_one(at: int) -> str:
        history, item = scores.histories.row(int(rows[at])), items[at]
        if not by_rating and item >= 0 and any(part.at(lists)[at] for part in scores.parts):
            return f"Nothing that {wording.voice} did speaks for it."
        told = Explanation(history, item, wording.items, predictor)
        return told.sentence(wording.min_people, wording.voice)

    return [text or one_by_one(at) for at, text in enumerate(said)]
