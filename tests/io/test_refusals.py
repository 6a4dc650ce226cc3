"""Bad input gets one error that names the cause."""

import gzip
import io

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import nearkin as nk
from nearkin.data import limits
from nearkin.errors import DataError, FileError, SettingError, TooLargeError
from nearkin.io.formats import streams
from nearkin.io.reading import read_catalog

HEAD = "user,item,rating\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("\n \n", "no rows"),
        (",,\n", "no rows"),
        (HEAD, "no rows"),
        ("[]", "no rows"),
        (HEAD + "a,x,\n", 'no usable rows.*no rating.*kind="events"'),
        (HEAD + "a,x,4\n\nb,x,five\n", "line 4: the rating 'five'.*missing="),
        (HEAD + "a,x,NaN\n", "line 2: .*not a finite number"),
        (HEAD + "a,x,4\n" * 300 + "a,x,inf\n", "line 302: .*not a finite number"),
        (HEAD + 'a,"x\ny",4\nb,x,?\n', "line 4: the rating '\\?'"),
        (HEAD + "a,x,4\nb,x,4,5\n", "line 3 has 4 cells, but the table has 3"),
        (HEAD + 'a,x,4\nb,"x,4\nc,y,3\n', "line 3: a quote opens"),
        (HEAD + 'a,"x,4\nb,"y, z",3\n', "line 2: a quote opens"),
        ("just\nwords\n", "only one column.*separator="),
        ('{"user": 1, "item": 2}\n\n{"user": 1,}\n', "line 3 is not valid JSON"),
        ('# Export\n{"user": 1, "item": 2}\n', "line 1 is not valid JSON"),
        ('{"user": 1, "item": 2, "rating": 1}\n\n{"rating": "x"}\n', "line 3: the rating 'x'"),
        ("[[1, 2, 3]]", "list of objects"),
        (b"PAR1 cut off", "damaged Parquet"),
        (b"PK\x03\x04 cut off", "not an Excel workbook"),
        (gzip.compress((HEAD + "a,x,4\n").encode())[:-9], "cut off or damaged"),
        (b"SQLite format 3\0", "SQLite"),
        (bytes(range(128)), "not a text file"),
        ((HEAD + "a,x,4\n").encode("utf-16-le"), "encoding="),
        (b"user,item\na,\x81\xff\n", "encoding="),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_files(saved, content, message):
    with pytest.raises(nk.NearkinError, match=message):
        nk.read(saved(content))


def test_lines_are_counted_across_blocks(saved, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 101)
    good = (HEAD + 'é,"x\r\ny",4\r\n\r\n' * 50).encode()
    for bad in b"a,x,bad\n", b"a,x,4,4\n", b"a,\xff,4\n":
        with pytest.raises(DataError, match="line 152"):
            nk.read(saved(good + bad))


def test_missing_files(tmp_path):
    for path, cause in (tmp_path / "absent.csv", "No such file"), (tmp_path, "no data files"):
        with pytest.raises(FileError, match=cause):
            nk.read(path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no rows"),
        (pl.DataFrame({"user": [], "item": []}), "no rows"),
        (pd.DataFrame(), "no rows"),
        (sparse.csr_array((3, 3)), "no rows"),
        (None, "Cannot read data from NoneType"),
        ([1, 2], "Row 0 .*a tuple"),
        ([(1, 2), (1, [3])], "Row 1 .*text or a whole number"),
        ([(1, 2, 3), (1, 2, object())], "Row 1 .*not a finite number"),
        ([(1,)], "no item column"),
        ({"user": [1], "item": [1, 2]}, "differ in length"),
    ],
)
def test_bad_objects(source, message):
    with pytest.raises(DataError, match=message):
        nk.read(source)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ratng": "x"}, "Did you mean 'rating'"),
        ({"kind": "event"}, "Did you mean 'events'"),
        ({"layout": "broad"}, "long, wide"),
        ({"scale": (5, 1)}, "lowest and the highest"),
        ({"scale": 5}, "lowest and the highest"),
        ({"scale": (1, 5), "kind": "events"}, "no scale"),
        ({"encoding": "utf-9"}, "Unknown encoding"),
        ({"separator": "ab"}, "one character"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(SettingError, match=message):
        nk.read([(1, 2)], **options)


def test_bad_catalogs(saved):
    with pytest.raises(DataError, match="line 2: the availability 'maybe'"):
        read_catalog(saved("item,available\n1,maybe\n"))


def test_an_id_may_reach_its_limit_but_not_pass_it(saved):
    longest = "é" * limits.ID_LENGTH
    assert nk.read(saved(f"user,item\na,{longest}\n")).items[0] == longest
    with pytest.raises(TooLargeError, match=r"line 3: .*limit is 2,048"):
        nk.read(saved(f"user,item\na,b\na,{longest}x\n"))


def test_lines_columns_and_packing_have_limits(saved):
    for content, message in (
        (HEAD + "a,x,4\n" + "x" * (limits.LINE_BYTES + 1), "line 3 is longer"),
        ("a," * limits.COLUMNS + "a\n", "500,001 columns"),
        (gzip.compress(HEAD.encode() + (b"a,x," + b" " * 10_000 + b"4\n") * 4000), "unpacks"),
        ("user,item" + ",c" * 1000 + "\na,b" + "\n" * 100_000, "blank or far shorter"),
    ):
        with pytest.raises(TooLargeError, match=message):
            nk.read(saved(content))


@pytest.mark.parametrize("limit", ["FILE_BYTES", "ROWS"])
def test_size_has_limits(saved, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(TooLargeError):
        nk.read(saved(HEAD + "a,x,4\n" * 3))


def test_a_stray_cell_far_out_in_a_sheet_is_refused(saved):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "user")
        sheet.write("XFD1048576", "stray")
    with pytest.raises(TooLargeError, match="XFD1048576"):
        nk.read(saved(out.getvalue()))


PIECES = [*',,,;\t|"\n\n\n\r 014.-?é\\{[', "::", "user", "item", "rating", "time", "qty", "1/2/03"]


@settings(max_examples=200)
@given(
    st.sampled_from(["", HEAD, "user;item;time;qty;title\n"]),
    st.lists(st.sampled_from(PIECES), max_size=30),
    st.sampled_from([None, "wide"]),
)
def test_any_text_is_read_or_refused(head, pieces, layout):
    try:
        data = nk.read(io.StringIO(head + "".join(pieces)), layout=layout)
    except nk.NearkinError:
        return
    assert 0 < len(data) == data.report.rows_kept
