"""What an order's lines say about the whole order: whose it is, and whether it was cancelled."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data.events import REFUND
from nearkin.data.ids import Codes
from nearkin.data.log import Log
from nearkin.io import vocabulary
from nearkin.io.columns import DATE, ColumnMatcher, chosen
from nearkin.io.tables import InputTable, trimmed
from nearkin.io.vocabulary import key

_SILENT, _STANDS, _CANCELLED = range(3)
_UNDONE = (
    r"(?i)^(wc|order|payment|fully)?[\W_]*"
    r"(cancell?ed|refunded|returned|void(ed)?|failed|declined|rejected|chargeback|trash)"
    r"([\W_]+by([\W_].*)?)?$"
)
_YES = rf"(?i)^(true|t|yes|y|x|1|1\.0|\d{{9,}})$|{DATE}|^\w+ \d+, \d{{4}}|^\d+ \w+ \d{{4}}"


class Statuses:
    """The columns that say whether an order stands, read in chunks."""

    def __init__(self, table: InputTable, matcher: ColumnMatcher, free: list[int]) -> None:
        given = matcher.options.status
        keys = {at: key(table.names[at].rpartition(".")[2]) for at in free}
        self._flags = {at for at in free if vocabulary.CANCELLATION.fullmatch(keys[at])}
        if given is None:
            self.columns = [
                at for at in free if at in self._flags or vocabulary.STATUS.fullmatch(keys[at])
            ]
        else:
            self.columns = [] if given == "" else [chosen(table, "for the status", given)]
            self._flags = set(self.columns)
        self._states = {at: bytearray() for at in self.columns}

    def add(self, columns: dict[int, pl.Series]) -> None:
        for at, states in self._states.items():
            cells = columns[at] if columns[at].dtype == pl.String else trimmed(columns[at])
            distinct = cells.drop_nulls().unique()
            texts = distinct.str.strip_chars()
            undone = texts.str.contains(_UNDONE)
            if at in self._flags:
                undone |= texts.str.contains(_YES) & ~texts.str.starts_with("0000")
            state = (texts != "").cast(pl.UInt8) + undone.cast(pl.UInt8)
            found = cells.replace_strict(distinct, state, default=_SILENT, return_dtype=pl.UInt8)
            states += found.to_numpy().data

    def cancelled(self, log: Log) -> dict[int, NDArray[np.bool_]]:
        """The rows that each column cancels. A silent line follows its order's first."""
        found = {}
        for at, rows in self._states.items():
            states = np.frombuffer(rows, np.uint8)
            if not (states == _CANCELLED).any():
                continue
            if (order := _orders(log)) is not None:
                states = np.where(states == _SILENT, states[_first_lines(order)], states)
            found[at] = _but_lone_returns(states == _CANCELLED, log)
        return found


def _orders(log: Log) -> Codes | None:
    """Each row's order. Where none is named, it is a run of rows with one user and time."""
    if log.basket is not None or log.time is None:
        return log.basket
    starts = (log.user[1:] != log.user[:-1]) | (log.time[1:] != log.time[:-1])
    return np.append(0, starts.cumsum()).astype(np.int32)


def _but_lone_returns(cancelled: NDArray[np.bool_], log: Log) -> NDArray[np.bool_]:
    """A return that is booked by itself takes back an order that still stands, so it must stay."""
    returns = np.zeros(len(log), np.bool_) if log.value is None else log.value < 0
    if log.event is not None:
        returns |= log.event == REFUND
    if log.basket is not None:
        returns &= ~np.isin(log.basket, log.basket[cancelled & ~returns & (log.basket >= 0)])
    return cancelled & ~returns


def _first_lines(basket: Codes) -> NDArray[np.intp]:
    """For each row, the first row of its basket. A row in no basket is its own."""
    rows = np.arange(len(basket))
    first = np.full(basket.max() + 2, len(basket))
    np.minimum.at(first, basket, rows)
    return np.where(basket < 0, rows, first[basket])


def filled_down(log: Log) -> Log:
    """The log in which later lines have their order's user and time, if only first lines do."""
    blanks = {"user": log.user < 0} | ({} if log.time is None else {"time": np.isnan(log.time)})
    if log.basket is None:
        return log
    for name, blank in blanks.items():
        # Most logs are cleared at once, by two filled rows of one order.
        if (
            not blank.any()
            or ((log.basket[1:] == log.basket[:-1]) & (log.basket[1:] >= 0) & ~blank[1:]).any()
        ):
            continue
        first = _first_lines(log.basket)
        later = first != np.arange(len(log))
        if blank[later].all() and len(np.unique(first[later & ~blank[first]])) > 1:
            log = replace(log, **{name: getattr(log, name)[first]})
    return log
