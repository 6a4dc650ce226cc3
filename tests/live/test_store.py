import random
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import nearkin as nk
from nearkin.live import ConflictError, DiskFullError, ReadOnlyError, RowError, StoreError, is_store
from nearkin.live.fitter import Fitter

ROWS = [("ann", "a", 5), ("ann", "b", 4), ("bob", "a", 5), ("bob", "c", 5), ("cy", "d", 4)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop #1?.db"


@pytest.fixture
def live(path):
    with nk.open(path, scale=(1, 5), refresh_every=None) as live:
        live.add(ROWS)
        live.refresh()
        yield live


def listed(live, user):
    return [entry.item for entry in live.recommend(user)]


def until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("It never happened.")


def test_own_writes_count_at_once_and_others_wait_for_the_refresh(live):
    live.add([("ann", "d", 5), ("new", "b", 5)])
    assert "d" not in listed(live, "ann")
    assert live.recommend("new")[0][::2] == ("a", "neighbors")
    assert live.similar_users("cy") == []
    live.remove("ann", "a")
    assert "a" in listed(live, "ann")
    live.refresh()
    assert [near.id for near in live.similar_users("cy")] == ["ann"]


def test_the_background_refresh_reaches_everyone(path):
    with nk.open(path, scale=(1, 5), refresh_every=0.01) as live:
        live.add(ROWS)
        until(lambda: live.version == 1)
        assert listed(live, "ann")[0] == "c"


def test_writes_during_a_refresh_survive_the_swap(live, monkeypatch):
    fitting, release, fit = threading.Event(), threading.Event(), Fitter.fit

    def slow(*arguments):
        fitting.set()
        release.wait()
        return fit(*arguments)

    monkeypatch.setattr(Fitter, "fit", slow)
    live.add([("dee", "a", 5)])
    with ThreadPoolExecutor() as pool:
        refresh = pool.submit(live.refresh)
        fitting.wait()
        live.add([("ann", "c", 1)])
        live.forget("bob")
        live.set_items([{"item": "d", "available": False}])
        during = listed(live, "ann")
        release.set()
        refresh.result()
    assert during == listed(live, "ann") == []
    assert [near.id for near in live.similar_users("ann")] == ["dee"]
    assert live.status().pending_writes == 3


def test_a_failed_refresh_keeps_the_old_model_and_is_tried_again(path, monkeypatch):
    with nk.open(path, scale=(1, 5), refresh_every=0.01) as live:
        live.add(ROWS)
        live.refresh()
        with monkeypatch.context() as patch:
            patch.setattr(Fitter, "fit", lambda *_: {}["ann"])
            live.add([("dee", "a", 5)])
            until(lambda: live.status().refresh_failures)
            assert (live.version, live.status().refresh_error) == (1, "KeyError")
            assert listed(live, "ann")[0] == "c"
        until(lambda: live.version == 2 and live.status().refresh_error is None)


def test_a_refresh_neither_reads_the_rows_again_nor_recalibrates(path, monkeypatch):
    data = nk.demo_data()
    with nk.open(path, scale=(1, 5), refresh_every=None) as live:
        live.import_data(data)
        assert live.recommend(1) == nk.fit(data).recommend(1)
        pinned = live.model.pinned().spec()
        monkeypatch.delattr("nearkin.store.reader.mirror")
        live.add([(1, 2, 5)])
        live.refresh()
        assert live.model.spec() == pinned != {"model": "auto"}
        live.refresh(recalibrate=True)
        assert live.model.spec() == {"model": "auto"}


@pytest.mark.parametrize(
    ("row", "field", "words"),
    [
        (("x", "y", 6), "rating", "configure"),
        (("x", "y", float("nan")), "rating", "finite"),
        (("x", "y", 10**400), "rating", "finite"),
        (("x", "y", True), "rating", "number"),
        (("x", "y"), "rating", "required"),
        ((" ", "y", 3), "user", "empty"),
        (("x", "y" * 5000, 3), "item", "limit"),
        (("\ud800", "y", 3), "user", "Unicode"),
        (("x", "y", 3, "soon"), "time", "soon"),
        (("x", "y", 3, float("inf")), "time", "time"),
        ({"user": "x", "item": "y", "ratign": 3}, "ratign", "Did you mean 'rating'"),
        ({"user": "x", "item": "y", "quantity": 3}, "quantity", "new store"),
    ],
)
def test_one_bad_row_refuses_the_batch(live, row, field, words):
    with pytest.raises(RowError, match=words) as refusal:
        live.add([("new", "a", 3), row])
    assert (refusal.value.row, refusal.value.field) == (1, field)
    assert len(live.interactions()) == len(ROWS)


@pytest.mark.parametrize("rows", [("ann", "a", 5), {"user": "ann"}, [None], 5])
def test_what_is_no_list_of_rows_is_refused(live, rows):
    with pytest.raises(nk.NearkinError):
        live.add(rows)


def test_a_retried_id_counts_once(path):
    event = {"user": "ann", "item": "a", "quantity": 2, "basket": "b1", "id": "e1"}
    with nk.open(path, kind="events") as live:
        live.add([("bob", "a", 1, 1.7e9)])
        assert live.add([event, event]) == 1
    with nk.open(path) as live:
        assert live.add([event]) == 0
        with pytest.raises(ConflictError):
            live.add([("cy", "a"), event | {"quantity": 3}])
        assert live.interactions()["quantity"].to_list() == [1, 2]
        live.remove("ann", "a")
        assert live.add([event]) == 0


def test_times(live):
    assert "time" not in live.interactions()
    live.add([("ann", "a", 2, "2100-01-01")])
    assert live.add([("ann", "a", 3, "2001-01-01")]) == 0
    live.add([("ann", "a", 1), ("dee", "a", 1)])
    assert live.interactions("ann")["rating"].to_list() == [4, 1]
    assert live.interactions("dee")["time"][0].timestamp() == pytest.approx(time.time(), abs=600)


def test_integer_ids_come_back_as_integers_while_they_can(path):
    with nk.open(path, kind="events") as live:
        live.add([(1, 7), (1, 8)])
        live.add([("2", "7")])
    with nk.open(path) as live:
        assert listed(live, 2) == [8]
        live.add([(3, "007")])
        live.refresh()
        assert (listed(live, 2)[0], list(live.data.users)) == ("8", [1, 2, 3])


def test_a_table_is_a_batch(live):
    assert live.add(pl.DataFrame({"userId": ["dee"], "movieId": ["a"], "rating": [1]})) == 1
    assert live.recommend_many(["dee"])["item"].len() == 3


def test_the_catalog_counts_at_once_and_lasts(live, path):
    live.set_items([{"item": "c", "title": "Sea", "categories": ["x"]}])
    assert live.recommend("ann", category="x")[0].title == "Sea"
    assert live.set_items([{"item": "c", "available": False}]) == 1
    assert live.set_items([{"item": "c", "available": False}]) == 0
    assert "c" not in listed(live, "ann")
    live.close()
    with nk.open(path) as again:
        assert again.data.catalog.frame.rows() == [("c", "Sea", ["x"], False)]


def files_with(text, folder):
    return [file.name for file in folder.iterdir() if text.encode() in file.read_bytes()]


def test_a_forgotten_id_is_in_no_file(path):
    names = [f"person-{random.Random(n).getrandbits(64):x}" * (1 + n % 40) for n in range(1500)]
    with nk.open(path, kind="events", refresh_every=None) as live:
        for start in range(0, len(names), 100):
            live.add(
                {"user": name, "item": "a", "basket": f"{name}/1", "id": f"{name}/1/1"}
                for name in names[start : start + 100]
            )
        gone = names[::7]
        assert all(files_with(name[:20], path.parent) for name in gone[:3])
        assert [live.forget(name) for name in gone] == [1] * len(gone)
        live.refresh()
        everything = b"".join(file.read_bytes() for file in path.parent.iterdir())
        assert [name for name in gone if name[:20].encode() in everything] == []
        assert live.data.n_users == len(names) - len(gone)


def test_an_erasure_that_a_crash_cut_short_is_finished(live, path, tmp_path):
    live.add([("secret-id", "a", 5)])
    live.forget("secret-id")
    (crashed := tmp_path / "crashed").mkdir()
    for ending in ("", "-wal"):
        shutil.copy(f"{path}{ending}", crashed / f"shop.db{ending}")
    assert files_with("secret-id", crashed)
    with nk.open(crashed / "shop.db") as again:
        again.refresh()
        assert files_with("secret-id", crashed) == []


def test_concurrent_writers_lose_nothing(live):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: live.add([(f"u{n % 9}", f"i{n}", 3)]), range(300)))
    live.refresh()
    assert len(live.data) == len(live.interactions()) == 300 + len(ROWS)


