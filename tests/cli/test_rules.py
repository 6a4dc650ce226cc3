"""A list's rules, and the shop's lists, as flags."""

import sys

import polars as pl
import pytest

import nearkin as nk
from nearkin.lists.rules import FIELDS
from tests.lists.conftest import catalog, model, orders  # noqa: F401

JSON = "--format", "json"
FLAGS = [
    *("--where", "price<=20", "brand!=Orb", "--boost", "brand=Zed:3", "--cap", "category:4"),
    *("--pin", 155, 100, "--exclude", 31, 32, "--category", "tea", "--category", "toys"),
]
RULES = {
    "where": ["price<=20", "brand!=Orb"],
    "boost": {"brand=Zed": 3},
    "cap": {"category": 4},
    "pin": [155, 100],
    "exclude": [31, 32],
    "category": ["tea", "toys"],
}


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):  # noqa: F811
    model.save(path := tmp_path_factory.mktemp("saved") / "shop.nearkin")
    return path


@pytest.mark.parametrize(
    ("words", "kind", "about"),
    [
        ("recommend --user 5", "recommend", {"user": 5}),
        ("recommend --user 5 --session 70 71 --why", "recommend", {"user": 5, "session": [70, 71]}),
        ("recommend --session 70", "recommend", {"session": [70]}),
        ("recommend --user 5 --buy-again", "buy_again", {"user": 5}),
        ("recommend --bought-together 5 6", "bought_together", {"items": [5, 6]}),
        ("recommend --trending", "trending", {}),
        ("recommend --new-arrivals", "new_arrivals", {}),
        ("similar --item 5", "similar_items", {"item": 5}),
        ("recommend --all", "recommend_many", {}),
        ("recommend --all --buy-again", "buy_again_many", {}),
        ("recommend --all --bought-together", "bought_together_many", {}),
        ("similar --all", "similar_items_many", {}),
    ],
)
def test_every_list_takes_the_rules(nearkin, saved, words, kind, about):
    command, *others = words.split()
    run = nearkin(command, saved, *others, *FLAGS, *JSON)
    expected = getattr(nk.load(saved), kind)(**about, **RULES)
    expected = expected if kind.endswith("many") else expected.to_frame()
    assert len(expected) > 1
    assert pl.DataFrame(run.rows).select(expected.columns).rows() == expected.rows()


def test_every_rule_has_a_flag(nearkin):
    text = nearkin("recommend", "--help").out.replace("include-seen", "exclude-seen")
    assert all(f"--{name.replace('_', '-')} " in text for name in FIELDS)


def test_last_weeks_export_can_be_excluded(nearkin, saved):
    nearkin("recommend", saved, "--all", "-n", 2, "--output", "last.csv")
    ask = "recommend", saved, "--all", "-n", 2, *JSON
    last = pl.read_csv("last.csv")
    this = pl.DataFrame(nearkin(*ask, "--exclude-pairs", "last.csv", "--exclude", 1, 2).rows)
    assert len(this) == len(last)
    assert not len(this.join(last, on=["user", "item"]))
    assert not {1, 2} & set(this["item"])
    assert nearkin(*ask, "--only-pairs", "last.csv").column("item") == last["item"].to_list()
    assert "--exclude-pairs" in nearkin(*ask, "--exclude-file", "last.csv").err


def test_a_catalog_changes_a_saved_model_for_one_run(nearkin, saved, tmp_path):
    (tmp_path / "today.csv").write_text("item,price,stock\n7,0.5,3\n8,0.5,0\n900,0.5,1\n")
    ask = "recommend", saved, "--new-arrivals", "--where", "price<1", *JSON
    assert nearkin(*ask, "--items", "today.csv").column("item") == [900, 7]
    assert nearkin(*ask).rows == []


def test_a_plugin_brings_a_model_of_your_own(nearkin, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_models.py").write_text("import nearkin as nk\nclass Charts(nk.Popular): ...")
    ask = "recommend", saved, "--user", 5, "--model", "Charts", *JSON
    assert nearkin(*ask).status == 2
    assert set(nearkin(*ask, "--plugin", "own_models.py").column("source")) == {"popular"}
