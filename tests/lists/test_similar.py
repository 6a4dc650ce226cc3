import polars as pl
import pytest

import nearkin as nk
from tests.models.samples import DAY


def fitted(lines, catalog=None):
    names = ["user", "item", "time"][: len(lines[0])]
    return nk.fit(nk.read(pl.DataFrame(lines, names, orient="row"), items=catalog))


def test_a_similarity_is_its_cosine_times_its_support():
    lines = [(f"u{at}", item) for at in range(10) for item in ("tea", "cup")]
    lines += [(f"v{at}", item) for at in range(30) for item in ("cup", "pot")]
    model = fitted([*lines, ("kim", "odd"), ("kim", "rare")])

    def support(people):
        return (people - 0.9) / (people - 0.9 + 20)

    assert model.similar_items("tea") == [("cup", pytest.approx(0.5 * support(10)), 10, None)]
    assert model.similar_items("odd") == [("rare", pytest.approx(support(1)), 1, None)]


def test_what_still_sells_comes_first():
    lines = [(f"u{at}", item, 1.7e9 + at * DAY) for at in range(60) for item in ("tea", "gone")]
    lines += [
        (f"u{at}", item, 1.7e9 + at * 2 * DAY) for at in range(60, 110) for item in ("tea", "on")
    ]
    assert [entry.id for entry in fitted(lines).similar_items("tea")] == ["on", "gone"]
    untimed = fitted([line[:2] for line in lines])
    assert [entry.id for entry in untimed.similar_items("tea")] == ["gone", "on"]


def test_a_new_item_has_the_items_that_are_described_like_it():
    catalog = pl.DataFrame({"item": ["a", "b"], "title": ["Blue harbor mug", "Garden rake"]})
    model = fitted([("ann", "a"), ("ann", "b")], catalog)
    new = pl.DataFrame({"item": ["c"], "title": ["Blue harbor jug"]})
    model = model.masked(catalog=model.catalog.updated(new))
    found = model.similar_items("c")
    assert [(entry.id, entry.common, entry.source) for entry in found] == [("a", 0, "alike")]
    assert found.to_frame()["source"].to_list() == ["alike"]
    assert not found.unknown_items
    assert model.similar_items_many().filter(item="c")["neighbor"].to_list() == ["a"]


def test_a_later_fit_can_build_ahead_what_an_earlier_one_was_asked_for(model):
    model.bought_together([1])
    later = model.refit(model.data).warm(like=model)
    built = set(later._view._built)
    assert later.bought_together([1]) == model.bought_together([1])
    assert set(later._view._built) == built
