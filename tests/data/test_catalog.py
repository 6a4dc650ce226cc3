import pickle
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

from nearkin.data import Catalog, Ids, Items, packing
from nearkin.errors import DataError, SettingError
from nearkin.io.values.attributes import attribute_column

NEW_YEAR = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.fixture
def catalog():
    return Catalog(
        pl.DataFrame(
            {
                "item": [9, 2, 5],
                "title": ["Nine", "Two", None],
                "categories": ["Tea|Gifts", "tea", None],
                "available": [None, False, True],
                "price": [9.5, 2, None],
                "brand": ["Acme", "ACME", "Zed"],
                "added": [date(2024, 1, 1), None, None],
            },
            strict=False,
        )
    )


def changed(catalog, **row):
    return catalog.updated(pl.DataFrame([row]))


def test_silence_changes_nothing(catalog):
    assert catalog.attributes == {"price": "number", "brand": "text", "added": "date"}
    assert changed(catalog, item=2, title=None, available=None, size=None) is catalog
    assert catalog.updated(Catalog(pl.DataFrame({"item": [2, 9]}))) is catalog
    assert catalog.updated(catalog) is catalog


def test_an_update_changes_adds_and_clears(catalog):
    later = changed(catalog, item="2", available=True, brand="", categories=[], size=38)
    later = changed(later, item=7, price="7.5")
    assert later.entries([2, 7, 404]) == [
        {"item": "2", "title": "Two", "categories": [], "available": True, "price": 2, "size": 38},
        {"item": "7", "title": None, "categories": [], "available": None, "price": 7.5},
    ]
    assert catalog.entries([2])[0]["available"] is False


def test_a_count_in_stock_says_what_is_available(catalog):
    later = catalog.updated(pl.DataFrame({"item": [9, 2, 5], "Stock Qty": [0, 3, None]}))
    assert later.frame["available"].to_list() == [False, True, True]


def test_an_attribute_keeps_its_kind(catalog):
    assert changed(catalog, item=5, brand=4711).entries([5])[0]["brand"] == "4711"
    for wrong in {"price": "cheap"}, {"added": 5}:
        with pytest.raises(DataError, match=r"holds \w+, but item '5'"):
            changed(catalog, item=5, **wrong)


def test_a_catalog_is_saved_whole(catalog):
    for again in (
        packing.unpack_catalog(packing.pack_catalog(catalog)),
        pickle.loads(pickle.dumps(catalog)),
    ):
        assert again.frame.equals(catalog.frame)


def test_items_add_the_catalogs_own(catalog):
    items = Items(Ids.encode([2, 3])[0], catalog)
    assert (items.n_known, items.list(range(4))) == (2, [2, 3, 9, 5])
    for ids in ["5", 2, 404], pl.Series([5, 2, None]), np.array([5, 2, 404]):
        assert items.codes(ids).tolist() == [3, 0, -1]
    assert items.take([3, -1, 0]).to_list() == [5, None, 2]
    assert items.titles.to_list() == items.titles_of(range(4)) == ["Two", None, "Nine", None]
    assert items.unavailable.tolist() == [0]
    assert items.in_category(" TEA").tolist() == [True, False, True, False]
    np.testing.assert_equal(items.attribute("price").values, [2, np.nan, 9.5, np.nan])
    assert items.attribute("added").values[2] == NEW_YEAR.timestamp()
    brand = items.attribute("brand")
    assert (brand.values == brand.code("acme")).tolist() == [True, False, True, False]
    with pytest.raises(SettingError, match="Did you mean 'price'"):
        items.attribute("prize")


def test_updated_items_equal_fresh_ones(catalog):
    items = Items(Ids.encode([2, 3])[0], catalog)
    items.warm()
    brand = items.attribute("brand")
    items = items.updated(changed(catalog, item=9, price=1, available=False))
    assert items.attribute("brand") is brand
    assert (items.attribute("price").values[2], items.unavailable.tolist()) == (1, [0, 2])
    items = items.updated(changed(items.catalog, item="B7", categories="Gifts"))
    assert items.list([0, 4]) == [2, "B7"]
    assert items.take([0, 4]).to_list() == ["2", "B7"]
    assert np.flatnonzero(items.in_category("gifts")).tolist() == [2, 4]


def test_items_without_a_catalog():
    items = Items(Ids.encode(["a"])[0], Catalog())
    items.warm()
    assert (items.titles.to_list(), items.categories, len(items.unavailable)) == ([None], [], 0)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["9.50", "$1,200.00", "N/A"], [9.5, 1200, None]),
        (["2024-01-01", None], [NEW_YEAR, None]),
        (["007", "12"], ["007", "12"]),
        (["38", "M"], ["38", "M"]),
        (["01/02/2024"], ["01/02/2024"]),
        ([1, 2.5, float("nan")], [1, 2.5, None]),
        ([True, ["a", "b"]], ["true", "a|b"]),
        ([date(2024, 1, 1)], [NEW_YEAR]),
    ],
)
def test_attributes_take_the_type_of_their_cells(cells, expected):
    assert attribute_column(cells, from_text=True).to_list() == expected
