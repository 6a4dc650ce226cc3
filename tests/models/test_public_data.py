"""The default model's lists on real data, as a shop or a visitor would meet them."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import nearkin as nk

TOY_STORY, LION_KING, NEMO = 1, 364, 6377
FELLOWSHIP, SEQUELS, MATRIX = 4993, {5952, 7153}, 2571


def share_kept(before, after, users=None):
    users = before.data.users.series[:600] if users is None else users
    old, new = (each.recommend_many(users).select("user", "item") for each in (before, after))
    return len(old.join(new, ["user", "item"])) / len(old)


def rows_of(data):
    return data.log.to_frame().rename({"value": "rating" if data.scale else "quantity"})


@pytest.fixture(scope="module")
def films(public_data):
    folder = public_data / "movielens-small"
    return nk.fit(nk.read(folder / "ratings.csv", items=folder / "movies.csv"))


@pytest.fixture(scope="module")
def orders(public_data):
    return nk.read(public_data / "online-retail" / "orders.csv.gz")


@pytest.fixture(scope="module")
def spring(orders):
    return nk.fit(rows_of(orders.until(datetime(2011, 4, 1, tzinfo=UTC).timestamp())))


def test_three_childrens_films_bring_childrens_films(films):
    found = films.recommend(history=[TOY_STORY, LION_KING, NEMO])
    for_children = films.items.in_category("Children")
    assert sum(for_children[films.items.code(each.item)] for each in found) >= 6


def test_one_star_keeps_the_sequels_away_and_five_weigh_more_than_three(films):
    def listed(history):
        return {int(each.item) for each in films.recommend(history=history)}

    assert listed({FELLOWSHIP: 5, MATRIX: 5}) >= SEQUELS
    assert not SEQUELS & listed({FELLOWSHIP: 1, MATRIX: 5})
    for stars in 1, 2, 2.5:
        assert not SEQUELS & listed({FELLOWSHIP: stars})
    three, five = (films.explain(item=5952, history={FELLOWSHIP: r, TOY_STORY: 5}) for r in (3, 5))
    assert five.ranking.total > three.ranking.total


def test_one_busy_user_does_not_take_over_the_strangers_list(films):
    rows = rows_of(films.data)
    burst = rows.unique("item", maintain_order=True).sample(120, seed=0)
    burst = burst.with_columns(
        user=pl.lit("busy"), rating=5.0, time=pl.lit(rows["time"].max() + timedelta(days=30))
    )
    after = nk.fit(pl.concat([rows, burst], how="vertical_relaxed"))
    assert share_kept(films, after, ["stranger"]) >= 0.8


def test_a_holiday_does_not_age_the_data(orders):
    times = datetime(2011, 1, 4, tzinfo=UTC), datetime(2011, 1, 4, 10, 39, tzinfo=UTC)
    before, after = (nk.fit(orders.until(time.timestamp())) for time in times)
    assert len(after.data.log) > len(before.data.log)
    assert share_kept(before, after) >= 0.7


@pytest.mark.parametrize("customers", [1, 30], ids=["one late customer", "a month-old export"])
def test_a_few_rows_after_a_quiet_month_do_not_take_over(spring, customers):
    rows = rows_of(spring.data)
    late = (
        rows.filter(pl.col("quantity") > 0).unique("item", maintain_order=True).sample(300, seed=0)
    )
    late = late.with_columns(
        user=pl.format("late {}", pl.int_range(300) % customers),
        time=pl.lit(rows["time"].max() + timedelta(days=30)),
        basket=None,
    )
    assert share_kept(spring, nk.fit(pl.concat([rows, late], how="vertical_relaxed"))) >= 0.8