def test_a_second_writer_is_refused_and_a_reader_follows(live, path):
    with pytest.raises(StoreError, match="already open for writing"):
        nk.open(path)
    with nk.open(path, read_only=True) as reader:
        with pytest.raises(ReadOnlyError):
            reader.forget("ann")
        live.add([("dee", "a", 5)])
        assert reader.refresh() == 2 and "dee" in reader.model.data.users
    live.close()
    with pytest.raises(StoreError, match="closed"):
        live.add(ROWS)


def test_a_full_database_loses_nothing_and_recovers(live):
    limit = live._store.editor.connection.execute
    limit("PRAGMA max_page_count = 1")
    rows = [(f"user {n}", "a", 3, 1.7e9) for n in range(2000)]
    with pytest.raises(DiskFullError):
        live.add(rows)
    assert len(live.interactions()) == len(ROWS) and not live.profile.timed
    limit("PRAGMA max_page_count = 100000")
    assert live.add(rows) == 2000
    assert live.interactions()["user"].null_count() == 0


def test_settings_can_be_changed(live, path):
    with pytest.raises(nk.NearkinError, match="needs times"):
        live.configure(nk.UserKNN(half_life=3))
    with pytest.raises(nk.NearkinError, match="must cover"):
        live.configure(scale=(0, 3))
    live.configure(nk.ItemKNN(k=7), scale=(0, 10))
    live.add([("ann", "a", 10)])
    live.close()
    with pytest.raises(nk.NearkinError, match="scale is 0 to 10"):
        nk.open(path, scale=(1, 5))
    with nk.open(path) as again:
        assert again.model.spec() == {"model": "item", "k": 7}


