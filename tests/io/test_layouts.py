"""What shops and analytics export: orders, typed events, nested JSON and catalogs."""

import io
import json
import uuid
import zipfile
from datetime import UTC, datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import nearkin as nk
from nearkin.data import limits, read_catalog
from nearkin.errors import DataError, QuestionError, SettingError, TooLargeError
from nearkin.io.formats import streams
from nearkin.io.inspection import sections
from nearkin.io.reading import read_rows


def pairs(data):
    return data.to_frame().select("user", "item").rows()


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


ORDERS = """\
Name,Email,Financial Status,Created at,Lineitem name,Lineitem sku,Lineitem status,Cancelled at
#1,a@x.test,paid,2024-05-13 10:00,Mug,M1,pending,
#1,a@x.test,,2024-05-13 10:00,Pan,,pending,
#2,b@x.test,paid,2024-05-14 10:00,Mug,M1,pending,2024-05-15 10:00
#2,b@x.test,,2024-05-14 10:00,Pot,,pending,
#3,c@x.test,refunded,2024-05-15 10:00,Pan,,pending,
#3,c@x.test,,2024-05-15 10:00,Pot,,pending,
#4,d@x.test,partially_refunded,2024-05-16 10:00,Pan,,cancelled,
#4,d@x.test,,2024-05-16 10:00,Mug,M1,fulfilled,
"""


def test_cancelled_orders_go_whole_and_cancelled_lines_alone(saved, follow):
    data = nk.read(saved(ORDERS))
    assert pairs(data) == [("a@x.test", "Mug"), ("a@x.test", "Pan"), ("d@x.test", "Mug")]
    assert (data.report.skipped, data.report.columns["basket"]) == (
        {"a cancelled order": 5},
        "Name",
    )
    assert len(nk.read(saved(ORDERS), status="")) == 8
    assert pairs(nk.read(saved(ORDERS), basket="")) == pairs(data)
    assert nk.read(saved(f"{ORDERS}Total,,,,,,,\n")).report.columns == data.report.columns
    assert follow(saved(ORDERS))["item_column"] == "Lineitem sku"


def test_a_refund_that_is_booked_by_itself_takes_its_purchase_back(saved):
    rows = "1,a,x,1,paid\n1,a,y,1,paid\n2,a,x,-1,refunded\n3,a,y,1,refunded\n3,a,y,-1,refunded\n"
    assert pairs(nk.read(saved(f"order,user,item,qty,status\n{rows}"))) == [("a", "y")]


def test_later_lines_belong_to_the_customer_on_the_first(saved):
    data = nk.read(saved("order,user,item\n1,a,x\n1,,y\n2,b,x\n2,,z\n3,,x\n3,,y\n"))
    assert pairs(data) == [("a", "x"), ("a", "y"), ("b", "x"), ("b", "z")]


def test_an_empty_column_gives_way(saved, follow):
    path = saved("Name,Email,SKU,Date,Receipt No\n#1,,x,2024-01-13,\n#1,,y,2024-01-13,\n")
    assert (follow(path)["basket_column"], follow(path)["pairs"]) == ("Name", 2)


def test_baskets_stand_in_for_users(saved):
    data = nk.read(saved("Receipt,Item\n1,x\n1,y\n2,x\n"))
    assert (data.n_users, "each basket counts as one user" in str(data.report)) == (2, True)


@pytest.mark.parametrize("name", ["TRANSACTION_DT", "Booked on date", "placed_at"])
def test_times_under_other_names(saved, name):
    data = nk.read(saved(f"user,item,birth date,{name}\na,x,1970-01-13,1970-01-02\n"))
    assert data.times.tolist() == [86400]


def test_returns_alone_are_rows_without_pairs(saved):
    path = saved("user,item,qty\na,x,-1\n")
    assert read_rows(path).log.value.tolist() == [-1]
    with pytest.raises(DataError, match="no usable rows"):
        nk.read(path)


EVENTS = """\
event_name,user_id,user_pseudo_id,item_id,quantity
session_start,,p1,(not set),
view_item,,p1,x,
add_to_cart,m1,p1,x,
purchase,m1,p1,x,2
add_to_cart,,p2,y,
remove_from_cart,,p2,y,
view_item,,p2,x,
"""


