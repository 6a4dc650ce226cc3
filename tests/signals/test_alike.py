import numpy as np
import polars as pl
import pytest

import nearkin as nk
from nearkin.data import Catalog, Items, features
from nearkin.data.features import Features
from nearkin.signals.alike import alike_items

PRODUCTS = pl.DataFrame(
    [
        ("mug", "Blue Harbor mug", "Kitchen", "Acme", 9.0),
        ("pan", "Iron pan", "Kitchen", "Forge", 30.0),
        ("pot", "Iron pot with lid", "Kitchen", "Forge", 40.0),
        ("hoe", "Garden hoe", "Garden", "Zed", 9.0),
        ("hose", "Garden hose", "Garden", "Zed", 15.0),
        ("bowl", "Blue Harbor bowl", "Kitchen", "Acme", 12.0),
        ("rake", "Rake", "Garden", "Zed", 9.0),
    ],
    ["item", "title", "categories", "brand", "price"],
    orient="row",
)
BOUGHT = {"ann": "mug pan", "bob": "pan pot", "cy": "hoe hose", "di": "mug pot hoe", "ed": "hose"}


@pytest.fixture(scope="module")
def data():
    rows = [(user, item) for user, items in BOUGHT.items() for item in items.split()]
    return nk.read(rows).with_catalog(Catalog(PRODUCTS))


def items_of(found):
    return [entry.item for entry in found]


def dense(found):
    table = np.zeros((found.rows.n_rows, found.width))
    table[found.rows.row_of_entries(), found.rows.indices] = found.rows.values
    return table


def test_new_items_are_listed_with_what_they_share(data):
    model = nk.fit(data)
    assert items_of(model.recommend("ed", 1, only=["bowl", "rake"])) == ["rake"]
    [bowl] = [entry for entry in model.recommend("ann") if entry.item == "bowl"]
    assert bowl.source == "alike"
    assert model.reasons("ann", ["bowl"]) == [
        "Like Blue Harbor mug: same brand and category (Kitchen), and “Blue Harbor” in the name."
    ]
    assert model.explain("ann", "bowl").signals == pytest.approx({"alike": bowl.score})


def test_a_new_item_in_a_history_leads_to_fitted_ones(data):
    model = nk.fit(data, weights={"votes": 1, "alike": 0})
    assert items_of(model.recommend(history=["bowl"], n=1)) == ["mug"]


@pytest.mark.parametrize("effort", ["full", "quick"])
def test_a_model_fitted_without_a_catalog_takes_one(data, effort):
    model = nk.fit(data.with_catalog(Catalog()), effort=effort)
    model = model.masked(catalog=data.catalog)
    assert "bowl" in items_of(model.recommend("ann"))


def test_an_item_added_later_scores_as_in_a_fresh_fit(data):
    model = nk.fit(data, weights={"votes": 1, "alike": 0.5})
    model.warm()
    changes = pl.DataFrame({"item": ["lid", "pan"], "title": ["Spare lid", "Blue pan"]})
    catalog = data.catalog.updated(changes)
    fresh = model.pinned().fit(data.with_catalog(Catalog(catalog.frame))).recommend("bob")
    live = model.masked(catalog=catalog).recommend("bob")
    assert "lid" in items_of(live)
    assert {e.item: e.score for e in live} == pytest.approx({e.item: e.score for e in fresh})


def test_stock_and_price_leave_the_features_alone(data):
    changes = {"item": ["mug"], "price": [1], "available": [False], "stock_status": ["out"]}
    assert data.catalog.updated(pl.DataFrame(changes)).features is data.catalog.features


@pytest.mark.parametrize("postings", [2, 1000])
def test_scores_follow_the_formula_and_add_up(data, monkeypatch, postings):
    monkeypatch.setattr(features, "_POSTINGS", postings)
    model = nk.fit(data, weights={"alike": 1}, prior=0)
    found = [entry for entry in model.recommend("ann") if entry.source == "alike"]
    for entry in found:
        assert model.explain("ann", entry.item).signals["alike"] == pytest.approx(entry.score)
    if postings > 2:
        table = dense(data.catalog.features)
        expected = table[:2].sum(0) / (1 + table.sum(0)) ** 0.75 @ table.T
        assert {entry.item for entry in found} == {"pot", "bowl"}
        scores = {e.item: e.score for e in model.recommend("ann", exclude_seen=False)}
        assert scores["mug"] / scores["pot"] == pytest.approx(expected[0] / expected[2])


def test_alike_items_have_their_cosines(data):
    twin = PRODUCTS[:1].with_columns(item=pl.lit("twin"))
    items = Items(data.items, data.catalog.updated(twin))
    found = alike_items(items, items.codes(["twin", "unknown", "rake"]), 2)
    rows = [
        dict(zip(items.list(r.indices), r.values, strict=True)) for r in map(found.row, range(3))
    ]
    assert [set(row) for row in rows] == [{"mug", "bowl"}, set(), {"hoe", "hose"}]
    assert rows[0]["mug"] == pytest.approx(1) and rows[0]["bowl"] < 0.9


def test_a_catalog_that_shares_nothing(data):
    catalog = Catalog(pl.DataFrame({"item": ["mug", "new"], "title": ["Mug", None]}))
    assert Features(catalog.columns).width == 0
    model = nk.fit(data.with_catalog(catalog), weights={"votes": 1, "alike": 1})
    assert "new" not in items_of(model.recommend("ann"))
