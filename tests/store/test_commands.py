from pathlib import Path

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


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl"])
def test_an_export_imports_as_the_same_rows(name):
    imported(ORDERS)
    with nk.open("shop.db") as live:
        live.add([("zoë/1", "007"), ("+447700900123", "=1+1"), ("'@ann", "-x")])
        rows = live.interactions()
        assert run(f"export --store shop.db --output {name}") == 0
    for store in ("shop.db", "copy.db"):
        assert run(f"import {name} --store {store}") == 0
        with nk.open(store) as live:
            assert live.interactions().equals(rows)


def test_refusals_name_the_way_out_and_store_nothing(capsys):
    before = imported("user,item,rating\nann,a,2\n", "--model item")
    Path("wide.csv").write_text("user,item,rating\nbob,a,2\nbob,b,9\n")
    for command, words in {
        "import wide.csv --store shop.db": "nearkin configure",
        "import wide.csv --store shop.db --kind events": "new store",
        "import shop.db --store wide.csv": "not a Nearkin store",
        "import absent.csv --store new.db": "absent.csv",
        "export --store absent.db": "no store",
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


def test_the_question_about_an_untimed_file_has_two_answers(capsys):
    imported("user,item\nann,tea\nbob,jam\n")
    Path("data.csv").write_text("user,item\nann,tea\n")
    assert run("import data.csv --store shop.db") == 2
    assert "--mode add" in capsys.readouterr().err
    assert len(imported("user,item\nann,tea\n", "--mode add")) == 3
    assert len(imported("user,item\nann,tea\n", "--mode replace")) == 1


def test_a_catalog_is_exported_and_imported_alone():
    for store in "shop.db", "copy.db":
        nk.live.import_file([("ann", "a")], store)
    with nk.open("shop.db") as live:
        live.set_items([{"item": "a", "title": "=A", "categories": ["x", "y"], "price": 2.5}])
        live.set_items([{"item": "b", "categories": ["Tea, loose"], "available": False}])
    assert run("export --store shop.db --catalog --output items.csv") == 0
    assert run("import --items items.csv --store copy.db") == 0
    with nk.open("copy.db") as copy:
        assert copy.catalog.entries("ab") == live.catalog.entries("ab")
