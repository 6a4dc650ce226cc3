"""Finding items by their titles, as people type them."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data.words import as_lines, folded, words_of
from nearkin.forks import require_polars
from nearkin.kernels.sparse import Codes, offsets

# How a title may fit a text, best first. A name is a title without its year, article or spaces.
# Of several with one name, those that have all the words, such as the year, have the full name.
# A title is close if its name starts with the text, or if it has all the words.
FULL_NAME, NAME, ID, CLOSE, WORDS, WORD_STARTS, PART = range(7)

_ARTICLE = "(?:the|an?|l[ea]s?|el|il|der|die|das)"
# The "(2008)" of "Dark Knight, The (2008)", and then its ", The".
_EXTRAS = re.compile(rf"(?im)(?<=\S)(?:, {_ARTICLE})?(?: *\([^()\n]*\)){{1,4}} *$|, {_ARTICLE} *$")
_LEADING = re.compile(rf"(?m)^ *{_ARTICLE} +(?=\S)")
_LAST = chr(0x10FFFF)
_LONGEST = 1000
_MOST_WORDS = 16
_MOST_PARTS = 1000

Matches = list[tuple[int, Codes]]  # For each kind of fit, the rows. A row may occur again.


def _names(text: str) -> str:
    """Each line's name."""
    return _LEADING.sub("", folded(_EXTRAS.sub("", text))).replace(" ", "")


class _Postings:
    """The rows that have each term. Terms are sorted, so those with one start lie together."""

    def __init__(self, frame: pl.DataFrame) -> None:
        groups = frame.group_by("term").agg("row").sort("term")
        self._terms: list[str] = groups["term"].to_list()
        self._starts = offsets(groups["row"].list.len().to_numpy())
        self._rows: Codes = groups["row"].explode().drop_nulls().cast(pl.Int32).to_numpy()

    def find(self, term: str) -> tuple[Codes, Codes]:
        """The rows with this term, and those with any term that starts with it."""
        first = bisect_left(self._terms, term)
        ends = bisect_right(self._terms, term, first), bisect_left(self._terms, term + _LAST, first)
        start = self._starts[first]
        return self._rows[start : self._starts[ends[0]]], self._rows[start : self._starts[ends[1]]]


class TitleIndex:
    """Case, accents, punctuation, a title's article and its year do not count."""

    def __init__(self, titles: pl.Series) -> None:
        require_polars("The first search")
        self._count = len(titles)
        self._text = _names(as_lines(titles))
        names = self._text.split("\n")[: len(titles)]
        self._line_starts = np.fromiter(accumulate((len(n) + 1 for n in names), initial=0), int)
        named = pl.Series("term", names, pl.String).to_frame().with_row_index("row")
        self._names = _Postings(named.filter(pl.col("term") != ""))
        self._words = _Postings(words_of(titles).rename({"word": "term"}))

    def matches(self, text: str) -> Matches:
        """The rows that fit. Fits in the middle of a word are sought only if there is no other."""
        text = text[:_LONGEST].replace("\n", " ")
        name, words = _names(text), list(dict.fromkeys(folded(text).split()))[:_MOST_WORDS]
        if not name or not words:
            return []
        same, starting = self._names.find(name)
        whole, begun = zip(*map(self._words.find, words), strict=True)
        worded = self._common(whole)
        found = [
            (FULL_NAME, same[np.isin(same, worded)] if len(same) > 1 else same[:0]),
            (NAME, same),
            (CLOSE, np.concatenate([starting, worded])),
            (WORDS, worded),
            (WORD_STARTS, self._common(begun)),
        ]
        found = [(fit, rows) for fit, rows in found if len(rows)]
        return found or [(PART, self._holding(name))]

    def _common(self, postings: tuple[Codes, ...]) -> Codes:
        rows, *others = sorted(postings, key=len)
        for other in others:
            if len(rows):
                marked: NDArray[np.bool_] = np.zeros(self._count, np.bool_)
                marked[other] = True
                rows = rows[marked[rows]]
        return rows

    def _holding(self, name: str) -> Codes:
        places: list[int] = []
        at = -1
        while len(places) < _MOST_PARTS and (at := self._text.find(name, at + 1)) >= 0:
            places.append(at)
        return (self._line_starts.searchsorted(places, "right") - 1).astype(np.int32)
