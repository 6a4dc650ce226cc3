"""Dates and clock times written as text.

`parse` says what a text means. `parse_column` gives the same for many, by finding the strftime
formats that they are written in, which Polars reads a hundred times as fast.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import product
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from dateutil import parser

from nearkin.kernels.sparse import Floats

# The orders in which a date of three short numbers may be meant, with a format that says so.
ORDERS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}


_LONGEST = 100
_YEAR_100 = -59_011_459_200  # %Y takes the 24 of 24-01-31 for a year before this one.
_PASSES = 8  # A column in more formats than this is finished text by text.
_UNORDERED = re.compile(
    r"(?P<before>[^\d/-]*(?:\d\d?:[\d:]+ ?(?:[AaPp][Mm])?,? )?)"
    r"(\d\d?)([-/. ]+)(\d\d?)[-/. ]+(\d{4}|\d\d)(?![\d:])"
)
_ORDERED = re.compile(r"\d{4}.*\d|.*\d{4}[-/.]\d|.*[A-Za-z]{3}")  # By a full year, or by a name.
_DOTTED_CLOCK = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[ T]\d\d?(\.\d\d){1,2}$")
_ZONE = re.compile(r"(?<![A-Za-z])(?:[A-Z][a-z]+(?:/[A-Z][\w-]+)+|[A-Z]{3,4}\b)")
_REMARKS = re.compile(r"(GMT|UTC)(?=[-+]\d)|\(.*\)$")  # As in "GMT+0100 (Central European Time)".
# Hours from UTC. The American names are RFC 5322's. IST, with three meanings, is left out.
_OFFSETS = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "EDT",
    0: "UTC GMT WET",
    1: "CET BST WEST",
    2: "EET CEST SAST",
    3: "EEST MSK",
    8: "HKT SGT AWST",
    9: "JST KST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_ZONES = {n: timezone(timedelta(hours=h), n) for h, ns in _OFFSETS.items() for n in ns.split()}

_DATES = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"]
_DATES += ["%b %d, %Y", "%B %d, %Y", "%a, %d %b %Y", "%A, %B %d, %Y"]
_ORDERED_DATES = {
    "dmy": [f"%d{mark}%m{mark}%{year}" for mark, year in product("/.-", "Yy")],
    "mdy": [f"%m{mark}%d{mark}%{year}" for mark, year in product("/.-", "Yy")],
    "ymd": ["%y-%m-%d"],
}
_CLOCKS = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%I:%M%p"]
_ENDINGS = ["", "T%H:%M:%SZ", "T%H:%MZ", " %H:%M:%SZ"]
_ENDINGS += map("".join, product([" ", "T", ", "], _CLOCKS, ["", "%z", " %z", " %Z"]))


class _Calendar(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """As strptime does it. dateutil's own rule moves with today's date."""
        return year if century_specified or year > 99 else year + (2000 if year < 69 else 1900)


_PARSER = parser.parser(_Calendar())


def is_unordered(text: str) -> bool:
    """Whether the text is like 01/02/2024, which means different days in different `ORDERS`."""
    return _unordered(" ".join(text.split())) is not None


def _unordered(text: str) -> re.Match[str] | None:
    found = _UNORDERED.match(text[:_LONGEST])
    words = re.findall(r"[A-Za-z]+", found["before"]) if found else ()
    return None if any(map(_PARSER.info.month, words)) else found


def parse(text: str, order: str | None, format: str | None = None) -> float:
    """Unix seconds, or NaN. Without a zone, a time is in UTC.

    A text is read in `format` if it fits. Otherwise it may be in any form, if there is an `order`.
    """
    time = _datetime(text, order, format)
    return np.nan if time is None else time.timestamp()


def _datetime(text: str, order: str | None, format: str | None) -> datetime | None:
    if len(text) > _LONGEST:
        return None
    text = " ".join(text.split())
    if format is not None and "%Z" not in format:
        with suppress(ValueError, re.error):
            return _zoned(datetime.strptime(text, format), UTC)
    text, zone = _without_zone(_REMARKS.sub("", text))
    if format is not None and zone is not None:
        with suppress(ValueError, re.error):
            bare = " ".join(format.replace("%Z", "").split())
            return _zoned(datetime.strptime(text, bare), zone)
    if order is None or text.replace(".", "", 1).lstrip("-").isdigit():
        return None
    with suppress(ValueError, ArithmeticError):
        return _zoned(_in_any_form(_in_iso_order(text, order)), zone or UTC)
    return None


def _zoned(time: datetime, zone: tzinfo) -> datetime:
    return time if time.utcoffset() is not None else time.replace(tzinfo=zone)


def _without_zone(text: str) -> tuple[str, tzinfo | None]:
    """The text less the name of its zone, such as CET or Europe/Paris, and that zone."""
    for name in _ZONE.findall(text):
        with suppress(KeyError, ValueError, OSError):
            zone = ZoneInfo(name) if "/" in name else _ZONES[name]
            return " ".join(text.replace(name, "").split()), zone
    return text.strip(), None


def _in_iso_order(text: str, order: str) -> str:
    if not (found := _unordered(text)):
        return text
    parts = dict(zip(order, found.group(2, 4, 5), strict=True))
    if order == "ymd" and (found[3] != "-" or len(found[2] + found[5]) != 4):
        raise ValueError("Only dates like 24-01-31 start with a short year.")
    year = _PARSER.info.convertyear(int(parts["y"]), len(parts["y"]) == 4)
    day = datetime(year, int(parts["m"]), int(parts["d"])).date()
    return f"{day}{text[found.end() :]} {found['before']}".rstrip(", ")


def _in_any_form(text: str) -> datetime:
    text = _DOTTED_CLOCK.sub(lambda clock: clock[0].replace(".", ":"), text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if not _ORDERED.match(text):  # dateutil would guess.
        raise ValueError("The order of day and month is unknown.")
    time = _PARSER.parse(text, default=datetime.min, tzinfos=_known_offset)
    if time.year < 100:
        raise ValueError("A time needs a year.")
    return time


def _known_offset(name: str | None, offset: int | None) -> int | None:
    if name is not None and offset is None:
        raise ValueError(f"The zone {name} is unknown.")
    return offset


def parse_column(
    texts: pl.Series, order: str | None, format: str | None = None
) -> tuple[Floats, bool]:
    """`parse` for each text, with NaN for null, and whether any was unordered.

    Past a text that is no time, others may be left NaN.
    """
    seconds, unordered = np.full(len(texts), np.nan), False
    rows = np.flatnonzero(texts.is_not_null().to_numpy())
    if format is not None and "%Z" not in format:
        with suppress(pl.exceptions.PolarsError):  # It refuses some that strptime takes.
            seconds = _in_format(texts, format)
            rows = rows[np.isnan(seconds[rows])]
    for _ in range(_PASSES if order else 0):
        if not len(rows):
            break
        example = texts[int(rows[0])]
        unordered |= is_unordered(example)
        if (time := _datetime(example, order, format)) is None:
            return seconds, unordered
        seconds[rows[0]] = time.timestamp()
        if (found := _format_of(example, time, order or "")) is not None:
            named = "%Z" in found
            rest = texts if len(rows) == len(texts) else texts.gather(rows)
            read = _in_format(rest, found.replace("%Z", time.tzname() or ""))
            shift = (time.utcoffset() or timedelta()).total_seconds() if named else 0
            if len(rows) == len(texts) and not np.isnan(read.sum()):
                return read - shift, unordered
            seconds[rows[1:]] = read[1:] - shift
        rows = rows[np.isnan(seconds[rows])]
    if len(rows):
        rest, known = texts.gather(rows), {}
        for text in rest.unique(maintain_order=True):
            known[text] = parse(text, order, format)
            unordered |= is_unordered(text)
            if np.isnan(known[text]):
                break
        seconds[rows] = rest.replace_strict(known, default=None, return_dtype=pl.Float64).to_numpy()
    return seconds, unordered


def _in_format(texts: pl.Series, format: str) -> Floats:
    times = texts.str.to_datetime(format, time_unit="us", strict=False, cache=False)
    seconds = times.dt.epoch("us").to_numpy() / 1e6
    return np.where(seconds > _YEAR_100, seconds, np.nan)


def _format_of(text: str, time: datetime, order: str) -> str | None:
    """The usual format that writes this time as this text, if there is one."""

    whole, fractions = re.subn(r"(?<=:\d\d)\.\d+", "", text)
    wanted = _unpadded(whole)
    for date in (*_ORDERED_DATES[order], *_DATES):
        if wanted.startswith(_unpadded(time.strftime(date))):
            for format in (date + ending for ending in _ENDINGS):
                if _unpadded(time.strftime(format)) == wanted:
                    return format.replace("%S", "%S%.f") if fractions else format
    return None


def _unpadded(text: str) -> str:
    """Without leading zeros, or a colon in the offset, which Polars reads either way."""
    return re.sub(r"(?<!\d)0(?=\d)", "", re.sub(r"(?<=[-+]\d\d):(?=\d\d$)", "", text))
