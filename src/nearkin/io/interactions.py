"""From a table of one interaction a row to a log."""

import operator
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data.dataset import Data, Kind
from nearkin.data.ids import IdColumn, Ids
from nearkin.data.log import Log
from nearkin.data.report import NO_ITEM, NO_QUANTITY, NO_RATING, NO_USER
from nearkin.io import checks, remarks
from nearkin.io.columns import ColumnMatcher, Roles
from nearkin.io.descriptions import Descriptions
from nearkin.io.event_types import SKIP, EventColumn
from nearkin.io.layouts import LongTable
from nearkin.io.options import option
from nearkin.io.orders import Statuses, filled_down
from nearkin.io.tables import (
    WIDE_HINT,
    Chunk,
    InputTable,
    Marks,
    Place,
    Projection,
    as_text,
    listed,
    quoted,
)
from nearkin.io.values.ids import id_cells
from nearkin.io.values.numbers import numbers
from nearkin.io.values.times import TimeColumn
from nearkin.io.vocabulary import key
from nearkin.kernels import threads
from nearkin.text import counted

Result = TypeVar("Result")
Mask = NDArray[np.bool_]

CANCELLED = "a cancelled order"
UNWANTED = "an event to skip"

_ID_ROLES = "user", "item", "basket"
_VALUE_ROLES = "rating", "quantity", "value"
_NO_ITEMS = "(not set)", r"\N"
_FEW_ROWS = 10_000
_CLOCK = r"(?i)^\s*(1899-12-3\d )?(\d\d?:\d\d[\d:.]*\s*([ap]m)?)\s*$"  # Excel dates a bare clock.


def read_interactions(long: LongTable, matcher: ColumnMatcher) -> Data:
    """Read a table's rows. The data may have no pair."""
    table = long.table
    columns = _for_one_kind(table, long.columns, matcher)
    free = (
        [at for at in matcher.unskipped(table) if at not in columns.values()]
        if not long.grid
        else []
    )
    if table.named and matcher.options.time is None and "time" in columns:
        for at in (at for at in free if key(table.names[at]) == "time"):
            if table.texts(at).str.contains(_CLOCK).any():
                columns["clock"] = at
    rows = _LogBuilder(long._replace(columns=columns), matcher, free)
    for chunk in table.filled_chunks(rows.projection()):
        rows.add(chunk)
    del chunk
    data = rows.data()
    if long.grid:
        return data
    unread = [at for at in free if at not in (*long.columns.values(), *rows.projection().columns)]
    found = remarks.on_columns(table, columns, unread, matcher, data)
    return replace(data, report=replace(data.report, remarks=(*data.report.remarks, *found)))


def _for_one_kind(table: InputTable, columns: Roles, matcher: ColumnMatcher) -> Roles:
    """The columns of ratings, or else those of events: a table may have both."""
    columns, options = dict(columns), matcher.options
    for_events = options.events or {options.quantity, options.event} - {None, ""}
    if options.kind is None and options.rating is None and "rating" in columns:
        others = columns.keys() & {"event", "quantity"}
        if for_events or (others and table.filled_share(columns["rating"]) < 0.5):
            del columns["rating"]
    if options.kind == "events":
        columns.pop("rating", None)
    if "rating" in columns or options.kind == "ratings":
        columns = {role: at for role, at in columns.items() if role not in ("quantity", "event")}
    if options.kind == "ratings" and not columns.keys() & {"rating", "value"}:
        question = f"Found no column of ratings in {table.label}, whose columns are "
        raise matcher.ask(f"{question}{listed(table.header)}.", rating=table.header)
    if options.events and "event" not in columns:
        question = f"Found no column of event types in {table.label}, whose columns are "
        raise matcher.ask(f"{question}{listed(table.header)}.", event=table.header)
    return columns


def _side_by_side(jobs: list[Callable[[], Result]], rows: int) -> list[Result]:
    """Run jobs, on threads if they have many rows. The first job's error comes first."""
    if rows < _FEW_ROWS:
        return [job() for job in jobs]
    with ThreadPoolExecutor(threads.all_cores(), "nearkin") as pool:
        return list(pool.map(operator.call, jobs))


