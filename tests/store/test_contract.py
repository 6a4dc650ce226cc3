"""What a store promises, on SQLite and on PostgreSQL alike."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import polars as pl
import pytest

import nearkin as nk
from nearkin.errors import QuestionError
from nearkin.live import ConflictError, ReadOnlyError, RowError, StoreError

T = 1.7e9


@pytest.fixture
def opened(location):
    lives = []

    def open(**options):
        lives.append(nk.open(location, **{"refresh_every": None} | options))
        return lives[-1]

    yield open
    for live in lives:
        live.close()


@pytest.fixture
def till(opened):
    return opened(kind="events", model=nk.Popular())


@pytest.fixture
def films(opened):
    return opened(scale=(1, 5), model=nk.Popular())


@pytest.fixture
def imported(tmp_path):
    def run(live, text, name="data.csv", **options):
        (tmp_path / name).write_text(text.replace(" ", "\n"))
        mode = options.pop("mode", None)
        return live.import_rows(live.read(tmp_path / name, **options), mode=mode, name=name)

    return run


def rows(live, *columns, user=None):
    return live.interactions(user).select(columns or ("user", "item")).rows()


def test_a_retried_id_counts_once(till, opened):
    event = {"user": "ann", "item": "a", "quantity": 2, "basket": "b1", "id": "e1"}
    till.add([("bob", "a", 1, T)])
    assert till.add([event, event]) == 1
    other = opened()
    assert other.add([event]) == other.add(pl.DataFrame([event])) == 0
    with pytest.raises(ConflictError):
        other.add([("cy", "a"), event | {"quantity": 3}])
    assert rows(other, "quantity") == [(1,), (2,)]
    other.remove("ann", "a")
    assert till.add([event]) == 0


def test_a_table_keeps_its_ids_and_is_stored_whole_or_not_at_all(films):
    table = pl.DataFrame({"userId": [1, 2], "movieId": [7, 7], "rating": [4, None], "id": [8, 9]})
    for given in table, table.to_pandas(), table.to_arrow():
        with pytest.raises(RowError) as refusal:
            films.add(given)
        assert (refusal.value.row, refusal.value.field) == (1, "rating")
    assert films.add(table.fill_null(3).to_pandas()) == 2
    films.add([(1, 7, 1)])
    assert films.add(table.fill_null(3)) == 0
    assert rows(films, "user", "rating") == [("2", 3), ("1", 1)]


def test_the_latest_rating_wins_but_one_dated_ahead_blocks_none(films):
    films.add([("ann", "a", 2), ("ann", "b", 2)])
    assert "time" not in films.interactions() and films.add([("ann", "a", 2)]) == 0
    films.add([("ann", "a", 3, "2020-01-01"), ("ann", "b", 3, "2099-01-01")])
    assert films.add([("ann", "a", 4, "2001-01-01")]) == 0
    assert films.add([("ann", "b", 5, "2024-01-01")]) == 1
    films.add([("ann", "a", 1)])
    assert rows(films, "item", "rating") == [("b", 5), ("a", 1)]
    assert films.interactions()["time"][1].timestamp() == pytest.approx(time.time(), abs=600)


def test_no_time_is_now_and_a_blank_among_times_is_unknown(till):
    sale = {"user": "ann", "item": "a"}
    till.add([sale | {"time": 20240131}, sale | {"time": None}, sale])
    known, blank, now = till.interactions()["time"]
    assert (known, blank) == (datetime(2024, 1, 31, tzinfo=UTC), None)
    assert now.timestamp() == pytest.approx(time.time(), abs=600)


def test_event_types_guests_and_attributes_last(till, opened):
    till.add([("ann", "tea")])
    till.add([{"user": "ann", "item": "sofa", "event": "add_to_cart"}])
    till.add([{"item": item, "basket": f"order {n}"} for item in ("tea", "jam") for n in "123"])
    with pytest.raises(RowError, match="basket"):
        till.add([{"item": "tea"}])
    till.set_items([{"item": "tea", "price": 2.5, "brand": "Acme"}, {"item": "jam", "stock": 3}])
    with pytest.raises(nk.NearkinError, match="holds numbers"):
        till.set_items([{"item": "tea", "price": "dear"}])
    again = opened()
    assert rows(again, "item", "event", user="ann") == [("tea", "purchase"), ("sofa", "cart")]
    assert [entry.item for entry in again.buy_again("ann")] == ["tea"]
    assert [entry.item for entry in again.bought_together(["tea"])] == ["jam"]
    assert again.catalog.frame.equals(till.catalog.frame)
    assert again.catalog.entries(["tea"])[0]["price"] == 2.5


def test_one_line_is_removed_and_comes_back(till):
    till.add([("ann", "tea", 1, T), ("ann", "tea", -1, T + 1), ("bob", "tea", 1, T)])
    before = till.interactions(lines=True)
    line = before["line"][1]
    assert till.remove_line("bob", line) == 0
    assert [till.remove_line("ann", line) for _ in range(2)] == [1, 0]
    assert rows(till, "quantity", user="ann") == [(1,)]
    assert [till.restore_line("ann", line) for _ in range(2)] == [1, 0]
    assert till.interactions(lines=True).equals(before)


def test_undoing_a_removal_keeps_a_later_rating(films):
    films.add([("ann", "a", 2)])
    films.remove("ann", "a")
    films.add([("ann", "a", 5)])
    assert films.restore_line("ann", 1) == 0 and rows(films, "rating") == [(5,)]


def test_a_merge_moves_rows_and_later_writes(films):
    films.add(
        [("v1", "a", 1, T + 1), ("v1", "b", 1, T), ("ann", "a", 5, T), ("ann", "b", 5, T + 1)]
    )
    assert [films.merge("v1", "ann"), films.merge("v1", "ann"), films.merge("ann", "v1")] == [
        2,
        0,
        0,
    ]
    films.add([("v1", "c", 3, T), ("bob", "d", 3, T)])
    assert rows(films, "item", "rating", user="ann") == [("a", 1), ("b", 5), ("c", 3)]
    films.refresh()
    assert list(films.data.log.users) == ["ann", "bob"]
    assert films.recommend("v1") == films.recommend("ann") != films.recommend("nobody")

    assert films.merge("v1", "bob") == 0  # Someone else signs in on that computer.
    films.add([("v1", "e", 3, T)])
    assert (len(rows(films, user="ann")), len(rows(films, user="bob"))) == (3, 2)


@pytest.mark.parametrize("named", ["visitor", "ann"])
def test_erasure_covers_both_ids_and_sticks(till, opened, imported, named):
    old = f"user,item,time visitor,tea,{T} ann,jam,{T} ann,tea,4070908800 bob,tea,{T}"
    imported(till, old)
    event = {"user": "ann", "item": "egg", "id": "e1"}
    till.add([event])
    till.merge("visitor", "ann")
    assert imported(till, old).rows == 0
    assert till.forget(named) == 4

    again = opened()
    assert imported(again, old).dropped == 3
    assert imported(again, "user,item ann,tea", "untimed.csv").dropped == 1
    retried = again.start_add([event, ("visitor", "tea", 1, T)]).result()
    assert (retried.rows, retried.dropped, again.status().dropped_rows) == (0, 2, 6)
    again.merge("visitor", "ann")
    assert rows(again) == [("bob", "tea")]
    assert again.add([("ann", "pie"), ("visitor", "pie", 1, time.time() + 5)]) == 2
    assert rows(again)[1:] == [("ann", "pie"), ("visitor", "pie")]


def test_an_erasure_that_comes_before_the_rows_holds(till):
    assert till.forget("ann") == 0
    assert till.add([("ann", "tea", 1, T)]) == 0


def test_identical_lines_all_count_and_a_second_import_adds_nothing(till, imported):
    text = "user,item,time,order ann,a,1700000000,1 ann,a,1700000000,1 ,a,1700000001,2 bob,b,,3"
    assert [imported(till, text).rows for _ in range(2)] == [4, 0]
    assert imported(till, f"{text} ann,a,1700000000,1")[:3] == (1, 0, 4)
    shuffled = "user,item,time,order bob,b,,3 cy,b,1700000005,4 ,a,1700000001,2 ann,a,1700000000,1"
    assert imported(till, shuffled, "other.csv")[:3] == (1, 0, 3)


def test_a_blank_time_in_a_file_is_the_oldest_and_needs_no_question(films, imported):
    imported(films, f"user,item,rating,time ann,a,5,{T} bob,a,1,")
    assert imported(films, f"user,item,rating,time bob,a,1, ann,a,1, cy,a,3,{T}").rows == 2
    assert rows(films, "user", "rating") == [("ann", 5), ("bob", 1), ("cy", 3)]


def test_baskets_without_users_join_no_customer_and_no_other_file(till, imported):
    till.add([(1, "sofa")])
    imported(till, "order,item 1,tea 1,jam")
    for day, text in enumerate(["tea,egg jam,pie", "pie,egg tea,jam", "pie,egg tea,jam"]):
        imported(till, text, f"{day}.csv", layout="baskets")
    till.add(pl.DataFrame({"basket": [9, 9], "item": ["tea", "pie"]}))
    sizes = till.interactions().group_by("user", maintain_order=True).len()
    assert sizes["len"].to_list() == [1, *[2] * 6] and sizes["user"][-1] is None


def test_a_file_of_returns_alone_is_imported(till, imported):
    imported(till, "user,item,quantity ann,tea,2 bob,tea,1")
    assert imported(till, "user,item,quantity ann,tea,-2", "returns.csv").rows == 1
    till.refresh()
    assert list(till.data.users) == ["bob"]


def test_nightly_dumps_of_ratings_leave_the_last(films, imported):
    for rating in 3, 5, 3:
        imported(films, f"user,item,rating ann,a,{rating} bob,a,4")
        assert sorted(rows(films, "user", "rating")) == [("ann", rating), ("bob", 4)]


def test_a_second_import_undoes_no_later_write(films, imported):
    text = "user,item,rating ann,a,2 ann,a,3 ann,b,4 bob,a,5"
    imported(films, text)
    films.add([("ann", "a", 1)])
    films.remove("bob", "a")
    assert imported(films, text).rows == 0
    assert rows(films, "item", "rating") == [("b", 4), ("a", 1)]


@pytest.mark.parametrize("tuesday", ["ann,tea", "ann,tea bob,jam", "ann,tea bob,jam cy,egg"])
def test_untimed_events_that_overlap_are_asked_about(till, imported, tuesday):
    imported(till, "user,item ann,tea bob,jam", "monday.csv")
    with pytest.raises(QuestionError) as question:
        imported(till, f"user,item {tuesday}", "tuesday.csv")
    assert question.value.options == {"mode": ["add", "replace"]} and len(rows(till)) == 2
    added = imported(till, f"user,item {tuesday}", "tuesday.csv", mode="add")
    assert added.rows == len(tuesday.split())
    assert imported(till, "user,item ann,tea bob,jam", "monday.csv").rows == 0


def test_an_untimed_file_that_grows_or_shares_nothing_needs_no_question(till, imported):
    imported(till, "user,item ann,tea bob,jam")
    assert imported(till, "user,item ann,tea bob,jam ann,tea").rows == 1
    assert imported(till, "user,item ann,jam", "other.csv").rows == 1


def test_a_full_export_replaces_earlier_imports_but_no_live_write(till, imported):
    imported(till, "user,item,quantity ann,tea,3 bob,jam,1 cy,egg,1")
    till.add([("dee", "pie")])
    later = "user,item,quantity bob,jam,1 ann,tea,5"
    with pytest.raises(QuestionError):
        imported(till, later)
    outcome = imported(till, later, mode="replace")
    assert (outcome.rows, outcome.repeated, outcome.removed) == (1, 1, 2)
    assert rows(till, "user", "quantity") == [("bob", 1), ("dee", 1), ("ann", 5)]


def test_replacing_brings_back_a_rating_that_a_deleted_one_had_replaced(films, imported):
    first = "user,item,rating,time ann,a,2,1700000000"
    imported(films, f"{first} ann,a,5,1700000001")
    imported(films, first, mode="replace")
    assert rows(films, "rating") == [(2,)]


def test_an_untimed_file_is_stamped_once(till, imported):
    till.add([("ann", "a", 1, T)])
    assert [imported(till, "user,item bob,a").rows for _ in range(2)] == [1, 0]
    assert till.interactions()["time"].null_count() == 0


def test_an_import_changes_the_availability_that_it_states(till, imported, tmp_path):
    till.set_items([{"item": item, "available": False} for item in ("tea", "jam")])
    items = tmp_path / "items.csv"
    for text in (
        "item,title\ntea,Tea\njam,Jam",
        "item,available\ntea,yes",
        "item,available\negg,no\njam,",
    ):
        items.write_text(text)
        imported(till, "user,item ann,tea", items=items)
    found = till.catalog.frame.select("item", "available").rows()
    assert found == [("tea", True), ("jam", False), ("egg", False)]


def test_an_empty_store_can_take_the_kind_of_its_first_import(till):
    till.import_rows(nk.read([("ann", "a", 8), ("ann", "b", 0)]), adopt=True)
    assert (till.refresh(), till.kind, till.data.scale) == (till.seen_version, "ratings", (0, 8))
    with pytest.raises(nk.NearkinError, match="holds ratings"):
        till.import_rows(nk.read([("ann", "a")]), adopt=True)


def test_a_replica_sees_every_kind_of_write_without_a_refresh(opened):
    one = opened(kind="events")
    one.add([(user, item) for user in ("ann", "bob", "cy") for item in ("a", "b", user)])
    one.set_items({"item": f"item {n}", "title": "Old", "price": n} for n in range(700))
    two = opened(read_only=True)
    one.add([("visitor", "a")])
    one.merge("visitor", "dee")
    one.forget("cy")
    one.set_items([{"item": "bob", "available": False}, {"item": "item 3", "title": "", "new": 1}])
    two.wait_for(one.seen_version)
    assert two.version < two.seen_version == one.seen_version
    assert two.catalog.frame.equals(one.catalog.frame)
    assert two.recommend("dee") == two.recommend(history=["a"])
    assert "bob" not in [entry.item for entry in two.recommend("ann")]
    assert [near.id for near in two.similar_users("ann")] == ["bob"]
    before = two.catalog
    two.wait_for(one.start_set_items([{"item": "item 600", "price": 1}]).result().version)
    assert two.catalog.describes_as(before) and two.catalog.frame.equals(one.catalog.frame)
    with pytest.raises(nk.NearkinError, match="no version"):
        two.wait_for(99)
    with pytest.raises(ReadOnlyError):
        two.forget("ann")


def test_replicas_that_start_and_write_together_lose_nothing_and_count_nothing_twice(opened):
    barrier = threading.Barrier(3)

    def replica(number):
        barrier.wait()
        live = opened(kind="events", model=nk.Popular())
        sales = ({"user": f"u{n % 7}", "item": f"i{n}", "id": n} for n in range(300))
        return live, sum(write.result().rows for write in [live.start_add([s]) for s in sales])

    with ThreadPoolExecutor(3) as pool:
        lives, counts = zip(*pool.map(replica, range(3)), strict=True)
    assert sum(counts) == 300
    for live in lives:
        live.refresh()
        assert len(live.data) == len(live.interactions()) == 300


def test_a_closed_or_absent_store_says_so(opened):
    with pytest.raises(StoreError, match="no store"):
        opened()
    live = opened(kind="events")
    live.close()
    with pytest.raises(StoreError, match="closed"):
        live.add([("ann", "a")])
