"""Times, which are held as Unix seconds. Columns, lists and single values follow the same rules."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from numbers import Real

import numpy as np
import polars as pl

from nearkin.errors import DataError, QuestionError
from nearkin.io.options import option
from nearkin.io.tables import WIDE_HINT, Marks, Place, as_text, quoted, trimmed
from nearkin.io.values import dates
from nearkin.io.values.numbers import spelled
from nearkin.kernels.sparse import Floats, Mask

_DAY = 86_400
_EARLIEST, _LATEST = -62_135_596_800, 253_402_300_799  # The years 1 and 9999.
_SECONDS_END = 1e11  # The year 5138 in seconds, but 1973 in milliseconds.
_PLAINLY_UNIX = 1e8  # 1973. Among dates, a smaller number is a mistake.
_SERIAL_EPOCH = 25_569  # 1970, as spreadsheets count days.
_SERIALS = _SERIAL_EPOCH, 73_051  # Up to 2100.
_NUMERIC_FORMATS = "unix", "excel"
_NUMBER = r"^-?[\d.,]+([eE][-+]?\d+)?$"


class TimeError(DataError):
    """The value at position `at` of a list is no time."""

    def __init__(self, value: object = None, at: int = 0, why: str = "") -> None:
        super().__init__(
            f"{quoted(value)} is not a time{why}. Give Unix seconds, or ISO 8601 such as "
            "2024-01-31T15:30:00Z."
        )
        self.at = at


def seconds(value: object) -> float:
    """One time, from a datetime, a number or text."""
    time = float(many_seconds([value])[0])
    if math.isnan(time):
        raise TimeError(value)
    return time


def many_seconds(values: Sequence[object]) -> Floats:
    """Times as a column of them is read, with NaN for blank ones. This needs no Polars."""
    times, numbers = np.full(len(values), np.nan), np.full(len(values), np.nan)
    texts: dict[int, str] = {}
    for at, value in enumerate(values):
        plain = _plain(value)
        if isinstance(plain, str):
            texts[at] = plain
        elif isinstance(plain, datetime):
            times[at] = plain.replace(tzinfo=plain.tzinfo or UTC).timestamp()
        else:
            numbers[at] = plain
    if texts:
        times[list(texts)] = _from_texts(texts)
    if (numeric := ~np.isnan(numbers)).any():
        given = numbers[numeric]
        times[numeric] = _compact(given) if _all_compact(given) else _from_unix(given)
    if (outside := (times < _EARLIEST) | (times > _LATEST)).any():
        at = int(outside.argmax())
        raise TimeError(values[at], at)
    return times


def _plain(value: object) -> datetime | float | str:
    """A value as a datetime, a number (NaN if it is blank) or text, which may be no time."""
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    if value is None or type(value).__name__ in ("NaTType", "NAType"):
        return math.nan
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
    if isinstance(value, bool) or not isinstance(value, str | Real | Decimal):
        return f"<{type(value).__name__}>"
    try:
        return float(value)
    except OverflowError:
        return math.inf
    except ValueError:
        return str(value).strip() or math.nan


def _from_texts(texts: dict[int, str]) -> list[float]:
    """Dates, by their positions, in the one order of day and month that reads them all."""
    orders = list(dates.ORDERS)
    read: dict[str, dict[str, float]] = {}
    for at, text in texts.items():
        if text in read:
            continue
        if dates.is_unordered(text):
            read[text] = {order: dates.parse(text, order) for order in orders}
        else:
            read[text] = dict.fromkeys(orders, dates.parse(text, orders[0]))
        if not (orders := [order for order in orders if not math.isnan(read[text][order])]):
            raise TimeError(text, at)
    for at, text in texts.items():
        if len({read[text][order] for order in orders}) > 1:
            raise TimeError(text, at, " that shows the order of day and month")
    return [read[text][orders[0]] for text in texts.values()]


def _from_unix(numbers: Floats) -> Floats:
    """Seconds from Unix seconds, milliseconds, microseconds or nanoseconds."""
    for _ in range(3):
        if -_SECONDS_END < np.fmin.reduce(numbers) <= np.fmax.reduce(numbers) < _SECONDS_END:
            break
        numbers = np.where(np.abs(numbers) < _SECONDS_END, numbers, numbers / 1000)
    return numbers


def _compact(numbers: Floats) -> Floats:
    """Seconds from numbers like 20240131, 202401311530 or 20240131153000, or else NaN."""
    full = numbers * np.select([numbers < 1e8, numbers < 1e12], [1e6, 1e2], 1)
    days, clock = np.divmod(np.where((full > 1900e10) & (full < 2100e10), full, np.nan), 1e6)
    hour, minute, second = clock // 1e4, clock // 100 % 100, clock % 100
    distinct, which = np.unique(days, return_inverse=True)
    midnights = np.full(len(distinct), np.nan)
    for at, day in enumerate(distinct.tolist()):
        with suppress(ValueError):
            midnights[at] = datetime.fromisoformat(f"{day:.0f}T00Z").timestamp()
    clock = np.where((hour < 24) & (minute < 60) & (second < 60), hour * 60 + minute, np.nan)
    return np.asarray(midnights[which] + clock * 60 + second)


def _all_compact(numbers: Floats) -> bool:
    """Whether all are like 20240131. The first few mostly settle it."""
    if np.fmin.reduce(numbers) < 1900e4 or 1e8 < numbers[0] < 1900e8:
        return False
    return all((np.isnan(_compact(n)) == np.isnan(n)).all() for n in (numbers[:16], numbers))


def _all_read(times: Floats, texts: pl.Series) -> bool:
    return int(np.count_nonzero(np.isnan(times))) == texts.null_count()


class TimeColumn:
    """Reads a column of times that arrives in batches. What is ambiguous waits for the end."""

    def __init__(
        self, format: str | None = None, missing: object = None, from_file: bool = False
    ) -> None:
        self.remarks: list[str] = []
        self._format, self._from_file = format, from_file
        self._empty = [] if missing is None else [str(missing).strip()]
        self._rows = bytearray()
        self._numeric = True  # Whether all so far were numbers, which are then held as they came.
        self._compact = format is None  # Whether all so far could be like 20240131.
        self._orders = list(dates.ORDERS)  # Those that read every date so far.
        self._rivals: dict[str, list[tuple[int, Floats]]] = {}  # Batches read in other orders.
        self._undecided = ""  # An example, for the message.

    def add(self, cells: pl.Series, place: Place) -> None:
        """Append a batch."""
        if cells.dtype in (pl.Date, pl.Datetime):
            self._append(cells.dt.epoch("us").to_numpy() / 1e6, cells, place)
        elif self._format not in (None, *_NUMERIC_FORMATS):
            whole = cells.cast(pl.Int64, strict=False) if cells.dtype.is_float() else cells
            texts = trimmed(whole, *self._empty)
            self._append(self._formatted(texts, self._format or ""), texts, place)
        elif cells.dtype.is_numeric():
            self._add_numbers(cells.cast(pl.Float64), place)
        else:
            self._add_texts(as_text(cells), place)

    def _formatted(self, texts: pl.Series, format: str) -> Floats:
        # The format also settles the order of dates that have more to them, such as a clock time.
        order = "".join(letter.lower() for letter in re.findall(r"%-?([dmYy])", format))
        return dates.parse_column(texts, order if order in dates.ORDERS else None, format)[0]

    def _add_numbers(self, cells: pl.Series, place: Place) -> None:
        if np.isnan(float(cells.sum())):
            cells = cells.fill_nan(None)
        if self._empty:
            cells = cells.replace(pl.Series(self._empty).cast(pl.Float64, strict=False), None)
        numbers = cells.to_numpy()
        if not self._numeric:
            self._append(_from_unix(numbers), cells, place)
            return
        if not 0 <= numbers.min() <= numbers.max() < _SECONDS_END:
            self._check(_from_unix(numbers), cells, place)
        self._compact = self._compact and _all_compact(numbers)
        self._rows += np.ascontiguousarray(numbers).data

    def _add_texts(self, texts: pl.Series, place: Place) -> None:
        if texts.null_count() == len(texts):
            self._add_numbers(texts.cast(pl.Float64), place)
            return
        read = self._readings(texts)
        if not any(_all_read(times, texts) for times in read.values()):
            # Blanks and numbers are looked for only now, which spares clean columns the work.
            texts = trimmed(texts, *self._empty)
            numbers = texts.cast(pl.Float64, strict=False)
            if numbers.null_count() > texts.null_count() and texts.str.contains(_NUMBER).all():
                numbers = spelled(texts, "time", place, Marks(thousands=""))
            if numbers.null_count() == texts.null_count():
                self._add_numbers(numbers, place)
                return
            given = numbers.to_numpy()
            stated = _from_unix(np.where(given >= _PLAINLY_UNIX, given, np.nan))
            stated = np.where(np.isnan(compact := _compact(given)), stated, compact)
            read = self._readings(texts.set(numbers.is_not_null(), None))
            read = {order: np.fmax(times, stated) for order, times in read.items()}
        self._add_readings(read, texts, place)

    def _readings(self, texts: pl.Series) -> dict[str, Floats]:
        """The times in each order that is still possible."""
        first, unordered = dates.parse_column(texts, self._orders[0])
        if not unordered:
            return dict.fromkeys(self._orders, first)
        others = {order: dates.parse_column(texts, order)[0] for order in self._orders[1:]}
        return {self._orders[0]: first, **others}

    def _add_readings(self, read: dict[str, Floats], texts: pl.Series, place: Place) -> None:
        def example(rows: Mask) -> str:
            row = int(rows.argmax())
            return f"{place(row)}: the time {quoted(texts[row])}"

        given = texts.is_not_null().to_numpy()
        fitting = [order for order in read if _all_read(read[order], texts)]
        if not fitting:
            furthest = max(read.values(), key=lambda times: (np.isnan(times) & given).argmax())
            failed = np.isnan(furthest) & given
            if any(dates.parse(texts[int(failed.argmax())], o) > _EARLIEST for o in dates.ORDERS):
                raise DataError(
                    f"{example(failed)} has day and month in another order than the dates before "
                    "it. Write all dates one way."
                )
            self._check(furthest, texts, place)
        for order in fitting[1:]:
            differs = (read[order] != read[fitting[0]]) & given
            if differs.any():
                self._undecided = self._undecided or example(differs)
                for rival in fitting:
                    self._rivals.setdefault(rival, []).append((len(self._rows) // 8, read[rival]))
                break
        self._orders = fitting
        self._rivals = {order: self._rivals[order] for order in fitting if order in self._rivals}
        self._append(read[fitting[0]], texts, place)

    def _append(self, times: Floats, cells: pl.Series, place: Place) -> None:
        self._check(times, cells, place)
        if self._numeric:
            self._numeric = False
            self._rows = bytearray(self._from_numbers(np.frombuffer(self._rows)).data)
        self._rows += np.ascontiguousarray(times).data

    def _check(self, times: Floats, cells: pl.Series, place: Place) -> None:
        if not len(times) or _EARLIEST <= times.min() <= times.max() <= _LATEST:
            return
        bad = ~((times >= _EARLIEST) & (times <= _LATEST)) & cells.is_not_null().to_numpy()
        if bad.any():
            row = int(bad.argmax())
            wide = f" {WIDE_HINT}" if cells[row] == "?" else ""
            expected = f"in the format {self._format!r}" if self._format else "in a known format"
            raise QuestionError(
                f"{place(row)}: the time {quoted(cells[row])} is not a date {expected}. Give the "
                f"format with {option('date_format')}, such as '%d/%m/%Y %H:%M', or if it marks "
                f"an empty cell, pass it as {option('missing')}.{wide}",
                date_format=[],
                missing=[cells[row]],
            )

    def _from_numbers(self, numbers: Floats) -> Floats:
        if not len(numbers):
            return numbers
        if self._compact:
            return _compact(numbers)
        lowest, highest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        if not self._format and self._from_file and _SERIALS[0] <= lowest <= highest < _SERIALS[1]:
            self._format = "excel"
            self.remarks.append(
                "Times were read as a spreadsheet's day numbers. If they are seconds, pass "
                f"{option('date_format', 'unix')}."
            )
        if self._format == "excel":
            return np.rint((numbers - _SERIAL_EPOCH) * _DAY).clip(_EARLIEST, _LATEST)
        return numbers if max(-lowest, highest) < _SECONDS_END else _from_unix(numbers)

    def finish(self) -> Floats:
        """Unix seconds, with NaN for empty cells. The column is used up."""
        times, self._rows = np.frombuffer(self._rows), bytearray()
        if self._numeric:
            return self._from_numbers(times)
        first, *others = (self._rivals.get(order, []) for order in self._orders)
        for other in others:
            if any(not np.array_equal(a[1], b[1], True) for a, b in zip(first, other, strict=True)):
                formats = [dates.ORDERS[order] for order in self._orders]
                raise QuestionError(
                    f"{self._undecided} could have day and month in either order, and no other "
                    f"date decides it. Pass {option('date_format')} as "
                    f"{' or '.join(map(repr, formats))}.",
                    date_format=formats,
                )
        for start, batch in first:
            times[start : start + len(batch)] = batch
        return times
