import re
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nearkin as nk
from nearkin.errors import DataError
from nearkin.io.formats import streams
from nearkin.io.values import dates
from nearkin.io.values.times import many_seconds, seconds

TIMES = [datetime(2024, 2, 1, 0, 5, tzinfo=UTC), datetime(2024, 1, 31, 15, 30, tzinfo=UTC)]
UNIX = [time.timestamp() for time in TIMES]


@pytest.fixture
def times_in(saved):
    def read(cells, **options):
        rows = "".join(f'u,{at},"{cell}"\n' for at, cell in enumerate(cells))
        return nk.read(saved("user,item,time\n" + rows), **options).log.time.tolist()

    return read


@pytest.mark.parametrize(
    "format",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%dT%H:%M:%S.%f+00:00",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%dT%H:%M",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d%H%M%S",
        "%Y%m%d%H%M",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %H:%M",
        "%d.%m.%Y %H:%M:%S",
        "%d-%m-%Y %H:%M",
        "%d %b %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y at %I:%M%p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S +0000 %Y",
        " %Y-%m-%d %H:%M:%S ",
    ],
)
def test_spellings_of_times(times_in, format):
    assert times_in([time.strftime(format) for time in TIMES]) == UNIX


@pytest.mark.parametrize("format", ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%b %d, %Y"])
def test_a_date_is_midnight_in_utc(times_in, format):
    assert times_in([t.strftime(format) for t in TIMES]) == [t // 86400 * 86400 for t in UNIX]


@pytest.mark.parametrize("format", ["%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M:%S %z"])
def test_zones_count(times_in, format):
    zones = [timezone(timedelta(hours=hours)) for hours in (5.5, -8)]
    cells = [t.astimezone(zone).strftime(format) for t, zone in zip(TIMES, zones, strict=True)]
    assert times_in(cells) == UNIX


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_unix_times_in_any_unit(times_in, unit):
    assert times_in([int(time) * unit for time in UNIX]) == UNIX


def test_spreadsheet_day_numbers(times_in):
    assert times_in([time / 86400 + 25569 for time in UNIX]) == UNIX
    assert times_in([45000, 45001], date_format="unix") == [45000, 45001]
    assert nk.read([("u", "a", 4, 45000)]).times.tolist() == [45000]


def test_spellings_may_be_mixed(times_in):
    assert times_in(["2024-02-01T00:05:00Z", "31 Jan 2024 15:30", int(UNIX[0])]) == [*UNIX, UNIX[0]]


def test_an_undecided_order_asks_for_the_format(times_in):
    cells = ["01/01/2024 00:00", "01/02/2024 00:05"]
    with pytest.raises(DataError, match=r"line 3: the time '01/02/2024 00:05'.*date_format="):
        times_in(cells)
    for format in "%d/%m/%Y %H:%M", "%d/%m/%Y":
        assert times_in(cells, date_format=format)[1] == UNIX[0]
    assert times_in(cells, date_format="%m/%d/%Y")[1] == UNIX[0] - 30 * 86400


def test_a_short_year_may_come_first(times_in):
    with pytest.raises(DataError, match="date_format="):
        times_in(["24-01-31"])
    assert times_in(["24-01-31 15:30"], date_format="%y-%m-%d %H:%M") == UNIX[1:]


@pytest.mark.parametrize("format", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_one_late_date_decides_the_whole_column(times_in, monkeypatch, format):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 200)
    cells = [time.strftime(format) for time in [TIMES[0]] * 40 + TIMES + [TIMES[0]] * 20]
    assert times_in(cells) == [UNIX[0]] * 40 + UNIX + [UNIX[0]] * 20


def test_two_orders_in_one_column_are_an_error(times_in):
    with pytest.raises(DataError, match=r"line 3: .* another order"):
        times_in(["31/01/2024", "01/31/2024"])


@pytest.mark.parametrize("cell", ["soon", "2024-02-30", "2024-01-01 25:00:00", "1e30", "inf", "5"])
def test_what_is_no_time_names_its_line(times_in, cell):
    with pytest.raises(DataError, match=r"line 3: the time .*date_format="):
        times_in(["2024-01-31", cell])


def test_rows_without_a_time_are_the_oldest(saved):
    data = nk.read(saved("user,item,time\na,x,\nb,x,NA\nc,x,20\nd,x,30\n"), missing="NA")
    assert data.times.tolist() == [20, 20, 20, 30]
    assert data.report.notices == ["Took 2 rows without a time to be the oldest."]


def test_date_and_clock_columns_are_joined(saved):
    path = saved("user,item,Date,Time\na,x,01/02/2024,0:05\nb,x,31/01/2024,3:30 PM\n")
    assert nk.read(path).times.tolist() == UNIX


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame, dict])
def test_typed_times(frame):
    local = [time.astimezone(timezone(timedelta(hours=2))) for time in TIMES]
    for times in local, [time.replace(tzinfo=None) for time in TIMES]:
        assert (
            nk.read(frame({"user": [1, 2], "item": [1, 1], "time": times})).times.tolist() == UNIX
        )


