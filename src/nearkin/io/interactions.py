"""From a table of one interaction a row to a log."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np
import polars as pl

from nearkin.data import limits
from nearkin.data.dataset import Data, Kind
from nearkin.data.ids import IdColumn
from nearkin.data.log import Log
from nearkin.data.report import NO_ITEM, NO_QUANTITY, NO_RATING, NO_USER
from nearkin.errors import DataError, TooLargeError
from nearkin.io.columns import key
from nearkin.io.descriptions import Descriptions
from nearkin.io.options import ReadOptions, option
from nearkin.io.tables import (
    WIDE_HINT,
    Chunk,
    InputTable,
    Marks,
    Place,
    Projection,
    as_text,
    listed,
    no_rows,
    quoted,
)
from nearkin.io.values.ids import id_cells
from nearkin.io.values.numbers import numbers
from nearkin.io.values.times import TimeColumn
from nearkin.kernels import threads
from nearkin.kernels.sparse import Floats
from nearkin.text import counted

Result = TypeVar("Result")

_ID_ROLES = "user", "item", "basket"
_VALUE_ROLES = "rating", "quantity", "value"
_FEW_ROWS = 10_000
_LARGEST_UNNAMED = 100
_UNIX_TIMES = 1e8  # From 1973 on. No count is this large on every row.
_CLOCK = r"(?i)^\s*(1899-12-3\d )?(\d\d?:\d\d[\d:.]*\s*([ap]m)?)\s*$"  # Excel dates a bare clock.
_DOUBTFUL_IDS = {
    r"^\d[.,]\d+[Ee]\+\d\d$": "looks rounded by a spreadsheet, which can make several ids one",
    r"\n": "runs over several lines. If those are rows, a stray quote has joined them",
}


def check_ratings(values: Floats, named: bool, options: ReadOptions, place: Place) -> None:
    """Refuse ratings outside the given scale, and unnamed values that may be no ratings."""
    if options.scale:
        lowest, highest = options.scale
    elif not named and options.kind is None:
        lowest, highest = -_LARGEST_UNNAMED, _LARGEST_UNNAMED
    else:
        return
    outside = (values < lowest) | (values > highest)
    if not outside.any():
        return
    row = int(outside.argmax())
    if options.scale:
        raise DataError(
            f"{place(row)}: the rating {values[row]:.15g} is outside the scale {lowest:g} to "
            f"{highest:g}. Change {option('scale')}, or if it marks an empty cell, pass it as "
            f"{option('missing')}."
        )
    raise DataError(
        f"{place(row)}: the value {values[row]:.15g} could be a count or a time rather than a "
        f"rating. Pass {option('kind', 'events')} or {option('kind', 'ratings')}."
    )


def read_interactions(table: InputTable, columns: dict[str, int], options: ReadOptions) -> Data:
    """Read the table's rows, given the column of each role."""
    if table.named:
        _remark_on_unread(table, columns, options)
    columns = _with_one_value(table, columns, options)
    if table.named and options.time is None and "time" in columns:
        clocks = [at for at, name in enumerate(table.names) if key(name) == "time"]
        if clocks and clocks[0] not in columns.values():
            columns["clock"] = clocks[0]
    numeric = (*_VALUE_ROLES, *(["time"] if options.date_format is None else []))
    request = Projection(
        list(columns.values()),
        numbers=[at for role, at in columns.items() if role in numeric],
        ids=[at for role, at in columns.items() if role in _ID_ROLES],
    )
    batches = filled_batches(table, request)
    first = next(batches)
    rows = _Rows(table, _as_first_rows_show(first, table, columns, options), options)
    for batch in chain([first], batches):
        rows.add(batch)
    del first, batch
    return rows.data()


def filled_batches(table: InputTable, request: Projection) -> Iterator[Chunk]:
    """The table's batches that have rows. There is at least one."""
    rows = 0
    for batch in table.batches(request):
        if length := len(batch.columns[request.columns[0]]):
            rows += length
            if rows > limits.ROWS:
                raise TooLargeError(f"There are more rows in {table.label} than {limits.ROWS:,}.")
            yield batch
    if not rows:
        raise no_rows(table.label)


