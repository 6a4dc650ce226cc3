"""What single queries return."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import polars as pl

from nearkin.data import Id
from nearkin.text import html_table

SOURCES = ("neighbors", "fallback", "popular", "unknown_user", "unknown_item", "history", "baskets")
NEIGHBORS, FALLBACK, POPULAR, UNKNOWN_USER, UNKNOWN_ITEM, HISTORY, BASKETS = range(len(SOURCES))
SOURCES += ("alike",)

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


class Neighbor(NamedTuple):
    """A similar user or item, and the number of items or users in common."""

    id: Id
    similarity: float
    common: int
    title: str | None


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
        frame = pl.DataFrame(list(self), self.row._fields, orient="row", infer_schema_length=None)
        return frame.cast({name: _TYPES[name] for name in frame.columns[1 if self else 0 :]})

    def _repr_html_(self) -> str:
        return html_table(self.row._fields, self)


class Recommendations(Results[Recommendation]):
    row = Recommendation


class Neighbors(Results[Neighbor]):
    row = Neighbor