def test_pandas_periods():
    frame = pd.DataFrame({"user": [1], "item": [1], "date": [pd.Period("1970-01-02")]})
    assert nk.read(frame).times.tolist() == [86400]


def test_one_time():
    forms = TIMES[1], UNIX[1], int(UNIX[1]) * 1000, np.int64(UNIX[1]), str(int(UNIX[1]))
    forms += "2024-01-31T16:30:00+01:00", "31 Jan 2024 15:30", np.datetime64("2024-01-31T15:30")
    assert [seconds(form) for form in forms] == [UNIX[1]] * len(forms)
    assert seconds(date(1970, 1, 2)) == 86400


@pytest.mark.parametrize(
    "value",
    [None, True, "", "soon", "1/2/2024", "9:00 1/2/2024", "1 2 3", np.nan, np.inf, 10**400, []],
)
def test_one_bad_time(value):
    with pytest.raises(DataError, match="is not a time"):
        seconds(value)


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31 10:30:00 EST",
        "2024-01-31 16:30 CET",
        "2024-01-31 11:30:00 -0400",
        "2024-01-31 21:00:00+05:30",
        "2024-01-31 16:30:00 Europe/Paris",
        "2024-01-31 10:30:00 -0500 EST",
        "Wed Jan 31 2024 16:30:00 GMT+0100 (Central European Standard Time)",
        "Jan 31st, 2024, 3:30\u202fp.m.",
        "1/31/24 3:30 PM",
        "202401311530",
        "31.01.2024 15.30",
        "3:30 PM, 31/01/2024",
        "Wed. 31/01/2024 15:30",
        "Jan 31 24 15:30",
    ],
)
def test_files_and_single_values_agree(times_in, text):
    assert times_in([text] * 3) == [seconds(text)] * 3 == UNIX[1:] * 3


def test_a_zones_name_counts_under_a_format(times_in):
    cells = ["31/01/2024 19:05 EST", "31/01/2024 16:30 CET"]
    assert times_in(cells, date_format="%d/%m/%Y %H:%M %Z") == UNIX
    assert times_in(["EST 19:05 2024|31|01"], date_format="%Z %H:%M %Y|%d|%m") == UNIX[:1]
    for format in None, "%d/%m/%Y %H:%M %Z":
        with pytest.raises(DataError, match="line 2"):
            times_in(["31/01/2024 19:05 IST"], date_format=format)


@pytest.mark.parametrize("format", [None, "%Y-%m-%d %H"])
def test_an_hour_needs_no_minutes(times_in, format):
    assert times_in(["1970-01-02 00", "1970-01-02 05"], date_format=format) == [86400, 104400]


def test_a_number_may_spell_a_date(times_in):
    assert [seconds(20240131), seconds("20240131")] == times_in([20240131, "2024-01-31"])
    assert seconds(20240131) == seconds("2024-01-31")


def test_a_list_decides_its_order_as_a_column_does():
    assert many_seconds(["01/02/2024 00:05", "31/01/2024 15:30"]).tolist() == UNIX
    assert np.isnan(many_seconds([None, "", pd.NaT, np.nan])).all()
    with pytest.raises(DataError, match="order of day and month"):
        many_seconds(["01/02/2024"])


@pytest.mark.parametrize("order", dates.ORDERS)
def test_a_column_reads_as_its_texts_do(order):
    random = np.random.default_rng(0)
    days = dates._ORDERED_DATES[order] + dates._DATES
    zones = [UTC, dates._ZONES["EST"], dates._ZONES["CEST"]]
    for _ in range(25):
        formats = [random.choice(days) + random.choice(dates._ENDINGS) for _ in range(3)]
        times = [
            datetime.fromtimestamp(random.integers(2e9), random.choice(zones)) for _ in range(30)
        ]
        texts = [time.strftime(random.choice(formats)) for time in times]
        texts = [re.sub(r"(?<![\d:+-])0(?=\d[/:])", "", t) if len(t) % 2 else t for t in texts]
        expected = [dates.parse(text, order) for text in texts]
        assert np.abs(expected - np.array([time.timestamp() for time in times])).max() < 2 * 86400
        assert dates.parse_column(pl.Series(texts), order)[0].tolist() == expected, formats


def test_any_column_may_have_an_offset_for_a_zone(tmp_path):
    local = pd.to_datetime([time.astimezone(timezone(timedelta(hours=5.5))) for time in TIMES])
    frame = pd.DataFrame({"user": [1, 2], "item": [1, 2], "time": local, "added": local})
    frame.to_parquet(path := tmp_path / "rows.parquet")
    for source in frame, pa.table(frame), path:
        data = nk.read(source, items=source)
        assert (data.times.tolist(), data.catalog.frame["added"].to_list()) == (UNIX, TIMES)
