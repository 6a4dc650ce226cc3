"""Reading the history that a caller gives in place of a user."""

import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.data import Id
from nearkin.data.corpus import Corpus
from nearkin.data.ids import id_series
from nearkin.errors import DataError
from nearkin.io.values.times import seconds
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse

History = Mapping[Any, Any] | Iterable[Any]

_ROWS = tuple, list, np.ndarray
_NUMBERS = float, int, Real, Decimal


class Lines(NamedTuple):
    """A history's lines about known items, in order. A line with no time is the latest."""

    items: Codes
    values: Floats
    times: Floats
    unknown: tuple[Id, ...]

    def merged(self, rated: bool) -> tuple[Sparse, Floats]:
        """One row and its times: the latest rating wins, and purchases are net of returns."""
        order = np.lexsort((self.times, self.items) if rated else self._returns_first())
        items = self.items[order]
        last = order[np.diff(items, append=-1) != 0]
        if not rated and len(last):
            starts = np.flatnonzero(np.diff(items, prepend=-1))
            last = last[np.add.reduceat(self.values[order], starts) > 0]
        values = self.values[last] if rated else ONES
        return Sparse(np.array([0, len(last)]), self.items[last], values), self.times[last]

    def _returns_first(self) -> tuple[Any, ...]:
        return self.times, self.values > 0, self.items


def as_list(ids: Any) -> list[Any]:
    """Several ids, or a single one. A text is one id, not its letters."""
    return list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]


def as_id_series(ids: Any) -> pl.Series:
    """Several ids, or a single one, as a column."""
    return id_series(ids if isinstance(ids, np.ndarray | pl.Series) else as_list(ids))


def entries_of(history: History) -> Iterable[Any]:
    """A history's items, or its tuples of item, value and time."""
    if isinstance(history, dict):
        return history.items()
    if hasattr(history, "columns"):
        raise DataError(
            "A history is a dict or a list, not a table. Give dict(zip(items, ratings))."
        )
    if hasattr(history, "infer_objects"):
        return _series_entries(history)
    return history.items() if hasattr(history, "items") else as_list(history)


def _series_entries(series: Any) -> Iterable[Any]:
    """A pandas Series is a column of items, or ratings with items as their index."""
    if series.infer_objects().dtype.kind not in "biuf":
        return list(series)
    if series.index.name is None and series.index.dtype.kind in "iu":
        raise DataError(
            "This Series could hold items, or ratings by item. "
            "Give its to_list() for the former, or its to_dict() for the latter."
        )
    return list(series.items())


def read_history(corpus: Corpus, history: History) -> Lines:
    """From {item: value}, a list of items, or a list of (item, value) or (item, value, time)."""
    codes, values, times = [], [], []
    unknown: dict[Any, None] = {}
    for entry in entries_of(history):
        fields = entry if isinstance(entry, _ROWS) else (entry,)
        if not 1 <= len(fields) <= 3:
            raise DataError(f"A history holds items or (item, rating, time), not {entry!r}.")
        item, value, time = (*fields, None, None)[:3]
        value = _value(corpus, item, value)
        if (code := corpus.data.items.code(item)) < 0:
            unknown[item] = None
        else:
            codes.append(code)
            values.append(value)
            times.append(math.inf if time is None else seconds(time))
    return Lines(np.array(codes, np.int32), np.array(values), np.array(times), tuple(unknown))


def _is_finite(number: Any) -> bool:
    try:
        return math.isfinite(number)
    except OverflowError:
        return False


def _value(corpus: Corpus, item: Any, value: Any) -> float:
    lowest, highest = corpus.scale
    if value is None:
        return highest
    if not isinstance(value, _NUMBERS) or not _is_finite(value):
        raise DataError(f"The history gives {item!r} the value {value!r}, which is not a number.")
    if corpus.rated and not lowest <= float(value) <= highest:
        raise DataError(
            f"The history rates {item!r} {float(value):g}, outside the scale of the data, "
            f"{lowest:g} to {highest:g}."
        )
    return float(value)
