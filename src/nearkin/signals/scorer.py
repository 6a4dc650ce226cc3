"""What every model is built on: scores for batches of histories, in codes rather than ids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from textwrap import indent
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from nearkin.data.corpus import Axis, Corpus, Queries, Side
from nearkin.errors import UnsupportedError
from nearkin.kernels.dots import FROM_ZERO, NO_CODES, NOTHING, HeadStart, best_dots
from nearkin.kernels.moments import NOISE
from nearkin.kernels.select import Rule
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse
from nearkin.lists.results import NEIGHBORS, POPULAR

Sources = NDArray[np.uint8]
Built = TypeVar("Built")

_SPARE = 64  # Leaders beyond the last needed, which may tie with it.
_BY_POPULARITY = np.array([NEIGHBORS, POPULAR], np.uint8)


class Filters(NamedTuple):
    """`factors` multiply items' scores, where 0 rules an item out. So does being `banned`."""

    factors: Floats | None = None
    banned: Codes = NO_CODES
    exclude_seen: bool = True
    variety: float = 0.0


class Ballot(NamedTuple):
    """Item j scores boost[j] · (start[j] + Σ weight · votes[voter, j]) over a query's voters.

    `popular` says how much of a score is popularity: Σ weight[query] · row[j] over its pairs.
    """

    voters: Sparse
    votes: Sparse
    start: HeadStart = FROM_ZERO
    boost: Floats | None = None
    signed: bool = False
    popular: Sequence[tuple[Floats, NDArray[Any]]] = ()

    @classmethod
    def of_scores(cls, scores: Sparse, signed: bool = False) -> "Ballot":
        """A ballot where each query has one voter: its own row of finished scores."""
        count = scores.n_rows
        return cls(Sparse.of(np.arange(count + 1), np.arange(count)), scores, signed=signed)


class Ranked(NamedTuple):
    """Each query's items and scores, with the source of each entry or one for all."""

    lists: Sparse
    sources: Sources | int


class Rated(NamedTuple):
    """For each target, the prediction before clipping and the number of neighbors behind it."""

    values: Floats
    support: Codes


class Voices(NamedTuple):
    """Neighbors on one axis that add to a sum. `values` are their ratings, or 1 for events."""

    axis: Axis
    codes: Codes
    similarities: Floats
    values: Floats
    contributions: Floats
    offers: Floats

    def where(self, keep: NDArray[Any]) -> "Voices":
        return Voices(self.axis, *(column[keep] for column in self[1:]))


@dataclass(frozen=True)
class Parts:
    """A score or prediction, taken apart. `formula` says in words how the parts were made."""

    base: float = 0.0
    voices: Sequence[Voices] = ()
    adjustments: dict[str, float] = field(default_factory=dict)
    formula: str = ""
    recent: bool = False  # Whether its popularity is that of late.
    basis: str = ""  # What the base is, in words.

    @property
    def heard(self) -> bool:
        """Whether any neighbor has a part in it."""
        return any(len(group.codes) for group in self.voices)

    @property
    def mostly_popular(self) -> bool:
        return 2 * self.adjustments.get("popularity", 0) > max(self.total, 0)

    def merged_voices(self) -> list[Voices]:
        """One group for each axis. A neighbor in several parts of a blend speaks once."""
        if len(self.voices) <= 1:
            return list(self.voices)
        merged = []
        for axis in sorted({group.axis for group in self.voices}):
            columns = zip(*(group[1:] for group in self.voices if group.axis == axis), strict=True)
            voices = Voices(axis, *map(np.concatenate, columns))
            voices = voices.where(np.argsort(-np.abs(voices.contributions), kind="stable"))
            _, first, place = np.unique(voices.codes, return_index=True, return_inverse=True)
            totals = np.bincount(place, voices.contributions).astype(np.float64)
            merged.append(voices.where(first)._replace(contributions=totals))
        return merged

    @property
    def total(self) -> float:
        heard = sum(float(group.contributions.sum()) for group in self.voices)
        return self.base + heard + sum(self.adjustments.values())

    def scaled(self, by: float, why: str = "") -> "Parts":
        voices = [group._replace(contributions=group.contributions * by) for group in self.voices]
        adjustments = {name: amount * by for name, amount in self.adjustments.items()}
        formula = self.formula
        if formula and why and by != 1:
            formula += f"\nthen each contribution is multiplied by {by:.6g} ({why})"
        return Parts(self.base * by, voices, adjustments, formula, self.recent, self.basis)

    def as_part(self, weight: float) -> "Parts":
        """These parts within a larger sum, where their formula must say whose it is."""
        whose = " and ".join(sorted({group.axis for group in self.voices}))
        heading = f"for {whose}, with contributions times {weight:.6g}:"
        formula = f"{heading}\n{indent(self.formula, '  ')}" if self.heard else ""
        return replace(self.scaled(weight), formula=formula)

    def __add__(self, other: "Parts") -> "Parts":
        adjustments = dict(self.adjustments)
        for name, amount in other.adjustments.items():
            adjustments[name] = adjustments.get(name, 0.0) + amount
        formula = "\n".join(filter(None, (self.formula, other.formula)))
        voices, recent = [*self.voices, *other.voices], self.recent or other.recent
        bases = {self.basis, other.basis} - {""}
        basis = "weighted sum of the parts' bases" if len(bases) > 1 else "".join(bases)
        return Parts(self.base + other.base, voices, adjustments, formula, recent, basis)

    def clipped(self, scale: tuple[float, float]) -> "Parts":
        total = self.total
        excess = min(max(total, scale[0]), scale[1]) - total
        return self + Parts(adjustments={"clipping": excess}) if excess else self


