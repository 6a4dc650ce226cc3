"""A score or a predicted rating, taken apart into what each neighbor contributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from textwrap import indent
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.data.corpus import Axis
from nearkin.kernels.sparse import Codes, Floats
from nearkin.neighbors.search import Search


class Contributions(NamedTuple):
    """Neighbors on one axis that add `amounts` to a sum.

    `values` are their ratings, or 1 for events, and `offers` what the formula makes of those.
    `search` found them, unless their similarities are learned weights.
    """

    axis: Axis
    codes: Codes
    similarities: Floats
    values: Floats
    amounts: Floats
    offers: Floats
    signal: str = ""
    search: Search | None = None

    def where(self, keep: NDArray[Any]) -> "Contributions":
        columns = {name: getattr(self, name)[keep] for name in _COLUMNS}
        return self._replace(**columns)

    def adding_up_to(self, total: float) -> "Contributions":
        """The largest amount takes what a sum in single precision has rounded away."""
        amounts = self.amounts.copy()
        if len(amounts):
            amounts[np.abs(amounts).argmax()] += total - amounts.sum()
        return self._replace(amounts=amounts)


_COLUMNS = "codes", "similarities", "values", "amounts", "offers"


@dataclass(frozen=True)
class Breakdown:
    """base + Σ contributions + Σ adjustments. `formula` and `basis` say in words how they arose."""

    base: float = 0.0
    groups: Sequence[Contributions] = ()
    adjustments: Mapping[str, float] = field(default_factory=dict)
    formula: str = ""
    basis: str = ""

    @property
    def has_neighbors(self) -> bool:
        return any(len(group.codes) for group in self.groups)

    @property
    def total(self) -> float:
        neighbors = sum(float(group.amounts.sum()) for group in self.groups)
        return self.base + neighbors + sum(self.adjustments.values())

    def scaled(self, by: float, why: str = "") -> "Breakdown":
        groups = [group._replace(amounts=group.amounts * by) for group in self.groups]
        adjustments = {name: amount * by for name, amount in self.adjustments.items()}
        formula = self.formula
        if self.has_neighbors and why and by != 1:
            formula += f"\nthen each contribution is multiplied by {by:.6g} ({why})"
        return Breakdown(self.base * by, groups, adjustments, formula, self.basis)

    def as_part(self, weight: float, name: str = "") -> "Breakdown":
        """This within a larger sum, where its formula must say whose it is."""
        name = name or " and ".join(sorted({group.axis for group in self.groups}))
        heading = f"for {name}, with contributions times {weight:.6g}:"
        formula = f"{heading}\n{indent(self.formula, '  ')}" if self.has_neighbors else ""
        return replace(self.scaled(weight), formula=formula)

    def __add__(self, other: "Breakdown") -> "Breakdown":
        adjustments = dict(self.adjustments)
        for name, amount in other.adjustments.items():
            adjustments[name] = adjustments.get(name, 0.0) + amount
        formula = "\n".join(filter(None, (self.formula, other.formula)))
        bases = {self.basis, other.basis} - {""}
        basis = "weighted sum of the parts' bases" if len(bases) > 1 else "".join(bases)
        groups = [*self.groups, *other.groups]
        return Breakdown(self.base + other.base, groups, adjustments, formula, basis)

    def adjusted(self, name: str, amount: float) -> "Breakdown":
        return self + Breakdown(adjustments={name: amount}) if amount else self

    def clipped(self, scale: tuple[float, float]) -> "Breakdown":
        total = self.total
        return self.adjusted("clipping", min(max(total, scale[0]), scale[1]) - total)