def test_typed_events_by_the_filled_user_column(saved):
    data = nk.read(saved(EVENTS))
    assert (pairs(data), data.quantities.tolist(), data.goal) == ([("p1", "x")], [2], "purchase")
    assert {name: len(e.pairs.indices) for name, e in data.weaker.items()} == {"view": 2, "cart": 1}
    shown = sections(data)["Events"]
    assert shown["purchase"] == "purchase (1 row): the goal, which lists predict"
    assert shown["remove_from_cart"] == "uncart (1 row): takes earlier events back"


def test_codes_and_unknown_names_ask(saved, follow):
    path = saved("user,item,behavior_type\na,x,0\na,y,1\nb,x,2\nb,y,buy\n")
    with pytest.raises(QuestionError, match="events=") as caught:
        nk.read(path)
    assert caught.value.options["events"] == ["0", "1", "2"]
    data = nk.read(path, events={0: "view", "1": "purchase", "2": "skip"})
    assert (pairs(data), data.report.skipped) == ([("a", "y"), ("b", "y")], {"an event to skip": 1})
    assert nk.read(path, events=["0=view,1=view", "2=cart"]).report.events["2"] == "cart"
    assert follow(path, choice=1)["pairs"] == 4
    with pytest.raises(SettingError, match="Did you mean 'purchase'"):
        nk.read(path, events={"0": "purchse"})


def test_a_vague_name_is_an_event_column_only_if_its_cells_are_events():
    rows = {"user": [1, 1], "item": [1, 2]}
    assert len(nk.read(rows | {"type": ["view", "buy"]})) == 1
    assert len(nk.read(rows | {"type": ["film", "series"]})) == 2


def test_a_name_that_only_hints_at_events_needs_them_in_every_cell():
    rows = {"user": [1, 1, 1], "item": [1, 2, 3]}
    assert len(nk.read(rows | {"feedback_type": ["clicks", "cart", "buy"]})) == 1
    assert len(nk.read(rows | {"product_type": ["watch", "basket", "mug"]})) == 3
    assert len(nk.read(rows | {"product_type": ["watch", "watch", "watch"]})) == 3


@pytest.mark.parametrize("status", ["CANCELLED_BY_CUSTOMER", "chargeback", "trash", "Rejected"])
def test_other_ways_to_say_that_an_order_is_undone(status):
    rows = {"user": [1, 2, 3], "item": [1, 2, 3], "status": ["paid", status, "partly refunded"]}
    assert nk.read(rows).report.skipped == {"a cancelled order": 1}


def test_review_headlines_are_no_titles(saved, follow):
    reviews = [
        {"user": n, "item": n % 3, "rating": 4, "title": f"Wow {n}", "text": ""} for n in range(9)
    ]
    assert not len(nk.read(saved(lines(*reviews))).catalog)
    assert follow(saved(lines(*reviews)))["titled_items"] == 3
    films = [review | {"title": f"Film {review['item']}"} for review in reviews]
    assert nk.read(saved(lines(*films))).catalog.title(2) == "Film 2"


NESTED = [
    {
        "customer": {"id": 7, "city": "Oslo"},
        "device": {"category": "phone"},
        "taxes": [{"name": "VAT"}],
        "line_items": [{"id": 1, "sku": "x", "title": "Mug"}, {"id": 2, "sku": "y", "quantity": 3}],
    },
    {"customer": {"id": 8}, "line_items": []},
    {"customer": {"id": 8}, "line_items": [{"id": 3, "sku": "x", "quantity": 1}]},
]
NESTED[0]["line_items"][0]["quantity"] = 2


def as_parquet(entries):
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(entries), out)
    return out.getvalue()


@pytest.mark.parametrize(
    "written",
    [
        lambda entries: lines(*entries),
        json.dumps,
        lambda entries: json.dumps({"count": 3, "orders": entries}, indent=1),
        lambda entries: "\n".join(json.dumps(entry, indent=1) for entry in entries),
        as_parquet,
    ],
)
def test_one_level_of_nested_items(saved, written):
    data = nk.read(saved(written(NESTED)))
    assert data.to_frame().rows() == [("7", "x", 2), ("7", "y", 3), ("8", "x", 1)]
    assert (data.catalog.title("x"), data.catalog.categories) == ("Mug", [])
    assert (data.log.basket.tolist(), data.report.skipped) == ([0, 0, 2], {"no item": 1})