class Finder(Protocol):
    """Anything that knows the nearest rows on one axis."""

    def nearest(self, queries: Queries, k: int, ordered: bool = False) -> Sparse: ...

    def warm(self) -> None: ...


class Scorer:
    """A model's fitted state. Subclasses override what they can answer."""

    name = "This model"
    source = NEIGHBORS
    axis: Axis | None = None
    ranks = True
    rates = False

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.users, self.items = Side(corpus, "users"), Side(corpus, "items")
        self._companions: dict[str, Any] = {}

    def companion(self, name: str, build: Callable[[Corpus], Built]) -> Built:
        """Something else that is built from the same data, on first need."""
        if name not in self._companions:
            self._companions[name] = build(self.corpus)
        companion: Built = self._companions[name]
        return companion

    def warm(self, lists: bool = True, ratings: bool = True) -> None:
        """Build now what the first queries for lists, or for ratings, would."""

    @property
    def work(self) -> float:
        """About how many steps one user's list takes, for sizing blocks."""
        return self.items.n_rows

    def ballot(self, queries: Queries) -> Ballot:
        raise UnsupportedError(
            f"{self.name} predicts ratings but makes no lists. Use the default model."
        )

    def ranking_parts(self, query: Queries, items: Sequence[int]) -> list[Parts]:
        """How one query's score for each of these items adds up."""
        raise NotImplementedError

    def rate(self, queries: Queries, targets: Sparse) -> Rated:
        """Predict each query's ratings of its targets. Empty rows and item -1 are unknown."""
        raise UnsupportedError(
            f"{self.name} ranks items but predicts no ratings. Use the default or a KNN model."
        )

    def rating_parts(self, query: Queries, item: int) -> Parts:
        """How one prediction adds up, before clipping."""
        raise NotImplementedError

    def finder(self, axis: Axis) -> Finder:
        raise UnsupportedError(
            f"{self.name} does not compare {axis}. Use the default or a KNN model."
        )

    def by_audience(self, power: float) -> Floats:
        """Each item's number of users, to the power −`power`."""
        return np.maximum(self.users.column_lengths, 1.0) ** -power

    @cached_property
    def _every_item(self) -> Floats:
        return np.ones(self.items.n_rows)

    def count(self, ballot: Ballot, rule: Rule, seen: Sparse, filters: Filters) -> Sparse:
        """Count the votes, and keep the best items that the filters allow."""
        factors, start = filters.factors, ballot.start
        if len(start.leaders):
            needed = rule.k + len(filters.banned) + int(seen.lengths.max(initial=0)) + _SPARE
            start = HeadStart(*start[:2], start.leaders[: needed if factors is None else 0])
        if ballot.boost is not None:
            factors = ballot.boost if factors is None else factors * ballot.boost
        return best_dots(
            ballot.voters,
            ballot.votes,
            self._every_item if factors is None else factors,
            rule,
            seen if filters.exclude_seen else NOTHING,
            filters.banned,
            ONES,
            ONES,
            start,
        )

    def top(self, ballot: Ballot, queries: Queries, n: int, filters: Filters) -> Sparse:
        rule = _best_first(min(n, self.items.n_rows) or 1, ballot.signed)
        return self.count(ballot, rule, queries.rows, filters)

    def rank(self, queries: Queries, n: int, filters: Filters) -> Ranked:
        """Each query's n best items. One that popularity gives most of its score is marked so."""
        ballot = self.ballot(queries)
        lists = self.top(ballot, queries, n, filters)
        if not ballot.popular:
            return Ranked(lists, self.source)
        popular = sum(lists.spread(weights) * row[lists.indices] for weights, row in ballot.popular)
        if filters.factors is not None:
            popular *= filters.factors[lists.indices]
        return Ranked(lists, _BY_POPULARITY.take(2 * popular > lists.values))

    def scores(self, ballot: Ballot) -> Sparse:
        """Every score that is not zero, seen items too."""
        return self.count(ballot, Rule(self.items.n_rows or 1, negative=True), NOTHING, Filters())


@lru_cache
def _best_first(n: int, signed: bool) -> Rule:
    return Rule(n, NOISE if signed else 0.0, ordered=True)


def nobody(count: int) -> Sparse:
    """So many empty rows."""
    return Sparse(np.zeros(count + 1, np.int64), NO_CODES)


def one_target(item: int) -> Sparse:
    return Sparse(np.array([0, 1], np.int64), np.array([item], np.int32))


def with_every_item(values: Floats, count: int, width: int) -> Sparse:
    """`count` rows that each hold all `width` items."""
    return Sparse.of(
        np.arange(count + 1) * width, np.tile(np.arange(width, dtype=np.int32), count), values
    )


def look_up(table: NDArray[Any], codes: Codes, default: float) -> Floats:
    """table[codes], with `default` for code -1."""
    return (
        np.where(codes >= 0, table[codes], default) if len(table) else np.full(len(codes), default)
    )


def grouped(keys: Codes, members: Codes) -> tuple[Codes, Sparse, NDArray[np.intp]]:
    """The distinct keys, a row of members for each, and each of those entries' input position."""
    order = keys.argsort()
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-2))
    return keys[starts], Sparse.of(np.append(starts, len(keys)), members[order]), order
