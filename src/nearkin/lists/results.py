"""What single queries return."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data import Id
from nearkin.text import html_table

SOURCES = (
    "neighbors",
    "fallback",
    "popular",
    "unknown_user",
    "unknown_item",
    "history",
    "baskets",
    "alike",
    "trending",
    "new",
    "pinned",
    "boosted",
    "demoted",
)
NEIGHBORS, FALLBACK, POPULAR, UNKNOWN_USER, UNKNOWN_ITEM, HISTORY, BASKETS = range(7)
ALIKE, TRENDING, NEW, PINNED, BOOSTED, DEMOTED = range(7, len(SOURCES))
SOURCE_NAMES = np.array(SOURCES, object)
Sources = NDArray[np.uint8]

# A column of ids takes its type from them, unless it is empty.
_TYPES = pl.Schema(
    dict.fromkeys(("item", "id", "source", "title"), pl.String)
    | {"score": pl.Float64, "similarity": pl.Float64, "common": pl.Int64}
)


class Prediction(NamedTuple):
    """A predicted rating, where it came from, and how many neighbors it rests on."""

    value: float
    source: str
    support: int

    def _repr_html_(self) -> str:
        return html_table(self._fields, [self])


class Recommendation(NamedTuple):
    item: Id
    score: float
    source: str
    title: str | None


class _Neighbor(NamedTuple):
    id: Id
    similarity: float
    common: int
    title: str | None


class Neighbor(_Neighbor):
    """A similar user or item, and the number of items or users in common.

    `source` is no part of the tuple, which unpacks into four.
    """

    source = "neighbors"


Row = TypeVar("Row", Recommendation, Neighbor)


class Results(list[Row], Generic[Row]):
    """A list, best first. It names the ids of the query that the model does not know."""

    row: ClassVar[Any]
    unknown_items: tuple[Id, ...] = ()
    unknown_users: tuple[Id, ...] = ()

    @classmethod
    def of(cls, *columns: Iterable[Any]) -> Self:
        return cls(map(tuple.__new__, repeat(cls.row), zip(*columns)))  # noqa: B905 (quicker)

    def to_frame(self) -> pl.DataFrame:
        names = self.row._fields
        columns = zip(*self, strict=True) if self else [()] * len(names)
        typed = {name: _TYPES[name] for name in names[1 if self else 0 :]}
        return pl.DataFrame(
            dict(zip(names, columns, strict=True)), schema_overrides=typed, strict=False
        )

    def _repr_html_(self) -> str:
        return html_table(self.row._fields, self)


class Recommendations(Results[Recommendation]):
    row = Recommendation
    reasons: Sequence[str] = ()  # A sentence for each entry, if they were asked for.

    def to_frame(self) -> pl.DataFrame:
        frame = super().to_frame()
        return frame.hstack([pl.Series("why", self.reasons)]) if self.reasons else frame


class Neighbors(Results[Neighbor]):
    row = Neighbor

    def to_frame(self) -> pl.DataFrame:
        """With a column `source` if any entry has its place for another cause than shared users."""
        frame, sources = super().to_frame(), [entry.source for entry in self]
        if set(sources) - {Neighbor.source}:
            frame.insert_column(3, pl.Series("source", sources))
        return frame