class _LogBuilder:
    """Gathers chunks into compact arrays, and counts what it must leave out."""

    def __init__(self, long: LongTable, matcher: ColumnMatcher, free: list[int]) -> None:
        table, columns, self._grid = long
        options = matcher.options
        self._table, self._columns, self._options = table, columns, options
        self._ids = {role: IdColumn(table.from_file) for role in _ID_ROLES if role in columns}
        self._role = next((role for role in _VALUE_ROLES if role in columns), None)
        self._counts = self._role == "quantity" or options.kind == "events" or "event" in columns
        self._count = 0
        self._values = bytearray()
        self._ends = np.inf, -np.inf  # The lowest and the highest rating.
        self._places: dict[float, str] = {}  # Where each of those stood.
        self._times = TimeColumn(options.date_format, options.missing, table.from_file)
        event = table.names[columns["event"]] if "event" in columns else ""
        self._events = EventColumn(options.events, event, table.label)
        self._statuses = Statuses(table, matcher, [] if self._role == "rating" else free)
        self._descriptions = Descriptions(table, columns, options.title is None)
        self._skipped: Counter[str] = Counter()
        self._read = {role: table.names[at] for role, at in columns.items()}

    def projection(self) -> Projection:
        numeric = (*_VALUE_ROLES, *(["time"] if self._options.date_format is None else []))
        columns = self._columns
        return Projection(
            list(dict.fromkeys([*columns.values(), *self._statuses.columns])),
            numbers=[at for role, at in columns.items() if role in numeric],
            ids=[at for role, at in columns.items() if role in _ID_ROLES],
        )

    def add(self, chunk: Chunk) -> None:
        cells = {role: chunk.columns[at] for role, at in self._columns.items()}
        cells |= {role: id_cells(cells[role], chunk.place) for role in self._ids}
        if "clock" in cells:
            day = as_text(cells["time"]).str.replace(r"[ T]00:00:00[.0]*$", "")
            clock = as_text(cells["clock"]).str.replace(_CLOCK, "$2").fill_null("")
            cells["time"] = day + " " + clock
        jobs: list[Callable[[], None]] = [
            partial(column.add, cells[role]) for role, column in self._ids.items()
        ]
        if self._role:
            jobs.append(partial(self._add_values, cells[self._role], chunk.place))
        if "time" in cells:
            jobs.append(partial(self._times.add, cells["time"], chunk.place))
        if "event" in cells:
            jobs.append(partial(self._events.add, cells["event"]))
        jobs += partial(self._statuses.add, chunk.columns), partial(self._descriptions.add, cells)
        _side_by_side(jobs, chunk.height)
        self._count += chunk.height

    def _add_values(self, cells: pl.Series, place: Place) -> None:
        options, table = self._options, self._table
        if self._counts:
            values = numbers(cells, "quantity", place, table.marks, options.missing)
        else:
            marks = table.marks if options.decimal else Marks(thousands="")
            hint = "" if table.named else f" {WIDE_HINT}"
            values = numbers(cells, "rating", place, marks, options.missing, hint)
            ends = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
            if ends[0] < self._ends[0] or ends[1] > self._ends[1]:
                checks.check_bounds(values, self._role == "rating", options, place)
                self._ends = min(ends[0], self._ends[0]), max(ends[1], self._ends[1])
                for end in set(ends) - self._places.keys():
                    if not 0 < end <= 5:  # Finding a line takes a while.
                        self._places[end] = place(int((values == end).argmax()))
        self._values += np.ascontiguousarray(values).data

    def data(self) -> Data:
        """The data that the rows give. The rows are used up."""
        table, kind = self._table, self._kind()
        if kind == "ratings" and not self._options.scale:
            values = np.frombuffer(self._values)
            if self._role == "value" and self._options.kind is None and self._ends[0] > 0:
                checks.check_counts(values, self._ends[1], table.label)
            checks.check_scale(values, self._ends, self._places.__getitem__, not self._grid)
            del values
        # The log is passed on unnamed, so that merging can let go of it.
        data = Data.from_log(self._log(kind), kind, self._options.scale)
        data = data.with_catalog(self._descriptions.catalog(self._ids["item"].from_floats))
        value = "rating" if kind == "ratings" else "quantity"
        read = {value if role == "value" else role: name for role, name in self._read.items()}
        if self._descriptions.untitled:
            del read["title"]
        found = *table.remarks, *self._times.remarks, *self._events.remarks
        report = replace(
            data.report,
            skipped=dict(self._skipped + Counter(table.skipped) + Counter(data.report.skipped)),
            columns={} if self._grid else read,
            remarks=tuple(dict.fromkeys(found)),
            events=self._events.taken,
        )
        return replace(data, report=report)

    def _kind(self) -> Kind:
        if self._options.kind:
            return self._options.kind
        if self._role is None or self._counts:
            return "events"
        unrated = self._ends == (1, 1) or (self._ends[0] == np.inf and self._role == "value")
        return "events" if unrated else "ratings"

    def _log(self, kind: Kind) -> Log:
        table = self._table
        finished = _side_by_side([column.finish for column in self._ids.values()], self._count)
        (users, user), (items, item) = finished[:2]
        baskets, basket = finished[2] if "basket" in self._ids else (None, None)
        if self._columns.get("basket") == table.record:
            baskets = None  # Rows' numbers name no order.
        for code in self._guests(users, user):
            user[user == code] = -1
        for code in (code for name in _NO_ITEMS if (code := items.code(name)) >= 0):
            item[item == code] = -1
        value = np.frombuffer(self._values) if self._role else None
        self._values = bytearray()
        time = self._times.finish() if "time" in self._columns else None
        event = self._events.finish(item >= 0) if "event" in self._columns else None
        log = Log(users, items, user, item, value, time, basket, baskets, event=event)
        log = filled_down(log) if table.from_file and basket is not None else log
        lacking = self._lacking(log, kind)
        if kind == "events" and not self._counts:
            log = replace(log, value=None)
        if lacking:
            kept = np.ones(len(log), np.bool_)
            for reason, rows in lacking.items():
                self._skipped[reason] = int(np.count_nonzero(rows & kept))
                kept &= ~rows
            log = log.select(kept)
        table.remarks += remarks.on_log(log, table)
        self._descriptions.keep_to(log)
        return log

    def _guests(self, users: Ids, user: NDArray[np.int32]) -> list[int]:
        """The codes of ids that stand for no user."""
        if (given := self._options.guest) is not None:
            return [users.code(given)] if given != "" else []
        found = [] if self._grid else checks.guest_markers(users, user, self._table)
        self._table.remarks += [
            f"The user {quoted(users[code])} has far more rows than any other, and was taken to "
            f"mean no user. If it is one person, pass {option('guest', '')}."
            for code in found
        ]
        return found

    def _lacking(self, log: Log, kind: Kind) -> dict[str, Mask]:
        """The rows to leave out, by reason. Blank quantities that mean one are set."""
        lacking = {NO_ITEM: log.item < 0} if log.item.min() < 0 else {}
        if log.event is not None and log.event.max() == SKIP:
            lacking[UNWANTED] = log.event == SKIP
        if cancelled := self._statuses.cancelled(log):
            lacking[CANCELLED] = np.logical_or.reduce(list(cancelled.values()))
            self._read["status"] = ", ".join(self._table.names[at] for at in cancelled)
        if kind == "ratings" and log.user.min() < 0:
            lacking[NO_USER] = log.user < 0
        if log.value is None or not np.isnan(log.value.sum()):
            return lacking
        blank = np.isnan(log.value)
        optional = log.event is not None or (self._role == "value" and self._counts) or blank.all()
        if kind == "events" and (optional or (self._counts and blank.mean() > 0.5)):
            log.value[blank] = 1
            if not optional:
                rows = counted(int(blank.sum()), "row")
                self._table.remarks.append(
                    f"Most quantities are blank, so {rows} count as one each."
                )
        else:
            lacking[NO_QUANTITY if self._counts else NO_RATING] = blank
        return lacking