def _with_one_value(
    table: InputTable, columns: dict[str, int], options: ReadOptions
) -> dict[str, int]:
    """The columns, with only the one of ratings and quantities that the kind calls for."""
    columns = dict(columns)
    only_quantity = options.quantity not in (None, "") and options.rating is None
    if options.kind == "events" or (options.kind is None and only_quantity):
        columns.pop("rating", None)
    if "rating" in columns:
        columns.pop("quantity", None)
    elif options.kind == "ratings" and "value" not in columns:
        raise DataError(
            f"Found no column of ratings in {table.label}, whose columns are "
            f"{listed(table.names)}. Choose with {option('rating')}."
        )
    return columns


def _remark_on_unread(table: InputTable, columns: dict[str, int], options: ReadOptions) -> None:
    """Point to columns that may hold ratings, quantities or times under an unusual name."""
    unread = [name for at, name in enumerate(table.names) if name and at not in columns.values()]
    timely = [name for name in unread if re.search("date|time", key(name))]
    others = [name for name in unread if name not in timely]
    if others and columns.keys().isdisjoint(_VALUE_ROLES) and options.kind is None:
        table.remarks.append(
            f"Each row counts as one event. If {listed(others)} holds ratings or quantities, "
            f"choose it with {option('rating')} or {option('quantity')}."
        )
    if timely and "time" not in columns and options.time is None:
        table.remarks.append(
            f"No times were read. If {listed(timely)} holds them, choose it with {option('time')}."
        )


def _as_first_rows_show(
    first: Chunk, table: InputTable, columns: dict[str, int], options: ReadOptions
) -> dict[str, int]:
    """Settle the roles that a name or position leaves open."""
    if "clock" in columns:
        cells = first.columns[columns["clock"]].drop_nulls().head(100)
        if not as_text(cells).str.contains(_CLOCK).any():
            del columns["clock"]
    if not table.named and "value" in columns and "time" not in columns and options.time is None:
        cells = first.columns[columns["value"]].drop_nulls().head(100)
        texts = as_text(cells).str.strip_chars()
        dated = texts.str.contains(r"^\d+[-/.]\d+[-/.]\d+")
        unix = texts.cast(pl.Float64, strict=False).fill_null(0) >= _UNIX_TIMES
        timed = dated.all() or (options.kind == "events" and unix.all())
        if len(cells) and options.kind != "ratings" and timed:
            columns["time"] = columns.pop("value")
    return columns


def _side_by_side(jobs: list[Callable[[], Result]], rows: int) -> list[Result]:
    """Run jobs, on threads if they have many rows. The first job's error comes first."""
    if rows < _FEW_ROWS:
        return [job() for job in jobs]
    with ThreadPoolExecutor(threads.all_cores(), "nearkin") as pool:
        return list(pool.map(operator.call, jobs))


