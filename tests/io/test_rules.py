"""Columns, ids, kind, scale, repeats and empty cells."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nearkin as nk
from nearkin.data import Data
from nearkin.errors import DataError
from nearkin.io.formats import frames, streams
from nearkin.io.reading import read_catalog, read_pairs


def rows(data):
    return data.to_frame().select("user", "item", "value").rows()


@pytest.mark.parametrize(
    "header",
    ["User ID,movie_id,Stars", "customer,SKU,Rating (1-5)", "user_id:token,item_id:token,score"],
)
def test_usual_names(saved, header):
    assert rows(nk.read(saved(f"{header}\na,x,4\n"))) == [("a", "x", 4)]


def test_an_id_outranks_a_name_and_a_title_stands_in_for_an_item(saved):
    data = nk.read(saved("username,user_id,title,rating\nAnn,1,Up,4\n"))
    assert data.report.columns == {"user": "user_id", "item": "title", "rating": "rating"}


def test_options_choose_columns(saved):
    path = saved("Note\nwho,what,mark,user,time\na,x,4,b,never\n")
    assert rows(nk.read(path, user="Who", item=1, rating="2", time="")) == [("a", "x", 4)]


def test_unknown_names_and_ties_ask(saved):
    with pytest.raises(DataError, match=r"no user or item column.*'who', 'what'.*--user-column"):
        nk.read(saved("who,what,mark\n1,2,4\n"))
    with pytest.raises(DataError, match=r"'user_id', 'customer_id'.*user="):
        nk.read(saved("user_id,customer_id,item\n1,2,3\n"))
    with pytest.raises(DataError, match=r"no column 'buyer'.*'user', 'item'"):
        nk.read(saved("user,item\n1,2\n"), user="buyer")


def test_a_doubtful_first_row_is_remarked_on(saved):
    path = saved("ann,book\nbob,pen\n")
    assert len(nk.read(path)) == 2
    assert "header=True" in nk.read(path).report.notices[0]
    assert rows(nk.read(path, header=True, user=0, item=1)) == [("bob", "pen", 1)]
    assert "header=True" not in str(nk.read(path, header=False).report)


def test_ids_from_python_keep_their_type():
    assert rows(nk.read([(7, 1.0), (np.int8(7), 2.0)])) == [(7, 1, 1), (7, 2, 1)]
    assert rows(nk.read([(7, "a"), ("7", "a"), (7.0, " a "), ("007", "A")])) == [
        ("7", "a", 3),
        ("007", "A", 1),
    ]
    assert rows(nk.read([(2**63, -1)])) == [(2**63, -1, 1)]


def test_ids_from_files_are_text(saved, tmp_path):
    pl.DataFrame({"user": [7.0, None], "item": [1, 2]}).write_parquet(tmp_path / "a.parquet")
    assert rows(nk.read(tmp_path / "a.parquet")) == [("7", "1", 1)]
    data = nk.read(saved("user,item,title\n7.0,1.0,Up\n,2.0,Heat\n"))
    assert (rows(data), data.catalog.title(1)) == ([("7", "1", 1)], "Up")


@pytest.mark.parametrize("late", ["007", "+7", "-0", "00", "7.5", "1e3", "9" * 25, '"07"', "x"])
@pytest.mark.parametrize("chunk", [1000, 1 << 20])
def test_an_id_far_down_a_column_of_numbers_keeps_its_spelling(saved, monkeypatch, late, chunk):
    monkeypatch.setattr(streams, "CHUNK_BYTES", chunk)
    path = saved("user,item\n" + "7,7\n" * 600 + f"{late},7\n7,{late}\n")
    id = late.strip('"')
    assert set(rows(nk.read(path))) == {("7", "7", 600), (id, "7", 1), ("7", id, 1)}


def test_damaged_ids_are_refused_or_remarked_on(saved):
    assert "rounded" in nk.read(saved("user,item\n1,9.78E+12\n")).report.notices[0]
    assert "stray quote" in nk.read(saved('user,item\n1,"a\n2,b"\n')).report.notices[0]
    with pytest.raises(DataError, match=r"Row 1 .*too large to be exact"):
        nk.read(pd.DataFrame({"user": [1.0, 2.0**60], "item": [1, 2]}))


@pytest.mark.parametrize(
    ("values", "options", "kind", "scale"),
    [
        ([2, 4], {}, "ratings", (1, 5)),
        ([0, 4], {}, "ratings", (0, 4)),
        ([-10, 9.5], {}, "ratings", (-10, 9.5)),
        ([1, 1], {}, "events", None),
        ([None, None], {}, "events", None),
        ([1, 1], {"scale": (0, 1)}, "ratings", (0, 1)),
        ([1, 1], {"kind": "ratings"}, "ratings", (1, 5)),
        ([2, 500], {"kind": "ratings"}, "ratings", (2, 500)),
        ([2, 500], {"kind": "events"}, "events", None),
    ],
)
def test_kind_and_scale(values, options, kind, scale):
    data = nk.read([("u", item, value) for item, value in enumerate(values)], **options)
    assert (data.kind, data.scale) == (kind, scale)
    assert data.to_frame()["value"].to_list() == [1 if v is None else v for v in values]


@pytest.mark.parametrize(("name", "value"), [("quantity", 3), ("plays", 3), ("price", 1)])
def test_a_count_or_price_is_no_rating(name, value):
    data = nk.read({"user": [1], "item": [2], name: [3]})
    assert (data.kind, rows(data)) == ("events", [(1, 2, value)])


def test_an_unread_column_is_remarked_on():
    notices = nk.read({"user": [1], "item": [2], "mark": [3], "Ship date": [4]}).report.notices
    assert "'mark' holds ratings" in notices[0]
    assert "'Ship date' holds them" in notices[1]


def test_named_ratings_read_as_events_count_once():
    data = nk.read({"user": [1, 1], "item": [2, 3], "rating": [0, None]}, kind="events")
    assert rows(data) == [(1, 2, 1), (1, 3, 1)]


def test_large_unnamed_values_ask_for_the_kind(saved):
    with pytest.raises(DataError, match=r"line 2: the value 101 .*kind="):
        nk.read(saved("a,x,100\na,y,101\n"))
    timed = nk.read(saved("a,x,1700000000\n"), kind="events")
    assert (rows(timed), timed.times.tolist()) == ([("a", "x", 1)], [1_700_000_000])
    assert nk.read([("a", "x", "1970-01-02")]).times.tolist() == [86400]


def test_a_rating_outside_the_scale_names_its_line(saved):
    path = saved("user,item,rating\n\na,x,5\na,y,99\n")
    with pytest.raises(DataError, match=r"line 4: the rating 99 is outside the scale 1 to 5"):
        nk.read(path, scale=(1, 5))
    assert nk.read(path, scale=(1, 5), missing=99).report.skipped == {"no rating": 1}


def test_empty_cells_are_counted_by_reason(saved):
    data = nk.read(saved("user,item,rating\na,x,4\n,x,4\n ,y,1\na, ,4\nb,x,\nb,y\na,x,2\n"))
    assert rows(data) == [("a", "x", 2)]
    assert data.report.skipped == {"no user": 2, "no item": 1, "no rating": 2}
    assert (data.report.rows_read, data.report.rows_merged) == (7, 1)
    assert data.report.notices[0].startswith("Skipped 5 of 7 rows")


def test_the_log_is_cut_before_returns_are_netted():
    orders = {"user": ["a", None, "a", "b"], "item": list("xxxy"), "qty": [2, 1, -2, 1]}
    data = nk.read(orders | {"time": [1, 2, 3, 4]})
    assert (rows(data), len(data.log)) == ([("b", "y", 1)], 4)
    assert rows(data.select(data.log.time < 3)) == [("a", "x", 2)]


@given(
    st.lists(
        st.tuples(*[st.integers(0, 3)] * 2, st.integers(-2, 3), st.integers(0, 2)), min_size=1
    ),
    st.sampled_from(["ratings", "events"]),
)
def test_repeats_follow_the_plain_rule(log, kind):
    log = [*log, (9, 9, 1, 0)]
    expected = {}
    for user, item, value, time in sorted(log, key=lambda row: row[3]):
        earlier = expected.get((user, item), (0, 0))[0] if kind == "events" else 0
        expected[user, item] = earlier + value, time
    expected = {k: v for k, v in expected.items() if kind == "ratings" or v[0] > 0}
    data = nk.read(log, kind=kind)
    found = zip(rows(data), data.times, strict=True)
    assert {(user, item): (value, time) for (user, item, value), time in found} == expected
    assert data.report.rows_read == len(log)
    again = Data.from_arrays(*data.to_arrays())
    assert again.log.to_frame().select("user", "item", "value").rows() == [r[:3] for r in log]


@pytest.mark.parametrize("kind", ["ratings", "events"])
@pytest.mark.parametrize("repeats", [[], [("b", "y", 5, 8)]])
def test_until_gives_what_the_earlier_rows_give(kind, repeats):
    log = [("b", "y", 2, 1), ("c", "z", 4, 9), ("a", "x", 3, 2), ("a", "y", 1, 3), *repeats]
    data = nk.read(log, kind=kind)
    past = data.until(2)
    assert (rows(past), past.n_users, past.n_items) == ([("a", "x", 3), ("b", "y", 2)], 2, 2)
    assert past.times.tolist() == [2, 1]


def test_many_rows_in_many_batches(monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_ROWS", 250_000)
    random, size = np.random.default_rng(0), 1_200_000
    tops = {"user": 3000, "item": 900, "rating": 6, "time": 50}
    frame = pl.DataFrame({name: random.integers(0, top, size) for name, top in tops.items()})
    latest = frame.sort("time", maintain_order=True).unique(["user", "item"], keep="last")
    expected = latest.sort("user", "item").select("user", "item", value=pl.col("rating") * 1.0)
    assert nk.read(frame).to_frame().drop("time").equals(expected)


def test_many_text_ids_stay_apart(monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_ROWS", 7000)
    numbers = np.random.default_rng(0).integers(0, 30_000, 60_000)
    pairs = [(f"customer-number-{n}" if n % 50 else None, f"{n % 999:03}") for n in numbers]
    assert read_pairs(pairs).rows() == pairs


def test_a_catalog_comes_before_descriptions(saved):
    orders = saved("user,item,description,category\na,x,MUG,Home\na,y,PAN,Home\n")
    catalog = nk.read(orders, items=saved("id,name,in stock\nx,Mug,no\nz,Pot,3\n")).catalog
    assert catalog.frame.rows() == [
        ("x", "Mug", ["Home"], False),
        ("y", "PAN", ["Home"], None),
        ("z", "Pot", [], True),
    ]


def test_catalogs_from_python():
    assert read_catalog({1: "Up"}).title("1") == "Up"
    for source in [(1, "Up", ["A", "B"])], pl.DataFrame({"item": [1], "genres": [["A", "B"]]}):
        assert read_catalog(source).categories == ["A", "B"]


def test_a_catalog_that_does_not_match_is_remarked_on():
    (notice,) = nk.read([("u", "007")], items={7: "Up"}).report.notices
    assert "only 0 of the data's 1 item" in notice


def test_remarks_on_the_catalog_reach_the_report(saved):
    items = saved("item,Titel,genres\nx,Café,Drama\n".encode("cp1252"))
    encoding, titles = nk.read([("u", "x")], items=items).report.notices
    assert "Windows-1252" in encoding
    assert "named as titles" in titles


def test_pairs_keep_every_row_in_order(saved):
    pairs = read_pairs(saved("item,user,rating\nx,b,bad\nx,a,\nx,b,1\n,c,1\n"))
    assert pairs.rows() == [("b", "x"), ("a", "x"), ("b", "x"), ("c", None)]
    assert read_pairs([(2, 1), (1, 1)]).rows() == [(2, 1), (1, 1)]
    assert read_pairs([]).is_empty()


def test_read_data_pass_through_or_change_kind_and_scale():
    data = nk.read([("u", "x", 0), ("u", "y", 4)])
    assert nk.read(data) is data
    assert nk.read(data, scale=(0, 10)).scale == (0, 10)
    assert rows(nk.read(data, kind="events")) == [("u", "x", 1), ("u", "y", 1)]
    with pytest.raises(DataError, match="User 'u', item 'x': the rating 0 is outside"):
        nk.read(data, scale=(1, 5))


@pytest.mark.parametrize(
    ("name", "kind", "scale", "counts"),
    [
        ("movielens-small/ratings.csv", "ratings", (0.5, 5), (610, 9724, 100_836)),
        ("movietweetings/ratings.dat", "ratings", (0, 10), (16_554, 10_506, 100_000)),
        ("online-retail/orders.csv.gz", "events", None, (4326, 3649, 265_220)),
        ("gowalla/train.parquet", "events", None, (29_858, 40_981, 810_128)),
    ],
)
def test_public_files_need_no_options(public_data, name, kind, scale, counts):
    data = nk.read(public_data / name)
    assert (data.kind, data.scale, (data.n_users, data.n_items, len(data))) == (kind, scale, counts)
    if "retail" in name:
        assert (data.report.rows_read, data.report.skipped["no user"]) == (541_909, 135_080)
    if "tweetings" in name:
        catalog = read_catalog(public_data / "movietweetings/movies.dat")
        assert "0104257" in data.items
        assert all(map(catalog.title, data.items))
