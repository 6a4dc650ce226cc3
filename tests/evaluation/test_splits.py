import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.evaluation.splits import DAY

START = 1.6e9


def cut(data, *arguments, **options):
    return list(nk.split(data, *arguments, **options))


def held(fold):
    return pairs(fold[1])


def pairs(data):
    return set(data.to_frame().select("user", "item").rows())


def test_the_default_is_by_time_where_there_are_times(events, ratings):
    assert list(map(held, cut(ratings))) == list(map(held, cut(ratings, "time")))
    assert list(map(held, cut(events))) == list(map(held, cut(events, "holdout")))


@pytest.mark.parametrize("sizes", [{}, {"folds": 4, "days": 10}])
def test_no_training_row_is_later_than_a_test_row(ratings, sizes):
    time_of = dict(
        zip(ratings.to_frame().select("user", "item").rows(), ratings.times, strict=True)
    )
    windows = cut(ratings, "time", **sizes)
    assert len(windows) == sizes.get("folds", 3)
    for fold in windows:
        assert fold[0].times.max() < min(time_of[pair] for pair in held(fold))
    assert pairs(windows[0][0]).union(*map(held, windows)) == pairs(ratings)


def test_a_stray_date_does_not_move_the_windows(ratings):
    frame = ratings.to_frame().rename({"value": "rating"})
    stray = frame.head(1).with_columns(
        item=pl.col("item") + 999, time=pl.col("time").dt.offset_by("40y")
    )
    moved = cut(nk.read(pl.concat([frame, stray])), "time", days=10)
    assert list(map(held, moved)) == list(map(held, cut(nk.read(frame), "time", days=10)))


def test_kfold_tests_every_pair_once(events):
    parts = cut(events, "kfold")
    assert [len(held(fold)) for fold in parts] == [1600] * 5
    assert set().union(*map(held, parts)) == pairs(events)
    for fold in parts:
        assert pairs(fold[0]) == pairs(events) - held(fold)


def test_a_held_pair_leaves_no_repeat_in_training(events):
    frame = events.to_frame().select("user", "item")
    (fold,) = cut(nk.read(pl.concat([frame, frame])), "holdout", test_size=0.25)
    assert len(held(fold)) == 2000
    assert not pairs(fold[0]) & held(fold)


def test_splits_follow_the_seed_and_not_the_row_order(events):
    shuffled = nk.read(
        events.to_frame().select("user", "item").sample(fraction=1, shuffle=True, seed=0)
    )
    assert held(cut(events)[0]) == held(cut(shuffled)[0]) != held(cut(events, seed=1)[0])


def test_leave_last_out_holds_each_users_latest(ratings):
    frame = ratings.to_frame().filter(pl.len().over("user") > 1)
    latest = frame.filter(pl.col("time") == pl.col("time").max().over("user"))
    assert held(cut(ratings, "leave_last_out")[0]) == set(latest.select("user", "item").rows())


def grid(rating=lambda user, item: 1 + (user + item) % 5, time=None):
    cells = [(user, item) for user in range(20) for item in range(10)]
    frame = pl.DataFrame(
        [(*c, rating(*c)) for c in cells], ["user", "item", "rating"], orient="row"
    )
    times = time and np.array([START + time(*cell) * DAY for cell in cells])
    return frame.with_columns(time=times) if time else frame


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (grid().head(12), {}, "too small to split: 12"),
        (pl.DataFrame({"user": range(99), "item": [1, 2, 3] * 33}), {}, "every user has one item"),
        (pl.DataFrame({"user": [1, 2, 3] * 33, "item": range(99)}), {}, "no two users share"),
        (grid().drop("rating"), {}, "every user has every item"),
        (grid(time=lambda user, item: 0), {}, "times are too uniform"),
        (grid(time=lambda user, item: user), {"split": nk.Split(folds=1)}, "No tested user has"),
        (grid(time=lambda user, item: item), {"split": nk.Split(days=30)}, "nothing to train on"),
        (grid(lambda user, item: 2), {}, "ratings are too uniform"),
        (grid(), {"split": "time"}, "needs times"),
        (grid(), {"test": grid()}, "already has every tested"),
        (grid(), {"test": grid().with_columns(pl.col("user") + 100)}, "same ids"),
        (grid().drop("rating"), {"metrics": "ratings"}, "no ratings to predict"),
        (grid(), {"split": "kfolds"}, "Did you mean 'kfold'"),
        (grid(), {"split": nk.Split("kfold", 1)}, "folds must be"),
        (grid(), {"split": nk.Split("holdout", 3)}, "folds has no meaning"),
        (grid(), {"split": "kfold", "test": grid()}, "not both"),
        (grid(), {"relevant": 7}, "relevant must be"),
        (grid(), {"n": 0}, "n must be"),
        (grid(), {"n": [5, "ten"]}, "n must be"),
        (grid(), {"n": []}, "n must be"),
        (grid(), {"fold": 2}, "Did you mean 'folds'"),
        (grid(), {"split": "holdout", "days": 2}, "days has no meaning"),
        (grid(), {"models": object()}, "objects with fit"),
        (grid(), {"models": []}, "no model"),
        (grid(), {"models": nk.UserKNN}, "such as nk.UserKNN"),
        (grid(), {"models": nk.Popular(), "metrics": "ratings"}, "predicts no ratings"),
    ],
)
def test_what_cannot_be_evaluated_says_why(data, options, cause):
    with pytest.raises(nk.NearkinError, match=cause):
        nk.evaluate(data, **options)
