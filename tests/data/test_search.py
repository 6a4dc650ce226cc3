import numpy as np
import polars as pl
import pytest

from nearkin.data import Catalog, Ids, Items

# From the most popular down. An item's id is its position.
TITLES = [
    "Dark Knight Rises, The (2012)",
    "Spider-Man 2 (2004)",
    "Wall Street (1987)",
    "3000 Miles to Graceland (2001)",
    "Hamlet (1996)",
    "Dark Knight, The (2008)",
    "Spider-Man (2002)",
    "WALL·E (2008)",
    "Ocean's Eleven (2001)",
    "Hamlet (1948)",
    "3 (2010)",
    "Amélie (Fabuleux destin d'Amélie Poulain, Le) (2001)",
    "Strawberry jam\n& cream",
    "有机绿茶礼盒",
    None,
]
POPULARITY = np.arange(len(TITLES) + 1)[::-1]


@pytest.fixture(scope="module")
def items():
    catalog = Catalog(pl.DataFrame({"item": range(len(TITLES)), "title": TITLES}))
    return Items(Ids.encode([*range(len(TITLES)), 1400])[0], catalog)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("wall-e", [7]),
        ("spiderman", [6, 1]),
        ("oceans eleven", [8]),
        ("the dark knight", [5, 0]),
        ("knight dar", [0, 5]),
        ("3", [10, 3]),
        ("hamlet", [4, 9]),
        ("Hamlet (1948)", [9, 4]),
        ("AMELIE", [11]),
        ("jam and cream", [12]),
        ("berry", [12]),
        ("绿茶", [13]),
        ("14", [14, 15]),
        (" ", [0, 1, 2]),
    ],
)
def test_the_best_fit_comes_first(items, text, first):
    assert items.search(text, len(first), POPULARITY) == first


def test_what_fits_nothing_finds_nothing(items):
    assert [items.search(text, 5, POPULARITY) for text in ("zzz", "?", "(\n)")] == [[], [], []]


def test_only_allowed_items_are_found(items):
    assert items.search("hamlet", 5, POPULARITY, np.arange(len(items)) != 4) == [9]


def test_a_title_names_an_item(items):
    assert items.titled("hamlet (1948)") == items.titled("hamlet 1948", loosely=True) == [9]
    assert (items.titled("hamlet"), items.titled("hamlet", loosely=True)) == ([], [4, 9])


def test_search_follows_the_catalog(items):
    items.search("hamlet", 5, POPULARITY)
    priced = items.catalog.updated(pl.DataFrame({"item": [4], "price": [1]}))
    assert priced.index is items.catalog.index
    later = items.updated(priced.updated(pl.DataFrame({"item": [14, 99], "title": "Hamlet"})))
    assert later.list(later.search("hamlet", 5, POPULARITY)) == [4, 9, 14, 99]


def test_no_items():
    assert Items(Ids.range(0), Catalog()).search("a", 5, POPULARITY[:0]) == []
