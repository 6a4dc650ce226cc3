"""What is special to a store in a file: erasure on disk, damage, a full disk and old schemas."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import nearkin as nk
from nearkin.live import DamagedError, DiskFullError, StoreError, import_file, is_store
from nearkin.store.database import Tables
from nearkin.store.store import Store
from nearkin.store.views import tables_of

SCHEMA_1 = Path(__file__).parents[1] / "live" / "schema-1.db"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.db"


@pytest.fixture
def live(path):
    with nk.open(path, kind="events", model=nk.Popular(), refresh_every=None) as live:
        yield live


def all_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir() if file.is_file())


def stored(path):
    with Store(path, read_only=True) as store:
        return pl.concat(tables_of(store.contents))


def test_a_forgotten_id_is_in_no_file(live, tmp_path):
    names = [f"person-{random.Random(n).getrandbits(64):x}" * (1 + n % 40) for n in range(900)]
    for start in range(0, len(names), 30):
        live.add(
            {"user": name, "item": "a", "basket": f"{name}/1", "id": f"{name}/1/1"}
            for name in names[start : start + 30]
        )
    live.merge(names[1], names[0])
    gone = [names[1], *names[::7]]
    assert all(name[:20].encode() in all_bytes(tmp_path) for name in gone[:3])
    assert sum(map(live.forget, gone[1:])) == len(gone)
    live.refresh()
    everything = all_bytes(tmp_path)
    assert [name for name in gone if name[:20].encode() in everything] == []
    assert live.data.n_users == len(names) - len(gone)


def test_an_erasure_that_a_crash_cut_short_is_finished(live, path, tmp_path):
    live.add([("secret-id", "a")])
    live.forget("secret-id")
    (crashed := tmp_path / "crashed").mkdir()
    for ending in ("", "-wal"):
        shutil.copy(f"{path}{ending}", crashed / f"shop.db{ending}")
    assert b"secret-id" in all_bytes(crashed)
    with nk.open(crashed / "shop.db") as again:
        again.refresh()
        assert b"secret-id" not in all_bytes(crashed)


def test_an_erasure_waits_for_a_long_reader_and_writes_do_not(live, path):
    live.add([("secret-id", "a")])
    with closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM nearkin_head")
        live.forget("secret-id")
        live.refresh()
        assert live.status().erasing and live.add([("bob", "a")]) == 1
    live.refresh()
    assert not live.status().erasing and b"secret-id" not in all_bytes(path.parent)


def test_a_full_disk_loses_nothing_shows_in_the_status_and_recovers(live):
    live.add([("ann", "a")])
    limit = live._store._database._writer.execute
    limit("PRAGMA max_page_count = 1")
    rows = [(f"user {n}", "a", 3, 1.7e9) for n in range(2000)]
    with pytest.raises(DiskFullError):
        live.add(rows)
    live._keep_up()
    assert live.status().write_error == "The disk is full."
    assert len(live.interactions()) == 1 and not live.profile.timed and not live.knows("user 1")
    limit("PRAGMA max_page_count = 100000")
    live._keep_up()
    assert live.status().write_error is None
    assert live.add(rows) == 2000 and len(live.interactions("user 1")) == 1


def test_a_store_that_is_taken_away_acknowledges_no_write(live, path):
    path.rename(path.with_name("moved.db"))
    with pytest.raises(StoreError, match="moved"):
        live.add([("ann", "a")])


def test_damage_is_found_or_changes_nothing(path):
    import_file(nk.synthetic(40, 30, 600), path)
    good, right, found, rng = path.read_bytes(), stored(path), 0, random.Random(0)
    places = [*rng.sample(range(100), 20), *rng.sample(range(3400, 4096), 60)]
    for place in *places, *rng.sample(range(len(good)), 120):
        path.write_bytes(good[:place] + bytes([good[place] ^ 0x55]) + good[place + 1 :])
        try:
            assert stored(path).equals(right)
        except StoreError:
            found += 1
    assert found > 40
    path.write_bytes(good[: len(good) // 2])
    with pytest.raises(DamagedError, match="nearkin restore"):
        nk.open(path)


def test_a_store_in_a_read_only_folder_is_read(path, monkeypatch):
    import_file([("ann", "a")], path)
    Path(f"{path}-lock").unlink()
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write anywhere.
    with nk.open(path, read_only=True, refresh_every=None) as live:
        assert len(live.interactions()) == 1
        assert list(path.parent.iterdir()) == [path]


def test_an_old_sqlite_is_refused(path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(StoreError, match="needs SQLite"):
        nk.open(path, kind="events")


def test_other_files_are_refused_and_left_alone(tmp_path):
    text, other = tmp_path / "ratings.csv", tmp_path / "other.db"
    text.write_text("user,item\n1,2\n")
    with closing(sqlite3.connect(other)) as connection:
        connection.execute("CREATE TABLE mine (x)")
    before = {file: file.read_bytes() for file in (text, other)}
    for file in before:
        with pytest.raises(StoreError, match="not a Nearkin store"):
            nk.open(file, scale=(1, 5))
    for unusable in (tmp_path, tmp_path / "no" / "shop.db", "mysql://ann:secret@127.0.0.1/shop"):
        with pytest.raises(StoreError) as refusal:
            nk.open(unusable, kind="events")
        assert "secret" not in str(refusal.value)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert (is_store(text), is_store(other)) == (False, True)


@pytest.mark.parametrize("read_only", [True, False])
def test_a_store_of_schema_1_opens_whole(path, read_only):
    shutil.copy(SCHEMA_1, path)
    with nk.open(path, read_only=read_only) as live:
        assert live.model.spec() == {"model": "item", "k": 5}
        assert live.interactions("ann").select("item", "quantity", "basket").rows() == [
            ("tea", 2.0, "order-1"),
            ("milk", 1.0, "order-1"),
        ]
        assert live.recommend("bob")[0].title == "Milk"
        assert read_only or live.add([{"user": "bob", "item": "tea", "id": "event-1"}]) == 0
    assert (path.read_bytes() == SCHEMA_1.read_bytes()) == read_only


def test_writers_that_start_together_migrate_once(path):
    shutil.copy(SCHEMA_1, path)
    with ThreadPoolExecutor(4) as pool:
        stores = list(pool.map(Store, [path] * 4))
    assert len({store.contents.profile.key for store in stores}) == 1
    for store in stores:
        store.close()


def test_a_migration_that_is_killed_leaves_the_old_store(path):
    shutil.copy(SCHEMA_1, path)
    before = stored(path)
    script = f"""if True:
        import os
        from {Tables.__module__} import Tables
        from {Store.__module__} import Store
        put = Tables.put
        Tables.put = lambda self, *whole: (put(self, *whole), os._exit(9))
        Store({str(path)!r})"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)
    Store(path).close()
    assert stored(path).equals(before)


