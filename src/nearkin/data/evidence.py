"""What a log's rows come to, for each type of event. Data and histories share these rules."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.data.events import DISLIKE, NAMES, PURCHASE, REFUND, TAKEN_BACK_BY
from nearkin.data.log import Log
from nearkin.kernels.pairs import merged
from nearkin.kernels.sparse import ONES, Codes, Floats, Mask, Sparse, fixed, offsets


class Evidence(NamedTuple):
    """The pairs that events of one type leave."""

    pairs: Sparse  # Users × items, indices ascending.
    times: Floats | None  # Each pair's latest.
    order: Codes | None = None  # In a history, the position of each pair's latest line.


class Pairs(NamedTuple):
    """A log's rows, merged."""

    pairs: Sparse  # Values are ratings, or net quantities.
    rows: Codes  # Each pair's latest row.
    rows_used: int


def goal_of(log: Log) -> str:
    """The strongest type that any user has."""
    if log.event is None:
        return NAMES[PURCHASE]
    codes = log.event[(log.event <= PURCHASE) & (log.user >= 0)]
    return NAMES[codes.max() if len(codes) else PURCHASE]


def types_in(log: Log, goal: str) -> list[str]:
    """The types besides the goal that the log may hold evidence of: weaker ones, and dislike."""
    if log.event is None:
        return []
    counts = np.bincount(log.event, minlength=len(NAMES))
    return [NAMES[code] for code in (*range(NAMES.index(goal)), DISLIKE) if counts[code]]


def standing(log: Log, name: str) -> tuple[NDArray[np.intp], Floats]:
    """The rows of a typed log that count for a type, and the signed amount of each.

    A purchase counts its quantity, and a refund minus its own. Any other event counts once.
    """
    assert log.event is not None
    code = NAMES.index(name)
    rows = np.flatnonzero(_any_of(log.event, (code, REFUND) if code == PURCHASE else (code,)))
    rows = rows[~_taken_back(log, rows, np.flatnonzero(_any_of(log.event, TAKEN_BACK_BY[code])))]
    amounts = np.ones(len(rows)) if log.value is None else log.value[rows]
    if code != PURCHASE:
        return rows, np.where(amounts < 0, -1.0, 1.0)
    return rows, np.where(log.event[rows] == REFUND, -np.abs(amounts), amounts)


def of_type(log: Log, name: str) -> Log:
    """`standing` as a log without types."""
    if log.event is None:
        return log
    rows, amounts = standing(log, name)
    return replace(log.select(rows), value=amounts, event=None)


def _any_of(events: NDArray[np.uint8], codes: tuple[int, ...]) -> Mask:
    wanted = np.zeros(len(NAMES), np.bool_)
    wanted[list(codes)] = True
    return wanted[events]


def _taken_back(log: Log, rows: NDArray[np.intp], cancelling: NDArray[np.intp]) -> Mask:
    """Which rows have a later one of the same pair among `cancelling`: by time, then by row."""
    cancelling = cancelling[log.user[cancelling] >= 0]
    if not len(cancelling):
        return np.zeros(len(rows), np.bool_)

    def pair(at: NDArray[np.intp]) -> NDArray[np.int64]:
        return log.user[at].astype(np.int64) << 32 | log.item[at]

    time = np.zeros(len(log)) if log.time is None else log.time
    cancelling = cancelling[np.lexsort((time[cancelling], pair(cancelling)))]
    last = cancelling[pair(cancelling).searchsorted(pair(rows), "right") - 1]
    later = (time[last] > time[rows]) | ((time[last] == time[rows]) & (last > rows))
    return np.asarray(later & (pair(last) == pair(rows)))


def pairs_of(log: Log, rated: bool = False) -> Pairs:
    """Merge a log without types: the latest rating wins, and quantities add up."""
    value = ONES if log.value is None else fixed(log.value, np.float64)
    lengths, keys, totals, rows_used, _ = merged(
        fixed(log.user, np.int32),
        fixed(log.item, np.int32),
        len(log.users),
        len(log.items),
        ONES if log.time is None else fixed(log.time, np.float64),
        None if rated else value,
    )
    rows = keys.astype(np.int32)
    pairs = Sparse(
        offsets(lengths), (keys >> 32).astype(np.int32), value[rows] if rated else totals
    )
    return Pairs(pairs, rows, rows_used)
