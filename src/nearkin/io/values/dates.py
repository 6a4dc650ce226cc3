"""Dates and clock times written as text."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]

DAY = 86_400
YEAR_100 = -59_011_459_200  # %Y takes the 24 of 24-01-31 for a year before this one.
# The orders in which a date of three numbers may be meant, with a format that says so.
ORDERS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": 9} | {
    name: at for at, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3])
}
_WEEKDAY = r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b"
_CLOCK = (
    r"(?:t|\bat |\b)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt)?"
    r"(?:(?<sign>[-+])(?<zone_hours>\d\d?):?(?<zone_minutes>\d\d)?)?(?: utc)?"
)
_PART = r"\d{1,4}|[a-z]{3,9}"
_DATE = rf"^[ ,]*(?<a>{_PART})(?<mark>[-/., ]+)(?<b>{_PART})[-/., ]+(?<c>\d{{1,4}})[ ,.]*$"
_ISO = {
    r"^\d{4}-\d\d-\d\d$": "%Y-%m-%d",
    **{
        rf"^\d{{4}}-\d\d-\d\d{mark}\d\d:\d\d:\d\d{ending}$": f"%Y-%m-%d{mark}%H:%M:%S{format}"
        for mark in " T"
        for ending, format in (
            ("", ""),
            ("Z", "Z"),
            (r"\.\d+", "%.f"),
            (r"\.\d+Z", "%.fZ"),
            (r"(\.\d+)?[-+]\d\d:?\d\d", "%.f%z"),
        )
    },
}


def formatted(texts: pl.Series, format: str) -> Floats:
    """Unix seconds from text in a strftime format, with NaN where it does not fit."""
    times = texts.str.to_datetime(format, time_unit="us", strict=False, cache=False)
    return np.asarray(times.dt.epoch("us").to_numpy() / 1e6)


def iso(texts: pl.Series) -> Floats | None:
    """Unix seconds, if all texts are in one common form of ISO 8601. This is the quick way."""
    first = texts.drop_nulls().first()
    format = next((f for form, f in _ISO.items() if re.fullmatch(form, str(first))), None)
    if format is None:
        return None
    seconds = formatted(texts, format)
    return seconds if np.count_nonzero(~(seconds > YEAR_100)) == texts.null_count() else None


def readings(texts: pl.Series) -> dict[str, Floats]:
    """Unix seconds in each of `ORDERS`, with NaN where the text is no time in that order.

    A text that shows its order, by a month's name or by starting with a full year, reads the same
    in all. The order "ymd" reads other dates only if they are like 24-01-31.
    """
    texts = texts.str.normalize("NFKC").str.to_lowercase().str.replace(_WEEKDAY, "")
    texts = texts.str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
    texts = texts.str.replace(r"^(\d{4})(\d\d)(\d\d)t(\d\d):?(\d\d):?", "$1-$2-$3 $4:$5:")
    clock = _clock(texts.str.extract_groups(_CLOCK).struct.unnest())
    parts = texts.str.replace(_CLOCK, " ").str.extract_groups(_DATE).struct.unnest()

    def named(part: str) -> Floats:
        return _floats(parts[part].replace_strict(_MONTH_NUMBERS, default=None))

    def digits(part: str) -> Floats:
        return _floats(parts[part].str.len_bytes())

    a, b, c = (_floats(parts[part]) for part in "abc")
    year = np.where(digits("c") == 4, c, np.where(digits("c") == 2, _in_century(c), np.nan))
    month_first, month_second = named("a"), named("b")
    shown = np.select(
        [~np.isnan(month_first), digits("a") == 4, ~np.isnan(month_second)],
        [
            _days(year, month_first, b),
            _days(a, np.fmax(b, month_second), c),
            _days(year, month_second, a),
        ],
        np.inf,
    )
    dashed = (parts["mark"] == "-").fill_null(False).to_numpy() & (digits("a") == 2)
    days = {
        "dmy": _days(year, b, a),
        "mdy": _days(year, a, b),
        "ymd": np.where(dashed & (digits("c") == 2), _days(_in_century(a), b, c), np.nan),
    }
    return {order: np.where(np.isinf(shown), days[order], shown) * DAY + clock for order in ORDERS}


def _floats(cells: pl.Series) -> Floats:
    return cells.cast(pl.Float64, strict=False).to_numpy()


def _in_century(year: Floats) -> Floats:
    return np.asarray(year + np.where(year < 69, 2000, 1900))


def _clock(parts: pl.DataFrame) -> Floats:
    """Seconds from midnight in UTC, or NaN for a time that no clock shows."""
    hour, minute, second, zone_hours, zone_minutes = (
        np.nan_to_num(_floats(parts[name].str.replace(",", ".")))
        for name in ("hour", "minute", "second", "zone_hours", "zone_minutes")
    )
    halved, late = parts["half"].is_not_null().to_numpy(), parts["half"].eq_missing("p").to_numpy()
    valid = (hour <= np.where(halved, 12, 23)) & (minute < 60) & (second < 61) & (zone_hours < 24)
    hour = np.where(halved, hour % 12 + 12 * late, hour)
    zone = np.where(parts["sign"].eq_missing("-"), -1, 1) * (zone_hours * 60 + zone_minutes)
    return np.where(valid, (hour * 60 + minute - zone) * 60 + second, np.nan)


def _days(year: Floats, month: Floats, day: Floats) -> Floats:
    """Days since 1970, or NaN for a date that the calendar lacks."""
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64).view("M8[M]")
    first, following = (m.astype("M8[D]").view(np.int64) for m in (months, months + 1))
    valid = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(valid, first + day - 1, np.nan)


def compact(numbers: Floats) -> Floats:
    """Unix seconds from numbers like 20240131, 202401311530 or 20240131153000, or else NaN."""
    full = numbers * np.select([numbers < 1e8, numbers < 1e12], [1e6, 1e2], 1)
    date, clock = np.divmod(full, 1e6)
    hour, minute, second = clock // 1e4, clock // 100 % 100, clock % 100
    valid = (date > 1900e4) & (date < 2100e4) & (hour < 24) & (minute < 60) & (second < 60)
    date = np.where(valid, date, np.nan)
    days = _days(date // 1e4, date // 100 % 100, date % 100)
    return np.asarray(days * DAY + (hour * 60 + minute) * 60 + second)