def test_a_store_that_0_1_is_writing_or_a_newer_release_made_is_refused(path):
    shutil.copy(SCHEMA_1, path)
    with closing(sqlite3.connect(f"{path}-lock", isolation_level=None)) as old_writer:
        old_writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StoreError, match="in use"):
            Store(path)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="newer release"):
        Store(path)


def test_processes_that_are_killed_while_writing_lose_no_acknowledged_row(path):
    script = """if True:
        import itertools, sys
        from nearkin.store.checking import addition
        from nearkin.store.profile import Profile
        from nearkin.store.store import Store
        store = Store(sys.argv[1], new=lambda: Profile.new("events", None))
        for n in itertools.count():
            store.write(addition([(sys.argv[2], n)], store.contents.profile))
            print(n, flush=True)"""
    writers = {
        name: subprocess.Popen([sys.executable, "-c", script, path, name], stdout=subprocess.PIPE)
        for name in ("ann", "bob")
    }
    acknowledged = {}
    for name, writer in writers.items():
        with writer:
            assert all(writer.stdout.readline() for _ in range(100))
            writer.kill()
            acknowledged[name] = 100 + len(writer.stdout.readlines())
    for name, count in acknowledged.items():
        items = stored(path).filter(user=name)["item"].cast(int).to_list()
        assert items in (list(range(count)), list(range(count + 1)))
