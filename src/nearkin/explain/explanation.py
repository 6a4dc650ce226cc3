"""Why an item got its score and its predicted rating, as sums that add up to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from nearkin.data import Id
from nearkin.data.corpus import Queries
from nearkin.explain import reasons
from nearkin.lists.results import FALLBACK, NEIGHBORS, POPULAR, SOURCES
from nearkin.lists.view import View
from nearkin.signals.scorer import Parts, Voices
from nearkin.text import html_table, printable, text_table


class Term(NamedTuple):
    """One neighbor's part in a sum.

    `value` is the rating behind it (1 for an event), and `offer` what the formula makes of that.
    """

    kind: Literal["user", "item"]
    neighbor: Id
    title: str | None
    similarity: float
    common: int
    value: float
    contribution: float
    offer: float


@dataclass(frozen=True)
class Sum:
    """base + Σ contributions of the terms + Σ adjustments = total, the number shown."""

    base: float
    terms: list[Term]
    adjustments: dict[str, float]
    total: float
    formula: str = ""

    def _table(self) -> tuple[list[str], list[list[object]]]:
        header = ["neighbor", "similarity", "common", "value", "offer", "contribution"]
        terms = sorted(self.terms, key=lambda term: term.kind)
        rows: list[list[object]] = [
            [t.title or t.neighbor, t.similarity, t.common, t.value, t.offer, t.contribution]
            for t in terms
        ]
        if terms[0].kind != terms[-1].kind:
            for row, term in zip(rows, terms, strict=True):
                row[0] = f"{term.kind} {row[0]}"
        return header, rows

    def arithmetic(self) -> str:
        """The sum in one line."""
        heard = [("neighbors", sum(t.contribution for t in self.terms))] if self.terms else []
        line = f"{self.base:.8g} (base)"
        for name, amount in (*heard, *self.adjustments.items()):
            line += f" {'−' if amount < 0 else '+'} {abs(amount):.8g} ({name})"
        return f"{line} = {self.total:.8g}"

    def __str__(self) -> str:
        table = text_table(*self._table()) if self.terms else ""
        return "\n".join(filter(None, (table, self.formula, self.arithmetic())))

    def _repr_html_(self) -> str:
        table = html_table(*self._table()) if self.terms else ""
        lines = [[line] for line in self.formula.splitlines()]
        return table + html_table([self.arithmetic()], lines)


class Explanation:
    """`str` gives a sentence. `ranking` and `rating` are sums, or None where there is none."""

    def __init__(
        self, view: View, query: Queries, item: int, ranking: Parts | None, bonds: reasons.Bonds
    ) -> None:
        self._view, self._query, self._item, self._ranking = view, query, item, ranking
        self._bonds = bonds

    @cached_property
    def _rating(self) -> Parts | None:
        scorer = self._view.scorer
        if not (scorer.rates and scorer.corpus.rated):
            return None
        return scorer.rating_parts(self._query, self._item).clipped(scorer.corpus.scale)

    @cached_property
    def ranking(self) -> Sum | None:
        return self._sum(self._ranking)

    @cached_property
    def rating(self) -> Sum | None:
        return self._sum(self._rating)

    def of_rating(self) -> "Explanation":
        """The same without the ranking, so that its sentence is about the predicted rating."""
        return Explanation(self._view, self._query, self._item, None, self._bonds)

    @cached_property
    def _told(self) -> Parts:
        """The sum that the sentence is about: the ranking, unless there is nothing in it."""
        ranking = self._ranking or Parts()
        return ranking if ranking.total or ranking.heard else self._rating or ranking

    @cached_property
    def source(self) -> str:
        told = self._told
        if told.mostly_popular or told.heard:
            return SOURCES[POPULAR if told.mostly_popular else NEIGHBORS]
        if not len(self._query.rows.indices):
            return "unknown_user"
        return "unknown_item" if self._item < 0 else SOURCES[FALLBACK]

    @cached_property
    def _evidence(self) -> reasons.Evidence:
        view, query, told = self._view, self._query, self._told
        bonds = self._bonds if told is self._ranking else reasons.Bonds(view, query, [told])
        return reasons.Evidence(view, query, self._item, told, bonds)

    @property
    def shared(self) -> list[reasons.Shared]:
        """The user's own items that lead to this one, each with the number of people behind it."""
        return self._evidence.shared

    def sentence(self, min_people: int = 3) -> str:
        """The reason in words, with no detail that rests on fewer than `min_people`."""
        return self._evidence.sentence(self.source, min_people)

    def __str__(self) -> str:
        return printable(self.sentence(1))

    def __repr__(self) -> str:
        return f"<Explanation: {self}>"

    def _sums(self) -> list[tuple[str, Sum]]:
        same = self.ranking == self.rating
        named = ("Predicted rating", self.rating), ("Score", None if same else self.ranking)
        return [(name, each) for name, each in named if each]

    def worked(self) -> str:
        """The neighbors' tables and the arithmetic, to check by hand."""
        return "\n\n".join(f"{name}\n{each}" for name, each in self._sums())

    def _repr_html_(self) -> str:
        sums = (html_table([name], []) + each._repr_html_() for name, each in self._sums())
        return html_table([str(self)], []) + "".join(sums)

    def _sum(self, parts: Parts | None) -> Sum | None:
        if parts is None:
            return None
        terms = [term for voices in parts.merged_voices() for term in self._terms(voices)]
        terms.sort(key=lambda term: -abs(round(term.contribution, 12)))
        lines = parts.basis and f"base = {parts.basis}", parts.formula if terms else ""
        formula = "\n".join(filter(None, lines))
        return Sum(parts.base, terms, dict(parts.adjustments), parts.total, formula)

    def _terms(self, voices: Voices) -> list[Term]:
        view, order = self._view, np.argsort(voices.codes)
        codes = voices.codes[order].tolist()
        common = reasons.in_common(view, self._query, self._item, voices)
        numbers = voices.similarities, common, voices.values, voices.contributions, voices.offers
        columns = [column[order].tolist() for column in numbers]
        if voices.axis == "users":
            rows = zip(view.data.users.list(codes), *columns, strict=True)
            return [Term("user", id, None, *rest) for id, *rest in rows]
        named = zip(view.data.items.list(codes), view.titles_of(codes), *columns, strict=True)
        return [Term("item", *row) for row in named]


def explanations(
    view: View, query: Queries, items: Sequence[int], variety: float = 0.0
) -> list[Explanation]:
    """An explanation for each item's code, where -1 is an unknown item."""
    parts: dict[int, Parts] = {}
    if view.scorer.ranks:
        known, factors = [item for item in items if item >= 0], view.variety_factors(variety)
        parts = dict(zip(known, view.scorer.ranking_parts(query, known), strict=True))
        if factors is not None:
            parts = {j: each.scaled(float(factors[j]), "variety") for j, each in parts.items()}
        parts[-1] = Parts()
    bonds = reasons.Bonds(view, query, parts.values())
    return [Explanation(view, query, item, parts.get(item), bonds) for item in items]
