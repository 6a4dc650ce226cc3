"""Queries on SQLite, on PostgreSQL and over files."""

import json
import sqlite3
import traceback
from contextlib import closing

import polars as pl
import psycopg
import pytest

import nearkin as nk
from nearkin.cli.app import main
from nearkin.errors import DataError, FileError, QuestionError, TooLargeError
from nearkin.io import databases
from tests.postgres import PASSWORD

TABLES = [
    "create table o (order_id integer, customer text, created_at timestamp)",
    "create table l (order_id integer, sku text, qty numeric, name text)",
    "insert into o values (1, '007', '1970-01-02 00:00:00'), (2, null, '1970-01-03 00:00:00')",
    "insert into l values (1, 'x', 2, 'Mug 5%'), (1, 'y', 0.5, 'Pan'), (2, 'x', 1, 'Mug 5%')",
]
JOIN = (
    "select order_id, customer, created_at, sku, qty from o join l using (order_id) where qty > 0;"
)
ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select i, i from n"
FILES = {
    "o": "Orders\n\norder_id;customer;created_at\n1;007;1970-01-02\n2;;1970-01-03\n",
    "l": "order_id,sku,qty,name\n1,x,2,Mug 5%\n1,y,0.5,Pan\n2,x,1,Mug 5%\n",
}


@pytest.fixture(params=["sqlite", "postgres", "files"])
def source(request, tmp_path, saved):
    if request.param == "files":
        return {name: saved(text) for name, text in FILES.items()}
    if request.param == "sqlite":
        url, connection = f"sqlite:///{tmp_path}/shop.db", sqlite3.connect(tmp_path / "shop.db")
    else:
        url = request.getfixturevalue("postgres_url")
        connection = psycopg.connect(url)
    with closing(connection):
        for statement in TABLES:
            connection.execute(statement)
        connection.commit()
    return url


def test_orders_join_their_lines(source, capsys):
    catalog = "select sku, name from l where name like '%5%'"
    data = nk.read(source, query=JOIN, catalog_query=catalog)
    assert data.to_frame().drop("time").rows() == [("007", "x", 2), ("007", "y", 0.5)]
    assert (data.times.tolist(), data.report.skipped) == ([86400] * 2, {"no user": 1})
    assert data.catalog.title("x") == "Mug 5%"
    words = [source] if isinstance(source, str) else [f"{n}={path}" for n, path in source.items()]
    assert main(["inspect", *words, "--query", JOIN, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["baskets"] == 2
    with pytest.raises(QuestionError, match="query="):
        nk.read(source)


def test_a_query_changes_nothing(source, tmp_path):
    for query in (
        "delete from l returning order_id, sku",
        "select 1, 2; commit; delete from l",
        "with d as (delete from l returning *) select * from d",
        f"vacuum into '{tmp_path}/copy.db'",
        "select nothing_such from l",
    ):
        with pytest.raises(DataError, match="Cannot run the query"):
            nk.read(source, query=query)
    assert len(nk.read(source, query=JOIN)) == 2
    assert not (tmp_path / "copy.db").exists()


def test_a_query_has_limits(source, monkeypatch):
    monkeypatch.setattr(databases, "_UNCOUNTED_ROWS", 10)
    monkeypatch.setattr(databases, "_CHUNK_ROWS", 100)
    monkeypatch.setattr(databases, "MOST_ROWS", 1000)
    with pytest.raises(TooLargeError, match="limit of 1,000"):
        nk.read(source, query=ENDLESS, user=0, item=1)
    with pytest.raises(TooLargeError, match="query_timeout="):
        nk.read(source, query=f"{ENDLESS} where i < 0", query_timeout=0.1)


def test_a_query_takes_frames_and_files_by_their_own_names(tmp_path):
    for name, text in FILES.items():
        (tmp_path / f"{name}.csv").write_text(text)
    assert len(nk.read([tmp_path / "o.csv", tmp_path / "l.csv"], query=JOIN)) == 2
    frame = pl.DataFrame({"user": [1, 2], "item": [3, 4], "price": [5.0, 50.0]})
    assert list(nk.read({"t": frame}, query="select * from t where price < 9").users) == ["1"]


def test_an_absent_database_is_not_created(tmp_path):
    with pytest.raises(FileError, match="no database"):
        nk.read(f"sqlite:///{tmp_path}/absent.db", query="select 1")
    assert not list(tmp_path.iterdir())


def test_a_password_never_shows(postgres_url, capsys):
    data = nk.read(postgres_url, query='select 1 as "user", 2 as item')
    assert PASSWORD not in repr(data.report)
    secret = "hunter" + "2"
    bare = postgres_url.replace(f":{PASSWORD}", "")
    wrong = [secret, f"{secret}%zz", f"a@{secret}", f"a/{secret}", f"a?{secret}", f"a {secret}"]
    urls = [postgres_url.replace(PASSWORD, each) for each in wrong]
    urls += [postgres_url, f"{bare}?password={secret}", urls[0].replace("postgresql", "other")]
    for url in urls:
        for options in {"query": "select nothing_such"}, {}:
            with pytest.raises(nk.NearkinError) as caught:
                nk.read(url, **options)
            main(["inspect", url, *(f"--query={query}" for query in options.values())])
            shown = "".join([*traceback.format_exception(caught.value), *capsys.readouterr()])
            assert secret not in shown
            assert PASSWORD not in shown