def test_other_files_are_refused_and_left_alone(tmp_path):
    text, other = tmp_path / "ratings.csv", tmp_path / "other.db"
    text.write_text("user,item\n1,2\n")
    with closing(sqlite3.connect(other)) as connection:
        connection.execute("CREATE TABLE mine (x)")
    before = {file: file.read_bytes() for file in (text, other)}
    for file in before:
        with pytest.raises(StoreError, match="not a Nearkin store"):
            nk.open(file, scale=(1, 5))
    with pytest.raises(StoreError, match="no store"):
        nk.open(tmp_path / "typo.db")
    for unusable in (tmp_path, tmp_path / "no" / "shop.db"):
        with pytest.raises(StoreError):
            nk.open(unusable, kind="events")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert (is_store(text), is_store(other)) == (False, True)


def test_a_store_of_schema_1_opens_and_a_newer_one_is_refused(path):
    shutil.copy(Path(__file__).parent / "schema-1.db", path)
    with nk.open(path) as live:
        assert live.model.spec() == {"model": "item", "k": 5}
        assert live.interactions("ann").select("item", "quantity", "basket").rows() == [
            ("tea", 2.0, "order-1"),
            ("milk", 1.0, "order-1"),
        ]
        assert live.recommend("bob")[0].title == "Milk"
        assert live.add([{"user": "bob", "item": "tea", "id": "event-1"}]) == 0
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer release"):
        nk.open(path)
