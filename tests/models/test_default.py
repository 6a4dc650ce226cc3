"""The default model, and time."""

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from tests.models.samples import DAY, catalog, two_tastes


def events(users, items, days):
    return pl.DataFrame({"user": users, "item": items, "time": 1.7e9 + np.asarray(days) * DAY})


def fashions(pace):
    """Everyone buys what came out lately."""
    random = np.random.default_rng(0)
    days = random.uniform(0, 300, 12_000)
    items = (days - random.exponential(6, len(days))).astype(int) + 100
    return events(random.integers(400, size=len(days)), items, days * pace)


def test_it_learns_tastes():
    model = nk.fit(two_tastes())
    assert all(int(each.item[1:]) % 2 == 0 for each in model.recommend("person0", n=5))
    assert model.predict("person0", "i38").value > 3.5 > 2.5 > model.predict("person0", "i39").value


def test_one_liked_item_is_enough_and_none_gives_popular_items():
    model = nk.fit(nk.read(two_tastes(), items=catalog()))
    found = model.recommend(history=["i3"], n=5)
    assert {(int(each.item[1:]) % 2, each.source) for each in found} == {(1, "neighbors")}
    assert "Title 3" in str(model.explain(item=found[0].item, history=["i3"]))
    assert {each.source for each in model.recommend("stranger")} == {"popular"}


def test_short_lists_are_padded_with_popular_items_after_the_votes():
    rows = [("u", "a"), ("v", "a"), ("v", "b"), ("w", "c"), ("x", "c"), ("x", "d")]
    found = [each[::2] for each in nk.fit(rows).recommend("u")]
    assert found == [("b", "neighbors"), ("c", "popular"), ("d", "popular")]


def test_it_leans_on_recency_where_recency_wins_at_any_pace():
    slow, fast = nk.fit(fashions(1)), nk.fit(fashions(0.1))
    assert slow.pinned().spec()["trend"] > 0
    assert min(each.item for each in slow.recommend(7, n=5)) > 380
    half_lives = [model.pinned().spec()["half_life"] for model in (slow, fast)]
    assert half_lives[0] == pytest.approx(10 * half_lives[1], rel=0.25)


def test_it_ignores_trends_where_times_say_nothing():
    data = nk.synthetic(1500, 800, 30_000, times=True)
    assert nk.fit(data).pinned().spec()["trend"] == 0


def test_a_large_catalog_lists_the_same_with_and_without_a_full_scan():
    data = nk.synthetic(3000, 60_000, 30_000, times=True)
    model = nk.fit(data, half_life=30, trend=1, prior=3, wide=False)
    quick, scanned = model.recommend_many(), model.recommend_many(only=list(data.items))
    assert set(quick["source"]) == {"neighbors", "popular"}
    assert quick.drop("score").equals(scanned.drop("score"))
    np.testing.assert_allclose(quick["score"], scanned["score"])


def test_a_vote_halves_with_each_half_life_and_never_vanishes():
    users, items = ["u", "v", "v", "v", "v"], ["a", "a", "new", "old", "ancient"]
    model = nk.UserKNN(half_life=7).fit(events(users, items, [9000, 9000, 9000, 8986, 0]))
    scores = [each.score for each in model.recommend("u")]
    assert scores == pytest.approx([0.5, 0.5 / 4, 0.5e-6])


def test_one_stray_date_changes_nothing():
    usual = fashions(1)
    stray = pl.concat([usual, events([0], [0], [20_000])])
    lists = [nk.Popular(half_life=7).fit(d).recommend("new", n=5) for d in (usual, stray)]
    assert [each.item for each in lists[0]] == [each.item for each in lists[1]]


def test_variety_lists_less_popular_items():
    model = nk.fit(nk.synthetic(1000, 800))
    plain, varied = model.recommend_many(), model.recommend_many(variety=0.5)
    assert varied["item"].n_unique() > 1.2 * plain["item"].n_unique()
    best = model.recommend(3, variety=0.5)[0]
    assert model.explain(3, best.item, variety=0.5).ranking.total == pytest.approx(best.score)


def test_a_shown_reason_rests_on_three_people_or_says_no_detail():
    rows = [("u", "secret", 5), ("v", "secret", 5), ("v", "b", 4)]
    for model in nk.fit(rows), nk.ItemKNN().fit(rows):
        why = model.explain("u", "b")
        assert "secret" in str(why)
        assert "secret" not in why.sentence()
        assert not any(map(str.isdigit, why.sentence()))


def test_a_reason_names_items_and_counts():
    rows = [(user, item, 5) for user in "uvwx" for item in "ab"] + [(u, "c", 4) for u in "vwx"]
    expected = (
        "Because you liked item a and item b: the 3 people most like you rated it, 4.0 on average."
    )
    assert str(nk.fit(rows, effort="quick").explain("u", "c")) == expected