def test_records_in_python_may_nest_too():
    assert nk.read(NESTED).to_frame().rows() == [(7, "x", 2), (7, "y", 3), (8, "x", 1)]
    entry = {"item": "x", "size": {"width": 3}, "brand": {"id": 1, "name": "Acme"}}
    assert read_catalog([entry]).frame.select(pl.nth(4)).to_dicts() == [{"brand": "Acme"}]


def test_a_list_of_ids_is_a_basket(saved):
    rows = [{"user": "a", "items": ["x", "y"]}, {"user": "b", "items": ["x"]}]
    for source in rows, pl.DataFrame(rows), saved(lines(*rows)):
        assert pairs(nk.read(source)) == [("a", "x"), ("a", "y"), ("b", "x")]


@pytest.mark.parametrize(
    "document",
    [
        {"a": {"x": 4}, "b": {"y": 2}},
        {"user": ["a", "b"], "item": ["x", "y"], "rating": [4, 2]},
        {"user": {"0": "a", "1": "b"}, "item": {"0": "x", "1": "y"}, "rating": {"0": 4, "1": 2}},
    ],
)
def test_json_objects_that_hold_a_table(saved, document):
    assert nk.read(saved(json.dumps(document))).to_frame().rows() == [("a", "x", 4), ("b", "y", 2)]


def test_a_json_list_on_one_line_may_be_longer_than_a_line(saved, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 200)
    entries = [{"user": n, "item": f'é\\"}}{n}', "note": {"a": [{}]}} for n in range(60)]
    text = json.dumps(entries, ensure_ascii=False)
    for size in range(100, 110):
        monkeypatch.setattr(streams, "CHUNK_BYTES", size)
        assert pairs(nk.read(saved(text))) == [(str(e["user"]), e["item"]) for e in entries]
    for cut in 1, 30:
        with pytest.raises(DataError, match="cut off"):
            nk.read(saved(text[:-cut]))


def test_json_keys_may_have_mixed_types(saved):
    extras = [1, "a", [1], {"b": 2}, None, [{"c": 1}]]
    entries = [{"user": n or "007", "item": 2, "extra": extra} for n, extra in enumerate(extras)]
    for content in lines(*entries), json.dumps(entries[::-1]):
        assert list(nk.read(saved(content)).users) == ["1", "2", "3", "4", "5", "007"]


def test_a_key_that_comes_late_asks(saved, monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 100)
    path = saved('{"user": 1, "item": 2}\n' * 20 + '{"user": 1, "item": 3, "qty": 4}')
    with pytest.raises(QuestionError, match=r"'qty'.*quantity="):
        nk.read(path)
    assert nk.read(path, quantity="qty").quantities.tolist() == [20, 4]


def test_uuids_in_parquet_and_arrow(saved):
    id = uuid.UUID(int=2**127 + 5)
    table = pa.table({"user": pa.array([id.bytes], pa.uuid()), "item": [b"sixteen-letters!"]})
    pq.write_table(table, path := saved(""))
    for source in path, table:
        assert pairs(nk.read(source)) == [(str(id), "sixteen-letters!")]


def test_our_own_csv_reads_back_exactly(tmp_path):
    ids = ["+447700", "=1+1", "'=x", "@ann", "-5", "'tis", "007"]
    frame = pl.DataFrame({"user": ids, "item": ids[::-1]})
    for name in "a.csv", "a.tsv.gz":
        nk.export(frame, tmp_path / name)
        assert sorted(pairs(nk.read(tmp_path / name))) == sorted(frame.rows())