class _Rows:
    """Gathers batches into compact arrays, and counts what it must leave out."""

    def __init__(self, table: InputTable, columns: dict[str, int], options: ReadOptions) -> None:
        self._table, self._columns, self._options = table, columns, options
        self._ids = {role: IdColumn(table.from_file) for role in _ID_ROLES if role in columns}
        self._role = next((role for role in _VALUE_ROLES if role in columns), None)
        self._counts = self._role == "quantity" or options.kind == "events"
        self._count = 0
        self._values = bytearray()
        self._times = TimeColumn(options.date_format, options.missing, table.from_file)
        self._descriptions = Descriptions()
        self._skipped: Counter[str] = Counter()

    def add(self, batch: Chunk) -> None:
        cells = {role: batch.columns[at] for role, at in self._columns.items()}
        cells |= {role: id_cells(cells[role], batch.place) for role in self._ids}
        if "clock" in cells:
            day = as_text(cells["time"]).str.replace(r"[ T]00:00:00[.0]*$", "")
            clock = as_text(cells["clock"]).str.replace(_CLOCK, "$2").fill_null("")
            cells["time"] = day + " " + clock
        jobs: list[Callable[[], None]] = [
            partial(column.add, cells[role]) for role, column in self._ids.items()
        ]
        if self._role:
            jobs.append(partial(self._add_values, cells[self._role], batch.place))
        if "time" in cells:
            jobs.append(partial(self._times.add, cells["time"], batch.place))
        jobs.append(partial(self._descriptions.add, cells))
        _side_by_side(jobs, len(cells["item"]))
        self._count += len(cells["item"])

    def _add_values(self, cells: pl.Series, place: Place) -> None:
        self._values += np.ascontiguousarray(self._numbers(cells, place)).data

    def _numbers(self, cells: pl.Series, place: Place) -> Floats:
        options, table = self._options, self._table
        if self._counts:
            return numbers(cells, "quantity", place, table.marks, options.missing)
        marks = table.marks if options.decimal else Marks(thousands="")
        hint = "" if table.named else f" {WIDE_HINT}"
        values = numbers(cells, "rating", place, marks, options.missing, hint)
        check_ratings(values, self._role == "rating", options, place)
        return values

    def data(self) -> Data:
        """The data that the rows give. The rows are used up."""
        table, options = self._table, self._options
        kind = self._kind()
        # The log is passed on unnamed, so that merging can let go of it.
        data = Data.from_log(self._log(kind), kind, options.scale)
        data = data.with_catalog(self._descriptions.catalog(self._ids["item"].from_floats))
        skipped = dict(self._skipped + Counter(table.skipped) + Counter(data.report.skipped))
        names = {role: table.names[at] for role, at in self._columns.items()}
        names = {
            ("rating" if kind == "ratings" else "quantity") if role == "value" else role: name
            for role, name in names.items()
        }
        remarks = (*table.remarks, *self._times.remarks)
        report = replace(data.report, skipped=skipped, columns=names, remarks=remarks)
        if not len(data):
            rated = f" To read rows without ratings, pass {option('kind', 'events')}."
            raise DataError(
                f"There are no usable rows in {table.label}. {report.notices[0]}"
                f"{rated if NO_RATING in skipped else ''}"
            )
        return replace(data, report=report)

    def _kind(self) -> Kind:
        if self._options.kind:
            return self._options.kind
        if self._role is None or self._counts:
            return "events"
        values = np.frombuffer(self._values)
        lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
        unrated = lowest == highest == 1 or (np.isnan(lowest) and self._role == "value")
        return "events" if unrated else "ratings"

    def _log(self, kind: Kind) -> Log:
        finished = _side_by_side([column.finish for column in self._ids.values()], self._count)
        (users, user), (items, item) = finished[:2]
        baskets, basket = finished[2] if "basket" in self._ids else (None, None)
        value = np.frombuffer(self._values) if self._role else None
        self._values = bytearray()
        time = self._times.finish() if "time" in self._columns else None
        lacking = {NO_ITEM: item < 0} if item.min() < 0 else {}
        if kind == "ratings" and user.min() < 0:
            lacking[NO_USER] = user < 0
        if value is not None and np.isnan(value.sum()):
            empty = np.isnan(value)
            if kind == "events" and (empty.all() or (self._role == "value" and self._counts)):
                value[empty] = 1
            else:
                lacking[NO_QUANTITY if self._counts else NO_RATING] = empty
        if kind == "events" and not self._counts:
            value = None
        log = Log(users, items, user, item, value, time, basket, baskets)
        if lacking:
            kept = np.ones(len(log), np.bool_)
            for reason, rows in lacking.items():
                self._skipped[reason] = int(np.count_nonzero(rows & kept))
                kept &= ~rows
            log = log.select(kept)
        self._remark_on(log)
        return log

    def _remark_on(self, log: Log) -> None:
        remarks = self._table.remarks
        if log.time is not None and np.isnan(log.time.sum()):
            untimed = int(np.isnan(log.time).sum())
            if untimed < len(log):
                remarks.append(f"Took {counted(untimed, 'row')} without a time to be the oldest.")
        for role, ids in ("user", log.users), ("item", log.items):
            if not self._table.from_file or not isinstance(ids.keys, pl.Series):
                continue
            for form, doubt in _DOUBTFUL_IDS.items():
                if len(found := ids.keys.filter(ids.keys.str.contains(form))):
                    remarks.append(f"The {role} id {quoted(found[0])} {doubt}.")
