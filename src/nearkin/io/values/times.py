"""Times, which are held as Unix seconds."""

import contextlib
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import polars as pl

from nearkin.errors import DataError, SettingError
from nearkin.io.tables import WIDE_HINT, Marks, Place, as_text, option, quoted, trimmed
from nearkin.io.values import dates
from nearkin.io.values.dates import DAY, Floats
from nearkin.io.values.numbers import spelled

_EARLIEST, _LATEST = -62_135_596_800, 253_402_300_799  # The years 1 and 9999.
_SECONDS_END = 1e11  # The year 5138 in seconds, but 1973 in milliseconds.
_SERIAL_EPOCH = 25_569  # 1970, as spreadsheets count days.
_SERIALS = _SERIAL_EPOCH, 73_051  # Up to 2100.
_NUMERIC_FORMATS = "unix", "excel"


def seconds(value: object) -> float:
    """One time, from a datetime, Unix seconds or milliseconds, or text. No zone means UTC."""
    if isinstance(value, str) and "-" in value:
        with contextlib.suppress(ValueError):
            value = datetime.fromisoformat(value)
    if isinstance(value, datetime) and value == value:  # pandas' NaT differs from itself.
        time = value.replace(tzinfo=value.tzinfo or UTC).timestamp()
    elif isinstance(value, bool) or (isinstance(value, int | float) and not abs(value) < 1e19):
        time = np.nan
    elif isinstance(value, int | float):
        time = float(value if abs(value) < _SECONDS_END else _from_unix(np.array([value * 1.0]))[0])
    else:
        column = TimeColumn()
        try:
            column.add(pl.Series([str(value)[:100]]), lambda row: "")
            time = float(column.finish()[0])
        except (DataError, UnicodeError):
            time = np.nan
    if not _EARLIEST <= time <= _LATEST:
        raise DataError(
            f"{quoted(value)} is not a time. Give Unix seconds, or ISO 8601 such as "
            "2024-01-31T15:30:00Z."
        )
    return time


def many_seconds(values: Sequence[object]) -> Floats:
    """`seconds` for several times, with NaN for None."""
    return np.array([np.nan if value is None else seconds(value) for value in values])


def _from_unix(numbers: Floats) -> Floats:
    """Seconds from Unix seconds, milliseconds, microseconds or nanoseconds."""
    for _ in range(3):
        if -_SECONDS_END < np.fmin.reduce(numbers) <= np.fmax.reduce(numbers) < _SECONDS_END:
            break
        numbers = np.where(np.abs(numbers) < _SECONDS_END, numbers, numbers / 1000)
    return numbers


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
            self._append(self._formatted(texts), texts, place)
        elif cells.dtype.is_numeric():
            self._add_numbers(cells.cast(pl.Float64), place)
        else:
            self._add_texts(as_text(cells), place)

    def _formatted(self, texts: pl.Series) -> Floats:
        format = self._format or ""
        try:
            times = dates.formatted(texts, format)
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition("\n")[0]
            raise SettingError(f"Cannot use the date format {format!r}: {cause}") from error
        # The format also settles the order of dates that have more to them, such as a clock time.
        order = "".join(letter for letter in format.lower() if letter in "dmy")[:3]
        unread = (np.isnan(times) & texts.is_not_null().to_numpy()) | (times < dates.YEAR_100)
        if order in dates.ORDERS and unread.any():
            times = np.where(unread, dates.readings(texts)[order], times)
        return times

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
        for part in numbers[:16], numbers:
            self._compact = self._compact and bool(
                (np.isnan(dates.compact(part)) == np.isnan(part)).all()
            )
        self._rows += np.ascontiguousarray(numbers).data

    def _add_texts(self, texts: pl.Series, place: Place) -> None:
        if (times := dates.iso(texts)) is not None:
            self._append(times, texts, place)
            return
        numbers = texts.cast(pl.Float64, strict=False)
        if numbers.null_count() == texts.null_count():
            self._add_numbers(numbers, place)
            return
        texts = trimmed(texts, *self._empty)
        numbers = spelled(texts, "time", place, Marks(thousands=""))
        if numbers.null_count() == texts.null_count():
            self._add_numbers(numbers, place)
            return
        distinct = texts.unique()
        at = texts.to_frame("t").join(
            distinct.to_frame("t").with_row_index(), "t", nulls_equal=True, maintain_order="left"
        )["index"]
        # Among dates, only a number that is plainly a Unix time counts as one.
        unix = _from_unix(np.where(numbers.to_numpy() >= 1e8, numbers.to_numpy(), np.nan))
        read = {o: np.fmax(t[at.to_numpy()], unix) for o, t in dates.readings(distinct).items()}
        self._add_readings({order: read[order] for order in self._orders}, texts, place)

    def _add_readings(self, read: dict[str, Floats], texts: pl.Series, place: Place) -> None:
        def example(rows: np.ndarray) -> str:
            row = int(rows.argmax())
            return f"{place(row)}: the time {quoted(texts[row])}"

        given = texts.is_not_null().to_numpy()
        failed = {order: np.isnan(times) & given for order, times in read.items()}
        fitting = [order for order in read if not failed[order].any()]
        if not fitting:
            furthest = max(read, key=lambda order: failed[order].argmax())
            row = int(failed[furthest].argmax())
            if any(not np.isnan(t[0]) for t in dates.readings(texts[row : row + 1]).values()):
                raise DataError(
                    f"{example(failed[furthest])} has day and month in another order than the "
                    f"dates before it. Write all dates one way, or pass {option('date_format')}."
                )
            self._check(read[furthest], texts, place)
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
            raise DataError(
                f"{place(row)}: the time {quoted(cells[row])} is not a date {expected}. Give the "
                f"format with {option('date_format')}, such as '%d/%m/%Y %H:%M', or if it marks "
                f"an empty cell, pass it as {option('missing')}.{wide}"
            )

    def _from_numbers(self, numbers: Floats) -> Floats:
        if not len(numbers):
            return numbers
        if self._compact:
            return dates.compact(numbers)
        lowest, highest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
        if not self._format and self._from_file and _SERIALS[0] <= lowest <= highest < _SERIALS[1]:
            self._format = "excel"
            self.remarks.append(
                "Times were read as a spreadsheet's day numbers. If they are seconds, pass "
                f"{option('date_format', 'unix')}."
            )
        if self._format == "excel":
            return np.rint((numbers - _SERIAL_EPOCH) * DAY).clip(_EARLIEST, _LATEST)
        return numbers if max(-lowest, highest) < _SECONDS_END else _from_unix(numbers)

    def finish(self) -> Floats:
        """Unix seconds, with NaN for empty cells. The column is used up."""
        times, self._rows = np.frombuffer(self._rows), bytearray()
        if self._numeric:
            return self._from_numbers(times)
        first, *others = (self._rivals.get(order, []) for order in self._orders)
        for other in others:
            if any(not np.array_equal(a[1], b[1], True) for a, b in zip(first, other, strict=True)):
                formats = " or ".join(repr(dates.ORDERS[order]) for order in self._orders)
                raise DataError(
                    f"{self._undecided} could have day and month in either order, and no other "
                    f"date decides it. Pass {option('date_format')} as {formats}."
                )
        for start, batch in first:
            times[start : start + len(batch)] = batch
        return times
