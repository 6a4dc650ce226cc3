import inspect
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import nearkin as nk
from nearkin.live import (
    Fixed,
    ReadOnlyError,
    Recommender,
    RowError,
)
from nearkin.live.fitter import Fitter
from tests.waiting import until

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
    fitting, release, fit = threading.Event(), threading.Event(), Fitter.refit

    def slow(*arguments, **options):
        fitting.set()
        release.wait()
        return fit(*arguments, **options)

    monkeypatch.setattr(Fitter, "refit", slow)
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
            patch.setattr(Fitter, "fit", lambda *_, **__: {}["ann"])
            live.add([("dee", "a", 5)])
            until(lambda: live.status().refresh_failures)
            assert (live.version, live.status().refresh_error) == (1, "KeyError")
            assert listed(live, "ann")[0] == "c"
        until(lambda: live.version == 2 and live.status().refresh_error is None)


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


def test_concurrent_writers_lose_nothing(live):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: live.add([(f"u{n % 9}", f"i{n}", 3)]), range(300)))
    live.refresh()
    assert len(live.data) == len(live.interactions()) == 300 + len(ROWS)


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


def test_every_query_of_a_model_is_asked_of_a_store_too():
    own = vars(nk.Model).items()
    queries = {name for name, value in own if inspect.isfunction(value) and name[0] != "_"}
    assert queries - {"finder", "warm"} <= set(dir(Recommender))


def test_a_list_tells_nothing_of_a_stored_history(live):
    live.add([("ann", "private", 5)])
    assert not live.recommend("ann").unknown_items
    assert live.recommend("ann", history=["private"]).unknown_items == ("private",)


def test_a_frozen_state_does_not_change(live):
    live.add([("ann", "d", 5)])
    frozen, before = live.frozen(), live.recommend("ann")
    live.forget("ann")
    live.refresh()
    assert frozen.recommend("ann") == before != live.recommend("ann")
    assert (frozen.version, frozen.seen_version, frozen.knows("ann")) == (1, 2, True)


def test_users_are_found_by_a_part_of_their_id(live):
    live.add([("anna", "a", 1)])
    assert live.search_users("ann").rows() == [("ann", 2), ("anna", 1)]
    assert Fixed(live.model).search_users("ann").rows() == [("ann", 2)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_after_a_fork_single_queries_work_and_the_rest_is_refused(live):
    live.add([("ann", "d", 5)])
    live.merge("visitor", "ann")
    wanted = live.recommend("ann")

    def child():
        assert live.recommend("visitor") == wanted and "forked" in live.status().database_error
        for call in live.refresh, live.interactions, live.recommend_many, lambda: live.add(ROWS):
            with pytest.raises(nk.NearkinError, match="forked"):
                call()
        live.close()

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0 and live.add([("dee", "a", 1)]) == 1


def test_a_fixed_model_follows_its_file_and_outlives_a_bad_one(tmp_path):
    file = tmp_path / "shop.nearkin"
    nk.Popular().fit(ROWS).save(file)
    with Fixed.watching(file, lambda: nk.load(file), every=0.01) as fixed:
        with pytest.raises(ReadOnlyError):
            fixed.add(ROWS)
        file.write_text("half a model")
        until(lambda: fixed.status().refresh_error)
        with pytest.raises(nk.NearkinError):
            fixed.refresh()
        assert (fixed.version, len(fixed.interactions("ann"))) == (0, 2)
        nk.Popular().fit(ROWS[2:]).save(file)
        until(lambda: fixed.version == 1 and fixed.status().refresh_error is None)
        assert not fixed.knows("ann")


@pytest.mark.parametrize("stock", [{"stock": 0}, {"in_stock": False}, {"inventory": "0"}])
def test_nothing_in_stock_is_not_listed(live, stock):
    live.set_items([{"item": "c"} | stock])
    assert "c" not in listed(live, "ann")


@pytest.mark.parametrize("name", ["availble", "Available", "titel", "category"])
def test_a_misspelled_column_is_not_taken_for_an_attribute(live, name):
    with pytest.raises(RowError, match="Did you mean"):
        live.set_items([{"item": "c", "subtitle": "x", name: False}])
