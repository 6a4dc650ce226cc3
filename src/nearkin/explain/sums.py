"""A score or a predicted rating as a sum that can be checked by hand."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from nearkin.data import Id, Items
from nearkin.data.histories import Histories
from nearkin.kernels.offers import count_common
from nearkin.kernels.sparse import Codes, Sparse
from nearkin.neighbors.breakdown import Breakdown, Contributions
from nearkin.text import html_table, text_table


class Term(NamedTuple):
    """One neighbor's part in a sum, through one signal.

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
    signal: str = ""


@dataclass(frozen=True)
class Sum:
    """base + Σ contributions of the terms + Σ adjustments = total, the number shown."""

    base: float
    terms: list[Term]
    adjustments: dict[str, float]
    total: float
    formula: str = ""

    @classmethod
    def of(cls, parts: Breakdown, history: Histories, item: int, items: Items) -> "Sum":
        terms = [term for group in parts.groups for term in _terms(group, history, item, items)]
        terms.sort(key=lambda term: -abs(round(term.contribution, 12)))
        lines = parts.basis and f"base = {parts.basis}", parts.formula if terms else ""
        formula = "\n".join(filter(None, lines))
        return cls(parts.base, terms, dict(parts.adjustments), parts.total, formula)

    @property
    def signals(self) -> dict[str, float]:
        """What each signal and adjustment gives, largest first. With the base, they add up."""
        amounts = dict(self.adjustments)
        for term in self.terms:
            name = term.signal or f"{term.kind}s"
            amounts[name] = amounts.get(name, 0.0) + term.contribution
        return dict(sorted(amounts.items(), key=lambda each: -each[1]))

    def _table(self) -> tuple[list[str], list[list[object]]]:
        header = ["neighbor", "similarity", "common", "value", "offer", "contribution"]
        terms = sorted(self.terms, key=lambda term: (term.signal, term.kind))
        rows: list[list[object]] = [
            [t.title or t.neighbor, t.similarity, t.common, t.value, t.offer, t.contribution]
            for t in terms
        ]
        kinds = {term.kind for term in terms}
        for row, term in zip(rows, terms, strict=True):
            if len(kinds) > 1:
                row[0] = f"{term.kind} {row[0]}"
            if term.signal and terms[0].signal != terms[-1].signal:
                row[0] = f"{term.signal}: {row[0]}"
        return header, rows

    def arithmetic(self) -> str:
        """The sum in one line."""
        found = [("neighbors", sum(t.contribution for t in self.terms))] if self.terms else []
        line = f"{self.base:.8g} (base)"
        for name, amount in (*found, *self.adjustments.items()):
            line += f" {'−' if amount < 0 else '+'} {abs(amount):.8g} ({name})"
        return f"{line} = {self.total:.8g}"

    def __str__(self) -> str:
        table = text_table(*self._table()) if self.terms else ""
        return "\n".join(filter(None, (table, self.formula, self.arithmetic())))

    def _repr_html_(self) -> str:
        table = html_table(*self._table()) if self.terms else ""
        lines = [[line] for line in self.formula.splitlines()]
        return table + html_table([self.arithmetic()], lines)


def in_common(group: Contributions, history: Histories, item: int) -> Codes:
    """What each neighbor shares: items with the user, or users with the item."""
    side = getattr(history.corpus.evidence, group.axis)
    if group.axis == "users":
        row = history.liking
    else:
        row = side.rows.row(item) if 0 <= item < side.n_rows else Sparse.blank(1)
    fitted, common = group.codes < side.n_rows, np.zeros(len(group.codes), np.int32)
    common[fitted] = count_common(
        row, Sparse.one_row(group.codes[fitted]), side.rows, side.n_columns
    )
    return common


def _terms(group: Contributions, history: Histories, item: int, items: Items) -> list[Term]:
    group = group.where(np.argsort(group.codes))
    codes, common = group.codes.tolist(), in_common(group, history, item)
    numbers = group.similarities, common, group.values, group.amounts, group.offers
    if group.axis == "users":
        named = history.corpus.data.users.list(codes), [None] * len(codes)
    else:
        named = items.list(codes), items.titles_of(codes)  # type: ignore[assignment]
    rows = zip(*named, *(column.tolist() for column in numbers), strict=True)
    kind: Literal["user", "item"] = "user" if group.axis == "users" else "item"
    return [Term(kind, *row, signal=group.signal) for row in rows]  # type: ignore[misc]