def workbook(**sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for at, cell in cells.items():
                sheet.write(at, cell)
            sheet.hide() if name == "hidden" else sheet.activate()
    return out.getvalue()


def test_a_hidden_sheet_is_read_only_by_name(saved):
    head = {"A1": "user", "B1": "item", "A2": "a"}
    path = saved(workbook(hidden=head | {"B2": "old"}, shown=head | {"B2": "new"}))
    assert (nk.read(path).items[0], nk.read(path, sheet="hidden").items[0]) == ("new", "old")


@pytest.mark.parametrize("cell", ["XFD1048576", "BZ1000000"])
def test_a_far_cell_is_refused_whatever_size_the_sheet_declares(saved, cell):
    out = io.BytesIO()
    source = zipfile.ZipFile(io.BytesIO(workbook(one={"A1": "user", cell: 1})))
    with zipfile.ZipFile(out, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(b"<dimension ref", b"<other ref"))
    with pytest.raises(TooLargeError, match=cell):
        nk.read(saved(out.getvalue()))


@pytest.mark.parametrize(
    "name",
    [
        *("stock", "stock_qty", "Inventory", "In stock", "available", "qty", "qty_available"),
        *("Available Quantity", "stock_on_hand", "current_stock", "Total inventory"),
    ],
)
def test_a_stock_of_0_is_unavailable(saved, name):
    catalog = read_catalog(saved(f"item,{name}\na,0\nb,3\nc,\nd,-1\ne,out of stock\n"))
    assert catalog.frame["available"].to_list() == [False, True, None, False, False]


def test_an_active_item_may_be_sold_out(saved):
    catalog = read_catalog(saved("item,active,stock\na,yes,0\nb,no,3\nc,yes,3\n"))
    assert catalog.frame["available"].to_list() == [False, False, True]


def test_a_draft_or_discontinued_item_is_withdrawn_but_no_other_restocked(saved):
    path = saved("item,status,discontinued,published\na,draft,0,1999\nb,active,1,0\nc,active,0,0\n")
    assert read_catalog(path).frame["available"].to_list() == [False, False, None]


def test_other_columns_are_attributes(saved):
    path = saved(
        ";sku;name;price;added;brand;ean;cost\n"
        "0;a;Mug;9,50;2024-01-31;Acme;0012;1\n1;b;Pan;20;;;0013;2\n"
    )
    catalog = nk.read([("u", "a")], items=path, catalog_skip="cost").catalog
    assert catalog.attributes == {
        "price": "number",
        "added": "date",
        "brand": "text",
        "ean": "text",
    }
    assert catalog.frame.select("price", "added", "brand").rows() == [
        (9.5, datetime(2024, 1, 31, tzinfo=UTC), "Acme"),
        (20, None, None),
    ]


def test_the_catalogs_id_is_the_column_that_matches_the_data(saved):
    path = saved("book_id,isbn,ref,title\n1,0011,r1,Emma\n2,0012,r2,Kim\n")
    for id in "2", "0012", "r2":
        assert nk.read([("u", id)], items=path).catalog.title(id) == "Kim"
    with pytest.raises(QuestionError, match="--catalog-item-column"):
        read_catalog(path)
    assert read_catalog(path, item="isbn").title("0011") == "Emma"
    assert nk.read([("u", "1")], items=path, catalog_title="ref").catalog.title(1) == "r1"


@pytest.mark.parametrize(
    "cells",
    [
        ["A, B", "B, C"],
        ["A;B", "B;C"],
        ["['A', 'B']", '["B", "C"]'],
        ['[{"id": 1, "name": "A"}, {"id": 2, "name": "B"}]', "[{'name': 'B'}, {'name': 'C'}]"],
        [["A", "B"], ["B", "C"]],
    ],
)
def test_categories_in_any_kind_of_list(cells):
    catalog = read_catalog({"item": [1, 2], "category": cells})
    assert catalog.frame["categories"].to_list() == [["A", "B"], ["B", "C"]]


def test_a_comma_may_belong_to_a_category():
    names = ["Food, Drink & Tobacco", "Toys"]
    assert read_catalog({"item": [1, 2], "category": names}).categories == names


def test_a_header_may_note_types(saved):
    catalog = read_catalog(saved("item_id:token\tmovie_title:token_seq\tyear:float\n1\tUp\t2009\n"))
    assert (catalog.title(1), catalog.attributes) == ("Up", {"year": "number"})
