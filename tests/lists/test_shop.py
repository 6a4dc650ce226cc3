from datetime import date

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


def sales(*spells, catalog=None):
    """A model of (item, buyers, first day, last day), where everyone buys once, at an even pace."""
    lines = [
        (f"{item}{at}", item, 1.7e9 + (first + (last - first) * at / buyers) * DAY)
        for item, buyers, first, last in spells
        for at in range(buyers)
    ]
    return nk.fit(
        nk.read(pl.DataFrame(lines, ["user", "item", "time"], orient="row"), items=catalog)
    )


def listed(results):
    return [entry[0] for entry in results]


def test_a_small_basket_says_more_than_a_huge_one():
    lines = [(f"u{at}", item, f"s{at}") for at in range(2) for item in ("tea", "cup")]
    lines += [
        (f"v{at}", item, f"h{at}") for at in range(3) for item in ("tea", *map(str, range(150)))
    ]
    lines += [(f"w{at}", "cup", f"c{at}") for at in range(2)]
    model = nk.fit(pl.DataFrame(lines, ["user", "item", "basket"], orient="row"))
    assert listed(model.bought_together("tea", 1)) == ["cup"]


def test_min_people_counts_people_and_not_their_baskets():
    lines = [("kim", item, f"k{at}") for at in range(9) for item in ("tea", "gin")]
    lines += [(user, item, user) for user in "abc" for item in ("tea", "cup")]
    lines += [(user, "gin", user) for user in "xyz"]
    model = nk.fit(pl.DataFrame(lines, ["user", "item", "basket"], orient="row"))
    for ask in (
        model.bought_together,
        model.similar_items,
        nk.ItemKNN().fit(model.data).similar_items,
    ):
        assert listed(ask("tea")) == ["cup", "gin"]
        assert listed(ask("tea", min_people=3)) == ["cup"]
        assert listed(ask("tea", min_people=4)) == []


def test_only_purchases_feed_buy_again_and_baskets():
    lines = [
        (user, item, event, user)
        for user in "ab"
        for item, event in (
            ("tea", "purchase"),
            ("cup", "purchase"),
            ("sofa", "cart"),
            ("rug", "view"),
        )
    ]
    lines += [("a", "cup", "refund", "r"), ("a", "tea", "view", "a"), ("a", "tea", "view", "a")]
    model = nk.fit(pl.DataFrame(lines, ["user", "item", "event", "basket"], orient="row"))
    assert listed(model.buy_again("a")) == ["tea"]
    assert model.buy_again("a")[0] in model.buy_again("b")
    history = [{"item": item, "event": event} for user, item, event, _ in lines if user == "a"]
    assert model.buy_again(history=history) == model.buy_again("a")
    assert listed(model.bought_together("tea")) == ["cup"]
    assert set(listed(model.similar_items("tea"))) == {"cup", "sofa", "rug"}


def test_retailrockets_buy_again_holds_only_purchases(public_data):
    events = pl.read_parquet(public_data / "retailrocket" / "events.parquet")
    lists = nk.Popular().fit(events).buy_again_many(n=10_000)
    bought = events.filter(event="transaction")
    assert set(lists["user", "item"].rows()) == set(bought["user", "item"].rows())


def test_trending_is_what_rises_and_no_customer_carries_it():
    model = sales(("steady", 400, 0, 100), ("over", 300, 0, 50), ("rising", 40, 92, 100))
    assert listed(model.trending()) == ["rising", "steady", "over"]
    rows = model.data.to_frame().select("user", "item", "time")
    spree = [("kim", f"odd{at % 30}", rows["time"].max()) for at in range(300)]
    later = nk.fit(pl.concat([rows, pl.DataFrame(spree, rows.schema, orient="row")]))
    assert listed(later.trending(2)) == ["rising", "steady"]
    assert listed(later.trending(min_people=3)) == ["rising", "steady", "over"]
    with pytest.raises(nk.NearkinError, match="needs times"):
        nk.fit(rows.drop("time")).trending()


def test_new_arrivals_by_the_catalogs_date_or_the_first_sale(shop):
    spells = ("old", 9, 0, 100), ("recent", 3, 80, 90), ("older", 3, 40, 100)
    catalog = pl.DataFrame({"item": ["unsold", "old", "last"]})
    assert listed(sales(*spells, catalog=catalog).new_arrivals(4)) == [
        "last", "unsold", "recent", "older"
    ]  # fmt: skip
    dated = catalog.with_columns(created_at=pl.Series([date(2020, 1, 1), date(2030, 1, 1), None]))
    assert listed(sales(*spells, catalog=dated).new_arrivals()) == [
        "last", "old", "recent", "older", "unsold"
    ]  # fmt: skip
    # Only guests have bought cake, which is no reason to call it brand new.
    described = shop.masked(catalog=shop.catalog.updated(pl.DataFrame({"item": ["pie", "cake"]})))
    assert listed(described.new_arrivals(3)) == ["pie", "cake", "hat"]
