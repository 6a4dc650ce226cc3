import polars as pl
import pytest

import nearkin as nk
from tests.models.samples import DAY, FIVE

COLUMNS = ["user", "item", "quantity", "day", "basket"]
LINES = [
    ("ann", "milk", 1, 100, "1"), ("ann", "milk", 1, 200, "2"), ("ann", "milk", 1, 300, "3"),
    ("ann", "tea", 50, 300, "3"), ("ann", "pot", 1, 1, "0"),
    ("ann", "hat", 1, 300, "3"), ("ann", "hat", -1, 301, "C4"),
    ("bob", "tea", 1, 290, "5"), ("bob", "milk", 1, 290, "5"), ("bob", "hat", 1, 290, "5"),
    (None, "tea", 1, 295, "6"), (None, "cake", 1, 295, "6"),
    (None, "tea", 1, 296, "7"), (None, "cake", 1, 296, "7"),
]  # fmt: skip


@pytest.fixture(scope="module")
def shop():
    frame = pl.DataFrame(LINES, COLUMNS, orient="row")
    return nk.fit(frame.with_columns(time=1.7e9 + pl.col("day") * DAY).drop("day"))


def test_buy_again_follows_habit_not_quantity_and_forgets_returns(shop):
    found = shop.buy_again("ann")
    assert [(each.item, each.source) for each in found] == [
        (item, "history") for item in ("milk", "tea", "pot")
    ]
    assert shop.buy_again("ann", exclude="milk", n=1) == found[1:2]
    assert shop.buy_again("stranger") == []
    assert shop.buy_again_many(["ann"])["score"].to_list() == [each.score for each in found]
    history = [(item, n, 1.7e9 + day * DAY) for user, item, n, day, _ in LINES if user == "ann"]
    assert shop.buy_again(history=history) == found


def test_bought_together_counts_baskets_and_guests(shop):
    # Baskets 3 and 5 have three items, the other five one or two. Each shares two with tea.
    small = 13 / (7 + 6 * 2**-0.75)
    large = small * 2**-0.75

    def score(shared, own):
        support = shared * (1 - 0.9 / 2)
        return shared / (own * 2 * (small + large)) ** 0.5 * support / (support + 20)

    expected = [
        ("cake", score(2 * small, 2 * small)),
        ("hat", score(2 * large, 2 * large)),
        ("milk", score(2 * large, 2 * (small + large))),
    ]
    found = shop.bought_together("tea")
    assert [each[:2] for each in found] == [(item, pytest.approx(s)) for item, s in expected]
    assert shop.bought_together_many(["tea"])["score"].to_list() == [each.score for each in found]
    assert shop.bought_together("tea", min_support=3) == []
    assert [each.item for each in shop.bought_together(["tea", "milk", "?"])] == ["cake", "hat"]
    assert shop.bought_together(["tea", "?"]).unknown_items == ("?",)


def test_without_baskets_an_order_is_one_user_at_one_time():
    rows = [(user, item, day) for user in "ab" for item, day in (("x", 1), ("y", 1), ("z", 2))]
    frame = pl.DataFrame(rows, ["user", "item", "time"], orient="row")
    timed = frame.with_columns(time=1.7e9 + pl.col("time") * DAY)
    assert [each.item for each in nk.fit(timed).bought_together("x")] == ["y"]
    assert [each.item for each in nk.fit(frame.drop("time")).bought_together("x")] == ["y", "z"]


def test_guests_count_for_popularity(shop):
    assert nk.Popular().fit(shop.data).recommend("stranger")[0][:2] == ("tea", 4)


@pytest.mark.parametrize("call", ["buy_again", "bought_together"])
def test_ratings_are_not_purchases(call):
    with pytest.raises(nk.NearkinError, match="needs purchases"):
        getattr(nk.fit(FIVE), call)("A")
