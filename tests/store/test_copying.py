"""Backups, restores and moves, and that no output takes a store's place."""

import shutil
import stat
from pathlib import Path

import pytest

import nearkin as nk
from nearkin.cli import main
from nearkin.live import import_file
from nearkin.store.store import Store
from nearkin.store.writes import ClaimLearning

ROWS = [("ann", "a", 5), ("bob", "a", 4), ("bob", "b", 3)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words):
    return main([part for word in words for part in (word.split() if word[0] != "/" else [word])])


def opened(location, **options):
    return nk.open(location, model=nk.Popular(), refresh_every=None, **options)


def users(location):
    with opened(location, read_only=True) as live:
        return live.interactions()["user"].to_list()


def test_no_output_replaces_a_store_or_its_log():
    model = nk.Popular().fit(ROWS)
    with opened("shop.db", scale=(1, 5)) as live:
        live.add(ROWS)
        Path("link.csv").symlink_to("shop.db")
        for name in "shop.db", "shop.db-wal", "shop.db-lock", "link.csv":
            with pytest.raises(nk.NearkinError, match="store"):
                model.save(name)
            with pytest.raises(nk.NearkinError, match="store"):
                nk.export(live.interactions(), name, "csv")
            assert run(f"backup --store shop.db --output {name}") == 2
    assert run("fit shop.db --output shop.db") == run("export --store shop.db -o link.csv") == 2
    assert len(users("shop.db")) == 3


def test_a_backup_replaces_only_an_unused_backup_of_the_same_store():
    for name in "shop.db", "other.db":
        import_file(ROWS, name)
    Path("shop.db").chmod(0o600)
    Path("notes.txt").write_text("mine")
    assert run("backup --store other.db --output others.db") == 0
    for name in "other.db", "others.db", "notes.txt", "shop.db":
        assert run(f"backup --store shop.db --output {name}") == 2
    with opened("shop.db") as live:
        for user in "cy", "dee":
            live.add([(user, "a", 1)])
            live.back_up("copy.db")
            assert users("copy.db")[-1] == user
    assert [file.name for file in Path().glob("[c.]*")] == ["copy.db"]
    assert stat.S_IMODE(Path("copy.db").stat().st_mode) == 0o600
    with Store("copy.db") as unchanged:
        unchanged.write(ClaimLearning(None, 1.0))
    assert run("backup --store shop.db --output copy.db") == 0
    with opened("copy.db") as live:
        live.add([("only here", "a", 1)])
    assert run("backup --store shop.db --output copy.db") == 2


def test_damage_reaches_neither_a_backup_nor_a_restored_store(capsys):
    import_file(ROWS, "shop.db")
    assert run("backup --store shop.db --output copy.db") == 0
    good = Path("copy.db").read_bytes()
    Path("shop.db").write_bytes(Path("shop.db").read_bytes().replace(b'"bob"', b'"rob"'))
    assert run("backup --store shop.db --output copy.db") == 2
    assert run("restore shop.db --store copy.db") == 2
    assert "damaged" in capsys.readouterr().err and Path("copy.db").read_bytes() == good
    assert run("restore copy.db --store shop.db") == 0
    assert users("shop.db") == ["ann", "bob", "bob"]
    assert run("backup --store shop.db --output copy.db") == 0


def test_a_restore_refuses_a_store_in_use_and_ignores_a_stale_log():
    with opened("shop.db", scale=(1, 5)) as live:
        live.add(ROWS)
        live.back_up("copy.db")
        live.add([("cy", "a", 1)])
        assert run("restore copy.db --store shop.db") == 2
        for ending in "", "-wal":
            shutil.copy(f"shop.db{ending}", f"crashed.db{ending}")
        shutil.copy("shop.db-wal", "lost.db-wal")
    for name in "crashed.db", "lost.db":
        assert run(f"restore copy.db --store {name}") == 0
        assert users(name) == ["ann", "bob", "bob"]
    assert users("crashed.db.before-restore-1")[-1] == "cy"


def test_a_restore_brings_back_no_erased_person(location):
    with opened(location, scale=(1, 5)) as live:
        live.add(ROWS)
        live.back_up("copy.db")
        live.forget("bob")
    assert run("restore copy.db --replace --store", location) == 0
    with opened(location) as live:
        assert live.add([("bob", "a", 4, 1.7e9)]) == 0
    assert users(location) == ["ann"]


def test_a_running_replica_follows_a_restore(postgres_url):
    with opened(postgres_url, scale=(1, 5)) as live:
        live.add(ROWS)
        live.back_up("copy.db")
        live.add([("cy", "c", 1)])
        live.refresh()
        assert run("restore copy.db --replace --store", postgres_url) == 0
        live.add([("dee", "a", 1), ("cy", "a", 1)])
        live.refresh()
        assert list(live.data.items) == ["a", "b"]
    assert users(postgres_url) == ["ann", "bob", "bob", "dee", "cy"]


def test_a_store_moves_to_postgres_and_back_with_all_that_it_knows(postgres_url):
    sale = {"user": "ann", "item": "a", "event": "view", "basket": "1", "id": "e1"}
    with opened("shop.db", kind="events") as live:
        live.add([sale, ("bob", "a", 1, 1.7e9)])
        live.set_items([{"item": "a", "price": 2}])
        live.merge("visitor", "ann")
        live.forget("bob")
    assert run("copy shop.db", postgres_url) == run("copy", postgres_url, "back.db") == 0
    assert run("copy shop.db back.db") == 2
    for location in postgres_url, "back.db":
        with opened(location) as moved:
            assert moved.add([sale, ("bob", "a", 1, 1.7e9), ("visitor", "b")]) == 1
            assert moved.interactions("ann")["event"].to_list() == ["view", "purchase"]
            assert moved.catalog.frame.equals(live.catalog.frame)
