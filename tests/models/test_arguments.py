from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin as nk
from tests.models.samples import FIVE

NUMBERED = [(user, 10 + "ABCDE".index(item), r) for user, item, r in FIVE]


@pytest.fixture(scope="module")
def model():
    return nk.fit(NUMBERED)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "history",
    [
        np.array([[10, 5], [11, 2]]),
        {10: Decimal(5), 11: np.float32(2)},
        pd.Series([5, 2], index=["10", "11"]),
        pd.DataFrame({"item": [10, 11], "rating": [5, 2]}).set_index("item")["rating"],
    ],
)
def test_ratings_in_any_container_are_the_same_history(model, history):
    assert model.recommend(history=history) == model.recommend(history={10: 5, 11: 2})


def test_a_column_of_items_is_a_list_of_them():
    model = nk.fit([row[:2] for row in FIVE])
    column = pd.Series(["A", "B"], index=[7, 3])
    assert model.recommend(history=column) == model.recommend(history=["A", "B"])
    assert {found.item for found in model.buy_again(history=column)} == {"A", "B"}


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        (pd.Series([10, 11]), "to_list"),
        (pd.DataFrame({"item": [10], "rating": [5]}), "not a table"),
        (pl.DataFrame({"item": [10], "rating": [5]}), "not a table"),
        ({10: 10**400}, "not a number"),
    ],
)
def test_an_unclear_history_is_refused(model, history, cause):
    with pytest.raises(nk.NearkinError, match=cause):
        model.recommend(history=history)


def test_a_forgotten_item_is_not_an_unknown_one(model):
    for ask in model.predict, model.explain:
        with pytest.raises(nk.NearkinError, match="Give an item"):
            ask("Alice")


def test_a_single_numpy_id_is_one_user():
    model = nk.fit([(1, 1), (2, 1), (2, 2)])
    assert model.recommend_many(np.int64(1)).select("user", "item").rows() == [(1, 2)]


def test_an_empty_list_has_typed_columns():
    model = nk.fit(FIVE)
    full, empty = model.recommend("Alice"), model.recommend("Alice", only=[])
    assert empty.to_frame().schema == full.to_frame().schema
    full, empty = model.similar_items("A"), model.similar_items("?")
    assert empty.to_frame().schema == full.to_frame().schema


def test_a_setting_of_another_model_says_whose_it_is():
    with pytest.raises(nk.NearkinError, match=r"k is a setting of .* 'item', not of 'auto'"):
        nk.from_settings({"model": "auto", "k": 3})
    with pytest.raises(nk.NearkinError, match="Unknown setting 'k'"):
        nk.fit(FIVE, k=3)
    with pytest.raises(nk.NearkinError, match="a dict or the path"):
        nk.from_settings(None)
