import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.data import Catalog, Items
from nearkin.errors import DataError
from nearkin.io.history import read_history
from nearkin.io.values import dates


@pytest.fixture(scope="module")
def bought():
    return nk.read([("u", item) for item in "abc"])


@pytest.fixture(scope="module")
def rated():
    return nk.read([("u", "a", 1), ("u", "b", 5)])


def test_lines_without_times_are_in_order_and_the_latest(bought):
    lines = read_history(bought, ["c", "zzz", "a", ("b", 1, "2024-01-31"), "c"])
    goal = lines.merged().goal
    assert bought.items.list(goal.pairs.indices[goal.order.argsort()]) == ["b", "a", "c"]
    assert (np.isinf(goal.times).tolist(), lines.unknown) == ([True, False, True], ("zzz",))


def test_the_latest_rating_wins(rated):
    lines = [{"item": "a", "rating": 2, "time": 20}, ("a", 4, 10), {"item": "b"}]
    assert read_history(rated, lines).merged().goal.pairs.values.tolist() == [2, 5]


def test_types_returns_and_new_items(bought):
    items = Items(bought.items, Catalog(pl.DataFrame({"item": ["new"]})))
    lines = [
        "a",
        ("a", -1),
        "new",
        {"item": "b", "event": "add_to_cart"},
        ("c", 1, None, "dislike"),
    ]
    goal, weaker, disliked = read_history(bought, lines, items).merged()
    assert items.list(goal.pairs.indices) == ["new"]
    assert (items.list(weaker["cart"].pairs.indices), items.list(disliked)) == (["b"], ["c"])


@pytest.mark.parametrize(
    ("line", "field"),
    [
        ({"item": "a", "rating": 4}, "rating"),
        ({"item": "a", "quantity": "two"}, "quantity"),
        ({"item": "a", "event": "stare"}, "event"),
        ({"item": "a", "time": {"day": 1}}, "time"),
        ({"item": "a", "time": 1e300}, "time"),
        ({"item": "a", "time": "\ud800"}, "time"),
        ({"time": 5}, "item"),
    ],
)
def test_an_error_names_the_line_and_the_field(bought, line, field):
    with pytest.raises(DataError, match="Line 2") as caught:
        read_history(bought, ["b", line])
    assert caught.value.field == f"[1].{field}"


def test_a_long_history_needs_no_slow_parser(bought, monkeypatch):
    monkeypatch.setattr(dates._PARSER, "parse", None)
    lines = [("a", 1, f"{1 + n % 31:02}/01/2024 {n % 24:02}:{n % 60:02}") for n in range(10_000)]
    assert read_history(bought, lines).merged().goal.times[0] // 86400 == 19753  # 31 January.
