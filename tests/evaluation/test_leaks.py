"""On messy logs with event types, no split lets training see a held-back pair's future."""

import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.data import Ids, Log
from nearkin.data.events import CART, PURCHASE, REFUND, UNCART, VIEW

METHODS = ("time", "holdout", "kfold", "leave-last-out")
PAIR = ["user", "item"]


def messy(seed, typed=True, timed=True):
    """Repeated pairs, guests, returns, ties and blank dates."""
    random, size = np.random.default_rng(seed), 3000
    user, item = random.integers(-1, 60, size, np.int32), random.geometric(0.05, size) % 99
    times = np.where(random.random(size) < 0.02, np.nan, random.integers(90, size=size) * 86_400)
    types = np.array([VIEW] * 6 + [CART, CART, UNCART, REFUND] + [PURCHASE] * 4, np.uint8)
    rows = {"event": random.choice(types, size)}
    if not typed:
        rows = {"value": random.choice([1.0, 1, 1, 2, 3, -1], size)}
    log = Log(Ids.range(60), Ids.range(99), user, item, time=times if timed else None, **rows)
    return nk.Data.from_log(log, "events")


def first_purchases(data):
    rows = data.log.to_frame()
    rows = rows.filter(event="purchase") if "event" in rows.columns else rows
    return rows.group_by(PAIR).agg(first=pl.col("time").min())


@pytest.mark.parametrize("typed", [True, False])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_training_has_only_what_came_before_a_held_pair(seed, method, typed):
    data = messy(seed, typed)
    for train, test in nk.split(data, method):
        held = first_purchases(test).join(test.to_frame(), PAIR, "semi")
        assert len(held) == len(test) > 0
        assert held.join(train.to_frame(), PAIR).is_empty()
        left = train.log.to_frame().join(held, PAIR)
        assert not typed or "view" in left["event"]
        if typed:
            left = left.filter(pl.col("event") != "purchase")
            assert (left["time"] < left["first"]).fill_null(False).all()
        elif method != "time":
            assert left.is_empty()
        if method == "leave-last-out":
            theirs = train.log.to_frame().join(held, "user")
            assert not (theirs["time"] > theirs["first"]).any()


def test_without_times_a_held_pair_keeps_only_its_weaker_events():
    [(train, test)] = nk.split(messy(0, timed=False))
    left = train.log.to_frame().join(test.to_frame(), PAIR, "semi")
    assert set(left["event"]) == {"view", "cart"}


@pytest.mark.parametrize("typed", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_evaluate_predicts_the_goal_on_the_folds_of_split(method, typed):
    data = messy(1, typed)
    folds = nk.evaluate(data, nk.UserKNN(), method).by_fold().filter(model="UserKNN")
    for (train, test), recall in zip(nk.split(data, method), folds["recall"], strict=True):
        bought = test.to_frame()
        lists = nk.UserKNN().fit(train).recommend_many(bought["user"].unique())
        found = bought.join(lists, PAIR, "left").group_by("user")
        assert recall == pytest.approx(found.agg(pl.col("rank").count() / pl.len())["rank"].mean())


def test_test_data_without_the_goal_are_refused():
    log = messy(1).log
    views = nk.Data.from_log(log.select(log.event == VIEW), "events")
    with pytest.raises(nk.NearkinError, match="goal to predict is 'purchase'"):
        nk.evaluate(messy(0), test=views)
