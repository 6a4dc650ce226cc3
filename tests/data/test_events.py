import pickle
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.data import Data, Ids, Log
from nearkin.data.events import NAMES, code_of, event_code
from nearkin.errors import DataError
from nearkin.io.history import read_history


def data_of(rows):
    """From (user, item, event[, quantity[, time]])."""
    user, item, event, value, time = zip(
        *(row + (1, np.nan)[len(row) - 3 :] for row in rows), strict=True
    )
    (users, user), (items, item) = Ids.encode(user), Ids.encode(item)
    codes = np.array([event_code(name) for name in event], np.uint8)
    log = Log(users, items, user, item, np.array(value, float), np.array(time, float), event=codes)
    return Data.from_log(log, "events")


def cells(data, pairs, values=None):
    keys = zip(data.users.take(pairs.row_of_entries()), data.items.take(pairs.indices), strict=True)
    return dict(zip(keys, pairs.filled if values is None else values, strict=True))


def by_type(data):
    found = {name: cells(data, each.pairs) for name, each in data.weaker.items()}
    found[data.goal] = cells(data, data.pairs, data.quantities)
    if data.disliked is not None:
        found["dislike"] = cells(data, data.disliked)
    return {name: pairs for name, pairs in found.items() if pairs}


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("view", "view_item|Product Viewed|pv|PageView|detail-page-view|click"),
        ("wish", "add_to_wishlist|fav|Product Added to Wishlist"),
        ("cart", "addtocart|Add To Cart|Product Added|begin_checkout|shopping_cart"),
        ("purchase", "transaction|buy|Order Completed|PURCHASE"),
        ("uncart", "remove_from_cart|Product Removed"),
        ("unwish", "remove_from_wishlist|unlike"),
        ("refund", "Order Refunded|cancelled|returned"),
        ("dislike", "thumbs_down|not interested"),
    ],
)
def test_usual_spellings(name, spellings):
    assert {NAMES[code_of(each)] for each in [name, *spellings.split("|")]} == {name}


def test_an_unknown_type_suggests_one():
    with pytest.raises(DataError, match="Did you mean 'purchase'"):
        event_code("purchse")


def test_only_the_goal_makes_pairs():
    data = data_of(
        [
            ("a", "x", "view"),
            ("a", "x", "view"),
            ("a", "x", "purchase", 3),
            ("a", "x", "refund", 1),
            ("b", "y", "cart"),
            ("b", "sofa", "remove_from_cart"),
            (None, "x", "purchase"),
        ]
    )
    assert by_type(data) == {"purchase": {("a", "x"): 2}, "cart": {("b", "y"): 1}}
    assert (list(data.users), list(data.items)) == (["a", "b"], ["x", "y"])
    assert data.goal_log.value.tolist() == [3, -1, 1]
    assert data.report.rows_read == 7


def test_a_selection_keeps_the_goal():
    data = data_of([("a", "x", "view", 1, 1), ("a", "x", "cart", 1, 2)])
    assert data.goal == data.until(1).goal == "cart"
    assert by_type(data.until(1)) == {"view": {("a", "x"): 1}}


def test_blank_times_are_the_oldest_everywhere():
    data = data_of([("a", "x", "buy", 1, 9), ("a", "x", "buy"), (None, "y", "buy", 1, 5)])
    assert data.log.time.tolist() == [9, 5, 5]
    assert data.log.to_frame()["time"].null_count() == 1
    assert data_of([("a", "x", "buy")]).times is None


def test_to_sparse_is_a_copy_with_ids():
    data = data_of([("b", "y", "buy", 2), ("a", "x", "buy"), ("c", "x", "view")])
    found = data.to_sparse()
    assert found.matrix.toarray().tolist() == [[1, 0], [0, 2], [0, 0]]
    assert (list(found.users), list(found.items)) == (["a", "b", "c"], ["x", "y"])
    found.matrix.data[:] = 0
    assert data.quantities.tolist() == [1, 2]


def replayed(rows, goal):
    """The rules in plain Python, one row at a time."""
    clears = {
        "unwish": ["wish"],
        "uncart": ["cart"],
        "refund": ["view", "wish", "cart"],
        "dislike": ["view", "wish", "cart", "purchase"],
        **{key: ["dislike"] for key in ["wish", "cart", "purchase"]},
    }
    state = defaultdict(lambda: defaultdict(float))
    for user, item, event, quantity, _ in sorted(rows, key=lambda row: row[4]):
        for name in clears.get(event, []):
            state[name].pop((user, item), None)
        if event in ("purchase", "refund"):
            state["purchase"][user, item] += quantity if event == "purchase" else -quantity
        elif event == "dislike":
            state[event][user, item] = 1
        elif event in NAMES[: NAMES.index(goal) + 1]:
            state[event][user, item] += 1
    found = {name: {k: v for k, v in pairs.items() if v > 0} for name, pairs in state.items()}
    return {name: pairs for name, pairs in found.items() if pairs}


ROWS = st.tuples(*map(st.sampled_from, ("ab", "xyz", NAMES)), st.integers(1, 3), st.integers(1, 5))


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.lists(ROWS, min_size=1, max_size=25))
def test_data_and_histories_follow_the_rules(rows):
    data = data_of(rows)
    expected = replayed(rows, data.goal)
    assert by_type(data) == expected
    assert data.report.rows_read == len(rows)
    for again in Data.from_arrays(*data.to_arrays()), pickle.loads(pickle.dumps(data)):
        assert (by_type(again), again.goal) == (expected, data.goal)

    lines = [(item, n, time, event) for user, item, event, n, time in rows if user == "a"]
    goal, weaker, disliked = read_history(data, lines).merged()
    found = {name: each.pairs.indices for name, each in {data.goal: goal, **weaker}.items()}
    for name in NAMES:
        codes = disliked if name == "dislike" else found.get(name, [])
        wanted = sorted(item for user, item in expected.get(name, {}) if user == "a")
        assert data.items.list(codes) == wanted
