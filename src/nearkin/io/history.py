"""Reading the history that a caller gives in place of a user."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.data import Data, Id, Ids, Items, Log
from nearkin.data.events import DISLIKE, NAMES, PURCHASE, event_code
from nearkin.data.evidence import Evidence, of_type, pairs_of, standing, types_in
from nearkin.data.ids import id_series
from nearkin.errors import DataError, unknown
from nearkin.io.values.times import TimeError, many_seconds
from nearkin.kernels.sparse import ONES, Codes, Floats, Sparse

History = Mapping[Any, Any] | Iterable[Any]

_ROWS = tuple, list, np.ndarray
_NUMBERS = float, int, Real, Decimal
_ONE_USER = Ids.range(1)


class LineError(DataError):
    """A line of a history is at fault. `field` is like "[0].rating"."""

    def __init__(self, at: int = 0, name: str = "", problem: str = "") -> None:
        super().__init__(f"Line {at + 1:,} of the history: {problem}")
        self.field = f"[{at}].{name}" if name else f"[{at}]"


class Merged(NamedTuple):
    """A history as one user's row of each type."""

    goal: Evidence
    weaker: dict[str, Evidence]
    disliked: Codes


@dataclass(frozen=True)
class Lines:
    """A history's lines about known items, oldest first. One with no time is at infinity."""

    log: Log
    unknown: tuple[Id, ...]
    goal: str
    rated: bool

    @property
    def items(self) -> Codes:
        return self.log.item

    @property
    def times(self) -> Floats:
        assert self.log.time is not None
        return self.log.time

    @property
    def goal_log(self) -> Log:
        """The lines of the goal, with returns and refunds as negative values."""
        return of_type(self.log, self.goal)

    def merged(self) -> Merged:
        """The lines merged as the rows of data are."""
        goal = self._evidence(self.goal)
        if not self.rated:
            goal = goal._replace(pairs=goal.pairs.with_values(ONES))
        others = {name: self._evidence(name) for name in types_in(self.log, self.goal)}
        dislikes = others.pop(NAMES[DISLIKE], None)
        weaker = {name: found for name, found in others.items() if len(found.pairs.indices)}
        return Merged(goal, weaker, dislikes.pairs.indices if dislikes else self.log.item[:0])

    def _evidence(self, name: str) -> Evidence:
        log = self.log
        pairs, order = self._pairs(of_type(log, name))
        if log.event is not None:
            order = standing(log, name)[0][order].astype(np.int32)
        return Evidence(pairs, self.times[order], order)

    def _pairs(self, lines: Log) -> tuple[Sparse, Codes]:
        """`pairs_of`, in a fifth of the time where there is nothing to merge."""
        assert lines.value is not None
        distinct = len(set(lines.item.tolist())) == len(lines)
        if not distinct or not (self.rated or lines.value.min(initial=1) > 0):
            return pairs_of(lines, self.rated)[:2]
        order = lines.item.argsort().astype(np.int32)
        return Sparse(np.array([0, len(order)]), lines.item[order], lines.value[order]), order


def as_list(ids: Any) -> list[Any]:
    """Several ids, or a single one. A text is one id, not its letters."""
    return list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]


def as_id_series(ids: Any) -> pl.Series:
    """Several ids, or a single one, as a column."""
    return id_series(ids if isinstance(ids, np.ndarray | pl.Series) else as_list(ids))


def entries_of(history: History) -> Iterable[Any]:
    """A history's items, or its lines as tuples or dicts."""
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


def read_history(
    data: Data, history: History, items: Items | None = None, event: str | None = None
) -> Lines:
    """From {item: value}, or a list of items, of (item, value, time, event) or of dicts of those.

    `items` knows the catalog's new items too. `event` is the type of lines that name none.
    """
    known = data.items if items is None else items
    lines = [_fields(data, at, entry) for at, entry in enumerate(entries_of(history))]
    ids, values, times, events = zip(*lines, strict=True) if lines else ((), (), (), ())
    codes = known.codes(ids)
    log = Log(
        _ONE_USER,
        known,  # type: ignore[arg-type]  # Merging asks only for its length.
        np.zeros(len(codes), np.int32),
        codes,
        np.array(values, np.float64),
        np.full(len(codes), np.inf),
        event=_events(data, events, event),
    )
    if any(time is not None for time in times):
        try:
            seconds = np.nan_to_num(many_seconds(times), nan=np.inf)
        except TimeError as error:
            raise LineError(error.at, "time", str(error)) from error
        log = replace(log, time=seconds).select(seconds.argsort(kind="stable"))
    strangers = dict.fromkeys(ids[at] for at in np.flatnonzero(codes < 0).tolist())
    if strangers:
        log = log.select(log.item >= 0)
    return Lines(log, tuple(strangers), data.goal, data.kind == "ratings")


def _fields(data: Data, at: int, entry: Any) -> tuple[Any, float, Any, int | None]:
    """A line's item, value, time as it was given, and type."""
    name = "rating" if data.kind == "ratings" else "quantity"
    if isinstance(entry, dict):
        allowed = "item", name, "value", "time", "event"
        for key in entry.keys() - allowed:
            if entry[key] is not None:
                other = f"The data are {data.kind}. " if key in ("rating", "quantity") else ""
                raise LineError(at, str(key), f"{other}{unknown('field', key, allowed)}")
        if entry.get("item") is None:
            raise LineError(at, "item", "It has no item.")
        if entry.get("value") is not None:
            if entry.get(name) is not None:
                raise LineError(at, "value", f"Give {name} or value, not both.")
            name = "value"
        item, value, time, event = map(entry.get, ("item", name, "time", "event"))
    elif not isinstance(entry, _ROWS):
        item, value, time, event = entry, None, None, None
    elif 1 <= len(entry) <= 4:
        item, value, time, event = (*entry, None, None, None)[:4]
    else:
        raise LineError(at, "", f"A history holds items or (item, {name}, time), not {entry!r}.")
    try:
        value = _value(data, item, value)
        name = "event"
        if event is not None and data.kind == "ratings":
            raise DataError("The data are ratings, which have no types of event.")
        return item, value, time, None if event is None else event_code(event)
    except DataError as error:
        raise LineError(at, name, str(error)) from error


def _events(data: Data, given: tuple[int | None, ...], default: str | None) -> Any:
    """Each line's type, or None if all are ratings or of the goal."""
    if data.kind == "ratings" or (default is None and given.count(None) == len(given)):
        return None
    goal, usual = NAMES.index(data.goal), event_code(default or data.goal)
    codes = np.array([usual if code is None else code for code in given], np.uint8)
    codes[(codes > goal) & (codes <= PURCHASE)] = goal  # The data know of nothing stronger.
    return codes


def _is_finite(number: Any) -> bool:
    try:
        return math.isfinite(number)
    except OverflowError:
        return False


def _value(data: Data, item: Any, value: Any) -> float:
    lowest, highest = data.scale or (1.0, 1.0)
    if value is None:
        return highest
    if not isinstance(value, _NUMBERS) or not _is_finite(value):
        raise DataError(f"It gives {item!r} the value {value!r}, which is not a number.")
    if data.kind == "ratings" and not lowest <= float(value) <= highest:
        raise DataError(
            f"It rates {item!r} {float(value):g}, outside the scale of the data, "
            f"{lowest:g} to {highest:g}."
        )
    return float(value)
