from pathlib import Path

import polars as pl
import pytest

import nearkin as nk
from nearkin.cli import main

ORDERS = """InvoiceNo,CustomerID,StockCode,Quantity,InvoiceDate
1,ann,tea,1,2024-01-01 10:00:00
1,ann,tea,1,2024-01-01 10:00:00
1,ann,milk,2,2024-01-01 10:00:00
2,,tea,1,2024-01-02 10:00:00
C3,ann,milk,-1,2024-01-03 10:00:00
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return main(command.split())


def imported(text, options=""):
    Path("data.csv").write_text(text)
    assert run(f"import data.csv --store shop.db {options}") == 0
    with nk.open("shop.db", read_only=True) as live:
        return live.interactions()


def test_identical_lines_all_count_and_a_second_import_adds_nothing():
    first = imported(ORDERS)
    assert first["basket"].to_list() == ["1", "1", "1", "2", "C3"]
    assert imported(ORDERS).equals(first)
    assert len(imported(ORDERS + ORDERS.splitlines()[1])) == 6


def test_a_second_import_undoes_no_later_write():
    ratings = "user,item,rating\nann,a,2\nann,a,3\nann,b,4\nbob,a,5\n"
    assert imported(ratings)["rating"].to_list() == [3, 4, 5]
    with nk.open("shop.db") as live:
        live.add([("ann", "a", 1)])
        live.remove("bob", "a")
    assert imported(ratings).rows() == [("ann", "b", 4), ("ann", "a", 1)]
    assert imported("user,item,rating\nann,b,1\n")["rating"].to_list() == [1, 1]


def test_an_untimed_file_is_stamped_once():
    imported("user,item,time\nann,a,1700000000\n")
    stamped = imported("user,item\nbob,a\n")
    assert stamped["time"].null_count() == 0
    assert imported("user,item\nbob,a\n").equals(stamped)


def test_an_import_restocks_nothing():
    Path("items.csv").write_text("item,title\ntea,Tea\n")
    imported(ORDERS, "--items items.csv")
    with nk.open("shop.db") as live:
        live.set_items([{"item": "tea", "available": False, "categories": ["hot"]}])
        live.import_data("data.csv", items="items.csv")
        assert live.data.catalog.frame.rows() == [("tea", "Tea", ["hot"], False)]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl"])
def test_an_export_imports_as_the_same_rows(name):
    imported(ORDERS)
    with nk.open("shop.db") as live:
        live.add([("zoë/1", "007")])
        rows = live.interactions()
        assert run(f"export --store shop.db --output {name}") == 0
    for store in ("shop.db", "copy.db"):
        assert run(f"import {name} --store {store}") == 0
        with nk.open(store) as live:
            assert live.interactions().equals(rows)


def test_a_backup_of_an_open_store_is_a_store():
    with nk.open("shop.db", scale=(1, 5)) as live:
        live.add([("ann", "a", 5)])
        live.set_items([{"item": "a", "title": "A", "categories": ["x", "y"]}])
        assert run("backup --store shop.db --output copy.db") == 0
    assert [file.name for file in Path().glob("[c.]*")] == ["copy.db"]
    assert run("export --store copy.db --catalog --output items.csv") == 0
    assert pl.read_csv("items.csv").rows() == [("a", "A", "x|y", True)]
    with nk.open("copy.db") as live:
        assert live.interactions().rows() == [("ann", "a", 5)]
        assert run("backup --store shop.db --output copy.db") == 2


def test_refusals_name_the_way_out_and_store_nothing(capsys):
    before = imported("user,item,rating\nann,a,2\n", "--model item")
    Path("wide.csv").write_text("user,item,rating\nbob,a,2\nbob,b,9\n")
    for command, words in {
        "import wide.csv --store shop.db": "nearkin configure",
        "import wide.csv --store shop.db --kind events": "new store",
        "import shop.db --store wide.csv": "not a Nearkin store",
        "import absent.csv --store new.db": "absent.csv",
        "export --store absent.db": "no store",
        "backup --store shop.db --output shop.db": "input",
    }.items():
        capsys.readouterr()
        assert run(command) == 2
        assert words in capsys.readouterr().err
    assert not Path("new.db").exists()
    assert imported("user,item,rating\nann,a,2\n").equals(before)
    assert run("configure --store shop.db --scale 0 10") == 0
    assert capsys.readouterr().out == "kind:  ratings\nscale: 0 to 10\nmodel: ItemKNN()\n"
    assert run("import wide.csv --store shop.db") == 0


def test_a_shop_imported_twice_answers_as_its_file_does(public_data):
    data = nk.read(public_data / "online-retail/orders.csv.gz")
    assert [nk.live.import_file(data, "shop.db").rows for _ in range(2)] == [541_909, 0]
    fresh = nk.fit(data)
    with nk.open("shop.db", read_only=True) as live:
        assert live.data.to_frame().equals(data.to_frame())
        for query in ("recommend", "buy_again"):
            assert getattr(live, query)("12347") == getattr(fresh, query)("12347")
        assert live.bought_together(["85123A"]) == fresh.bought_together(["85123A"])
